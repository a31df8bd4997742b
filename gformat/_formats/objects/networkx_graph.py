"""NetworkX graphs. They hold a Python object per node and edge, so reading one takes a pass over those."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput
from gformat._formats.numpy.arrays import as_column, edge_source, table
from gformat._formats.options import ReadOptions
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")
_NAME = "the NetworkX graph"


def from_networkx(graph: Any, options: ReadOptions) -> GraphInput:
    if options.bipartite:
        raise UsageError(f"{_NAME} has one set of nodes, so it cannot be read as bipartite; see `write_hetero`")
    nodes = np.fromiter(graph.nodes, object, len(graph))
    if bad := [node for node in nodes if not isinstance(node, (str, int, np.integer)) or isinstance(node, bool)][:1]:
        raise InputError(f"nodes must be integers or text, but one is {bad[0]!r}; see networkx.relabel_nodes")
    if len(set(map(str, nodes))) < len(nodes):
        raise InputError(f"{_NAME} has an integer and a text that are the same id, such as 1 and '1'; relabel one")
    src, dst, attributes = zip(*graph.edges(data=True)) if graph.number_of_edges() else ((), (), ())
    edge_data = _columns(attributes, "edge", required=options.weight or "weight")
    columns = {"src": np.array(src, object), "dst": np.array(dst, object)}
    for role, key in (("weight", "weights"), ("relation", "relation"), ("time", "time")):
        name = getattr(options, role)
        if name not in (None, "none", *edge_data):
            raise UsageError(f"{role}={name!r} is not an attribute of every edge; these are: {sorted(edge_data)}")
        if name != "none" and (name or role) in edge_data:
            (edge_data if role == "time" else columns)[key] = edge_data.pop(name or role)
    dtype = options.weight_dtype
    source = edge_source(_NAME, columns, edge_data, dtype, symmetric=not graph.is_directed())
    node_data = _columns([attributes for _, attributes in graph.nodes(data=True)], "node")
    node_input = NodeInput(listed=table(_NAME, {}, nodes), tables=[table(_NAME, node_data, nodes)] * bool(node_data))
    metadata = {key: value for key, value in graph.graph.items() if isinstance(key, str) and isinstance(value, str)}
    return GraphInput([source], {DEFAULT_NODE_TYPE: node_input}, metadata=metadata)


def _columns(attributes: Sequence[dict[Any, Any]], owner: str, required: Any = None) -> dict[str, Any]:
    columns = {}
    for name in dict.fromkeys(name for each in attributes for name in each):
        values = [each.get(name) for each in attributes]
        if all(isinstance(value, (str, type(None))) for value in values):
            columns[str(name)] = np.array(values, object)
            continue
        try:
            column = as_column(values)
        except InputError:
            column = None
        if column is not None and column.dtype.kind in "biufM":
            columns[str(name)] = column
        elif name == required:
            raise InputError(f"{name!r} is not a number on every {owner} of {_NAME}; set it, or pass weight='none'")
        else:
            _log.warning("left out the %s attribute %r: some lack it, or its values are not of one kind", owner, name)
    return columns
