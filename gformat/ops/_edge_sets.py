"""The two forms that a subgraph's edges take: listed one by one, or still in the file as whole rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array, as_array, as_numbers, as_selection
from gformat._container.header import MAX_NODES
from gformat._draws.edges import draw_edges
from gformat._graph.layouts import Layout
from gformat._graph.nodes import NodeType
from gformat.ops._rows import Rows, take

Column = Callable[[Array], Array]  # the rows at some positions


@dataclass(frozen=True)
class Side:
    """The nodes that one end of the edges comes from."""

    name: str
    count: int | None  # None where arrays came without one
    data: Mapping[str, Column] = field(default_factory=dict)

    @staticmethod
    def of(node_type: NodeType) -> Side:
        return Side(node_type.name, node_type.num_nodes, {k: partial(take, c) for k, c in node_type._data.items()})

    def numbers(self, nodes: Any) -> Array:
        return as_numbers(nodes, MAX_NODES if self.count is None else self.count)

    def selection(self, nodes: Any) -> Array:
        given = as_array(nodes)
        return (
            as_selection(given, len(given) if self.count is None else self.count)
            if given.dtype == bool
            else self.numbers(given)
        )


@dataclass(frozen=True)
class EdgeColumns:
    """What is stored per edge, by position."""

    ids: Column | None
    weights: Column | None
    data: Mapping[str, Column]

    @staticmethod
    def of(layout: Layout) -> EdgeColumns:
        ids, weights = (None if c is None else partial(take, c) for c in (layout._edge_ids, layout._weights))
        return EdgeColumns(ids, weights, {name: partial(take, column) for name, column in layout._data.items()})


@dataclass(frozen=True)
class ListedEdges:
    src: Array
    dst: Array
    positions: Array
    columns: EdgeColumns
    owners: Array | None = None

    def take(self, chosen: Array) -> ListedEdges:
        """The edges of a mask, or at some places."""
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        owners = None if self.owners is None else self.owners[chosen]
        return replace(
            self, src=self.src[chosen], dst=self.dst[chosen], positions=self.positions[chosen], owners=owners
        )


@dataclass(frozen=True)
class FileRows:
    """Whole rows of a layout, whose edges have not been read. With `owned`, each edge knows its row's number."""

    rows: Rows
    owned: bool = False

    @property
    def side(self) -> str:
        return row_side(self.rows.layout)

    def listed(self, rows: Array | None = None, picks: Array | None = None) -> ListedEdges:
        """Some of the edges, or all."""
        if rows is None or picks is None:
            rows, picks = draw_edges(0, self.rows.nodes, self.rows.degrees, -1, False)
        ends = (self.rows.nodes[rows], self.rows.neighbors(rows, picks))[:: 1 if self.side == "src" else -1]
        columns = EdgeColumns.of(self.rows.layout)
        return ListedEdges(ends[0], ends[1], self.rows.positions(rows, picks), columns, rows if self.owned else None)


def row_side(layout: Layout) -> str:
    return "dst" if layout._name == "csc" else "src"


def scan(layout: Layout, keep: Callable[[ListedEdges], Array] | None) -> ListedEdges:
    """One pass over a layout that holds only the edges that it keeps."""
    columns, empty = EdgeColumns.of(layout), np.zeros(0, np.int64)
    kept, count = [ListedEdges(empty, empty, empty, columns)], layout._relation.num_edges
    for start in range(0, count, 1 << 20):
        stop = min(start + (1 << 20), count)
        window = ListedEdges(*layout._coo(start, stop), np.arange(start, stop), columns)
        kept.append(window if keep is None else window.take(keep(window)))
    src, dst, positions = (
        np.concatenate([getattr(part, name) for part in kept]) for name in ("src", "dst", "positions")
    )
    return ListedEdges(src, dst, positions, columns)
