"""Finds the edges of some nodes in either direction, also in one whose layout is not stored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gformat._container.header import LAYOUTS
from gformat._container.stored_array import WINDOW
from gformat._rows.lookups import look_up
from gformat._runtime.arrays import Array, starts_of
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.retired import is_among


class Found(NamedTuple):
    """Some edges of the nodes that were asked for."""

    positions: Array  # in `Side.layout`
    nodes: Array
    neighbors: Array


class Side(NamedTuple):
    """A relation as one of its endpoints sees it: "in" from the destinations, and "out" from the sources."""

    relation: RelationStore
    direction: str

    @property
    def own(self) -> NodeTypeStore:
        return self.relation.dst if self.direction == "in" else self.relation.src

    @property
    def other(self) -> NodeTypeStore:
        return self.relation.src if self.direction == "in" else self.relation.dst

    @property
    def is_stored(self) -> bool:
        """Whether a node's edges lie in one row. If not, finding them takes a pass over all edges."""
        return LAYOUTS[self.direction] in self.relation.layouts

    @property
    def layout(self) -> LayoutStore:
        """The one in which the edges are looked for."""
        if self.is_stored:
            return self.relation.layout(LAYOUTS[self.direction])
        return self.relation.primary

    def edges(self, nodes: Array, limit: int | None = None) -> Iterator[Found]:
        """The edges of some ascending nodes, in stored order, a window at a time. `limit` is the most for each node."""
        if not len(nodes):
            return iter(())
        if self.is_stored:
            return _from_rows(self.layout, nodes, limit)
        windows = _from_pass(self.layout, nodes)
        if limit is None:
            return windows
        return _limited(windows, nodes, limit)


def _from_rows(layout: LayoutStore, nodes: Array, limit: int | None) -> Iterator[Found]:
    if layout.sparse_rows is not None and layout.num_edges < len(nodes) and layout.parts.present.all():
        with_edges, _ = layout.row_runs(0, layout.num_edges)  # so each of many small relations costs only its own size
        nodes = with_edges[is_among(nodes, with_edges)]
    partitions, starts, degrees = layout.extents(nodes, look_up)
    if limit is not None:
        degrees = np.minimum(degrees, limit)
    firsts = starts_of(degrees)  # the edges of all rows are counted through
    shifts = layout.starts[partitions] + starts - firsts[:-1]
    total = int(firsts[-1])
    for start in range(0, total, WINDOW):
        counted = np.arange(start, min(start + WINDOW, total))
        rows = firsts.searchsorted(counted, "right") - 1
        positions = counted + shifts[rows]
        neighbors = layout.checked_indices(look_up(layout.indices, positions))
        yield Found(positions, nodes[rows], neighbors.astype(np.int64))


def _from_pass(layout: LayoutStore, nodes: Array) -> Iterator[Found]:
    for start in range(0, layout.num_edges, WINDOW):
        stop = min(start + WINDOW, layout.num_edges)
        indices = layout.checked_indices(layout.indices.read(start, stop)).astype(np.int64, copy=False)
        hits = np.flatnonzero(is_among(nodes, indices))
        if len(hits):
            yield Found(start + hits, indices[hits], layout.row_nodes(start, stop)[hits])


def _limited(windows: Iterator[Found], nodes: Array, limit: int) -> Iterator[Found]:
    seen = np.zeros(len(nodes), np.int64)
    for found in windows:
        owners = nodes.searchsorted(found.nodes)
        order = owners.argsort(kind="stable")
        sorted_owners = owners[order]
        earlier_in_window = np.arange(len(order)) - sorted_owners.searchsorted(sorted_owners)
        kept = np.sort(order[seen[sorted_owners] + earlier_in_window < limit])
        np.add.at(seen, owners, 1)
        yield Found(found.positions[kept], found.nodes[kept], found.neighbors[kept])
