"""Reads rows for samplers, filters and loaders, each column through its source. Callers check their numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._rows import mapped_kernels as kernels
from gformat._rows.cached import CachedSource
from gformat._rows.mapped import MappedSource
from gformat._rows.planning import is_mapped
from gformat._rows.quantized import QuantizedSource
from gformat._rows.source import Picks, RowPointers, RowSource
from gformat._runtime.allocation import new_int64, take_int64
from gformat._runtime.arrays import Array, as_int64, as_numbers
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.layouts import Extents, LayoutStore
from gformat._store.relations import RelationStore

_MAPPED = MappedSource()
_CACHED = CachedSource()


def source_of(column: StoredColumn) -> RowSource:
    if column.stored is not column:
        return QuantizedSource(source_of)
    if is_mapped(column):
        return _MAPPED
    return _CACHED


def _source_of_rows(layout: LayoutStore) -> RowSource:
    """The source that finds a layout's rows. The mapped one needs both `indptr` and any sparse rows in the map."""
    if layout.sparse_rows is not None and source_of(layout.sparse_rows) is not _MAPPED:
        return source_of(layout.sparse_rows)
    return source_of(layout.indptr)


def take(column: StoredColumn, positions: Array, empty: Callable[..., Array] = np.empty) -> Any:
    """A column's rows at a flat list of positions: in an array from `empty`, or `Ragged` if the column is."""
    if isinstance(column, RaggedColumn):
        return column.take(positions, take, take_runs)
    out = empty((len(positions), *column.row_shape), column.dtype)
    source_of(column).gather(column, as_int64(positions), out)
    return out


def take_runs(column: StoredColumn, starts: Array, offsets: Array) -> Array:
    """As `StoredColumn.take_runs`, through the column's source."""
    out = column.empty(offsets[-1])
    sizes = np.diff(offsets)
    if len(out):
        source_of(column).gather_runs(column, starts[sizes > 0], sizes[sizes > 0], out)
    return out


def take_from_memory(source: int, num_rows: int, row_bytes: int, positions: Array, target: int) -> None:
    """Like `take`, between two addresses, and it checks the positions. Its prefetching makes it faster than NumPy's."""
    if not kernels.gather_rows(source, row_bytes, num_rows, row_bytes, as_int64(positions), target):
        as_numbers(positions, num_rows, "row")  # raises


def locate(layout: LayoutStore, nodes: Array) -> Rows:
    """The rows of a flat list of nodes."""
    nodes = as_int64(nodes)
    return Rows(layout, nodes, _source_of_rows(layout).locate(layout, nodes))


@dataclass(frozen=True)
class Rows:
    """The rows of some nodes in one layout. An edge is named by its row here, and its offset in that row."""

    layout: LayoutStore
    nodes: Array
    extents: Extents

    @property
    def degrees(self) -> Array:
        return self.extents.degrees

    def pointers(self, column: StoredColumn) -> RowPointers:
        """The whole rows of a column with one number per edge. Hold the result while a kernel uses its addresses."""
        return source_of(column).pointers(column, self.extents)

    def positions(self, rows: Array, offsets: Array) -> Array:
        """The positions of some edges in the whole layout."""
        firsts = self.layout.starts[self.extents.partitions] + self.extents.starts
        positions = take_int64(firsts, rows)
        positions += offsets
        return positions

    def neighbors(self, rows: Array, offsets: Array) -> Array:
        column = self.layout.indices
        limit = self.layout.neighbors.num_nodes
        out = new_int64(len(rows))
        if not source_of(column).gather_numbers(column, self.extents, Picks(rows, offsets), limit, out):
            first = ((out < 0) | (out >= limit)).argmax()
            raise self.layout.damaged_at("I2", int(self.nodes[rows[first]]))
        return out

    def edge_ids(self, rows: Array, offsets: Array) -> Array | None:
        column = self.layout.edge_ids
        if column is None:
            return None
        limit = self.layout.num_edge_ids
        out = new_int64(len(rows))
        if not source_of(column).gather_numbers(column, self.extents, Picks(rows, offsets), limit, out):
            raise self.layout.damaged("I3")
        return out

    def find(self, column: StoredColumn, wanted: Array, ordered: bool) -> Array:
        """An offset in each row where the column has that row's wanted number, or -1."""
        pointers = self.pointers(column)
        out = np.empty(len(wanted), np.int64)
        kernels.find_in_rows(pointers.addresses, self.degrees, column.dtype.itemsize, ordered, as_int64(wanted), out)
        return out


def has_edges(relation: RelationStore, src: Array, dst: Array) -> Array:
    """Whether each pair of nodes is an edge."""
    layout = relation.primary
    ordered = layout.row_order == "neighbor"
    if layout.name == "csc":
        return locate(layout, dst).find(layout.indices, src, ordered) >= 0
    return locate(layout, src).find(layout.indices, dst, ordered) >= 0


def edges_at(layout: LayoutStore, positions: Array) -> tuple[Array, Array]:
    """The sources and destinations of the edges at some positions."""
    positions = as_int64(positions)
    nodes = _source_of_rows(layout).nodes_at(layout, positions)
    neighbors = layout.checked_indices(take(layout.indices, positions))
    return layout.as_src_dst(nodes, neighbors.astype(np.int64, copy=False))
