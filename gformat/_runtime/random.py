"""Counter-based random numbers for kernels: a draw depends on its key and counter alone, never on who drew before.

The generator is SplitMix64. Derive a key for each independent stream with `bits(parent_key, stream_number)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._runtime.compiler import inline
from gformat._runtime.intrinsics import multiply_high


@inline
def mix(word: Any) -> Any:
    """A bijection of uint64 in which each input bit reaches every output bit."""
    x = np.uint64(word)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inline
def bits(key: Any, counter: Any) -> Any:
    """64 random bits. For one key, distinct counters give distinct results."""
    return mix(np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))


@inline
def below(key: Any, counter: Any, limit: Any) -> Any:
    """An int64 from 0 to `limit - 1`, biased by at most limit / 2^64."""
    return np.int64(multiply_high(bits(key, counter), np.uint64(limit)))


@inline
def unit(key: Any, counter: Any) -> Any:
    """A float64 from 0 up to, but without, 1."""
    return np.int64(bits(key, counter) >> np.uint64(11)) * 2.0**-53
