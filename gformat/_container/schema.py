"""The tables of schema/gformat.fbs, for both encoding and decoding. A test compares the two."""

from __future__ import annotations

from typing import Any

from gformat._container.flatbuffer import ListOf, Scalar, String, Table, Vector
from gformat._container.header import NAME, NONE, PARTITION, SEGMENT

_BOOL = Scalar("?", default=False)
_U8 = Scalar("B")
_U32 = Scalar("I")
_U64 = Scalar("Q")
_INDEX = Scalar("I", default=NONE)
_STRING = String()
_SKIPPED: dict[str, Any] = {"skipped_1": None, "skipped_2": None, "skipped_3": None}

QUANTIZATION = Table(
    required=("offsets", "scales"),
    bits=_U8,
    row_shape=Vector("<u8"),
    offsets=Vector("<f4"),
    scales=Vector("<f4"),
    num_literals=Vector("u1"),
    literals=Vector("<f4"),
)
COLUMN = Table(
    required=("arrays",),
    name=_STRING,
    dtype=_U8,
    row_shape=Vector("<u8"),
    arrays=Vector("<u4"),
    labels=_INDEX,
    time_unit=_STRING,
    tag=_STRING,
    **_SKIPPED,
    quantization=QUANTIZATION,
    kind=_U8,
    offsets=Vector("<u4"),
    is_time=_BOOL,
)
ID_MAP = Table(required=("values",), kind=_U8, values=COLUMN, offsets=COLUMN, order=COLUMN)
NODE_TYPE = Table(
    required=("name", "bounds"),
    name=_STRING,
    num_nodes=_U64,
    bounds=Vector("<u8"),
    data=ListOf(COLUMN),
    ids=ID_MAP,
    **_SKIPPED,
    retired=_INDEX,
)
LAYOUT = Table(
    required=("partitions", "indptr", "indices"),
    row_order=_U8,
    partitions=Vector(PARTITION),
    indptr=COLUMN,
    indices=COLUMN,
    weights=COLUMN,
    edge_ids=COLUMN,
    data=ListOf(COLUMN),
    **_SKIPPED,
    rows=COLUMN,
    listed=Vector("<u4"),
)
RELATION = Table(
    required=("name",),
    src_type=_U32,
    name=_STRING,
    dst_type=_U32,
    num_edges=_U64,
    num_records=_U64,
    mirrored=_BOOL,
    csc=LAYOUT,
    csr=LAYOUT,
    **_SKIPPED,
    reverse=_INDEX,
)
ENTRY = Table(required=("key", "value"), key=_STRING, value=_STRING)
BUILD = Table(options=ListOf(ENTRY), inputs=ListOf(ENTRY))
COLLECTION = Table(required=("graphs", "starts"), graphs=NODE_TYPE, starts=ListOf(COLUMN))
HEADER = Table(
    required=("segments", "names", "keys", "dims", "present", "node_types", "relations"),
    required_to_read=ListOf(_STRING),
    required_to_update=ListOf(_STRING),
    segment_alignment=_U64,
    segments=Vector(SEGMENT),
    names=Vector(NAME),
    keys=Vector("u1"),
    dims=Vector("<u8"),
    num_partitions=_U64,
    present=Vector("u1"),
    node_types=ListOf(NODE_TYPE),
    relations=ListOf(RELATION),
    metadata=ListOf(ENTRY),
    graph_id=_STRING,
    **_SKIPPED,
    build=BUILD,
    collection=COLLECTION,
)
