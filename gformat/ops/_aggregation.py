"""SpMM, SDDMM and edge softmax. None expands features to the edges, and no result depends on the threads."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._container.dtypes import CODES, Array, as_array, as_storable
from gformat._graph.nodes import NodeData
from gformat._jit.threads import thread_count, thread_map
from gformat._jit.vectors import lanes
from gformat.errors import UsageError, _choice
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency, Piece
from gformat.ops._draw_kernels import NONE
from gformat.ops._rows import addresses, is_mapped

REDUCTIONS = ("sum", "mean", "min", "max")
SOFTMAX = (kernels.TOP, kernels.EXP, kernels.NORMALIZE)  # its passes over the scores
HUB_EDGES = 1 << 16  # a longer row is summed in stretches of this length, which threads share
_TASK_EDGES, _TASK_ROWS = 1 << 18, 1 << 18
_LEAST_EDGES = 1 << 16  # fewer are not worth waking a thread for
_TILE_BYTES = 1024  # of features that fit the vector registers


class Features:
    """Rows of float32 or float64 in one array, or in the partitions of some node data."""

    def __init__(self, values: Any, name: str, rows: int, exact: bool = True, split: bool = True) -> None:
        column = values._column if isinstance(values, NodeData) else None
        if column is not None and split and is_mapped(column):
            for partition in np.flatnonzero(~column.available).tolist():
                column.array(partition)  # raises, unless it has no rows
            self.bounds, starts = column.starts.copy(), addresses(column)
        else:
            values = np.ascontiguousarray(as_array(values))
            self.bounds, starts = np.array([0, len(values)]), np.array([values.ctypes.data])
        if values.dtype not in (np.float32, np.float64):
            raise UsageError(f"{name} must be float32 or float64, but is {values.dtype}")
        if values.shape[0] < rows or (exact and values.shape[0] > rows):
            raise UsageError(f"{name} needs {rows} rows, one per node, but has the shape {values.shape}")
        self.values, self.dtype, self.row_shape = values, values.dtype, tuple(values.shape[1:])
        self.like = np.empty(0, self.dtype)
        self.stride = math.prod(self.row_shape) * self.dtype.itemsize
        self.bases = starts - self.bounds[:-1] * self.stride  # where row 0 would lie, by each partition

    def tiles(self, heads: int) -> Iterator[tuple[int, int, Any]]:
        """The head, byte offset and lanes of each tile of columns."""
        size = self.stride // max(heads, 1)
        for head in range(heads):
            for start in range(0, size, _TILE_BYTES):
                yield head, head * size + start, lanes(min(_TILE_BYTES, size - start) // self.dtype.itemsize)


@dataclass
class Scaling:
    """What multiplies each edge's message: its weight, per head, and a factor for each of its ends."""

    weights: Array | bool = False  # (edges, heads) in the kernels' order, or whether to take the stored ones
    src: Array | None = None
    dst: Array | None = None

    @staticmethod
    def of(adjacency: Adjacency, weights: Any, norm: str | None, row_shape: tuple[int, ...]) -> Scaling:
        scaling = Scaling(weights is True)
        if weights is not None and not isinstance(weights, bool):
            array = as_storable(weights, "the weights")
            if array.shape not in ((adjacency.num_edges,), (adjacency.num_edges, *row_shape[:1])):
                raise UsageError(
                    f"weights need a number for each of the {adjacency.num_edges} edges, "
                    f"or one per head too, but have the shape {array.shape}"
                )
            scaling.weights = adjacency.sorted(array if array.ndim == 2 else array[:, None])
        for side in (
            ("src", "dst") if _choice("norm", norm, (None, "src", "dst", "both")) == "both" else [norm] if norm else []
        ):
            setattr(scaling, side, np.maximum(adjacency.degrees(side), 1) ** (-0.5 if norm == "both" else -1.0))
        return scaling

    @property
    def heads(self) -> int:
        return 1 if isinstance(self.weights, bool) else self.weights.shape[1]

    def over(self, degrees: Array) -> Scaling:
        """The same, divided by each destination's degree."""
        return Scaling(self.weights, self.src, (1.0 if self.dst is None else self.dst) / np.maximum(degrees, 1))


