"""Finds the edges within each of some groups of nodes."""

from __future__ import annotations

import numpy as np

from gformat._rows.number_kernels import load_index
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.intrinsics import prefetch

_ROWS_AHEAD = 8


@kernel
def _slot(node: int, shift: int) -> int:
    return (np.uint64(node) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(shift)  # type: ignore[return-value]


@kernel
def edges_within(
    nodes: Array, starts: Array, addresses: Array, degrees: Array, width: int, bits: int, table: Array, out: Array
) -> int:
    """Fills the columns of `out` with each edge's neighbour, its row and its offset there, and counts the edges.

    Group g has the distinct nodes from `starts[g]` up to `starts[g + 1]`, whose rows lie at `addresses`. Neighbours and
    rows are given as indices into `nodes`. A count that fills `out` says that it was too small.

    `table` comes as zeros: a hash table's 2 ** `bits` slots, and then a link for each node to the next of its slot.
    """
    shift = 64 - bits
    links = table[1 << bits :]
    last = out.shape[1] - 1
    count = 0
    for group in range(len(starts) - 1):
        rows = range(starts[group], starts[group + 1])
        for row in rows:
            links[row] = table[_slot(nodes[row], shift)]
            table[_slot(nodes[row], shift)] = row + 1
        # Whether a slot is taken cannot be predicted, so every edge is written, and a stranger is overwritten.
        end = count
        for row in rows:
            prefetch(addresses[min(row + _ROWS_AHEAD, len(nodes) - 1)])
            for offset in range(degrees[row]):
                neighbor = load_index(addresses[row] + width * offset, width)
                at = np.uint64(min(end, last))
                out[0, at] = neighbor
                out[1, at] = row
                out[2, at] = offset
                end += table[_slot(neighbor, shift)] != 0
        if end > last:
            return end
        for edge in range(count, end):
            neighbor = out[0, edge]
            member = table[_slot(neighbor, shift)]
            while member and nodes[member - 1] != neighbor:
                member = links[member - 1]
            out[0, count] = member - 1
            out[1, count] = out[1, edge]
            out[2, count] = out[2, edge]
            count += member != 0
        for row in rows:
            table[_slot(nodes[row], shift)] = 0
    return count
