"""What a sampler returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted
from gformat.sampling._merged import MergedBatch
from gformat.sampling._sample import Sample, SampledEdges, SampledNodes


class Batch:
    """A sampled subgraph. With several node types or relations, each property is a dict by type or by relation.

    Attributes:
        times: with `time`, that of each seed, or of each link and negative. Dates are datetime64.
        link_src, link_dst: after `sample_links`, the links and then their negatives, as places in `nodes`.
        link_labels: for each of those, 1 if it was given and 0 if it is a negative.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.times: Array | None = sample.times
        self.link_src: Array | None = None
        self.link_dst: Array | None = None
        self.link_labels: Array | None = None
        if sample.links is not None:
            self.link_src = sample.links.src
            self.link_dst = sample.links.dst
            self.link_labels = sample.links.labels

    def __repr__(self) -> str:
        nodes = sum(len(each.nodes) for each in self._sample.nodes.values())
        edges = sum(len(step.hop) for step in self._sample.steps)
        return f"<Batch: {counted(nodes, 'node')}, {counted(edges, 'edge')}>"

    def _of_nodes(self, value: Callable[[SampledNodes], object]) -> Any:
        return self._unwrapped({name: value(nodes) for name, nodes in self._sample.nodes.items()})

    def _of_edges(self, value: Callable[[SampledEdges], object]) -> Any:
        return self._unwrapped({key: value(edges) for key, edges in self._sample.edges.items()})

    def _unwrapped(self, values: Mapping[Any, object]) -> Any:
        if self._sample.by_type:
            return values
        return next(iter(values.values()))

    @property
    def nodes(self) -> Any:
        """Global node numbers: the seeds first, and then each hop's new nodes."""
        return self._of_nodes(lambda nodes: nodes.nodes)

    @property
    def num_sampled_nodes(self) -> Any:
        """The count of the seeds, and then of each hop's new nodes."""
        return self._of_nodes(lambda nodes: nodes.counts)

    @property
    def subgraphs(self) -> Any:
        """With disjoint sampling, the seed or link that each node belongs to; otherwise None."""
        return self._of_nodes(lambda nodes: nodes.subgraphs)

    @property
    def src(self) -> Any:
        """Each edge's source, as a place in `nodes`. Edges come hop by hop, and keep their direction."""
        return self._of_edges(lambda edges: edges.ends[0])

    @property
    def dst(self) -> Any:
        """Each edge's destination, as a place in `nodes`."""
        return self._of_edges(lambda edges: edges.ends[1])

    @property
    def edge_ids(self) -> Any:
        """Each edge's id, or None where the file has none."""
        return self._of_edges(lambda edges: edges.ids)

    @property
    def weights(self) -> Any:
        """Each edge's weight, or None where the file has none. They are read from the file at their first use."""
        return self._of_edges(lambda edges: edges.weights)

    @property
    def edge_data(self) -> Any:
        """A mapping from names to a row for each edge, which is read from the file when it is asked for."""
        return self._of_edges(lambda edges: edges.data)

    @property
    def num_sampled_edges(self) -> Any:
        """The count of each hop's edges; or of all, in an induced subgraph."""
        return self._of_edges(lambda edges: edges.counts)

    def merged(self) -> MergedBatch:
        """The same subgraph as one list of edges, each with the number of its relation.

        Its cost follows the edges, however many relations the graph has.

        >>> from gformat.sampling import NeighborSampler
        >>> gformat.write_hetero("g.gf", {("n", "in", "n"): ([1], [0]), ("n", "near", "n"): ([2, 1], [0, 0])})
        >>> merged = NeighborSampler("g.gf", [-1]).sample([0]).merged()
        >>> merged.nodes[merged.src], merged.relations
        (array([1, 1, 2]), array([0, 1, 1]))
        """
        return MergedBatch(self._sample)


def sample_of(batch: Batch) -> Sample:
    """The record behind a batch."""
    return batch._sample  # noqa: SLF001
