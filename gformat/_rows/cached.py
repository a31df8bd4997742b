"""The row source for columns that are not used in place: compressed, remote, read by request, or too large."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array, expand_ranges, partition_of, starts_of
from gformat._rows.planning import announce
from gformat._rows.source import Picks, Pinned
from gformat._store.columns import StoredColumn
from gformat._store.layouts import Extents, LayoutStore


class CachedSource:
    """See `RowSource`. All of its calls come down to `gather`."""

    def gather(self, column: StoredColumn, positions: Array, out: Array) -> None:
        announce(column.parts)
        out[...] = column.take(positions)

    def _take(self, column: StoredColumn, positions: Array) -> Array:
        out = column.empty(len(positions))
        self.gather(column, positions, out)
        return out

    def locate(self, layout: LayoutStore, nodes: Array) -> Extents:
        return layout.extents(nodes, self._take)

    def gather_numbers(self, column: StoredColumn, rows: Extents, picks: Picks, limit: int, out: Array) -> bool:
        firsts = column.starts[rows.partitions] + rows.starts
        out[...] = self._take(column, firsts[picks.rows] + picks.places)
        return not len(out) or 0 <= int(out.min()) <= int(out.max()) < limit

    def pin(self, column: StoredColumn, rows: Extents) -> Pinned:
        """Copies the rows. One that is listed many times, as a hub is in disjoint subgraphs, is copied once."""
        firsts = column.starts[rows.partitions] + rows.starts
        distinct, places = np.unique(firsts, return_inverse=True)
        # An empty row starts where the next one does.
        sizes = np.zeros(len(distinct), np.int64)
        np.maximum.at(sizes, places, rows.degrees)
        values = self._take(column, expand_ranges(distinct, sizes))
        addresses = values.ctypes.data + starts_of(sizes)[places] * column.dtype.itemsize
        return Pinned(addresses, column.dtype, values)

    def nodes_at(self, layout: LayoutStore, positions: Array) -> Array:
        """One bisection of `indptr` for all positions at once."""
        partitions = partition_of(layout.starts, positions)
        for partition in np.unique(partitions).tolist():
            layout.checked_indptr(partition)
        edges = positions - layout.starts[partitions]
        firsts = layout.indptr.starts[partitions]
        low = firsts
        high = layout.indptr.starts[partitions + 1] - 1
        while (high - low > 1).any():
            middle = (low + high) // 2
            is_before = self._take(layout.indptr, middle) <= edges
            low = np.where(is_before, middle, low)
            high = np.where(is_before, high, middle)
        return layout.nodes_of_entries(partitions, low - firsts, self._take)
