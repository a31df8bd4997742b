"""Turns a `Header` into its FlatBuffer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import flatbuffers
import numpy as np

from gformat._container import schema_generated as schema
from gformat._container.flatbuffer import MAX_TABLES
from gformat._container.header import IDENTIFIER, Column, Header, IdMap, Layout, NodeType, Quantization, Relation
from gformat._container.preamble import MAX_HEADER_SIZE
from gformat._runtime.arrays import Array
from gformat.errors import UsageError


def encode_header(header: Header) -> bytes:
    encoder = _Encoder()
    try:
        encoder.builder.Finish(encoder.header(header), IDENTIFIER)
        data = bytes(encoder.builder.Output())
    except flatbuffers.builder.BuilderSizeError:
        data = b""
    if not 0 < len(data) <= MAX_HEADER_SIZE or encoder.count > MAX_TABLES:
        raise UsageError(
            f"the header would pass its limits of {MAX_HEADER_SIZE} bytes and {MAX_TABLES} tables; "
            "use fewer partitions, relations or metadata entries"
        )
    return data


class _Encoder:
    """Each method adds one object and returns its place. None stands for a field that is left out."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(1024)
        self.count = 0

    def table(self, kind: str, **fields: int | None) -> int:
        self.count += 1
        getattr(schema, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            if value is not None:
                getattr(schema, f"{kind}Add{name}")(self.builder, value)
        return getattr(schema, f"{kind}End")(self.builder)

    def string(self, text: str) -> int | None:
        return self.builder.CreateString(text) if text else None

    def strings(self, texts: list[str]) -> int | None:
        return self.each(self.builder.CreateString, texts) if texts else None

    def vector(self, items: Array) -> int:
        """Copies a vector of numbers or structs at once, where the generated code would take them one by one."""
        builder = self.builder
        builder.StartVector(items.itemsize, len(items), items.dtype.alignment)
        builder.head -= items.nbytes
        builder.Bytes[builder.head : builder.head + items.nbytes] = items.tobytes()
        return builder.EndVector()

    def each(self, encode: Callable[[Any], int | None], items: Sequence[Any]) -> int:
        places = [encode(item) for item in items]
        self.builder.StartVector(4, len(places), 4)
        for place in reversed(places):
            self.builder.PrependUOffsetTRelative(place)
        return self.builder.EndVector()

    def optional_vector(self, items: Sequence[int] | Array, dtype: str) -> int | None:
        return self.vector(np.asarray(items, dtype)) if len(items) else None

    def quantization(self, quantization: Quantization | None) -> int | None:
        if quantization is None:
            return None
        return self.table(
            "Quantization",
            RowShape=self.optional_vector(quantization.row_shape, "<u8"),
            Offsets=self.vector(quantization.offsets.astype("<f4")),
            Scales=self.vector(quantization.scales.astype("<f4")),
            NumLiterals=self.optional_vector(quantization.num_literals, "u1"),
            Literals=self.optional_vector(quantization.literals, "<f4"),
            Bits=quantization.bits,
        )

    def column(self, column: Column | None, listed: Array | None = None) -> int | None:
        """`listed` has the partitions to describe, if not all."""
        if column is None:
            return None
        entries = column.entries
        if listed is not None and column.listing is None:
            entries = entries[listed]
        return self.table(
            "Column",
            Name=self.string(column.name),
            RowShape=self.optional_vector(column.row_shape, "<u8"),
            Arrays=self.vector(entries.astype("<u4")),
            Labels=column.labels,
            TimeUnit=self.string(column.time_unit),
            Tag=self.string(column.tag),
            Quantization=self.quantization(column.quantization),
            Dtype=column.dtype,
        )

    def ids(self, ids: IdMap) -> int:
        values, offsets, order = map(self.column, (ids.values, ids.offsets, ids.order))
        return self.table("IdMap", Values=values, Offsets=offsets, Order=order, Kind=ids.kind)

    def node_type(self, node_type: NodeType) -> int:
        return self.table(
            "NodeType",
            NumNodes=node_type.num_nodes,
            Name=self.builder.CreateString(node_type.name),
            Bounds=self.vector(node_type.bounds.astype("<u8")),
            Data=self.each(self.column, node_type.data) if node_type.data else None,
            Ids=self.ids(node_type.ids) if node_type.ids else None,
            Retired=node_type.retired,
        )

    def layout(self, layout: Layout | None) -> int | None:
        if layout is None:
            return None
        partitions = layout.entries
        listed = None
        if layout.listing:
            listed = layout.listing.numbers
        elif layout.rows:
            listed = np.flatnonzero(partitions["num_edges"])
            partitions = partitions[listed]
        column = partial(self.column, listed=listed)
        return self.table(
            "Layout",
            Partitions=self.vector(partitions),
            Indptr=column(layout.indptr),
            Indices=column(layout.indices),
            Weights=column(layout.weights),
            EdgeIds=column(layout.edge_ids),
            Data=self.each(column, layout.data) if layout.data else None,
            Rows=column(layout.rows),
            Listed=None if listed is None else self.optional_vector(listed, "<u4"),
            RowOrder=layout.row_order,
        )

    def relation(self, relation: Relation) -> int:
        return self.table(
            "Relation",
            NumEdges=relation.num_edges,
            NumRecords=relation.num_records,
            SrcType=relation.src_type,
            Name=self.builder.CreateString(relation.name),
            DstType=relation.dst_type,
            Csc=self.layout(relation.layouts.get("csc")),
            Csr=self.layout(relation.layouts.get("csr")),
            Mirrored=relation.mirrored,
        )

    def entry(self, entry: tuple[str, str]) -> int:
        key, value = map(self.builder.CreateString, entry)
        return self.table("Entry", Key=key, Value=value)

    def header(self, header: Header) -> int:
        return self.table(
            "Header",
            SegmentAlignment=header.segment_alignment,
            NumPartitions=len(header.present),
            RequiredToRead=self.strings(header.features()),
            RequiredToUpdate=self.strings(header.required_to_update),
            Segments=self.vector(header.segments),
            Names=self.vector(header.names),
            Keys=self.vector(header.keys),
            Dims=self.vector(header.dims),
            Present=self.vector(header.present.astype("u1")),
            NodeTypes=self.each(self.node_type, header.node_types),
            Relations=self.each(self.relation, header.relations),
            Metadata=self.each(self.entry, sorted(header.metadata.items())) if header.metadata else None,
            GraphId=self.string(header.graph_id),
        )
