"""The kernels of SpMM and SDDMM. Each works on some rows of one partition, and on one tile of the features' columns.

An edge's *near* endpoint is the node whose row holds it, and its *far* endpoint is the neighbour. Kernels are compiled
for the dtype of `like`, an empty array, and for the tile's `width`. They return what `_job_kernels` describes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gformat._rows.mapped_kernels import find_partition
from gformat._rows.number_kernels import NONE, load_index
from gformat._runtime import vectors
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import load, prefetch, store
from gformat.ops._job_kernels import (
    BAD_INDEX,
    BAD_INDPTR,
    OK,
    Job,
    edges_of,
    is_outside,
    neighbor_at,
    norm_of,
    scale_of,
)

SUM, MEAN, MIN, MAX = range(4)  # the modes of `pull` and `push`
DOT, ADD, FAR_MINUS_NEAR, NEAR_MINUS_FAR, MUL = range(5)  # the modes of `pair`

_LINE = 64  # bytes of a cache line
_CACHE_BYTES = 1 << 21  # features this small stay in the cache, so prefetching them only costs
_EDGES_AHEAD = 24
_ROWS_AHEAD = 2
_ROWS_AT_ONCE = 512  # of `pull_dense`: enough to use a range's features many times, while their own sums stay cached


@inline
def _far_address(job: Job, bounds: Array, bases: Array, neighbor: int) -> int:
    """The address of a neighbour's features, which may lie in several arrays."""
    partition = find_partition(bounds, neighbor)
    return bases[np.uint64(partition)] + job.far_stride * neighbor


@inline
def _coming_neighbor(job: Job, edge: int, ahead: int) -> int:
    """The neighbour some edges later. It is not checked, so it serves only to prefetch."""
    return neighbor_at(job, min(edge + ahead, job.num_edges - 1))


@inline
def _prefetch_tile(address: int, size: int) -> None:
    for line in range(0, size, _LINE):
        prefetch(address + line)
    prefetch(address + size - 1)


@inline
def _neutral(mode: int) -> float:
    """The value that a reduction starts from."""
    if mode == MIN:
        return math.inf
    if mode == MAX:
        return -math.inf
    return 0.0


@inline
def _reduce(mode: int, left: Any, right: Any) -> Any:
    if mode <= MEAN:
        return vectors.add(left, right)
    if mode == MIN:
        return vectors.minimum(left, right)
    return vectors.maximum(left, right)


@inline
def _add_rows(
    job: Job, base: int, start: int, stop: int, total: Any, index_width: int, ahead: int, straddling: bool
) -> tuple[Any, bool]:
    """Adds the unscaled features of some edges' neighbours to `total`, and says whether all are nodes."""
    size = vectors.size_of(total)
    for edge in range(start, stop):
        if ahead:
            # Written out, since calling `_prefetch_tile` here makes SpMM a tenth slower.
            later = min(edge + ahead, job.num_edges - 1)
            coming = base + job.far_stride * load_index(job.indices + index_width * later, index_width)
            for line in range(0, size, _LINE):
                prefetch(coming + line)
            if straddling:
                prefetch(coming + size - 1)
        neighbor = load_index(job.indices + index_width * edge, index_width)
        if is_outside(job, neighbor):
            return total, False
        total = vectors.add(total, vectors.load_like(base + job.far_stride * neighbor, total))
    return total, True


