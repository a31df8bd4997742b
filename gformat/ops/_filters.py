"""The work behind a subgraph's filters. Each takes a record and checked arguments, and gives the edges that stay."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._draws.edges import draw_edges, draw_from_groups
from gformat._draws.streams import substream
from gformat._draws.tables import OrderedSet, PairSet
from gformat._rows.rows import locate
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._tasks.ordering import stable_order
from gformat.errors import UsageError
from gformat.ops._edge_sets import EdgeSet, FileRows, ListedEdges

NodeSets = Mapping[str, OrderedSet]  # by side
EdgeKeys = OrderedSet | PairSet  # edge ids, or pairs (src, dst)

_OTHER = {"dst": "src", "src": "dst"}


def among_nodes(store: EdgeSet, sets: NodeSets) -> FileRows | ListedEdges:
    """Where the file has rows for a side, only those of the smaller set are read."""
    for side in sorted(sets, key=lambda side: len(sets[side])):
        layout = store.stored_layout(side)
        if layout is None:
            continue
        rows = FileRows(locate(layout, sets[side].keys()))
        others = {other: nodes for other, nodes in sets.items() if other != side}
        if not others:
            return rows
        return EdgeSet(store.sides, rows).filtered(partial(_endpoints_are, others, inside=True))
    return store.filtered(partial(_endpoints_are, sets, inside=True))


def avoiding_nodes(store: EdgeSet, sets: NodeSets) -> ListedEdges:
    return store.filtered(partial(_endpoints_are, sets, inside=False))


def _endpoints_are(sets: NodeSets, edges: ListedEdges, inside: bool) -> Array:
    """For each edge, whether all of its endpoints are inside their sets, or all are outside."""
    keep = np.ones(len(edges.src), bool)
    for side, nodes in sets.items():
        keep &= nodes.contains(edges.endpoints(side)) == inside
    return keep


def expanded(store: EdgeSet, side: str, nodes: Array) -> FileRows | ListedEdges:
    """The edges of each node in turn, with its index in the list as their owner."""
    layout = store.stored_layout(side)
    if layout is not None:
        return FileRows(locate(layout, nodes), owned=True)
    distinct = OrderedSet()
    indices = distinct.insert(nodes)
    edges = store.filtered(partial(_endpoints_are, {side: distinct}, inside=True))
    groups = distinct.index(edges.endpoints(side))
    sizes = np.bincount(groups, minlength=len(distinct))
    chosen = stable_order(groups)[expand_ranges(starts_of(sizes)[indices], sizes[indices])]
    owners = np.repeat(np.arange(len(nodes)), sizes[indices])
    return replace(edges.take(chosen), owners=owners)


def matches(store: EdgeSet, wanted: EdgeKeys) -> Array:
    """For each edge, whether it is among the wanted ones."""
    if isinstance(wanted, PairSet):
        return wanted.contains(store.listed.src, store.listed.dst)
    if store.edge_ids is None:
        raise UsageError("the file has no edge ids; convert it without --no-edge-ids")
    return wanted.contains(store.edge_ids)


def by_keys(store: EdgeSet, wanted: EdgeKeys, keep: bool) -> ListedEdges:
    """The wanted edges, or without `keep` all others."""
    return store.filtered(lambda edges: matches(EdgeSet(store.sides, edges), wanted) == keep)


def drawn_from_file(edges: FileRows, seed: int, k: int, with_replacement: bool, by_weights: bool) -> ListedEdges:
    """Reads only the edges that it draws."""
    rows = edges.rows
    weights = None
    if by_weights and rows.layout.weights is not None:
        weights = rows.pointers(rows.layout.weights)
    counters = np.arange(len(rows.nodes))
    return edges.listed(*draw_edges(substream(seed), counters, rows.degrees, k, with_replacement, weights))


def drawn_indices(store: EdgeSet, per: str, seed: int, k: int, with_replacement: bool, bias: Array | None) -> Array:
    """The indices of k random edges of each node, in ascending order."""
    indices, groups = _groups(store, per)
    order = indices[stable_order(groups)]
    if bias is not None:
        bias = bias[order]
    return np.sort(order[draw_from_groups(seed, np.bincount(groups), k, with_replacement, bias)])


def first_indices(store: EdgeSet, per: str) -> Array:
    """The index of each node's first edge to each of its neighbours."""
    indices, groups = _groups(store, per)
    numbers = PairSet(groups, store.live.endpoints(_OTHER[per])).numbers
    # Pairs are numbered as they first appear, so a first one is above all before it.
    highest_before = np.maximum.accumulate(np.append(-1, numbers))[:-1]
    return indices[numbers > highest_before]


def _groups(store: EdgeSet, per: str) -> tuple[Array, Array]:
    """The indices of the live edges, and a number for the node of each, which tells owners apart too."""
    edges = store.live
    indices = np.flatnonzero((store.listed.src >= 0) & (store.listed.dst >= 0))
    if edges.owners is None:
        return indices, OrderedSet().insert(edges.endpoints(per))
    return indices, PairSet(edges.owners, edges.endpoints(per)).numbers


def at_indices(store: EdgeSet, indices: Array, per: str, keep_shape: bool) -> ListedEdges:
    """The edges at some indices. With `keep_shape` the others stay too, with -1 for their neighbour."""
    edges = store.listed
    if not keep_shape:
        return edges.take(indices)
    neighbors = np.full(store.num_edges, -1)
    neighbors[indices] = edges.endpoints(_OTHER[per])[indices]
    if per == "dst":
        return replace(edges, src=neighbors)
    return replace(edges, dst=neighbors)
