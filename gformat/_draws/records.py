"""The two records that draw kernels take: a `ROW` for each row to draw from, and one `RULE` for all of them.

They hold numbers alone, so a call costs next to nothing. An array is given by its address, and whoever fills in an
address keeps that array alive.
"""

from __future__ import annotations

from typing import Any

import numpy as np

Record = Any  # one item of an array of these dtypes, as a kernel sees it

ALL = -1  # the fanout that takes every edge
UNLISTED = -1  # as `num_members`: every neighbour is a member

# The clocks: what stands for the time of an edge. Where nodes are numbered by time, a neighbour's number does.
NO_CLOCK, EDGE_TIMES, NODE_TIMES, NODE_NUMBERS = range(4)


def record_dtype(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names], align=True)


ROW = record_dtype(
    "node",
    "subgraph",
    "sample",  # among those that are drawn together
    "key",  # with the route, it gives all random numbers of the row
    "route",
    "fanout",
    "first",  # the first edge to consider, as an offset in the row
    "count",  # of the edges to consider
    "position",  # of the row in its layout
    # The addresses of the row in the columns that are read.
    "neighbors",
    "edge_ids",
    "times",
    "mask",  # of bool or integers: 1 allows an edge
    "weights",
    # Two ascending lists of int64: the neighbours that the row must not give, and the only ones that it may give.
    "num_banned",
    "num_members",
    "banned",
    "members",
    # What the edges' and the neighbours' clocks may show, as `load_time` gives times.
    "edge_earliest",
    "edge_latest",
    "node_earliest",
    "node_latest",
    "allowed",  # how many edges the filters allow; see `counts_allowed`
)

RULE = record_dtype(
    "replace",
    "counts_allowed",  # whether uniform draws must set each row's `allowed`
    # The bytes of an item, or 0 without that column; and for the columns that may have any dtype, its code.
    "neighbors_width",
    "edge_ids_width",
    "times_width",
    "mask_width",
    "times_code",
    "weights_code",
    "num_neighbors",
    "num_edges",
    "num_edge_ids",
    "node_times",  # the address of an int64 for each node
    "neighbors_ascend",
    # Clocks. One ascends in each row, so that a search applies its limits. The others are read edge by edge.
    "searched",
    "searches_earliest",
    "scanned_for_edges",
    "scanned_for_nodes",
    # What makes an edge later than another: its time, and then its id, or without ids its offset in the row.
    "ranked_by",
    "times_ascend",  # within each row
    "ties_ascend",  # and so do the ids, among equal times
    "longest_tie",  # where only the times ascend, they are the neighbours'; at most so many nodes have one time
)
