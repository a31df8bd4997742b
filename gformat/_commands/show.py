"""`show`: what a file holds for one id. It reads a few rows, so it suits a URL."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from gformat._commands.incidence import Side
from gformat._commands.named_nodes import named_nodes
from gformat._container.header import MAX_EDGES
from gformat._graph.graph import GraphSource, open_own
from gformat._graph.ids import IdMap
from gformat._graph.ragged_values import plain_rows
from gformat._rows.id_search import find_nodes
from gformat._rows.lookups import look_up
from gformat._runtime.arguments import whole_number
from gformat._runtime.arrays import Array, partition_of
from gformat._store.columns import StoredColumn
from gformat._store.graphs import edge_range
from gformat._store.nodes import NodeTypeStore
from gformat._store.store import Store
from gformat.errors import MissingPartitionError, NotFoundError

_SCANNED_UNASKED = {"local": 1 << 28, "remote": 1 << 20}  # edges of the whole graph: seconds, and a few MiB
_log = logging.getLogger("gformat")


def show(
    path: GraphSource,
    id: int | str,
    *,
    node_type: str | None = None,
    graph: bool = False,
    limit: int = 10,
    scan: bool | None = None,
    storage_options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Gives a node's data, degrees and first neighbours, as plain Python values.

    Args:
        path: A file, a URL, the parts of one graph, or an open graph.
        id: The node's original id.
        node_type: Its type, where several have that id.
        graph: The id is that of a graph in a collection.
        limit: The most neighbours to list for each relation and direction.
        scan: Whether to pass over all edges for a direction whose layout is not stored. By default that is done for up
            to 2^28 edges in a local file, and 2^20 at a URL. Without it, such a degree is None.
        storage_options: Passed to fsspec for a URL.

    Returns:
        `id`, `node_type`, `node` (its number), `partition`, `data`, and `edges`. The last has an entry for each
        relation and direction, with `relation`, `direction` ("in" or "out"), `degree` and `neighbors`. A neighbour has
        `id`, `data`, and `weight` where there is one. Codes come as their categories, and times as ISO texts in UTC;
        a missing one is None, as is an empty text.
        A node of a collection also has `graph`, the id of its graph. A graph has `id`, `graph`
        (its number), `partition`, `data`, `nodes` (the first and the `count` of each type) and `edges` (their `count`
        in each relation).

    Raises:
        NotFoundError: No node has the id.
        UsageError: Nodes of several types have it, and `node_type` is not given.

    Example:
        >>> import gformat
        >>> gformat.convert([("ann", "bo"), ("cy", "bo")], "friends.gf")
        >>> incoming, outgoing = gformat.show("friends.gf", "bo")["edges"]
        >>> [neighbor["id"] for neighbor in incoming["neighbors"]], outgoing["degree"]
        (['ann', 'cy'], 0)
    """
    whole_number("limit", limit, 0, MAX_EDGES)
    wanted = np.empty(1, object)
    wanted[0] = id
    with open_own(path, "auto", storage_options) as store:
        if graph:
            return _graph(store, wanted)
        own_type, node = named_nodes(store, wanted, node_type)
        if scan is None:
            scan = _is_small(store)
        sides = [Side(relation, direction) for relation in store.relations.values() for direction in ("in", "out")]
        membership = {}
        if store.graphs is not None:
            (membership["graph"],) = _ids(store.graphs, store.graphs.graphs_of(own_type, node, look_up))
        return {
            "id": IdMap(own_type.ids).to_original(node).tolist()[0],
            "node_type": own_type.name,
            "node": int(node[0]),
            "partition": int(partition_of(own_type.bounds, node)[0]),
            "data": _rows(own_type.data, node)[0],
            "edges": [_edges(side, node, limit, scan) for side in sides if side.own is own_type],
            **membership,
        }


def _graph(store: Store, wanted: Array) -> dict[str, Any]:
    table = store.graph_table()
    number, found = find_nodes(table.ids, wanted)
    if not found.all():
        raise NotFoundError(f"{store.name} has no graph with the id {wanted[0]!r}")
    number = number.astype(np.int64)
    nodes = {
        name: np.ravel(table.node_ranges(each, number, look_up)).tolist() for name, each in store.node_types.items()
    }
    edges = {key: edge_range(each.primary, *nodes[each.primary.rows.name]) for key, each in store.relations.items()}
    return {
        "id": _ids(table, number)[0],
        "graph": int(number[0]),
        "partition": int(partition_of(table.bounds, number)[0]),
        "data": _rows(table.data, number)[0],
        "nodes": [{"node_type": name, "first": first, "count": end - first} for name, (first, end) in nodes.items()],
        "edges": [{"relation": list(key), "count": stop - start} for key, (start, stop) in edges.items()],
    }


def _is_small(store: Store) -> bool:
    is_remote = any(container.source.remote for container in store.parts.containers)
    num_edges = sum(relation.num_edges for relation in store.relations.values())
    return num_edges <= _SCANNED_UNASKED["remote" if is_remote else "local"]


def _edges(side: Side, node: Array, limit: int, scan: bool) -> dict[str, Any]:
    result = {"relation": list(side.relation.key), "direction": side.direction, "degree": None, "neighbors": []}
    layout = side.layout
    if side.is_stored:
        (degree,) = layout.extents(node, look_up).degrees.tolist()
        windows = side.edges(node, limit)
    elif scan and layout.parts.present.all():
        degree = 0
        windows = side.edges(node)
    else:
        return result
    positions = np.zeros(0, np.int64)
    neighbors = np.zeros(0, np.int64)
    for found in windows:
        if not side.is_stored:
            degree += len(found.positions)
        room = limit - len(positions)
        positions = np.append(positions, found.positions[:room])
        neighbors = np.append(neighbors, found.neighbors[:room])
    return result | {"degree": degree, "neighbors": _neighbors(side, positions, neighbors)}


def _neighbors(side: Side, positions: Array, nodes: Array) -> list[dict[str, Any]]:
    if not len(nodes):
        return []
    layout = side.layout
    listed = [{"id": each} for each in _ids(side.other, nodes)]
    if layout.weights is not None:
        for entry, weight in zip(listed, _plain(layout.weights, positions)):
            entry["weight"] = weight
    for entry, data in zip(listed, _rows(layout.data, positions)):
        entry["data"] = data
    return listed


def _ids(node_type: NodeTypeStore, nodes: Array) -> list[Any]:
    """None for a node whose id lies in a part that is not open."""
    is_at_hand = node_type.parts.present[partition_of(node_type.bounds, nodes)] | (node_type.ids.kind == "kept")
    ids = np.full(len(nodes), None, object)
    ids[is_at_hand] = IdMap(node_type.ids).to_original(nodes[is_at_hand]).tolist()
    return list(ids)


def _rows(columns: dict[str, StoredColumn], positions: Array) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in positions]
    for name, column in columns.items():
        try:
            values = _plain(column, positions)
        except MissingPartitionError as error:  # a side file
            _log.warning("%s", error)
            continue
        for row, value in zip(rows, values):
            row[name] = value
    return rows


def _plain(column: StoredColumn, positions: Array) -> list[Any]:
    rows = plain_rows(column, look_up(column, positions), iso_dates=True)
    if column.kind in ("text", "bytes"):
        return [row or None for row in rows]
    return rows
