"""Reads thousands of small columns as one. One by one, finding an array takes far longer than its bytes."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np

from gformat._container import dtypes
from gformat._container.header import NONE, PARTITION, SEGMENT, Column
from gformat._container.preamble import checksum
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import runs_within
from gformat._store.layouts import LayoutStore
from gformat._store.parts import Parts

_FIELDS = ("offset", "size", "checksum")
_BLOCK_ENTRY = struct.Struct("<QQ")  # where a block ends, and its checksum
_INDPTR_AT_ONCE = 1 << 20  # dense ones can be far longer than their edges, so only some are held at a time


class _Arrays:
    """The array of each entry of some columns of single numbers, from the first part that stores it.

    `listed` has the columns for each part in turn. All have the dtype with the given code.
    """

    def __init__(self, parts: Parts, listed: Sequence[Sequence[Column]], dtype: int) -> None:
        none = np.zeros(0, np.uint32)
        names = np.array([np.concatenate([none, *(column.entries for column in columns)]) for columns in listed])
        self._parts = parts
        self._dtype = dtypes.dtype_named(dtypes.NAMES[dtype])
        self._holders = (names != NONE).argmax(axis=0)
        self._names = names[self._holders, np.arange(names.shape[1])]
        self._segments = np.zeros(len(self._names), SEGMENT)
        for number, container in enumerate(parts.containers):
            header = container.header
            held = np.flatnonzero((self._holders == number) & (self._names != NONE))
            self._segments[held] = header.segments[header.names["segment"][self._names[held]]]
        self.lengths = self._segments["plain_size"].astype(np.int64) // self._dtype.itemsize

    def read(self, start: int, stop: int) -> Array:
        """The arrays of some consecutive entries, one after another."""
        stored = start + np.flatnonzero(self.lengths[start:stop])
        containers = self._parts.containers
        for container in containers:
            container.check_not_overwritten()
        located = zip(self._holders[stored].tolist(), self._names[stored].tolist())
        if not self._parts.is_all_mapped:
            pieces = [StoredArray(containers[holder], name).whole().view(np.uint8).data for holder, name in located]
            return np.frombuffer(bytearray().join(pieces), self._dtype)
        maps = [np.asarray(container.source.map).data for container in containers]
        verifies = self._parts.options.verify
        fields = (self._segments[field][stored].tolist() for field in _FIELDS)
        data = bytearray()
        for (holder, name), offset, size, of_table in zip(located, *fields):
            piece = maps[holder][offset : offset + size]
            # The table of a segment with one block follows from that block. All others go the usual way, as do faults.
            if verifies and checksum(_BLOCK_ENTRY.pack(size, checksum(piece))) != of_table:
                StoredArray(containers[holder], name).verify()
            data += piece
        return np.frombuffer(data, self._dtype)


def read_joined(columns: Sequence[StoredColumn]) -> Array:
    """All rows of some columns of single numbers, one after another. They have one dtype, and are at hand."""
    parts = columns[0].parts
    if any(column.stored is not column or len(column.holders) < len(parts.containers) for column in columns):
        return np.concatenate([column.read(0, len(column)) for column in columns])
    listed = [[column.holders[part].column for column in columns] for part in range(len(parts.containers))]
    arrays = _Arrays(parts, listed, columns[0].header.dtype)
    return arrays.read(0, len(arrays.lengths))


def joined_row_nodes(layouts: Sequence[LayoutStore]) -> Array:
    """The node whose row holds each edge of some layouts, whose partitions are all at hand."""
    nodes = _sound_row_nodes(layouts)
    if nodes is None:  # this way names the fault, if there is one
        return np.concatenate([layout.row_nodes(0, layout.num_edges) for layout in layouts])
    return nodes


def _sound_row_nodes(layouts: Sequence[LayoutStore]) -> Array | None:
    """None where the `indptr`s have several dtypes, or anything breaks a rule."""
    parts = layouts[0].parts
    listed = list(zip(*(layout.headers for layout in layouts)))
    dtype, *other_dtypes = {layout.indptr.dtype for of_part in listed for layout in of_part}
    if other_dtypes:
        return None
    described = listed[0]
    entries = np.frombuffer(b"".join([layout.entries.data for layout in described]), PARTITION)
    firsts, num_nodes, num_edges = (entries[field].astype(np.int64) for field in ("offset", "num_nodes", "num_edges"))
    indptrs = _Arrays(parts, [[layout.indptr for layout in of_part] for of_part in listed], dtype)
    sparse = _Arrays(parts, [[layout.rows for layout in of_part if layout.rows] for of_part in listed], dtype)
    may_be_sparse = np.repeat([bool(each.rows) for each in described], [len(each.entries) for each in described])
    num_sparse = np.zeros(len(entries), np.int64)
    num_sparse[may_be_sparse] = sparse.lengths
    num_rows = np.where(num_sparse, num_sparse, num_nodes)
    if (indptrs.lengths != np.where(num_edges, num_rows + 1, 0)).any():
        return None
    sparse_before = starts_of(may_be_sparse)

    nodes = [np.zeros(0, np.int64)]
    for start, stop in runs_within(starts_of(indptrs.lengths), _INDPTR_AT_ONCE):
        filled = start + np.flatnonzero(num_edges[start:stop])
        counts = num_rows[filled]
        degrees = _degrees(indptrs.read(start, stop).astype(np.int64), counts, num_edges[filled])
        rows = expand_ranges(np.zeros_like(counts), counts)
        rows[(num_sparse[filled] > 0).repeat(counts)] = sparse.read(sparse_before[start], sparse_before[stop])
        rises = np.diff(rows, prepend=-1) > 0
        rises[starts_of(counts)[:-1]] = True
        if degrees is None or not rises.all() or ((rows < 0) | (rows >= num_nodes[filled].repeat(counts))).any():
            return None
        nodes.append((rows + firsts[filled].repeat(counts)).repeat(degrees))
    return np.concatenate(nodes)


def _degrees(indptr: Array, num_rows: Array, num_edges: Array) -> Array | None:
    """Of several `indptr`s, one after another. None unless each rises from 0 to its number of edges."""
    firsts = starts_of(num_rows + 1)[:-1]
    degrees = np.diff(indptr)[expand_ranges(firsts, num_rows)]
    has_right_ends = (indptr[firsts] == 0).all() and (indptr[firsts + num_rows] == num_edges).all()
    return degrees if has_right_ends and (indptr >= 0).all() and (degrees >= 0).all() else None
