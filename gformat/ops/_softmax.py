"""Softmax over each node's in-edges, as passes over the scores."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._jobs import Features, Jobs, Scaling, Task, run_tasks

SOFTMAX = (kernels.TOP, kernels.EXP, kernels.NORMALIZE)  # its passes over the scores


def edge_softmax(graph: Any, scores: Any, *, threads: int | None = None) -> Array:
    """Softmax over each node's in-edges.

    `scores` has a row per edge, in the order of `to_coo`, with one number or one per head.
    """
    return by_destination(Adjacency(graph), scores, SOFTMAX, threads)


def by_destination(adjacency: Adjacency, scores: Any, passes: tuple[int, ...], threads: int | None) -> Array:
    given = Features(scores, "scores", adjacency.num_edges).values
    values = adjacency.sorted(given).reshape(len(given), math.prod(given.shape[1:])).copy()
    tops = np.full((adjacency.num_dst, values.shape[1]), -np.inf, values.dtype)
    sums = np.zeros(tops.shape)

    def tasks(mode: int) -> Iterator[Task]:
        for piece in adjacency.pieces():
            jobs = Jobs(adjacency, piece, Scaling())
            arguments = (adjacency.rows_are_dst, piece.offset, values[piece.base :], tops, sums)
            for first, stop in piece.row_ranges:
                job = jobs(first_row=first, stop_row=stop, mode=mode)
                yield Task(jobs, [partial(kernels.per_destination, job, *arguments)])

    for mode in passes:  # where rows are sources, any of them may write to any destination
        run_tasks(adjacency, tasks(mode), threads if adjacency.rows_are_dst else 1)
    return adjacency.restored(values).reshape(given.shape)
