"""The kernels behind `shuffle`.

A line's key follows from its offset in the input alone, and no two are equal. A bucket is a range of keys. On its way
there a line is a record: a word with its offset above its size, and then its bytes. A long line has size 0.
"""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import address_of, copy_bytes, load, multiply_high, prefetch, store
from gformat._jit.random import bits

LONGEST = 0xFFFF
SLACK = 32  # bytes that a short copy may read and write past its end


@inline
def _key(seed: int, offset: int) -> np.uint64:
    return bits(bits(seed, 0), offset)


@inline
def _copy(target: int, source: int, size: int) -> None:
    if size <= SLACK:
        copy_bytes(target, source, SLACK)
    else:
        copy_bytes(target, source, size)


@kernel
def measure_buckets(seed: int, base: int, bounds: Array, longest: int, sizes: Array) -> None:
    """Adds each record's bytes to its bucket. Line i runs from `base + bounds[i]` to the next."""
    for i in range(len(bounds) - 1):
        size = bounds[i + 1] - bounds[i]
        sizes[multiply_high(_key(seed, base + bounds[i]), np.uint64(len(sizes)))] += 8 + size * (size <= longest)


@kernel
def scatter_lines(seed: int, base: int, bounds: Array, longest: int, text: Array, places: Array, out: Array) -> None:
    """Writes each record at its bucket's place, and moves that on. The text and each bucket have slack."""
    for i in range(len(bounds) - 1):
        size = bounds[i + 1] - bounds[i]
        size *= size <= longest
        bucket = multiply_high(_key(seed, base + bounds[i]), np.uint64(len(places)))
        target = address_of(out) + places[bucket]
        places[bucket] += 8 + size
        prefetch(target + 192)
        store(target, np.int64((base + bounds[i]) << 16 | size))
        _copy(target + 8, address_of(text) + bounds[i], size)


@inline
def _offset(record: int) -> int:
    return np.int64(load(record, np.uint64) >> np.uint64(16))


@kernel
def rank_records(seed: int, num_buckets: int, records: Array, mask: int, ranks: Array) -> int:
    """Gives each record a word: the leading bits of its key within the bucket, above its place. Returns their count."""
    place = count = 0
    while place < len(records) - SLACK:
        record = address_of(records) + place
        within = _key(seed, _offset(record)) * np.uint64(num_buckets)
        ranks[np.uint64(count)] = np.int64(within >> np.uint64(1)) & ~mask | place
        place, count = place + 8 + (load(record, np.int64) & LONGEST), count + 1
    return count


@kernel
def gather_lines(seed: int, records: Array, mask: int, ranks: Array, offsets: Array, out: Array) -> None:
    """Copies the lines in the order of their sorted ranks, and leaves each one's offset in the input in `ranks`."""
    base, last, done = address_of(records), len(ranks) - 1, 0
    for i in range(1, len(ranks)):  # the rare keys that agree in their leading bits
        at = i
        while at and (ranks[at - 1] ^ ranks[at]) <= mask:
            if _key(seed, _offset(base + (ranks[at - 1] & mask))) < _key(seed, _offset(base + (ranks[at] & mask))):
                break
            ranks[at - 1], ranks[at], at = ranks[at], ranks[at - 1], at - 1
    for i in range(len(ranks)):
        coming = base + (ranks[np.uint64(min(i + 32, last))] & mask)
        prefetch(coming)
        prefetch(coming + 8 + SLACK - 1)
        record = base + (ranks[i] & mask)
        size = load(record, np.int64) & LONGEST
        _copy(address_of(out) + done, record + 8, size)
        offsets[i], ranks[i], done = done, _offset(record), done + size
    offsets[len(ranks)] = done
