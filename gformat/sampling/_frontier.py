"""The nodes of one type that a sample has reached, numbered in the order in which they came."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._draws.numbering import Numbering
from gformat.errors import UsageError
from gformat.sampling._batch import SampledNodes


class Reached:
    """With disjoint subgraphs, a node is keyed by its subgraph too. A seed that is given twice keeps both places."""

    def __init__(self, num_nodes: int, seeds: Array, subgraphs: Array | None, num_subgraphs: int) -> None:
        if num_nodes * num_subgraphs >= 2**63:
            raise UsageError(
                f"{num_subgraphs} disjoint subgraphs of {num_nodes} nodes need more than 63 bits; use smaller batches"
            )
        self._base, self._disjoint = max(num_nodes, 1), subgraphs is not None
        self._set = Numbering(wide=num_nodes * num_subgraphs > 2**32)
        self._seeds = self._keys(seeds, subgraphs)
        numbers = self._set.insert(self._seeds)
        self._distinct_seeds = len(self._set)
        self._repeats = len(seeds) - len(self._set)
        self._firsts = np.unique(numbers, return_index=True)[1] if self._repeats else numbers
        self.counts = [len(seeds)]

    def __len__(self) -> int:
        return len(self._set) + self._repeats

    def _keys(self, nodes: Array, subgraphs: Array | None) -> Array:
        return np.require(nodes, np.int64, ["C", "W"]) if subgraphs is None else subgraphs * self._base + nodes

    def _places(self, numbers: Array) -> Array:
        if not self._repeats:
            return numbers
        early = np.append(self._firsts, -1).take(np.minimum(numbers, self._distinct_seeds))
        return np.where(numbers < self._distinct_seeds, early, numbers + self._repeats)

    def add(self, nodes: Array, subgraphs: Array | None) -> Array:
        """The place of each node."""
        return self._places(self._set.insert(self._keys(nodes, subgraphs)))

    def find(self, nodes: Array, subgraphs: Array | None) -> Array:
        """The place of each node, or -1."""
        return self._places(self._set.find(self._keys(nodes, subgraphs)))

    def between(self, start: int, stop: int) -> tuple[Array, Array | None]:
        """The nodes at some places, with their subgraphs."""
        later = self._set.keys[max(start, len(self._seeds)) - self._repeats : max(stop - self._repeats, 0)]
        keys = np.concatenate([self._seeds[start:stop], later])
        return (keys % self._base, keys // self._base) if self._disjoint else (keys, None)

    def last_hop(self) -> range:
        return range(sum(self.counts[:-1]), sum(self.counts))

    def end_hop(self) -> None:
        self.counts.append(len(self) - sum(self.counts))

    def result(self) -> SampledNodes:
        nodes, subgraphs = self.between(0, len(self))
        return SampledNodes(nodes, self.counts, subgraphs)
