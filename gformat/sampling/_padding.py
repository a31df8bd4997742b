"""Neighbour lists of one length."""

from __future__ import annotations

from typing import Literal

import numpy as np

from gformat._container.header import LAYOUTS
from gformat._draws.edges import ALL, MAX_FANOUT, draw_edges
from gformat._draws.tables import as_keys
from gformat._graph.graph import Graph, as_relation
from gformat._graph.relations import Relation
from gformat._rows.rows import locate
from gformat._runtime.arguments import one_of, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_numbers
from gformat.errors import UsageError
from gformat.sampling._options import Direction


def padded_neighbors(
    graph: Graph | Relation,
    nodes: ArrayLike,
    width: int | None = None,
    *,
    direction: Direction = "in",
    out_of_range: Literal["raise", "pad"] = "raise",
) -> Array:
    """A row of neighbours for each of some nodes, filled up with -1.

    Args:
        graph: an open graph of one relation, or a relation.
        nodes: a flat list of node numbers.
        width: the length of a row, which keeps a node's first neighbours; by default the nodes' largest degree.
        direction: list "in" neighbours, which needs CSC, or "out" neighbours, which needs CSR.
        out_of_range: for a node that does not exist, "raise", or "pad" to give a row of -1.

    Returns:
        Node numbers as int64, of the shape (nodes, width).

    Raises:
        OutOfRangeError: a node does not exist.
        UsageError: the file lacks the layout that `direction` needs.

    >>> from gformat.sampling import padded_neighbors
    >>> gformat.write("g.gf", [1, 2, 0], [0, 0, 1])
    >>> padded_neighbors(gformat.open("g.gf"), [0, 1]).tolist()
    [[1, 2], [0, -1]]
    """
    one_of("direction", direction, tuple(LAYOUTS))
    layout = as_relation(graph).layout(LAYOUTS[direction], f"listing {direction}-neighbours")
    given = as_keys(nodes)
    if given.ndim != 1:
        raise UsageError(f"nodes must have one dimension, but have the shape {given.shape}")
    if one_of("out_of_range", out_of_range, ("raise", "pad")) == "raise":
        as_numbers(given, layout.rows.num_nodes)  # raises for a node that does not exist
    existing = np.flatnonzero((given >= 0) & (given < layout.rows.num_nodes))
    rows = locate(layout, given[existing])
    if width is None:
        width = int(rows.degrees.max(initial=0))
    else:
        width = whole_number("width", width, 0, MAX_FANOUT)
    parents, picks = draw_edges(0, existing, np.minimum(rows.degrees, width), ALL, replace=False)
    padded = np.full((len(given), width), -1, np.int64)
    padded[existing[parents], picks] = rows.neighbors(parents, picks)
    return padded
