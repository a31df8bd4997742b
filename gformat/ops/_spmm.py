"""SpMM. It never expands features to the edges, and no result depends on the threads."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._container.dtypes import Array
from gformat._jit.threads import thread_count, thread_map
from gformat.errors import UsageError, _choice
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._jobs import LEAST_EDGES, TASK_EDGES, Call, Features, Jobs, Scaling, in_turn, run_tasks

REDUCTIONS = ("sum", "mean", "min", "max")
HUB_EDGES = 1 << 16  # a longer row is summed in stretches of this length, which threads share


def spmm(
    graph: Any,
    x: Any,
    reduce: str = "sum",
    *,
    weights: Any = None,
    norm: str | None = None,
    out: Array | None = None,
    threads: int | None = None,
) -> Array:
    """`out[v]` reduces `x[u]` over the edges u -> v, by "sum", "mean", "min" or "max". A node without in-edges gets 0.

    graph: a graph, relation, partition, Subgraph or Block. A CSC partition gives its own rows; a Subgraph a row for
        each of `dst_nodes`; a Block takes a row for each of `src_nodes`. Otherwise rows are by global node number.
    x: float32 or float64, as an array, a memory map or node data.
    weights: True for the stored ones, or one per edge in the order of `to_coo`,
        or (edges, heads) for x of (nodes, heads, ...).
    norm: divide each message by its "src" node's out-degree, its "dst" node's in-degree, or the root of "both".
    out: a contiguous array or memory map to write to.
    """
    adjacency = Adjacency(graph)
    features = Features(x, "x", adjacency.num_src, adjacency.exact_src, split=adjacency.rows_are_dst)
    scaling = Scaling.of(adjacency, weights, norm, features.row_shape)
    return aggregate(adjacency, features, _choice("reduce", reduce, REDUCTIONS), scaling, False, out, threads)


def aggregate(
    adjacency: Adjacency,
    x: Features,
    reduce: str,
    scaling: Scaling,
    backward: bool,
    out: Array | None,
    threads: int | None,
) -> Array:
    """With `backward`, messages go from destinations to sources."""
    shape = (adjacency.num_src if backward else adjacency.num_dst, *x.row_shape)
    if out is None:
        out = np.empty(shape, x.dtype)
    elif not _can_hold(out, shape, x.dtype):
        raise UsageError(f"out must be a writable, contiguous array of {x.dtype} with the shape {shape}")
    elif isinstance(x.values, np.ndarray) and np.may_share_memory(out, x.values):
        raise UsageError("out must not overlap x")
    if adjacency.rows_are_dst == backward:
        _push(adjacency, x, reduce, scaling, out, thread_count(threads))
        return out

    def tasks() -> Iterator[_Task]:
        """One stream over all partitions, so that no thread waits at the end of each."""
        done = 0
        for piece in adjacency.pieces():
            out[done : piece.offset], done = 0, piece.offset + piece.num_rows
            yield from _pull(adjacency, Jobs(adjacency, piece, scaling), x, reduce, scaling.heads, out[piece.offset :])
        out[done:] = 0

    shared = thread_count(threads) if adjacency.num_edges > LEAST_EDGES else 1
    for task, status in thread_map(lambda task: (task, in_turn(task.calls)), tasks(), shared):
        adjacency.check(status, task.jobs.piece)
        task.finish()
    return out


def _can_hold(out: Any, shape: tuple[int, ...], dtype: Any) -> bool:
    fits = isinstance(out, np.ndarray) and out.shape == shape and out.dtype == dtype
    return fits and out.flags.c_contiguous and out.flags.writeable


@dataclass
class _Task:
    jobs: Jobs
    calls: list[Call]
    arrays: Any  # what else the calls' addresses point to
    finish: Callable[[], None] = lambda: None  # runs once this task and all before it are done


def _pull(adjacency: Adjacency, jobs: Jobs, x: Features, reduce: str, heads: int, out: Array) -> Iterator[_Task]:
    indptr, mode, tiles = jobs.piece.indptr, REDUCTIONS.index(reduce), list(x.tiles(heads))

    def task(target: Array, *arrays: Any, **fields: int) -> _Task:
        fields |= {"far_stride": x.stride, "out_stride": x.stride, "longest": HUB_EDGES}
        calls: list[Call] = [
            partial(
                kernels.pull, jobs(head, out=target.ctypes.data + at, **fields), x.bounds, x.bases + at, x.like, width
            )
            for head, at, width in tiles
        ]
        return _Task(jobs, calls, (x, target, arrays))

    def join(row: int, partials: Array, degree: int) -> None:
        total = {"min": np.minimum, "max": np.maximum}.get(reduce, np.add).reduce(partials, axis=0)
        out[row] = total / x.dtype.type(degree) if reduce == "mean" else total

    yield from (task(out, first_row=first, stop_row=stop, mode=mode) for first, stop in jobs.row_ranges())
    rows = np.unique(jobs.rows_at(HUB_EDGES)) if len(jobs.piece.indices) > HUB_EDGES else np.zeros(0, np.int64)
    for row in rows[indptr[rows + 1].astype(np.int64) - indptr[rows] > HUB_EDGES].tolist():
        start, stop = indptr[row : row + 2].tolist()
        adjacency.check(not 0 <= start < stop <= len(jobs.piece.indices), jobs.piece)
        cuts = np.append(np.arange(start, stop, HUB_EDGES), stop)
        partials = np.empty((len(cuts) - 1, *x.row_shape), x.dtype)
        factors = None if jobs.row_scales is None else np.full(len(partials), jobs.row_scales[row])
        own = {
            "indptr": cuts.ctypes.data,
            "indptr_width": 8,
            "row_scales": 0 if factors is None else factors.ctypes.data,
            "mode": kernels.SUM if reduce == "mean" else mode,
        }
        stretches = [
            task(partials, cuts, factors, first_row=i, stop_row=min(i + 4, len(partials)), **own)
            for i in range(0, len(partials), 4)
        ]
        stretches[-1].finish = partial(join, row, partials, stop - start)
        yield from stretches


def _push(adjacency: Adjacency, x: Features, reduce: str, scaling: Scaling, out: Array, threads: int) -> None:
    """Each thread owns a range of the output and reads all edges, so that every sum keeps its order."""
    out[...] = {"min": np.inf, "max": -np.inf}.get(reduce, 0)
    reached = np.zeros(len(out) if reduce in ("min", "max") else 0, bool)
    cuts = np.linspace(0, len(out), 1 + (threads if adjacency.num_edges > TASK_EDGES else 1)).astype(np.int64)
    for piece in adjacency.pieces():
        jobs, near = Jobs(adjacency, piece, scaling), int(x.bases[0]) + piece.offset * x.stride
        fields = {"near_stride": x.stride, "out_stride": x.stride, "mode": REDUCTIONS.index(reduce)}
        tasks: list[Call] = []
        for low, high in pairwise(cuts.tolist()):
            calls: list[Call] = []
            for head, at, width in x.tiles(scaling.heads):
                job = jobs(head, near=near + at, out=out.ctypes.data + at, low=low, high=high, **fields)
                calls.append(partial(kernels.push, job, x.like, width))
            tasks.append(partial(in_turn, calls))
        run_tasks(adjacency, piece, tasks, threads)
        for start in range(0, len(piece.indices) if len(reached) and x.stride else 0, TASK_EDGES):
            reached[piece.indices[start : start + TASK_EDGES]] = True
    if reduce == "mean":
        out /= np.maximum(adjacency.degrees("dst"), 1).astype(x.dtype).reshape(-1, *[1] * len(x.row_shape))
    elif len(reached):
        out[~reached] = 0


def extreme_gradients(adjacency: Adjacency, x: Array, out: Array, grad: Array, scaling: Scaling) -> tuple[Array, Array]:
    """Those of x and of the weights, for "min" and "max"."""
    heads = scaling.heads
    x3, out3, grad3 = (
        array.reshape(len(array), heads, math.prod(x.shape[1:]) // heads) for array in (x, out, grad.copy())
    )
    grad_x, grad_weights = np.zeros_like(x3), np.zeros((adjacency.num_edges, heads), x.dtype)
    for piece in adjacency.pieces():
        jobs = Jobs(adjacency, piece, scaling)
        for head in range(heads):
            arrays = (x3[:, head], out3[:, head], grad3[:, head], grad_x[:, head], grad_weights[piece.base :, head])
            adjacency.check(kernels.route_extremes(jobs(head), adjacency.rows_are_dst, piece.offset, *arrays), piece)
    return grad_x.reshape(x.shape), adjacency.restored(grad_weights)
