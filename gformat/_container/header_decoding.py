"""Turns a FlatBuffer into a `Header`."""

from __future__ import annotations

import itertools

import numpy as np

from gformat._container.dtypes import CODES
from gformat._container.faults import broken
from gformat._container.flatbuffer import Field, Table
from gformat._container.header import (
    FEATURES,
    IDENTIFIER,
    NAME,
    NONE,
    PARTITION,
    SEGMENT,
    UPDATE_FEATURES,
    Build,
    Column,
    Header,
    IdMap,
    Layout,
    Listing,
    NodeType,
    Quantization,
    Relation,
)
from gformat._container.schema import (
    BUILD,
    COLLECTION,
    COLUMN,
    ENTRY,
    HEADER,
    ID_MAP,
    LAYOUT,
    NODE_TYPE,
    QUANTIZATION,
    RELATION,
)
from gformat._runtime.arrays import Array

_U8 = np.dtype("u1")
_U32 = np.dtype("<u4")
_U64 = np.dtype("<u8")
_F32 = np.dtype("<f4")


def decode_header(data: bytes | memoryview) -> Header:
    """Parses a header, with rules H2 to H8."""
    root = Table.root(data, IDENTIFIER)
    features = root.strings(HEADER.required_to_read)
    update_features = root.strings(HEADER.required_to_update)
    metadata = _entries(root, HEADER.metadata)
    entry_lists = [metadata]
    build = None
    if record := root.optional_table(HEADER.build):
        options = _entries(record, BUILD.options)
        inputs = _entries(record, BUILD.inputs)
        entry_lists += [options, inputs]
        build = Build(dict(options), dict(inputs))
    node_types = [_node_type(table) for table in root.tables(HEADER.node_types, required=True)]
    header = Header(
        build=build,
        graphs=_graphs(root),
        unknown_update_features=[feature for feature in update_features if feature not in UPDATE_FEATURES],
        segment_alignment=root.number(HEADER.segment_alignment),
        segments=root.vector(HEADER.segments, SEGMENT),
        names=root.vector(HEADER.names, NAME),
        keys=root.vector(HEADER.keys, _U8),
        dims=root.vector(HEADER.dims, _U64),
        num_partitions=root.number(HEADER.num_partitions),
        present=root.vector(HEADER.present, _U8),
        node_types=node_types,
        relations=[_relation(table, node_types) for table in root.tables(HEADER.relations, required=True)],
        metadata=dict(metadata),
        graph_id=root.string(HEADER.graph_id),
    )
    unknown = [feature for feature in features if feature not in FEATURES]
    if unknown:
        raise broken("H5", f"the file needs features that this release lacks: {unknown}; upgrade gformat")
    for entries in entry_lists:
        for (before, _), (key, _) in itertools.pairwise(entries):  # code points sort as their UTF-8 does
            if before >= key:
                raise broken("H6", f"the key {key!r} follows {before!r}, so the keys do not ascend")
    for feature in header.features():
        if feature not in features:
            raise broken("H7", f"the file uses the feature {feature!r}, but does not list it as required")
    for feature in header.update_features():
        if feature not in update_features:
            raise broken("H8", f"the file uses the feature {feature!r}, but does not list it as required to update")
    for node_type in header.tables:
        if node_type.ids and not node_type.ids.is_known:
            for column in node_type.ids.columns():
                _make_safe(column, header)
    return header


def _entries(table: Table, field: Field) -> list[tuple[str, str]]:
    entries = table.tables(field)
    return [(entry.string(ENTRY.key, required=True), entry.string(ENTRY.value, required=True)) for entry in entries]


def _make_safe(column: Column, header: Header) -> None:
    """No rule covers an id map of an unknown kind. Unless its column has a name or NONE per partition, it has none."""
    arrays = column.arrays
    if len(arrays) != len(header.present) or ((arrays != NONE) & (arrays >= len(header.names))).any():
        column.arrays = np.broadcast_to(np.uint32(NONE), len(header.present))


