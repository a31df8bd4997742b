"""Memory for the results of aggregation.

Fresh pages can cost several times as much as the aggregation that fills them, above all in a virtual machine. So a
graph keeps the memory of its last few dropped results. It is marked with MADV_FREE, which lets the system take it back
whenever it needs to, as if it had been freed.
"""

from __future__ import annotations

import math
import mmap
from functools import partial

from gformat._files.maps import advise_map
from gformat._runtime.allocation import CACHE_LINE, Recycler, aligned_bytes
from gformat._runtime.arrays import Array, DType
from gformat._store.parts import Parts

LEAST_RECYCLED_BYTES = 32 << 20  # the allocator itself reuses smaller blocks


def aligned_empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """A result is often the next call's input, whose rows touch fewer cache lines if the first starts on one."""
    return aligned_bytes(math.prod(shape) * dtype.itemsize, CACHE_LINE).view(dtype).reshape(shape)


def recycled_empty(parts: Parts, shape: tuple[int, ...], dtype: DType) -> Array:
    """The caller must write every byte, since the system may replace an unwritten page with zeros at any time."""
    if math.prod(shape) * dtype.itemsize < LEAST_RECYCLED_BYTES or not hasattr(mmap, "MADV_FREE"):
        return aligned_empty(shape, dtype)
    recycler = parts.kept("results", partial(Recycler, release=partial(advise_map, advice="FREE")))
    return recycler.empty(shape, dtype)
