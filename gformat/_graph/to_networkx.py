"""A graph as NetworkX holds it: one Python object per node and edge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gformat._graph.ids import IdMap
from gformat._graph.ragged_values import plain_rows
from gformat._rows.lookups import look_up
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, without_half_floats
from gformat._store.columns import StoredColumn
from gformat._store.nodes import NodeTypeStore
from gformat._store.ragged import Ragged
from gformat._store.relations import RelationStore
from gformat._store.store import Store


def to_networkx(store: Store) -> Any:
    """A MultiDiGraph. With several node types, a node is a pair of its type and its id."""
    result = import_extra("networkx", "networkx").MultiDiGraph()
    result.graph.update(store.header.metadata)
    keys = {}
    for name, node_type in store.node_types.items():
        keys[name] = _add_nodes(result, node_type, with_type=len(store.node_types) > 1)
    for (src_type, name, dst_type), relation in store.relations.items():
        src, dst, data = _edges(relation)
        if len(store.relations) > 1:
            data["relation"] = [name] * len(src)
        result.add_edges_from(zip(keys[src_type][src], keys[dst_type][dst], _attributes(data, len(src))))
    return result


def _add_nodes(result: Any, node_type: NodeTypeStore, with_type: bool) -> Array:
    """Adds those that are not retired, and gives their keys by node number."""
    nodes = np.delete(np.arange(node_type.num_nodes), node_type.retired)
    ids = IdMap(node_type.ids).to_original(nodes).tolist()
    if with_type:
        ids = [(node_type.name, each) for each in ids]
    data = {name: _objects(column, nodes) for name, column in node_type.data.items()}
    result.add_nodes_from(zip(ids, _attributes(data, len(ids))))
    keys = np.empty(node_type.num_nodes, object)
    keys[nodes] = np.fromiter(ids, object, len(ids))
    return keys


def _edges(relation: RelationStore) -> tuple[Array, Array, dict[str, list[Any]]]:
    """The sources, the destinations and the data, in the order of the edge ids."""
    layout = relation.primary
    src, dst = layout.coo(0, layout.num_edges)
    order = np.arange(layout.num_edges)
    if layout.edge_ids is not None:
        order = layout.edge_ids.read(0, layout.num_edges).argsort()
    data = {name: _objects(column, order) for name, column in layout.data.items()}
    if layout.weights is not None:
        data["weight"] = _objects(layout.weights, order)
    return src[order], dst[order], data


def _objects(column: StoredColumn, positions: Array) -> list[Any]:
    values = look_up(column, positions)
    if isinstance(values, Ragged) or column.labels is not None:
        return plain_rows(column, values)
    if values.ndim > 1:
        return list(values)
    return without_half_floats(values).tolist()


def _attributes(data: Mapping[str, list[Any]], count: int) -> Iterator[dict[str, Any]]:
    for i in range(count):
        yield {name: values[i] for name, values in data.items()}
