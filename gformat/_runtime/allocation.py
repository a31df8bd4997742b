"""Spares short-lived arrays their page faults, which can take longer than the work on them."""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
import os
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, DType, ceil_div

HUGE_PAGE = 2 << 20
_MOST = 1 << 20  # the largest array that is left to the allocator, which reuses its memory at less cost
_HIGHEST_THRESHOLD = 31 << 20
_HELD_BYTES = 128 << 20
_HELD_OF_LARGEST = 8  # the features of the batches that are made ahead may be more than _HELD_BYTES
_MANY_OBJECTS = 50_000
CACHE_LINE = 64
_INT64 = np.dtype(np.int64)


def keep_freed_memory(size: int = _HIGHEST_THRESHOLD) -> None:
    """Has glibc keep up to twice this much freed memory for reuse, where it would give it back to the system at once.

    It does so after any block of this size, up to 32 MiB, is freed: see "dynamic mmap threshold" in mallopt(3).
    Thresholds that the user has set stay as they are, and other allocators are not affected.
    """
    size = min(size, _HIGHEST_THRESHOLD)
    np.empty(size, np.uint8)
    np.empty(size, np.uint8)  # this one lies in the heap, for which NumPy then asks for huge pages


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """For code that makes very many lasting objects, all of which Python would search for garbage again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This puts them in the oldest generation, which they would otherwise reach by being searched three times.
        # It is left out where the program has frozen objects of its own.
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def aligned_bytes(size: int, alignment: int) -> Array:
    """Empty bytes that start at a multiple of the alignment."""
    room = np.empty(size + alignment, np.uint8)
    start = -room.ctypes.data % alignment
    return room[start : start + size]


def empty_in_huge_pages(size: int) -> Array:
    """Room for bytes that are all about to be written. From a megabyte on, a huge page costs less than its faults."""
    if size < HUGE_PAGE // 2:
        return np.empty(size, np.uint8)
    # NumPy asks for huge pages from two on, but does not align to them. The room for aligning makes the second.
    whole_pages = ceil_div(size, HUGE_PAGE) * HUGE_PAGE
    return aligned_bytes(whole_pages, HUGE_PAGE)[:size]


class Recycler:
    """Makes arrays too large for the allocator to keep, in the memory of earlier ones that nothing refers to any more.

    It holds the latest spare blocks until it is dropped itself, and pickles without them. Threads may share it, and the
    process may fork, since it has no lock: whoever pops a block has it.

    release: called with each block that becomes spare, for advice to the system. Blocks are then whole huge pages.
    """

    def __init__(self, release: Callable[[Array], None] | None = None) -> None:
        self._release = release
        self._alignment = CACHE_LINE if release is None else HUGE_PAGE
        self._spares: dict[int, Array] = {}  # the oldest first
        self._numbers = itertools.count()
        _recyclers.add(self)
        keep_freed_memory(4 * _MOST)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._release,)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """Like `np.empty`."""
        count = math.prod(shape)
        if count * dtype.itemsize <= _MOST:
            return np.empty(shape, dtype)
        block = self._block(count * dtype.itemsize)
        # Made from a buffer, `lease` is the base of every view of the result, and so the last of them to go.
        lease = np.frombuffer(block.data, dtype, count)
        finalizer = weakref.finalize(lease, _give_back, weakref.ref(self), block)
        finalizer.atexit = False  # at exit it would run although the array is still in use
        return lease.reshape(shape)

    def _block(self, size: int) -> Array:
        most = size * 3 // 2 + self._alignment
        for number, block in reversed(self._spares.copy().items()):  # the latest may be in the CPU's cache
            if size <= len(block) <= most and self._spares.pop(number, None) is not None:
                return block
        roomy_size = size + size // 8  # batches differ in size, and untouched pages cost nothing
        return aligned_bytes(ceil_div(roomy_size, self._alignment) * self._alignment, self._alignment)

    def keep(self, block: Array) -> None:
        """Adds a spare block, and frees the oldest ones that are then too many."""
        if self._release is not None:
            self._release(block)
        self._spares[next(self._numbers)] = block
        spares = self._spares.copy()
        sizes = list(map(len, spares.values()))
        excess = sum(sizes) - max(_HELD_BYTES, _HELD_OF_LARGEST * max(sizes, default=0))
        for number, size in zip(spares, sizes):
            if excess <= 0:
                break
            self._spares.pop(number, None)
            excess -= size

    def forget_all(self) -> None:
        self._spares.clear()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Meanwhile, this thread's calls of `new_int64` come here."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


_in_use: ContextVar[Recycler | None] = ContextVar("recycler", default=None)
_recyclers: weakref.WeakSet[Recycler] = weakref.WeakSet()


def _give_back(owner: weakref.ref[Recycler], block: Array) -> None:
    """The reference is weak, so that an array does not keep a dropped recycler's spare blocks."""
    recycler = owner()
    if recycler is not None:
        recycler.keep(block)


def _after_fork() -> None:
    """While a child holds the blocks too, the system copies each page that the parent writes to."""
    for recycler in list(_recyclers):
        recycler.forget_all()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def new_int64(*shape: int) -> Array:
    """An empty array, from the recycler that is in use if there is one."""
    recycler = _in_use.get()
    if recycler is None:
        return np.empty(shape, _INT64)
    return recycler.empty(shape, _INT64)


def take_int64(values: Array, indices: Array) -> Array:
    """`values[indices]` as a `new_int64`, for indices that are known to be in range."""
    return values.take(indices, out=new_int64(len(indices)), mode="clip")  # "raise" would fill a copy first


def join_int64(arrays: list[Array]) -> Array:
    """Some flat arrays, or none, one after another in a `new_int64`."""
    out = new_int64(sum(map(len, arrays)))
    return np.concatenate([out[:0], *arrays], out=out)
