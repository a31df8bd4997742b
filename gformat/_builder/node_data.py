"""Puts node tables in node order. A missing, repeated or unknown id is never passed over in silence."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.chain import Chain, Records, counter, joined, num_rows, row_bytes, sliced
from gformat._builder.numbering import Nodes, first_repeat, numbers_of, show_id
from gformat._builder.options import BuildOptions
from gformat._builder.ranking import batch_ids
from gformat._builder.reading import DATA, Loaded, value_columns
from gformat._builder.sorting import sort_records
from gformat._builder.workspace import Store, Workspace
from gformat._container.dtypes import Array, DType, dtype_named, is_float
from gformat.errors import InputError

_log = logging.getLogger("gformat")


def add_table(workspace: Workspace, nodes: Nodes, table: Loaded, options: BuildOptions, owner: str = "node") -> None:
    """Adds to the data of `nodes`, which for the owner "edge" stands for a relation's records."""
    columns, meanings = value_columns(workspace, [table], np.int64 if owner == "node" else np.int32)
    if repeated := [name for name in columns if name in nodes.data]:
        raise InputError(f"{table.source.name}: there is {owner} data named {repeated[0][len(DATA) :]!r} already")
    if table.ids("ids"):
        fills = {name: -int(chain.dtype.kind == "i" and not chain.row_shape) for name, chain in columns.items()}
        columns = _join(workspace, nodes, table, columns, fills, options, owner)
    elif table.count != nodes.count:
        too_long = table.count > nodes.count and nodes.ids is None
        advice = "; if the last nodes have no edges, pass --num-nodes" if too_long else ""
        raise InputError(f"{table.source.name} has {table.count} rows, but there are {nodes.count} nodes{advice}")
    nodes.data |= columns
    nodes.meanings |= meanings


def _join(
    workspace: Workspace,
    nodes: Nodes,
    table: Loaded,
    columns: Records,
    fills: Mapping[str, int],
    options: BuildOptions,
    owner: str,
) -> Records:
    name = table.source.name
    columns["node"] = numbers_of(table, "ids", nodes.count + 1).apply(partial(np.add, 1))  # unknown ids sort first
    columns["record"] = counter(table.count)
    rows = sort_records(workspace, columns, ["node"])
    found = workspace.run("check ids", _survey, rows)
    if unknown := found["unknown"]:
        record, shown = found["first_unknown"], _shown(workspace, table, found["first_unknown"])
        if options.unknown_ids != "drop":
            adding = "--unknown-ids add to make them nodes, or " * (owner == "node")
            raise table.error(
                record,
                f"the id {shown} is unknown to the edge list ({unknown} such rows); "
                f"pass {adding}--unknown-ids drop to leave them out",
            )
        _log.warning("%s: left out %d rows whose ids are unknown, such as %s", name, unknown, shown)
    if found["repeat"]:
        node, before, record = found["repeat"]
        raise table.error(record, f"the id {nodes.describe(node)} is listed before, at {table.source.locate(before)}")
    del rows["record"]
    rows = sliced(rows, unknown, table.count)
    if missing := nodes.count - num_rows(rows):
        what = f"{name} has no row for {missing} of the {nodes.count} {owner}s, such as {nodes.describe(found['gap'])}"
        if options.missing_ids != "fill":
            raise InputError(
                f"{what}; pass --missing-ids fill to give them -1 for a label or an integer, and else zeros"
            )
        _log.warning("%s; they get -1 for a label or an integer, and else zeros", what)
        step = workspace.rows_per_task(row_bytes(rows))
        rows = joined(rows, workspace.run("fill", partial(_spread, nodes.count, fills, step), rows))
    del rows["node"]
    return rows


def _shown(workspace: Workspace, table: Loaded, record: int) -> str:
    for batch in table.ids("ids"):
        if record < batch["count"]:
            break
        record -= batch["count"]
    return workspace.run("check ids", lambda batch, _: show_id(batch_ids(batch), record), batch)


def _survey(rows: Records, store: Store) -> dict[str, Any]:
    unknown = sum(int(window.searchsorted(1)) for window in rows["node"].windows())
    known, gap = sliced(rows, unknown, num_rows(rows)), 0
    for window in known["node"].windows():  # without repeats, the nodes before the first gap are at their own place
        gap += int(np.count_nonzero(window == np.arange(gap + 1, gap + 1 + len(window))))
    repeat = None
    if (at := first_repeat(known["node"])) is not None:
        repeat = [int(known["node"][at : at + 1].read()[0]) - 1, *known["record"][at - 1 : at + 1].read().tolist()]
    first_unknown = int(rows["record"][:1].read().sum())
    return {"unknown": unknown, "first_unknown": first_unknown, "repeat": repeat, "gap": gap}


def _spread(count: int, fills: Mapping[str, int], step: int, rows: Records, store: Store) -> list[dict[str, Any]]:
    pieces, done = [], 0
    for start in range(0, count, step):
        size = min(step, count - start)
        places = rows["node"][done : done + size].read() - np.int64(1) - start
        places = places[: places.searchsorted(size)]
        piece: dict[str, Any] = {"node": []}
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
            columns[key] = cast(chain, dtype_named(name), key[len(DATA) :])


def cast(chain: Chain, dtype: DType, name: str) -> Chain:
    return chain if chain.dtype == dtype else chain.apply(partial(cast_floats, dtype, name), dtype)


def cast_floats(dtype: DType, name: str, values: Array) -> Array:
    with np.errstate(over="ignore"):
        result = values.astype(dtype)
    if (infinite := np.isinf(result)).any() and len(lost := values[infinite & np.isfinite(values)]):
        raise InputError(f"the value {lost[0]} of {name!r} is too large for {dtype}; choose a wider dtype")
    return result
