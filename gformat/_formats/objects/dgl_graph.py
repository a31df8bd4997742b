"""DGL's graphs, through their own methods, so that DGL is never imported."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.model import GraphInput, NodeInput, from_dgl_names
from gformat._formats.numpy.arrays import Column, as_column, choose_arrays, chosen_table, edge_source
from gformat._formats.options import ReadOptions
from gformat.errors import InputError, UsageError

_NAME = "the DGL graph"


def from_dgl(graph: Any, options: ReadOptions) -> GraphInput:
    """Nodes and edges keep their numbers."""
    if graph.batch_size > 1:
        raise InputError(f"{_NAME} is a batch of {graph.batch_size} graphs; convert each of dgl.unbatch(graph)")
    if graph.is_block:
        raise InputError(f"{_NAME} is a block, whose sources and destinations are apart; see dgl.block_to_graph")
    if options.bipartite or (options.src, options.dst, options.relation) != (None, None, None):
        raise UsageError(
            f"{_NAME} says what its types and endpoints are, so leave out src, dst, relation and bipartite"
        )
    result = GraphInput()
    for node_type in graph.ntypes:
        (name,) = from_dgl_names([node_type])
        nodes = result.nodes[name] = NodeInput(graph.num_nodes(node_type), numbered=True)
        if data := _columns(graph.nodes[node_type].data):
            nodes.tables.append(chosen_table(_NAME, data, np.arange(graph.num_nodes(node_type)), options))
    for role in ("weight", "time"):
        asked = getattr(options, role)
        if asked not in (None, "none") and not any(asked in graph.edges[key].data for key in graph.canonical_etypes):
            raise UsageError(f"{role}={asked!r} names no edge data of {_NAME}")
    for key in graph.canonical_etypes:
        # A graph that is held only as CSR or CSC cannot give its edges in the order of their ids.
        src, dst, edge_ids = map(as_column, graph.edges(form="all", order=None, etype=key))
        order = edge_ids.argsort(kind="stable")
        data = _columns(graph.edges[key].data)
        weights, time = (_take(data, getattr(options, role) or role) for role in ("weight", "time"))
        data, reading = choose_arrays(_NAME, data, options)
        if time is not None:
            data["time"] = time
        columns = {"src": src[order], "dst": dst[order], "weights": weights}
        source = edge_source(_NAME, columns, data, options.weight_dtype)
        src_type, name, dst_type = from_dgl_names(key)
        result.edges.append(replace(source, relation=(src_type, name, dst_type), reading=reading))
    return result


def _columns(data: Mapping[str, Any]) -> dict[str, Column]:
    return {name: as_column(tensor) for name, tensor in data.items()}


def _take(data: dict[str, Column], name: str) -> Column:
    """None unless it has one number for each edge."""
    if name not in data or data[name].shape[1:] not in ((), (1,)):
        return None
    return data.pop(name).reshape(-1)
