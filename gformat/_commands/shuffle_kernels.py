"""The kernels behind `shuffle`.

A line's key follows from its offset in the input alone, and no two are equal. A bucket is a range of keys. On its way
there a line is a record: a word with its offset above its size, and then its bytes. A long line has size 0.
"""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, load, multiply_high, prefetch, store
from gformat._runtime.random import bits

WORD = 8  # the bytes before a record's line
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


@inline
def _bucket(seed: int, offset: int, num_buckets: int) -> np.uint64:
    return multiply_high(_key(seed, offset), np.uint64(num_buckets))


@inline
def _held_size(size: int, longest: int) -> int:
    if size > longest:
        return 0
    return size


@kernel
def measure_buckets(seed: int, base: int, bounds: Array, longest: int, sizes: Array) -> None:
    """Adds each record's bytes to its bucket. Line i runs from `base + bounds[i]` to the next."""
    for i in range(len(bounds) - 1):
        size = _held_size(bounds[i + 1] - bounds[i], longest)
        sizes[_bucket(seed, base + bounds[i], len(sizes))] += WORD + size


@kernel
def scatter_lines(seed: int, base: int, bounds: Array, longest: int, text: Array, cursors: Array, out: Array) -> None:
    """Writes each record at its bucket's cursor, and moves that on. The text and each bucket have slack."""
    for i in range(len(bounds) - 1):
        size = _held_size(bounds[i + 1] - bounds[i], longest)
        bucket = _bucket(seed, base + bounds[i], len(cursors))
        target = address_of(out) + cursors[bucket]
        cursors[bucket] += WORD + size
        prefetch(target + 192)
        store(target, np.int64((base + bounds[i]) << 16 | size))
        _copy(target + WORD, address_of(text) + bounds[i], size)


@inline
def _offset(record: int) -> int:
    return np.int64(load(record, np.uint64) >> np.uint64(16))


@kernel
def rank_records(seed: int, num_buckets: int, records: Array, mask: int, ranks: Array) -> int:
    """Gives each record a word: the leading bits of its key in the bucket, above its position. Returns their count."""
    position = 0
    count = 0
    while position < len(records) - SLACK:
        record = address_of(records) + position
        within = _key(seed, _offset(record)) * np.uint64(num_buckets)
        ranks[np.uint64(count)] = np.int64(within >> np.uint64(1)) & ~mask | position
        position += WORD + (load(record, np.int64) & LONGEST)
        count += 1
    return count


@inline
def _break_ties(seed: int, base: int, mask: int, ranks: Array) -> None:
    """An insertion sort, by their whole keys, of the rare records whose ranks agree in the leading bits."""
    for i in range(1, len(ranks)):
        at = i
        while at > 0 and (ranks[at - 1] ^ ranks[at]) <= mask:
            before = ranks[at - 1]
            rank = ranks[at]
            if _key(seed, _offset(base + (before & mask))) < _key(seed, _offset(base + (rank & mask))):
                break
            ranks[at - 1] = rank
            ranks[at] = before
            at -= 1


@kernel
def gather_lines(seed: int, records: Array, mask: int, ranks: Array, offsets: Array, out: Array) -> None:
    """Copies the lines in the order of their sorted ranks, and leaves each one's offset in the input in `ranks`."""
    base = address_of(records)
    last = len(ranks) - 1
    done = 0
    _break_ties(seed, base, mask, ranks)
    for i in range(len(ranks)):
        coming = base + (ranks[np.uint64(min(i + 32, last))] & mask)
        prefetch(coming)
        prefetch(coming + WORD + SLACK - 1)
        record = base + (ranks[i] & mask)
        size = load(record, np.int64) & LONGEST
        _copy(address_of(out) + done, record + WORD, size)
        offsets[i] = done
        ranks[i] = _offset(record)
        done += size
    offsets[len(ranks)] = done
