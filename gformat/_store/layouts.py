"""One layout of a relation in an open graph: its columns, and checked reads of its rows."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gformat._container.header import ROW_ORDERS
from gformat._container.stored_array import WINDOW, StoredArray
from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat._runtime.messages import invalid_file
from gformat._store.columns import ColumnKey, Owner, StoredColumn, Take, joined_column, last_at_most
from gformat._store.data_columns import data_columns
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat._store.single_rows import SingleRows
from gformat.errors import Fault, FormatError

_BISECTED_ROWS = 1 << 14  # within so few, one read is quicker than going on
_DAMAGE = {
    "I1": "indptr does not rise from 0 to the edge count",
    "I2": "indices hold a node that does not exist",
    "I3": "an edge id is out of range",
    "I4": "two edges have the same id",
    "I12": "the numbers of the sparse rows do not rise within their partition",
}


class Extents(NamedTuple):
    """Where some rows lie."""

    partitions: Array
    starts: Array  # of the first edge, within the partition
    degrees: Array


class LayoutStore:
    """The rows are the nodes of `rows`, and hold nodes of `neighbors`: in "csc", destinations hold their sources.

    An edge's position counts through the partitions in turn: those of partition p start at `starts[p]`.
    """

    def __init__(self, parts: Parts, relation: int, name: str, rows: NodeTypeStore, neighbors: NodeTypeStore) -> None:
        described = parts.header.relations[relation]
        self.parts = parts
        self.name = name
        self.key = Owner(relation, name)
        self.relation_name = described.name
        self.num_edges = described.num_edges
        self.num_records = described.num_records
        self.mirrored = described.mirrored
        self.header = described.layouts[name]
        self.rows = rows
        self.neighbors = neighbors
        self.partition_edges: Array = np.zeros(len(parts.present), np.int64)
        self.partition_edges[self.header.indptr.partition_numbers()] = self.header.entries["num_edges"]
        self.starts = starts_of(self.partition_edges)
        # As each part describes it.
        self.headers = [container.header.relations[relation].layouts[name] for container in parts.containers]
        self._sound_indptrs: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return LayoutStore, (self.parts, self.key.number, self.name, self.rows, self.neighbors)

    @cached_property
    def sparse_rows(self) -> StoredColumn | None:
        """The local rows that have edges, for the partitions whose `indptr` covers only those. The others have none."""
        if self.header.rows is None:
            return None
        lengths = self._column("rows", self.starts).lengths()
        return self._column("rows", starts_of(lengths))

    def is_sparse(self, partition: int) -> bool:
        rows = self.sparse_rows
        return rows is not None and bool(rows.starts[partition] < rows.starts[partition + 1])

    @cached_property
    def indptr(self) -> StoredColumn:
        """As it is stored: a partition without edges has none, and a sparse one has a short one."""
        sizes = self.rows.bounds[1:] - self.rows.bounds[:-1] + 1
        sizes[self.partition_edges == 0] = 0
        if self.sparse_rows is None:
            return self._column("indptr", starts_of(sizes))
        num_rows = np.diff(self.sparse_rows.starts)
        sizes = np.where(num_rows, num_rows + 1, sizes)
        indptr = self._column("indptr", starts_of(sizes))
        lengths = indptr.lengths()
        if ((lengths != 0) & (lengths != sizes)).any() or indptr.dtype != self.sparse_rows.dtype:
            raise FormatError(f"{self.parts.name}: the parts disagree on the rows of {self.relation_name!r}")
        return indptr

    @cached_property
    def indices(self) -> StoredColumn:
        return self._column("indices", self.starts)

    @cached_property
    def weights(self) -> StoredColumn | None:
        if self.header.weights is None:
            return None
        return self._column("weights", self.starts)

    @cached_property
    def edge_ids(self) -> StoredColumn | None:
        if self.header.edge_ids is None:
            return None
        return self._column("edge_ids", self.starts)

    @cached_property
    def data(self) -> dict[str, StoredColumn]:
        return data_columns(self.parts, self.key, [layout.data for layout in self.headers], self.starts)

    def topology(self) -> list[StoredColumn]:
        """The columns that say which edges there are, and their ids."""
        columns = (self.sparse_rows, self.indptr, self.indices, self.edge_ids)
        return [column for column in columns if column is not None]

    def _column(self, name: str, starts: Array) -> StoredColumn:
        listed = [getattr(layout, name) for layout in self.headers]
        return joined_column(self.parts, ColumnKey(self.key, name), listed, starts)

    @property
    def row_order(self) -> str:
        if self.header.row_order >= len(ROW_ORDERS):
            return "unspecified"
        return ROW_ORDERS[self.header.row_order]

    @property
    def num_edge_ids(self) -> int:
        """All edge ids lie below this. A mirrored edge has an id of its own."""
        if self.mirrored:
            return 2 * self.num_records
        return self.num_records

    def as_src_dst(self, rows: Array, neighbors: Array) -> tuple[Array, Array]:
        """The two endpoints of some edges, as sources and destinations."""
        if self.name == "csc":
            return neighbors, rows
        return rows, neighbors

    def damaged(self, rule: str, partition: int | None = None, row: int | None = None) -> FormatError:
        message = f"in the {self.name} of {self.relation_name!r}, {_DAMAGE[rule]}; run `gformat validate`"
        return invalid_file(self.parts.name, Fault(rule, message, partition=partition, row=row))

    def damaged_at(self, rule: str, node: int) -> FormatError:
        """The error for a rule that the row of a node breaks."""
        partition = int(self.rows.bounds.searchsorted(node, "right")) - 1
        return self.damaged(rule, partition, node - int(self.rows.bounds[partition]))

    def checked_indices(self, indices: Array, partition: int | None = None) -> Array:
        if len(indices) and not 0 <= int(indices.min()) <= int(indices.max()) < self.neighbors.num_nodes:
            raise self.damaged("I2", partition)
        return indices

    def checked_indptr(self, partition: int) -> StoredArray:
        """The stored `indptr` of a partition with edges, after one streaming pass over it and any sparse rows."""
        indptr = self.indptr.filled(partition)
        if partition in self._sound_indptrs:
            return indptr
        last = 0
        for start, window in indptr.windows(overlap=1):
            starts_wrong = start == 0 and window[0] != 0
            if starts_wrong or (window[1:] < window[:-1]).any():
                raise self.damaged("I1", partition)
            last = window[-1]
        if last != self.partition_edges[partition]:
            raise self.damaged("I1", partition)
        if self.is_sparse(partition):
            self._check_sparse_rows(partition)
        self._sound_indptrs.add(partition)
        return indptr

    def _check_sparse_rows(self, partition: int) -> None:
        assert self.sparse_rows is not None
        last = -1
        for _, window in self.sparse_rows.filled(partition).windows():
            if int(window[0]) <= last or (window[1:] <= window[:-1]).any():
                raise self.damaged("I12", partition)
            last = int(window[-1])
        if last >= self.rows.bounds[partition + 1] - self.rows.bounds[partition]:
            raise self.damaged("I12", partition)

    def expanded_indptr(self, partition: int) -> Array:
        """A new, checked `indptr` for a sparse partition, with an entry for each of its nodes and one more."""
        assert self.sparse_rows is not None
        indptr = self.checked_indptr(partition).whole()
        rows = self.sparse_rows.whole(partition).astype(np.int64)
        num_nodes = self.rows.bounds[partition + 1] - self.rows.bounds[partition]
        return np.repeat(indptr, np.diff(rows, prepend=-1, append=num_nodes))

    def nodes_of_entries(self, partitions: Array, entries: Array, take: Take = StoredColumn.take) -> Array:
        """The nodes whose rows start at some entries of the stored `indptr` of checked partitions."""
        rows = self.sparse_rows
        nodes = self.rows.bounds[partitions] + entries
        if rows is not None:
            sparse = np.flatnonzero(rows.starts[partitions] < rows.starts[partitions + 1])
            nodes[sparse] += take(rows, rows.starts[partitions[sparse]] + entries[sparse]) - entries[sparse]
        return nodes

    def _nodes_of_run(self, partition: int, start: int, stop: int) -> Array:
        """Like `nodes_of_entries`, for consecutive entries."""
        offset = int(self.rows.bounds[partition])
        if self.sparse_rows is None or not self.is_sparse(partition):
            return np.arange(offset + start, offset + stop)
        return self.sparse_rows.filled(partition).read(start, stop).astype(np.int64) + offset

    def row(self, node: int) -> Array:
        """The neighbours of one checked node, read-only: a view of the map where there is one."""
        indptrs, all_indices = self._single_rows
        partition, row = indptrs.locate(node)
        mapped_indptr = indptrs.view(partition)
        mapped_indices = all_indices.view(partition)
        if mapped_indptr and mapped_indices and not self.is_sparse(partition):
            neighbors = mapped_indices.slice(mapped_indptr.number(row), mapped_indptr.number(row + 1))
            if neighbors is not None:
                return neighbors
        indptr = self.indptr.array(partition)
        if indptr is None:
            return self.indices.whole(partition)
        indices = self.indices.filled(partition)
        entry = self._entry_of(partition, row)
        if entry is None:
            return indices.rows(0, 0)
        start, stop = indptr.rows(entry, entry + 2).tolist()
        if not 0 <= start <= stop <= len(indices):
            raise self.damaged("I1", partition, row)
        return self.checked_indices(indices.rows(start, stop), partition)

    @cached_property
    def _single_rows(self) -> tuple[SingleRows, SingleRows]:
        bounds = self.rows.bounds
        return SingleRows(self.indptr, bounds), SingleRows(self.indices, bounds, self.neighbors.num_nodes)

    def _entry_of(self, partition: int, row: int) -> int | None:
        """Where a row starts in the stored `indptr` of a partition with edges. None for a sparse row without edges."""
        if self.sparse_rows is None or not self.is_sparse(partition):
            return row
        rows = self.sparse_rows.filled(partition)
        entry = bisect.bisect_left(range(len(rows)), row, key=lambda index: int(rows.rows(index, index + 1)[0]))
        if entry == len(rows) or rows.rows(entry, entry + 1)[0] != row:
            return None
        return entry

    def _entries_of(self, partitions: Array, rows: Array, take: Take) -> Array:
        """Like `_entry_of`, with one bisection for many rows, and -1 in place of None."""
        column = self.sparse_rows
        if column is None:
            return rows
        sparse = np.flatnonzero(column.starts[partitions] < column.starts[partitions + 1])
        wanted = rows[sparse]
        firsts = column.starts[partitions[sparse]]
        low = last_at_most(column, firsts, column.starts[partitions[sparse] + 1], wanted, take)
        entries = rows.copy()
        entries[sparse] = np.where(take(column, low) == wanted, low - firsts, -1)
        return entries

    def extents(self, nodes: Array, take: Take = StoredColumn.take) -> Extents:
        """Where the rows of a flat list of checked nodes lie."""
        partitions = partition_of(self.rows.bounds, nodes)
        self.parts.require_all(partitions)
        edges = self.partition_edges[partitions]
        stored = np.flatnonzero(edges)
        local = self._entries_of(partitions[stored], nodes[stored] - self.rows.bounds[partitions[stored]], take)
        stored = stored[local >= 0]
        entries = self.indptr.starts[partitions[stored]] + local[local >= 0]
        limits = np.zeros((2, len(nodes)), np.int64)
        limits[:, stored] = take(self.indptr, np.concatenate([entries, entries + 1])).reshape(2, -1)
        starts, stops = limits
        bad = (starts < 0) | (stops < starts) | (stops > edges)
        if bad.any():
            raise self.damaged_at("I1", int(nodes[bad.argmax()]))
        return Extents(partitions, starts, stops - starts)

    def degrees(self) -> Array:
        """The length of every row."""
        degrees = np.zeros(self.rows.num_nodes, np.int64)
        self.parts.require_all(np.arange(len(self.partition_edges)))
        for partition in np.flatnonzero(self.partition_edges).tolist():
            indptr = self.checked_indptr(partition).whole()
            first, end = self.rows.bounds[partition : partition + 2]
            if self.is_sparse(partition):
                degrees[self._nodes_of_run(partition, 0, len(indptr) - 1)] = np.diff(indptr)
            else:
                np.subtract(indptr[1:], indptr[:-1], out=degrees[first:end])
        return degrees

    def row_runs(self, start: int, stop: int) -> tuple[Array, Array]:
        """The nodes whose rows hold the edges from position `start` up to `stop`, and how many of them each holds."""
        nodes = [np.zeros(0, np.int64)]
        sizes = [np.zeros(0, np.int64)]
        for partition, first, end in self.indices.spans(start, stop):
            indptr = self.checked_indptr(partition)
            end_row = len(indptr) - 1
            if end < self.partition_edges[partition]:
                end_row = _row_holding(indptr, end - 1) + 1
            first_row = 0
            if first:
                first_row = _row_holding(indptr, first)
            for row in range(first_row, end_row, WINDOW):
                held = np.diff(indptr.read(row, min(row + WINDOW, end_row) + 1).clip(first, end))
                filled = np.flatnonzero(held > 0)
                nodes.append(self._nodes_of_run(partition, row, row + len(held))[filled])
                sizes.append(held[filled])
        return np.concatenate(nodes), np.concatenate(sizes)

    def row_nodes(self, start: int, stop: int) -> Array:
        """The node whose row holds each of the edges from position `start` up to `stop`."""
        return np.repeat(*self.row_runs(start, stop))

    def coo(self, start: int, stop: int) -> tuple[Array, Array]:
        """The sources and destinations of some consecutive edges."""
        neighbors = self.checked_indices(self.indices.read(start, stop)).astype(np.int64, copy=False)
        return self.as_src_dst(self.row_nodes(start, stop), neighbors)

    def windows(self, size: int = WINDOW) -> Iterator[tuple[int, int]]:
        """Ranges of edge positions that cover the partitions at hand, none across two partitions."""
        for partition in np.flatnonzero(self.parts.present & (self.partition_edges > 0)).tolist():
            first, end = self.starts[partition : partition + 2].tolist()
            for start in range(first, end, size):
                yield start, min(start + size, end)


def _row_holding(indptr: StoredArray, edge: int) -> int:
    """The row that holds an edge of the partition."""
    steps = range(0, len(indptr), _BISECTED_ROWS)
    first = steps[bisect.bisect(steps, edge, lo=1, key=lambda row: indptr.read(row, row + 1)[0]) - 1]
    return first + int(indptr.read(first, min(first + _BISECTED_ROWS, len(indptr))).searchsorted(edge, "right")) - 1
