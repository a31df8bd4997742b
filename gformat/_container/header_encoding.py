"""Turns a `Header` into its FlatBuffer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np

from gformat._container import schema
from gformat._container.flatbuffer import MAX_TABLES, Fields, FieldType, ListOf, Scalar, Table, Vector
from gformat._container.header import IDENTIFIER, Column, Header, Layout, NodeType, Relation
from gformat._container.preamble import MAX_HEADER_SIZE
from gformat._runtime.arrays import Array
from gformat.errors import UsageError

_PREPEND = {  # by the size of a scalar
    8: flatbuffers.Builder.PrependUint64Slot,
    4: flatbuffers.Builder.PrependUint32Slot,
    1: flatbuffers.Builder.PrependUint8Slot,
}


def encode_header(header: Header) -> bytes:
    writer = _Writer()
    try:
        writer.builder.Finish(writer.add(schema.HEADER, _header(header)), IDENTIFIER)
        data = bytes(writer.builder.Output())
    except flatbuffers.builder.BuilderSizeError:
        data = b""
    if not 0 < len(data) <= MAX_HEADER_SIZE or writer.num_tables > MAX_TABLES:
        raise UsageError(
            f"the header would pass its limits of {MAX_HEADER_SIZE} bytes and {MAX_TABLES} tables; "
            "use fewer partitions, relations or metadata entries"
        )
    return data


class _Writer:
    """Each method adds one object and returns its offset."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(1024)
        self.num_tables = 0

    def add(self, kind: FieldType, value: Any) -> int:
        if isinstance(kind, Table):
            return self._table(kind, value)
        if isinstance(kind, Vector):
            return self._vector(np.asarray(value, kind.dtype))
        if isinstance(kind, ListOf):
            return self._list([self.add(kind.item, item) for item in value])
        return self.builder.CreateString(value)

    def _table(self, table: Table, values: Fields) -> int:
        """It takes the values that the table has fields for, and leaves out the optional ones that are empty."""
        scalars = []
        offsets = {}
        for number, (name, kind) in enumerate(table.fields.items()):
            value = values.get(name)
            if kind is None or value is None:
                continue
            if isinstance(kind, Scalar):
                scalars.append((kind.form.size, number, value, kind.default))
            elif len(value) or name in table.required:
                offsets[number] = self.add(kind, value)
        self.num_tables += 1
        self.builder.StartObject(len(table.fields))
        for number, offset in offsets.items():
            self.builder.PrependUOffsetTRelativeSlot(number, offset, 0)
        for size, number, value, default in sorted(scalars, reverse=True):  # the widest first needs the least padding
            _PREPEND[size](self.builder, number, value, default)
        return self.builder.EndObject()

    def _vector(self, items: Array) -> int:
        """Copies numbers or structs at once, where the generated code would take them one by one."""
        builder = self.builder
        builder.StartVector(items.itemsize, len(items), items.dtype.alignment)
        builder.head -= items.nbytes
        builder.Bytes[builder.head : builder.head + items.nbytes] = items.tobytes()
        return builder.EndVector()

    def _list(self, offsets: list[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()


def _header(header: Header) -> Fields:
    """Here and below, an attribute that has its field's name and form goes in as it is."""
    fields = vars(header) | {
        "required_to_read": header.features(),
        "required_to_update": header.update_features(),
        "num_partitions": len(header.present),
        "node_types": [_node_type(node_type) for node_type in header.node_types],
        "relations": [_relation(relation) for relation in header.relations],
        "metadata": _entries(header.metadata),
    }
    if header.build:
        fields["build"] = {"options": _entries(header.build.options), "inputs": _entries(header.build.inputs)}
    if header.graphs:
        starts = [_column(column) for column in header.graphs.starts]
        fields["collection"] = {"graphs": _node_type(header.graphs), "starts": starts}
    return fields


def _entries(texts: Mapping[str, str]) -> list[Fields]:
    return [{"key": key, "value": value} for key, value in sorted(texts.items())]


def _column(column: Column) -> Fields:
    fields = vars(column) | {"arrays": column.entries}
    if column.offsets:
        fields["offsets"] = column.offsets.entries
    if column.quantization:
        fields["quantization"] = vars(column.quantization)
    return fields


def _with_columns(record: object) -> Fields:
    return {name: _column(value) if isinstance(value, Column) else value for name, value in vars(record).items()}


def _node_type(node_type: NodeType) -> Fields:
    fields = vars(node_type) | {"data": [_column(column) for column in node_type.data]}
    if node_type.ids:
        fields["ids"] = _with_columns(node_type.ids)
    return fields


def _layout(layout: Layout) -> Fields:
    data = [_column(column) for column in layout.data]
    return _with_columns(layout) | {"partitions": layout.entries, "listed": layout.listing, "data": data}


def _relation(relation: Relation) -> Fields:
    return vars(relation) | {name: _layout(layout) for name, layout in relation.layouts.items()}
