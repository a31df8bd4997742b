"""The nodes of one type that a sample has reached, numbered in the order in which they came."""

from __future__ import annotations

import numpy as np

from gformat._draws.numbering import Numbering
from gformat._runtime.allocation import join_int64, new_int64
from gformat._runtime.arrays import Array, as_int64
from gformat.errors import UsageError
from gformat.sampling._sample import SampledNodes


class Reached:
    """With disjoint subgraphs, a node is keyed by its subgraph too.

    A seed that is given twice keeps both *indices* in the sample, but has one *number* in the table. So the index of
    a later node is its number plus the repeats. `expected` is the `peak` of an earlier sample.
    """

    def __init__(
        self, num_nodes: int, seeds: Array, subgraphs: Array | None, num_subgraphs: int, expected: int = 0
    ) -> None:
        if num_nodes * num_subgraphs >= 2**63:
            raise UsageError(
                f"{num_subgraphs} disjoint subgraphs of {num_nodes} nodes need more than 63 bits; use smaller batches"
            )
        self._base = max(num_nodes, 1)
        self._disjoint = subgraphs is not None
        self._numbering = Numbering(num_nodes * num_subgraphs, expected)
        self._seeds = self._keys(seeds, subgraphs)
        numbers = self._numbering.insert(self._seeds)
        self._repeats = len(seeds) - len(self._numbering)
        self._seed_indices = numbers  # of each distinct seed, where it first comes
        if self._repeats:
            self._seed_indices = np.unique(numbers, return_index=True)[1]
        self._counts = [len(seeds)]
        self.last_hop = range(len(seeds))  # the indices of the nodes that the last hop found

    def __len__(self) -> int:
        return len(self._numbering) + self._repeats

    @property
    def peak(self) -> int:
        """The most nodes that it needed room for."""
        return self._numbering.peak

    def _keys(self, nodes: Array, subgraphs: Array | None) -> Array:
        if subgraphs is None:
            return as_int64(nodes)
        keys = np.multiply(subgraphs, self._base, out=new_int64(len(nodes)))
        keys += nodes
        return keys

    def _indices(self, numbers: Array) -> Array:
        if not self._repeats:
            return numbers
        seed_indices = np.append(self._seed_indices, -1)  # so that the number -1 gives the index -1
        is_later = numbers >= len(self._seed_indices)
        return np.where(is_later, numbers + self._repeats, seed_indices[np.where(is_later, -1, numbers)])

    def add(self, nodes: Array, subgraphs: Array | None) -> Array:
        """The index of each node."""
        return self._indices(self._numbering.insert(self._keys(nodes, subgraphs)))

    def find(self, nodes: Array, subgraphs: Array | None) -> Array:
        """The index of each node, or -1."""
        return self._indices(self._numbering.find(self._keys(nodes, subgraphs)))

    def at(self, indices: range) -> tuple[Array, Array | None]:
        """The nodes at some indices, and their subgraphs."""
        first_later = max(indices.start, len(self._seeds))
        stop_later = max(indices.stop, len(self._seeds))
        later = self._numbering.keys[first_later - self._repeats : stop_later - self._repeats]
        keys = join_int64([self._seeds[indices.start : indices.stop], later])
        return self._split(keys)

    def by_subgraph(self) -> tuple[Array, Array | None]:
        """The distinct nodes and their subgraphs, in the order of subgraph and node."""
        return self._split(np.sort(self._numbering.keys))

    def _split(self, keys: Array) -> tuple[Array, Array | None]:
        """It overwrites the keys."""
        if not self._disjoint:
            return keys, None
        subgraphs = np.floor_divide(keys, self._base, out=new_int64(len(keys)))
        keys -= np.multiply(subgraphs, self._base, out=new_int64(len(keys)))  # NumPy's remainder is far slower
        return keys, subgraphs

    def end_hop(self) -> None:
        self.last_hop = range(self.last_hop.stop, len(self))
        self._counts.append(len(self.last_hop))

    def result(self) -> SampledNodes:
        nodes, subgraphs = self.at(range(len(self)))
        return SampledNodes(nodes, self._counts, subgraphs)
