"""Spares short-lived arrays their page faults, which can take longer than the work on them."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array, DType, ceil_div

HUGE_PAGE = 2 << 20
_MOST = 128 << 10  # the largest array that glibc does not give back to the system as soon as it is freed
_HIGHEST_THRESHOLD = 31 << 20
_HELD_BYTES = 128 << 20
_HELD_OF_LARGEST = 8  # the features of the batches that are made ahead may be more than _HELD_BYTES
_CACHE_LINE = 64
_INT64 = np.dtype(np.int64)


def keep_freed_memory(size: int = _HIGHEST_THRESHOLD) -> None:
    """Has glibc keep up to twice this much freed memory for reuse, where it would give it back to the system at once.

    It does so after any block of this size, up to 32 MiB, is freed: see "dynamic mmap threshold" in mallopt(3).
    Thresholds that the user has set stay as they are, and other allocators are not affected.
    """
    size = min(size, _HIGHEST_THRESHOLD)
    np.empty(size, np.uint8)
    np.empty(size, np.uint8)  # this one lies in the heap, for which NumPy then asks for huge pages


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


class _Loan(NamedTuple):
    block: Array
    lease: weakref.ref[Array]  # the block is free when this is dead


class Recycler:
    """Makes arrays too large for the allocator to keep, in the memory of earlier ones that nothing refers to any more.

    It holds the blocks of its latest arrays until it is dropped itself, and pickles without them. Threads may share it,
    and the process may fork, since it has no lock: whoever pops a loan has its block.
    """

    def __init__(self) -> None:
        self._loans: dict[int, _Loan] = {}  # the oldest first
        self._numbers = itertools.count()
        _recyclers.add(self)

    def __reduce__(self) -> tuple[type[Recycler], tuple[()]]:
        return Recycler, ()

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """Like `np.empty`."""
        count = math.prod(shape)
        if count * dtype.itemsize <= _MOST:
            return np.empty(shape, dtype)
        block = self._block(count * dtype.itemsize)
        # Made from a buffer, `lease` is the base of every view of the result, and so the last of them to go.
        lease = np.frombuffer(block.data, dtype, count)
        self._loans[next(self._numbers)] = _Loan(block, weakref.ref(lease))
        return lease.reshape(shape)

    def _block(self, size: int) -> Array:
        most = size * 3 // 2
        for number, (block, lease) in reversed(self._loans.copy().items()):  # the latest may be in the CPU's cache
            if lease() is None and size <= len(block) <= most and self._loans.pop(number, None) is not None:
                return block
        self._forget_oldest()
        roomy_size = size + size // 8  # batches differ in size, and untouched pages cost nothing
        return aligned_bytes(roomy_size, _CACHE_LINE)

    def _forget_oldest(self) -> None:
        """A forgotten block is freed with its last array, like any other."""
        sizes = {number: len(loan.block) for number, loan in self._loans.copy().items()}
        excess = sum(sizes.values()) - max(_HELD_BYTES, _HELD_OF_LARGEST * max(sizes.values(), default=0))
        for number, size in sizes.items():
            if excess <= 0:
                break
            self._loans.pop(number, None)
            excess -= size

    def forget_all(self) -> None:
        self._loans.clear()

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


def take_int64(values: Array, places: Array) -> Array:
    """`values[places]` as a `new_int64`, for places that are known to be in range."""
    return values.take(places, out=new_int64(len(places)), mode="clip")  # "raise" would fill a copy first


def join_int64(arrays: list[Array]) -> Array:
    """Some flat arrays, or none, one after another in a `new_int64`."""
    out = new_int64(sum(map(len, arrays)))
    return np.concatenate([out[:0], *arrays], out=out)
