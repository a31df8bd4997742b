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
from gformat._formats.model import (
    DATA,
    GRAPHS,
    EdgeSource,
    GraphInput,
    Items,
    Meaning,
    NodeInput,
    RowBatch,
    Table,
    edge_batch,
    row_batch,
)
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
from gformat._runtime.arrays import Array, starts_of
from gformat._store.data_columns import runs_within
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._store.strings import ragged_of
from gformat._tasks.chain import Lazy, Records, num_rows, read_all, row_bytes, sliced
from gformat._tasks.runs import read_runs, run_chain
from gformat.errors import FormatError, UsageError

_PIECE_BYTES = 1 << 25
_CACHE_BYTES = 4 << 20
_EDGE_BYTES = 12  # beside its columns, while its row is worked out

_ReadRows = Callable[[int, int], Any]  # gives the rows from a start up to a stop
_ReadBatches = Callable[[int, int, int], Iterator[Any]]  # likewise, in batches of about a size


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
        result.edges.append(edge_source(relation, *_with_texts(records, stored_meanings(relation), options)))
    for name, nodes in tables_by_name(store).items():
        read_ids = None if nodes.ids.kind == "kept" else partial(stored_ids, nodes.ids)
        data, meanings = _with_texts(stored_node_data(nodes), stored_meanings(nodes), options)
        given = node_input(nodes, nodes.num_nodes, read_ids, data, meanings)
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


def _with_texts(
    records: Records, meanings: dict[str, Meaning], options: ReadOptions
) -> tuple[Records, dict[str, Meaning]]:
    """Turns categories back into texts where `--column-type` asks for something else."""
    for name, column_type in (options.column_type or {}).items():
        categories = meanings.get(DATA + name, Meaning()).categories
        if categories is not None and column_type != "category" and not records[DATA + name].row_shape:
            stops = np.flatnonzero(categories.read() == 0)
            sizes = np.diff(stops, prepend=-1) - 1
            runs = np.stack([np.append(stops - sizes, 0), np.append(sizes, 0)], axis=1)  # the last is for the code -1
            records[DATA + name] = run_chain([Lazy(records[DATA + name], partial(_runs_of_codes, name, runs))])
            meanings[DATA + name] = Meaning(items=Items("text", categories, Meaning()))
    return records, meanings


def _runs_of_codes(name: str, runs: Array, codes: Array) -> Array:
    if not -1 <= codes.min() <= codes.max() < len(runs) - 1:
        raise FormatError(f"a code of {name!r} has no label")
    return runs[codes]


def edge_source(relation: RelationStore, records: Records, meanings: Mapping[str, Meaning]) -> EdgeSource:
    """`records` are those that `stored_edges` gives, or some of them."""
    read = partial(_column_batches, edge_batch, records, meanings)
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
        fields = _source_fields(nodes.parts, partial(_id_batches, read_ids), count, id_reading_bytes(nodes.ids), {})
        given.ids = Table(**fields, text_ids=nodes.ids.kind == "text")
    if data:
        read = partial(_column_batches, row_batch, data, meanings)
        given.tables.append(Table(**_source_fields(nodes.parts, read, count, row_bytes(data), meanings)))
    return given


def _source_fields(
    parts: Parts, read: _ReadBatches, count: int, row_size: int, meanings: Mapping[str, Meaning]
) -> dict[str, Any]:
    step = max(1, _PIECE_BYTES // max(row_size, 8))
    starts = range(0, max(count, 1), step)  # without rows, one empty batch tells the dtypes
    return {
        "name": parts.name,
        "pieces": [partial(_batches, read, start, min(start + step, count), row_size) for start in starts],
        "files": [container.location for container in parts.containers],
        "size": count * row_size,
        "time_units": {name.removeprefix(DATA): each.time_unit for name, each in meanings.items() if each.time_unit},
        "meanings": {name: each.items.meaning if each.items else each for name, each in meanings.items()},
        "column_types": {name.removeprefix(DATA): each.items.kind for name, each in meanings.items() if each.items},
    }


def _batches(read: _ReadBatches, start: int, stop: int, row_size: int, size: int) -> Iterator[Any]:
    step = max(1, size // max(2 * row_size, 8))
    for first in range(start, max(stop, 1), step):
        yield from read(first, min(first + step, stop), size)


def _column_batches(
    make: Callable[[dict[str, Any]], Any],
    records: Records,
    meanings: Mapping[str, Meaning],
    start: int,
    stop: int,
    size: int,
) -> Iterator[Any]:
    """One batch, or several where the values of ragged columns would outgrow `size`."""
    columns = read_all(sliced(records, start, stop))
    ragged = {name: each.items for name, each in meanings.items() if each.items}
    cuts = [(0, stop - start)]
    if ragged and start < stop:
        sizes = np.sum([columns[name][:, 1] * items.values.row_bytes for name, items in ragged.items()], axis=0)
        cuts = list(runs_within(starts_of(sizes), size // 2))
    for first, end in cuts:
        batch: dict[str, Any] = {name: column[first:end] for name, column in columns.items()}
        for name, items in ragged.items():
            rows = read_runs(items.values, batch[name])
            batch[name] = ragged_of(rows.offsets, rows.data, items.kind)
        yield make(batch)


def _id_batches(read_ids: _ReadRows, start: int, stop: int, size: int) -> Iterator[RowBatch]:
    yield RowBatch({}, read_ids(start, stop))
