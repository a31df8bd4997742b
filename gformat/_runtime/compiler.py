"""The decorators that compile kernels.

A kernel is a free function over plain arrays. It runs without the GIL, on our own threads (`parallel=True` does not
survive a fork). NumPy sorts and slice assignment inside a kernel add seconds to a cold compile, so use loops.
"""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Callable
from typing import Any

import numba

from gformat._runtime.inlining import inlined
from gformat._runtime.kernel_cache import KernelCache

Kernel = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Kernel) -> Kernel:
    """Compiles a function that Python calls, and caches it on disk where a folder can be written."""
    return _cached(numba.njit(**_OPTIONS)(function), function)


def borrowing_kernel(function: Kernel) -> Kernel:
    """Like `kernel`, for one that neither makes nor returns an array, and so need not count references.

    Numba counts with atomic instructions wherever an array is passed on, which is slow in a loop over short rows.
    """
    return _cached(numba.njit(_nrt=False, **_OPTIONS)(function), function)


def _cached(dispatcher: Any, function: Kernel) -> Kernel:
    with contextlib.suppress(RuntimeError, OSError):  # there is no writable cache folder, or no source file
        dispatcher._cache = KernelCache(function)  # noqa: SLF001 (Numba has no public way to set a cache)
    dispatcher.compile = functools.partial(_without_collecting, dispatcher.compile)
    return dispatcher


def _without_collecting(compile_kernel: Callable[[Any], Any], signature: Any) -> Any:
    """Compiling makes so many objects that Python would search all of torch's for garbage, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return compile_kernel(signature)
    finally:
        if was_enabled:
            gc.enable()


def inline(function: Kernel) -> Kernel:
    """Compiles a small function that only kernels call, and has LLVM inline it there."""
    return inlined(function, is_forced=True)


def subroutine(function: Kernel) -> Kernel:
    """Like `inline`, for a function that is too long to be copied to each of its calls."""
    return inlined(function, is_forced=False)


def summing(function: Kernel) -> Kernel:
    """Like `inline`, for a function whose additions may be reordered, so that they become vector instructions."""
    return inlined(function, is_forced=True, fastmath={"reassoc"})
