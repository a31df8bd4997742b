"""The kernels behind `shuffle`."""

from __future__ import annotations

import numpy as np

from gformat._container.dtypes import Array
from gformat._jit.compiler import kernel
from gformat._jit.intrinsics import multiply_high
from gformat._jit.random import bits


@kernel
def line_keys(seed: int, starts: Array, num_buckets: int, keys: Array, buckets: Array) -> None:
    """A line's key follows from its offset alone, and no two are equal. A bucket is a range of keys."""
    stream = bits(seed, 0)
    for i in range(len(starts)):
        keys[i] = bits(stream, starts[i])
        buckets[i] = multiply_high(keys[i], np.uint64(num_buckets))
