"""The public views of a sample."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from gformat._graph.views import LazyMapping
from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._merged import ALL_EDGES, ALL_NODES, are_alike, merge, take_merged
from gformat.sampling._reader import Reader
from gformat.sampling._sample import Relations, Sample, SampledEdges, SampledNodes


def _links_of(sample: Sample) -> tuple[Array | None, Array | None, Array | None]:
    """The sources, destinations and labels."""
    if sample.links is None:
        return None, None, None
    _, src, dst, num_given = sample.links
    return src, dst, (np.arange(len(dst)) < num_given).astype(np.float32)


class Batch:
    """A sampled subgraph. With several node types or relations, each property is a dict by type or by relation.

    Attributes:
        times: with `time`, that of each seed, or of each link and negative. Dates are datetime64.
        link_src, link_dst: after `sample_links`, the links and then their negatives, as indices into `nodes`.
        link_labels: for each of those, 1 if it was given and 0 if it is a negative.
    """

    def __init__(self, sample: Sample, relations: Relations, by_type: bool, reader: Reader) -> None:
        self._sample = sample
        self._relations = relations
        self._by_type = by_type
        self._reader = reader
        self.times: Array | None = sample.times
        self.link_src, self.link_dst, self.link_labels = _links_of(sample)

    def __repr__(self) -> str:
        nodes = sum(len(each.nodes) for each in self._sample.nodes.values())
        edges = sum(each.edge_index.shape[1] for each in self._edges.values())
        return f"<Batch: {counted(nodes, 'node')}, {counted(edges, 'edge')}>"

    @cached_property
    def _edges(self) -> dict[RelationKey, SampledEdges]:
        return dict(self._sample.edges)

    def _of_nodes(self, value: Callable[[SampledNodes], object]) -> Any:
        return self._unwrapped({name: value(nodes) for name, nodes in self._sample.nodes.items()})

    def _of_edges(self, value: Callable[[SampledEdges], object]) -> Any:
        return self._unwrapped({key: value(edges) for key, edges in self._edges.items()})

    def _unwrapped(self, values: Mapping[Any, object]) -> Any:
        if self._by_type:
            return values
        return next(iter(values.values()))

    def _read(self, key: RelationKey, column: StoredColumn) -> Array:
        positions = self._sample.edges[key].positions
        assert positions is not None
        (values,) = self._reader.take([column], positions)
        return values

    @cached_property
    def _weights(self) -> dict[RelationKey, Array | None]:
        columns = {key: layout.weights for key, layout in self._relations.layouts.items()}
        return {key: None if column is None else self._read(key, column) for key, column in columns.items()}

    def _data_of(self, key: RelationKey) -> Mapping[str, Array]:
        columns = self._relations.layouts[key].data
        return LazyMapping("edge data", columns, lambda name: self._read(key, columns[name]))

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
        """Each edge's source, as an index into `nodes`. Edges come hop by hop, and keep their direction."""
        return self._of_edges(lambda edges: edges.edge_index[0])

    @property
    def dst(self) -> Any:
        """Each edge's destination, as an index into `nodes`."""
        return self._of_edges(lambda edges: edges.edge_index[1])

    @property
    def edge_ids(self) -> Any:
        """Each edge's id, or None where the file has none."""
        return self._of_edges(lambda edges: edges.ids)

    @property
    def weights(self) -> Any:
        """Each edge's weight, or None where the file has none. They are read from the file at their first use."""
        return self._unwrapped(self._weights)

    @property
    def edge_data(self) -> Any:
        """A mapping from names to a row for each edge, which is read from the file when it is asked for."""
        return self._unwrapped({key: self._data_of(key) for key in self._edges})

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
        return MergedBatch(merge(self._sample, self._relations), self._relations, self._reader)


class MergedBatch:
    """A batch as one list of nodes and one of edges, as R-GCN and knowledge-graph models take it. See `Batch.merged`.

    Nodes come type by type, each in the order of `Batch.nodes`. Edges come hop by hop, and within a hop by relation.

    Attributes:
        nodes: each node's number within its type.
        node_types: each node's type, as its index in `Graph.node_types`.
        src, dst: each edge's endpoints, as indices into `nodes`.
        relations: each edge's relation, as its index in `Graph.relations`.
        edge_ids: each edge's id within its relation, or None if a relation has none.
        num_sampled_edges: the count per hop.
        subgraphs: with disjoint sampling, the seed or link that each node belongs to.
        link_src, link_dst, link_labels: as in `Batch`, with indices into these `nodes`.
    """

    def __init__(self, merged: Sample, relations: Relations, reader: Reader) -> None:
        nodes = merged.nodes[ALL_NODES]
        edges = merged.edges[ALL_EDGES]
        assert nodes.types is not None and edges.relations is not None and edges.counts is not None
        self._layouts = relations.layouts
        self._reader = reader
        self._positions = edges.positions
        self.nodes: Array = nodes.nodes
        self.node_types: Array = nodes.types
        self.subgraphs: Array | None = nodes.subgraphs
        self.src: Array = edges.edge_index[0]
        self.dst: Array = edges.edge_index[1]
        self.relations: Array = edges.relations
        self.edge_ids: Array | None = edges.ids
        self.num_sampled_edges: list[int] = edges.counts
        self.link_src, self.link_dst, self.link_labels = _links_of(merged)

    def __repr__(self) -> str:
        return f"<MergedBatch: {counted(len(self.nodes), 'node')}, {counted(len(self.src), 'edge')}>"

    @cached_property
    def weights(self) -> Array | None:
        """Each edge's weight, or None if a relation has none. They are read from the file at their first use."""
        columns = [layout.weights for layout in self._layouts.values() if layout.weights is not None]
        if not columns or len(columns) < len(self._layouts):
            return None
        return self._read("weights", columns)

    @cached_property
    def edge_data(self) -> Mapping[str, Array]:
        """The edge data that all relations have. It is read from the file at each use."""
        tables = [layout.data for layout in self._layouts.values()]
        names = []
        if tables:
            names = [name for name in tables[0] if all(name in table for table in tables)]
        return LazyMapping("edge data", names, partial(self._read_data, tables))

    def _read_data(self, tables: list[dict[str, StoredColumn]], name: str) -> Array:
        return self._read(name, [table[name] for table in tables])

    def _read(self, name: str, columns: list[StoredColumn]) -> Array:
        """`columns` has one for each relation."""
        if not are_alike(columns):
            raise UsageError(f"the relations' {name!r} differ in dtype, shape, unit or categories")
        assert self._positions is not None
        by_relation = {column.key.owner.number: [column] for column in columns}
        (values,) = take_merged(self._reader, by_relation, self.relations, self._positions)
        return values
