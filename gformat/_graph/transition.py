"""Serves the underscore names of the call sites that do not use `store_of` yet. It goes with the last of them."""

from __future__ import annotations

from typing import Any

from gformat._graph.graph import Graph
from gformat._graph.layouts import Layout, Partition
from gformat._graph.nodes import NodeData, NodeType
from gformat._graph.relations import Relation
from gformat._graph.views import View, store_of


def _layout(view: Any, name: str, need: str) -> Layout:
    store_of(view).layout(name, need)
    return getattr(view, name)


_SPECIAL: dict[tuple[type, str], Any] = {
    (Graph, "_node_type"): lambda g: g[store_of(g).node_type().name],
    (Graph, "_relation"): lambda g: g[store_of(g).relation().key],
    (Graph, "_named_relation"): lambda g: lambda name: g[store_of(g).relation(name).key],
    (Relation, "_src"): lambda r: NodeType(store_of(r).src),
    (Relation, "_dst"): lambda r: NodeType(store_of(r).dst),
    (Relation, "_layout"): lambda r: lambda name, need: _layout(r, name, need),
    (Layout, "_rows"): lambda v: NodeType(store_of(v).rows),
    (Layout, "_neighbors"): lambda v: NodeType(store_of(v).neighbors),
    (Partition, "_layout"): lambda p: Layout(store_of(p).relation, p.layout),
    (NodeData, "_column"): store_of,
}


def old_name(view: View[Any], name: str) -> Any:
    if not name.startswith("_") or name.startswith("__") or name == "_store":
        return object.__getattribute__(view, name)
    for (kind, special), find in _SPECIAL.items():
        if special == name and isinstance(view, kind):
            return find(view)
    return getattr(store_of(view), name[1:])
