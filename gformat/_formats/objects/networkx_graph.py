"""NetworkX graphs. They hold a Python object per node and edge, so reading one takes a pass over those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.model import DEFAULT_NODE_TYPE, EdgeSource, GraphInput, NodeInput
from gformat._formats.numpy.arrays import Column, as_column, choose_arrays, chosen_table, edge_source, table
from gformat._formats.options import ReadOptions
from gformat._runtime.arrays import Array
from gformat.errors import InputError, UsageError

_NAME = "the NetworkX graph"


def from_networkx(graph: Any, options: ReadOptions) -> GraphInput:
    if options.bipartite:
        raise UsageError(f"{_NAME} has one set of nodes, so it cannot be read as bipartite; see `write_hetero`")
    ids = _ids(graph)
    source = replace(_edges(graph, options), symmetric=not graph.is_directed())
    nodes = NodeInput(listed=table(_NAME, {}, ids))
    node_data = _columns([attributes for _, attributes in graph.nodes(data=True)], "node")
    if node_data:
        nodes.tables.append(chosen_table(_NAME, node_data, ids, options))
    metadata = {key: value for key, value in graph.graph.items() if isinstance(key, str) and isinstance(value, str)}
    return GraphInput([source], {DEFAULT_NODE_TYPE: nodes}, metadata=metadata)


def _ids(graph: Any) -> Array:
    for node in graph.nodes:
        if not isinstance(node, (str, int, np.integer)) or isinstance(node, bool):
            raise InputError(f"nodes must be integers or text, but one is {node!r}; see networkx.relabel_nodes")
    if len(set(map(str, graph.nodes))) < len(graph):
        raise InputError(f"{_NAME} has an integer and a text that are the same id, such as 1 and '1'; relabel one")
    return np.fromiter(graph.nodes, object, len(graph))


def _edges(graph: Any, options: ReadOptions) -> EdgeSource:
    edges = list(graph.edges(data=True))
    data = _columns([attributes for _, _, attributes in edges], "edge", required=options.weight or "weight")
    columns = {
        "src": np.array([src for src, _, _ in edges], object),
        "dst": np.array([dst for _, dst, _ in edges], object),
        "weights": _take(data, "weight", options),
        "relation": _take(data, "relation", options),
    }
    time = _take(data, "time", options)
    data, reading = choose_arrays(_NAME, data, options)
    if time is not None:
        data["time"] = time
    return edge_source(_NAME, columns, data, options.weight_dtype, reading=reading)


def _take(data: dict[str, Column], role: str, options: ReadOptions) -> Column:
    """The attribute that the options give a role, or else the one that is named after it."""
    name = getattr(options, role)
    if name == "none":
        return None
    if name is not None and name not in data:
        raise UsageError(f"{role}={name!r} is not an attribute of every edge; these are: {sorted(data)}")
    return data.pop(name or role, None)


def _columns(attributes: Sequence[dict[Any, Any]], owner: str, required: Any = None) -> dict[str, Column]:
    columns = {}
    for name in dict.fromkeys(name for each in attributes for name in each):
        column = _column([each.get(name) for each in attributes])
        if column is not None:
            columns[str(name)] = column
        elif name == required:
            raise InputError(f"{name!r} is not a number on every {owner} of {_NAME}; set it, or pass weight='none'")
        else:
            notes.warn(
                _NAME, f"left out the {owner} attribute {name!r}: some lack it, or its values are not of one kind"
            )
    return columns


def _column(values: list[Any]) -> Column:
    """None unless all are texts or nulls, or all are numbers or dates."""
    if all(value is None or isinstance(value, str) for value in values):
        return np.array(values, object)
    try:
        column = as_column(values)
    except InputError:
        return None
    return column if column.dtype.kind in "biufM" else None
