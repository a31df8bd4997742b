"""What the aggregation kernels are given: features, scaling factors, and tasks whose `job` tuples point to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array, as_array
from gformat._container.dtypes import CODES, as_storable
from gformat._graph.nodes import NodeData
from gformat._jit.threads import thread_each
from gformat._jit.vectors import lanes
from gformat._rows.number_kernels import NONE
from gformat.errors import UsageError
from gformat.ops import _aggregation_kernels as kernels
from gformat.ops._adjacency import Adjacency
from gformat.ops._pieces import LEAST_EDGES, Piece
from gformat.ops._rows import addresses, is_mapped

_TILE_BYTES = 1024  # of features that fit the vector registers

Call = Callable[[], int]  # of a kernel, which returns 0 or the number of a broken rule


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
        power = -0.5 if one_of("norm", norm, (None, "src", "dst", "both")) == "both" else -1.0
        if norm in ("src", "both"):
            scaling.src = np.maximum(adjacency.degrees("src"), 1) ** power
        if norm in ("dst", "both"):
            scaling.dst = np.maximum(adjacency.degrees("dst"), 1) ** power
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
        self.piece, self._scaling = piece, scaling  # the scaling holds arrays that the jobs point to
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


class Task(NamedTuple):
    """Kernel calls that one thread makes in turn."""

    jobs: Jobs
    calls: list[Call]


def run_tasks(adjacency: Adjacency, tasks: Iterable[Task], threads: int | None) -> None:
    """In any order, so no two may write to the same place."""

    def run(task: Task) -> None:
        for call in task.calls:
            adjacency.check(call(), task.jobs.piece)

    thread_each(run, tasks, threads, 1 + adjacency.num_edges // LEAST_EDGES)
