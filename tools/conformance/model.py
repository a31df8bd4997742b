"""A graph as the schema lays it out, with each array's bytes in place of its index. Nothing here is checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np

DTYPES = [np.dtype(t) for t in (*"? i1 u1 i2 u2 i4 u4 i8 u8 f2".split(), ml_dtypes.bfloat16, "f4", "f8")]  # noqa: SIM905
BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = range(13)
RAW, ZSTD, SHUFFLE, DELTA = range(4)
UNSPECIFIED, NEIGHBOR, TIME = range(3)
INTEGER, TEXT, DECIMAL = range(3)
FIXED, TEXTS, BYTES, LISTS = range(4)
UNKNOWN = 200  # a value of any enum that version 1 does not define
NONE = 0xFFFFFFFF


@dataclass(eq=False)
class Array:
    """A name and its segment. The fields from `codec` on say how it is stored; None leaves that to the packer."""

    dtype: int
    shape: tuple[int, ...]
    data: bytes
    codec: int = RAW
    block_size: int = 1 << 20
    width: int | None = None
    alignment: int | None = None
    offset: int | None = None
    table_offset: int | None = None
    compress: Callable[[bytes], bytes] | None = None
    ends: list[int] | None = None
    segment_of: Array | None = None

    @property
    def item_size(self) -> int:
        return DTYPES[self.dtype].itemsize if self.dtype < len(DTYPES) else 1


def array(values: Any, dtype: int = UINT8, **storage: Any) -> Array:
    items = np.frombuffer(values, DTYPES[dtype]) if isinstance(values, bytes) else np.array(values, DTYPES[dtype])
    return Array(dtype, items.shape, items.tobytes(), **storage)


@dataclass(eq=False)
class Quantization:
    bits: int
    row_shape: list[int]
    offsets: list[float]
    scales: list[float]
    num_literals: list[int] | None = None
    literals: list[float] | None = None


@dataclass(eq=False)
class Column:
    dtype: int
    arrays: list[Array | None]
    row_shape: tuple[int, ...] = ()
    name: str = ""
    labels: Array | None = None
    time_unit: str = ""
    tag: str = ""
    quantization: Quantization | None = None
    kind: int = FIXED
    offsets: list[Array | None] | None = None
    is_time: bool = False

    def keep(self, partitions: list[int | None]) -> None:
        """Lists the arrays of some partitions, and none for None."""
        self.arrays = [None if p is None else self.arrays[p] for p in partitions]
        if self.offsets:
            self.offsets = [None if p is None else self.offsets[p] for p in partitions]


@dataclass(eq=False)
class IdMap:
    kind: int
    values: Column
    offsets: Column | None = None
    order: Column | None = None


@dataclass(eq=False)
class NodeType:
    name: str
    num_nodes: int
    bounds: list[int]
    data: list[Column] = field(default_factory=list)
    ids: IdMap | None = None
    retired: Array | None = None


@dataclass(eq=False)
class Partition:
    offset: int
    num_nodes: int
    num_edges: int


@dataclass(eq=False)
class Layout:
    row_order: int
    partitions: list[Partition]
    indptr: Column
    indices: Column
    weights: Column | None = None
    edge_ids: Column | None = None
    data: list[Column] = field(default_factory=list)
    input_edges: list[list[tuple[int, int]]] = field(default_factory=list)  # of each partition; no field of the schema
    rows: Column | None = None
    listed: list[int] | None = None

    def columns(self) -> dict[str, Column]:
        """By the end of their arrays' keys."""
        roles = {name: getattr(self, name) for name in ("rows", "indptr", "indices", "weights", "edge_ids")}
        data = {f"data/{c}": column for c, column in enumerate(self.data)}
        return {name: column for name, column in roles.items() if column} | data


@dataclass(eq=False)
class Relation:
    src_type: int
    name: str
    dst_type: int
    num_edges: int
    num_records: int
    mirrored: bool = False
    csc: Layout | None = None
    csr: Layout | None = None
    reverse: int | None = None


@dataclass(eq=False)
class Collection:
    graphs: NodeType
    starts: list[Column]


@dataclass(eq=False)
class Graph:
    node_types: list[NodeType]
    relations: list[Relation]
    present: list[int]
    named: dict[str, Array] = field(default_factory=dict)  # blobs and other arrays outside the columns, by key
    unnamed: list[Array] = field(default_factory=list)  # segments that no name refers to
    metadata: dict[str, str] = field(default_factory=dict)
    graph_id: str = ""
    required_to_update: list[str] = field(default_factory=list)
    segment_alignment: int = 8
    required_to_read: list[str] = field(default_factory=list)
    build: dict[str, dict[str, str]] | None = None  # the options and the inputs
    collection: Collection | None = None

    def tables(self) -> list[NodeType]:
        return [*self.node_types, self.collection.graphs] if self.collection else self.node_types

    def layouts(self) -> list[Layout]:
        return [layout for relation in self.relations for layout in (relation.csc, relation.csr) if layout]

    def columns(self) -> Iterator[tuple[str, Column]]:
        """Each column, with the key of its arrays, in which `{}` stands for the partition."""
        for t, starts in enumerate(self.collection.starts if self.collection else ()):
            yield f"graphs/{{}}/starts/{t}", starts
        for t, node_type in enumerate(self.tables()):
            yield from ((f"nodes/{t}/{{}}/data/{c}", column) for c, column in enumerate(node_type.data))
            for name in ("values", "offsets", "order"):
                column = getattr(node_type.ids, name, None)
                if column:
                    yield f"nodes/{t}/{{}}/ids/{name}", column
        for r, relation in enumerate(self.relations):
            for side in ("csc", "csr"):
                layout = getattr(relation, side)
                if layout:
                    for name, column in layout.columns().items():
                        yield f"edges/{r}/{side}/{{}}/{name}", column

    def arrays(self) -> dict[str, Array]:
        found = dict(self.named)
        for key, column in self.columns():
            found |= {key.format(p): stored for p, stored in enumerate(column.arrays) if stored}
            found |= {key.format(p) + "/offsets": stored for p, stored in enumerate(column.offsets or ()) if stored}
            if column.labels:
                found[key.format("labels")] = column.labels
        for t, node_type in enumerate(self.tables()):
            if node_type.retired:
                found[f"nodes/{t}/retired"] = node_type.retired
        return found
