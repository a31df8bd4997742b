"""The kernels of SpMM and SDDMM. Each works on some rows of one partition, and on one tile of the features' columns.

`job` holds addresses and sizes under the names below, and `like` is an array of the features' dtype. A kernel checks
every `indptr` value and index before it uses it, and returns 0 or the number of the rule that is broken.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._jit import vectors
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import load, prefetch, store
from gformat._rows.mapped_kernels import find_partition
from gformat._rows.number_kernels import NONE, load_index, load_number

FIELDS = (
    *("indptr", "indptr_width", "indices", "index_width", "num_edges", "num_neighbors"),
    *("first_row", "stop_row", "first_edge", "stop_edge", "weights", "weight_code", "weight_step"),
    *("row_scales", "neighbor_scales", "near", "near_stride", "far_stride", "out", "out_stride", "mode", "longest"),
    *("low", "high"),
)
(
    INDPTR, INDPTR_WIDTH, INDICES, INDEX_WIDTH, NUM_EDGES, NUM_NEIGHBORS,
    FIRST_ROW, STOP_ROW, FIRST_EDGE, STOP_EDGE, WEIGHTS, WEIGHT_CODE, WEIGHT_STEP,
    ROW_SCALES, NEIGHBOR_SCALES, NEAR, NEAR_STRIDE, FAR_STRIDE, OUT, OUT_STRIDE, MODE, LONGEST,
    LOW, HIGH,
) = range(len(FIELDS))  # fmt: skip
SUM, MEAN, MIN, MAX = range(4)
DOT, ADD, FAR_MINUS_NEAR, NEAR_MINUS_FAR, MUL = range(5)
TOP, EXP, NORMALIZE, TOTAL, SPREAD = range(5)


@inline
def _row(job: Any, row: int) -> tuple[int, int]:
    """A row's edges, or (0, -1) where `indptr` is damaged."""
    address = job[INDPTR] + job[INDPTR_WIDTH] * row
    start, stop = load_index(address, job[INDPTR_WIDTH]), load_index(address + job[INDPTR_WIDTH], job[INDPTR_WIDTH])
    return (start, stop) if 0 <= start <= stop <= job[NUM_EDGES] else (0, -1)


@inline
def _neighbor(job: Any, edge: int) -> int:
    return load_index(job[INDICES] + job[INDEX_WIDTH] * edge, job[INDEX_WIDTH])


@inline
def _outside(job: Any, neighbor: int) -> bool:
    return np.uint64(neighbor) >= np.uint64(job[NUM_NEIGHBORS])  # type: ignore[return-value]


@inline
def _far(job: Any, bounds: Array, bases: Array, neighbor: int) -> int:
    """The address of a neighbour's features, which may lie in several arrays."""
    return bases[np.uint64(find_partition(bounds, neighbor))] + job[FAR_STRIDE] * neighbor


@inline
def _fetch(address: int, size: int) -> None:
    for line in range(0, size, 64):
        prefetch(address + line)
    prefetch(address + size - 1)


@inline
def _norm(job: Any, row: int, neighbor: int) -> float:
    scale = load(job[ROW_SCALES] + 8 * row, np.float64) if job[ROW_SCALES] else 1.0
    return scale * load(job[NEIGHBOR_SCALES] + 8 * neighbor, np.float64) if job[NEIGHBOR_SCALES] else scale


@inline
def _scale(job: Any, row: int, edge: int, neighbor: int) -> float:
    weight = 1.0 if job[WEIGHT_CODE] == NONE else load_number(job[WEIGHTS], job[WEIGHT_CODE], edge * job[WEIGHT_STEP])
    return weight * _norm(job, row, neighbor)


@inline
def _combine(mode: int, left: Any, right: Any) -> Any:
    if mode <= MEAN:
        return vectors.add(left, right)
    return vectors.minimum(left, right) if mode == MIN else vectors.maximum(left, right)


