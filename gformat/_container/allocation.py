"""Spares short-lived arrays their page faults, which can take longer than the work on them."""

from __future__ import annotations

import contextlib
import math
import weakref
from collections import deque

import numpy as np

from gformat._arrays import Array, DType

_MOST = 31 << 20
_SPARE_BLOCKS = 4
_CACHE_LINE = 64


def keep_freed_memory(size: int = _MOST) -> None:
    """Has glibc keep up to twice this much freed memory for reuse, where it would give it back to the system at once.

    It does so after any block of this size, up to 32 MiB, is freed: see "dynamic mmap threshold" in mallopt(3).
    Thresholds that the user has set stay as they are, and other allocators are not affected.
    """
    np.empty(min(size, _MOST), np.uint8)
    np.empty(min(size, _MOST), np.uint8)  # this one lies in the heap, for which NumPy then asks for huge pages


class Recycler:
    """Makes arrays too large for the allocator to keep, in the memory of earlier ones that nothing refers to any more.

    It holds a few spare blocks until it is dropped itself. Threads may share it.
    """

    def __init__(self) -> None:
        self._spare: deque[Array] = deque(maxlen=_SPARE_BLOCKS)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        size = math.prod(shape) * dtype.itemsize
        if size <= _MOST:
            return np.empty(shape, dtype)
        block = self._block(size)
        # Made from a buffer, `lease` is the base of every view of the result, and so the last of them to go.
        lease = np.frombuffer(block.data, np.uint8, size)
        finalizer = weakref.finalize(lease, _give_back, weakref.ref(self._spare), block)
        finalizer.atexit = False
        return lease.view(dtype).reshape(shape)

    def _block(self, size: int) -> Array:
        with contextlib.suppress(IndexError):  # another thread took the last one
            for _ in range(len(self._spare)):
                block = self._spare.pop()
                if size <= len(block) <= size * 3 // 2:
                    return block
                self._spare.appendleft(block)
        roomy_size = size + size // 8  # batches differ in size, and untouched pages cost nothing
        block = np.empty(roomy_size + _CACHE_LINE, np.uint8)
        return block[-block.ctypes.data % _CACHE_LINE :]


def _give_back(spare_blocks: weakref.ref[deque[Array]], block: Array) -> None:
    spare = spare_blocks()
    if spare is not None:
        spare.append(block)
