"""SpMM. It never expands features to the edges, and no result depends on the threads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from gformat._container.stored_array import WINDOW_BYTES
from gformat._rows.rows import take
from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, ArrayLike, DType, ceil_div, partition_of
from gformat._runtime.threads import thread_count
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency, Edges, Listed, as_adjacency
from gformat.ops._job_kernels import BAD_INDEX, BAD_INDPTR
from gformat.ops._jobs import Call, Features, Jobs, Scaling, Task, address_or_zero, run_tasks
from gformat.ops._pieces import HUB_EDGES, TASK_EDGES, Piece, task_edges
from gformat.ops._scalar_kernels import Extremes, route_extremes

Reduction = Literal["sum", "mean", "min", "max"]
Norm = Literal["src", "dst", "both"]

_MODES = {"sum": kernels.SUM, "mean": kernels.MEAN, "min": kernels.MIN, "max": kernels.MAX}
REDUCTIONS = tuple(_MODES)
_JOINS = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}
_NEUTRALS = {"sum": 0.0, "mean": 0.0, "min": np.inf, "max": -np.inf}
_STRETCHES_PER_TASK = 4
# `pull_dense` takes the sources in ranges. Their features should fit a core's own caches, and a row should have enough
# edges in each range to pay for coming back to it.
_BEST_RANGE_BYTES = 1 << 16
_MAX_RANGE_BYTES = 1 << 19
_LEAST_RANGE_EDGES = 24
_BYTES_PER_EDGE = 64  # of the indices that `_by_request` makes


def spmm(
    graph: Edges,
    x: ArrayLike,
    reduce: Reduction = "sum",
    *,
    weights: ArrayLike | bool | None = None,
    norm: Norm | None = None,
    out: Array | None = None,
    threads: int | None = None,
) -> Array:
    """Gives each node the sum, mean, minimum or maximum of its in-neighbours' rows.

    Args:
        graph: a graph, relation, partition, Subgraph or Block. A CSC partition gives its own rows; a Subgraph a row for
            each of `dst_nodes`; a Block takes a row for each of `src_nodes`. Otherwise rows are by global node number.
        x: float32 or float64, as an array, a memory map or node data. Node data that is read by request stays within
            its cache.
        reduce: how to join the messages `x[u]` of the edges u -> v.
        weights: True for the stored ones, or one per edge in the order of `to_coo`,
            or (edges, heads) for x of (nodes, heads, ...).
        norm: divide each message by its "src" node's out-degree, its "dst" node's in-degree, or the root of "both".
        out: a contiguous array or memory map to write to.
        threads: by default, one per core. They change no bit of the result.

    Returns:
        A row for each destination, with the dtype of `x`. A node without in-edges gets 0.

    Raises:
        UsageError: an array has the wrong shape or dtype.
        FormatError: the file is damaged.

    >>> from gformat.ops import Subgraph, spmm
    >>> spmm(Subgraph.from_coo([0, 1], [2, 2]), np.array([1.0, 5.0]), "mean")
    array([3.])
    """
    adjacency = as_adjacency(graph)
    features = source_features(adjacency, x)
    scaling = Scaling.of(adjacency, weights, norm, features.row_shape)
    return aggregate(adjacency, features, one_of("reduce", reduce, REDUCTIONS), scaling, out=out, threads=threads)


def source_features(adjacency: Adjacency, x: ArrayLike) -> Features:
    return Features(x, "x", adjacency.num_src, adjacency.exact_src, split=adjacency.rows_are_dst, may_request=True)


def aggregate(
    adjacency: Adjacency,
    x: Features,
    reduce: str,
    scaling: Scaling,
    *,
    backward: bool = False,
    out: Array | None = None,
    threads: int | None,
) -> Array:
    """`spmm` for checked arguments. With `backward`, messages go from destinations to sources."""
    receivers = adjacency.num_src if backward else adjacency.num_dst
    shape = (receivers, *x.row_shape)
    if out is None:
        out = adjacency.new_output(shape, x.dtype)
    elif not _can_hold(out, shape, x.dtype):
        raise UsageError(f"out must be a writable, contiguous array of {x.dtype} with the shape {shape}")
    elif isinstance(x.values, np.ndarray) and np.may_share_memory(out, x.values):
        raise UsageError("out must not overlap x")
    rows_receive = adjacency.rows_are_dst != backward
    if x.requested is not None:
        _by_request(adjacency, x.requested, reduce, scaling, out, threads)
    elif rows_receive:
        _Pull(adjacency, x, reduce, scaling, out).run(thread_count(threads))
    else:
        _push(adjacency, x, reduce, scaling, out, thread_count(threads))
    return out


def _can_hold(out: object, shape: tuple[int, ...], dtype: DType) -> bool:
    if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
        return False
    return out.flags.c_contiguous and out.flags.writeable


class _Hub(NamedTuple):
    """A long row, which the kernel takes as several short ones: its stretches."""

    row: int
    indptr: Array
    row_scales: Array | None
    out: Array


class _Pull:
    """Each task reduces some whole rows, or some stretches of a hub's row, which are joined at the end."""

    def __init__(self, adjacency: Adjacency, x: Features, reduce: str, scaling: Scaling, out: Array) -> None:
        self._adjacency = adjacency
        self._x = x
        self._reduce = reduce
        self._scaling = scaling
        self._out = out
        self._tiles = [(tile, x.bases + tile.start) for tile in x.tiles(scaling.heads)]
        self._hubs: list[_Hub] = []

    def run(self, threads: int) -> None:
        run_tasks(self._adjacency, self._tasks(task_edges(self._adjacency.num_edges, threads)), threads)
        for hub in self._hubs:
            total = _JOINS[self._reduce].reduce(hub.out, axis=0)
            if self._reduce == "mean":
                total /= self._x.dtype.type(hub.indptr[-1] - hub.indptr[0])
            self._out[hub.row] = total

    def _tasks(self, step: int) -> Iterator[Task]:
        """Also zeroes the rows between the pieces, which no task writes."""
        address = self._out.ctypes.data
        covered = 0
        for piece in self._adjacency.pieces():
            self._out[covered : piece.offset] = 0
            covered = piece.offset + piece.num_rows
            jobs = Jobs(self._adjacency, piece, self._scaling)
            target = address + piece.offset * self._x.stride
            dense_step = self._dense_step(piece)
            for first, stop in piece.row_ranges(step):
                yield self._task(jobs, target, dense_step, first_row=first, stop_row=stop, mode=_MODES[self._reduce])
            for row in piece.hubs:
                yield from self._hub_tasks(jobs, row)
        self._out[covered:] = 0

    def _dense_step(self, piece: Piece) -> int | None:
        """The sources in each range of `pull_dense`, where that kernel applies and is the faster one."""
        x = self._x
        is_plain_sum = self._reduce in ("sum", "mean") and self._scaling.is_none and len(x.bases) == 1
        num_src = self._adjacency.num_src
        size = num_src * x.stride
        if not is_plain_sum or piece.indices.itemsize != 4 or piece.hubs or size <= _MAX_RANGE_BYTES:
            return None
        ranges = min(size // _BEST_RANGE_BYTES, len(piece.indices) // piece.num_rows // _LEAST_RANGE_EDGES)
        if size > ranges * _MAX_RANGE_BYTES:
            return None
        return ceil_div(num_src, ranges)

    def _hub_tasks(self, jobs: Jobs, row: int) -> Iterator[Task]:
        piece = jobs.piece
        start, stop = piece.indptr[row : row + 2].tolist()
        if not 0 <= start < stop <= len(piece.indices):
            self._adjacency.check(BAD_INDPTR, piece)
        indptr = np.append(np.arange(start, stop, HUB_EDGES), stop)
        stretches = len(indptr) - 1
        row_scales = None
        if jobs.row_scales is not None:
            row_scales = np.full(stretches, jobs.row_scales[row])
        hub = _Hub(piece.offset + row, indptr, row_scales, np.empty((stretches, *self._x.row_shape), self._x.dtype))
        self._hubs.append(hub)
        mode = kernels.SUM if self._reduce == "mean" else _MODES[self._reduce]
        for first in range(0, stretches, _STRETCHES_PER_TASK):
            yield self._task(
                jobs,
                hub.out.ctypes.data,
                first_row=first,
                stop_row=min(first + _STRETCHES_PER_TASK, stretches),
                indptr=indptr.ctypes.data,
                indptr_width=indptr.itemsize,
                row_scales=address_or_zero(row_scales),
                mode=mode,
            )

    def _task(self, jobs: Jobs, target: int, dense_step: int | None = None, **fields: int) -> Task:
        x = self._x
        calls: list[Call] = []
        for tile, bases in self._tiles:
            out = target + tile.start
            job = jobs.make(tile.head, out=out, out_stride=x.stride, far_stride=x.stride, longest=HUB_EDGES, **fields)
            if dense_step:
                calls.append(partial(kernels.pull_dense, job, int(bases[0]), dense_step, x.like, tile.width))
            else:
                calls.append(partial(kernels.pull, job, x.bounds, bases, x.like, tile.width))
        return Task(jobs, calls)


def _push(adjacency: Adjacency, x: Features, reduce: str, scaling: Scaling, out: Array, threads: int) -> None:
    """Each thread owns a range of the output and reads all edges, so that every sum keeps its order."""
    out[...] = _NEUTRALS[reduce]
    if adjacency.num_edges <= TASK_EDGES:
        threads = 1
    cuts = np.linspace(0, len(out), threads + 1).astype(np.int64).tolist()
    reached = None
    if reduce in ("min", "max") and x.stride:  # without columns no kernel runs, so none has checked the indices
        reached = np.zeros(len(out), bool)
    for piece in adjacency.pieces():
        jobs = Jobs(adjacency, piece, scaling)
        tasks = [_push_task(jobs, x, reduce, scaling.heads, out, range(*owned)) for owned in pairwise(cuts)]
        run_tasks(adjacency, tasks, threads)
        if reached is not None:
            for start in range(0, len(piece.indices), TASK_EDGES):  # NumPy copies the indices to int64
                reached[piece.indices[start : start + TASK_EDGES]] = True
    if reached is not None:
        out[~reached] = 0
    if reduce == "mean":
        _divide_by_degrees(adjacency, out)


def _push_task(jobs: Jobs, x: Features, reduce: str, heads: int, out: Array, owned: range) -> Task:
    calls: list[Call] = []
    for tile in x.tiles(heads):
        job = jobs.make(
            tile.head,
            near=x.address(jobs.piece.offset) + tile.start,
            near_stride=x.stride,
            out=out.ctypes.data + tile.start,
            out_stride=x.stride,
            first_neighbor=owned.start,
            stop_neighbor=owned.stop,
            mode=_MODES[reduce],
        )
        calls.append(partial(kernels.push, job, x.like, tile.width))
    return Task(jobs, calls)


def _by_request(
    adjacency: Adjacency, x: StoredColumn, reduce: str, scaling: Scaling, out: Array, threads: int | None
) -> None:
    """Takes a window of edges at a time, as a small graph with a copy of only its sources' rows."""
    out[...] = 0
    reached = np.zeros(len(out), bool)
    step = max(WINDOW_BYTES // max(x.row_bytes, _BYTES_PER_EDGE), 1)
    for piece in adjacency.pieces():
        weights = None
        if scaling.stored_weights:
            weights = adjacency.stored_weights(piece)[:, None]
        elif scaling.weights is not None:
            weights = scaling.weights[piece.base :]
        for start, src, dst in _windows(adjacency, piece, step):
            sources, src = np.unique(src, return_inverse=True)
            receivers, dst = np.unique(dst, return_inverse=True)
            window = Listed(None, src, dst, len(sources), len(receivers))
            own = Scaling(
                weights=None if weights is None else window.sorted(weights[start : start + step]),
                src=None if scaling.src is None else scaling.src[sources],
                dst=None if scaling.dst is None else scaling.dst[receivers],
            )
            rows = Features(take(x, sources), "x", len(sources))
            result = aggregate(window, rows, "sum" if reduce == "mean" else reduce, own, threads=threads)
            again = reached[receivers]
            result[again] = _JOINS[reduce](out[receivers[again]], result[again])
            out[receivers] = result
            reached[receivers] = True
    if reduce == "mean":
        _divide_by_degrees(adjacency, out)


def _windows(adjacency: Adjacency, piece: Piece, step: int) -> Iterator[tuple[int, Array, Array]]:
    """The index of each window's first edge, and its checked sources and destinations."""
    if (piece.indptr[1:] < piece.indptr[:-1]).any():
        adjacency.check(BAD_INDPTR, piece)
    for start in range(0, len(piece.indices), step):
        neighbors = piece.indices[start : start + step]
        if neighbors.min() < 0 or neighbors.max() >= adjacency.num_neighbors:
            adjacency.check(BAD_INDEX, piece)
        edges = np.arange(start, start + len(neighbors), dtype=piece.indptr.dtype)
        rows = partition_of(piece.indptr, edges) + piece.offset
        yield (start, neighbors, rows) if adjacency.rows_are_dst else (start, rows, neighbors)


def _divide_by_degrees(adjacency: Adjacency, out: Array) -> None:
    degrees = np.maximum(adjacency.degrees("dst"), 1).astype(out.dtype)
    out /= np.expand_dims(degrees, tuple(range(1, out.ndim)))


def extreme_gradients(adjacency: Adjacency, x: Array, out: Array, grad: Array, scaling: Scaling) -> tuple[Array, Array]:
    """The gradients of x and of the weights, for "min" and "max"."""
    by_head = (scaling.heads, math.prod(x.shape[1:]) // scaling.heads)
    inputs = x.reshape(len(x), *by_head)
    outputs = out.reshape(len(out), *by_head)
    grad_out = grad.reshape(len(grad), *by_head).copy()
    grad_x = np.zeros_like(inputs)
    grad_weights = np.zeros((adjacency.num_edges, scaling.heads), x.dtype)
    for piece in adjacency.pieces():
        jobs = Jobs(adjacency, piece, scaling)
        for head in range(scaling.heads):
            arrays = Extremes(
                x=inputs[:, head],
                out=outputs[:, head],
                grad_out=grad_out[:, head],
                grad_x=grad_x[:, head],
                grad_weights=grad_weights[piece.base :, head],
            )
            status = route_extremes(jobs.make(head), adjacency.rows_are_dst, piece.offset, arrays)
            adjacency.check(status, piece)
    return grad_x.reshape(x.shape), adjacency.restored(grad_weights)
