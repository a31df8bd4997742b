"""The rules G8 to G12 of spec.md: each column names arrays of the dtype and shape that its role asks for.

A file can have thousands of columns, so the entries of many are checked as one table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gformat._container.dtypes import CODES, NAMES
from gformat._container.faults import MAX_LISTED, BrokenRuleError, any_true, broken
from gformat._container.header import ID_KINDS, MAX_DIMS, NONE, PARTITION, Column, Header, Layout, NodeType
from gformat._container.name_structure import MAX_ITEMS, count_items
from gformat._container.segment_structure import WINDOW
from gformat._runtime.arrays import Array
from gformat.errors import Fault

_INT64 = CODES["int64"]
_INDEX = (CODES["int32"], _INT64)


class _Joined:
    """The entries of several things, one thing after the other. `numbers` has the partition of each entry."""

    def __init__(self, titles: list[str], numbers: list[Array]) -> None:
        self.titles = titles
        self.sizes = np.array([len(each) for each in numbers], np.int64)
        self.starts = [0, *accumulate(map(len, numbers))]
        self.numbers = np.concatenate([np.zeros(0, np.int64), *numbers])

    def per_entry(self, values: Sequence[int], dtype: type) -> Array:
        """Repeats each thing's value for its entries."""
        return np.array(values, dtype).repeat(self.sizes)

    def refuse(self, rule: str, bad: Array, complaint: str) -> None:
        """Raises with a fault for each entry that is bad."""
        if not any_true(bad):
            return
        entries = np.flatnonzero(bad)[:MAX_LISTED]
        owners = np.searchsorted(self.starts, entries, "right") - 1
        faults = [
            Fault(rule, f"{self.titles[owner]} {complaint}", partition=partition)
            for owner, partition in zip(owners.tolist(), self.numbers[entries].tolist())
        ]
        raise BrokenRuleError(*faults)


class LayoutTable(_Joined):
    """The partitions that all layouts list. `entries` has a PARTITION for each."""

    def __init__(self, titles: list[str], layouts: list[Layout], num_partitions: int) -> None:
        everyone = np.arange(num_partitions)
        super().__init__(titles, [everyone if layout.listing is None else layout.listing for layout in layouts])
        self.layouts = layouts
        self.entries = np.frombuffer(b"".join([layout.entries.data for layout in layouts]), PARTITION)


class _Expected(NamedTuple):
    """What the specification's table of columns says of one."""

    title: str
    column: Column
    partitions: Array  # those that it has to list
    rows: Array  # in each of them
    dtypes: tuple[int, ...] | None = None  # None allows any
    is_data: bool = False
    least_rows: int | None = None  # if given, an array may have any more, and `rows` only tells where there is one
    is_sparse_rows: bool = False  # then the next column is the `indptr` that it goes with
    is_tagged: bool = False


def check_columns(header: Header, layouts: LayoutTable) -> None:
    expected = [each for node_type in header.tables for each in _node_columns(node_type)]
    expected += _layout_columns(layouts)
    for each in expected:
        _check_types(each)
    for each in expected:
        if len(each.column.entries) != len(each.partitions):
            raise broken(
                "G10", f"{each.title} lists {len(each.column.entries)} arrays for {len(each.partitions)} partitions"
            )
    try:
        for group in _in_groups(expected):
            _check_entries(header, group)
    except BrokenRuleError:
        _check_entries(header, expected)  # to find the first rule that is broken anywhere
        raise


def _in_groups(expected: list[_Expected]) -> list[list[_Expected]]:
    """Consecutive columns with about `WINDOW` entries together. An `indptr` stays with its sparse rows."""
    groups: list[list[_Expected]] = []
    room = 0
    after_sparse_rows = False
    for each in expected:
        if room <= 0 and not after_sparse_rows:
            groups.append([])
            room = WINDOW
        groups[-1].append(each)
        room -= len(each.partitions)
        after_sparse_rows = each.is_sparse_rows
    return groups


def _check_entries(header: Header, expected: list[_Expected]) -> None:
    table = _Joined([each.title for each in expected], [each.partitions for each in expected])
    names = np.concatenate([each.column.entries for each in expected])
    rows = np.concatenate([each.rows for each in expected])
    stored = names != NONE
    table.refuse("G10", stored & (names >= len(header.names)), "refers to no name")
    _check_presence(header, expected, table, stored, rows)
    _check_arrays(header, expected, table, names, rows)


def _node_columns(node_type: NodeType) -> Iterator[_Expected]:
    rows = node_type.bounds[1:] - node_type.bounds[:-1]
    everyone = np.arange(len(rows))
    of = f"of {node_type.name!r}"
    for column in node_type.data:
        yield from _data_columns(f"the data {column.name!r} {of}", column, everyone, rows)
    for number, column in enumerate(node_type.starts):
        title = f"the column of the graphs' starts in node type {number}"
        yield _Expected(title, column, everyone, _one_more(rows, rows), (_INT64,))
    ids = node_type.ids
    if not ids or not ids.is_known:
        return
    kind = ID_KINDS[ids.kind]
    if kind == "integer":
        if ids.offsets:
            raise broken("G8", f"the integer ids {of} have offsets")
        yield _Expected(f"the column of id values {of}", ids.values, everyone, rows, (_INT64, CODES["uint64"]))
    else:
        if not ids.offsets:
            raise broken("G8", f"the {kind} ids {of} lack offsets")
        yield _Expected(f"the column of id values {of}", ids.values, everyone, rows, (CODES["uint8"],), least_rows=1)
        yield _Expected(f"the column of id offsets {of}", ids.offsets, everyone, _one_more(rows, rows), (_INT64,))
    if ids.order:
        yield _Expected(f"the id order {of}", ids.order, everyone, rows, (_INT64,))


