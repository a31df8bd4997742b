"""Brings a relation's edges back into the order of their ids, which is that of the input."""

from __future__ import annotations

import logging
import math
from functools import partial
from typing import Any

import numpy as np

from gformat._commands.stored_records import ReadRows, read_records
from gformat._graph.tables.edges import EDGE_ID, EdgeTable
from gformat._graph.tables.values import ranges
from gformat._runtime.arrays import Array
from gformat._runtime.threads import thread_map
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationStore
from gformat._store.strings import ragged_of
from gformat._tasks.chain import Chain, first_repeat, index_dtype, on_demand
from gformat._tasks.runs import gather_runs
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace

_WINDOW_BYTES = 1 << 25
_MOST_IDS_PER_EDGE = 4  # an extract has few of its graph's ids
_log = logging.getLogger("gformat")


def in_input_order(workspace: Workspace, table: EdgeTable, relation: RelationStore) -> dict[str, Any]:
    """The table's stored arrays, as chains or as `Ragged` rows of chains."""
    layout = relation.primary
    read = partial(_read_edges, table, relation)
    row_bytes = sum(math.prod(model.shape[1:]) * model.itemsize for model in read(0, 0).values())
    fits = layout.num_edge_ids * row_bytes <= workspace.budget.working_bytes // 4
    if layout.edge_ids is None:
        _log.warning("%s has no edge ids, so the edges come in stored order", relation.parts.name)
        records = read_records(workspace, read, relation.num_edges, table.row_bytes)
    elif fits and layout.num_edge_ids <= _MOST_IDS_PER_EDGE * relation.num_edges:
        step = max(1, min(workspace.task_bytes, _WINDOW_BYTES) // table.row_bytes)
        columns = workspace.run("sort", partial(_put_at_ids, workspace, read, step), layout)
        records = {name: Chain([rows], rows.dtype, rows.shape[1:]) for name, rows in columns.items()}
    else:
        records = sort_records(workspace, read_records(workspace, read, relation.num_edges, table.row_bytes), [EDGE_ID])
        workspace.run("sort", partial(_check_sorted_ids, layout), records.pop(EDGE_ID))
    ragged = {}
    for name, column in table.ragged(relation).items():
        values = on_demand(column.values.read, len(column.values), column.dtype, column.row_shape)
        offsets, values = gather_runs(workspace, values, records[name], column.name)
        ragged[name] = ragged_of(offsets, values, column.kind)
    return {**records, **ragged}


def _read_edges(table: EdgeTable, relation: RelationStore, start: int, stop: int) -> dict[str, Array]:
    """With node numbers as narrow as they can be, since they are moved."""
    stored = table.read(relation, start, stop, runs=True)
    stored["src"] = stored["src"].astype(index_dtype(relation.src.num_nodes), copy=False)
    stored["dst"] = stored["dst"].astype(index_dtype(relation.dst.num_nodes), copy=False)
    return stored


def _check_sorted_ids(layout: LayoutStore, ids: Chain, spill: Spill) -> None:
    if len(ids) and (ids.item(0) < 0 or ids.item(len(ids) - 1) >= layout.num_edge_ids):
        raise layout.damaged("I3")
    if first_repeat(ids) is not None:
        raise layout.damaged("I4")


def _put_at_ids(workspace: Workspace, read: ReadRows, step: int, layout: LayoutStore, spill: Spill) -> dict[str, Array]:
    """Ids are distinct, so where memory has a row for each, writing every edge to its row sorts them."""
    columns = {
        name: np.empty((layout.num_edge_ids, *model.shape[1:]), model.dtype)
        for name, model in read(0, 0).items()
        if name != EDGE_ID
    }
    columns["src"].fill(-1)  # marks the ids that no edge has

    def put(rows: tuple[int, int]) -> None:
        stored = read(*rows)
        ids = stored.pop(EDGE_ID).astype(np.int64)
        if ids.min(initial=0) < 0 or ids.max(initial=-1) >= layout.num_edge_ids:
            raise layout.damaged("I3")
        for name, values in stored.items():
            columns[name][ids] = values

    windows = list(ranges(layout.num_edges, step))
    for done, _ in enumerate(thread_map(put, windows, workspace.budget.workers if len(windows) > 1 else 1)):
        workspace.progress("sort", done, len(windows))
    has_edge = columns["src"] >= 0
    if np.count_nonzero(has_edge) != layout.num_edges:
        raise layout.damaged("I4")
    if layout.num_edges < layout.num_edge_ids:
        for name, column in columns.items():
            columns[name] = column[has_edge]
    return {name: spill(column) for name, column in columns.items()}
