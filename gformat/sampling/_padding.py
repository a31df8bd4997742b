"""Neighbour lists of one length."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._arguments import one_of, whole_number
from gformat._arrays import Array, as_numbers
from gformat._draws.edges import MAX_FANOUT, draw_edges
from gformat._draws.tables import as_keys
from gformat._graph.graph import as_relation
from gformat._rows.rows import locate
from gformat.errors import UsageError


def padded_neighbors(
    graph: Any, nodes: Any, width: int | None = None, *, direction: str = "in", out_of_range: str = "raise"
) -> Array:
    """A row of neighbours for each node of a graph or relation, filled up with -1.

    width: the length of a row, which keeps a node's first neighbours; by default the largest degree among the nodes.
    out_of_range: for a node that does not exist, "raise", or "pad" to give a row of -1.
    """
    inward = one_of("direction", direction, ("in", "out")) == "in"
    layout = as_relation(graph).layout("csc" if inward else "csr", f"listing {direction}-neighbours")
    given = as_keys(nodes)
    if given.ndim != 1:
        raise UsageError(f"nodes must have one dimension, but have the shape {given.shape}")
    if one_of("out_of_range", out_of_range, ("raise", "pad")) == "raise":
        as_numbers(given, layout.rows.num_nodes)
    places = np.flatnonzero((given >= 0) & (given < layout.rows.num_nodes))
    rows = locate(layout, given[places])
    size = int(rows.degrees.max(initial=0)) if width is None else whole_number("width", width, 0, MAX_FANOUT)
    parents, picks = draw_edges(0, places, np.minimum(rows.degrees, size), -1, False)
    padded = np.full((len(given), size), -1, np.int64)
    padded[places[parents], picks] = rows.neighbors(parents, picks)
    return padded
