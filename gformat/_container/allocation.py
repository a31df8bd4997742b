"""Spares short-lived arrays their page faults, which can take longer than the work on them."""

from __future__ import annotations

import numpy as np

_MOST = 31 << 20


def keep_freed_memory(size: int = _MOST) -> None:
    """Has glibc keep up to twice this much freed memory for reuse, where it would give it back to the system at once.

    It does so after any block of this size, up to 32 MiB, is freed: see "dynamic mmap threshold" in mallopt(3).
    Thresholds that the user has set stay as they are, and other allocators are not affected.
    """
    np.empty(min(size, _MOST), np.uint8)
    np.empty(min(size, _MOST), np.uint8)  # this one lies in the heap, for which NumPy then asks for huge pages
