"""What a subgraph holds. Its edges are a whole relation, whole rows that are still in the file, or a list."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gformat._container.header import MAX_NODES
from gformat._draws.edges import draw_edges
from gformat._graph.views import LazyMapping
from gformat._rows.rows import Rows, take
from gformat._runtime.allocation import Recycler, join_int64, take_int64
from gformat._runtime.arrays import Array, ArrayLike, as_array, as_numbers, as_selection
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore

Column = Callable[[Array], Array]  # the rows at some positions

LAYOUT_OF_SIDE = {"dst": "csc", "src": "csr"}  # the layout whose rows are that side's nodes
_SCAN_EDGES = 1 << 20


@dataclass(frozen=True)
class Side:
    """The nodes that one endpoint of the edges comes from."""

    name: str
    count: int | None  # None where arrays came without one
    data: Mapping[str, Column] = field(default_factory=dict)
    origin: NodeTypeStore | None = None  # where the data is a file's

    def __reduce__(self) -> tuple[Any, ...]:
        """A file's columns hold its maps, so they are found again from the node type."""
        if self.origin is None:
            return Side, (self.name, self.count, self.data)
        return Side.of, (self.origin,)

    @staticmethod
    def of(node_type: NodeTypeStore) -> Side:
        return Side(node_type.name, node_type.num_nodes, _readers(node_type.data), node_type)

    def numbers(self, nodes: ArrayLike) -> Array:
        if self.count is None:
            return as_numbers(nodes, MAX_NODES)
        return as_numbers(nodes, self.count)

    def selection(self, nodes: ArrayLike) -> Array:
        """The nodes that a list of numbers or a mask stands for."""
        given = as_array(nodes)
        if given.dtype != bool:
            return self.numbers(given)
        if self.count is None:
            return as_selection(given, len(given))
        return as_selection(given, self.count)


@dataclass(frozen=True)
class EdgeColumns:
    """What is stored per edge, by position."""

    ids: Column | None
    weights: Column | None
    data: Mapping[str, Column]
    origin: LayoutStore | None = None  # where the columns are a file's

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin is None:
            return EdgeColumns, (self.ids, self.weights, self.data)
        return EdgeColumns.of, (self.origin,)

    @staticmethod
    def of(layout: LayoutStore) -> EdgeColumns:
        return EdgeColumns(_reader(layout.edge_ids), _reader(layout.weights), _readers(layout.data), layout)


def _reader(column: StoredColumn | None) -> Column | None:
    if column is None:
        return None
    return partial(take, column)


def _readers(columns: Mapping[str, StoredColumn]) -> dict[str, Column]:
    return {name: partial(take, column) for name, column in columns.items()}


@dataclass(frozen=True)
class ListedEdges:
    src: Array
    dst: Array
    positions: Array
    columns: EdgeColumns
    owners: Array | None = None

    def endpoints(self, side: str) -> Array:
        if side == "src":
            return self.src
        return self.dst

    def take(self, chosen: Array) -> ListedEdges:
        """The edges of a mask, or at some indices."""
        if chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        taken = ListedEdges(self.src[chosen], self.dst[chosen], self.positions[chosen], self.columns)
        if self.owners is None:
            return taken
        return replace(taken, owners=self.owners[chosen])


@dataclass(frozen=True)
class FileRows:
    """Whole rows of a layout, whose edges have not been read. With `owned`, each edge knows its row's number."""

    rows: Rows
    owned: bool = False

    def are_rows_of(self, side: str) -> bool:
        return self.rows.layout.name == LAYOUT_OF_SIDE[side]

    def listed(self, rows: Array, offsets: Array) -> ListedEdges:
        """Some of the edges."""
        layout = self.rows.layout
        src, dst = layout.as_src_dst(take_int64(self.rows.nodes, rows), self.rows.neighbors(rows, offsets))
        edges = ListedEdges(src, dst, self.rows.positions(rows, offsets), EdgeColumns.of(layout))
        if self.owned:
            return replace(edges, owners=rows)
        return edges


