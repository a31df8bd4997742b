"""What the aggregation kernels are given: features, scaling factors, and tasks whose jobs point to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gformat._container.dtypes import CODES, as_storable
from gformat._container.stored_array import WINDOW_BYTES
from gformat._graph.nodes import NodeData
from gformat._graph.views import store_of
from gformat._rows.mapped import address_table
from gformat._rows.number_kernels import NONE
from gformat._rows.planning import choice_of
from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.threads import thread_each
from gformat._runtime.vectors import lanes
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.ops._adjacency import Adjacency
from gformat.ops._job_kernels import Job
from gformat.ops._pieces import LEAST_EDGES, Piece

_TILE_BYTES = 1024  # of features that fit the vector registers

Call = Callable[[], int]  # of a kernel, which returns 0 or the number of a broken rule


class Features:
    """Rows of float32 or float64 in one array, or in the partitions of some node data."""

    def __init__(
        self, values: Any, name: str, rows: int, exact: bool = True, split: bool = True, may_request: bool = False
    ) -> None:
        """Without `exact` there may be more than `rows` rows. Without `split`, node data is joined into one array.

        With `may_request`, node data that is not mapped and outgrows its cache has no addresses, but is `requested`.
        """
        self.requested: StoredColumn | None = None
        if may_request and isinstance(values, NodeData) and _outgrows_cache(store_of(values)):
            self.requested = store_of(values)
            self.bounds = np.array([0, len(values)])
            addresses = np.zeros(1, np.int64)
        elif split and isinstance(values, NodeData) and store_of(values).mappable:
            column = store_of(values)
            for partition in np.flatnonzero(~column.available).tolist():
                column.array(partition)  # raises, unless it has no rows
            self._table = address_table(column)  # keeps the map alive
            self.bounds = column.starts.copy()
            addresses = self._table.addresses
        else:
            values = np.ascontiguousarray(as_array(values))
            self.bounds = np.array([0, len(values)])
            addresses = np.array([values.ctypes.data])
        if values.dtype not in (np.float32, np.float64):
            raise UsageError(f"{name} must be float32 or float64, but is {values.dtype}")
        if values.shape[0] < rows or (exact and values.shape[0] > rows):
            raise UsageError(f"{name} needs {rows} rows, one per node, but has the shape {values.shape}")
        self.values = values
        self.dtype = values.dtype
        self.row_shape = tuple(values.shape[1:])
        self.like = np.empty(0, self.dtype)
        self.stride = math.prod(self.row_shape) * self.dtype.itemsize
        self.bases = addresses - self.bounds[:-1] * self.stride  # where row 0 would lie, by each partition

    def held(self) -> Features:
        """With addresses, which takes a copy of those that are `requested`."""
        if self.requested is None:
            return self
        return Features(self.values, "x", 0, exact=False)

    def tiles(self, heads: int) -> list[Tile]:
        """Cuts a row into equal heads, and each head into tiles."""
        head_bytes = self.stride // max(heads, 1)
        tiles = []
        for head in range(heads):
            for start in range(0, head_bytes, _TILE_BYTES):
                columns = min(_TILE_BYTES, head_bytes - start) // self.dtype.itemsize
                tiles.append(Tile(head, head * head_bytes + start, lanes(columns)))
        return tiles

    def address(self, row: int) -> int:
        """Where a row lies, for features in one array."""
        return int(self.bases[0]) + row * self.stride


def _outgrows_cache(column: StoredColumn) -> bool:
    size = len(column) * column.row_bytes
    return not column.mappable and size > WINDOW_BYTES and size > choice_of(column).cache_bytes


class Tile(NamedTuple):
    """Columns of the features that one kernel call works on."""

    head: int
    start: int  # bytes into a row
    width: Any  # the number of columns, as `lanes` gives it


@dataclass
class Scaling:
    """What multiplies each edge's message: its weight, per head, and a factor for each of its endpoints."""

    stored_weights: bool = False
    weights: Array | None = None  # (edges, heads), in the kernels' order
    src: Array | None = None
    dst: Array | None = None

    @staticmethod
    def of(
        adjacency: Adjacency, weights: ArrayLike | bool | None, norm: str | None, row_shape: tuple[int, ...]
    ) -> Scaling:
        """Checks the arguments of `spmm`."""
        scaling = Scaling(stored_weights=weights is True)
        if weights is not None and not isinstance(weights, bool):
            scaling.weights = _weights_per_head(adjacency, weights, row_shape)
        one_of("norm", norm, (None, "src", "dst", "both"))
        power = -0.5 if norm == "both" else -1.0
        if norm in ("src", "both"):
            scaling.src = np.maximum(adjacency.degrees("src"), 1) ** power
        if norm in ("dst", "both"):
            scaling.dst = np.maximum(adjacency.degrees("dst"), 1) ** power
        return scaling

    @property
    def heads(self) -> int:
        if self.weights is None:
            return 1
        return self.weights.shape[1]

    @property
    def is_none(self) -> bool:
        return not self.stored_weights and self.weights is None and self.src is None and self.dst is None

    def divided_by(self, degrees: Array) -> Scaling:
        """The same, divided by each destination's degree."""
        factors = 1.0 if self.dst is None else self.dst
        return replace(self, dst=factors / np.maximum(degrees, 1))


