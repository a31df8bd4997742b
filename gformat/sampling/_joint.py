"""A fanout over all relations together: each relation offers some edges, and k of each node's offers are kept.

| Draws     | A relation offers | Each edge's score                   |
| --------- | ----------------- | ----------------------------------- |
| uniform   | k random edges    | how many its row had to choose from |
| by weight | all edges         | its weight                          |
| latest    | its k latest      | the key of its time                 |
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gformat._draws.edges import draw_edges, point_into
from gformat._draws.streams import substream
from gformat._runtime.arrays import Array, starts_of
from gformat.sampling._hops import Hop
from gformat.sampling._options import SamplerOptions


def keep_jointly(offers: list[Hop], k: int, options: SamplerOptions, stream: int) -> list[Hop]:
    """What is kept of each of some hops, which are for the same nodes."""
    parents = np.concatenate([hop.parents for hop in offers])
    routes = np.concatenate([hop.route_numbers() for hop in offers])
    scores = np.concatenate([hop.scores for hop in offers if hop.scores is not None])
    if options.latest:
        order = np.lexsort((routes, scores, parents))
    else:
        order = np.lexsort((routes, parents))
    parents = parents[order]
    bounds = _bounds(parents)
    if options.latest:
        stops = np.repeat(bounds[1:], np.diff(bounds))
        kept = np.flatnonzero(stops - np.arange(len(order)) <= k)
    elif options.weighted:
        weights = point_into(scores[order], bounds[:-1])
        rows, picks = draw_edges(stream, parents[bounds[:-1]], np.diff(bounds), k, options.replace, weights)
        kept = bounds[rows] + picks
    else:
        kept = _keep_uniformly(parents, routes[order], scores[order], k, options.replace, stream)

    kept = np.sort(order[kept])
    starts = starts_of(np.array([len(hop.parents) for hop in offers]))
    shares = pairwise(kept.searchsorted(starts))
    return [hop.take(kept[first:stop] - start) for hop, start, (first, stop) in zip(offers, starts, shares)]


def _bounds(*keys: Array) -> Array:
    """Where each stretch of equal keys starts, and then where the last one ends."""
    starts_stretch = np.zeros(len(keys[0]) + 1, bool)
    for key in keys:
        starts_stretch[1:-1] |= key[1:] != key[:-1]
    starts_stretch[[0, -1]] = True
    return np.flatnonzero(starts_stretch)


def _keep_uniformly(parents: Array, routes: Array, allowed: Array, k: int, replace: bool, stream: int) -> Array:
    """Draws k of all of a node's edges, only to see how many fall to each relation. It then keeps so many offers."""
    offers = _bounds(parents, routes)  # of each row
    row_parents = parents[offers[:-1]]
    row_edges = starts_of(allowed[offers[:-1]])
    node_rows = _bounds(row_parents)
    node_edges = row_edges[node_rows]
    nodes, picks = draw_edges(stream, row_parents[node_rows[:-1]], np.diff(node_edges), k, replace)
    rows = row_edges.searchsorted(node_edges[nodes] + picks, "right") - 1
    shares = np.bincount(rows, minlength=len(row_parents))
    counters = np.arange(len(shares))
    rows, picks = draw_edges(substream(stream), counters, np.diff(offers), shares, False)
    return offers[rows] + picks
