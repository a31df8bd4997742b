"""The kernel behind bulk decoding, apart so that reading a few blocks does not load Numba."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel


@inline
def _join(planes: Array, i: int, count: int) -> int:
    """Item i's bytes in four planes. Unsigned indexes spare Numba its test for negative ones, so loops vectorise."""
    low = np.uint32(planes[i]) | np.uint32(planes[np.uint64(i + count)]) << 8
    high = np.uint32(planes[np.uint64(i + 2 * count)]) | np.uint32(planes[np.uint64(i + 3 * count)]) << 8
    return np.uint32(low | high << 16)  # type: ignore[return-value]


@kernel
def unfilter_block(planes: Array, items: Array, delta: bool) -> None:
    """Undoes the shuffle, and the delta if there is one, for items of 4 or 8 bytes."""
    count = len(items)
    for i in range(count):
        items[i] = _join(planes, i, count)
    if items.itemsize == 8:
        upper = planes[4 * count :]
        for i in range(count):
            items[i] |= np.uint64(_join(upper, i, count)) << np.uint64(32)
    if delta:
        total = np.uint64(0)
        for i in range(count):
            total += np.uint64(items[i])
            items[i] = total
