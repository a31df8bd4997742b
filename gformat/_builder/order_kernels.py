"""The kernel behind `--reorder locality`."""

from __future__ import annotations

from gformat._arrays import Array
from gformat._jit.compiler import kernel


@kernel
def move_nodes(rows: Array, neighbors: Array, volumes: Array, total: int, state: Array, touched: Array) -> int:
    """Louvain's local step over edges sorted by row: each node joins the neighbouring community that gains most.

    `state` has, per node, its community, the volume of the community of that number, and a zero to count in.
    """
    moved = start = 0
    while start < len(rows):
        node, stop, found = rows[start], start, 0
        while stop < len(rows) and rows[stop] == node:
            community = state[neighbors[stop], 0]
            touched[found] = community
            found += state[community, 2] == 0
            state[community, 2] += 1
            stop += 1
        own, share = state[node, 0], volumes[node] / total
        state[own, 1] -= volumes[node]
        best, best_gain = own, state[own, 2] - share * state[own, 1]
        for i in range(found):
            gain = state[touched[i], 2] - share * state[touched[i], 1]
            if gain > best_gain:
                best, best_gain = touched[i], gain
            state[touched[i], 2] = 0
        state[node, 0] = best
        state[best, 1] += volumes[node]
        moved += best != own
        start = stop
    return moved
