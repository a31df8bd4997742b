"""Seeds, and the independent streams of random numbers that come from one."""

from __future__ import annotations

import enum
import secrets
import struct

import xxhash

from gformat._runtime.arguments import whole_number


class Stream(enum.IntEnum):
    """Each use of a seed. It comes first among the numbers of a `substream`."""

    NEGATIVES = 1
    EPOCH_ORDER = 2
    BATCHES = 3
    JOINT_FANOUTS = 4


def as_seed(rng_seed: int | None) -> int:
    if rng_seed is None:
        return secrets.randbits(63)
    return whole_number("rng_seed", rng_seed, 0, 2**64 - 1)


def substream(seed: int, *numbers: int) -> int:
    """The key of an independent stream of random numbers. It fits int64."""
    return xxhash.xxh3_64_intdigest(struct.pack(f"<{1 + len(numbers)}Q", seed, *numbers)) >> 1
