"""ShaDow's sampler: for each seed, a subgraph of its own with all edges among a sampled neighbourhood."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._draws.edges import draw_edges
from gformat._draws.streams import substream
from gformat._rows.rows import locate
from gformat._runtime.arrays import starts_of
from gformat._store.relations import RelationStore
from gformat.sampling._induced import InducingSampler, distinct
from gformat.sampling._nodes import NodeSeeds
from gformat.sampling._sample import Fields, Sample


class ShadowSampler(InducingSampler[NodeSeeds]):
    """As in PyG, a node that is reached twice is expanded twice, and a subgraph's nodes come in ascending order."""

    def __init__(self, relation: RelationStore, depth: int, fanout: int, replace: bool) -> None:
        super().__init__(relation)
        self._layout = relation.layout("csc", "ShaDow")
        self._depth = depth
        self._fanout = fanout
        self._replace = replace

    def sample(self, seeds: NodeSeeds, rng_seed: int) -> Sample:
        stride = self._layout.rows.num_nodes
        nodes = seeds.nodes
        groups = np.arange(len(nodes))
        reached = [groups * stride + nodes]
        for hop in range(self._depth):
            rows = locate(self._layout, nodes)
            counters = np.arange(len(nodes))
            owners, offsets = draw_edges(substream(rng_seed, hop), counters, rows.degrees, self._fanout, self._replace)
            nodes = rows.neighbors(owners, offsets)
            groups = groups[owners]
            reached.append(groups * stride + nodes)
        members = distinct(np.concatenate(reached))
        groups, nodes = np.divmod(members, stride)
        starts = starts_of(np.bincount(groups, minlength=len(seeds.nodes)))
        sample = self.induce(nodes, groups)
        sample.metadata = starts, members.searchsorted(reached[0])
        return sample

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        starts, roots = metadata
        return {None: {"ptr": starts, "root_n_id": roots}}
