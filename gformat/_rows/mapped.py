"""The row source for columns that lie raw in a map: kernels read them through a table of addresses."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._rows import mapped_kernels as kernels
from gformat._rows.source import Picks, RowPointers
from gformat._runtime.allocation import new_int64
from gformat._runtime.arrays import Array, as_int64, as_numbers, groups, partition_of, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.layouts import Extents, LayoutStore
from gformat._store.parts import Parts

# Where the rows of one partition are found. `indptr` and `sparse_rows` are addresses, of items of `width` bytes.
_FIELDS = ("first_node", "first_edge", "num_edges", "indptr", "sparse_rows", "num_sparse_rows", "width")
PARTITION = np.dtype([(name, np.int64) for name in _FIELDS], align=True)
_ANY_ADDRESS = 2**63 - 1


class AddressTable(NamedTuple):
    """Where each partition's array starts. The addresses are valid while this record is held."""

    addresses: Array
    starts: Array  # the column's, in the form that kernels take
    views: dict[int, Array]
    only: int | None  # the address, where there is one partition and it is there


class LayoutTable(NamedTuple):
    """A layout as kernels take it. The addresses are valid while the graph's `address_tables` are held."""

    bounds: Array
    partitions: Array


def address_tables(parts: Parts) -> dict[Hashable, AddressTable]:
    """Those of an open graph's columns. Closing the graph drops them."""
    return parts.kept("address tables", dict)


def address_table(column: StoredColumn) -> AddressTable:
    """The table of a mappable column."""
    tables = address_tables(column.parts)
    return tables.get(column.key) or tables.setdefault(column.key, _make_table(column))


def layout_table(layout: LayoutStore) -> LayoutTable:
    return layout.parts.kept((layout.key, "table"), partial(_make_layout_table, layout))


def _make_layout_table(layout: LayoutStore) -> LayoutTable:
    partitions = np.zeros(len(layout.partition_edges), PARTITION)
    partitions["first_node"] = layout.rows.bounds[:-1]
    partitions["first_edge"] = layout.starts[:-1]
    partitions["num_edges"] = layout.partition_edges
    partitions["indptr"] = address_table(layout.indptr).addresses
    partitions["width"] = layout.indptr.dtype.itemsize
    if layout.sparse_rows is not None:
        partitions["sparse_rows"] = address_table(layout.sparse_rows).addresses
        partitions["num_sparse_rows"] = np.diff(layout.sparse_rows.starts)
    return LayoutTable(layout.rows.bounds.astype(np.int64), partitions)


def table_of_indptr(indptr: Array) -> LayoutTable:
    """For a layout in memory, which the caller keeps alive."""
    partition = (0, 0, indptr[-1], indptr.ctypes.data, 0, 0, indptr.itemsize)
    return LayoutTable(np.array([0, len(indptr) - 1]), np.array([partition], PARTITION))


def _make_table(column: StoredColumn) -> AddressTable:
    views = {partition: array.whole() for partition, array in column.arrays().items()}
    has_no_rows = column.parts.present & (np.diff(column.starts) == 0)
    addresses = np.where(has_no_rows, 0, kernels.ABSENT)
    addresses[list(views)] = [view.ctypes.data for view in views.values()]
    only = int(addresses[0]) if len(addresses) == 1 and views else None
    return AddressTable(addresses, as_int64(column.starts), views, only)


class MappedSource:
    """See `RowSource`."""

    def locate(self, layout: LayoutStore, nodes: Array) -> Extents:
        _held_maps = address_tables(layout.parts)
        out = new_int64(3, len(nodes))
        faults = kernels.locate_rows(*layout_table(layout), nodes, out)
        extents = Extents(out[0], out[1], out[2])
        if faults:
            first = int((extents.degrees < 0).argmax())
            layout.parts.require(int(extents.partitions[first]))
            raise layout.damaged_at("I1", int(nodes[first]))
        return extents

    def gather(self, column: StoredColumn, positions: Array, out: Array) -> None:
        table = address_table(column)
        size = column.row_bytes
        if table.only is not None:
            found = kernels.gather_rows(table.only, size, len(column), size, positions, out.ctypes.data)
        else:
            sources = new_int64(len(positions))
            found = kernels.address_items(table.starts, table.addresses, size, positions, sources)
            found = found and kernels.gather_rows(0, 1, _ANY_ADDRESS, size, sources, out.ctypes.data)
        if not found:
            column.require_rows(positions)  # raises, and says why it is absent
            as_numbers(positions, len(column), "row")

    def gather_runs(self, column: StoredColumn, starts: Array, sizes: Array, out: Array) -> None:
        table = address_table(column)
        partitions = partition_of(table.starts, starts)
        sources = table.addresses[partitions] + (starts - table.starts[partitions]) * column.row_bytes
        byte_sizes = sizes * column.row_bytes
        kernels.copy_ranges(sources, out.ctypes.data + starts_of(byte_sizes), byte_sizes)

    def gather_numbers(self, column: StoredColumn, rows: Extents, picks: Picks, limit: int, out: Array) -> bool:
        pointers = self.pointers(column, rows)
        return kernels.gather_picks(pointers.addresses, column.dtype.itemsize, picks.rows, picks.offsets, limit, out)

    def pointers(self, column: StoredColumn, rows: Extents) -> RowPointers:
        table = address_table(column)
        addresses = new_int64(len(rows.starts))
        absent = kernels.address_rows(table.addresses, rows.partitions, rows.starts, column.dtype.itemsize, addresses)
        if absent >= 0 and column.header.tag:  # only a tagged column can lie in a side file that is not open
            column.array(absent)  # raises
        return RowPointers(addresses, column.dtype, table)

    def nodes_at(self, layout: LayoutStore, positions: Array) -> Array:
        table = address_table(layout.indptr)
        partitions = partition_of(layout.starts, positions)
        entries = np.empty(len(positions), np.int64)
        for partition, chosen in groups(partitions):
            layout.checked_indptr(partition)
            indptr = table.views[partition]
            edges = positions[chosen] - layout.starts[partition]
            entries[chosen] = indptr.searchsorted(edges.astype(indptr.dtype), "right") - 1
        return layout.nodes_of_entries(partitions, entries)
