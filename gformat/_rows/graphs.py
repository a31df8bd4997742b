"""Reads whole graphs of a collection, a batch at a time: by kernels where it is mapped, and else by the row sources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gformat._rows import graph_kernels as kernels
from gformat._rows.mapped import AddressTable, address_table
from gformat._rows.mapped_kernels import ABSENT
from gformat._rows.planning import is_mapped
from gformat._rows.rows import locate, source_of, take
from gformat._runtime.arrays import Array, DType, expand_ranges, partition_of, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.layouts import LayoutStore
from gformat._store.store import Store

Allocate = Callable[..., Array]  # like `np.empty`

_BYTE = np.dtype(np.uint8)
_INT64 = np.dtype(np.int64)


class Gathered(NamedTuple):
    ptrs: Array  # for each owner, where each graph's rows start, and then their number
    edge_indexes: list[Array]  # of each relation
    values: list[Any]  # of each column: an array, or `Ragged`


class _MappedColumn(NamedTuple):
    """All that copying it takes, in one object: each further one is a cache miss once a batch has been copied."""

    addresses: Array
    row_bytes: int
    row_shape: tuple[int, ...]
    dtype: DType


class _Mapped(NamedTuple):
    """What the kernels take; see there."""

    runs: tuple[Array, Array, Array, Array]
    edges: list[tuple[Array, Array]]
    columns: list[_MappedColumn | None]  # None for one that has to go through its row source
    tables: list[AddressTable]  # keep the addresses valid


class GraphReader:
    """`columns` are those to read, each with the number of its owner: the node types, the relations, the graphs."""

    def __init__(self, store: Store, columns: Sequence[tuple[int, StoredColumn]]) -> None:
        self._table = store.graph_table()
        self._node_types = list(store.node_types.values())
        self._layouts = [relation.primary for relation in store.relations.values()]
        self._columns = columns
        self._key = repr(["graphs", *(column.key for _, column in columns)])
        self._bounds = [each.bounds for each in self._node_types] + [each.starts for each in self._layouts]
        self._bounds.append(self._table.bounds)

    def _topology(self) -> list[StoredColumn]:
        of_edges = (column for each in self._layouts for column in (each.sparse_rows, each.indptr, each.indices))
        return [*self._table.starts, *(column for column in of_edges if column is not None)]

    def columns(self) -> list[StoredColumn]:
        """All that it reads."""
        return [*self._topology(), *(column for _, column in self._columns)]

    def read(self, graphs: Array, allocate: Allocate = np.empty) -> Gathered:
        """For a flat int64 array of checked numbers."""
        mapped = self._table.parts.kept(self._key, self._find_in_map)
        if mapped is not None and (gathered := self._read_mapped(mapped, graphs, allocate)):
            return gathered
        return self._read_by_sources(graphs, allocate)  # it also names whatever has stopped the kernels

    def _find_in_map(self) -> _Mapped | None:
        is_sparse = any(each.sparse_rows is not None and len(each.sparse_rows) for each in self._layouts)
        if is_sparse or not all(map(is_mapped, self._topology())):
            return None
        indexes = [*self._table.starts, *(layout.indptr for layout in self._layouts)]
        by = [len(indexes)] * len(self._node_types) + [layout.rows.number for layout in self._layouts]
        forms = np.array([(column.dtype.itemsize, owner) for column, owner in zip(indexes, by)])
        used = list(map(address_table, self._topology()))
        columns: list[_MappedColumn | None] = [None] * len(self._columns)
        for number, (_, column) in enumerate(self._columns):
            if is_mapped(column) and not isinstance(column, RaggedColumn):
                used.append(address_table(column))
                columns[number] = _MappedColumn(used[-1].addresses, column.row_bytes, column.row_shape, column.dtype)
        limits = np.diff(np.array(self._bounds[:-1], np.int64))
        for table in used:
            limits[:, table.addresses == ABSENT] = -1
        edges = []
        for owner, layout in enumerate(self._layouts, len(self._node_types)):
            arrays = (layout.indptr, layout.indices)
            tables = [*(address_table(each).addresses for each in arrays), layout.neighbors.bounds[:-1]]
            widths = [each.dtype.itemsize for each in arrays]
            form = [owner, layout.rows.number, layout.neighbors.number, *widths, layout.name == "csc"]
            edges.append((np.array(tables, np.int64), np.array(form)))
        addresses = np.array([address_table(column).addresses for column in indexes])
        return _Mapped((np.array(self._table.bounds, np.int64), addresses, limits, forms), edges, columns, used)

    def _read_mapped(self, mapped: _Mapped, graphs: Array, allocate: Allocate) -> Gathered | None:
        firsts = np.empty((len(self._bounds) + 1, len(graphs)), np.int64)
        ptrs = np.empty((len(self._bounds), len(graphs) + 1), np.int64)
        if not kernels.find_runs(*mapped.runs, graphs, firsts, ptrs):
            return None
        totals = ptrs[:, -1].tolist()
        edge_indexes = []
        for owner, (tables, form) in enumerate(mapped.edges, len(self._node_types)):
            edge_indexes.append(allocate((2, totals[owner]), _INT64))
            if not kernels.fill_edges(tables, form, firsts, ptrs, edge_indexes[-1]):
                return None
        values = []
        for (owner, column), in_map in zip(self._columns, mapped.columns):
            if in_map is None:
                first_rows = self._bounds[owner][firsts[-1]] + firsts[owner]
                values.append(_take_runs(column, first_rows, ptrs[owner], allocate))
                continue
            addresses, row_bytes, row_shape, dtype = in_map
            out = allocate((totals[owner] * row_bytes,), _BYTE)
            kernels.copy_runs(addresses, row_bytes, owner, firsts, ptrs, out)
            values.append(np.ndarray((totals[owner], *row_shape), dtype, out))
        return Gathered(ptrs, edge_indexes, values)

    def _read_by_sources(self, graphs: Array, allocate: Allocate) -> Gathered:
        firsts = np.empty((len(self._bounds), len(graphs)), np.int64)
        ptrs = np.empty((len(self._bounds), len(graphs) + 1), np.int64)
        firsts[-1] = graphs
        ptrs[-1] = np.arange(len(graphs) + 1)
        for owner, node_type in enumerate(self._node_types):
            firsts[owner], ends = self._table.node_ranges(node_type, graphs, take)
            ptrs[owner] = starts_of(ends - firsts[owner])
        edge_indexes = []
        for owner, layout in enumerate(self._layouts, len(self._node_types)):
            firsts[owner], ptrs[owner], edge_index = self._edges(layout, firsts, ptrs, allocate)
            edge_indexes.append(edge_index)
        values = [_take_runs(column, firsts[owner], ptrs[owner], allocate) for owner, column in self._columns]
        return Gathered(ptrs, edge_indexes, values)

    def _edges(self, layout: LayoutStore, firsts: Array, ptrs: Array, allocate: Allocate) -> tuple[Array, Array, Array]:
        """Where each graph's edges start in the layout and in the batch, and their endpoints."""
        node_ptr = ptrs[layout.rows.number]
        rows = locate(layout, expand_ranges(firsts[layout.rows.number], np.diff(node_ptr)))
        before = starts_of(rows.degrees)
        ptr = before[node_ptr]
        sizes = np.diff(ptr)
        first_rows = before.searchsorted(ptr[:-1][sizes > 0], "right") - 1  # the first that has edges
        first_edges = np.zeros(len(sizes), np.int64)
        first_edges[sizes > 0] = rows.positions(first_rows, np.zeros(len(first_rows), np.int64))
        if (first_edges + sizes > layout.starts[partition_of(layout.starts, first_edges) + 1])[sizes > 0].any():
            raise layout.damaged("I1")
        edge_index = allocate((2, int(ptr[-1])), _INT64)
        own, neighbors = layout.as_src_dst(*edge_index)  # which is its own inverse
        own[:] = np.repeat(np.arange(len(rows.degrees)), rows.degrees)
        neighbor_ptr = ptrs[layout.neighbors.number]
        neighbors[:] = _take_runs(layout.indices, first_edges, ptr, np.empty)
        neighbors -= np.repeat(firsts[layout.neighbors.number], sizes)
        if ((neighbors < 0) | (neighbors >= np.repeat(np.diff(neighbor_ptr), sizes))).any():
            raise self._table.damaged("I19", f"an edge of {layout.relation_name!r} leaves its graph")
        neighbors += np.repeat(neighbor_ptr[:-1], sizes)
        return first_edges, ptr, edge_index


def _take_runs(column: StoredColumn, firsts: Array, ptr: Array, allocate: Allocate) -> Any:
    sizes = np.diff(ptr)
    if column.stored is not column or isinstance(column, RaggedColumn):
        return take(column, expand_ranges(firsts, sizes), allocate)
    out = allocate((int(ptr[-1]), *column.row_shape), column.dtype)
    if out.size:
        column.require_rows(firsts[sizes > 0])
        source_of(column).gather_runs(column, firsts[sizes > 0], sizes[sizes > 0], out)
    return out
