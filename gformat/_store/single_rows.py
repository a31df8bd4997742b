"""Reads one row at a time from a map, in a microsecond or two.

A call of NumPy takes about that long, so this makes none but for the slice itself. What has to be checked is checked
for a stretch of rows at once, the first time that one of them is read. Where a call gives None, the caller takes the
general way, which also says what is wrong.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Any

from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn


class CheckedView:
    """The mapped array of one partition. With a `limit`, its numbers must be from 0 up to below that."""

    def __init__(self, array: StoredArray, limit: int | None) -> None:
        self.rows = array.view()
        self._array = array
        self._limit = limit
        block_size = array.segment.block_size if array.segment else 1
        self._shift = max(block_size // max(array.row_bytes, 1), 1).bit_length() - 1  # a stretch is at most a block
        self._is_sound = bytearray((len(array) >> self._shift) + 1)
        self._numbers: Any = None

    def number(self, row: int) -> int | None:
        """One integer. The row must be in range."""
        if not self._is_sound[row >> self._shift] and not self._check(row, row + 1):
            return None
        if self._numbers is None:
            self._numbers = self.rows.data
        return self._numbers[row]

    def slice(self, start: int | None, stop: int | None) -> Array | None:
        """Some rows, as a view. The bounds may come from a damaged file."""
        if start is None or stop is None or not 0 <= start <= stop <= len(self.rows):
            return None
        shift = self._shift
        if start < stop and self._is_sound.find(0, start >> shift, ((stop - 1) >> shift) + 1) >= 0:
            return self.rows[start:stop] if self._check(start, stop) else None
        return self.rows[start:stop]

    def _check(self, start: int, stop: int) -> bool:
        first = start >> self._shift
        end = ((stop - 1) >> self._shift) + 1
        start = first << self._shift
        stop = min(end << self._shift, len(self.rows))
        checked = self._array.rows(start, stop)
        if self._limit is not None and not 0 <= int(checked.min()) <= int(checked.max()) < self._limit:
            return False
        self._is_sound[first:end] = b"\1" * (end - first)
        return True


class SingleRows:
    """The views of one column's partitions, each made at its first use. Closing the graph drops them."""

    def __init__(self, column: StoredColumn, starts: Array, limit: int | None = None) -> None:
        """`starts` has the first node of each partition, by which `locate` finds it."""
        self._column = column
        self._starts = starts.data
        self._limit = limit
        self._views: dict[int, CheckedView | None] = {}
        column.parts.emptied_on_close.append(self._views)

    def locate(self, node: int) -> tuple[int, int]:
        """The partition of a checked node, and its row there."""
        partition = bisect_right(self._starts, node) - 1
        return partition, node - self._starts[partition]

    def view(self, partition: int) -> CheckedView | None:
        """None where the partition's array is not in a map."""
        try:
            return self._views[partition]
        except KeyError:
            array = self._column.array(partition)
        view = None
        if array is not None and array.mapped:
            view = CheckedView(array, self._limit)
        return self._views.setdefault(partition, view)
