"""Finds the numbers that occur twice in a stream, in bounded memory.

Each pass marks one stretch of the numbers in a bitmap. A stretch is `_BITMAP_IDS` consecutive numbers or, where the
numbers are too far apart for that to pay, the next `_RANKED_IDS` that occur, which take a pass of their own to find.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from gformat._container.stored_array import WINDOW, StoredArray
from gformat._runtime.arrays import Array

_BITMAP_IDS = 1 << 29
_RANKED_IDS = 1 << 22


class Window(NamedTuple):
    """At most `WINDOW` items of an array from `start` on, as int64."""

    array: StoredArray
    start: int
    values: Array


class _Stretch(NamedTuple):
    """The numbers from `first` to `last`: all of them, or those that `ranked` lists."""

    first: int
    last: int
    ranked: Array | None

    @property
    def size(self) -> int:
        if self.ranked is None:
            return self.last - self.first + 1
        return len(self.ranked)

    def indexes(self, numbers: Array) -> Array:
        if self.ranked is None:
            return numbers - self.first
        return self.ranked.searchsorted(numbers)


def repeated_items(read: Callable[[], Iterator[Window]], count: int, limit: int) -> Iterator[tuple[Window, int]]:
    """Each item from 0 up to `limit` that an earlier one equals. A call of `read` is a pass over all `count` items."""
    far_apart = limit // _BITMAP_IDS > 2 * (count // _RANKED_IDS)
    first = 0
    while first < limit:
        stretch = _Stretch(first, first + min(_BITMAP_IDS, limit) - 1, None)
        if far_apart:
            ranked = _lowest(read(), first)
            if not len(ranked):
                return
            stretch = _Stretch(first, int(ranked[-1]), ranked)
        first = yield from _repeats_within(read(), stretch, limit)


def _repeats_within(
    windows: Iterator[Window], stretch: _Stretch, limit: int
) -> Generator[tuple[Window, int], None, int]:
    """Returns the lowest number after the stretch, or `limit`."""
    seen = np.zeros(stretch.size // 8 + 1, np.uint8)
    following = limit
    for window in windows:
        values = window.values
        following = int(values[values > stretch.last].min(initial=following))
        items = np.flatnonzero((values >= stretch.first) & (values <= stretch.last))
        # One sort brings equal numbers together, each group in the order of its items.
        keys = stretch.indexes(values[items]) * WINDOW + items
        keys.sort()
        indexes, items = np.divmod(keys, WINDOW)
        bits = np.left_shift(np.uint8(1), (indexes & 7).astype(np.uint8))
        repeated = seen[indexes >> 3] & bits != 0
        repeated[1:] |= indexes[1:] == indexes[:-1]
        np.add.at(seen, indexes >> 3, np.where(repeated, np.uint8(0), bits))
        for item in np.sort(items[repeated]).tolist():
            yield window, item
    return following


def _lowest(windows: Iterator[Window], first: int) -> Array:
    """The lowest `_RANKED_IDS` distinct numbers from `first` on, in order."""
    pieces = [np.zeros(0, np.int64)]
    count = 0
    for _, _, values in windows:
        pieces.append(values[values >= first])
        count += len(pieces[-1])
        if count >= _RANKED_IDS:
            pieces = [np.unique(np.concatenate(pieces))[:_RANKED_IDS]]
            count = 0
    return np.unique(np.concatenate(pieces))[:_RANKED_IDS]
