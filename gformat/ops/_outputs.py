"""Memory for the results of aggregation.

Fresh pages can cost several times as much as the aggregation that fills them, above all in a virtual machine. So a
graph keeps the memory of its last few dropped results. It is marked with MADV_FREE, which lets the system take it back
whenever it needs to, as if it had been freed.
"""

from __future__ import annotations

import math
import mmap
import weakref
from collections import deque

import numpy as np

from gformat._files.maps import advise_map
from gformat._runtime.allocation import HUGE_PAGE, aligned_bytes
from gformat._runtime.arrays import Array, DType, ceil_div

LEAST_SPARE_BYTES = 32 << 20  # the allocator itself reuses smaller blocks
MOST_SPARES = 4
_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """A result is often the next call's input, whose rows touch fewer cache lines if the first starts on one."""
    return aligned_bytes(math.prod(shape) * dtype.itemsize, _CACHE_LINE).view(dtype).reshape(shape)


class SpareOutputs:
    """Threads may share it without a lock: whoever pops a block has it."""

    def __init__(self) -> None:
        self._blocks: deque[Array] = deque(maxlen=MOST_SPARES)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """The caller must write every byte, since the system may replace an unwritten page with zeros at any time."""
        count = math.prod(shape)
        size = count * dtype.itemsize
        if size < LEAST_SPARE_BYTES or not hasattr(mmap, "MADV_FREE"):
            return aligned_empty(shape, dtype)
        block = self._block(ceil_div(size, HUGE_PAGE) * HUGE_PAGE)
        # Made from a buffer, `lease` is the base of every view of the result, and so the last of them to go.
        lease = np.frombuffer(block.data, dtype, count)
        finalizer = weakref.finalize(lease, _give_back, weakref.ref(self._blocks), block)
        finalizer.atexit = False  # at exit it would run although the result is still in use
        return lease.reshape(shape)

    def _block(self, size: int) -> Array:
        for _ in range(len(self._blocks)):
            try:
                block = self._blocks.popleft()
            except IndexError:  # another thread took the last one
                break
            if len(block) == size:
                return block
            self._blocks.append(block)
        return aligned_bytes(size, HUGE_PAGE)


def _give_back(spares: weakref.ref[deque[Array]], block: Array) -> None:
    """The reference is weak, so that a result does not keep a closed graph's spare blocks."""
    blocks = spares()
    if blocks is not None:
        advise_map(block, "FREE")
        blocks.append(block)
