"""The kernels around a draw: they make its `ROW`s, and turn its picks into edges. They trust nothing in a file.

Nodes are listed as *keys*: the node's number, with that of its subgraph above the lowest `node_bits`. `Seeds` says what
a subgraph is.
"""

from __future__ import annotations

import numpy as np

from gformat._draws.records import UNLISTED, Record
from gformat._rows.mapped_kernels import find_partition, row_extent
from gformat._rows.number_kernels import load_index
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, copy_bytes, either, prefetch
from gformat._runtime.random import below, bits

FAULT = -1
PARENTS, POSITIONS, NEIGHBORS, EDGE_IDS = range(4)  # the rows of a sample's table of edges
ROLES = ("neighbors", "edge_ids", "times", "mask", "weights")  # the columns of a table of addresses
ROUTE_BITS = 32
_EDGES_AHEAD = 96
_CACHED_EDGES = 1 << 16  # of a relation that stays so near the core that prefetching only costs
_COUNTED_BATCHES = np.uint64(2**62)


@borrowing_kernel
def make_rows(
    keys: Array,
    first: int,
    node_bits: int,
    rng_seeds: Array,
    width: int,
    period: int,
    reuse: int,
    route: int,
    fanout: int,
    rows: Array,
) -> None:
    """Starts a row for each node from the index `first` on. Its random numbers follow from its sample's seed, its
    subgraph within that sample, and the node; so other samples change nothing.

    width: the subgraphs of each sample.
    period: for seeds that may repeat, how many each sample has. Their index then stands for the node.
    reuse: above 1, the random seeds count batches. A node then keeps its numbers for so many, out of step with others.
    """
    subgraph = sample = -1
    stream = np.uint64(0)
    for i in range(len(rows)):
        row = rows[np.uint64(i)]
        key = keys[np.uint64(first + i)]
        if key >> node_bits != subgraph:
            subgraph = key >> node_bits
            sample = subgraph // width
            stream = bits(rng_seeds[sample], subgraph % width)
        row.node = key & ((1 << node_bits) - 1)
        row.subgraph = subgraph
        row.sample = sample
        row.key = bits(stream, ~((first + i) % period) if period else row.node)
        if reuse > 1:
            step = np.int64(rng_seeds[sample] % _COUNTED_BATCHES) + below(reuse, ~row.node, reuse)
            row.key = bits(bits(reuse, row.node), step // reuse)
        row.route = route
        row.fanout = fanout
        row.first = 0
        row.num_banned = 0
        row.num_members = UNLISTED


@borrowing_kernel
def limit_rows(limits: Array, rows: Array) -> None:
    """`limits` has a column for each subgraph."""
    for row in rows:
        row.edge_earliest = limits[0, row.subgraph]
        row.edge_latest = limits[1, row.subgraph]
        row.node_earliest = limits[2, row.subgraph]
        row.node_latest = limits[3, row.subgraph]


@inline
def _count_before(bans: Array, owner: int, node: int) -> int:
    low = 0
    size = bans.shape[1] + 1
    while size > 1:
        half = size >> 1
        last = np.uint64(low + half - 1)
        is_before = (bans[0, last] < owner) | ((bans[0, last] == owner) & (bans[1, last] < node))
        low = either(is_before, low + half, low)
        size -= half
    return low


@borrowing_kernel
def ban_rows(bans: Array, rows: Array) -> bool:
    """Gives rows their lists, and says whether any has one.

    `bans` is sorted. Its rows have `sample << ROUTE_BITS | route`, the nodes, and the neighbours.
    """
    found = False
    for row in rows:
        owner = row.sample << ROUTE_BITS | row.route
        first = _count_before(bans, owner, row.node)
        if first < bans.shape[1] and bans[1, first] == row.node and bans[0, first] == owner:
            row.banned = address_of(bans) + 8 * (2 * bans.shape[1] + first)
            row.num_banned = _count_before(bans, owner, row.node + 1) - first
            found = True
    return found


@borrowing_kernel
def point_rows(bounds: Array, partitions: Array, addresses: Array, widths: Array, rows: Array) -> int:
    """Finds rows in a mapped layout, and in the columns of `ROLES`. Returns the longest one's length, or FAULT."""
    for i in range(len(rows)):
        row = rows[np.uint64(i)]
        row.position = find_partition(bounds, row.node)
        partition = partitions[np.uint64(row.position)]
        prefetch(partition.indptr + partition.width * (row.node - partition.first_node))
    longest = 0
    has_filters = widths[2] | widths[3] | widths[4]
    for i in range(len(rows)):
        row = rows[np.uint64(i)]
        number = np.uint64(row.position)
        start, degree = row_extent(partitions[number], row.node)
        if degree < 0:
            return FAULT
        longest = max(longest, degree)
        row.count = degree
        row.position = partitions[number].first_edge + start
        row.neighbors = addresses[number, 0] + widths[0] * start
        row.edge_ids = addresses[number, 1] + widths[1] * start
        if has_filters:
            row.times = addresses[number, 2] + widths[2] * start
            row.mask = addresses[number, 3] + widths[3] * start
            row.weights = addresses[number, 4] + widths[4] * start
    return longest


@inline
def _prefetch_edge(row: Record, pick: int, width: int, id_width: int) -> None:
    prefetch(row.neighbors + width * pick)
    prefetch(row.edge_ids + id_width * pick)


@borrowing_kernel
def read_edges(rules: Array, rows: Array, first: int, node_bits: int, edges: Array, start: int, stop: int) -> bool:
    """Completes some drawn edges in a sample's table, and says whether all numbers in the file were in range.

    Their parents become indices among the sampled nodes, their picks positions, and their neighbours keys.
    """
    width = rules[0].neighbors_width
    id_width = rules[0].edge_ids_width
    num_neighbors = np.uint64(rules[0].num_neighbors)  # unsigned, so that a negative number counts as a high one
    num_edge_ids = np.uint64(rules[0].num_edge_ids)
    parents, picks = edges[PARENTS], edges[POSITIONS]
    neighbors, edge_ids = edges[NEIGHBORS], edges[EDGE_IDS]
    lead = _EDGES_AHEAD if rules[0].num_edges > _CACHED_EDGES else 0
    for i in range(start, min(start + lead, stop)):
        _prefetch_edge(rows[np.uint64(parents[np.uint64(i)])], picks[np.uint64(i)], width, id_width)
    highest = highest_id = np.uint64(0)
    for step in range(start, stop):
        if lead:
            ahead = np.uint64(min(step + lead, stop - 1))
            _prefetch_edge(rows[np.uint64(parents[ahead])], picks[ahead], width, id_width)
        i = np.uint64(step)
        parent = parents[i]
        pick = picks[i]
        row = rows[np.uint64(parent)]
        neighbor = load_index(row.neighbors + width * pick, width)
        highest = max(highest, np.uint64(neighbor))
        if id_width:
            edge_id = load_index(row.edge_ids + id_width * pick, id_width)
            highest_id = max(highest_id, np.uint64(edge_id))
            edge_ids[i] = edge_id
        neighbors[i] = row.subgraph << node_bits | neighbor
        picks[i] = row.position + pick
        parents[i] = parent + first
    return start == stop or (highest < num_neighbors and (not id_width or highest_id < num_edge_ids))


@borrowing_kernel
def group_by_route(edges: Array, runs: Array, order: Array, bounds: Array, out: Array) -> None:
    """Copies a sample's edges into the form of `EdgeList`, and sets where each route's begin in `bounds`.

    runs: for each route and hop, where its edges start in the table; and then likewise how many they are.
    order: the table's rows of the sources, the destinations, and whatever else is wanted.
    """
    bounds[0] = 0
    for route in range(runs.shape[1]):
        size = 0
        for depth in range(runs.shape[2]):
            size += runs[1, route, depth]
        bounds[route + 1] = bounds[route] + size
    total = bounds[runs.shape[1]]
    for route in range(runs.shape[1]):
        if bounds[route] == bounds[route + 1]:  # as most are, where there are thousands
            continue
        for part in range(len(order)):
            target = bounds[route] + (bounds[route + part] if part < 2 else part * total)
            for depth in range(runs.shape[2]):
                source = address_of(edges) + 8 * (order[part] * edges.shape[1] + runs[0, route, depth])
                copy_bytes(address_of(out) + 8 * target, source, 8 * runs[1, route, depth])
                target += runs[1, route, depth]
