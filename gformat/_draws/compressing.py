"""Sorts edges in memory into rows, so that they can be drawn from as a file's are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._draws.compressing_kernels import sort_into_rows
from gformat._runtime.arrays import Array, as_int64


class Compressed(NamedTuple):
    indptr: Array
    indices: Array
    order: Array  # the index that each edge had


def compress_rows(nodes: Array, neighbors: Array, num_rows: int, num_neighbors: int) -> Compressed:
    """The edges of each row keep their order. The nodes must have been checked."""
    dtype = np.int32 if max(num_neighbors, len(nodes)) < 2**31 else np.int64
    indptr = np.zeros(num_rows + 2, dtype)
    indices = np.empty(len(nodes), dtype)
    order = np.empty(len(nodes), dtype)
    sort_into_rows(as_int64(nodes), as_int64(neighbors), indptr, indices, order)
    return Compressed(indptr[:-1], indices, order)
