"""The sampler of the Heterogeneous Graph Transformer, which keeps the node types in balance.

Each sampled node lends one unit of budget in each relation, shared among its in-neighbours there. A layer draws a fixed
number of each type's candidates, in proportion to the squares of their budgets.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gformat._draws.edges import draw_edges
from gformat._draws.numbering import Numbering
from gformat._rows.rows import Rows, locate
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.store import Store
from gformat.sampling._nodes import NodeSeeds
from gformat.sampling._sample import Fields, Sample, SampledEdges, SampledNodes, Sampler

_MOST_NEIGHBORS = 50  # of a node in one relation that get budget, or become its edges: PyG's limit
_EXPECTED = 4096  # candidates of one type


class _Drawn(NamedTuple):
    rows: Rows
    owners: Array
    offsets: Array
    neighbors: Array


class _Candidates:
    """All nodes of one type that a batch has met. One that is sampled has no budget from then on."""

    def __init__(self, num_nodes: int) -> None:
        self.met = Numbering(num_nodes, _EXPECTED)
        self.sampled: list[Array] = [np.zeros(0, np.int64)]  # as indices into `met`
        self._budgets: Array = np.zeros(0)

    def lend(self, nodes: Array, shares: Array) -> None:
        budgets = np.bincount(self.met.insert(nodes), shares, len(self.met)).astype(np.float64, copy=False)
        budgets[: len(self._budgets)] += self._budgets
        self._budgets = budgets

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Without replacement: the first to finish, where each takes an exponential time."""
        self._budgets[np.concatenate(self.sampled)] = 0
        chosen = np.flatnonzero(self._budgets)
        if 0 <= count < len(chosen):
            times = rng.standard_exponential(len(chosen)) / self._budgets[chosen] ** 2
            chosen = chosen[times.argpartition(count)[:count]]
        self.sampled.append(chosen)
        return self.met.keys[chosen]


class HgtSampler(Sampler[NodeSeeds]):
    """`counts` has, for each node type, the nodes to draw in each layer."""

    def __init__(self, store: Store, seed_type: str, counts: Mapping[str, Sequence[int]]) -> None:
        self._layouts = {key: relation.layout("csc", "HGT") for key, relation in store.relations.items()}
        self._node_types = {name: each.num_nodes for name, each in store.node_types.items()}
        self._seed_type = seed_type
        self._counts = counts

    def columns(self) -> list[StoredColumn]:
        return [column for layout in self._layouts.values() for column in layout.topology()]

    def sample(self, seeds: NodeSeeds, rng_seed: int) -> Sample:
        rng = np.random.default_rng(rng_seed)
        candidates = {name: _Candidates(count) for name, count in self._node_types.items()}
        own = candidates[self._seed_type]
        given = seeds.nodes.astype(np.int64)
        own.lend(given, np.zeros(len(given)))
        own.sampled.append(own.met.find(given))
        newest = {self._seed_type: seeds.nodes}
        for layer in range(max(map(len, self._counts.values()), default=0)):
            for (src, _, dst), layout in self._layouts.items():
                if len(newest.get(dst, ())):
                    drawn = _draw(layout, newest[dst], rng)
                    candidates[src].lend(drawn.neighbors, 1 / drawn.rows.degrees.clip(1, _MOST_NEIGHBORS)[drawn.owners])
            wanted = {name: counts[layer] for name, counts in self._counts.items() if layer < len(counts)}
            newest = {name: candidates[name].draw(count, rng) for name, count in wanted.items()}
        nodes = {name: each.met.keys[np.concatenate(each.sampled)] for name, each in candidates.items()}
        sample = Sample({name: SampledNodes(each) for name, each in nodes.items()}, self._edges(nodes, rng))
        sample.metadata = (seeds.input_id,)
        return sample

    def _edges(self, nodes: Mapping[str, Array], rng: np.random.Generator) -> dict[Any, SampledEdges]:
        numberings = {name: Numbering(self._node_types[name], len(each)) for name, each in nodes.items()}
        for name, each in nodes.items():
            numberings[name].append(each)
        edges = {}
        for key, layout in self._layouts.items():
            src, _, dst = key
            rows, owners, offsets, neighbors = _draw(layout, nodes[dst], rng)
            sources = numberings[src].find(neighbors)
            kept = np.flatnonzero(sources >= 0)
            owners, offsets = owners[kept], offsets[kept]
            edge_index = np.array([sources[kept], owners])
            edges[key] = SampledEdges(edge_index, rows.edge_ids(owners, offsets), rows.positions(owners, offsets))
        return edges

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        input_id = metadata[0]
        return {self._seed_type: {"input_id": input_id, "batch_size": len(input_id)}}


def _draw(layout: LayoutStore, nodes: Array, rng: np.random.Generator) -> _Drawn:
    rows = locate(layout, nodes)
    stream = int(rng.integers(2**63))
    owners, offsets = draw_edges(stream, np.arange(len(nodes)), rows.degrees, _MOST_NEIGHBORS, replace=False)
    return _Drawn(rows, owners, offsets, rows.neighbors(owners, offsets))
