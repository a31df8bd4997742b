"""The row source for columns that are not used in place: compressed, remote, read by request, or too large."""

from __future__ import annotations

import numpy as np

from gformat._rows import fetching
from gformat._rows.cache import Copy, LineCache, Misses
from gformat._rows.mapped_kernels import copy_ranges, copy_rows
from gformat._rows.planning import announce, choice_of, watch
from gformat._rows.source import Picks, RowPointers
from gformat._runtime.arrays import Array, as_int64, expand_ranges, partition_of, starts_of
from gformat._store.columns import StoredColumn, last_at_most
from gformat._store.io_stats import IoStats
from gformat._store.layouts import Extents, LayoutStore


class CachedSource:
    """See `RowSource`. All of its calls read through the cache of lines."""

    def gather(self, column: StoredColumn, positions: Array, out: Array) -> None:
        if not len(positions):
            return
        column.require_rows(positions)
        if not column.row_bytes:
            return

        def copy(sources: Array, indexes: Array) -> None:
            copy_rows(sources, indexes, column.row_bytes, out.ctypes.data)

        _copy_through(_cache_of(column), column, positions, copy)

    def gather_runs(self, column: StoredColumn, starts: Array, sizes: Array, out: Array) -> None:
        cache = _cache_of(column)
        starts, sizes = cache.cut_at_lines(starts, sizes)
        byte_sizes = sizes * column.row_bytes
        targets = out.ctypes.data + starts_of(byte_sizes)

        def copy(sources: Array, indexes: Array) -> None:
            copy_ranges(sources, targets[indexes], byte_sizes[indexes])

        _copy_through(cache, column, starts, copy)

    def _take(self, column: StoredColumn, positions: Array) -> Array:
        out = column.empty(len(positions))
        self.gather(column, as_int64(positions), out)
        return out

    def locate(self, layout: LayoutStore, nodes: Array) -> Extents:
        return layout.extents(nodes, self._take)

    def gather_numbers(self, column: StoredColumn, rows: Extents, picks: Picks, limit: int, out: Array) -> bool:
        firsts = column.starts[rows.partitions] + rows.starts
        out[...] = self._take(column, firsts[picks.rows] + picks.offsets)
        return not len(out) or 0 <= int(out.min()) <= int(out.max()) < limit

    def pointers(self, column: StoredColumn, rows: Extents) -> RowPointers:
        """Copies the rows. One that is listed many times, as a hub is in disjoint subgraphs, is copied once."""
        firsts = column.starts[rows.partitions] + rows.starts
        distinct, inverse = np.unique(firsts, return_inverse=True)
        # An empty row starts where the next one does.
        sizes = np.zeros(len(distinct), np.int64)
        np.maximum.at(sizes, inverse, rows.degrees)
        values = self._take(column, expand_ranges(distinct, sizes))
        addresses = values.ctypes.data + starts_of(sizes)[inverse] * column.dtype.itemsize
        return RowPointers(addresses, column.dtype, values)

    def nodes_at(self, layout: LayoutStore, positions: Array) -> Array:
        """One bisection of `indptr` for all positions at once."""
        partitions = partition_of(layout.starts, positions)
        for partition in np.unique(partitions).tolist():
            layout.checked_indptr(partition)
        edges = positions - layout.starts[partitions]
        firsts = layout.indptr.starts[partitions]
        low = last_at_most(layout.indptr, firsts, layout.indptr.starts[partitions + 1] - 1, edges, self._take)
        return layout.nodes_of_entries(partitions, low - firsts, self._take)


def _cache_of(column: StoredColumn) -> LineCache:
    def make(limit: int) -> LineCache:
        return LineCache(column, fetching.cheap_bytes(column), limit)

    choice_of(column)
    announce(column.parts)
    return column.parts.plan.cache(column.key, make)


def _copy_through(cache: LineCache, column: StoredColumn, positions: Array, copy: Copy) -> None:
    watch(column)
    misses = cache.copy_hits(positions, copy)
    column.parts.io.add(IoStats(hits=len(positions) - len(misses.indexes), misses=len(misses.indexes)))
    if len(misses.indexes):
        _read_misses(column, cache, misses, copy)
    if column.mappable:  # and so it is read in this way for want of memory
        column.parts.plan.heed_free_memory()


def _read_misses(column: StoredColumn, cache: LineCache, misses: Misses, copy: Copy) -> None:
    """Reads each missed line once. Rows are copied from what was read, since the cache may not take it."""
    is_first = np.diff(misses.lines, prepend=-1) != 0
    first_misses = np.append(np.flatnonzero(is_first), len(is_first))
    line_numbers = np.cumsum(is_first) - 1
    lines = misses.lines[is_first]
    ranges = cache.ranges_of(lines)
    for arrived in fetching.fetch(column, ranges, cache.limit):
        served = slice(first_misses[arrived.ranges.start], first_misses[arrived.ranges.stop])
        sources = arrived.addresses[line_numbers[served] - arrived.ranges.start] + misses.skipped[served]
        copy(sources, misses.indexes[served])
        cache.offer(lines[arrived.ranges], arrived.addresses, ranges.sizes[arrived.ranges])
        column.parts.io.add(IoStats(arrived.bytes_read, arrived.requests))
        column.parts.background.raise_fault()
