"""What a sampler returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._graph.layouts import Layout
from gformat._graph.relations import RelationKey
from gformat._graph.views import LazyMapping
from gformat._messages import counted
from gformat._rows.rows import Rows, take
from gformat._store.columns import StoredColumn


@dataclass
class Hop:
    """The edges drawn for some nodes. Their data is read from the file when it is asked for, or comes with them."""

    parents: Array  # each edge's place among those nodes
    neighbors: Array
    edge_ids: Array | None
    rows: Rows | None = None
    picks: Array | None = None
    columns: Mapping[str | None, Array] | None = None  # None stands for the weights

    def take(self, chosen: Array) -> Hop:
        ids, picks = (None if array is None else array[chosen] for array in (self.edge_ids, self.picks))
        columns = self.columns and {name: values[chosen] for name, values in self.columns.items()}
        return Hop(self.parents[chosen], self.neighbors[chosen], ids, self.rows, picks, columns)

    def values(self, name: str | None, column: StoredColumn) -> Array:
        if self.columns is not None:
            return self.columns[name]
        assert self.rows is not None and self.picks is not None
        return take(column, self.rows.positions(self.parents, self.picks))


@dataclass
class SampledNodes:
    nodes: Array
    counts: list[int]
    subgraphs: Array | None


@dataclass
class SampledEdges:
    layout: Layout
    ends: Array  # 2 x edges
    hops: list[Hop]
    counts: list[int]

    @property
    def src(self) -> Array:
        return self.ends[0]

    @property
    def dst(self) -> Array:
        return self.ends[1]

    @cached_property
    def ids(self) -> Array | None:
        if self.layout._edge_ids is None:
            return None
        return np.concatenate([np.zeros(0, np.int64), *(hop.edge_ids for hop in self.hops if hop.edge_ids is not None)])

    def _values(self, name: str | None, column: StoredColumn) -> Array:
        return np.concatenate(
            [np.empty((0, *column.row_shape), column.dtype), *(hop.values(name, column) for hop in self.hops)]
        )

    @cached_property
    def weights(self) -> Array | None:
        return None if self.layout._weights is None else self._values(None, self.layout._weights)

    @property
    def data(self) -> Mapping[str, Array]:
        return LazyMapping("edge data", self.layout._data, lambda name: self._values(name, self.layout._data[name]))


class Batch:
    """A sampled subgraph. With several node types or relations, each attribute is a dict by type or by relation.

    nodes: global node numbers, the seeds first, then each hop's new nodes.
    src, dst: each edge's ends, as places in `nodes`, hop by hop. An edge keeps its direction.
    edge_ids, weights, edge_data: per edge; the last two are read from the file at their first use.
    num_sampled_nodes, num_sampled_edges: the counts per hop; the first has one more entry, for the seeds.
    subgraphs: with disjoint sampling, the seed or link that each node belongs to.
    link_src, link_dst: after `sample_links`, the links as places in `nodes`.
    link_labels: for each of those links, 1 if it was given and 0 if it is a negative.
    """

    link_src: Array | None = None
    link_dst: Array | None = None
    link_labels: Array | None = None

    def __init__(self, nodes: dict[str, SampledNodes], edges: dict[RelationKey, SampledEdges], by_type: bool) -> None:
        self._nodes, self._edges, self._by_type = nodes, edges, by_type

    def __repr__(self) -> str:
        nodes, edges = sum(len(n.nodes) for n in self._nodes.values()), sum(len(e.src) for e in self._edges.values())
        return f"<Batch: {counted(nodes, 'node')}, {counted(edges, 'edge')}>"

    def _each(self, owners: Mapping[Any, Any], name: str) -> Any:
        values = {key: getattr(owner, name) for key, owner in owners.items()}
        return values if self._by_type else next(iter(values.values()))

    @property
    def nodes(self) -> Any:
        return self._each(self._nodes, "nodes")

    @property
    def num_sampled_nodes(self) -> Any:
        return self._each(self._nodes, "counts")

    @property
    def subgraphs(self) -> Any:
        return self._each(self._nodes, "subgraphs")

    @property
    def src(self) -> Any:
        return self._each(self._edges, "src")

    @property
    def dst(self) -> Any:
        return self._each(self._edges, "dst")

    @property
    def edge_ids(self) -> Any:
        return self._each(self._edges, "ids")

    @property
    def weights(self) -> Any:
        return self._each(self._edges, "weights")

    @property
    def edge_data(self) -> Any:
        return self._each(self._edges, "data")

    @property
    def num_sampled_edges(self) -> Any:
        return self._each(self._edges, "counts")
