"""GraphSAINT's samplers: each draws a set of nodes, and takes all edges among them."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from gformat._draws.walks import Stepper
from gformat._rows.rows import edges_at, locate
from gformat._runtime.arrays import Array
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationStore
from gformat.errors import UsageError
from gformat.sampling._induced import InducingSampler, distinct
from gformat.sampling._out_edges import out_edges
from gformat.sampling._sample import Fields, Sample
from gformat.sampling._walks import walk_from

_UNSEEN = 0.1  # the count, and the coefficient, of what no sample had
_MOST_EDGE_NORM = 1e4


class Norms(NamedTuple):
    """The coefficients that make a loss and an aggregation over samples unbiased."""

    of_nodes: Array
    of_edges: Array  # by edge id


class SaintSampler(InducingSampler[None]):
    """`size` counts the nodes, edges or walks that are drawn for a batch."""

    def __init__(self, relation: RelationStore, size: int) -> None:
        super().__init__(relation)
        if not relation.num_edges:
            raise UsageError("GraphSAINT needs a graph with edges")
        self.size = size
        self.norms: Norms | None = None

    @abstractmethod
    def draw_nodes(self, rng: np.random.Generator) -> Array:
        """In any order, and maybe repeated."""

    def sample(self, seeds: None, rng_seed: int) -> Sample:
        nodes = distinct(self.draw_nodes(np.random.default_rng(rng_seed)))
        sample = self.induce(nodes)
        if self.norms is not None:
            sample.metadata = self.norms.of_nodes[nodes], self.norms.of_edges[sample.edges[self.relation.key].ids]
        return sample

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        if not metadata:
            return {}
        node_norm, edge_norm = metadata
        return {self.relation.src.name: {"node_norm": node_norm}, self.relation.key: {"edge_norm": edge_norm}}

    def estimate_norms(self, coverage: int, rng_seed: int) -> Norms:
        """From samples that hold each node about `coverage` times in all."""
        relation = self.relation
        if relation.primary.edge_ids is None:
            raise UsageError("sample_coverage needs a file with edge ids")
        node_counts = np.zeros(relation.src.num_nodes, np.float32)
        edge_counts = np.zeros(relation.primary.num_edge_ids, np.float32)
        rng = np.random.default_rng(rng_seed)
        num_samples = num_drawn = 0
        while num_drawn < coverage * len(node_counts):
            sample = self.sample(None, int(rng.integers(2**63)))
            nodes = sample.nodes[relation.src.name].nodes
            node_counts[nodes] += 1
            edge_counts[sample.edges[relation.key].ids] += 1
            num_samples += 1
            num_drawn += len(nodes)
        of_edges = _edge_norms(relation.primary, node_counts, edge_counts)
        of_nodes = num_samples / np.maximum(node_counts, _UNSEEN) / len(node_counts)
        return Norms(of_nodes.astype(np.float32), of_edges)


def _edge_norms(layout: LayoutStore, node_counts: Array, edge_counts: Array) -> Array:
    """How often an edge's source was drawn for each time that the edge was."""
    assert layout.edge_ids is not None
    norms = np.zeros_like(edge_counts)
    for start, stop in layout.windows():
        sources, _ = layout.coo(start, stop)
        ids = layout.edge_ids.read(start, stop)
        with np.errstate(divide="ignore", invalid="ignore"):
            norms[ids] = node_counts[sources] / edge_counts[ids]
    return np.nan_to_num(norms.clip(0, _MOST_EDGE_NORM), nan=_UNSEEN)


class SaintNodes(SaintSampler):
    """Draws nodes in proportion to their out-degrees, as the sources of uniform edges."""

    def draw_nodes(self, rng: np.random.Generator) -> Array:
        positions = np.sort(rng.integers(self.relation.num_edges, size=self.size))  # so that one search helps the next
        sources, _ = edges_at(self.relation.primary, positions)
        return sources


class SaintEdges(SaintSampler):
    """As PyG does, draws an edge in proportion to its source's in-degree plus its destination's out-degree.

    That is the same as drawing a node by the product of its degrees, and then any edge into it or any out of it. So no
    table with an entry for each edge is needed.
    """

    def __init__(self, relation: RelationStore, size: int) -> None:
        super().__init__(relation, size)
        self._cumulative = (relation.degrees("csc") * out_edges(relation).degrees().astype(np.float64)).cumsum()

    def draw_nodes(self, rng: np.random.Generator) -> Array:
        relation = self.relation
        if not self._cumulative[-1]:  # no node has edges both ways, and all edges are equally likely
            return np.concatenate(edges_at(relation.primary, rng.integers(relation.num_edges, size=self.size)))
        nodes = self._cumulative.searchsorted(rng.random(self.size) * self._cumulative[-1], "right")
        inward, outward = np.split(nodes, [rng.binomial(self.size, 0.5)])
        drawn = [nodes]
        for layout, some in ((relation.layout("csc"), inward), (out_edges(relation), outward)):
            rows = locate(layout, some)
            drawn.append(rows.neighbors(np.arange(len(some)), rng.integers(rows.degrees, size=len(some))))
        return np.concatenate(drawn)


class SaintWalks(SaintSampler):
    """Takes the nodes of uniform walks from uniform roots."""

    def __init__(self, relation: RelationStore, size: int, length: int) -> None:
        super().__init__(relation, size)
        self._length = length
        out_edges(relation)  # so that threads do not each make it

    def draw_nodes(self, rng: np.random.Generator) -> Array:
        node_type = self.relation.src
        ranks = rng.integers(node_type.num_nodes - len(node_type.retired), size=self.size)
        roots = ranks + (node_type.retired - np.arange(len(node_type.retired))).searchsorted(ranks, "right")
        route = [Stepper(out_edges(self.relation), weighted=False, p=1, q=1)]
        walks = walk_from(route, int(rng.integers(2**63)), roots, 0, self._length)
        return walks[walks >= 0]
