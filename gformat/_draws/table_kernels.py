"""The open-addressing table behind ordered sets, hash tables and the samplers' relabelling.

A cache line holds the lower 32 bits of eight keys, and then each one's number plus one, or 0 in a free slot. A probe
compares the whole line at once, so its branches are easy to predict. Only where some key needs more bits, which `wide`
says, is the whole key looked up.
"""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import (
    address_of,
    either,
    equal_lanes,
    load,
    multiply_high,
    prefetch,
    store,
    trailing_zeros,
)

FIND, INSERT, APPEND = range(3)  # what a search does with a key: nothing, add it if it is new, or add it in any case
LINE_BYTES = 64
LINE_WORDS = 16
_SLOTS = 8  # in a line
_NUMBER_OFFSET = 4 * _SLOTS  # bytes from a slot's key to its number
_KEYS_AHEAD = 64


@inline
def _home(key: int, lines: int) -> int:
    """The line at which the search for a key starts."""
    word = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(multiply_high(word, np.uint64(lines)))


@inline
def _matching_or_free(line: int, key: int) -> int:
    """A bit for each slot of the line at an address that has the key's lower 32 bits, or is free."""
    matching = equal_lanes(line, np.uint32(key))
    free = equal_lanes(line, np.uint32(0)) >> _SLOTS
    return (matching | free) & 0xFF


@borrowing_kernel
def probe(slots: Array, keys: Array, count: int, wide: bool, given: Array, mode: int, numbers: Array) -> int:
    """Finds the number of each given key, or -1. A key that is added gets the next one. Returns the new count."""
    last = len(given) - 1
    lines = len(slots) // LINE_WORDS
    base = address_of(slots)
    for i in range(len(given)):
        coming = given[np.uint64(min(i + _KEYS_AHEAD, last))]
        prefetch(base + LINE_BYTES * _home(coming, lines))
        key = given[np.uint64(i)]
        line = _home(key, lines)
        others = 0  # the slots of this line whose keys differ from this one in their upper bits alone
        while True:
            start = base + LINE_BYTES * line
            found = _matching_or_free(start, key) & ~others
            if not found:
                line = line + 1 if line + 1 < lines else 0
                others = 0
                continue
            slot = start + 4 * np.int64(trailing_zeros(np.uint64(found)))
            number = np.int64(load(slot + _NUMBER_OFFSET, np.uint32)) - 1
            if not wide or number < 0 or keys[np.uint64(number)] == key:
                break
            others |= found & -found  # the lowest bit
        if mode != FIND:  # without a branch, since new and known keys come in no pattern
            new = number < 0
            number = either(new, count, number)
            store(slot, np.uint32(key))
            store(slot + _NUMBER_OFFSET, np.uint32(number + 1))
            keys[np.uint64(count)] = key  # the next new key overwrites a known one
            count += np.int64(new | (mode == APPEND))
        numbers[np.uint64(i)] = number
    return count


@borrowing_kernel
def look_up(table: Array, keys: Array, count: int, given: Array, mode: int, numbers: Array) -> int:
    """Like `probe`, for keys so small that `table[key]` can hold each one's number plus one, or 0."""
    last = len(given) - 1
    base = address_of(table)
    for i in range(len(given)):
        prefetch(base + 4 * given[np.uint64(min(i + _KEYS_AHEAD, last))])
        key = given[np.uint64(i)]
        number = np.int64(table[np.uint64(key)]) - 1
        if mode != FIND:
            new = number < 0
            number = either(new, count, number)
            table[np.uint64(key)] = number + 1
            keys[np.uint64(count)] = key
            count += np.int64(new | (mode == APPEND))
        numbers[np.uint64(i)] = number
    return count