def _column(table: Table) -> Column:
    column = Column(
        name=table.string(COLUMN.name),
        dtype=table.number(COLUMN.dtype),
        row_shape=tuple(table.vector(COLUMN.row_shape, _U64, required=False).tolist()),
        entries=table.vector(COLUMN.arrays, _U32),
        labels=table.number(COLUMN.labels),
        time_unit=table.string(COLUMN.time_unit),
        tag=table.string(COLUMN.tag),
        kind=table.number(COLUMN.kind),
        is_time=bool(table.number(COLUMN.is_time)),
    )
    offsets = table.vector(COLUMN.offsets, _U32, required=False)
    if column.kind or len(offsets):
        column.offsets = Column(CODES["int64"], offsets, name=column.name, tag=column.tag)
    if quantization := table.optional_table(COLUMN.quantization):
        column.quantization = _quantization(quantization)
    return column


def _quantization(table: Table) -> Quantization:
    return Quantization(
        bits=table.number(QUANTIZATION.bits),
        row_shape=tuple(table.vector(QUANTIZATION.row_shape, _U64, required=False).tolist()),
        offsets=table.vector(QUANTIZATION.offsets, _F32),
        scales=table.vector(QUANTIZATION.scales, _F32),
        num_literals=table.vector(QUANTIZATION.num_literals, _U8, required=False),
        literals=table.vector(QUANTIZATION.literals, _F32, required=False),
    )


def _plain_column(table: Table) -> Column:
    """One that is not a data column, so no rule covers the fields that only those use."""
    column = _column(table)
    column.labels = NONE
    column.quantization = None
    column.kind = 0
    column.offsets = None
    column.is_time = False
    return column


def _optional_column(table: Table, field: Field) -> Column | None:
    column = table.optional_table(field)
    if column is None:
        return None
    return _plain_column(column)


def _node_type(table: Table) -> NodeType:
    node_type = NodeType(
        table.string(NODE_TYPE.name, required=True),
        table.number(NODE_TYPE.num_nodes),
        table.vector(NODE_TYPE.bounds, _U64),
    )
    node_type.data = [_column(column) for column in table.tables(NODE_TYPE.data)]
    node_type.retired = table.number(NODE_TYPE.retired)
    if ids := table.optional_table(NODE_TYPE.ids):
        values = _plain_column(ids.table(ID_MAP.values))
        node_type.ids = IdMap(
            ids.number(ID_MAP.kind),
            values,
            _optional_column(ids, ID_MAP.offsets),
            _optional_column(ids, ID_MAP.order),
        )
    return node_type


def _graphs(root: Table) -> NodeType | None:
    collection = root.optional_table(HEADER.collection)
    if collection is None:
        return None
    graphs = _node_type(collection.table(COLLECTION.graphs))
    graphs.starts = [_plain_column(column) for column in collection.tables(COLLECTION.starts, required=True)]
    return graphs


def _layout(table: Table, bounds: Array) -> Layout:
    layout = Layout(
        row_order=table.number(LAYOUT.row_order),
        entries=table.vector(LAYOUT.partitions, PARTITION),
        indptr=_plain_column(table.table(LAYOUT.indptr)),
        indices=_plain_column(table.table(LAYOUT.indices)),
        weights=_optional_column(table, LAYOUT.weights),
        edge_ids=_optional_column(table, LAYOUT.edge_ids),
        data=[_column(column) for column in table.tables(LAYOUT.data)],
        rows=_optional_column(table, LAYOUT.rows),
    )
    listed = table.vector(LAYOUT.listed, _U32, required=False)
    if layout.rows or len(listed):
        layout.listing = Listing(listed, bounds)
        for column in layout.columns():
            column.listing = layout.listing
    return layout


def _relation(table: Table, node_types: list[NodeType]) -> Relation:
    relation = Relation(
        src_type=table.number(RELATION.src_type),
        name=table.string(RELATION.name, required=True),
        dst_type=table.number(RELATION.dst_type),
        num_edges=table.number(RELATION.num_edges),
        num_records=table.number(RELATION.num_records),
        mirrored=bool(table.number(RELATION.mirrored)),
        layouts={},
        reverse=table.number(RELATION.reverse),
    )
    for name, field in (("csc", RELATION.csc), ("csr", RELATION.csr)):
        if layout := table.optional_table(field):
            relation.layouts[name] = _layout(layout, _bounds(node_types, relation.row_type(name)))
    return relation


def _bounds(node_types: list[NodeType], number: int) -> Array:
    if number >= len(node_types):
        return np.zeros(0, _U64)  # rule G4 refuses the file, but only after the rules that come before it
    return node_types[number].bounds
