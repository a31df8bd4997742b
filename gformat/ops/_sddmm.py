"""SDDMM: a value for each edge, from the features of its two endpoints."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, ArrayLike
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency, Edges, as_adjacency
from gformat.ops._jobs import Call, Features, Jobs, Scaling, Task, run_tasks
from gformat.ops._pieces import TASK_EDGES, Piece
from gformat.ops._spmm import source_features

Operation = Literal["dot", "add", "sub", "mul"]


def sddmm(graph: Edges, x: ArrayLike, y: ArrayLike, op: Operation = "dot", *, threads: int | None = None) -> Array:
    """Gives each edge u -> v the value `x[u] op y[v]`.

    Args:
        graph: as for `spmm`.
        x: the rows that `spmm` takes.
        y: the rows that `spmm` gives, with the dtype and row shape of `x`.
        op: "dot" multiplies, and sums over the last axis.
        threads: by default, one per core.

    Returns:
        A row for each edge, in the order of `to_coo`.

    Raises:
        UsageError: an array has the wrong shape or dtype.
        FormatError: the file is damaged.

    >>> from gformat.ops import Subgraph, sddmm
    >>> sddmm(Subgraph.from_coo([0, 1], [2, 2]), np.array([1.0, 5.0]), np.array([2.0]), "sub")
    array([-1.,  3.])
    """
    return pair_up(as_adjacency(graph), x, y, op, threads)


def pair_up(adjacency: Adjacency, x: ArrayLike, y: ArrayLike, op: str, threads: int | None) -> Array:
    """Checks the arguments of `sddmm`, and computes it."""
    src = source_features(adjacency, x)
    dst = Features(y, "y", adjacency.num_dst, split=not adjacency.rows_are_dst)
    if src.dtype != dst.dtype or src.row_shape != dst.row_shape:
        raise UsageError(f"x has rows of {src.dtype} {src.row_shape}, but y of {dst.dtype} {dst.row_shape}")
    one_of("op", op, ("dot", "add", "sub", "mul"))
    shape = src.row_shape[:-1] if op == "dot" else src.row_shape
    return combine(adjacency, src, dst, op, Scaling(), shape, threads)


def combine(
    adjacency: Adjacency,
    src: Features,
    dst: Features,
    op: str,
    scaling: Scaling,
    shape: tuple[int, ...],
    threads: int | None,
) -> Array:
    """`shape` is that of an edge's result. For "dot", each of its items is the product over one head."""
    modes = {"dot": kernels.DOT, "add": kernels.ADD, "mul": kernels.MUL}
    if adjacency.rows_are_dst:
        near = dst
        far = src
        modes["sub"] = kernels.FAR_MINUS_NEAR
    else:
        near = src
        far = dst
        modes["sub"] = kernels.NEAR_MINUS_FAR
    out = np.zeros((adjacency.num_edges, *shape), src.dtype)
    out_stride = math.prod(shape) * out.itemsize
    heads = math.prod(shape) if op == "dot" else 1
    tiles = src.tiles(heads)

    def task(jobs: Jobs, rows: range, edges: range) -> Task:
        calls: list[Call] = []
        for tile in tiles:
            out_start = tile.head * out.itemsize if op == "dot" else tile.start
            job = jobs.make(
                first_row=rows.start,
                stop_row=rows.stop,
                first_edge=edges.start,
                stop_edge=edges.stop,
                near=near.address(jobs.piece.offset) + tile.start,
                near_stride=near.stride,
                far_stride=far.stride,
                out=out.ctypes.data + jobs.piece.base * out_stride + out_start,
                out_stride=out_stride,
                mode=modes[op],
            )
            calls.append(partial(kernels.pair, job, far.bounds, far.bases + tile.start, src.like, tile.width))
        return Task(jobs, calls)

    def tasks() -> Iterator[Task]:
        for piece in adjacency.pieces():
            jobs = Jobs(adjacency, piece, scaling)
            for rows, edges in _equal_shares(piece):
                yield task(jobs, rows, edges)

    run_tasks(adjacency, tasks(), threads)
    return adjacency.restored(out)


def _equal_shares(piece: Piece) -> Iterator[tuple[range, range]]:
    """The rows and edges of each task. A row that is cut in two belongs to both tasks."""
    inner_cuts = piece.rows_at(TASK_EDGES)[1:].tolist()
    for number, (first, last) in enumerate(pairwise([0, *inner_cuts, piece.num_rows - 1])):
        yield range(first, last + 1), range(number * TASK_EDGES, (number + 1) * TASK_EDGES)
