"""What a file holds, by original ids and label texts, so that files with other numbers can be compared."""

import numpy as np

from gformat._graph.views import store_of


def ids_of(node_type):
    """In node order, with None for a retired node."""
    ids = node_type.ids.to_original(np.arange(node_type.num_nodes), missing=0).astype(object)
    ids[node_type.retired] = None
    return ids.tolist()


def _values(column):
    values = column.read(0, len(column)).tolist()
    if column.labels is None:
        return values
    return [column.labels[code] if code >= 0 else None for code in values]


def nodes_of(graph):
    result = {}
    for name in graph.node_types:
        columns = {key: _values(column) for key, column in store_of(graph[name]).data.items()}
        ids = enumerate(ids_of(graph[name]))
        result[name] = {own: {key: each[node] for key, each in columns.items()} for node, own in ids if own is not None}
    return result


def edges_of(graph):
    """Each relation's edges, in the order of their ids."""
    result = {}
    for key in graph.relations:
        layout = store_of(graph[key]).primary
        src, dst = layout.coo(0, layout.num_edges)
        src_ids = ids_of(graph[key[0]])
        dst_ids = ids_of(graph[key[2]])
        stored = {"id": layout.edge_ids, "weight": layout.weights, **layout.data}
        columns = {name: _values(column) for name, column in stored.items() if column is not None}
        columns |= {"src": [src_ids[node] for node in src], "dst": [dst_ids[node] for node in dst]}
        rows = sorted(zip(*columns.values()))
        result[key] = [dict(zip(columns, row)) for row in rows]
    return result
