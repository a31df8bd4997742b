"""Turns a `Header` into its FlatBuffer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import flatbuffers
import numpy as np

from gformat._container import schema
from gformat._container.flatbuffer import MAX_TABLES
from gformat._container.header import IDENTIFIER, Build, Column, Header, IdMap, Layout, NodeType, Quantization, Relation
from gformat._container.preamble import MAX_HEADER_SIZE
from gformat._runtime.arrays import Array
from gformat.errors import UsageError

# How a field of each size is written. Size 0 stands for an offset.
_PREPEND = {
    0: flatbuffers.Builder.PrependUOffsetTRelativeSlot,
    1: flatbuffers.Builder.PrependUint8Slot,
    4: flatbuffers.Builder.PrependUint32Slot,
    8: flatbuffers.Builder.PrependUint64Slot,
}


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
    """Each method adds one object and returns its offset. None stands for a field that is left out."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(1024)
        self.count = 0

    def table(self, fields: SimpleNamespace, **values: int | None) -> int:
        builder = self.builder
        self.count += 1
        builder.StartObject(len(vars(fields)))
        for name, value in values.items():
            if value is not None:
                field = getattr(fields, name)
                _PREPEND[field.size](builder, field.number, value, field.default)
        return builder.EndObject()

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
        offsets = [encode(item) for item in items]
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def optional_vector(self, items: Sequence[int] | Array, dtype: str) -> int | None:
        return self.vector(np.asarray(items, dtype)) if len(items) else None

    def quantization(self, quantization: Quantization | None) -> int | None:
        if quantization is None:
            return None
        return self.table(
            schema.QUANTIZATION,
            row_shape=self.optional_vector(quantization.row_shape, "<u8"),
            offsets=self.vector(quantization.offsets.astype("<f4")),
            scales=self.vector(quantization.scales.astype("<f4")),
            num_literals=self.optional_vector(quantization.num_literals, "u1"),
            literals=self.optional_vector(quantization.literals, "<f4"),
            bits=quantization.bits,
        )

    def arrays(self, column: Column, listed: Array | None) -> int:
        entries = column.entries
        if listed is not None and column.listing is None:
            entries = entries[listed]
        return self.vector(entries.astype("<u4"))

    def column(self, column: Column | None, listed: Array | None = None) -> int | None:
        """`listed` has the partitions to describe, if not all."""
        if column is None:
            return None
        offsets = None
        if column.offsets:
            offsets = self.arrays(column.offsets, listed)
        return self.table(
            schema.COLUMN,
            name=self.string(column.name),
            row_shape=self.optional_vector(column.row_shape, "<u8"),
            arrays=self.arrays(column, listed),
            labels=column.labels,
            time_unit=self.string(column.time_unit),
            tag=self.string(column.tag),
            quantization=self.quantization(column.quantization),
            offsets=offsets,
            dtype=column.dtype,
            kind=column.kind,
            is_time=column.is_time,
        )

    def ids(self, ids: IdMap) -> int:
        values, offsets, order = map(self.column, (ids.values, ids.offsets, ids.order))
        return self.table(schema.ID_MAP, values=values, offsets=offsets, order=order, kind=ids.kind)

    def node_type(self, node_type: NodeType) -> int:
        return self.table(
            schema.NODE_TYPE,
            num_nodes=node_type.num_nodes,
            name=self.builder.CreateString(node_type.name),
            bounds=self.vector(node_type.bounds.astype("<u8")),
            data=self.each(self.column, node_type.data) if node_type.data else None,
            ids=self.ids(node_type.ids) if node_type.ids else None,
            retired=node_type.retired,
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
            schema.LAYOUT,
            partitions=self.vector(partitions),
            indptr=column(layout.indptr),
            indices=column(layout.indices),
            weights=column(layout.weights),
            edge_ids=column(layout.edge_ids),
            data=self.each(column, layout.data) if layout.data else None,
            rows=column(layout.rows),
            listed=None if listed is None else self.optional_vector(listed, "<u4"),
            row_order=layout.row_order,
        )

    def relation(self, relation: Relation) -> int:
        return self.table(
            schema.RELATION,
            num_edges=relation.num_edges,
            num_records=relation.num_records,
            src_type=relation.src_type,
            name=self.builder.CreateString(relation.name),
            dst_type=relation.dst_type,
            csc=self.layout(relation.layouts.get("csc")),
            csr=self.layout(relation.layouts.get("csr")),
            reverse=relation.reverse,
            mirrored=relation.mirrored,
        )

    def entry(self, entry: tuple[str, str]) -> int:
        key, value = map(self.builder.CreateString, entry)
        return self.table(schema.ENTRY, key=key, value=value)

    def entries(self, texts: Mapping[str, str]) -> int | None:
        if not texts:
            return None
        return self.each(self.entry, sorted(texts.items()))

    def build(self, build: Build | None) -> int | None:
        if build is None:
            return None
        return self.table(schema.BUILD, options=self.entries(build.options), inputs=self.entries(build.inputs))

    def collection(self, graphs: NodeType | None) -> int | None:
        if graphs is None:
            return None
        return self.table(
            schema.COLLECTION, graphs=self.node_type(graphs), starts=self.each(self.column, graphs.starts)
        )

    def header(self, header: Header) -> int:
        return self.table(
            schema.HEADER,
            segment_alignment=header.segment_alignment,
            num_partitions=len(header.present),
            required_to_read=self.strings(header.features()),
            required_to_update=self.strings(header.update_features()),
            segments=self.vector(header.segments),
            names=self.vector(header.names),
            keys=self.vector(header.keys),
            dims=self.vector(header.dims),
            present=self.vector(header.present.astype("u1")),
            node_types=self.each(self.node_type, header.node_types),
            relations=self.each(self.relation, header.relations),
            metadata=self.entries(header.metadata),
            graph_id=self.string(header.graph_id),
            build=self.build(header.build),
            collection=self.collection(header.graphs),
        )
