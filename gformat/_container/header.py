"""The header as plain objects, field for field as in schema/gformat.fbs, and its decoding."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gformat._arrays import Array
from gformat._container.faults import broken
from gformat._container.flatbuffer import Table

IDENTIFIER = b"GFMT"
NONE = 0xFFFFFFFF
MAX_PARTITIONS, MAX_NODES, MAX_EDGES = 1 << 20, 1 << 62, 1 << 61
MAX_ALIGNMENT, MAX_KEY_SIZE, MAX_DIMS = 1 << 30, 1024, 16
BLOB_PREFIX, ABSENT_BLOB_PREFIX = "blobs/", "absent-blobs/"
ROW_ORDERS = ("unspecified", "neighbor", "time")
ID_KINDS = ("integer", "text", "decimal")
TIME_UNITS = ("s", "ms", "us", "ns")

_U8, _U32, _U64 = np.dtype("u1"), np.dtype("<u4"), np.dtype("<u8")
SEGMENT = np.dtype(
    [(name, _U64) for name in ("offset", "size", "plain_size", "table_offset", "checksum")]
    + [("alignment", _U32), ("block_size", _U32), ("codec", _U8), ("width", _U8)],
    align=True,
)
NAME = np.dtype(
    [(name, _U32) for name in ("key_offset", "dim_offset", "segment")]
    + [("key_size", "<u2"), ("dtype", _U8), ("num_dims", _U8)],
    align=True,
)
PARTITION = np.dtype([("offset", _U64), ("num_nodes", _U64), ("num_edges", _U64)], align=True)


@dataclass(eq=False)
class Column:
    dtype: int
    arrays: Array
    row_shape: tuple[int, ...] = ()
    name: str = ""
    labels: int = NONE
    time_unit: str = ""
    tag: str = ""


@dataclass(eq=False)
class IdMap:
    kind: int
    values: Column
    offsets: Column | None = None
    order: Column | None = None

    def columns(self) -> list[Column]:
        return [column for column in (self.values, self.offsets, self.order) if column]


@dataclass(eq=False)
class NodeType:
    name: str
    num_nodes: int
    bounds: Array
    data: list[Column] = field(default_factory=list)
    ids: IdMap | None = None

    def columns(self) -> list[Column]:
        return [*self.data, *(self.ids.columns() if self.ids else ())]


@dataclass(eq=False)
class Layout:
    row_order: int
    partitions: Array
    indptr: Column
    indices: Column
    weights: Column | None = None
    edge_ids: Column | None = None
    data: list[Column] = field(default_factory=list)

    def columns(self) -> list[Column]:
        return [column for column in (self.indptr, self.indices, self.weights, self.edge_ids, *self.data) if column]


@dataclass(eq=False)
class Relation:
    src_type: int
    name: str
    dst_type: int
    num_edges: int
    num_records: int
    mirrored: bool
    layouts: dict[str, Layout]  # "csc" before "csr"

    def row_type(self, layout: str) -> int:
        return self.dst_type if layout == "csc" else self.src_type


@dataclass(eq=False)
class Header:
    present: Array
    node_types: list[NodeType]
    relations: list[Relation]
    metadata: dict[str, str] = field(default_factory=dict)
    graph_id: str = ""
    required_to_update: list[str] = field(default_factory=list)
    segment_alignment: int = 0
    segments: Array = field(default_factory=lambda: np.zeros(0, SEGMENT))
    names: Array = field(default_factory=lambda: np.zeros(0, NAME))
    keys: Array = field(default_factory=lambda: np.zeros(0, _U8))
    dims: Array = field(default_factory=lambda: np.zeros(0, _U64))
    num_partitions: int = 0

    def key(self, name: int) -> str:
        start, _, _, size, _, _ = self.names[name].item()
        return self.keys[start : start + size].tobytes().decode(errors="replace")

    def shape(self, name: int) -> tuple[int, ...]:
        _, start, _, _, _, count = self.names[name].item()
        return tuple(self.dims[start : start + count].tolist())

    def owners(self) -> Iterator[NodeType | Layout]:
        """All that has columns."""
        yield from self.node_types
        for relation in self.relations:
            yield from relation.layouts.values()

    def columns(self) -> list[Column]:
        return [column for owner in self.owners() for column in owner.columns()]

    def blobs(self, prefix: str = BLOB_PREFIX) -> dict[str, int]:
        """The name of each blob, by its key without the prefix."""
        first = self.keys[self.names["key_offset"]] == ord(prefix[0])
        keys = {self.key(name): name for name in np.flatnonzero(first).tolist()}
        return {key[len(prefix) :]: name for key, name in keys.items() if key.startswith(prefix)}


def decode_header(data: bytes | memoryview) -> Header:
    """Parses a header, with rules H2 to H6."""
    root = Table.root(data, IDENTIFIER)
    features = root.strings(0)
    entries = [(entry.string(0, True), entry.string(1, True)) for entry in root.tables(11)]
    header = Header(
        required_to_update=root.strings(1),
        segment_alignment=root.number(2, 8),
        segments=root.vector(3, SEGMENT),
        names=root.vector(4, NAME),
        keys=root.vector(5, _U8),
        dims=root.vector(6, _U64),
        num_partitions=root.number(7, 8),
        present=root.vector(8, _U8),
        node_types=[_node_type(table) for table in root.tables(9, True)],
        relations=[_relation(table) for table in root.tables(10, True)],
        metadata=dict(entries),
        graph_id=root.string(12),
    )
    if features:
        raise broken("H5", f"the file needs features that this release lacks: {features}; upgrade gformat")
    for (before, _), (key, _) in itertools.pairwise(entries):  # code points sort as their UTF-8 does
        if before >= key:
            raise broken("H6", f"the metadata key {key!r} follows {before!r}, so the keys do not ascend")
    for ids in (node_type.ids for node_type in header.node_types):
        for column in ids.columns() if ids and ids.kind >= len(ID_KINDS) else ():
            _make_safe(column, header)
    return header


def _make_safe(column: Column, header: Header) -> None:
    """No rule covers an id map of an unknown kind. Unless its column has a name or NONE per partition, it has none."""
    arrays = column.arrays
    if len(arrays) != len(header.present) or ((arrays != NONE) & (arrays >= len(header.names))).any():
        column.arrays = np.broadcast_to(np.uint32(NONE), len(header.present))


def _column(table: Table) -> Column:
    shape = tuple(table.vector(2, _U64, False).tolist())
    name, labels = table.string(0), table.number(4, 4, NONE)
    return Column(table.number(1, 1), table.vector(3, _U32), shape, name, labels, table.string(5), table.string(6))


def _plain_column(table: Table) -> Column:
    """One that is not a data column, so no rule covers its `labels`."""
    column = _column(table)
    column.labels = NONE
    return column


def _optional_column(table: Table, field: int) -> Column | None:
    column = table.optional_table(field)
    return _plain_column(column) if column else None


def _node_type(table: Table) -> NodeType:
    node_type = NodeType(table.string(0, True), table.number(1, 8), table.vector(2, _U64))
    node_type.data = [_column(column) for column in table.tables(3)]
    if ids := table.optional_table(4):
        values = _plain_column(ids.table(1))
        node_type.ids = IdMap(ids.number(0, 1), values, _optional_column(ids, 2), _optional_column(ids, 3))
    return node_type


def _layout(table: Table) -> Layout:
    return Layout(
        table.number(0, 1),
        table.vector(1, PARTITION),
        _plain_column(table.table(2)),
        _plain_column(table.table(3)),
        _optional_column(table, 4),
        _optional_column(table, 5),
        [_column(column) for column in table.tables(6)],
    )


def _relation(table: Table) -> Relation:
    layouts = {"csc": table.optional_table(6), "csr": table.optional_table(7)}
    return Relation(
        table.number(0, 4),
        table.string(1, True),
        table.number(2, 4),
        table.number(3, 8),
        table.number(4, 8),
        bool(table.number(5, 1)),
        {name: _layout(layout) for name, layout in layouts.items() if layout},
    )
