"""Turns a FlatBuffer into a `Header`."""

from __future__ import annotations

import itertools
from types import SimpleNamespace

import numpy as np

from gformat._container.faults import broken
from gformat._container.flatbuffer import Table
from gformat._container.header import (
    FEATURES,
    IDENTIFIER,
    NAME,
    NONE,
    PARTITION,
    SEGMENT,
    Column,
    Header,
    IdMap,
    Layout,
    Listing,
    NodeType,
    Quantization,
    Relation,
)
from gformat._runtime.arrays import Array

_U8 = np.dtype("u1")
_U32 = np.dtype("<u4")
_U64 = np.dtype("<u8")
_F32 = np.dtype("<f4")

# The number of each field, as in schema/gformat.fbs.
_QUANTIZATION = SimpleNamespace(bits=0, row_shape=1, offsets=2, scales=3, num_literals=4, literals=5)
_COLUMN = SimpleNamespace(name=0, dtype=1, row_shape=2, arrays=3, labels=4, time_unit=5, tag=6, quantization=10)
_ID_MAP = SimpleNamespace(kind=0, values=1, offsets=2, order=3)
_NODE_TYPE = SimpleNamespace(name=0, num_nodes=1, bounds=2, data=3, ids=4, retired=8)
_LAYOUT = SimpleNamespace(
    row_order=0, partitions=1, indptr=2, indices=3, weights=4, edge_ids=5, data=6, rows=10, listed=11
)
_RELATION = SimpleNamespace(src_type=0, name=1, dst_type=2, num_edges=3, num_records=4, mirrored=5, csc=6, csr=7)
_ENTRY = SimpleNamespace(key=0, value=1)
_HEADER = SimpleNamespace(
    required_to_read=0,
    required_to_update=1,
    segment_alignment=2,
    segments=3,
    names=4,
    keys=5,
    dims=6,
    num_partitions=7,
    present=8,
    node_types=9,
    relations=10,
    metadata=11,
    graph_id=12,
)


def decode_header(data: bytes | memoryview) -> Header:
    """Parses a header, with rules H2 to H7."""
    root = Table.root(data, IDENTIFIER)
    features = root.strings(_HEADER.required_to_read)
    entries = [
        (entry.string(_ENTRY.key, required=True), entry.string(_ENTRY.value, required=True))
        for entry in root.tables(_HEADER.metadata)
    ]
    node_types = [_node_type(table) for table in root.tables(_HEADER.node_types, required=True)]
    header = Header(
        required_to_update=root.strings(_HEADER.required_to_update),
        segment_alignment=root.number(_HEADER.segment_alignment, 8),
        segments=root.vector(_HEADER.segments, SEGMENT),
        names=root.vector(_HEADER.names, NAME),
        keys=root.vector(_HEADER.keys, _U8),
        dims=root.vector(_HEADER.dims, _U64),
        num_partitions=root.number(_HEADER.num_partitions, 8),
        present=root.vector(_HEADER.present, _U8),
        node_types=node_types,
        relations=[_relation(table, node_types) for table in root.tables(_HEADER.relations, required=True)],
        metadata=dict(entries),
        graph_id=root.string(_HEADER.graph_id),
    )
    unknown = [feature for feature in features if feature not in FEATURES]
    if unknown:
        raise broken("H5", f"the file needs features that this release lacks: {unknown}; upgrade gformat")
    for (before, _), (key, _) in itertools.pairwise(entries):  # code points sort as their UTF-8 does
        if before >= key:
            raise broken("H6", f"the metadata key {key!r} follows {before!r}, so the keys do not ascend")
    for feature in header.features():
        if feature not in features:
            raise broken("H7", f"the file uses the feature {feature!r}, but does not list it as required")
    for node_type in header.node_types:
        if node_type.ids and not node_type.ids.is_known:
            for column in node_type.ids.columns():
                _make_safe(column, header)
    return header


def _make_safe(column: Column, header: Header) -> None:
    """No rule covers an id map of an unknown kind. Unless its column has a name or NONE per partition, it has none."""
    arrays = column.arrays
    if len(arrays) != len(header.present) or ((arrays != NONE) & (arrays >= len(header.names))).any():
        column.arrays = np.broadcast_to(np.uint32(NONE), len(header.present))


