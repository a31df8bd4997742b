"""Kernels over byte strings, behind the mapping of ids and labels."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import address_of, copy_bytes, load, prefetch, trailing_zeros
from gformat._jit.random import mix

NEGATIVE, ABOVE_INT64, BEYOND_64_BITS, NOT_DECIMAL = 1, 2, 4, 8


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
    size = min(left_size, right_size)
    for i in range(0, size, 8):
        a, b = _word(left + i, size - i, left_limit), _word(right + i, size - i, right_limit)
        if a != b:
            shift = np.uint64(trailing_zeros(a ^ b) & 56)
            return np.int64(a >> shift & np.uint64(255)) - np.int64(b >> shift & np.uint64(255))
    return left_size - right_size


@kernel
def find_distinct(
    offsets: Array, data: int, seed: int, hashes: Array, table: Array, codes: Array, ends: Array, texts: Array
) -> int:
    """Numbers the distinct strings by first appearance, and copies them to `ends` and `texts`.

    A slot of the open-addressing table holds the upper half of a hash above a code plus one.
    """
    count, limit = len(codes), data + offsets[len(codes)]
    for i in range(count):
        size = offsets[i + 1] - offsets[i]
        state = np.uint64(seed + size)
        for j in range(0, size, 8):
            state = mix(state ^ _word(data + offsets[i] + j, size - j, limit))
        hashes[i] = state
    mask, target, found = np.uint64(len(table) - 1), address_of(texts), 0
    for i in range(count):
        prefetch(address_of(table) + 8 * np.int64(hashes[min(i + 24, count - 1)] & mask))
        prefetch(address_of(ends) + 8 * np.int64(np.uint32(table[hashes[min(i + 12, count - 1)] & mask])))
        prefetch(target + ends[np.uint32(table[hashes[min(i + 6, count - 1)] & mask])] - 1)
        start, size = data + offsets[i], offsets[i + 1] - offsets[i]
        slot, upper = hashes[i] & mask, hashes[i] >> np.uint64(32)
        while table[slot]:
            code = np.int64(np.uint32(table[slot])) - 1
            if table[slot] >> np.uint64(32) == upper and not _compare(
                start, size, limit, target + ends[code], ends[code + 1] - ends[code], target + len(texts)
            ):
                break
            slot = (slot + np.uint64(1)) & mask
        else:
            code, found = found, found + 1
            table[slot] = upper << np.uint64(32) | np.uint64(found)
            copy_bytes(target + ends[code], start, size)
            ends[found] = ends[code] + size
        codes[i] = code
    return found


@kernel
def assign_ranges(offsets: Array, data: int, splitter_offsets: Array, splitters: int, buckets: Array) -> None:
    """A string's bucket is the number of splitters at or below it."""
    count = len(splitter_offsets) - 1
    limit, splitter_limit = data + offsets[len(buckets)], splitters + splitter_offsets[count]
    for i in range(len(buckets)):
        low, high = 0, count
        while low < high:
            middle = (low + high) >> 1
            start, stop = splitter_offsets[middle], splitter_offsets[middle + 1]
            size = offsets[i + 1] - offsets[i]
            reached = _compare(data + offsets[i], size, limit, splitters + start, stop - start, splitter_limit) >= 0
            low, high = (middle + 1, high) if reached else (low, middle)
        buckets[i] = low


@kernel
def parse_integers(offsets: Array, data: int, values: Array) -> int:
    """Reads plain decimals into uint64, negative ones in two's complement. Returns flags for what it met."""
    flags = 0
    for i in range(len(values)):
        start, stop = data + offsets[i], data + offsets[i + 1]
        negative = start < stop and load(start, np.uint8) == 45
        start += negative
        if start == stop or (load(start, np.uint8) == 48 and (negative or stop - start > 1)):
            return NOT_DECIMAL
        value = np.uint64(0)
        for address in range(start, stop):
            digit = np.uint64(load(address, np.uint8)) - np.uint64(48)
            if digit > np.uint64(9):
                return NOT_DECIMAL
            if value > (~np.uint64(0) - digit) // np.uint64(10):
                flags |= BEYOND_64_BITS
            value = value * np.uint64(10) + digit
        if negative:
            flags |= NEGATIVE if value <= np.uint64(1 << 63) else BEYOND_64_BITS
        elif value >> np.uint64(63):
            flags |= ABOVE_INT64
        values[i] = np.uint64(0) - value if negative else value
    return flags
