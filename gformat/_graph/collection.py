"""The small graphs of a collection, one at a time."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._graph.descriptions import describe_graphs
from gformat._graph.ids import IdMap
from gformat._graph.nodes import NodeData, NodeType
from gformat._graph.ragged_values import plain_rows
from gformat._graph.views import View
from gformat._rows.lookups import look_up
from gformat._runtime.arrays import Array, ArrayLike, as_numbers
from gformat._store.columns import StoredColumn
from gformat._store.graphs import edge_range
from gformat._store.ragged import Ragged
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat.errors import OutOfRangeError

if TYPE_CHECKING:
    import pyarrow


class Graphs(View[Store]):
    """The graphs of a collection, numbered from 0. Partition p has those from `bounds[p]` up to `bounds[p + 1]`."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        assert store.graphs is not None
        self._table = store.graphs
        self._as_nodes = NodeType(store.graphs)
        self.bounds: Array = store.graphs.bounds

    def __repr__(self) -> str:
        return f"<{describe_graphs(self._table)}>"

    def __len__(self) -> int:
        """The number of graphs."""
        return self._table.num_nodes

    def __iter__(self) -> Iterator[dict[Any, Any]]:
        """Each graph in turn, as indexing gives it."""
        return (self[number] for number in range(len(self)))

    @property
    def data(self) -> Mapping[str, NodeData]:
        """The columns of data with a row for each graph, such as labels. They are indexed as node data is."""
        return self._as_nodes.node_data

    @property
    def ids(self) -> IdMap:
        """The translation between the graphs' numbers and the ids of the input."""
        return self._as_nodes.ids

    def node_ranges(self, graphs: ArrayLike | None = None, node_type: str | None = None) -> tuple[Any, Any]:
        """The first node of each of some graphs, or of all, and the end of its nodes."""
        numbers = as_numbers(np.arange(len(self)) if graphs is None else graphs, len(self), "graph")
        firsts, ends = self._table.node_ranges(self._store.node_type(node_type), numbers.ravel(), look_up)
        return firsts.reshape(numbers.shape)[()], ends.reshape(numbers.shape)[()]

    def locate(self, nodes: ArrayLike, node_type: str | None = None) -> Any:
        """The graph that each node belongs to."""
        owner = self._store.node_type(node_type)
        numbers = as_numbers(nodes, owner.num_nodes)
        return self._table.graphs_of(owner, numbers.ravel(), look_up).reshape(numbers.shape)[()]

    def to_arrow(self, columns: Sequence[str] | None = None) -> pyarrow.Table:
        """The graphs' ids and data as a table."""
        return self._as_nodes.to_arrow(columns)

    def __getitem__(self, number: int) -> dict[Any, Any]:
        """One graph's arrays by name, with its nodes numbered from 0.

        They are `num_nodes`, the node data, `edge_index`, any `edge_weight`, the edge data, and the graph's own row of
        data. A name that is taken gets the prefix `edge_` or `graph_`. With several node types or relations, those of
        each are a dictionary of their own, under its key. Texts, bytes and lists come as Python's.
        """
        if not -len(self) <= operator.index(number) < len(self):
            raise OutOfRangeError(f"there is no graph {number}: there are {len(self)}, numbered from 0")
        wanted = np.array([number % len(self)])
        nodes = {}
        owners: dict[Any, dict[str, Any]] = {}
        for name, node_type in self._store.node_types.items():
            (first,), (end,) = self._table.node_ranges(node_type, wanted)
            nodes[name] = range(first, end)
            owners[name] = {"num_nodes": len(nodes[name]), **_rows(node_type.data, int(first), int(end))}
        for key, relation in self._store.relations.items():
            owners[key] = self._edges(relation, nodes)
        arrays: dict[Any, Any] = owners
        if len(nodes) == 1 and len(owners) <= 2:
            arrays, *relations = owners.values()
            for edges in relations:
                _add(arrays, edges, "edge_")
        own = _rows(self._table.data, int(wanted[0]), int(wanted[0]) + 1)
        _add(arrays, {name: rows[0] for name, rows in own.items()}, "graph_")
        return arrays

    def _edges(self, relation: RelationStore, nodes: Mapping[str, range]) -> dict[str, Any]:
        layout = relation.primary
        rows = nodes[layout.rows.name]
        start, stop = edge_range(layout, rows.start, rows.stop)
        edge_index = np.stack(layout.coo(start, stop))
        for endpoints, own in zip(edge_index, (nodes[relation.src.name], nodes[relation.dst.name])):
            endpoints -= own.start
            if ((endpoints < 0) | (endpoints >= len(own))).any():
                raise self._table.damaged("I19", f"an edge of {relation.key} leaves its graph")
        arrays = {"edge_index": edge_index}
        if layout.weights is not None:
            arrays["edge_weight"] = layout.weights.read(start, stop)
        _add(arrays, _rows(layout.data, start, stop), "edge_")
        return arrays


def _rows(data: Mapping[str, StoredColumn], start: int, stop: int) -> dict[str, Any]:
    rows: dict[str, Any] = {name: column.read(start, stop) for name, column in data.items()}
    return {name: plain_rows(data[name], each) if isinstance(each, Ragged) else each for name, each in rows.items()}


def _add(arrays: dict[Any, Any], more: Mapping[str, Any], prefix: str) -> None:
    for name, values in more.items():
        while name in arrays:
            name = prefix + name
        arrays[name] = values
