"""The decorators that compile kernels.

A kernel is a free function over plain arrays. It runs without the GIL, on our own threads (`parallel=True` does not
survive a fork). NumPy sorts and slice assignment inside a kernel add seconds to a cold compile, so use loops.
Numba's cache notices a change to a kernel's own file only: after editing something that it inlines from another file,
delete the `.nbi` files.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Kernel = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _QuickCache(FunctionCache):
    """Loads a kernel without first importing all that Numba could compile, SciPy included, which takes half a second.

    Finished machine code needs only the runtime. This leans on Numba's internals, so any failure takes the usual way.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            return super().load_overload(signature, context)


def kernel(function: Kernel) -> Kernel:
    """Compiles a function that Python calls, and caches it on disk where a folder can be written."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # Numba finds no writable cache folder
        dispatcher._cache = _QuickCache(function)
    return dispatcher


def inline(function: Kernel) -> Kernel:
    """Compiles a small function that only kernels call, and has LLVM inline it there."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def summing(function: Kernel) -> Kernel:
    """Like `inline`, for a function whose additions may be reordered, so that they become vector instructions."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, fastmath={"reassoc"}, **_OPTIONS)(function)
