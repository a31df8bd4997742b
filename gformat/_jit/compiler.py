"""The decorators that compile kernels.

A kernel is a free function over plain arrays. It runs without the GIL, on our own threads (`parallel=True` does not
survive a fork). NumPy sorts and slice assignment inside a kernel add seconds to a cold compile, so use loops.
Numba's cache notices a change to a kernel's own file only: after editing something that it inlines from another file,
delete the `.nbi` files.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Kernel) -> Kernel:
    """Compiles a function that Python calls, and caches it on disk where a folder can be written."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Numba found no writable cache folder
        return numba.njit(**_OPTIONS)(function)


def inline(function: Kernel) -> Kernel:
    """Compiles a small function that only kernels call, and has LLVM inline it there."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
