"""`substream` for many relations at once: XXH3 of 32 bytes, as its specification gives it for 17 to 128 bytes."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import multiply_high

_PRIME = 0x9E3779B185EBCA87
_AVALANCHE = 0x165667919E3779F9
_SECRET = (  # the first words of the default secret
    np.uint64(0xBE4BA423396CFEB8),
    np.uint64(0x1CAD21F72C81017C),
    np.uint64(0xDB979083E96DD4DE),
    np.uint64(0x1F67B3B7A4A44072),
)


@inline
def _fold(left: np.uint64, right: np.uint64) -> np.uint64:
    return (left * right) ^ multiply_high(left, right)


@kernel
def hash_after(prefix: Array, numbers: Array, streams: Array) -> None:
    """Sets `streams[i]` to `substream(*prefix, numbers[i])`, for a prefix of three uint64."""
    shared = np.uint64(32) * np.uint64(_PRIME) + _fold(prefix[0] ^ _SECRET[0], prefix[1] ^ _SECRET[1])
    for i in range(len(numbers)):
        word = shared + _fold(prefix[2] ^ _SECRET[2], np.uint64(numbers[i]) ^ _SECRET[3])
        word = (word ^ word >> np.uint64(37)) * np.uint64(_AVALANCHE)
        word ^= word >> np.uint64(32)
        streams[i] = word >> np.uint64(1)
