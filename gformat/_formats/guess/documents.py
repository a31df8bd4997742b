"""Which parts of a JSON document are the nodes, the edges, their endpoints and their ids."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gformat._formats import notes
from gformat._formats.guess.names import columns_named, is_named
from gformat._formats.options import ReadOptions

_EDGE_KEYS = "links|edges|edgelist|relationships"
_NODE_KEYS = "nodes|vertices"
_ID_KEYS = ("id", "key", "name", "label", "0")


class GraphParts(NamedTuple):
    nodes: Any
    edges: Any
    directed: bool | None


def _value_named(document: Mapping[str, Any], pattern: str) -> Any:
    return next((value for key, value in document.items() if is_named(key, pattern)), None)


def graph_parts(document: Mapping[str, Any]) -> GraphParts | None:
    """At the top, as NetworkX and D3 write them, or one level down, as Cytoscape and the JSON Graph Format do."""
    for holder in (document, document.get("elements"), document.get("graph")):
        if isinstance(holder, dict) and _value_named(holder, _EDGE_KEYS) is not None:
            directed = holder.get("directed", document.get("directed"))
            said = bool(directed) if isinstance(directed, int) else None
            return GraphParts(_value_named(holder, _NODE_KEYS), _value_named(holder, _EDGE_KEYS), said)
    return None


def endpoint_keys(keys: Sequence[str], options: ReadOptions | None = None) -> list[str] | None:
    """Those of the source and the target."""
    endpoints = []
    for role, index in (("src", "0"), ("dst", "1")):
        asked = getattr(options, role, None)
        named = [keys[column] for column in columns_named(role, keys, range(len(keys)))]
        candidates = [*named, index] if asked is None else [str(asked)]
        endpoints += [key for key in candidates if key in keys][:1]
    return endpoints if len(endpoints) == 2 else None


def is_neighbor_map(document: Mapping[str, Any]) -> bool:
    """Lists of ids, most of which are keys too."""
    if not all(isinstance(value, list) for value in document.values()):
        return False
    ids = [item for items in document.values() for item in items]
    if not ids or not all(isinstance(item, (int, str)) for item in ids):
        return False
    return 2 * sum(str(item) in document for item in ids) >= len(ids)


def node_key(file: str, nodes: Sequence[Mapping[str, Any]], endpoints: Sequence[Any]) -> str | None:
    """The key whose values the endpoints are. None where they are positions in the list of nodes."""
    present = [key for key in _ID_KEYS if nodes and all(key in node for node in nodes)]
    wanted = set(map(str, endpoints))
    for key in present:
        if wanted <= {str(node[key]) for node in nodes}:
            return key
    are_positions = all(isinstance(end, int) and 0 <= end < len(nodes) for end in endpoints)
    has_integer_ids = "id" in present and all(isinstance(node["id"], int) for node in nodes)
    if nodes and are_positions and not has_integer_ids:
        notes.note(file, "took the endpoints of its edges for positions in its list of nodes")
        return None
    return present[0] if present else "id"
