"""SpMM. It never expands features to the edges, and no result depends on the threads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array
from gformat._jit.threads import thread_count
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._jobs import Call, Features, Jobs, Scaling, Task, run_tasks
from gformat.ops._pieces import HUB_EDGES, TASK_EDGES

REDUCTIONS = ("sum", "mean", "min", "max")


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
    return aggregate(adjacency, features, one_of("reduce", reduce, REDUCTIONS), scaling, False, out, threads)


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
    (_push if adjacency.rows_are_dst == backward else _pull)(adjacency, x, reduce, scaling, out, thread_count(threads))
    return out


def _can_hold(out: Any, shape: tuple[int, ...], dtype: Any) -> bool:
    fits = isinstance(out, np.ndarray) and out.shape == shape and out.dtype == dtype
    return fits and out.flags.c_contiguous and out.flags.writeable


def _pull(adjacency: Adjacency, x: Features, reduce: str, scaling: Scaling, out: Array, threads: int) -> None:
    """Each task reduces some whole rows, or some stretches of a hub's row, which are joined at the end."""
    mode = REDUCTIONS.index(reduce)
    tiles = [(head, at, x.bases + at, width) for head, at, width in x.tiles(scaling.heads)]
    hubs: list[_Hub] = []

    def task(jobs: Jobs, target: int, **fields: int) -> Task:
        fields |= {"far_stride": x.stride, "out_stride": x.stride, "longest": HUB_EDGES}
        calls: list[Call] = [
            partial(kernels.pull, jobs(head, out=target + at, **fields), x.bounds, bases, x.like, width)
            for head, at, bases, width in tiles
        ]
        return Task(jobs, calls)

    def hub_tasks(jobs: Jobs, row: int) -> Iterator[Task]:
        start, stop = jobs.piece.indptr[row : row + 2].tolist()
        adjacency.check(not 0 <= start < stop <= len(jobs.piece.indices), jobs.piece)
        cuts = np.append(np.arange(start, stop, HUB_EDGES), stop)
        partials = np.empty((len(cuts) - 1, *x.row_shape), x.dtype)
        scales = None if jobs.row_scales is None else np.full(len(partials), jobs.row_scales[row])
        hubs.append(_Hub(jobs.piece.offset + row, cuts, scales, partials))
        own = {
            "indptr": cuts.ctypes.data,
            "indptr_width": 8,
            "row_scales": 0 if scales is None else scales.ctypes.data,
            "mode": kernels.SUM if reduce == "mean" else mode,
        }
        for first in range(0, len(partials), 4):
            yield task(jobs, partials.ctypes.data, first_row=first, stop_row=min(first + 4, len(partials)), **own)

    def tasks() -> Iterator[Task]:
        done, address = 0, out.ctypes.data
        for piece in adjacency.pieces():
            jobs = Jobs(adjacency, piece, scaling)
            out[done : piece.offset], done = 0, piece.offset + piece.num_rows
            for first, stop in piece.row_ranges:
                yield task(jobs, address + piece.offset * x.stride, first_row=first, stop_row=stop, mode=mode)
            for row in piece.hubs:
                yield from hub_tasks(jobs, row)
        out[done:] = 0

    run_tasks(adjacency, tasks(), threads)
    for hub in hubs:
        total = {"min": np.minimum, "max": np.maximum}.get(reduce, np.add).reduce(hub.partials, axis=0)
        out[hub.row] = total / x.dtype.type(hub.cuts[-1] - hub.cuts[0]) if reduce == "mean" else total


class _Hub(NamedTuple):
    """A long row, which the kernel takes as several: `cuts` is their `indptr`, and `partials` their output."""

    row: int
    cuts: Array
    scales: Array | None
    partials: Array


def _push(adjacency: Adjacency, x: Features, reduce: str, scaling: Scaling, out: Array, threads: int) -> None:
    """Each thread owns a range of the output and reads all edges, so that every sum keeps its order."""
    out[...] = {"min": np.inf, "max": -np.inf}.get(reduce, 0)
    reached = np.zeros(len(out) if reduce in ("min", "max") else 0, bool)
    cuts = np.linspace(0, len(out), 1 + (threads if adjacency.num_edges > TASK_EDGES else 1)).astype(np.int64)
    for piece in adjacency.pieces():
        jobs, near = Jobs(adjacency, piece, scaling), int(x.bases[0]) + piece.offset * x.stride
        fields = {"near_stride": x.stride, "out_stride": x.stride, "mode": REDUCTIONS.index(reduce)}
        tasks = []
        for low, high in pairwise(cuts.tolist()):
            calls: list[Call] = []
            for head, at, width in x.tiles(scaling.heads):
                job = jobs(head, near=near + at, out=out.ctypes.data + at, low=low, high=high, **fields)
                calls.append(partial(kernels.push, job, x.like, width))
            tasks.append(Task(jobs, calls))
        run_tasks(adjacency, tasks, len(tasks))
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
