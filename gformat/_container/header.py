"""The header as plain objects, field for field as in schema/gformat.fbs, and its decoding."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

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
QUANTIZED_DATA = "quantized-data"
RETIRED_NODES = "retired-nodes"
SPARSE_ROWS = "sparse-rows"
FEATURES = (QUANTIZED_DATA, RETIRED_NODES, SPARSE_ROWS)

_F32 = np.dtype("<f4")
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


class Listing(NamedTuple):
    """The partitions that a layout with sparse rows describes. All others have no edges."""

    numbers: Array
    bounds: Array  # those that the layout follows


@dataclass(eq=False, frozen=True)
class Quantization:
    bits: int
    row_shape: tuple[int, ...]
    offsets: Array
    scales: Array
    num_literals: Array
    literals: Array

    def literal_counts(self) -> Array:
        """`num_literals` as int64, with an entry for each channel even where it is left out."""
        if not len(self.num_literals):
            return np.zeros(len(self.scales), np.int64)
        return self.num_literals.astype(np.int64)

    def signature(self) -> tuple[object, ...]:
        """Equal for two quantizations exactly if their fields are, bit for bit."""
        vectors = (self.offsets, self.scales, self.num_literals, self.literals)
        return self.bits, self.row_shape, *(vector.tobytes() for vector in vectors)


@dataclass(eq=False)
class Column:
    """`dtype` and `row_shape` are those of the stored arrays: bytes, if there is a `quantization`."""

    dtype: int
    entries: Array  # a name or NONE for each partition of `listing`, or for every partition if there is no listing
    row_shape: tuple[int, ...] = ()
    name: str = ""
    labels: int = NONE
    time_unit: str = ""
    tag: str = ""
    quantization: Quantization | None = None
    listing: Listing | None = None

    def __post_init__(self) -> None:
        self._spread: tuple[Array, Array] | None = None  # some entries, and the `arrays` that were made of them

    @property
    def arrays(self) -> Array:
        """A name or NONE for every partition. With a listing, this is made on first use and is read-only."""
        if self.listing is None:
            return self.entries
        if self._spread is None or self._spread[0] is not self.entries:
            arrays = np.full(len(self.listing.bounds) - 1, NONE, np.uint32)
            arrays[self.listing.numbers] = self.entries
            arrays.flags.writeable = False
            self._spread = (self.entries, arrays)
        return self._spread[1]

    @arrays.setter
    def arrays(self, arrays: Array) -> None:
        self.entries = arrays
        self.listing = None

    def partition_numbers(self) -> Array:
        """The partition of each of `entries`."""
        if self.listing is None:
            return np.arange(len(self.entries))
        return self.listing.numbers


@dataclass(eq=False)
class IdMap:
    kind: int
    values: Column
    offsets: Column | None = None
    order: Column | None = None

    @property
    def is_known(self) -> bool:
        return self.kind < len(ID_KINDS)

    def columns(self) -> list[Column]:
        return [column for column in (self.values, self.offsets, self.order) if column]


@dataclass(eq=False)
class NodeType:
    name: str
    num_nodes: int
    bounds: Array
    data: list[Column] = field(default_factory=list)
    ids: IdMap | None = None
    retired: int = NONE  # the name of the retired nodes' numbers

    def columns(self) -> list[Column]:
        return [*self.data, *(self.ids.columns() if self.ids else ())]


@dataclass(eq=False)
class Layout:
    row_order: int
    entries: Array  # a PARTITION for each partition of `listing`, or for every partition if there is no listing
    indptr: Column
    indices: Column
    weights: Column | None = None
    edge_ids: Column | None = None
    data: list[Column] = field(default_factory=list)
    rows: Column | None = None  # where this stores an array, `indptr` covers only those rows
    listing: Listing | None = None

    @property
    def partitions(self) -> Array:
        """A PARTITION for every partition. With a listing, this is made on first use and is read-only."""
        if self.listing is None:
            return self.entries
        return self._all_partitions

    @cached_property
    def _all_partitions(self) -> Array:
        assert self.listing is not None
        numbers, bounds = self.listing
        table = np.zeros(len(bounds) - 1, PARTITION)
        table["offset"] = bounds[:-1]
        table["num_nodes"] = np.diff(bounds)
        table["num_edges"][numbers] = self.entries["num_edges"]
        table.flags.writeable = False
        return table

    def columns(self) -> list[Column]:
        columns = (self.rows, self.indptr, self.indices, self.weights, self.edge_ids, *self.data)
        return [column for column in columns if column]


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

    def features(self) -> list[str]:
        """Those that a reader needs for this graph."""
        used = set()
        for owner in self.owners():
            if any(column.quantization for column in owner.data):
                used.add(QUANTIZED_DATA)
            if isinstance(owner, Layout) and owner.rows:
                used.add(SPARSE_ROWS)
            if isinstance(owner, NodeType) and owner.retired != NONE:
                used.add(RETIRED_NODES)
        return sorted(used)

    def graph_names(self, partitions: Array | None = None) -> Array:
        """The names that the node types and relations refer to, each once, in ascending order.

        With a mask of partitions, the arrays of the others are left out.
        """
        columns = self.columns()
        entries = [column.entries for column in columns]
        if partitions is not None:
            entries = [column.entries[partitions[column.partition_numbers()]] for column in columns]
        single = [column.labels for column in columns] + [node_type.retired for node_type in self.node_types]
        names = np.concatenate([np.array(single, np.uint32), *entries])
        return np.unique(names[names != NONE])

    def renumber_names(self, numbers: Array) -> None:
        """Makes all that refers to the name `i` refer to `numbers[i]`."""
        count = len(numbers)
        numbers = np.append(numbers, NONE).astype(np.uint32)  # NONE is above all names, and so stays NONE
        for column in self.columns():
            column.entries = numbers[np.minimum(column.entries, count)]
            column.labels = int(numbers[min(column.labels, count)])
        for node_type in self.node_types:
            node_type.retired = int(numbers[min(node_type.retired, count)])

    def blobs(self, prefix: str = BLOB_PREFIX) -> dict[str, int]:
        """The name of each blob, by its key without the prefix."""
        first = self.keys[self.names["key_offset"]] == ord(prefix[0])
        keys = {self.key(name): name for name in np.flatnonzero(first).tolist()}
        return {key[len(prefix) :]: name for key, name in keys.items() if key.startswith(prefix)}


def decode_header(data: bytes | memoryview) -> Header:
    """Parses a header, with rules H2 to H7."""
    root = Table.root(data, IDENTIFIER)
    features = root.strings(0)
    entries = [(entry.string(0, True), entry.string(1, True)) for entry in root.tables(11)]
    node_types = [_node_type(table) for table in root.tables(9, True)]
    header = Header(
        required_to_update=root.strings(1),
        segment_alignment=root.number(2, 8),
        segments=root.vector(3, SEGMENT),
        names=root.vector(4, NAME),
        keys=root.vector(5, _U8),
        dims=root.vector(6, _U64),
        num_partitions=root.number(7, 8),
        present=root.vector(8, _U8),
        node_types=node_types,
        relations=[_relation(table, node_types) for table in root.tables(10, True)],
        metadata=dict(entries),
        graph_id=root.string(12),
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
        name=table.string(0),
        dtype=table.number(1, 1),
        row_shape=tuple(table.vector(2, _U64, False).tolist()),
        entries=table.vector(3, _U32),
        labels=table.number(4, 4, NONE),
        time_unit=table.string(5),
        tag=table.string(6),
    )
    if quantization := table.optional_table(10):
        column.quantization = _quantization(quantization)
    return column


def _quantization(table: Table) -> Quantization:
    return Quantization(
        bits=table.number(0, 1),
        row_shape=tuple(table.vector(1, _U64, False).tolist()),
        offsets=table.vector(2, _F32),
        scales=table.vector(3, _F32),
        num_literals=table.vector(4, _U8, False),
        literals=table.vector(5, _F32, False),
    )


def _plain_column(table: Table) -> Column:
    """One that is not a data column, so no rule covers its `labels` and `quantization`."""
    column = _column(table)
    column.labels = NONE
    column.quantization = None
    return column


def _optional_column(table: Table, field: int) -> Column | None:
    column = table.optional_table(field)
    return _plain_column(column) if column else None


def _node_type(table: Table) -> NodeType:
    node_type = NodeType(table.string(0, True), table.number(1, 8), table.vector(2, _U64))
    node_type.data = [_column(column) for column in table.tables(3)]
    node_type.retired = table.number(8, 4, NONE)
    if ids := table.optional_table(4):
        values = _plain_column(ids.table(1))
        node_type.ids = IdMap(ids.number(0, 1), values, _optional_column(ids, 2), _optional_column(ids, 3))
    return node_type


def _layout(table: Table, bounds: Array) -> Layout:
    layout = Layout(
        row_order=table.number(0, 1),
        entries=table.vector(1, PARTITION),
        indptr=_plain_column(table.table(2)),
        indices=_plain_column(table.table(3)),
        weights=_optional_column(table, 4),
        edge_ids=_optional_column(table, 5),
        data=[_column(column) for column in table.tables(6)],
        rows=_optional_column(table, 10),
    )
    listed = table.vector(11, _U32, False)
    if layout.rows or len(listed):
        layout.listing = Listing(listed, bounds)
        for column in layout.columns():
            column.listing = layout.listing
    return layout


def _relation(table: Table, node_types: list[NodeType]) -> Relation:
    relation = Relation(
        src_type=table.number(0, 4),
        name=table.string(1, True),
        dst_type=table.number(2, 4),
        num_edges=table.number(3, 8),
        num_records=table.number(4, 8),
        mirrored=bool(table.number(5, 1)),
        layouts={},
    )
    for name, place in (("csc", 6), ("csr", 7)):
        if layout := table.optional_table(place):
            relation.layouts[name] = _layout(layout, _bounds(node_types, relation.row_type(name)))
    return relation


def _bounds(node_types: list[NodeType], number: int) -> Array:
    if number >= len(node_types):
        return np.zeros(0, _U64)  # rule G4 refuses the file, but only after the rules that come before it
    return node_types[number].bounds
