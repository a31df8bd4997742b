"""The tables of edges and nodes in Arrow's form: whole, or as a stream of batches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from gformat._container.header import MAX_EDGES
from gformat._graph.tables.edges import EDGE_ID, EdgeTable
from gformat._graph.tables.nodes import NodeTable
from gformat._graph.tables.values import Cells, as_arrow, ranges
from gformat._runtime.arguments import whole_number
from gformat._store.nodes import NodeTypeStore
from gformat._store.ragged import take_rows
from gformat._store.relations import RelationStore

_BATCH_BYTES = 1 << 25
_ID_ROOM = 1 << 27


def edge_table(relations: Sequence[RelationStore], columns: Sequence[str] | None, numbers: bool) -> Any:
    """Each relation's edges in the order of their ids, which is that of the input."""
    table = EdgeTable(relations, columns, _ID_ROOM, numbers)
    step = _rows_per_batch(None, table.row_bytes)
    batches = []
    for relation in relations:
        stored = table.read(relation, 0, relation.num_edges)
        if EDGE_ID in stored:
            order = stored[EDGE_ID].argsort()
            for name, values in stored.items():
                stored[name] = take_rows(values, order)
        for start, stop in ranges(relation.num_edges, step):
            window = {name: values[start:stop] for name, values in stored.items()}
            batches.append(record_batch(table.decode(relation, window)))
    return pa.Table.from_batches(batches)


def edge_reader(
    relations: Sequence[RelationStore], columns: Sequence[str] | None, numbers: bool, batch_size: int | None
) -> Any:
    """In stored order."""
    table = EdgeTable(relations, columns, _ID_ROOM, numbers)
    step = _rows_per_batch(batch_size, table.row_bytes)
    return _reader(
        table.decode(relation, table.read(relation, start, stop))
        for relation in relations
        for start, stop in table.ranges(relation, step)
    )


def node_reader(node_type: NodeTypeStore, columns: Sequence[str] | None, numbers: bool, batch_size: int | None) -> Any:
    table = NodeTable(node_type, columns, numbers)
    return _reader(table.windows(_rows_per_batch(batch_size, table.row_bytes)))


def record_batch(window: Mapping[str, Cells]) -> Any:
    return pa.record_batch({name: as_arrow(cells) for name, cells in window.items()})


def _rows_per_batch(batch_size: int | None, row_bytes: int) -> int:
    if batch_size is None:
        return max(1, _BATCH_BYTES // row_bytes)
    return whole_number("batch_size", batch_size, 1, MAX_EDGES)


def _reader(windows: Iterator[dict[str, Cells]]) -> Any:
    """The first window is read at once, for the schema."""
    batches = map(record_batch, windows)
    first = next(batches)
    return pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
