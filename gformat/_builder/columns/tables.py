"""Puts tables of data in the order of their nodes or records. No missing, repeated or unknown id passes in silence."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from gformat._builder.columns.grown_columns import grow_column, keep_codes
from gformat._builder.columns.uses import numbers_of, shown_id
from gformat._builder.columns.values import table_columns
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import DataOwner
from gformat._formats.model import DATA, EarlierNodes, Meaning
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records, counter, filled, first_repeat, num_rows, sliced
from gformat._tasks.journal import task_result
from gformat._tasks.members import Members
from gformat._tasks.sorting import sort_records
from gformat._tasks.splicing import replace_rows
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_COLUMNS_PER_SORT = 16  # a sort makes an array for each column of each bucket, which thousands of columns would swamp
FILLING = "-1 for a label or an integer, and else zeros"


@task_result
@dataclass(frozen=True)
class Survey:
    """What is wrong with the ids of a table's sorted rows."""

    unknown: int  # rows; they sort first
    first_unknown: int  # the record of the first
    repeat: list[int] | None  # a number that two rows have, and their records


def add_table(
    workspace: Workspace, owner: DataOwner, table: Loaded, options: BuildOptions, earlier: EarlierNodes | None = None
) -> None:
    """Where an `earlier` file has a column of the same name, its nodes keep the rows that the table does not list."""
    columns, meanings = table_columns(workspace, table, owner.code_dtype)
    refuse_taken_names(owner, table, columns)
    old_rows = {}
    if earlier is not None:
        old_rows = _continue_columns(workspace, earlier, columns, meanings, options)
    if "ids" in table.numbers:
        columns = rows_by_number(workspace, owner, table, columns, options)
        numbers = columns.pop("number")
        if len(numbers) < owner.count:
            starts = {name: old_rows.get(name, column[:0]) for name, column in columns.items()}
            needed = counter(owner.count)[min(map(len, starts.values()), default=0) :]
            require_rows(workspace, owner, table.source.name, numbers, options, needed)
            unlisted = {name: _padded(start, owner.count) for name, start in starts.items()}
            columns = replace_rows(workspace, unlisted, numbers, columns)
    elif table.count != owner.count:
        message = f"{table.source.name} has {table.count} rows, but there are {owner.count} {owner.noun}s"
        if table.count > owner.count and owner.ids is None:
            message += "; if the last nodes have no edges, pass --num-nodes"
        raise InputError(message)
    owner.data |= columns
    owner.meanings |= meanings


def _continue_columns(
    workspace: Workspace, earlier: EarlierNodes, columns: Records, meanings: dict[str, Meaning], options: BuildOptions
) -> Records:
    """Fits a table's columns to those of an earlier file, and returns those."""
    keep_codes(workspace, columns, meanings, earlier.meanings)
    old_rows = {}
    for name, old in earlier.data.items():
        if name in columns:
            grown = grow_column(
                name, [old], earlier.meanings[name], columns[name], meanings[name], options.feature_dtype
            )
            (old_rows[name],) = grown.old
            columns[name] = grown.new
            meanings[name] = grown.meaning
    return old_rows


def add_earlier_data(workspace: Workspace, owner: DataOwner, earlier: EarlierNodes, options: BuildOptions) -> None:
    """Adds an earlier file's columns that no table has. All its columns keep their places."""
    untouched = [name for name in earlier.data if name not in owner.data]
    if untouched:
        names = ", ".join(repr(name.removeprefix(DATA)) for name in untouched[:5])
        new_nodes = counter(owner.count)[earlier.count :]
        require_rows(workspace, owner, f"the new node data for {names}", new_nodes[:0], options, new_nodes)
    owner.data = {name: _padded(column, owner.count) for name, column in earlier.data.items()} | owner.data
    owner.meanings = {name: earlier.meanings[name] for name in earlier.data} | owner.meanings


def _padded(column: Chain, count: int) -> Chain:
    return column.like([*column.parts, *fill_rows(column, count - len(column)).parts])


def refuse_taken_names(owner: DataOwner, table: Loaded, columns: Records) -> None:
    for name in columns:
        if name in owner.data:
            short = name.removeprefix(DATA)
            raise InputError(f"{table.source.name}: there is {owner.noun} data named {short!r} already")


def fill_rows(column: Chain, count: int) -> Chain:
    """What `--missing-ids fill` gives."""
    if column.dtype.kind == "i" and not column.row_shape:
        return filled(column, count, -1)
    return filled(column, count, 0)


