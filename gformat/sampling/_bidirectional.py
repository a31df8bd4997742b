"""Adds the reverse of each sampled edge to a sample, as PyG's `subgraph_type="bidirectional"` does."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from gformat._rows.reverses import opposites_of, reverses_of
from gformat._runtime.arrays import Array
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.sampling._sample import Sample, SampledEdges


class Bidirectional:
    """by_type: whether batches are `HeteroData`, in which PyG drops the ids and data of the edges that it joins."""

    def __init__(self, store: Store, by_type: bool) -> None:
        self._by_type = by_type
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
            both = np.concatenate([own.edge_index, directed[partner].edge_index[::-1]], axis=1)
            # Edge i of `rev_NAME` is edge i of `NAME` turned around, so it is sorted by source.
            kept = _one_per_pair(both, by_source=key[1] == f"rev_{partner[1]}")
            edges[key] = SampledEdges(both.take(kept, axis=1))
            if not self._by_type:  # an added edge has the id and data of the one that it mirrors
                edges[key] = edges[key]._replace(ids=_twice(own.ids, kept), positions=_twice(own.positions, kept))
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


def _one_per_pair(edge_index: Array, by_source: bool) -> Array:
    """The index of the first edge between each pair of nodes, in the order of destinations or of sources."""
    minor, major = edge_index
    if by_source:
        major, minor = edge_index
    _, firsts = np.unique(major * (edge_index.max(initial=0) + 1) + minor, return_index=True)
    return firsts


def _twice(values: Array | None, indices: Array) -> Array | None:
    """Some entries of the values followed by themselves."""
    if values is None:
        return None
    return np.concatenate([values, values])[indices]
