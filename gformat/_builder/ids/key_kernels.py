"""Kernels over byte strings, behind the mapping of ids and categories.

The hash table is our own, since Arrow's `dictionary_encode` takes two to three times as long on a large batch.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, load, prefetch, trailing_zeros
from gformat._runtime.random import mix


class Texts(NamedTuple):
    offsets: Array
    address: int  # of the bytes


@inline
def _word(address: int, size: int, limit: int) -> np.uint64:
    """The first `size` bytes at an address, at most 8, without reading at or past `limit`."""
    if address + 8 <= limit:
        return load(address, np.uint64) & (~np.uint64(0) >> np.uint64(64 - 8 * min(size, 8)))
    word = np.uint64(0)
    for i in range(size):
        word |= np.uint64(load(address + i, np.uint8)) << np.uint64(8 * i)
    return word


@inline
def _compare(left: int, left_size: int, left_limit: int, right: int, right_size: int, right_limit: int) -> int:
    """Negative, zero or positive, as the left string sorts before, with or after the right one."""
    size = min(left_size, right_size)
    for i in range(0, size, 8):
        a = _word(left + i, size - i, left_limit)
        b = _word(right + i, size - i, right_limit)
        if a != b:
            shift = np.uint64(trailing_zeros(a ^ b) & 56)  # to the first byte that differs
            return np.int64(a >> shift & np.uint64(255)) - np.int64(b >> shift & np.uint64(255))
    return left_size - right_size


@inline
def _slot_code(table: Array, hashed: np.uint64) -> np.int64:
    """The code plus one in the first slot that a hash tries."""
    return np.int64(np.uint32(table[hashed & np.uint64(len(table) - 1)]))


@kernel
def find_distinct(given: Texts, seed: int, hashes: Array, table: Array, codes: Array, ends: Array, texts: Array) -> int:
    """Numbers the distinct strings by first appearance, copies them to `ends` and `texts`, and returns their count.

    A slot of the open-addressing table holds the upper half of a hash above a code plus one.
    """
    offsets, data = given
    count = len(codes)
    limit = data + offsets[count]
    for i in range(count):
        size = offsets[i + 1] - offsets[i]
        state = np.uint64(seed + size)
        for j in range(0, size, 8):
            state = mix(state ^ _word(data + offsets[i] + j, size - j, limit))
        hashes[i] = state

    mask = np.uint64(len(table) - 1)
    target = address_of(texts)
    target_limit = target + len(texts)
    found = 0
    for i in range(count):
        # A lookup misses the cache three times in a row: at the slot, at the text's end, and at the text.
        prefetch(address_of(table) + 8 * np.int64(hashes[min(i + 24, count - 1)] & mask))
        prefetch(address_of(ends) + 8 * _slot_code(table, hashes[min(i + 12, count - 1)]))
        prefetch(target + ends[np.uint64(_slot_code(table, hashes[min(i + 6, count - 1)]))] - 1)
        start = data + offsets[i]
        size = offsets[i + 1] - offsets[i]
        slot = hashes[i] & mask
        upper = hashes[i] >> np.uint64(32)
        while table[slot]:
            code = np.int64(np.uint32(table[slot])) - 1
            if table[slot] >> np.uint64(32) == upper:
                known_size = ends[code + 1] - ends[code]
                if _compare(start, size, limit, target + ends[code], known_size, target_limit) == 0:
                    break
            slot = (slot + np.uint64(1)) & mask
        else:
            code = found
            found += 1
            table[slot] = upper << np.uint64(32) | np.uint64(found)
            copy_bytes(target + ends[code], start, size)
            ends[found] = ends[code] + size
        codes[i] = code
    return found


@kernel
def assign_ranges(given: Texts, splitters: Texts, ranges: Array) -> None:
    """A string's range is the number of splitters at or below it."""
    offsets, data = given
    splitter_offsets, splitter_data = splitters
    count = len(splitter_offsets) - 1
    limit = data + offsets[len(ranges)]
    splitter_limit = splitter_data + splitter_offsets[count]
    for i in range(len(ranges)):
        start = data + offsets[i]
        size = offsets[i + 1] - offsets[i]
        low = 0
        high = count
        while low < high:
            middle = (low + high) >> 1
            splitter = splitter_data + splitter_offsets[middle]
            splitter_size = splitter_offsets[middle + 1] - splitter_offsets[middle]
            if _compare(start, size, limit, splitter, splitter_size, splitter_limit) >= 0:
                low = middle + 1
            else:
                high = middle
        ranges[i] = low
