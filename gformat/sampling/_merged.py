"""A sample of many relations as one list of edges."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gformat._graph.views import LazyMapping
from gformat._runtime.arrays import Array, starts_of
from gformat._runtime.messages import counted
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.sampling._sample import Sample, counts_of, edge_ids_of, ends_of


class MergedBatch:
    """A batch as one list of nodes and one of edges, as R-GCN and knowledge-graph models take it. See `Batch.merged`.

    Nodes come type by type, each in the order of `Batch.nodes`. Edges come hop by hop, and within a hop by relation.

    Attributes:
        nodes: each node's number within its type.
        node_types: each node's type, as its place in `Graph.node_types`.
        src, dst: each edge's ends, as places in `nodes`.
        relations: each edge's relation, as its place in `Graph.relations`.
        edge_ids: each edge's id within its relation, or None if a relation has none.
        num_sampled_edges: the count per hop.
        subgraphs: with disjoint sampling, the seed or link that each node belongs to.
        link_src, link_dst, link_labels: as in `Batch`, with places in these `nodes`.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        by_type = sample.nodes.values()
        sizes = np.array([len(each.nodes) for each in by_type])
        offsets = dict(zip(sample.nodes, starts_of(sizes).tolist()))
        self.nodes: Array = np.concatenate([each.nodes for each in by_type])
        self.node_types: Array = np.repeat(np.arange(len(sizes)), sizes)
        subgraphs = [each.subgraphs for each in by_type if each.subgraphs is not None]
        self.subgraphs: Array | None = None
        if subgraphs:
            self.subgraphs = np.concatenate(subgraphs)

        steps = sample.steps
        lengths = np.array([len(step.hop) for step in steps], np.int64)
        routes = np.concatenate([lengths[:0], *(step.hop.route_numbers() for step in steps)])
        depths = np.repeat(np.array([step.depth for step in steps], np.int64), lengths)
        self._order = (depths * len(sample.relations) + routes).argsort(kind="stable")
        far, near = ends_of(steps, inward=True)
        far += np.repeat(np.array([offsets[step.far_type] for step in steps], np.int64), lengths)
        near += np.repeat(np.array([offsets[step.near_type] for step in steps], np.int64), lengths)
        src, dst = (far, near) if sample.inward else (near, far)
        self.src: Array = src[self._order]
        self.dst: Array = dst[self._order]
        self.relations: Array = sample.relations.numbers[routes[self._order]]
        self.edge_ids: Array | None = None
        if sample.relations.have_ids:
            self.edge_ids = edge_ids_of(steps)[self._order]
        self.num_sampled_edges: list[int] = counts_of(steps, sample.depth)

        self.link_src: Array | None = None
        self.link_dst: Array | None = None
        self.link_labels: Array | None = None
        if sample.links is not None:
            self.link_src = sample.links.src + offsets[sample.links.key[0]]
            self.link_dst = sample.links.dst + offsets[sample.links.key[2]]
            self.link_labels = sample.links.labels

    def __repr__(self) -> str:
        return f"<MergedBatch: {counted(len(self.nodes), 'node')}, {counted(len(self.src), 'edge')}>"

    @cached_property
    def weights(self) -> Array | None:
        """Each edge's weight, or None if a relation has none. They are read from the file at their first use."""
        columns = [layout.weights for layout in self._sample.relations.layouts() if layout.weights is not None]
        if not columns or len(columns) < len(self._sample.relations):
            return None
        return self._values(None, columns)

    @cached_property
    def edge_data(self) -> Mapping[str, Array]:
        """The edge data that all relations have. It is read from the file at each use."""
        layouts = self._sample.relations.layouts()
        names = []
        if layouts:
            names = [name for name in layouts[0].data if all(name in each.data for each in layouts)]
        return LazyMapping("edge data", names, lambda name: self._values(name, [each.data[name] for each in layouts]))

    def _values(self, name: str | None, columns: list[StoredColumn]) -> Array:
        """`columns` has one for each route."""
        parts = [columns[0].empty()]
        for step in self._sample.steps:
            for number, share in step.by_route():
                if _meaning(columns[number]) != _meaning(columns[0]):
                    raise UsageError(f"the relations' {name or 'weights'!r} differ in dtype, shape, unit or labels")
                parts.append(share.hop.values(name, columns[number]))
        return np.concatenate(parts)[self._order]


def _meaning(column: StoredColumn) -> tuple[object, ...]:
    return column.dtype, column.row_shape, column.time_unit, column.labels
