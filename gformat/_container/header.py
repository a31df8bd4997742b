"""The header as plain objects, field for field as in schema/gformat.fbs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array

IDENTIFIER = b"GFMT"
NONE = 0xFFFFFFFF
MAX_PARTITIONS = 1 << 20
MAX_NODES = 1 << 62
MAX_EDGES = 1 << 61
MAX_ALIGNMENT = 1 << 30
MAX_KEY_SIZE = 1024
MAX_DIMS = 16
MAX_VALUE_BYTES = 64 << 20  # of one row of a ragged column
BLOB_PREFIX = "blobs/"
ABSENT_BLOB_PREFIX = "absent-blobs/"
LAYOUTS = {"in": "csc", "out": "csr"}  # for each direction, the layout in which a node's edges are one row
DIRECTIONS = {layout: direction for direction, layout in LAYOUTS.items()}
ROW_ORDERS = ("unspecified", "neighbor", "time")
ID_KINDS = ("integer", "text", "decimal")
COLUMN_KINDS = ("fixed", "text", "bytes", "list")
TIME_UNITS = ("s", "ms", "us", "ns")
QUANTIZED_DATA = "quantized-data"
RAGGED_DATA = "ragged-data"
RETIRED_NODES = "retired-nodes"
SPARSE_ROWS = "sparse-rows"
FEATURES = (QUANTIZED_DATA, RAGGED_DATA, RETIRED_NODES, SPARSE_ROWS)
BUILD_RECORD = "build-record"
COLLECTION = "collection"
DECLARATIONS = "declarations"
UPDATE_FEATURES = (BUILD_RECORD, COLLECTION, DECLARATIONS)

_U8 = np.dtype("u1")
_U32 = np.dtype("<u4")
_U64 = np.dtype("<u8")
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


class NameEntry(NamedTuple):
    """One NAME, in Python's integers."""

    key_offset: int
    dim_offset: int
    segment: int
    key_size: int
    dtype: int
    num_dims: int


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
    """`dtype` and `row_shape` are those of the stored arrays: bytes, if there is a `quantization`.

    In a ragged column, those arrays hold the values of all rows in turn, and `offsets` says where each row starts.
    """

    dtype: int
    entries: Array  # a name or NONE for each partition of `listing`, or for every partition if there is no listing
    row_shape: tuple[int, ...] = ()
    name: str = ""
    labels: int = NONE
    time_unit: str = ""
    tag: str = ""
    quantization: Quantization | None = None
    listing: Array | None = None  # that of its layout
    kind: int = 0  # into COLUMN_KINDS
    offsets: Column | None = None
    is_time: bool = False

    def partition_numbers(self) -> Array:
        """The partition of each of `entries`."""
        if self.listing is None:
            return np.arange(len(self.entries))
        return self.listing


def with_offsets(data: list[Column]) -> list[Column]:
    """Some data columns, and after each ragged one its offsets."""
    return [each for column in data for each in (column, column.offsets) if each]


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
    """The nodes of one type or, with `starts`, the graphs of a collection."""

    name: str
    num_nodes: int
    bounds: Array
    data: list[Column] = field(default_factory=list)
    ids: IdMap | None = None
    retired: int = NONE  # the name of the retired nodes' numbers
    starts: list[Column] = field(default_factory=list)  # for each node type, the local first node of each graph

    def columns(self) -> list[Column]:
        columns = [*with_offsets(self.data), *self.starts]
        if self.ids is None:
            return columns
        return [*columns, *self.ids.columns()]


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
    listing: Array | None = None  # with `rows`: the partitions that it describes. All others have no edges.

    def columns(self) -> list[Column]:
        columns = (self.rows, self.indptr, self.indices, self.weights, self.edge_ids, *with_offsets(self.data))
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
    reverse: int = NONE  # the number of the relation that holds these edges the other way round

    def row_type(self, layout: str) -> int:
        return self.dst_type if layout == "csc" else self.src_type


@dataclass(frozen=True)
class Build:
    """How the graph was built."""

    options: dict[str, str]  # by name, each as JSON
    inputs: dict[str, str]  # the role of each input, by its digest


@dataclass(eq=False)
class Header:
    present: Array
    node_types: list[NodeType]
    relations: list[Relation]
    metadata: dict[str, str] = field(default_factory=dict)
    graph_id: str = ""
    build: Build | None = None
    graphs: NodeType | None = None  # of a collection
    unknown_update_features: list[str] = field(default_factory=list)  # with any, the file must not be changed
    segment_alignment: int = 0
    segments: Array = field(default_factory=lambda: np.zeros(0, SEGMENT))
    names: Array = field(default_factory=lambda: np.zeros(0, NAME))
    keys: Array = field(default_factory=lambda: np.zeros(0, _U8))
    dims: Array = field(default_factory=lambda: np.zeros(0, _U64))
    num_partitions: int = 0

    def entry(self, name: int) -> NameEntry:
        return NameEntry._make(self.names[name].item())

    def key(self, name: int) -> str:
        entry = self.entry(name)
        return self.keys[entry.key_offset : entry.key_offset + entry.key_size].tobytes().decode(errors="replace")

    def shape(self, name: int) -> tuple[int, ...]:
        entry = self.entry(name)
        return tuple(self.dims[entry.dim_offset : entry.dim_offset + entry.num_dims].tolist())

    @property
    def tables(self) -> list[NodeType]:
        """The node types and then, in a collection, the graphs, which have ids and data in the same way."""
        if self.graphs is None:
            return self.node_types
        return [*self.node_types, self.graphs]

    def owners(self) -> Iterator[NodeType | Layout]:
        """All that has columns."""
        yield from self.tables
        for relation in self.relations:
            yield from relation.layouts.values()

    def columns(self) -> list[Column]:
        return [column for owner in self.owners() for column in owner.columns()]

    def twin_layouts(self) -> list[tuple[str, Layout, Layout]]:
        """The name, CSC and CSR of each relation that has both."""
        both = [relation for relation in self.relations if len(relation.layouts) == 2]
        return [(relation.name, relation.layouts["csc"], relation.layouts["csr"]) for relation in both]

    def data_columns(self) -> list[Column]:
        return [column for owner in self.owners() for column in owner.data]

    def features(self) -> list[str]:
        """Those that a reader needs for this graph."""
        data = self.data_columns()
        is_used = {
            QUANTIZED_DATA: any(column.quantization for column in data),
            RAGGED_DATA: any(column.kind for column in data),
            RETIRED_NODES: any(table.retired != NONE for table in self.tables),
            SPARSE_ROWS: any(layout.rows for relation in self.relations for layout in relation.layouts.values()),
        }
        return [feature for feature in FEATURES if is_used[feature]]

    def update_features(self) -> list[str]:
        """Those that a program must know, or it would lose them when it changes or copies this graph."""
        has_time = any(column.is_time for column in self.data_columns())
        has_reverse = any(relation.reverse != NONE for relation in self.relations)
        is_used = {BUILD_RECORD: self.build, COLLECTION: self.graphs, DECLARATIONS: has_time or has_reverse}
        return [feature for feature in UPDATE_FEATURES if is_used[feature]]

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
