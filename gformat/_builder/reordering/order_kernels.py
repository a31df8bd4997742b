"""The kernel behind `--reorder locality`."""

from __future__ import annotations

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel

# The columns of the state, which is one array so that a community's fields share a cache line.
COMMUNITY = 0  # of the node with this number
VOLUME = 1  # of the community with this number
LINKS = 2  # from the node at hand to that community; zero in between


@kernel
def move_nodes(rows: Array, neighbors: Array, volumes: Array, total: int, state: Array, touched: Array) -> int:
    """Louvain's local step over edges sorted by row: each node joins the neighbouring community that gains most.

    Returns how many nodes moved.
    """
    moved = 0
    start = 0
    while start < len(rows):
        node = rows[start]
        stop = start
        found = 0
        while stop < len(rows) and rows[stop] == node:
            community = state[neighbors[stop], COMMUNITY]
            touched[found] = community
            found += int(state[community, LINKS] == 0)  # a branch here would be mispredicted half of the time
            state[community, LINKS] += 1
            stop += 1
        own = state[node, COMMUNITY]
        share = volumes[node] / total
        state[own, VOLUME] -= volumes[node]
        best = own
        best_gain = state[own, LINKS] - share * state[own, VOLUME]
        for i in range(found):
            community = touched[i]
            gain = state[community, LINKS] - share * state[community, VOLUME]
            if gain > best_gain:
                best = community
                best_gain = gain
            state[community, LINKS] = 0
        state[node, COMMUNITY] = best
        state[best, VOLUME] += volumes[node]
        if best != own:
            moved += 1
        start = stop
    return moved
