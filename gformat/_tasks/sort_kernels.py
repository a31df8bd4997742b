"""The kernels of a large sort. They take addresses and widths, so that one compiled version serves every dtype."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import copy_bytes, load, store


class KeyColumns(NamedTuple):
    addresses: Array
    widths: Array  # 4 or 8 bytes


class Splitters(NamedTuple):
    rows: Array  # each splitter's keys, and then its position
    # `table[c]` counts the splitters whose first key, less the lowest, is below `c << shift`. For most rows that
    # settles the bucket without a search.
    table: Array
    shift: int


@inline
def _key(address: int, width: int, row: int) -> np.uint64:
    if width == 4:
        return np.uint64(load(address + 4 * row, np.uint32))
    return load(address + 8 * row, np.uint64)


@inline
def _reaches(addresses: Array, widths: Array, row: int, position: int, splitters: Array, splitter: int) -> bool:
    for k in range(len(addresses)):
        value = _key(addresses[k], widths[k], row)
        if value != splitters[splitter, k]:
            return value > splitters[splitter, k]
    return np.uint64(position) >= splitters[splitter, len(addresses)]


@kernel
def assign_buckets(keys: KeyColumns, first_row: int, splitters: Splitters, buckets: Array, counts: Array) -> None:
    """A row's bucket is the number of splitters that its whole key, and then its position, reaches."""
    addresses, widths = keys
    rows, table, shift = splitters
    address = addresses[0]
    width = widths[0]
    lowest = rows[0, 0]
    last_cell = np.uint64(len(table) - 2)
    for row in range(len(buckets)):
        value = _key(address, width, row)
        cell = min((max(value, lowest) - lowest) >> np.uint64(shift), last_cell)
        low = np.int64(table[cell])
        high = np.int64(table[cell + np.uint64(1)])
        while low < high:
            middle = (low + high) >> 1
            if _reaches(addresses, widths, row, first_row + row, rows, middle):
                low = middle + 1
            else:
                high = middle
        buckets[row] = low
    # In a loop of its own, since some processors hold back every load until the stores before it have their addresses.
    for bucket in buckets:
        counts[bucket] += 1


@kernel
def scatter_rows(source: int, width: int, buckets: Array, cursors: Array) -> None:
    """Copies each row of `width` bytes to its bucket's cursor, which is an address, and moves that on."""
    for row in range(len(buckets)):
        bucket = buckets[row]
        target = cursors[bucket]
        cursors[bucket] = target + width
        if width == 4:
            store(target, load(source + 4 * row, np.uint32))
        elif width == 8:
            store(target, load(source + 8 * row, np.uint64))
        else:
            copy_bytes(target, source + width * row, width)


@kernel
def radix_pass(words: Array, out: Array, shift: int, cursors: Array) -> None:
    """Copies uint64s in the stable order of a digit. `cursors` has a zero for each of its values, a power of two."""
    low_bits = np.uint64(shift)
    mask = np.uint64(len(cursors) - 1)
    for word in words:
        cursors[(word >> low_bits) & mask] += 1
    start = 0
    for value in range(len(cursors)):
        count = cursors[value]
        cursors[value] = start
        start += count
    for word in words:
        digit = (word >> low_bits) & mask
        position = cursors[digit]
        out[position] = word
        cursors[digit] = position + 1
