"""The cache of one column's rows, which keeps the frequent ones.

It holds *lines*: runs of rows of one partition, all of one size but for each partition's last. A line belongs to one
*set*, and may lie in any of that set's 16 *ways*. Uses are counted also for lines that are not held, and a line gets in
only in place of one that was wanted no more often. So the many rows that a sampler wants once do not push out those
that it wants all the time.
"""

from __future__ import annotations

import mmap
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gformat._files.maps import advise_map
from gformat._rows import cache_kernels as kernels
from gformat._runtime.arrays import Array, as_int64, ceil_div, expand_ranges, partition_of, starts_of
from gformat._store.columns import StoredColumn

_WAYS = 16
_MOST_COUNTERS = 128  # in a set
_INDEX_BYTES = 21  # for each line held: its tag, its slot, and its share of the counts
_MOST_SLOTS = (1 << 32) - 1
_WIDE_ROW = 64  # bytes from which a row is a line by itself
_SMALL_LINE = 512  # bytes of a line of narrower rows: a disk gives no less
_LEAST_SHARE = 0.25  # of its slots, which it keeps however short memory gets

Copy = Callable[[Array, Array], None]  # copies from some addresses, each for the item of a batch with some index


class LineRanges(NamedTuple):
    """Where some lines lie in their column."""

    partitions: Array
    starts: Array  # in bytes, within the partition's array
    sizes: Array


class Misses(NamedTuple):
    """The rows of a batch that the cache did not have, in the order of their lines."""

    indexes: Array  # in the batch
    lines: Array
    skipped: Array  # bytes of the line before the row


class LineCache:
    """It holds at most `limit` bytes, index included, and takes them as it fills. Threads may share it.

    It serves only the partitions that are at hand. `cheap_bytes` can be read for about the cost of one row.
    """

    def __init__(self, column: StoredColumn, cheap_bytes: int, limit: int) -> None:
        rows = np.where(column.available, np.diff(column.starts), 0).astype(np.int64)
        self.limit = limit
        self._starts = as_int64(column.starts.copy())
        self._row_bytes = column.row_bytes
        self._shift = _line_shift(rows, column.row_bytes, cheap_bytes, limit)
        self._first_lines = starts_of(_line_counts(rows, self._shift))
        self._table = _empty_table(int(self._first_lines[-1]), column.row_bytes << self._shift, limit)
        self._least_slots = int(len(self._table.slab) * _LEAST_SHARE)
        self._lock = threading.Lock()

    @property
    def unfilled(self) -> int:
        """The bytes that it may still take from the system."""
        return self._table.slab[self._table.slots_taken[0] :].nbytes

    @property
    def held(self) -> int:
        """The bytes of its rows."""
        return self._table.slab[: self._table.slots_taken[0]].nbytes

    def shrink(self, size: int) -> None:
        """Holds no more bytes of rows from now on. The last slots go, since frequent lines tend to come early."""
        with self._lock:
            table = self._table
            num_slots = max(size // table.slab.shape[1], self._least_slots)
            if num_slots >= len(table.slab):
                return
            table.tags[table.slots >= num_slots] = kernels.ABSENT
            table.slots_taken[0] = min(table.slots_taken[0], num_slots)
            self._table = table._replace(slab=table.slab[:num_slots])
            _give_back(table.slab[num_slots:].ravel())

    def copy_hits(self, positions: Array, copy: Copy) -> Misses:
        """Copies from the lines that it holds, and says which of the positions are left."""
        lines = np.empty_like(positions)
        skipped = np.empty_like(positions)
        kernels.split_positions(
            self._starts, self._first_lines, self._shift, self._row_bytes, positions, lines, skipped
        )
        addresses = np.empty_like(positions)
        with self._lock:
            kernels.find_lines(self._table, lines, addresses)
            is_missed = addresses == kernels.ABSENT
            hits = np.flatnonzero(~is_missed)
            addresses += skipped
            copy(addresses[hits], hits)
        missed = np.flatnonzero(is_missed)
        missed = missed[lines[missed].argsort()]
        return Misses(missed, lines[missed], skipped[missed])

    def cut_at_lines(self, starts: Array, sizes: Array) -> tuple[Array, Array]:
        """Runs of rows, none empty, as shorter ones that each lie in one line."""
        bases = self._starts[partition_of(self._starts, starts)]
        first_lines = (starts - bases) >> self._shift
        counts = ((starts - bases + sizes - 1) >> self._shift) - first_lines + 1
        line_starts = bases.repeat(counts) + (expand_ranges(first_lines, counts) << self._shift)
        firsts = np.maximum(line_starts, starts.repeat(counts))
        ends = np.minimum(line_starts + (1 << self._shift), (starts + sizes).repeat(counts))
        return firsts, ends - firsts

    def ranges_of(self, lines: Array) -> LineRanges:
        partitions = partition_of(self._first_lines, lines)
        first_rows = (lines - self._first_lines[partitions]) << self._shift
        rows_left = self._starts[partitions + 1] - self._starts[partitions] - first_rows
        rows = np.minimum(rows_left, 1 << self._shift)
        return LineRanges(partitions, first_rows * self._row_bytes, rows * self._row_bytes)

    def offer(self, lines: Array, addresses: Array, sizes: Array) -> None:
        """Offers it some lines that were just read."""
        with self._lock:
            kernels.offer_lines(self._table, lines, addresses, sizes)


def _give_back(data: Array) -> None:
    """Frees the pages that lie wholly within some bytes."""
    aligned = data[-data.ctypes.data % mmap.PAGESIZE :]
    advise_map(aligned[: len(aligned) - len(aligned) % mmap.PAGESIZE], "DONTNEED")


def _line_counts(rows: Array, shift: int) -> Array:
    return -(-rows >> shift)


def _shift_for(line_bytes: int, row_bytes: int) -> int:
    return max((line_bytes // row_bytes).bit_length() - 1, 0)


def _line_shift(rows: Array, row_bytes: int, cheap_bytes: int, limit: int) -> int:
    """Lines are long where the cache can hold them all. Elsewhere a line's other rows would only take up room."""
    smallest = 0
    if row_bytes < _WIDE_ROW:
        smallest = _shift_for(_SMALL_LINE, row_bytes)
    for shift in range(_shift_for(cheap_bytes, row_bytes), -1, -1):
        num_lines = int(_line_counts(rows, shift).sum())
        if num_lines * ((row_bytes << shift) + _INDEX_BYTES) <= limit:
            return shift
    return smallest


def _empty_table(num_lines: int, line_bytes: int, limit: int) -> kernels.Table:
    num_slots = min(limit // (line_bytes + _INDEX_BYTES), num_lines, _MOST_SLOTS)
    num_ways = min(num_slots, _WAYS)
    if num_slots == num_lines:
        num_sets = ceil_div(num_lines, _WAYS)  # lines go to the sets in turn, so none gets more than it has ways
    else:
        num_sets = max(num_slots // _WAYS, 1)
    lines_per_set = ceil_div(num_lines, num_sets)
    num_counters = min(1 << (lines_per_set - 1).bit_length(), _MOST_COUNTERS)
    return kernels.Table(
        tags=np.zeros((num_sets, num_ways), np.int64),
        slots=np.zeros((num_sets, num_ways), np.uint32),
        counts=np.zeros((num_sets, num_counters), np.uint8),
        uses=np.zeros(num_sets, np.uint16),
        slab=np.empty((num_slots, line_bytes), np.uint8),
        slots_taken=np.zeros(1, np.int64),
    )
