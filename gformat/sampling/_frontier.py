"""The nodes of one type that a sample has reached, numbered in the order in which they came."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gformat._draws.numbering import Numbering
from gformat._runtime.arrays import Array, as_int64
from gformat.errors import UsageError
from gformat.sampling._sample import SampledNodes

_LEAST_ROOM = 4096
_INT64 = np.dtype(np.int64)


class Reached:
    """It serves one sample after another. `_hop_kernels` explains the keys. A seed given twice keeps both indices."""

    def __init__(self, num_nodes: int) -> None:
        self._num_nodes = num_nodes
        self.node_bits = max(num_nodes - 1, 0).bit_length()
        self._most_subgraphs = 1
        self.numbering = Numbering(num_nodes, min(num_nodes, _LEAST_ROOM))
        self.counts: list[int] = []  # of the seeds, and then of each hop's new nodes
        self.last_hop = range(0)  # the indices of the nodes that the last hop found

    def start(self, seeds: Array | None, subgraphs: Array | None, num_subgraphs: int) -> None:
        if num_subgraphs > self._most_subgraphs:
            if num_subgraphs << self.node_bits > 2**63:
                raise UsageError(
                    f"{num_subgraphs} disjoint subgraphs of {self._num_nodes} nodes need more than 63 bits; "
                    "use smaller batches"
                )
            self._most_subgraphs = num_subgraphs
            self.numbering = Numbering(num_subgraphs << self.node_bits, _LEAST_ROOM)
        self.numbering.clear()
        count = 0
        if seeds is not None:
            count = len(seeds)
            if subgraphs is not None:
                seeds = subgraphs << self.node_bits | seeds
            self.numbering.append(as_int64(seeds))
        self.counts = [count]
        self.last_hop = range(count)

    def end_hop(self) -> None:
        self.last_hop = range(self.last_hop.stop, self.numbering.count)
        self.counts.append(len(self.last_hop))

    def by_subgraph(self) -> tuple[Array, Array]:
        """The nodes and their subgraphs, in the order of subgraph and node."""
        keys = np.sort(self.numbering.keys)
        return keys & ((1 << self.node_bits) - 1), keys >> self.node_bits

    def result(self, disjoint: bool, allocate: Callable[..., Array]) -> SampledNodes:
        keys = self.numbering.keys
        nodes = allocate(keys.shape, _INT64)
        if not disjoint:
            nodes[...] = keys
            return SampledNodes(nodes, self.counts)
        np.bitwise_and(keys, (1 << self.node_bits) - 1, nodes)
        subgraphs = np.right_shift(keys, self.node_bits, allocate(keys.shape, _INT64))
        return SampledNodes(nodes, self.counts, subgraphs)
