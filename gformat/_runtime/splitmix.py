"""SplitMix64's arithmetic, for NumPy arrays of uint64. `random` compiles the same function for kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the step from one state to the next


def mix(words: Any) -> Any:
    """A bijection of uint64 in which each input bit reaches every output bit. It leaves 0 as it is."""
    x = np.uint64(words)
    x = x ^ (x >> np.uint64(30))
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> np.uint64(27)
    x *= np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return x
