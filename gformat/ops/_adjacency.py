"""A graph, partition, subgraph or block as the aggregation kernels take it: compressed rows, piece by piece."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._draws.tables import OrderedSet
from gformat._graph.layouts import Layout, Partition
from gformat._tasks.ordering import stable_order
from gformat.errors import UsageError
from gformat.ops._block import Block
from gformat.ops._pieces import Piece
from gformat.ops._rows import as_relation, is_mapped
from gformat.ops._subgraph import Subgraph


class Adjacency:
    """Sources are numbered as the features are, and destinations as the output is."""

    def __init__(self, graph: Any) -> None:
        self.order: Array | None = None  # for listed edges: the caller's edge at each of the kernels' places
        self._layout: Layout | None = None
        self._graph = graph
        self.exact_src = True  # otherwise the features need only reach the largest source
        if isinstance(graph, (Subgraph, Block)):
            self._from_list(graph)
            return
        layout = self._layout = graph._layout if isinstance(graph, Partition) else as_relation(graph).partitions
        relation, self.rows_are_dst = layout._relation, layout._name == "csc"
        self.num_src, self.num_dst, self.num_edges = relation._src.num_nodes, relation._dst.num_nodes, graph.num_edges
        if isinstance(graph, Partition) and self.rows_are_dst:
            self.num_dst = graph.num_nodes

    def _from_list(self, graph: Subgraph | Block) -> None:
        if isinstance(graph, Block):
            (src, dst), (self.num_src, self.num_dst) = graph.edge_index, graph.size
        else:
            if graph._live is not graph._list:
                raise UsageError("some edges are marked -1; filter without keep_shape, or use to_block()")
            count = graph._sides["src"].count
            src, dst = graph.src, OrderedSet().insert(graph.dst)
            self.num_src, self.num_dst = int(src.max(initial=-1)) + 1 if count is None else count, graph.num_dst_nodes
            self.exact_src = count is not None
        self.rows_are_dst, self.num_edges, self.order = True, len(src), stable_order(dst)
        indptr = np.append(0, np.bincount(dst, minlength=self.num_dst).cumsum())
        self._piece = Piece(0, self.num_dst, 0, indptr, src[self.order])

    @property
    def num_neighbors(self) -> int:
        return self.num_src if self.rows_are_dst else self.num_dst

    def pieces(self) -> Iterable[Piece]:
        """Those that have edges. Unless they are views, one at a time, so that a file is never inflated whole."""
        if (layout := self._layout) is None:
            return [self._piece] if self.num_edges else []
        if isinstance(self._graph, Partition):
            return self._pieces_of(layout, [Partition(layout, self._graph.number)])
        if (views := layout._parts.while_open.get(layout)) is None:
            pieces = self._pieces_of(layout, layout)
            if not (is_mapped(layout._indptr) and is_mapped(layout._indices)):
                return pieces
            views = layout._parts.while_open[layout] = list(pieces)
        return views

    def _pieces_of(self, layout: Layout, partitions: Iterable[Partition]) -> Iterator[Piece]:
        alone = isinstance(self._graph, Partition)
        for part in partitions:
            indptr, indices = part.indptr, part.indices
            if not len(indices):
                continue
            if indptr[0] != 0 or indptr[-1] != part.num_edges:
                raise layout._damaged("I1", part.number)
            offset = 0 if alone and self.rows_are_dst else part.offset
            base = 0 if alone else int(layout._starts[part.number])
            yield Piece(offset, part.num_nodes, base, indptr, indices, part.number)

    def stored_weights(self, piece: Piece) -> Array:
        owner = self._graph if self._layout is None or piece.partition is None else self._layout[piece.partition]
        weights = owner.weights
        if weights is None:
            raise UsageError("weights=True needs stored weights, and there are none")
        return weights if self.order is None else weights[self.order]

    def check(self, status: int, piece: Piece) -> None:
        if status:
            assert self._layout is not None and piece.partition is not None
            raise self._layout._damaged(f"I{status}", piece.partition)

    def degrees(self, side: str) -> Array:
        """Of the sources or destinations.

        A partition counts the edges of the whole graph, so that its results add up.
        """
        if self._layout is None:
            piece = self._piece
            return np.diff(piece.indptr) if side == "dst" else np.bincount(piece.indices, minlength=self.num_src)
        relation, graph = self._layout._relation, self._graph
        if side == "dst" and isinstance(graph, Partition) and self.rows_are_dst:
            return np.diff(graph.indptr).astype(np.int64)
        return relation.in_degrees() if side == "dst" else relation.out_degrees()

    def to_coo(self) -> tuple[Array, Array]:
        """In the caller's order of edges, and the numbering of the features and the output."""
        if self._layout is None:
            dst = np.repeat(np.arange(self.num_dst), np.diff(self._piece.indptr))
            return self.restored(self._piece.indices), self.restored(dst)
        src, dst = self._graph.to_coo()
        return src, dst - (self._graph.offset if isinstance(self._graph, Partition) and self.rows_are_dst else 0)

    def sorted(self, values: Array) -> Array:
        """Values per edge, in the kernels' order."""
        return np.ascontiguousarray(values if self.order is None else values[self.order])

    def restored(self, values: Array) -> Array:
        if self.order is None:
            return values
        result = np.empty_like(values)
        result[self.order] = values
        return result
