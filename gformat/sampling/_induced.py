"""What the samplers share that choose nodes first, and then take all edges among them."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from gformat._draws.group_kernels import edges_within
from gformat._rows.rows import locate
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationStore
from gformat.sampling._sample import Fields, Sample, SampledEdges, SampledNodes, Sampler

_Seeds = TypeVar("_Seeds")

_EDGES_PER_NODE = 16  # the room of a first try
_SLOTS_PER_NODE = 16


class InducingSampler(Sampler[_Seeds]):
    """For a relation within one node type."""

    def __init__(self, relation: RelationStore) -> None:
        self.relation = relation

    def columns(self) -> list[StoredColumn]:
        return self.relation.primary.topology()

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        return {}

    def induce(self, nodes: Array, subgraphs: Array | None = None) -> Sample:
        """`subgraphs` ascends, and puts each node in one. No edge joins two of them, and none has a node twice."""
        layout = self.relation.primary
        sizes = [len(nodes)] if subgraphs is None else np.bincount(subgraphs, minlength=1).tolist()
        starts = np.add.accumulate([0, *sizes])
        bits = (_SLOTS_PER_NODE * max(sizes) + 1).bit_length()
        rows = locate(layout, nodes)
        pointers = rows.pointers(layout.indices)
        width = pointers.dtype.itemsize
        room = _EDGES_PER_NODE * len(nodes) + 1
        while True:
            table = np.zeros((1 << bits) + len(nodes), np.uint32)
            found = np.empty((3, room), np.int64)
            count = edges_within(rows.nodes, starts, pointers.addresses, rows.degrees, width, bits, table, found)
            if count < room:
                break
            room = 2 * count
        neighbors, owners, offsets = found[:, :count]
        edge_index = np.array(layout.as_src_dst(owners, neighbors))
        edges = SampledEdges(edge_index, rows.edge_ids(owners, offsets), rows.positions(owners, offsets))
        sampled = SampledNodes(nodes, subgraphs=subgraphs)
        return Sample({self.relation.src.name: sampled}, {self.relation.key: edges})


def distinct(numbers: Array) -> Array:
    """As `np.unique`, which takes several times as long."""
    ordered = np.sort(numbers, axis=None)
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]
