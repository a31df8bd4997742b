"""Counter-based random numbers for kernels: a draw depends on its key and counter alone, never on who drew before.

The generator is SplitMix64. Derive a key for each independent stream with `bits(parent_key, stream_number)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._runtime import splitmix
from gformat._runtime.compiler import inline
from gformat._runtime.intrinsics import multiply_high

mix = inline(splitmix.mix)


@inline
def bits(key: Any, counter: Any) -> Any:
    """64 random bits. For one key, distinct counters give distinct results."""
    return mix(np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * splitmix.GOLDEN)


@inline
def below(key: Any, counter: Any, limit: Any) -> Any:
    """An int64 from 0 to `limit - 1`, biased by at most limit / 2^64."""
    return np.int64(multiply_high(bits(key, counter), np.uint64(limit)))


@inline
def unit(key: Any, counter: Any) -> Any:
    """A float64 from 0 up to, but without, 1."""
    return np.int64(bits(key, counter) >> np.uint64(11)) * 2.0**-53
