"""Puts tables of data in the order of their nodes or records. No missing, repeated or unknown id passes in silence."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gformat._builder.columns.matching import FILLING, fill_rows, keep_codes, match_column
from gformat._builder.columns.uses import numbers_of, shown_id
from gformat._builder.columns.values import ColumnTypes, table_columns
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import DataOwner
from gformat._formats.model import DATA, Meaning, Table
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records, counter, first_repeat, num_rows, sliced
from gformat._tasks.journal import task_result
from gformat._tasks.sorting import sort_records
from gformat._tasks.splicing import replace_rows
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_COLUMNS_PER_SORT = 16  # a sort makes an array for each column of each bucket, which thousands of columns would swamp


@task_result
@dataclass(frozen=True)
class Survey:
    """What is wrong with the ids of a table's sorted rows."""

    unknown: int  # rows; they sort first
    first_unknown: int  # the record of the first
    repeat: list[int] | None  # a number that two rows have, and their records


def add_table(workspace: Workspace, owner: DataOwner, table: Loaded, options: BuildOptions, base: DataOwner) -> None:
    """Where the base has a column of the same name, its nodes keep the rows that the table does not list."""
    columns, meanings = table_columns(
        workspace, table, ColumnTypes(owner.code_dtype, options.column_type, base.meanings)
    )
    keep_codes(workspace, columns, meanings, base.meanings)
    old = {name: base.data.get(name, column[:0]) for name, column in columns.items()}
    for name in columns:
        if name in owner.data:
            short = name.removeprefix(DATA)
            raise InputError(f"{table.source.name}: there is {owner.noun} data named {short!r} already")
        if name in base.data:
            meanings[name] = match_column(
                name, [old], base.meanings[name], columns, meanings[name], options.feature_dtype
            )
    listed = table.count
    covers_some = isinstance(table.source, Table) and table.source.covers_some
    if "ids" in table.numbers:
        columns = rows_by_number(workspace, owner, table, columns, options)
        numbers = columns.pop("number")
        listed = len(numbers)
        if listed < owner.count:
            if not covers_some:
                first_new = min(map(len, old.values()), default=base.count)
                _require_rows(workspace, owner, table.source.name, numbers, first_new, options)
            unlisted = {name: _padded(column, meanings[name], owner.count) for name, column in old.items()}
            columns = replace_rows(workspace, unlisted, numbers, columns)
    elif covers_some and table.count < owner.count:
        _require_rows(workspace, owner, table.source.name, counter(table.count), 0, options)
        columns = {name: _padded(column, meanings[name], owner.count) for name, column in columns.items()}
    elif table.count != owner.count:
        message = f"{table.source.name} has {table.count} rows, but there are {owner.count} {owner.noun}s"
        if table.count > owner.count and owner.ids is None and owner.noun != "graph":
            message += "; if the last nodes have no edges, pass --num-nodes"
        raise InputError(message)
    if listed >= owner.count - len(owner.retired):
        meanings = {
            name: _without_grid(meaning) if name in base.data else meaning for name, meaning in meanings.items()
        }
    owner.data |= columns
    owner.meanings |= meanings


def _without_grid(meaning: Meaning) -> Meaning:
    """Where no old row stays, a quantized column keeps its bits, and gets the steps that suit its new values."""
    if meaning.quantization is None:
        return meaning
    zeros = np.zeros_like(meaning.quantization.scales)
    return replace(meaning, quantization=replace(meaning.quantization, offsets=zeros, scales=zeros))


def carry_base_data(workspace: Workspace, owner: DataOwner, base: DataOwner, options: BuildOptions) -> None:
    """Adds the base's columns that no table has. All its columns keep their order, and new ones follow."""
    untouched = [name for name in base.data if name not in owner.data]
    if untouched:
        names = ", ".join(repr(name.removeprefix(DATA)) for name in untouched[:5])
        _require_rows(workspace, owner, f"the old file's node data {names}", counter(0), base.count, options)
    padded = {name: _padded(column, base.meanings[name], owner.count) for name, column in base.data.items()}
    owner.data = padded | owner.data
    owner.meanings = {name: base.meanings[name] for name in base.data} | owner.meanings


def _padded(column: Chain, meaning: Meaning, count: int) -> Chain:
    return column.like([*column.parts, *fill_rows(column, meaning, count - len(column)).parts])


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
    position = first_repeat(known["key"])
    if position is None:
        return Survey(unknown, first_unknown, None)
    records = known["record"][position - 1 : position + 1].read().tolist()
    return Survey(unknown, first_unknown, [known["key"].item(position) - 1, *records])


def _require_rows(
    workspace: Workspace, owner: DataOwner, name: str, numbers: Chain, start: int, options: BuildOptions
) -> None:
    """Refuses a table that lacks a row from the node `start` on, or warns that it is filled. `numbers` ascend."""
    missing, first = workspace.run("check ids", partial(_missing, owner.retired, range(start, owner.count)), numbers)
    if not missing:
        return
    shown = workspace.run("check ids", lambda number, _: owner.describe(number), first)
    problem = f"{name} has no row for {missing} of the {owner.count} {owner.noun}s, such as {shown}"
    if options.missing_ids != "fill":
        raise InputError(f"{problem}; pass --missing-ids fill to give them {FILLING}")
    _log.warning("%s; they get %s", problem, FILLING)


def _missing(retired: Array, needed: range, listed: Chain, spill: Spill) -> tuple[int, int]:
    """How many of the needed numbers are neither listed nor retired, and the first of them."""
    count = len(needed)
    first = needed.start
    for window in _listed_or_retired(listed, retired):
        window = window[window >= needed.start]
        count -= len(window)
        # The numbers ascend, so they match a count from `first` until one is left out, and never after that.
        first += int(np.count_nonzero(window == np.arange(first, first + len(window))))
    return count, first


def _listed_or_retired(listed: Chain, retired: Array) -> Iterator[Array]:
    for window in listed.windows():
        among, retired = np.split(retired, [retired.searchsorted(window[-1], "right")])
        yield np.union1d(window, among) if len(among) else window
    yield retired