def _weights_per_head(adjacency: Adjacency, weights: ArrayLike, row_shape: tuple[int, ...]) -> Array:
    array = as_storable(weights, "the weights")
    per_edge = (adjacency.num_edges,)
    if array.shape == per_edge:
        return adjacency.sorted(array[:, None])
    if array.shape == per_edge + row_shape[:1]:
        return adjacency.sorted(array)
    raise UsageError(
        f"weights need a number for each of the {adjacency.num_edges} edges, "
        f"or one per head too, but have the shape {array.shape}"
    )


def address_or_zero(array: Array | None) -> int:
    if array is None:
        return 0
    return array.ctypes.data


class Jobs:
    """Makes the jobs for one piece, and keeps alive what their addresses point to."""

    def __init__(self, adjacency: Adjacency, piece: Piece, scaling: Scaling) -> None:
        self.piece = piece
        if adjacency.rows_are_dst:
            self.row_scales = scaling.dst
            self._neighbor_scales = scaling.src
        else:
            self.row_scales = scaling.src
            self._neighbor_scales = scaling.dst
        if self.row_scales is not None:
            self.row_scales = self.row_scales[piece.offset :]

        self._weights = None
        if scaling.stored_weights:
            self._weights = adjacency.stored_weights(piece)
        elif scaling.weights is not None:
            self._weights = scaling.weights[piece.base :]

        self._whole = Job(
            indptr=piece.indptr.ctypes.data,
            indptr_width=piece.indptr.itemsize,
            indices=piece.indices.ctypes.data,
            index_width=piece.indices.itemsize,
            num_edges=len(piece.indices),
            num_neighbors=adjacency.num_neighbors,
            stop_row=piece.num_rows,
            weights=address_or_zero(self._weights),
            weight_code=NONE if self._weights is None else CODES[self._weights.dtype.name],
            weight_step=scaling.heads,
            row_scales=address_or_zero(self.row_scales),
            neighbor_scales=address_or_zero(self._neighbor_scales),
        )

    def make(self, head: int = 0, **fields: int) -> Job:
        """The job for the whole piece with one head's weights, but for the given fields."""
        if head and self._weights is not None:
            fields["weights"] = self._whole.weights + head * self._weights.itemsize
        return self._whole._replace(**fields)


class Task(NamedTuple):
    """Kernel calls that one thread makes in turn."""

    jobs: Jobs
    calls: list[Call]


def run_tasks(adjacency: Adjacency, tasks: Iterable[Task], threads: int | None) -> None:
    """Runs tasks in any order, so no two may write to the same address."""

    def run(task: Task) -> None:
        for call in task.calls:
            adjacency.check(call(), task.jobs.piece)

    thread_each(run, tasks, threads, 1 + adjacency.num_edges // LEAST_EDGES)
