"""The scatter step's kernels. They take addresses and widths, so that one compiled version serves every dtype."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import copy_bytes, load, store


@inline
def _key(address: int, width: int, row: int) -> np.uint64:
    return np.uint64(load(address + 4 * row, np.uint32)) if width == 4 else load(address + 8 * row, np.uint64)


@inline
def _reaches(keys: Array, row: int, position: int, splitters: Array, splitter: int) -> bool:
    for k in range(len(keys)):
        value = _key(keys[k, 0], keys[k, 1], row)
        if value != splitters[splitter, k]:
            return value > splitters[splitter, k]
    return np.uint64(position) >= splitters[splitter, len(keys)]


@kernel
def assign_buckets(
    keys: Array, first: int, splitters: Array, table: Array, shift: int, buckets: Array, counts: Array
) -> None:
    """A row's bucket is the number of splitters that its whole key, and then its position, reaches.

    `keys` has the address and width of each key column. `table[c]` counts the splitters whose first key, less the
    lowest, is below `c << shift`; for most rows that settles it.
    """
    address, width, lowest, last = keys[0, 0], keys[0, 1], splitters[0, 0], np.uint64(len(table) - 2)
    for row in range(len(buckets)):
        value = _key(address, width, row)
        cell = min((max(value, lowest) - lowest) >> np.uint64(shift), last)
        low, high = np.int64(table[cell]), np.int64(table[cell + np.uint64(1)])
        while low < high:
            middle = (low + high) >> 1
            if _reaches(keys, row, first + row, splitters, middle):
                low = middle + 1
            else:
                high = middle
        buckets[row] = low
        counts[np.uint64(low)] += 1


@kernel
def place_rows(source: int, width: int, buckets: Array, cursors: Array) -> None:
    """Copies each row of `width` bytes to its bucket's cursor, which is an address, and moves that on."""
    for row in range(len(buckets)):
        bucket = buckets[row]
        place = cursors[bucket]
        cursors[bucket] = place + width
        if width == 4:
            store(place, load(source + 4 * row, np.uint32))
        elif width == 8:
            store(place, load(source + 8 * row, np.uint64))
        else:
            copy_bytes(place, source + width * row, width)