def _column(table: Table) -> Column:
    column = Column(
        name=table.string(_COLUMN.name),
        dtype=table.number(_COLUMN.dtype, 1),
        row_shape=tuple(table.vector(_COLUMN.row_shape, _U64, required=False).tolist()),
        entries=table.vector(_COLUMN.arrays, _U32),
        labels=table.number(_COLUMN.labels, 4, default=NONE),
        time_unit=table.string(_COLUMN.time_unit),
        tag=table.string(_COLUMN.tag),
    )
    if quantization := table.optional_table(_COLUMN.quantization):
        column.quantization = _quantization(quantization)
    return column


def _quantization(table: Table) -> Quantization:
    return Quantization(
        bits=table.number(_QUANTIZATION.bits, 1),
        row_shape=tuple(table.vector(_QUANTIZATION.row_shape, _U64, required=False).tolist()),
        offsets=table.vector(_QUANTIZATION.offsets, _F32),
        scales=table.vector(_QUANTIZATION.scales, _F32),
        num_literals=table.vector(_QUANTIZATION.num_literals, _U8, required=False),
        literals=table.vector(_QUANTIZATION.literals, _F32, required=False),
    )


def _plain_column(table: Table) -> Column:
    """One that is not a data column, so no rule covers its `labels` and `quantization`."""
    column = _column(table)
    column.labels = NONE
    column.quantization = None
    return column


def _optional_column(table: Table, field: int) -> Column | None:
    column = table.optional_table(field)
    if column is None:
        return None
    return _plain_column(column)


def _node_type(table: Table) -> NodeType:
    node_type = NodeType(
        table.string(_NODE_TYPE.name, required=True),
        table.number(_NODE_TYPE.num_nodes, 8),
        table.vector(_NODE_TYPE.bounds, _U64),
    )
    node_type.data = [_column(column) for column in table.tables(_NODE_TYPE.data)]
    node_type.retired = table.number(_NODE_TYPE.retired, 4, default=NONE)
    if ids := table.optional_table(_NODE_TYPE.ids):
        values = _plain_column(ids.table(_ID_MAP.values))
        node_type.ids = IdMap(
            ids.number(_ID_MAP.kind, 1),
            values,
            _optional_column(ids, _ID_MAP.offsets),
            _optional_column(ids, _ID_MAP.order),
        )
    return node_type


def _layout(table: Table, bounds: Array) -> Layout:
    layout = Layout(
        row_order=table.number(_LAYOUT.row_order, 1),
        entries=table.vector(_LAYOUT.partitions, PARTITION),
        indptr=_plain_column(table.table(_LAYOUT.indptr)),
        indices=_plain_column(table.table(_LAYOUT.indices)),
        weights=_optional_column(table, _LAYOUT.weights),
        edge_ids=_optional_column(table, _LAYOUT.edge_ids),
        data=[_column(column) for column in table.tables(_LAYOUT.data)],
        rows=_optional_column(table, _LAYOUT.rows),
    )
    listed = table.vector(_LAYOUT.listed, _U32, required=False)
    if layout.rows or len(listed):
        layout.listing = Listing(listed, bounds)
        for column in layout.columns():
            column.listing = layout.listing
    return layout


def _relation(table: Table, node_types: list[NodeType]) -> Relation:
    relation = Relation(
        src_type=table.number(_RELATION.src_type, 4),
        name=table.string(_RELATION.name, required=True),
        dst_type=table.number(_RELATION.dst_type, 4),
        num_edges=table.number(_RELATION.num_edges, 8),
        num_records=table.number(_RELATION.num_records, 8),
        mirrored=bool(table.number(_RELATION.mirrored, 1)),
        layouts={},
    )
    for name, field in (("csc", _RELATION.csc), ("csr", _RELATION.csr)):
        if layout := table.optional_table(field):
            relation.layouts[name] = _layout(layout, _bounds(node_types, relation.row_type(name)))
    return relation


def _bounds(node_types: list[NodeType], number: int) -> Array:
    if number >= len(node_types):
        return np.zeros(0, _U64)  # rule G4 refuses the file, but only after the rules that come before it
    return node_types[number].bounds
