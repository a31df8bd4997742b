"""Spares batches their page faults, which otherwise take longer than the sampling."""

from __future__ import annotations

import functools

import numpy as np


@functools.cache
def keep_freed_memory() -> None:
    """Has glibc keep up to 62 MiB of freed memory for reuse, where it would give each batch's arrays back at once.

    It does so after any block of this size is freed (see "dynamic mmap threshold" in mallopt(3)). Thresholds that the
    user has set stay as they are, and other allocators are not affected.
    """
    np.empty(31 << 20, np.uint8)