def rows_by_number(
    workspace: Workspace, owner: DataOwner, table: Loaded, columns: Records, options: BuildOptions
) -> Records:
    """A table's rows in the order of their nodes or records, which a column "number" gives. It empties `columns`.

    Unknown ids are refused or dropped, and repeated ones refused. Missing ones are the caller's to deal with.
    """
    keys = numbers_of(table, "ids", owner.count + 1).apply(partial(np.add, 1))  # an unknown id, -1, sorts first
    columns["record"] = counter(table.count)
    rows = _sorted_by(workspace, keys, columns)
    survey = workspace.run("check ids", _survey, {"key": rows["key"], "record": rows.pop("record")})
    if survey.unknown:
        shown = shown_id(workspace, table, "ids", survey.first_unknown)
        if options.unknown_ids != "drop":
            advice = "--unknown-ids drop to leave them out"
            if owner.noun == "node":
                advice = f"--unknown-ids add to make them nodes, or {advice}"
            problem = f"the id {shown} is unknown to the edge list ({survey.unknown} such rows)"
            raise table.error(survey.first_unknown, f"{problem}; pass {advice}")
        _log.warning("%s: left out %d rows whose ids are unknown, such as %s", table.source.name, survey.unknown, shown)
    if survey.repeat:
        number, before, record = survey.repeat
        raise table.error(record, f"the id {owner.describe(number)} is listed before, at {table.source.locate(before)}")
    rows = sliced(rows, survey.unknown, table.count)
    rows["number"] = rows.pop("key").apply(partial(np.add, -1))
    return rows


def _sorted_by(workspace: Workspace, keys: Chain, columns: Records) -> Records:
    """The columns, and the keys as "key", in the order of the keys. It empties `columns`."""
    rows = {}
    if workspace.run("check ids", _is_ascending, keys):
        rows = columns | {"key": keys}
        columns.clear()
    while columns:
        group = {name: columns.pop(name) for name in list(columns)[:_COLUMNS_PER_SORT]}
        group["key"] = keys
        rows |= sort_records(workspace, group, ["key"])
    return rows


def _is_ascending(keys: Chain, spill: Spill) -> bool:
    last = 0
    for window in keys.windows():
        if (np.diff(window, prepend=last) < 0).any():
            return False
        last = window[-1]
    return True


def _survey(rows: Records, spill: Spill) -> Survey:
    unknown = sum(int(window.searchsorted(1)) for window in rows["key"].windows())
    first_unknown = rows["record"].item(0) if unknown else 0
    known = sliced(rows, unknown, num_rows(rows))
    place = first_repeat(known["key"])
    if place is None:
        return Survey(unknown, first_unknown, None)
    records = known["record"][place - 1 : place + 1].read().tolist()
    return Survey(unknown, first_unknown, [known["key"].item(place) - 1, *records])


def require_rows(
    workspace: Workspace,
    owner: DataOwner,
    name: str,
    numbers: Chain,
    options: BuildOptions,
    needed: Chain | None = None,
) -> None:
    """Refuses a table that lacks a row, or warns that it is filled. `numbers` are those of its rows, ascending.

    `needed` are the ascending numbers that must have a row unless they are retired: by default, all.
    """
    if needed is None:
        needed = counter(owner.count)
    missing, first = workspace.run("check ids", partial(_missing, owner.retired, numbers), needed)
    if not missing:
        return
    shown = workspace.run("check ids", lambda number, _: owner.describe(number), first)
    problem = f"{name} has no row for {missing} of the {owner.count} {owner.noun}s, such as {shown}"
    if options.missing_ids != "fill":
        raise InputError(f"{problem}; pass --missing-ids fill to give them {FILLING}")
    _log.warning("%s; they get %s", problem, FILLING)


def _missing(retired: Array, numbers: Chain, needed: Chain, spill: Spill) -> tuple[int, int | None]:
    """How many of the needed numbers are neither listed nor retired, and the first of them."""
    is_retired = Members(retired)
    listed_windows = numbers.windows()
    listed = np.zeros(0, np.int64)
    count = 0
    first = None
    for window in needed.windows():
        lacking = window[~is_retired(window)]
        while len(lacking):
            lacking = lacking[~np.isin(lacking, listed, assume_unique=True)]
            if len(listed) and listed[-1] >= window[-1]:
                break
            following = next(listed_windows, None)
            if following is None:
                break
            listed = following
        if first is None and len(lacking):
            first = int(lacking[0])
        count += len(lacking)
    return count, first
