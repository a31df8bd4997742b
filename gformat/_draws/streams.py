"""Seeds, and the independent streams of random numbers that come from one."""

from __future__ import annotations

import secrets

import numpy as np
import xxhash

from gformat._draws.stream_kernels import hash_after
from gformat._runtime.arguments import whole_number
from gformat._runtime.arrays import Array


def as_seed(rng_seed: int | None) -> int:
    if rng_seed is None:
        return secrets.randbits(63)
    return whole_number("rng_seed", rng_seed, 0, 2**64 - 1)


def substream(seed: int, *numbers: int) -> int:
    """The key of an independent stream of random numbers. It fits int64."""
    return xxhash.xxh3_64_intdigest(np.array([seed, *numbers], "<u8").tobytes()) >> 1


def substreams(seed: int, first: int, second: int, lasts: Array) -> Array:
    """`substream(seed, first, second, last)` for each of `lasts`."""
    streams = np.empty(len(lasts), np.int64)
    hash_after(np.array([seed, first, second], np.uint64), lasts, streams)
    return streams
