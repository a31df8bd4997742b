"""Reads thousands of small columns as one. One by one, finding an array takes far longer than its bytes."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np

from gformat._container.header import NONE
from gformat._container.preamble import checksum
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore

_FIELDS = ("offset", "size", "checksum")
_BLOCK_ENTRY = struct.Struct("<QQ")  # where a block ends, and its checksum


def read_joined(columns: Sequence[StoredColumn]) -> Array:
    """All rows of some columns of one graph, whose partitions are all at hand, one after another."""
    first = columns[0]
    is_plain = all(column.stored is column and column.header.dtype == first.header.dtype for column in columns)
    if not is_plain or len(first.parts.containers) > 1 or not first.parts.is_all_mapped:
        return np.concatenate([column.read(0, len(column)) for column in columns])
    (container,) = first.parts.containers
    container.check_not_overwritten()
    header = container.header
    names = np.concatenate([column.header.arrays for column in columns])
    names = names[names != NONE]
    names = names[header.names["segment"][names] != NONE]
    segments = header.segments[header.names["segment"][names]]
    assert container.source.map is not None
    mapped = container.source.map.data
    pieces = []
    for name, offset, size, of_table in zip(names.tolist(), *(segments[each].tolist() for each in _FIELDS)):
        piece = mapped[offset : offset + size]
        # The table of a segment with one block follows from that block. All others go the usual way, as do faults.
        if container.verifies and checksum(_BLOCK_ENTRY.pack(size, checksum(piece))) != of_table:
            StoredArray(container, name).verify()
        pieces.append(piece)
    return np.frombuffer(bytearray().join(pieces), first.dtype)


def joined_row_nodes(layouts: Sequence[LayoutStore]) -> Array:
    """The node whose row holds each edge of some layouts, which all have rows of one node type."""
    bounds = layouts[0].rows.bounds
    sizes = np.diff([layout.indptr.starts for layout in layouts]).ravel()  # by layout and partition
    no_rows = np.zeros(len(bounds), np.int64)
    sparse = [layout.sparse_rows for layout in layouts]
    is_sparse = np.diff([no_rows if rows is None else rows.starts for rows in sparse]).ravel() > 0
    filled = np.flatnonzero(sizes)
    partitions = filled % (len(bounds) - 1)
    num_rows = sizes[filled] - 1

    indptr = read_joined([layout.indptr for layout in layouts]).astype(np.int64)
    firsts = starts_of(sizes)[filled]
    degrees = np.diff(indptr)[expand_ranges(firsts, num_rows)]
    local = expand_ranges(np.zeros_like(num_rows), num_rows)
    if is_sparse.any():
        local[is_sparse[filled].repeat(num_rows)] = read_joined([rows for rows in sparse if rows is not None])
    rises = np.diff(local, prepend=-1) > 0
    rises[starts_of(num_rows)[:-1]] = True
    edges = np.concatenate([layout.partition_edges for layout in layouts])[filled]
    is_sound = (indptr[firsts] == 0).all() and (indptr[firsts + num_rows] == edges).all() and (indptr >= 0).all()
    is_sound = is_sound and (degrees >= 0).all() and rises.all()
    if not is_sound or ((local < 0) | (local >= np.diff(bounds)[partitions].repeat(num_rows))).any():
        return np.concatenate([layout.row_nodes(0, layout.num_edges) for layout in layouts])  # which names the fault
    return (local + bounds[partitions].repeat(num_rows)).repeat(degrees)
