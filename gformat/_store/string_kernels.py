"""The kernel behind `Strings`, apart so that importing it does not load Numba."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, load, prefetch, store


@kernel
def copy_texts(starts: Array, source: int, source_size: int, offsets: Array, data: Array) -> None:
    """A short text is copied as two words, where both sides have room; the next text overwrites the excess."""
    target = address_of(data)
    for i in range(len(starts)):
        prefetch(source + starts[min(i + 16, len(starts) - 1)])
        start, offset, size = starts[i], offsets[i], offsets[i + 1] - offsets[i]
        if size <= 16 and start + 16 <= source_size and offset + 16 <= len(data):
            store(target + offset, load(source + start, np.uint64))
            store(target + offset + 8, load(source + start + 8, np.uint64))
        else:
            copy_bytes(target + offset, source + start, size)
