"""A graph as NetworkX holds it: one Python object per node and edge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, without_half_floats

if TYPE_CHECKING:
    from gformat._graph.graph import Graph
    from gformat._graph.nodes import NodeType
    from gformat._graph.relations import Relation


def to_networkx(graph: Graph) -> Any:
    """A MultiDiGraph. With several node types, a node is a pair of its type and its id."""
    result = import_extra("networkx", "networkx").MultiDiGraph()
    result.graph.update(graph.metadata)
    keys = {}
    for name in graph.node_types:
        keys[name] = _add_nodes(result, graph[name], with_type=len(graph.node_types) > 1)
    for src_type, name, dst_type in graph.relations:
        relation = graph[src_type, name, dst_type]
        src, dst, data = _edges(relation)
        if len(graph.relations) > 1:
            data["relation"] = [name] * len(src)
        result.add_edges_from(zip(keys[src_type][src], keys[dst_type][dst], _attributes(data, len(src))))
    return result


def _add_nodes(result: Any, node_type: NodeType, with_type: bool) -> Array:
    """Adds those that are not retired, and gives their keys by node number."""
    nodes = np.delete(np.arange(node_type.num_nodes), node_type.retired)
    ids = node_type.ids.to_original(nodes).tolist()
    if with_type:
        ids = [(node_type.name, each) for each in ids]
    data = {name: _objects(values[nodes], values.labels) for name, values in node_type.node_data.items()}
    result.add_nodes_from(zip(ids, _attributes(data, len(ids))))
    keys = np.empty(node_type.num_nodes, object)
    keys[nodes] = np.fromiter(ids, object, len(ids))
    return keys


def _edges(relation: Relation) -> tuple[Array, Array, dict[str, list[Any]]]:
    """The sources, the destinations and the data, in the order of the edge ids."""
    edges = relation.edges()
    order = np.arange(len(edges))
    if edges.edge_ids is not None:
        order = edges.edge_ids.argsort()
    labels = relation.edge_labels
    data = {name: _objects(values[order], labels.get(name)) for name, values in edges.edge_data.items()}
    if edges.weights is not None:
        data["weight"] = _objects(edges.weights[order], None)
    return edges.src[order], edges.dst[order], data


def _objects(values: Array, labels: Sequence[str] | None) -> list[Any]:
    if labels is not None:
        return np.array([*labels, None], object)[values].tolist()  # the code -1 picks the None
    if values.ndim > 1:
        return list(values)
    return without_half_floats(values).tolist()


def _attributes(data: Mapping[str, list[Any]], count: int) -> Iterator[dict[str, Any]]:
    for i in range(count):
        yield {name: values[i] for name, values in data.items()}
