"""Puts tables of data in the order of their nodes or records. No missing, repeated or unknown id passes in silence."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array, DType, checked_cast, is_float
from gformat._builder.numbering import DataOwner, first_repeat, numbers_of, show_id
from gformat._builder.options import QUANTIZED_BITS, BuildOptions
from gformat._builder.ranking import batch_ids
from gformat._builder.reading import Loaded, value_columns
from gformat._container.dtypes import dtype_named
from gformat._formats.model import DATA
from gformat._tasks.chain import Records, counter, joined, num_rows, row_bytes, sliced
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")


def add_table(workspace: Workspace, owner: DataOwner, table: Loaded, options: BuildOptions) -> None:
    columns, meanings = value_columns(workspace, [table], np.int64 if owner.noun == "node" else np.int32)
    if repeated := [name for name in columns if name in owner.data]:
        raise InputError(f"{table.source.name}: there is {owner.noun} data named {repeated[0][len(DATA) :]!r} already")
    if table.ids("ids"):
        fills = {name: -int(chain.dtype.kind == "i" and not chain.row_shape) for name, chain in columns.items()}
        columns = _join(workspace, owner, table, columns, fills, options)
    elif table.count != owner.count:
        too_long = table.count > owner.count and owner.ids is None
        advice = "; if the last nodes have no edges, pass --num-nodes" if too_long else ""
        raise InputError(
            f"{table.source.name} has {table.count} rows, but there are {owner.count} {owner.noun}s{advice}"
        )
    owner.data |= columns
    owner.meanings |= meanings


def _join(
    workspace: Workspace,
    owner: DataOwner,
    table: Loaded,
    columns: Records,
    fills: Mapping[str, int],
    options: BuildOptions,
) -> Records:
    name = table.source.name
    columns["number"] = numbers_of(table, "ids", owner.count + 1).apply(partial(np.add, 1))  # unknown ids sort first
    columns["record"] = counter(table.count)
    rows = sort_records(workspace, columns, ["number"])
    found = workspace.run("check ids", _survey, rows)
    if unknown := found["unknown"]:
        record, shown = found["first_unknown"], _shown(workspace, table, found["first_unknown"])
        if options.unknown_ids != "drop":
            adding = "--unknown-ids add to make them nodes, or " * (owner.noun == "node")
            raise table.error(
                record,
                f"the id {shown} is unknown to the edge list ({unknown} such rows); "
                f"pass {adding}--unknown-ids drop to leave them out",
            )
        _log.warning("%s: left out %d rows whose ids are unknown, such as %s", name, unknown, shown)
    if found["repeat"]:
        number, before, record = found["repeat"]
        raise table.error(record, f"the id {owner.describe(number)} is listed before, at {table.source.locate(before)}")
    del rows["record"]
    rows = sliced(rows, unknown, table.count)
    if missing := owner.count - num_rows(rows):
        gap = owner.describe(found["gap"])
        what = f"{name} has no row for {missing} of the {owner.count} {owner.noun}s, such as {gap}"
        if options.missing_ids != "fill":
            raise InputError(
                f"{what}; pass --missing-ids fill to give them -1 for a label or an integer, and else zeros"
            )
        _log.warning("%s; they get -1 for a label or an integer, and else zeros", what)
        step = workspace.rows_per_task(row_bytes(rows))
        rows = joined(rows, workspace.run("fill", partial(_spread, owner.count, fills, step), rows))
    del rows["number"]
    return rows


def _shown(workspace: Workspace, table: Loaded, record: int) -> str:
    for batch in table.ids("ids"):
        if record < batch["count"]:
            break
        record -= batch["count"]
    return workspace.run("check ids", lambda batch, _: show_id(batch_ids(batch), record), batch)


def _survey(rows: Records, store: Store) -> dict[str, Any]:
    unknown = sum(int(window.searchsorted(1)) for window in rows["number"].windows())
    known, gap = sliced(rows, unknown, num_rows(rows)), 0
    for window in known["number"].windows():  # without repeats, the numbers before the first gap are at their own place
        gap += int(np.count_nonzero(window == np.arange(gap + 1, gap + 1 + len(window))))
    repeat = None
    if (at := first_repeat(known["number"])) is not None:
        repeat = [int(known["number"][at : at + 1].read()[0]) - 1, *known["record"][at - 1 : at + 1].read().tolist()]
    first_unknown = int(rows["record"][:1].read().sum())
    return {"unknown": unknown, "first_unknown": first_unknown, "repeat": repeat, "gap": gap}


def _spread(count: int, fills: Mapping[str, int], step: int, rows: Records, store: Store) -> list[dict[str, Any]]:
    pieces, done = [], 0
    for start in range(0, count, step):
        size = min(step, count - start)
        places = rows["number"][done : done + size].read() - np.int64(1) - start
        places = places[: places.searchsorted(size)]
        piece: dict[str, Any] = {"number": []}
        for name, fill in fills.items():
            values = np.full((size, *rows[name].row_shape), fill, rows[name].dtype)
            values[places] = rows[name][done : done + len(places)].read()
            piece[name] = store(values)
        pieces.append(piece)
        done += len(places)
    return pieces


def cast_features(columns: Records, name: str | None) -> None:
    """Casts the data columns of floats, but for times, which would lose their meaning."""
    for key, chain in columns.items():
        if name and key.startswith(DATA) and key != DATA + "time" and is_float(chain.dtype):
            dtype = dtype_named("float32" if name in QUANTIZED_BITS else name)  # quantizing comes last
            if chain.dtype != dtype:
                columns[key] = chain.apply(partial(cast_floats, dtype, key.removeprefix(DATA)), dtype)


def cast_floats(dtype: DType, name: str, values: Array) -> Array:
    result, bad = checked_cast(values, dtype)
    if bad.any():
        raise InputError(f"the value {values[bad][0]} of {name!r} is too large for {dtype}; choose a wider dtype")
    return result
