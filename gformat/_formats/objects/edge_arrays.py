"""The arrays that `write` and `write_hetero` take, whose endpoints are node numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._container.header import MAX_EDGES
from gformat._formats.model import EdgeSource, GraphInput, NodeInput, RelationKey, reverse_key
from gformat._formats.numpy.arrays import Column, as_column, edge_source, table
from gformat._graph.relations import Edges
from gformat._runtime.arrays import Array
from gformat._store.ragged import Ragged
from gformat.errors import InputError, UsageError

_COMPARED_ROWS = 1 << 14


def graph_from_arrays(
    edges: Mapping[Any, Any], node_data: Mapping[str, Any], original_ids: Mapping[str, Any], node_types: Iterable[str]
) -> GraphInput:
    graph = GraphInput()
    relations = {key: _as_edges(key, value) for key, value in edges.items()}
    sources = {}
    for key, own in relations.items():
        name = "the edges" if len(edges) == 1 else f"the edges of {key}"
        sources[key] = _edge_source(name, key, own)
    for key in relations:
        reverse = reverse_key(key)
        if reverse in relations and _are_reverses(relations[key], relations[reverse]):
            sources[key] = replace(sources[key], reverse=reverse)
            sources[reverse] = replace(sources[reverse], reverse=key)
    graph.edges = list(sources.values())
    endpoint_types = [name for src_type, _, dst_type in edges for name in (src_type, dst_type)]
    for name in (*node_types, *node_data, *original_ids, *endpoint_types):
        graph.nodes.setdefault(name, NodeInput(numbered=True))
    for name, data in node_data.items():
        for key, column in _as_columns(data).items():
            graph.nodes[name].tables.append(table(f"the node data {key!r}", {key: column}))
    for name, ids in original_ids.items():
        graph.nodes[name].ids = table("original_ids", {}, as_column(ids))
    return graph


def _as_edges(key: Any, value: Any) -> Edges:
    is_key = isinstance(key, tuple) and len(key) == 3
    if is_key and isinstance(value, Edges):
        return value
    if is_key and len(value) == 2:
        return Edges(value[0], value[1])
    raise UsageError(f"edges must map (source type, name, destination type) to (src, dst) or Edges, not {key!r}")


def _are_reverses(forward: Edges, backward: Edges) -> bool:
    """Whether they hold the same records in the same order, as after PyG's `ToUndirected`."""
    if forward.edge_data.keys() != backward.edge_data.keys():
        return False
    pairs: list[tuple[Any, Any]] = [(forward.src, backward.dst), (forward.dst, backward.src)]
    pairs += [(forward.edge_ids, backward.edge_ids), (forward.weights, backward.weights)]
    pairs += [(values, backward.edge_data[name]) for name, values in forward.edge_data.items()]
    return all(_are_equal(*pair) for pair in pairs)


def _are_equal(first: Any, second: Any) -> bool:
    if first is None or second is None or first is second:
        return first is second
    left = as_column(first)
    right = as_column(second)
    if (left.shape, left.dtype) != (right.shape, right.dtype):
        return False
    if isinstance(first, Ragged) and isinstance(second, Ragged):
        return np.array_equal(first.offsets, second.offsets) and _are_equal(first.data, second.data)
    if left.dtype == object:
        return all(map(np.array_equal, np.asarray(left), np.asarray(right)))
    windows = (slice(start, start + _COMPARED_ROWS) for start in range(0, left.shape[0], _COMPARED_ROWS))
    return all(np.array_equal(left[rows], right[rows], equal_nan=left.dtype.kind == "f") for rows in windows)


def _edge_source(name: str, key: RelationKey, edges: Edges) -> EdgeSource:
    given = {"src": edges.src, "dst": edges.dst, "weights": edges.weights, "ids": edges.edge_ids}
    columns = {role: as_column(values) for role, values in given.items() if values is not None}
    for end in ("src", "dst"):
        dtype = columns[end].dtype
        if dtype.kind not in "iu" and math.prod(columns[end].shape):
            raise InputError(f"{name}: {end} must be integer node numbers, not {dtype}; `convert` maps ids")
    data = _as_columns(edges.edge_data)
    num_records = None
    if "ids" in columns:
        num_records = _count_records(name, np.asarray(columns["ids"]))
    return edge_source(name, columns, data, relation=key, num_records=num_records)


def _as_columns(data: Any) -> dict[str, Column]:
    if not isinstance(data, Mapping):
        raise UsageError(f"data must map names to arrays, but is a {type(data).__name__}")
    return {name: as_column(values) for name, values in data.items()}


def _count_records(name: str, ids: Array) -> int:
    ordered = np.sort(ids, axis=None)
    if not len(ordered):
        return 0
    are_in_range = ids.dtype.kind in "iu" and ordered[0] >= 0 and ordered[-1] < MAX_EDGES
    if not are_in_range or (ordered[1:] == ordered[:-1]).any():
        raise InputError(f"{name}: edge ids must be distinct integers from 0 to 2^61 - 1")
    return int(ordered[-1]) + 1
