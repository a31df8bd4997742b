"""The `Job` that every aggregation kernel takes, and how a kernel reads the graph through it.

A kernel checks every `indptr` value and index before it uses it. It returns OK, or the number of the spec's invariant
that the file breaks.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._rows.number_kernels import NONE, load_index, load_number
from gformat._runtime.compiler import inline
from gformat._runtime.intrinsics import load

OK = 0
BAD_INDPTR = 1
BAD_INDEX = 2


class Job(NamedTuple):
    """Arrays are given by address, with 0 for one that is absent. Widths and strides are in bytes.

    Every field must be a Python int, or Numba compiles the kernel again.
    """

    indptr: int
    indptr_width: int
    indices: int
    index_width: int
    num_edges: int
    num_neighbors: int

    # The share of the work
    stop_row: int
    first_row: int = 0
    first_edge: int = 0  # `pair` skips the edges outside this range
    stop_edge: int = 0
    first_neighbor: int = 0  # `push` skips the neighbours outside this range
    stop_neighbor: int = 0
    longest: int = 0  # `pull` skips rows with more edges

    # What multiplies a message
    weights: int = 0
    weight_code: int = NONE
    weight_step: int = 0  # items from one edge's weight to the next one's
    row_scales: int = 0  # float64 per row
    neighbor_scales: int = 0  # float64 per neighbour

    # The features and the result
    near: int = 0  # the features of row 0
    near_stride: int = 0
    far_stride: int = 0
    out: int = 0
    out_stride: int = 0
    mode: int = 0  # each kernel has its own


@inline
def edges_of(job: Job, row: int) -> tuple[int, int]:
    """Where a row's edges start and stop. The stop is negative where `indptr` is damaged."""
    address = job.indptr + job.indptr_width * row
    start = load_index(address, job.indptr_width)
    stop = load_index(address + job.indptr_width, job.indptr_width)
    if 0 <= start <= stop <= job.num_edges:
        return start, stop
    return 0, -1


@inline
def neighbor_at(job: Job, edge: int) -> int:
    return load_index(job.indices + job.index_width * edge, job.index_width)


@inline
def is_outside(job: Job, neighbor: int) -> np.bool:
    """Whether an index is no node. As unsigned, a negative one is too large, so one comparison does."""
    return np.uint64(neighbor) >= np.uint64(job.num_neighbors)


@inline
def norm_of(job: Job, row: int, neighbor: int) -> float:
    """The product of the factors of an edge's two endpoints."""
    norm = 1.0
    if job.row_scales:
        norm = load(job.row_scales + 8 * row, np.float64)
    if job.neighbor_scales:
        norm *= load(job.neighbor_scales + 8 * neighbor, np.float64)
    return norm


@inline
def scale_of(job: Job, row: int, edge: int, neighbor: int) -> float:
    """All that multiplies an edge's message."""
    weight = 1.0
    if job.weight_code != NONE:
        weight = load_number(job.weights, job.weight_code, edge * job.weight_step)
    return weight * norm_of(job, row, neighbor)