@kernel
def pull(job: Job, bounds: Array, bases: Array, like: Array, width: Any) -> int:
    """out[row] reduces the features of the row's neighbours. Rows longer than `job.longest` are left to the caller."""
    real = like.dtype.type
    size = vectors.size_of(vectors.splat(real(0), width))
    scaled = job.weight_code != NONE or job.row_scales != 0 or job.neighbor_scales != 0
    plain_sum = job.mode <= MEAN and not scaled and len(bases) == 1
    base = bases[0]
    cached = job.num_neighbors * size < _CACHE_BYTES
    ahead = max(16, 128 // (1 + size // 128))  # wider tiles fill the cache sooner
    straddling = (base | job.far_stride) % _LINE != 0  # a tile may then touch one more line than its size asks for
    for row in range(job.first_row, job.stop_row):
        start, stop = edges_of(job, row)
        if stop < 0:
            return BAD_INDPTR
        if stop - start > job.longest:
            continue
        initial = 0.0 if start == stop else _neutral(job.mode)
        total = vectors.splat(real(initial), width)
        if plain_sum:
            # Each call has other constants, so each compiles to a loop of its own that makes none of these tests.
            if job.index_width == 8:
                total, valid = _add_rows(job, base, start, stop, total, 8, ahead, True)
            elif cached:
                total, valid = _add_rows(job, base, start, stop, total, 4, 0, False)
            elif straddling:
                total, valid = _add_rows(job, base, start, stop, total, 4, ahead, True)
            else:
                total, valid = _add_rows(job, base, start, stop, total, 4, ahead, False)
            if not valid:
                return BAD_INDEX
        else:
            for edge in range(start, stop):
                coming = _coming_neighbor(job, edge, ahead)
                _prefetch_tile(_far_address(job, bounds, bases, coming), size)
                if job.neighbor_scales:
                    prefetch(job.neighbor_scales + 8 * coming)
                neighbor = neighbor_at(job, edge)
                if is_outside(job, neighbor):
                    return BAD_INDEX
                scale = vectors.splat(real(scale_of(job, row, edge, neighbor)), width)
                far = vectors.load_like(_far_address(job, bounds, bases, neighbor), total)
                total = _reduce(job.mode, total, vectors.multiply(scale, far))
        if job.mode == MEAN and stop > start:
            total = vectors.divide(total, vectors.splat(real(stop - start), width))
        vectors.store(job.out + job.out_stride * row, total)
    return OK


@kernel
def pull_dense(job: Job, base: int, step: int, like: Array, width: Any) -> int:
    """Like `pull`, for the unscaled sum or mean over 4-byte indices, where rows have many of the nodes as neighbours.

    It takes `step` neighbours at a time, whose features then stay in the nearest caches. Each row goes on from where it
    stopped, up to its first neighbour beyond those. So the edges are added in their order, even in an unsorted row.
    """
    real = like.dtype.type
    zero = vectors.splat(real(0), width)
    cursors = np.zeros(_ROWS_AT_ONCE + _ROWS_AHEAD, np.int64)
    stops = np.empty(_ROWS_AT_ONCE, np.int64)
    for first in range(job.first_row, job.stop_row, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, job.stop_row - first)
        out = job.out + job.out_stride * first
        for row in range(count):
            cursors[row], stops[row] = edges_of(job, first + row)
            if stops[row] < 0:
                return BAD_INDPTR
            vectors.store(out + job.out_stride * row, zero)
        for start in range(0, job.num_neighbors, step):
            limit = np.uint64(min(start + step, job.num_neighbors))
            for row in range(count):
                _prefetch_tile(job.indices + 4 * cursors[row + _ROWS_AHEAD], _LINE + 1)
                total = vectors.load_like(out + job.out_stride * row, zero)
                edge = cursors[row]
                while edge < stops[row]:
                    neighbor = load_index(job.indices + 4 * edge, 4)
                    if np.uint64(neighbor) >= limit:
                        break
                    total = vectors.add(total, vectors.load_like(base + job.far_stride * neighbor, zero))
                    edge += 1
                cursors[row] = edge
                vectors.store(out + job.out_stride * row, total)
        for row in range(count):
            if cursors[row] < stops[row]:  # no range had its next neighbour
                return BAD_INDEX
            start, stop = edges_of(job, first + row)
            if job.mode == MEAN and stop > start:
                total = vectors.load_like(out + job.out_stride * row, zero)
                mean = vectors.divide(total, vectors.splat(real(stop - start), width))
                vectors.store(out + job.out_stride * row, mean)
    return OK


@kernel
def push(job: Job, like: Array, width: Any) -> int:
    """Reduces each row's features into out[neighbour], for the neighbours that the job owns."""
    real = like.dtype.type
    zero = vectors.splat(real(0), width)
    for row in range(job.first_row, job.stop_row):
        start, stop = edges_of(job, row)
        if stop < 0:
            return BAD_INDPTR
        near = vectors.load_like(job.near + job.near_stride * row, zero)
        for edge in range(start, stop):
            coming = _coming_neighbor(job, edge, _EDGES_AHEAD)
            neighbor = neighbor_at(job, edge)
            if job.first_neighbor <= coming < job.stop_neighbor:
                _prefetch_tile(job.out + job.out_stride * coming, vectors.size_of(zero))
            if is_outside(job, neighbor):
                return BAD_INDEX
            if job.first_neighbor <= neighbor < job.stop_neighbor:
                target = job.out + job.out_stride * neighbor
                scale = vectors.splat(real(scale_of(job, row, edge, neighbor)), width)
                message = vectors.multiply(scale, near)
                vectors.store(target, _reduce(job.mode, vectors.load_like(target, zero), message))
    return OK


@kernel
def pair(job: Job, bounds: Array, bases: Array, like: Array, width: Any) -> int:
    """out[edge] combines the features of its two endpoints, for the edges that the job owns."""
    real = like.dtype.type
    zero = vectors.splat(real(0), width)
    for row in range(job.first_row, job.stop_row):
        start, stop = edges_of(job, row)
        if stop < 0:
            return BAD_INDPTR
        near = vectors.load_like(job.near + job.near_stride * row, zero)
        for edge in range(max(start, job.first_edge), min(stop, job.stop_edge)):
            coming = _coming_neighbor(job, edge, _EDGES_AHEAD)
            _prefetch_tile(_far_address(job, bounds, bases, coming), vectors.size_of(zero))
            neighbor = neighbor_at(job, edge)
            if is_outside(job, neighbor):
                return BAD_INDEX
            far = vectors.load_like(_far_address(job, bounds, bases, neighbor), zero)
            target = job.out + job.out_stride * edge
            if job.mode == DOT:
                product = vectors.total(vectors.multiply(near, far))
                share = real(product * norm_of(job, row, neighbor))
                store(target, real(share + load(target, real)))  # the target holds the sum of the earlier tiles
            elif job.mode == ADD:
                vectors.store(target, vectors.add(near, far))
            elif job.mode == MUL:
                vectors.store(target, vectors.multiply(near, far))
            elif job.mode == FAR_MINUS_NEAR:
                vectors.store(target, vectors.subtract(far, near))
            else:
                vectors.store(target, vectors.subtract(near, far))
    return OK
