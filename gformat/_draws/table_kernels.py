"""The open-addressing table behind ordered sets, hash tables and the samplers' relabelling.

A cache line holds the lower 32 bits of eight keys, and then each one's number plus one, or 0 in a free slot. A probe
compares the whole line at once, so its branches are easy to predict. Only where some key needs more bits, which `wide`
says, is the whole key looked up.
"""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import (
    address_of,
    either,
    equal_lanes,
    load,
    multiply_high,
    prefetch,
    store,
    trailing_zeros,
)


@inline
def _home(key: int, lines: int) -> int:
    word = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(multiply_high((word ^ word >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9), np.uint64(lines)))


@kernel
def probe(slots: Array, keys: Array, count: int, wide: bool, given: Array, insert: bool, numbers: Array) -> int:
    """Finds the number of each given key, or -1. With `insert`, a new key gets the next one. Returns the new count."""
    last, lines, base = len(given) - 1, len(slots) // 16, address_of(slots)
    for i in range(len(given)):
        prefetch(base + 64 * _home(given[np.uint64(min(i + 64, last))], lines))
        key = given[i]
        line, passed = _home(key, lines), 0
        while True:
            start = base + 64 * line
            found = (equal_lanes(start, np.uint32(key)) | equal_lanes(start, np.uint32(0)) >> 8) & 255 & ~passed
            if not found:
                line, passed = (line + 1 if line + 1 < lines else 0), 0
                continue
            slot = start + 4 * np.int64(trailing_zeros(np.uint64(found)))
            number = np.int64(load(slot + 32, np.uint32)) - 1
            if not wide or number < 0 or keys[np.uint64(number)] == key:
                break
            passed |= found & -found
        if insert:  # without a branch, since new and known keys come in no pattern
            new = number < 0
            number = either(new, count, number)
            store(slot, np.uint32(key))
            store(slot + 32, np.uint32(number + 1))
            keys[np.uint64(count)] = key
            count += new
        numbers[i] = number
    return count
