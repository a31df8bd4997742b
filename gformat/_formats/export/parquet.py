"""Parquet, with a row group for each window."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import IO

import pyarrow.parquet as pq

from gformat._formats.export.listing import Listing
from gformat._formats.read.table import EXPORT_KEY
from gformat._graph.tables.arrow import record_batch
from gformat._graph.tables.nodes import NodeTable
from gformat._graph.tables.values import Cells
from gformat._store.columns import StoredColumn

_IDS = ("src", "dst", "id")


def write_parquet(file: IO[bytes], windows: Iterable[Mapping[str, Cells]], note: str) -> None:
    batches = map(record_batch, windows)
    first = next(batches)
    schema = first.schema.with_metadata({EXPORT_KEY: note})
    # Packed into the bits that they need, integers leave zstd a third of the bytes.
    packed = {field.name: "DELTA_BINARY_PACKED" for field in schema if field.name in _IDS and field.type == "int64"}
    with pq.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=["relation"], column_encoding=packed
    ) as writer:
        writer.write_batch(first)
        del first
        for batch in batches:
            writer.write_batch(batch)


def node_note(table: NodeTable) -> str:
    """Tells `convert` that columns such as `f0` and `f1` are no matrix."""
    return json.dumps({"node_type": table.node_type.name, "column_types": _column_types(table.data)})


def edge_note(listing: Listing) -> str:
    """Tells `convert` the relation, and the node counts where the ids are node numbers."""
    counts: dict[str, int | None] = dict.fromkeys(listing.node_types)
    if listing.ids_are_numbers:
        counts = {name: node_type.num_nodes for name, node_type in listing.node_types.items()}
    types = _column_types(listing.table.relations[0].primary.data)
    return json.dumps({"relation": listing.key, "num_nodes": counts, "column_types": types})


def _column_types(data: Mapping[str, StoredColumn]) -> dict[str, str]:
    """Their values alone would not tell text from categories, or lists from a matrix."""
    types = {
        name: "category" for name, column in data.items() if column.category_array is not None and not column.row_shape
    }
    return types | {name: column.kind for name, column in data.items() if column.kind != "fixed"}
