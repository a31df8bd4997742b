"""A graph, partition, subgraph or block as the aggregation kernels take it: compressed rows, piece by piece."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from gformat._draws.tables import OrderedSet
from gformat._graph.graph import Graph, as_relation
from gformat._graph.layouts import Partition
from gformat._graph.relations import Relation
from gformat._graph.views import store_of
from gformat._runtime.arrays import Array, DType, starts_of
from gformat._store.layouts import LayoutStore
from gformat._store.relations import PartitionStore, RelationStore
from gformat._tasks.ordering import stable_order
from gformat.errors import UsageError
from gformat.ops._block import Block
from gformat.ops._edge_sets import LAYOUT_OF_SIDE
from gformat.ops._outputs import aligned_empty, recycled_empty
from gformat.ops._pieces import Piece
from gformat.ops._subgraph import Subgraph

Edges = Graph | Relation | Partition | Subgraph | Block  # what aggregation runs over

_NO_WEIGHTS = "weights=True needs stored weights, and there are none"


def as_adjacency(graph: object) -> Adjacency:
    """The adjacency of what a caller gave."""
    if isinstance(graph, Block):
        src, dst = graph.edge_index
        return Listed(graph, src, dst, *graph.size)
    if isinstance(graph, Subgraph):
        return _of_subgraph(graph)
    if isinstance(graph, Partition):
        return _OnePartition(store_of(graph))
    return _WholeRelation(as_relation(graph))


def _of_subgraph(graph: Subgraph) -> Adjacency:
    if (graph.src < 0).any() or (graph.dst < 0).any():
        raise UsageError("some edges are marked -1; filter without keep_shape, or use to_block()")
    count = store_of(graph).sides["src"].count
    num_src = count
    if num_src is None:
        num_src = int(graph.src.max(initial=-1)) + 1
    adjacency = Listed(graph, graph.src, OrderedSet().insert(graph.dst), num_src, graph.num_dst_nodes)
    adjacency.exact_src = count is not None
    return adjacency


class Adjacency(ABC):
    """Sources are numbered as the features are, and destinations as the output is."""

    num_src: int
    num_dst: int
    num_edges: int
    rows_are_dst: bool
    exact_src = True  # otherwise the features need only reach the largest source

    @property
    def num_neighbors(self) -> int:
        if self.rows_are_dst:
            return self.num_src
        return self.num_dst

    @abstractmethod
    def pieces(self) -> Iterable[Piece]:
        """Those that have edges."""

    @abstractmethod
    def stored_weights(self, piece: Piece) -> Array:
        """In the kernels' order."""

    @abstractmethod
    def check(self, status: int, piece: Piece) -> None:
        """Raises if a kernel's status is the number of a broken rule."""

    @abstractmethod
    def degrees(self, side: str) -> Array:
        """Of the "src" or "dst" nodes."""

    @abstractmethod
    def to_coo(self) -> tuple[Array, Array]:
        """In the caller's order of edges, and the numbering of the features and the output."""

    def new_output(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """Room for a result, all of which must be written."""
        return aligned_empty(shape, dtype)

    def sorted(self, values: Array) -> Array:
        """Values per edge, in the kernels' order."""
        return np.ascontiguousarray(values)

    def restored(self, values: Array) -> Array:
        """Values per edge, back in the caller's order."""
        return values


class Listed(Adjacency):
    """Edges in memory, which it sorts by destination."""

    def __init__(self, owner: Block | Subgraph | None, src: Array, dst: Array, num_src: int, num_dst: int) -> None:
        self.num_src = num_src
        self.num_dst = num_dst
        self.num_edges = len(src)
        self.rows_are_dst = True
        self._owner = owner
        self._order = stable_order(dst)  # the caller's edges, in the kernels' order
        self._piece = Piece(0, num_dst, 0, starts_of(np.bincount(dst, minlength=num_dst)), src[self._order])

    def pieces(self) -> Iterable[Piece]:
        if not self.num_edges:
            return []
        return [self._piece]

    def stored_weights(self, piece: Piece) -> Array:
        if self._owner is None or self._owner.weights is None:
            raise UsageError(_NO_WEIGHTS)
        return self._owner.weights[self._order]

    def check(self, status: int, piece: Piece) -> None:
        assert not status

    def degrees(self, side: str) -> Array:
        if side == "dst":
            return np.diff(self._piece.indptr)
        return np.bincount(self._piece.indices, minlength=self.num_src)

    def to_coo(self) -> tuple[Array, Array]:
        dst = np.repeat(np.arange(self.num_dst), self.degrees("dst"))
        return self.restored(self._piece.indices), self.restored(dst)

    def sorted(self, values: Array) -> Array:
        return np.ascontiguousarray(values[self._order])

    def restored(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self._order] = values
        return result


class _WholeRelation(Adjacency):
    def __init__(self, relation: RelationStore, layout: LayoutStore | None = None) -> None:
        self._relation = relation
        self._layout = layout or relation.primary
        self.num_src = relation.src.num_nodes
        self.num_dst = relation.dst.num_nodes
        self.num_edges = relation.num_edges
        self.rows_are_dst = self._layout.name == "csc"

    def pieces(self) -> Iterable[Piece]:
        """Unless they are views, one at a time, so that a file is never inflated whole."""
        layout = self._layout
        if layout.indptr.mappable and layout.indices.mappable:
            return layout.parts.kept((layout.key, "pieces"), lambda: list(self._each_piece()))
        return self._each_piece()

    def _each_piece(self) -> Iterator[Piece]:
        for number in range(len(self._layout.partition_edges)):
            partition = PartitionStore(self._relation, self._layout.name, number)
            if partition.num_edges:
                yield _piece(partition, partition.offset, int(self._layout.starts[number]))

    def stored_weights(self, piece: Piece) -> Array:
        if self._layout.weights is None:
            raise UsageError(_NO_WEIGHTS)
        assert piece.partition is not None
        return self._layout.weights.whole(piece.partition)

    def check(self, status: int, piece: Piece) -> None:
        if status:
            raise self._layout.damaged(f"I{status}", piece.partition)

    def degrees(self, side: str) -> Array:
        return self._relation.degrees(LAYOUT_OF_SIDE[side])

    def to_coo(self) -> tuple[Array, Array]:
        return self._layout.coo(0, self.num_edges)

    def new_output(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return recycled_empty(self._layout.parts, shape, dtype)


class _OnePartition(_WholeRelation):
    """In CSC, its output has only its own rows. Its degrees are those in the whole graph, so that results add up."""

    def __init__(self, partition: PartitionStore) -> None:
        super().__init__(partition.relation, partition.layout)
        self._partition = partition
        self.num_edges = partition.num_edges
        self._first_dst = 0  # the node of the output's first row
        if self.rows_are_dst:
            self.num_dst = partition.num_nodes
            self._first_dst = partition.offset

    def pieces(self) -> Iterable[Piece]:
        if not self.num_edges:
            return []
        # A record of its own, so that the caller's partition does not hold on to what is inflated here.
        partition = PartitionStore(self._relation, self._layout.name, self._partition.number)
        return [_piece(partition, partition.offset - self._first_dst, 0)]

    def degrees(self, side: str) -> Array:
        if side == "dst" and self.rows_are_dst:
            return np.diff(self._partition.indptr()).astype(np.int64)
        return super().degrees(side)

    def to_coo(self) -> tuple[Array, Array]:
        src, dst = self._partition.coo()
        return src, dst - self._first_dst


def _piece(partition: PartitionStore, offset: int, base: int) -> Piece:
    indptr = partition.indptr()
    if indptr[0] != 0 or indptr[-1] != partition.num_edges:
        raise partition.layout.damaged("I1", partition.number)
    return Piece(offset, partition.num_nodes, base, indptr, partition.whole(partition.layout.indices), partition.number)
