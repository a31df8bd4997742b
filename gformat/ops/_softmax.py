"""Softmax over each node's in-edges, as passes over the scores."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from gformat._runtime.arrays import Array, ArrayLike
from gformat._runtime.threads import thread_count
from gformat.ops import _scalar_kernels as kernels
from gformat.ops._adjacency import Adjacency, Edges, as_adjacency
from gformat.ops._jobs import Features, Jobs, Scaling, Task, run_tasks
from gformat.ops._pieces import task_edges


def edge_softmax(graph: Edges, scores: ArrayLike, *, threads: int | None = None) -> Array:
    """Softmax over each node's in-edges.

    Args:
        graph: as for `spmm`.
        scores: float32 or float64, with a row per edge in the order of `to_coo`: one number, or one per head.
            An edge whose score is -inf gets 0.
        threads: by default, one per core.

    Returns:
        Each edge's share, with the shape and dtype of `scores`.

    Raises:
        UsageError: the scores have the wrong shape or dtype.
        FormatError: the file is damaged.

    >>> from gformat.ops import Subgraph, edge_softmax
    >>> edge_softmax(Subgraph.from_coo([0, 1, 2], [2, 2, 0]), np.array([7.0, 7.0, 3.0]))
    array([0.5, 0.5, 1. ])
    """
    return softmax(as_adjacency(graph), scores, threads)


def softmax(adjacency: Adjacency, scores: ArrayLike, threads: int | None) -> Array:
    return _run_passes(adjacency, scores, [kernels.TOP, kernels.EXP, kernels.NORMALIZE], threads)


def destination_sums(adjacency: Adjacency, scores: ArrayLike, threads: int | None) -> Array:
    """For each edge, the sum of the scores of all edges into its destination."""
    return _run_passes(adjacency, scores, [kernels.TOTAL, kernels.SPREAD], threads)


def _run_passes(adjacency: Adjacency, scores: ArrayLike, modes: list[int], threads: int | None) -> Array:
    given = Features(scores, "scores", adjacency.num_edges).values
    heads = math.prod(given.shape[1:])
    values = adjacency.sorted(given).reshape(len(given), heads).copy()
    tops = np.full((adjacency.num_dst, heads), -np.inf, values.dtype)
    sums = np.zeros(tops.shape)
    if not adjacency.rows_are_dst:  # any row may then write to any destination
        threads = 1
    step = task_edges(adjacency.num_edges, thread_count(threads))

    def tasks(mode: int) -> Iterator[Task]:
        for piece in adjacency.pieces():
            jobs = Jobs(adjacency, piece, Scaling())
            own = values[piece.base :]
            for first, stop in piece.row_ranges(step):
                job = jobs.make(first_row=first, stop_row=stop, mode=mode)
                call = partial(kernels.per_destination, job, adjacency.rows_are_dst, piece.offset, own, tops, sums)
                yield Task(jobs, [call])

    for mode in modes:
        run_tasks(adjacency, tasks(mode), threads)
    return adjacency.restored(values).reshape(given.shape)
