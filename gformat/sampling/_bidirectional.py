"""Adds the reverse of each sampled edge to a sample, as PyG's `subgraph_type="bidirectional"` does."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from gformat._rows.reverses import opposites_of, reverses_of
from gformat._runtime.allocation import Recycler, new_int64
from gformat._runtime.arrays import Array
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.sampling._bidirectional_kernels import one_per_pair
from gformat.sampling._sample import Sample, SampledEdges


class Bidirectional:
    """by_type: whether batches are `HeteroData`, in which PyG drops the ids and data of the edges that it joins."""

    def __init__(self, store: Store, by_type: bool) -> None:
        self._by_type = by_type
        self._recycler = Recycler()
        self._partners: dict[RelationKey, RelationKey] = {}  # whose edges, turned around, join each relation's
        for key in store.relations:
            partner = _partner_of(store, key)
            if partner is not None:
                self._partners[key] = partner

    def __call__(self, sample: Sample) -> Sample:
        directed = dict(sample.edges)
        edges = {key: each._replace(counts=None) for key, each in directed.items()}
        for key, partner in self._partners.items():
            own = directed[key]
            num_nodes = max(len(sample.nodes[node_type].nodes) for node_type in key[::2])
            # Edge i of `rev_NAME` is edge i of `NAME` turned around, so it is sorted by source.
            by_source = key[1] == f"rev_{partner[1]}"
            with self._recycler.in_use():
                edge_index, kept = _joined(own.edge_index, directed[partner].edge_index, num_nodes, by_source)
            edges[key] = SampledEdges(edge_index)
            if not self._by_type:  # an added edge has the id and data of the one that it mirrors
                edges[key] = SampledEdges(edge_index, _twice(own.ids, kept), _twice(own.positions, kept))
        return replace(sample, edges=edges, by_hop=False)


def _partner_of(store: Store, key: RelationKey) -> RelationKey | None:
    """Its reverse; or else itself within one node type, or the only relation that runs the other way."""
    src, _, dst = key
    reverses = reverses_of(store, key, store.relations, probe=False)
    if reverses:
        return reverses[0]
    if src == dst:
        return key
    opposites = opposites_of(key, store.relations)
    if len(opposites) == 1:
        return opposites[0]
    warnings.warn(
        f"Cannot convert to bidirectional graph: {key} has no reverse edge type, so its edges stay as they are sampled",
        stacklevel=2,
    )
    return None


def _joined(own: Array, partner: Array, num_nodes: int, by_source: bool) -> tuple[Array, Array]:
    """One edge for each pair of nodes, in the order of destinations or of sources; and their indices among all."""
    count = own.shape[1] + partner.shape[1]
    table = new_int64(6, count)
    np.concatenate([own, partner[::-1]], axis=1, out=table[:2])
    major, minor = (0, 1) if by_source else (1, 0)
    kept = one_per_pair(table[major], table[minor], np.zeros((2, num_nodes + 2), np.int64), table[2], table[3:])
    edge_index = new_int64(2, kept)
    edge_index[major] = table[3, :kept]
    edge_index[minor] = table[4, :kept]
    return edge_index, table[5, :kept]


def _twice(values: Array | None, indices: Array) -> Array | None:
    """Some entries of the values followed by themselves."""
    if values is None:
        return None
    return values.take(indices, mode="wrap")
