"""The kernel behind `Ragged`, apart so that importing it does not load Numba."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, load, prefetch, store


@kernel
def copy_runs(starts: Array, offsets: Array, row_bytes: int, source: int, source_size: int, out: Array) -> None:
    """A short run is copied as two words, where both sides have room; the next run overwrites the excess."""
    target = address_of(out)
    for i in range(len(starts)):
        prefetch(source + starts[min(i + 16, len(starts) - 1)] * row_bytes)
        start = starts[i] * row_bytes
        offset = offsets[i] * row_bytes
        size = offsets[i + 1] * row_bytes - offset
        if size <= 16 and start + 16 <= source_size and offset + 16 <= len(out):
            store(target + offset, load(source + start, np.uint64))
            store(target + offset + 8, load(source + start + 8, np.uint64))
        else:
            copy_bytes(target + offset, source + start, size)
