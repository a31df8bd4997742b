"""The tables of schema/gformat.fbs, for both encoding and decoding. A test compares the two."""

from __future__ import annotations

from types import SimpleNamespace

from gformat._container.flatbuffer import Field
from gformat._container.header import NONE

# The size of a scalar, and its default. Every other field is an offset.
_OFFSET = (0, 0)
_U8 = (1, 0)
_U32 = (4, 0)
_U64 = (8, 0)
_INDEX = (4, NONE)
_SKIPPED = {"skipped_1": _U32, "skipped_2": _U32, "skipped_3": _U32}


def _table(**fields: tuple[int, int]) -> SimpleNamespace:
    numbered = {name: Field(number, size, default) for number, (name, (size, default)) in enumerate(fields.items())}
    return SimpleNamespace(**numbered)


QUANTIZATION = _table(
    bits=_U8, row_shape=_OFFSET, offsets=_OFFSET, scales=_OFFSET, num_literals=_OFFSET, literals=_OFFSET
)
COLUMN = _table(
    name=_OFFSET,
    dtype=_U8,
    row_shape=_OFFSET,
    arrays=_OFFSET,
    labels=_INDEX,
    time_unit=_OFFSET,
    tag=_OFFSET,
    **_SKIPPED,
    quantization=_OFFSET,
    kind=_U8,
    offsets=_OFFSET,
    is_time=_U8,
)
ID_MAP = _table(kind=_U8, values=_OFFSET, offsets=_OFFSET, order=_OFFSET)
NODE_TYPE = _table(name=_OFFSET, num_nodes=_U64, bounds=_OFFSET, data=_OFFSET, ids=_OFFSET, **_SKIPPED, retired=_INDEX)
LAYOUT = _table(
    row_order=_U8,
    partitions=_OFFSET,
    indptr=_OFFSET,
    indices=_OFFSET,
    weights=_OFFSET,
    edge_ids=_OFFSET,
    data=_OFFSET,
    **_SKIPPED,
    rows=_OFFSET,
    listed=_OFFSET,
)
RELATION = _table(
    src_type=_U32,
    name=_OFFSET,
    dst_type=_U32,
    num_edges=_U64,
    num_records=_U64,
    mirrored=_U8,
    csc=_OFFSET,
    csr=_OFFSET,
    **_SKIPPED,
    reverse=_INDEX,
)
ENTRY = _table(key=_OFFSET, value=_OFFSET)
BUILD = _table(options=_OFFSET, inputs=_OFFSET)
COLLECTION = _table(graphs=_OFFSET, starts=_OFFSET)
HEADER = _table(
    required_to_read=_OFFSET,
    required_to_update=_OFFSET,
    segment_alignment=_U64,
    segments=_OFFSET,
    names=_OFFSET,
    keys=_OFFSET,
    dims=_OFFSET,
    num_partitions=_U64,
    present=_OFFSET,
    node_types=_OFFSET,
    relations=_OFFSET,
    metadata=_OFFSET,
    graph_id=_OFFSET,
    **_SKIPPED,
    build=_OFFSET,
    collection=_OFFSET,
)
