"""A graph as NetworkX holds it: one Python object per node and edge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import Array, without_half_floats

if TYPE_CHECKING:
    from gformat._graph.graph import Graph


def to_networkx(graph: Graph) -> Any:
    result = import_extra("networkx", "networkx").MultiDiGraph()
    result.graph.update(graph.metadata)
    nodes = {}
    for name in graph.node_types:
        node_type = graph[name]
        ids = node_type.ids.to_original(np.arange(node_type.num_nodes)).tolist()
        nodes[name] = np.fromiter(zip(repeat(name), ids) if len(graph.node_types) > 1 else ids, object, len(ids))
        data = {key: _objects(values[:], values.labels) for key, values in node_type.node_data.items()}
        result.add_nodes_from(zip(nodes[name], _attributes(data)))
    for key in graph.relations:
        edges, labels = graph[key].edges(), graph[key].edge_labels
        order = np.arange(len(edges)) if edges.edge_ids is None else edges.edge_ids.argsort()
        data = {name: _objects(values[order], labels.get(name)) for name, values in edges.edge_data.items()}
        if edges.weights is not None:
            data["weight"] = _objects(edges.weights[order], None)
        if len(graph.relations) > 1:
            data["relation"] = [key[1]] * len(edges)
        result.add_edges_from(zip(nodes[key[0]][edges.src[order]], nodes[key[2]][edges.dst[order]], _attributes(data)))
    return result


def _objects(values: Array, labels: Sequence[str] | None) -> list[Any]:
    if labels is not None:
        return np.array([*labels, None], object)[values].tolist()
    return without_half_floats(values).tolist() if values.ndim == 1 else list(values)


def _attributes(data: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(data, row)) for row in (zip(*data.values()) if data else repeat(())))
