"""A `.gf` file as an input, so that `convert` can repartition, join, compress or compact it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._container import dtypes
from gformat._container.blobs import Blob
from gformat._container.checksums import verify_segments
from gformat._container.storage import StoredAlignments
from gformat._container.stored_array import StoredArray
from gformat._formats.model import DATA, GRAPHS, EdgeBatch, EdgeSource, GraphInput, Meaning, NodeInput, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.stored import (
    id_reading_bytes,
    stored_edges,
    stored_ids,
    stored_meanings,
    stored_node_data,
)
from gformat._graph.graph import Graph, open_own
from gformat._graph.views import store_of
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._tasks.chain import Records, num_rows, read_all, row_bytes, sliced
from gformat.errors import FormatError, UsageError

_PIECE_BYTES = 1 << 25
_CACHE_BYTES = 4 << 20
_EDGE_BYTES = 12  # beside its columns, while its row is worked out

_ReadRows = Callable[[int, int], Any]  # gives the rows from a start up to a stop


def open_checked(parts: Parts) -> Graph:
    """A whole graph, for one pass over it. Its checksums are checked, so that a copy never makes damage look sound."""
    parts.require_all(np.arange(len(parts.present)))
    for container, segments in parts.used_segments():
        container.cache.limit = _CACHE_BYTES
        if not container.source.remote:  # a URL's blocks are checked as they arrive
            verify_segments(container, segments)
    return Graph(Store(parts))


def is_whole_collection(given: Any, options: ReadOptions) -> bool:
    with open_own(given, "read", options.storage_options) as store:
        return store.graphs is not None and not store.header.graph_id


def read_gf(graph: Graph, options: ReadOptions) -> GraphInput:
    store = store_of(graph)
    options.refuse_columns(store.name, "a gformat file")
    if options.bipartite:
        raise UsageError(f"{store.name} has its node types already, so it cannot be read as bipartite")
    result = GraphInput()
    for relation in store.relations.values():
        records = stored_edges(relation, relation.primary.name, options)
        result.edges.append(edge_source(relation, records, stored_meanings(relation.primary.data)))
    for name, nodes in tables_by_name(store).items():
        read_ids = None if nodes.ids.kind == "kept" else partial(stored_ids, nodes.ids)
        given = node_input(nodes, nodes.num_nodes, read_ids, stored_node_data(nodes), stored_meanings(nodes.data))
        result.nodes[name] = replace(given, bounds=nodes.bounds.tolist(), retired=nodes.retired)
    if store.graphs is not None:
        result.make_collection({name: store.graphs.all_starts(nodes) for name, nodes in store.node_types.items()})
    carry_over(store, result)
    return result


def tables_by_name(store: Store) -> dict[str, NodeTypeStore]:
    """The node types and then, in a collection, the graphs."""
    return dict(zip([*store.node_types, GRAPHS], store.tables))


def carry_over(store: Store, result: GraphInput) -> None:
    """Gives an input a file's metadata, blobs and settings. Its own metadata wins."""
    if store.header.unknown_update_features:
        raise FormatError(
            f"{store.name} has features that a copy would lose: {store.header.unknown_update_features}; upgrade gformat"
        )
    result.carried = store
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


def edge_source(relation: RelationStore, records: Records, meanings: Mapping[str, Meaning]) -> EdgeSource:
    """`records` are those that `stored_edges` gives, or some of them."""
    read = partial(_edge_batch, records)
    fields = _source_fields(relation.parts, read, num_rows(records), row_bytes(records) + _EDGE_BYTES, meanings)
    num_records = relation.header.num_records if "ids" in records else None
    return EdgeSource(
        **fields,
        relation=relation.key,
        num_records=num_records,
        mirrored=relation.header.mirrored,
        reverse=relation.reverse,
    )


def node_input(
    nodes: NodeTypeStore, count: int, read_ids: _ReadRows | None, data: Records, meanings: Mapping[str, Meaning]
) -> NodeInput:
    """For a file's nodes, or some of them. Without `read_ids`, their ids are their numbers."""
    given = NodeInput(count, numbered=True)
    if read_ids is not None:
        fields = _source_fields(nodes.parts, partial(_id_batch, read_ids), count, id_reading_bytes(nodes.ids), {})
        given.ids = Table(**fields, text_ids=nodes.ids.kind == "text")
    if data:
        fields = _source_fields(nodes.parts, partial(_row_batch, data), count, row_bytes(data), meanings)
        given.tables.append(Table(**fields))
    return given


def _source_fields(
    parts: Parts, read: _ReadRows, count: int, row_size: int, meanings: Mapping[str, Meaning]
) -> dict[str, Any]:
    step = max(1, _PIECE_BYTES // max(row_size, 8))
    starts = range(0, max(count, 1), step)  # without rows, one empty batch tells the dtypes
    return {
        "name": parts.name,
        "pieces": [partial(_batches, read, start, min(start + step, count), row_size) for start in starts],
        "files": [container.location for container in parts.containers],
        "size": count * row_size,
        "time_units": {name.removeprefix(DATA): each.time_unit for name, each in meanings.items() if each.time_unit},
        "meanings": meanings,
    }


def _batches(read: _ReadRows, start: int, stop: int, row_size: int, size: int) -> Iterator[Any]:
    step = max(1, size // max(2 * row_size, 8))
    for first in range(start, max(stop, 1), step):
        yield read(first, min(first + step, stop))


def _edge_batch(records: Records, start: int, stop: int) -> EdgeBatch:
    columns = read_all(sliced(records, start, stop))
    data = {name.removeprefix(DATA): column for name, column in columns.items() if name.startswith(DATA)}
    return EdgeBatch(columns["src"], columns["dst"], columns.get("weights"), data, edge_ids=columns.get("ids"))


def _row_batch(data: Records, start: int, stop: int) -> RowBatch:
    return RowBatch({name.removeprefix(DATA): column[start:stop].read() for name, column in data.items()})


def _id_batch(read_ids: _ReadRows, start: int, stop: int) -> RowBatch:
    return RowBatch({}, read_ids(start, stop))
