"""A `.gf` file as an input, so that `convert` can repartition, join, compress or compact it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import DType
from gformat._container import dtypes
from gformat._container.blobs import Blob
from gformat._container.checksums import verify_segments
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, NodeInput, RowBatch, Table
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeType
from gformat._graph.relations import Relation
from gformat._store.columns import StoredColumn
from gformat._store.parts import Parts
from gformat._store.store import Store
from gformat.errors import FormatError, UsageError

_PIECE_BYTES = 1 << 25
_CACHE_BYTES = 4 << 20


def open_checked(parts: Parts) -> Graph:
    """A whole graph, for one pass over it. Its checksums are checked, so that a copy never makes damage look sound."""
    for absent in np.flatnonzero(~parts.present)[:1].tolist():
        parts.require(absent)
    for container, segments in parts.used_segments():
        container.cache.limit = _CACHE_BYTES
        if not container.source.remote:  # a URL's blocks are checked as they arrive
            verify_segments(container, segments)
    return Graph(Store(parts))


def read_gf(graph: Graph, options: ReadOptions) -> GraphInput:
    options.refuse_columns(graph._parts.name, "a gformat file")
    if options.bipartite:
        raise UsageError(f"{graph._parts.name} has its node types already, so it cannot be read as bipartite")
    header = graph._parts.header
    if header.required_to_update:
        raise FormatError(
            f"{graph._parts.name} has features that a copy would lose: {header.required_to_update}; upgrade gformat"
        )
    result = GraphInput([edge_source(graph[key], options) for key in graph.relations], metadata=dict(graph.metadata))
    result.nodes = {name: node_input(graph[name]) for name in graph.node_types}
    for key in graph.blobs:
        array = graph._blob(key)
        unit = math.lcm(array.container.header.segment_alignment, array.dtype.itemsize)
        asked = array.segment and array.segment.alignment != unit
        result.blobs.append((key, Blob(array, array.segment.alignment if asked and array.segment else ())))
    layouts = [graph[key].partitions for key in graph.relations]
    stored = {name for key in graph.relations for name in graph[key].layouts}
    forced = bool(layouts) and all(
        layout._header.indices.dtype == dtypes.CODES["int64"]
        and max(layout._rows.num_nodes, layout._neighbors.num_nodes) < 2**31
        for layout in layouts
    )
    result.defaults = {
        "layout": "both" if len(stored) > 1 else next(iter(stored), None),
        "edge_ids": not layouts or any(layout._edge_ids is not None for layout in layouts),
        "row_order": "time" if layouts and all(layout._row_order == "time" for layout in layouts) else None,
        "index_dtype": "int64" if forced else None,
        "segment_alignment": header.segment_alignment,
    }
    return result


def _source_fields(
    owner: NodeType | Relation, data: Mapping[str, StoredColumn], read: Any, count: int, row_bytes: int
) -> dict[str, Any]:
    row_bytes += sum(column.row_bytes for column in data.values())
    step = max(1, _PIECE_BYTES // max(row_bytes, 8))
    return {
        "name": owner._parts.name,
        "pieces": [
            partial(_batches, read, owner, start, min(start + step, count), row_bytes)
            for start in range(0, count or 1, step)
        ],
        "files": [container.location for container in owner._parts.containers],
        "size": count * row_bytes,
        "time_units": {name: column.time_unit for name, column in data.items() if column.time_unit},
        "labels": {name: column.labels for name, column in data.items() if column.labels is not None},
    }


def _batches(read: Any, owner: Any, start: int, stop: int, row_bytes: int, size: int) -> Iterator[Any]:
    step = max(1, size // max(2 * row_bytes, 8))
    for first in range(start, max(stop, 1), step):
        yield read(owner, first, min(first + step, stop))


def edge_source(relation: Relation, options: ReadOptions) -> EdgeSource:
    layout, header = relation.partitions, relation._header
    fields = _source_fields(
        relation, layout._data, partial(_edges, options.weight != "none", options.weight_dtype), relation.num_edges, 24
    )
    records = None if layout._edge_ids is None else header.num_records
    return EdgeSource(**fields, relation=relation.key, num_records=records, mirrored=header.mirrored)


def _edges(weighted: bool, dtype: DType | None, relation: Relation, start: int, stop: int) -> EdgeBatch:
    layout = relation.partitions
    ids, weights = None if layout._edge_ids is None else layout._edge_ids.read(start, stop), None
    if weighted and layout._weights is not None:
        weights = cast_weights(layout._weights.read(start, stop), dtype, relation._parts.name)
    data = {name: column.read(start, stop) for name, column in layout._data.items()}
    src, dst = layout._coo(start, stop)
    return EdgeBatch(src, dst, weights, data, None, ids)


def node_input(node_type: NodeType) -> NodeInput:
    count = node_type.num_nodes
    nodes = NodeInput(count, numbered=True, bounds=node_type.bounds.tolist())
    if node_type._data:
        nodes.tables.append(Table(**_source_fields(node_type, node_type._data, _node_rows, count, 0)))
    if node_type.ids.kind != "kept":
        nodes.ids = Table(**_source_fields(node_type, {}, _node_ids, count, 16 * id_bytes(node_type)))
    return nodes


def id_bytes(node_type: NodeType) -> int:
    """The mean size of an original id."""
    if node_type.ids.kind in ("kept", "integer"):
        return 8
    values = node_type.ids._values
    return 8 + sum(len(values.filled(p)) for p in np.flatnonzero(values.available).tolist()) // max(
        node_type.num_nodes, 1
    )


def _node_rows(node_type: NodeType, start: int, stop: int) -> RowBatch:
    return RowBatch({name: column.read(start, stop) for name, column in node_type._data.items()})


def _node_ids(node_type: NodeType, start: int, stop: int) -> RowBatch:
    return RowBatch({}, node_type.ids._take(np.arange(start, stop)))
