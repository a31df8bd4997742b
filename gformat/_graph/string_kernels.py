"""Kernels behind `Strings`, apart so that importing it does not load Numba."""

from __future__ import annotations

import numpy as np

from gformat._container.dtypes import Array
from gformat._jit.compiler import kernel
from gformat._jit.intrinsics import address_of, copy_bytes, prefetch


@kernel
def _copy_texts(starts: Array, source: int, offsets: Array, data: Array) -> None:
    target = address_of(data)
    for i in range(len(starts)):
        prefetch(source + starts[min(i + 16, len(starts) - 1)])
        copy_bytes(target + offsets[i], source + starts[i], offsets[i + 1] - offsets[i])


def take_strings(offsets: Array, data: Array, rows: Array) -> tuple[Array, Array]:
    """The offsets and data of the texts at `rows`."""
    starts = offsets[:-1].take(rows)
    ends = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(offsets[1:].take(rows) - starts, out=ends[1:])
    data, taken = np.ascontiguousarray(data), np.empty(ends[-1], np.uint8)
    _copy_texts(starts, data.ctypes.data, ends, taken)
    return ends, taken