@inline
def _add_rows(
    job: Any, base: int, start: int, stop: int, total: Any, index_width: int, ahead: int, straddling: bool
) -> tuple[Any, bool]:
    """Adds the unscaled features of some edges' neighbours to `total`, and says whether all are nodes."""
    indices, stride, size = job[INDICES], job[FAR_STRIDE], vectors.size_of(total)
    for edge in range(start, stop):
        if ahead:
            # Written out, since a call to a shared helper here made SpMM a tenth slower.
            coming = base + stride * load_index(
                indices + index_width * min(edge + ahead, job[NUM_EDGES] - 1), index_width
            )
            for line in range(0, size, 64):
                prefetch(coming + line)
            if straddling:
                prefetch(coming + size - 1)
        neighbor = load_index(indices + index_width * edge, index_width)
        if _outside(job, neighbor):
            return total, False
        total = vectors.add(total, vectors.load_like(base + stride * neighbor, total))
    return total, True


@kernel
def pull(job: Any, bounds: Array, bases: Array, like: Array, width: Any) -> int:
    """out[row] reduces the features of the row's neighbours. Rows longer than LONGEST are left to the caller."""
    real = like.dtype.type
    mode, size = job[MODE], vectors.size_of(vectors.splat(real(0), width))
    plain = (
        mode <= MEAN
        and job[WEIGHT_CODE] == NONE
        and not job[ROW_SCALES]
        and not job[NEIGHBOR_SCALES]
        and len(bases) == 1
    )
    cached = job[NUM_NEIGHBORS] * size < 1 << 21  # features this small stay in the cache, and prefetching only costs
    ahead, last, base = max(16, 128 // (1 + size // 128)), job[NUM_EDGES] - 1, bases[0]
    straddling = (base | job[FAR_STRIDE]) % 64 != 0  # a row may end in one more cache line than its size asks for
    for row in range(job[FIRST_ROW], job[STOP_ROW]):
        start, stop = _row(job, row)
        if stop < 0:
            return 1
        if stop - start > job[LONGEST]:
            continue
        total = vectors.splat(
            real(0 if mode <= MEAN or start == stop else math.inf if mode == MIN else -math.inf), width
        )
        if plain:  # each call has other constants, and so compiles to a loop of its own without these tests
            if job[INDEX_WIDTH] == 8:
                total, valid = _add_rows(job, base, start, stop, total, 8, ahead, True)
            elif cached:
                total, valid = _add_rows(job, base, start, stop, total, 4, 0, False)
            elif straddling:
                total, valid = _add_rows(job, base, start, stop, total, 4, ahead, True)
            else:
                total, valid = _add_rows(job, base, start, stop, total, 4, ahead, False)
            if not valid:
                return 2
        for edge in range(stop if plain else start, stop):
            coming = _neighbor(job, min(edge + ahead, last))
            _fetch(_far(job, bounds, bases, coming), size)
            prefetch(job[NEIGHBOR_SCALES] + 8 * coming if job[NEIGHBOR_SCALES] else base)
            neighbor = _neighbor(job, edge)
            if _outside(job, neighbor):
                return 2
            scale = vectors.splat(real(_scale(job, row, edge, neighbor)), width)
            total = _combine(
                mode, total, vectors.multiply(scale, vectors.load_like(_far(job, bounds, bases, neighbor), total))
            )
        if mode == MEAN and stop > start:
            total = vectors.divide(total, vectors.splat(real(stop - start), width))
        vectors.store(job[OUT] + job[OUT_STRIDE] * row, total)
    return 0


@kernel
def push(job: Any, like: Array, width: Any) -> int:
    """Combines the row's features into out[neighbour], for the neighbours from LOW up to HIGH."""
    real = like.dtype.type
    zero = vectors.splat(real(0), width)
    for row in range(job[FIRST_ROW], job[STOP_ROW]):
        start, stop = _row(job, row)
        if stop < 0:
            return 1
        near = vectors.load_like(job[NEAR] + job[NEAR_STRIDE] * row, zero)
        for edge in range(start, stop):
            coming, neighbor = _neighbor(job, min(edge + 24, job[NUM_EDGES] - 1)), _neighbor(job, edge)
            if job[LOW] <= coming < job[HIGH]:
                _fetch(job[OUT] + job[OUT_STRIDE] * coming, vectors.size_of(zero))
            if _outside(job, neighbor):
                return 2
            if job[LOW] <= neighbor < job[HIGH]:
                target = job[OUT] + job[OUT_STRIDE] * neighbor
                message = vectors.multiply(vectors.splat(real(_scale(job, row, edge, neighbor)), width), near)
                vectors.store(target, _combine(job[MODE], vectors.load_like(target, zero), message))
    return 0


@kernel
def pair(job: Any, bounds: Array, bases: Array, like: Array, width: Any) -> int:
    """out[edge] combines the features of its two ends, for the edges from FIRST_EDGE up to STOP_EDGE."""
    real = like.dtype.type
    mode, zero = job[MODE], vectors.splat(real(0), width)
    for row in range(job[FIRST_ROW], job[STOP_ROW]):
        start, stop = _row(job, row)
        if stop < 0:
            return 1
        near = vectors.load_like(job[NEAR] + job[NEAR_STRIDE] * row, zero)
        for edge in range(max(start, job[FIRST_EDGE]), min(stop, job[STOP_EDGE])):
            _fetch(_far(job, bounds, bases, _neighbor(job, min(edge + 24, job[NUM_EDGES] - 1))), vectors.size_of(zero))
            neighbor, target = _neighbor(job, edge), job[OUT] + job[OUT_STRIDE] * edge
            if _outside(job, neighbor):
                return 2
            far = vectors.load_like(_far(job, bounds, bases, neighbor), zero)
            if mode == DOT:  # it adds to the earlier tiles' share
                product = real(vectors.total(vectors.multiply(near, far)) * _norm(job, row, neighbor))
                store(target, real(product + load(target, real)))
            elif mode == ADD or mode == MUL:
                vectors.store(target, vectors.add(near, far) if mode == ADD else vectors.multiply(near, far))
            else:
                vectors.store(
                    target, vectors.subtract(far, near) if mode == FAR_MINUS_NEAR else vectors.subtract(near, far)
                )
    return 0


@kernel
def per_destination(job: Any, rows_are_dst: bool, offset: int, values: Array, nodes: Array, sums: Array) -> int:
    """A pass of edge softmax or of its gradient, between a value per edge and head and one per destination."""
    mode = job[MODE]
    for row in range(job[FIRST_ROW], job[STOP_ROW]):
        start, stop = _row(job, row)
        if stop < 0:
            return 1
        for edge in range(start, stop):
            if _outside(job, _neighbor(job, edge)):
                return 2
            node = row + offset if rows_are_dst else _neighbor(job, edge)
            for head in range(values.shape[1]):
                value = values[edge, head]
                if mode == TOP:
                    nodes[node, head] = max(nodes[node, head], value)
                elif mode == EXP:
                    values[edge, head] = 0.0 if value == -math.inf else math.exp(value - nodes[node, head])
                    sums[node, head] += values[edge, head]
                elif mode == NORMALIZE:
                    values[edge, head] = value / sums[node, head] if sums[node, head] != 0 else 0.0
                elif mode == TOTAL:
                    sums[node, head] += value
                else:
                    values[edge, head] = sums[node, head]
    return 0


@kernel
def route_extremes(
    job: Any, rows_are_dst: bool, offset: int, x: Array, out: Array, grad: Array, grad_x: Array, grad_weights: Array
) -> int:
    """Gives the gradient of each minimum or maximum to the first edge that made it, and takes it out of `grad`."""
    for row in range(job[FIRST_ROW], job[STOP_ROW]):
        start, stop = _row(job, row)
        if stop < 0:
            return 1
        for edge in range(start, stop):
            neighbor = _neighbor(job, edge)
            if _outside(job, neighbor):
                return 2
            src, dst = (neighbor, row + offset) if rows_are_dst else (row + offset, neighbor)
            scale = x.dtype.type(_scale(job, row, edge, neighbor))
            for column in range(x.shape[1]):
                if scale * x[src, column] == out[dst, column]:
                    grad_x[src, column] += scale * grad[dst, column]
                    grad_weights[edge] += _norm(job, row, neighbor) * x[src, column] * grad[dst, column]
                    grad[dst, column] = 0
    return 0