@dataclass(frozen=True)
class EdgeSet:
    """The record behind a `Subgraph`."""

    sides: Mapping[str, Side]
    edges: RelationStore | FileRows | ListedEdges

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the edges that were read, which may be all of a file's."""
        return EdgeSet, (self.sides, self.edges)

    @property
    def num_edges(self) -> int:
        if isinstance(self.edges, RelationStore):
            return self.edges.num_edges
        if isinstance(self.edges, FileRows):
            return int(self.edges.rows.degrees.sum())
        return len(self.edges.src)

    @property
    def has_weights(self) -> bool:
        if isinstance(self.edges, RelationStore):
            return self.edges.primary.weights is not None
        if isinstance(self.edges, FileRows):
            return self.edges.rows.layout.weights is not None
        return self.edges.columns.weights is not None

    @property
    def has_one_type(self) -> bool:
        return self.sides["src"].name == self.sides["dst"].name

    def recycling(self) -> AbstractContextManager[None]:
        """Meanwhile, large arrays take the memory of the graph's earlier ones, which spares their page faults."""
        origin = self.sides["dst"].origin
        if origin is None or origin.parts.closed:
            return nullcontext()
        return origin.parts.kept("recycler", Recycler).in_use()

    @cached_property
    def listed(self) -> ListedEdges:
        """All of the edges, which this reads."""
        if isinstance(self.edges, RelationStore):
            return _scan(self.edges.primary, None)
        if isinstance(self.edges, FileRows):
            rows = self.edges.rows
            return self.edges.listed(*draw_edges(0, rows.nodes, rows.degrees, -1, False))
        return self.edges

    @cached_property
    def live(self) -> ListedEdges:
        """Without the edges that `keep_shape` marked. Where there are none, it is `listed` itself."""
        edges = self.listed
        if min(edges.src.min(initial=0), edges.dst.min(initial=0)) >= 0:
            return edges
        return edges.take((edges.src >= 0) & (edges.dst >= 0))

    @cached_property
    def edge_ids(self) -> Array | None:
        """The id of each listed edge, with -1 for those that `keep_shape` marked."""
        edges = self.listed
        if edges.columns.ids is None:
            return None
        with self.recycling():
            ids = join_int64([edges.columns.ids(edges.positions)])
        if edges is self.live:
            return ids
        return np.where((edges.src < 0) | (edges.dst < 0), -1, ids)

    @cached_property
    def weights(self) -> Array | None:
        edges = self.listed
        if edges.columns.weights is None:
            return None
        return edges.columns.weights(edges.positions)

    @property
    def edge_data(self) -> Mapping[str, Array]:
        edges = self.listed
        return LazyMapping("edge data", edges.columns.data, lambda name: edges.columns.data[name](edges.positions))

    def filtered(self, keep: Callable[[ListedEdges], Array]) -> ListedEdges:
        """The live edges that a function marks."""
        if isinstance(self.edges, RelationStore):
            return _scan(self.edges.primary, keep)
        return self.live.take(keep(self.live))

    def stored_layout(self, side: str) -> LayoutStore | None:
        """The layout whose rows are that side's nodes, while this is still a whole relation that has it."""
        name = LAYOUT_OF_SIDE[side]
        if isinstance(self.edges, RelationStore) and name in self.edges.layouts:
            return self.edges.layout(name)
        return None


def _scan(layout: LayoutStore, keep: Callable[[ListedEdges], Array] | None) -> ListedEdges:
    """One pass over a layout that holds only the edges that it keeps."""
    columns = EdgeColumns.of(layout)
    empty = np.zeros(0, np.int64)
    kept = [ListedEdges(empty, empty, empty, columns)]
    for start in range(0, layout.num_edges, _SCAN_EDGES):
        stop = min(start + _SCAN_EDGES, layout.num_edges)
        src, dst = layout.coo(start, stop)
        window = ListedEdges(src, dst, np.arange(start, stop), columns)
        if keep is not None:
            window = window.take(keep(window))
        kept.append(window)
    src = np.concatenate([window.src for window in kept])
    dst = np.concatenate([window.dst for window in kept])
    positions = np.concatenate([window.positions for window in kept])
    return ListedEdges(src, dst, positions, columns)
