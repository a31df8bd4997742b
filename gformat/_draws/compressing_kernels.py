"""A stable counting sort of edges into rows."""

from __future__ import annotations

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel


@kernel
def sort_into_rows(nodes: Array, neighbors: Array, indptr: Array, indices: Array, order: Array) -> None:
    """Fills the last three. `indptr` comes as zeros, with one entry to spare at its end, and the nodes are checked."""
    for node in nodes:
        indptr[node + 2] += 1
    for row in range(2, len(indptr)):
        indptr[row] += indptr[row - 1]
    # Entry `node + 1` is now where the node's row starts. It moves on with each edge, and stops where the row ends.
    for edge in range(len(nodes)):
        position = indptr[nodes[edge] + 1]
        indptr[nodes[edge] + 1] = position + 1
        indices[position] = neighbors[edge]
        order[position] = edge
