"""The open-addressing table behind ordered sets, hash tables and the samplers' relabelling.

A slot holds the lower 32 bits of a key above the key's number plus one, so a probe touches one word. Only where some
key needs more bits, which `wide` says, is the whole key looked up.
"""

from __future__ import annotations

import numpy as np

from gformat._container.dtypes import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import address_of, multiply_high, prefetch


@inline
def _home(key: int, slots: Array) -> np.uint64:
    word = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return multiply_high((word ^ word >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9), np.uint64(len(slots)))


@kernel
def probe(slots: Array, keys: Array, count: int, wide: bool, given: Array, insert: bool, numbers: Array) -> int:
    """Finds the number of each given key, or -1.

    With `insert`, a new key gets the next number. Returns the new count.
    """
    last, size = len(given) - 1, np.uint64(len(slots))
    for i in range(len(given)):
        prefetch(address_of(slots) + 8 * np.int64(_home(given[np.uint64(min(i + 16, last))], slots)))
        key = given[i]
        tag, slot = np.uint64(key) << np.uint64(32), _home(key, slots)
        while True:
            word = slots[slot]
            number = np.int64(np.uint32(word)) - 1
            if not word or (not (word ^ tag) >> np.uint64(32) and (not wide or keys[np.uint64(number)] == key)):
                break
            slot += np.uint64(1)
            slot = slot if slot < size else np.uint64(0)
        if insert:  # without a branch, since new and known keys come in no pattern
            new = word == 0
            number = count if new else number
            slots[slot], keys[np.uint64(count)] = tag | np.uint64(number + 1), key
            count += new
        numbers[i] = number
    return count