class Jobs:
    """Makes the `job` tuples for one piece, and keeps alive what their addresses point to."""

    def __init__(self, adjacency: Adjacency, piece: Piece, scaling: Scaling) -> None:
        self.piece, self._scaling = piece, scaling
        near, far = (scaling.dst, scaling.src) if adjacency.rows_are_dst else (scaling.src, scaling.dst)
        self.row_scales = None if near is None else near[piece.offset :]
        self._fields = dict.fromkeys(kernels.FIELDS, 0) | {
            "indptr": piece.indptr.ctypes.data,
            "indptr_width": piece.indptr.itemsize,
            "indices": piece.indices.ctypes.data,
            "index_width": piece.indices.itemsize,
            "num_edges": len(piece.indices),
            "num_neighbors": adjacency.num_neighbors,
            "stop_row": piece.num_rows,
            "weight_code": NONE,
            "row_scales": 0 if self.row_scales is None else self.row_scales.ctypes.data,
            "neighbor_scales": 0 if far is None else far.ctypes.data,
        }
        self._weights = None
        if scaling.weights is not False:
            self._weights = (
                adjacency.stored_weights(piece) if scaling.weights is True else scaling.weights[piece.base :]
            )
            self._fields |= {"weight_code": CODES[self._weights.dtype.name], "weight_step": scaling.heads}

    def __call__(self, head: int = 0, **fields: int) -> tuple[int, ...]:
        weights = 0 if self._weights is None else self._weights.ctypes.data + head * self._weights.itemsize
        return tuple(map(int, (self._fields | {"weights": weights} | fields).values()))

    def rows_at(self, step: int) -> Array:
        """The row of every `step`-th edge."""
        indptr = self.piece.indptr
        edges = np.arange(0, len(self.piece.indices), step, dtype=indptr.dtype)
        return (indptr.searchsorted(edges, "right") - 1).clip(0, self.piece.num_rows - 1)

    def row_ranges(self) -> Iterator[tuple[int, int]]:
        """Cuts by edge count."""
        step, rows = min(max(len(self.piece.indices) // 4, _LEAST_EDGES), _TASK_EDGES), self.piece.num_rows
        return pairwise(sorted({*self.rows_at(step).tolist(), *range(0, rows, _TASK_ROWS), rows}))


def _run(adjacency: Adjacency, piece: Piece, tasks: list[Callable[[], int]], threads: int | None) -> None:
    statuses = list(thread_map(lambda task: task(), tasks, threads if len(tasks) > 1 else 1))
    adjacency.check(max(statuses, default=0), piece)


def _in_turn(calls: list[Callable[[], int]]) -> int:
    return max((call() for call in calls), default=0)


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
    weights: True for the stored ones, or one per edge in the order of `to_coo`, or (edges, heads) for x of (nodes,
        heads, ...).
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
    elif not isinstance(out, np.ndarray) or (out.shape, out.dtype, out.flags.c_contiguous, out.flags.writeable) != (
        shape,
        x.dtype,
        True,
        True,
    ):
        raise UsageError(f"out must be a writable, contiguous array of {x.dtype} with the shape {shape}")
    elif isinstance(x.values, np.ndarray) and np.may_share_memory(out, x.values):
        raise UsageError("out must not overlap x")
    if adjacency.rows_are_dst == backward:
        _push(adjacency, x, reduce, scaling, out, thread_count(threads))
        return out

    def tasks() -> Iterator[_Task]:
        """One stream over all partitions, so that no thread waits at the end of each."""
        done = 0
        for piece in (piece for piece in adjacency.pieces() if len(piece.indices)):
            out[done : piece.offset], done = 0, piece.offset + piece.num_rows
            yield from _pull(adjacency, Jobs(adjacency, piece, scaling), x, reduce, scaling.heads, out[piece.offset :])
        out[done:] = 0

    shared = thread_count(threads) if adjacency.num_edges > _LEAST_EDGES else 1
    for task, status in thread_map(lambda task: (task, _in_turn(task.calls)), tasks(), shared):
        adjacency.check(status, task.jobs.piece)
        task.finish()
    return out


@dataclass
class _Task:
    jobs: Jobs
    calls: list[Any]
    arrays: Any  # what else the calls' addresses point to
    finish: Callable[[], None] = lambda: None  # runs once this task and all before it are done


def _pull(adjacency: Adjacency, jobs: Jobs, x: Features, reduce: str, heads: int, out: Array) -> Iterator[_Task]:
    indptr, mode, tiles = jobs.piece.indptr, REDUCTIONS.index(reduce), list(x.tiles(heads))

    def task(target: Array, *arrays: Any, **fields: int) -> _Task:
        fields |= {"far_stride": x.stride, "out_stride": x.stride, "longest": HUB_EDGES}
        calls = [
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
    cuts = np.linspace(0, len(out), 1 + (threads if adjacency.num_edges > _TASK_EDGES else 1)).astype(np.int64)
    for piece in (piece for piece in adjacency.pieces() if len(piece.indices)):
        jobs, near = Jobs(adjacency, piece, scaling), int(x.bases[0]) + piece.offset * x.stride
        fields = {"near_stride": x.stride, "out_stride": x.stride, "mode": REDUCTIONS.index(reduce)}
        tasks: list[Any] = [
            partial(
                _in_turn,
                [
                    partial(
                        kernels.push,
                        jobs(head, near=near + at, out=out.ctypes.data + at, low=low, high=high, **fields),
                        x.like,
                        width,
                    )
                    for head, at, width in x.tiles(scaling.heads)
                ],
            )
            for low, high in pairwise(cuts.tolist())
        ]
        _run(adjacency, piece, tasks, threads)
        for start in range(0, len(piece.indices) if len(reached) and x.stride else 0, _TASK_EDGES):
            reached[piece.indices[start : start + _TASK_EDGES]] = True
    if reduce == "mean":
        out /= np.maximum(adjacency.degrees("dst"), 1).astype(x.dtype).reshape(-1, *[1] * len(x.row_shape))
    elif len(reached):
        out[~reached] = 0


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
    op = _choice("op", op, ("dot", "add", "sub", "mul"))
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
    for piece in (piece for piece in adjacency.pieces() if len(piece.indices)):
        jobs, tasks = Jobs(adjacency, piece, scaling), []
        rows = [0, *jobs.rows_at(_TASK_EDGES).tolist()[1:], piece.num_rows - 1]
        for number, (first, last) in enumerate(pairwise(rows)):
            fields = {
                "first_row": first,
                "stop_row": last + 1,
                "first_edge": number * _TASK_EDGES,
                "stop_edge": (number + 1) * _TASK_EDGES,
            }
            fields |= {"near_stride": near.stride, "far_stride": far.stride, "out_stride": stride, "mode": mode}
            calls: list[Any] = []
            for head, at, width in src.tiles(heads):
                target = out.ctypes.data + piece.base * stride + (head * out.itemsize if op == "dot" else at)
                job = jobs(near=int(near.bases[0]) + piece.offset * near.stride + at, out=target, **fields)
                calls.append(partial(kernels.pair, job, far.bounds, far.bases + at, src.like, width))
            tasks.append(partial(_in_turn, calls))
        _run(adjacency, piece, tasks, threads)  # type: ignore[arg-type]
    return adjacency.restored(out)


def edge_softmax(graph: Any, scores: Any, *, threads: int | None = None) -> Array:
    """Softmax over each node's in-edges.

    `scores` has a row per edge, in the order of `to_coo`, with one number or one per head.
    """
    return by_destination(Adjacency(graph), scores, SOFTMAX, threads)


def by_destination(adjacency: Adjacency, scores: Any, passes: tuple[int, ...], threads: int | None) -> Array:
    given = Features(scores, "scores", adjacency.num_edges).values
    values = adjacency.sorted(given).reshape(len(given), math.prod(given.shape[1:])).copy()
    tops, sums = (
        np.full((adjacency.num_dst, values.shape[1]), -np.inf, values.dtype),
        np.zeros((adjacency.num_dst, values.shape[1])),
    )
    for mode in passes:
        for piece in (piece for piece in adjacency.pieces() if len(piece.indices)):
            jobs = Jobs(adjacency, piece, Scaling())
            arguments = (adjacency.rows_are_dst, piece.offset, values[piece.base :], tops, sums)
            ranges = jobs.row_ranges() if adjacency.rows_are_dst else [(0, piece.num_rows)]
            tasks: list[Any] = [
                partial(kernels.per_destination, jobs(first_row=a, stop_row=b, mode=mode), *arguments)
                for a, b in ranges
            ]
            _run(adjacency, piece, tasks, threads)
    return adjacency.restored(values).reshape(given.shape)


def extreme_gradients(adjacency: Adjacency, x: Array, out: Array, grad: Array, scaling: Scaling) -> tuple[Array, Array]:
    """Those of x and of the weights, for "min" and "max"."""
    heads = scaling.heads
    x3, out3, grad3 = (
        array.reshape(len(array), heads, math.prod(x.shape[1:]) // heads) for array in (x, out, grad.copy())
    )
    grad_x, grad_weights = np.zeros_like(x3), np.zeros((adjacency.num_edges, heads), x.dtype)
    for piece in (piece for piece in adjacency.pieces() if len(piece.indices)):
        jobs = Jobs(adjacency, piece, scaling)
        for head in range(heads):
            arrays = (x3[:, head], out3[:, head], grad3[:, head], grad_x[:, head], grad_weights[piece.base :, head])
            adjacency.check(kernels.route_extremes(jobs(head), adjacency.rows_are_dst, piece.offset, *arrays), piece)
    return grad_x.reshape(x.shape), adjacency.restored(grad_weights)