def _data_columns(title: str, column: Column, partitions: Array, rows: Array) -> Iterator[_Expected]:
    is_tagged = bool(column.tag)
    if not column.kind:
        yield _Expected(title, column, partitions, rows, is_data=True, is_tagged=is_tagged)
        return
    assert column.offsets
    yield _Expected(title, column, partitions, rows, is_data=True, is_tagged=is_tagged, least_rows=0)
    title = f"the column of offsets of {title}"
    yield _Expected(title, column.offsets, partitions, _one_more(rows, rows), is_tagged=is_tagged)


def _one_more(counts: Array, unless_zero: Array) -> Array:
    return np.where(unless_zero, counts + np.uint64(1), unless_zero)


def _layout_columns(table: LayoutTable) -> Iterator[_Expected]:
    all_edges = table.entries["num_edges"]
    all_indptr_rows = _one_more(table.entries["num_nodes"], all_edges)
    for title, layout, start, stop in zip(table.titles, table.layouts, table.starts, table.starts[1:]):
        listed = table.numbers[start:stop]
        edges = all_edges[start:stop]
        if layout.rows:
            same = (layout.indptr.dtype,)
            yield _Expected(
                f"the column of rows of {title}",
                layout.rows,
                listed,
                edges,
                same,
                least_rows=1,
                is_sparse_rows=True,
            )
        indptr_dtypes = (_INT64,) if layout.indices.dtype == _INT64 else _INDEX
        yield _Expected(f"the indptr of {title}", layout.indptr, listed, all_indptr_rows[start:stop], indptr_dtypes)
        yield _Expected(f"the column of indices of {title}", layout.indices, listed, edges, _INDEX)
        if layout.weights:
            yield _Expected(f"the column of weights of {title}", layout.weights, listed, edges)
        if layout.edge_ids:
            yield _Expected(f"the column of edge ids of {title}", layout.edge_ids, listed, edges, _INDEX)
        for column in layout.data:
            yield from _data_columns(f"the data {column.name!r} of {title}", column, listed, edges)


def _check_types(expected: _Expected) -> None:
    dtype = expected.column.dtype
    shape = expected.column.row_shape
    bad_shape = shape and (not expected.is_data or len(shape) >= MAX_DIMS or count_items(shape) >= MAX_ITEMS)
    if bad_shape or (expected.dtypes and dtype not in expected.dtypes):
        name = NAMES[dtype] if dtype < len(NAMES) else dtype
        raise broken("G9", f"{expected.title} cannot have the dtype {name} and the row shape {shape[:20]}")


def _check_presence(header: Header, expected: list[_Expected], table: _Joined, stored: Array, rows: Array) -> None:
    tagged = table.per_entry([each.is_tagged for each in expected], bool)
    optional = table.per_entry([each.is_tagged or each.is_sparse_rows for each in expected], bool)
    allowed = (rows != 0) & (tagged | (header.present[table.numbers] != 0))
    bad = (stored & ~allowed) | (~stored & allowed & ~optional)
    table.refuse("G11", bad, "is stored where it should not be, or missing where it should")


def _check_arrays(header: Header, expected: list[_Expected], table: _Joined, names: Array, rows: Array) -> None:
    complaint = "has an array of another dtype or shape"
    stored = names != NONE
    if not any_true(stored):
        return
    arrays = header.names.take(names, mode="clip")  # what this gives for NONE is never looked at
    dtypes = table.per_entry([each.column.dtype for each in expected], np.uint8)
    num_dims = table.per_entry([1 + len(each.column.row_shape) for each in expected], np.uint8)
    table.refuse("G12", stored & ((arrays["dtype"] != dtypes) | (arrays["num_dims"] != num_dims)), complaint)

    first_dims = arrays["dim_offset"].astype(np.int64)
    lengths = header.dims.take(first_dims, mode="clip")
    if any(each.is_sparse_rows for each in expected):
        # An `indptr` comes as many entries after its `rows` as both have.
        distances = table.per_entry([len(each.partitions) if each.is_sparse_rows else 0 for each in expected], np.int64)
        sparse = np.flatnonzero(stored & (distances != 0))
        rows[sparse + distances[sparse]] = lengths[sparse] + np.uint64(1)
    exact = table.per_entry([each.least_rows is None for each in expected], bool)
    least = table.per_entry([each.least_rows or 0 for each in expected], np.uint64)
    bad = np.where(exact, lengths != rows, lengths < least)
    for each, start, stop in zip(expected, table.starts, table.starts[1:]):
        for axis, dim in enumerate(each.column.row_shape, 1):
            bad[start:stop] |= header.dims.take(first_dims[start:stop] + axis, mode="clip") != np.uint64(dim)
    table.refuse("G12", stored & bad, complaint)
