"""SDDMM: a value for each edge, from the features of its two ends."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._jobs import Call, Features, Jobs, Scaling, Task, run_tasks
from gformat.ops._pieces import TASK_EDGES, Piece


def sddmm(graph: Any, x: Any, y: Any, op: str = "dot", *, threads: int | None = None) -> Array:
    """For each edge u -> v, in the order of `to_coo`: `x[u] op y[v]`, for "dot", "add", "sub" or "mul".

    "dot" sums over the last axis. The rows of `x` are those that `spmm` takes, and of `y` those that it gives.
    """
    return pair_up(Adjacency(graph), x, y, op, threads)


def pair_up(adjacency: Adjacency, x: Any, y: Any, op: str, threads: int | None) -> Array:
    src = Features(x, "x", adjacency.num_src, adjacency.exact_src, split=adjacency.rows_are_dst)
    dst = Features(y, "y", adjacency.num_dst, split=not adjacency.rows_are_dst)
    if (src.dtype, src.row_shape) != (dst.dtype, dst.row_shape):
        raise UsageError(f"x has rows of {src.dtype} {src.row_shape}, but y of {dst.dtype} {dst.row_shape}")
    op = one_of("op", op, ("dot", "add", "sub", "mul"))
    return combine(adjacency, src, dst, op, Scaling(), src.row_shape[:-1] if op == "dot" else src.row_shape, threads)


def combine(
    adjacency: Adjacency,
    src: Features,
    dst: Features,
    op: str,
    scaling: Scaling,
    shape: tuple[int, ...],
    threads: int | None,
) -> Array:
    near, far = (dst, src) if adjacency.rows_are_dst else (src, dst)
    out = np.zeros((adjacency.num_edges, *shape), src.dtype)
    stride, heads = math.prod(shape) * out.itemsize, math.prod(shape) if op == "dot" else 1
    sub = kernels.FAR_MINUS_NEAR if adjacency.rows_are_dst else kernels.NEAR_MINUS_FAR
    mode = {"dot": kernels.DOT, "add": kernels.ADD, "sub": sub, "mul": kernels.MUL}[op]

    def tasks(piece: Piece) -> Iterator[Task]:
        jobs = Jobs(adjacency, piece, scaling)
        rows = [0, *piece.rows_at(TASK_EDGES).tolist()[1:], piece.num_rows - 1]
        for number, (first, last) in enumerate(pairwise(rows)):
            fields = {
                "first_row": first,
                "stop_row": last + 1,
                "first_edge": number * TASK_EDGES,
                "stop_edge": (number + 1) * TASK_EDGES,
            }
            fields |= {"near_stride": near.stride, "far_stride": far.stride, "out_stride": stride, "mode": mode}
            calls: list[Call] = []
            for head, at, width in src.tiles(heads):
                target = out.ctypes.data + piece.base * stride + (head * out.itemsize if op == "dot" else at)
                job = jobs(near=int(near.bases[0]) + piece.offset * near.stride + at, out=target, **fields)
                calls.append(partial(kernels.pair, job, far.bounds, far.bases + at, src.like, width))
            yield Task(jobs, calls)

    run_tasks(adjacency, chain.from_iterable(map(tasks, adjacency.pieces())), threads)
    return adjacency.restored(out)
