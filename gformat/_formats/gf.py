"""A `.gf` file as an input, so that `convert` can repartition, join, compress or compact it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from gformat._container import dtypes
from gformat._container.blobs import Blob
from gformat._container.checksums import verify_segments
from gformat._container.storage import StoredAlignments
from gformat._container.stored_array import StoredArray
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, NodeInput, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import cast_weights
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._runtime.arrays import DType
from gformat._store.columns import StoredColumn
from gformat._store.ids import mean_id_bytes
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat.errors import FormatError, UsageError

_PIECE_BYTES = 1 << 25
_CACHE_BYTES = 4 << 20
_EDGE_BYTES = 24  # two endpoints and an id
_ID_COPIES = 16  # reading a text makes two 8-byte positions for each of its bytes

_ReadRows = Callable[[int, int], Any]  # gives the batch of the rows from a start up to a stop


def open_checked(parts: Parts) -> Graph:
    """A whole graph, for one pass over it. Its checksums are checked, so that a copy never makes damage look sound."""
    parts.require_all(np.arange(len(parts.present)))
    for container, segments in parts.used_segments():
        container.cache.limit = _CACHE_BYTES
        if not container.source.remote:  # a URL's blocks are checked as they arrive
            verify_segments(container, segments)
    return Graph(Store(parts))


def read_gf(graph: Graph, options: ReadOptions) -> GraphInput:
    store = store_of(graph)
    options.refuse_columns(store.name, "a gformat file")
    if options.bipartite:
        raise UsageError(f"{store.name} has its node types already, so it cannot be read as bipartite")
    result = GraphInput([_edge_source(relation, options) for relation in store.relations.values()])
    result.nodes = {name: _node_input(nodes) for name, nodes in store.node_types.items()}
    carry_over(store, result)
    return result


def carry_over(store: Store, result: GraphInput) -> None:
    """Gives an input a file's metadata, blobs and settings. Its own metadata wins."""
    if store.header.unknown_update_features:
        raise FormatError(
            f"{store.name} has features that a copy would lose: {store.header.unknown_update_features}; upgrade gformat"
        )
    result.metadata = store.header.metadata | result.metadata
    result.blobs += [(key, _blob(store.blob(key))) for key in store.blobs]
    result.defaults |= _settings(store)
    result.alignments = StoredAlignments(container.header for container in store.parts.containers)


def _blob(array: StoredArray) -> Blob:
    unasked = math.lcm(array.container.header.segment_alignment, array.dtype.itemsize)
    if array.segment and array.segment.alignment != unasked:
        return Blob(array, array.segment.alignment)  # type: ignore[arg-type]
    return Blob(array)  # type: ignore[arg-type]


def _settings(store: Store) -> dict[str, Any]:
    """The build options that a file shows."""
    settings: dict[str, Any] = {"segment_alignment": store.header.segment_alignment}
    layouts = [relation.primary for relation in store.relations.values()]
    if not layouts:
        return settings
    names = {name for relation in store.relations.values() for name in relation.layouts}
    settings["layout"] = "both" if len(names) > 1 else names.pop()
    settings["edge_ids"] = any(layout.header.edge_ids is not None for layout in layouts)
    if all(layout.row_order == "time" for layout in layouts):
        settings["row_order"] = "time"
    if all(map(_is_wider_than_needed, layouts)):
        settings["index_dtype"] = "int64"
    return settings


def _is_wider_than_needed(layout: LayoutStore) -> bool:
    most_nodes = max(layout.rows.num_nodes, layout.neighbors.num_nodes)
    return layout.header.indices.dtype == dtypes.CODES["int64"] and most_nodes < 2**31


def _source_fields(
    parts: Parts, data: Mapping[str, StoredColumn], read: _ReadRows, count: int, row_bytes: int
) -> dict[str, Any]:
    """`row_bytes` is what a row takes beside its data."""
    row_bytes += sum(column.row_bytes for column in data.values())
    step = max(1, _PIECE_BYTES // max(row_bytes, 8))
    starts = range(0, max(count, 1), step)  # without rows, one empty batch tells the dtypes
    return {
        "name": parts.name,
        "pieces": [partial(_batches, read, start, min(start + step, count), row_bytes) for start in starts],
        "files": [container.location for container in parts.containers],
        "size": count * row_bytes,
        "time_units": {name: column.time_unit for name, column in data.items() if column.time_unit},
        "labels": {name: column.labels for name, column in data.items() if column.labels is not None},
        "quantizations": {name: each.header.quantization for name, each in data.items() if each.header.quantization},
    }


def _batches(read: _ReadRows, start: int, stop: int, row_bytes: int, size: int) -> Iterator[Any]:
    step = max(1, size // max(2 * row_bytes, 8))
    for first in range(start, max(stop, 1), step):
        yield read(first, min(first + step, stop))


def _edge_source(relation: RelationStore, options: ReadOptions) -> EdgeSource:
    layout = relation.primary
    read = partial(_edges, relation, options.weight != "none", options.weight_dtype)
    fields = _source_fields(relation.parts, layout.data, read, relation.num_edges, _EDGE_BYTES)
    num_records = None if layout.edge_ids is None else layout.num_records
    return EdgeSource(**fields, relation=relation.key, num_records=num_records, mirrored=layout.mirrored)


def _edges(relation: RelationStore, weighted: bool, dtype: DType | None, start: int, stop: int) -> EdgeBatch:
    layout = relation.primary
    weights = None
    if weighted and layout.weights is not None:
        weights = cast_weights(layout.weights.read(start, stop), dtype, relation.parts.name)
    edge_ids = None
    if layout.edge_ids is not None:
        edge_ids = layout.edge_ids.read(start, stop)
    data = {name: column.read(start, stop) for name, column in layout.data.items()}
    src, dst = layout.coo(start, stop)
    return EdgeBatch(src, dst, weights, data, edge_ids=edge_ids)


def _node_input(nodes: NodeTypeStore) -> NodeInput:
    given = NodeInput(nodes.num_nodes, numbered=True, ids=_id_table(nodes), bounds=nodes.bounds.tolist())
    given.retired = nodes.retired
    if nodes.data:
        given.tables.append(
            Table(**_source_fields(nodes.parts, nodes.data, partial(_node_rows, nodes), nodes.num_nodes, 0))
        )
    return given


def _id_table(nodes: NodeTypeStore) -> Table | None:
    """The original ids in node order. None where they are the numbers."""
    if nodes.ids.kind == "kept":
        return None
    fields = _source_fields(
        nodes.parts, {}, partial(_node_ids, nodes), nodes.num_nodes, _ID_COPIES * mean_id_bytes(nodes.ids)
    )
    return Table(**fields, text_ids=nodes.ids.kind == "text")


def _node_rows(nodes: NodeTypeStore, start: int, stop: int) -> RowBatch:
    return RowBatch({name: column.read(start, stop) for name, column in nodes.data.items()})


def _node_ids(nodes: NodeTypeStore, start: int, stop: int) -> RowBatch:
    if nodes.ids.kind == "integer":
        return RowBatch({}, nodes.ids.values.read(start, stop))
    return RowBatch({}, nodes.ids.take(np.arange(start, stop)))
