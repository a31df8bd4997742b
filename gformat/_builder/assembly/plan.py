"""The plan of a file: its header, which names no array yet, and the arrays that are to be written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from gformat._container.dtypes import CODES
from gformat._container.header import NONE, Column, Header
from gformat._formats.model import DATA
from gformat._runtime.arrays import Array, DType, partition_of, starts_of

Windows = Callable[[], Iterable[Array]]  # starts a pass over the rows of an array

OFFSETS = "offsets/"  # before the name of a ragged column, as the role of its offsets
_NO_ENTRIES = np.zeros(0, np.int64)


def node_prefix(number: int) -> str:
    return f"nodes/{number}"


def edge_prefix(number: int) -> str:
    return f"edges/{number}"


class PlannedArray(NamedTuple):
    key: str
    dtype: DType
    shape: tuple[int, ...]
    windows: Windows
    enter: Callable[[int], None]  # puts the name that the array has got into the header
    is_ragged: bool = False  # it has the values of a ragged column

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class ColumnPlan:
    """A column of the header, and the arrays that it gets.

    An array's key is `prefix/partition/role`, where the role is one such as "indptr" or "data/x". An *entry* is an
    index among the partitions of `listing`, or among all partitions if there is none.
    """

    def __init__(
        self,
        prefix: str,
        role: str,
        dtype: DType,
        row_shape: tuple[int, ...],
        num_entries: int,
        listing: Array | None,
    ) -> None:
        name = role.removeprefix(DATA) if role.startswith(DATA) else ""
        self.column = Column(CODES[dtype.name], np.full(num_entries, NONE, np.uint32), row_shape, name, listing=listing)
        self.dtype = dtype
        self._prefix = prefix
        self._role = role

    def key(self, entry: int) -> str:
        listing = self.column.listing
        partition = entry if listing is None else listing[entry]
        return f"{self._prefix}/{partition}/{self._role}"

    def array(self, entry: int, num_rows: int, windows: Windows) -> PlannedArray:
        shape = (num_rows, *self.column.row_shape)
        return PlannedArray(
            self.key(entry), self.dtype, shape, windows, partial(_enter_entry, self.column, entry), self.column.kind > 0
        )


def _enter_entry(column: Column, entry: int, name: int) -> None:
    column.entries[entry] = name


def enter_field(owners: Sequence[Any], field_name: str, name: int) -> None:
    """The `enter` of an array that belongs to no partition, such as the categories that some columns share."""
    for owner in owners:
        setattr(owner, field_name, name)


class _FilledColumn(NamedTuple):
    """A file may have millions of arrays, so each becomes an object only when its turn comes."""

    plan: ColumnPlan
    entries: Array  # those that have rows
    num_rows: Array  # of each of these
    windows_of: Callable[[int], Windows]  # takes an entry


@dataclass
class FilePlan:
    header: Header
    shared: list[PlannedArray] = field(default_factory=list)  # those that belong to no partition; each part needs them
    _columns: list[_FilledColumn] = field(default_factory=list)

    def add(
        self, column: ColumnPlan, num_rows: Array, windows_of: Callable[[int], Windows], stored: Array | None = None
    ) -> Column:
        """`num_rows` has a count for each entry. Only those with rows get an array, or those that `stored` marks."""
        entries = np.flatnonzero(num_rows if stored is None else stored)
        self._columns.append(_FilledColumn(column, entries, num_rows[entries], windows_of))
        return column.column

    def outlines(self) -> Iterator[tuple[str, int, int]]:
        """The key, the number of dimensions and the size of every array."""
        for plan, entries, num_rows, _ in self._columns:
            row_shape = plan.column.row_shape
            row_bytes = math.prod(row_shape) * plan.dtype.itemsize
            for entry, count in zip(entries.tolist(), num_rows.tolist()):
                yield plan.key(entry), 1 + len(row_shape), count * row_bytes
        for array in self.shared:
            yield array.key, len(array.shape), array.size

    def partitions(self) -> list[int]:
        """Those that have arrays. No column may be added after this."""
        partitions, _, _ = self._by_partition
        return np.unique(partitions).tolist()

    def partition(self, number: int) -> Iterator[PlannedArray]:
        partitions, columns, indices = self._by_partition
        own = slice(*partitions.searchsorted([number, number + 1]))
        for column, index in zip(columns[own], indices[own]):
            plan, entries, num_rows, windows_of = self._columns[column]
            entry = int(entries[index])
            yield plan.array(entry, int(num_rows[index]), windows_of(entry))

    @cached_property
    def _by_partition(self) -> tuple[Array, Array, Array]:
        """For each array in file order: its partition, its column, and its index among that column's arrays."""
        of_columns = (each.plan.column.partition_numbers()[each.entries] for each in self._columns)
        partitions = np.concatenate([_NO_ENTRIES, *of_columns])
        order = partitions.argsort(kind="stable")
        starts = starts_of(np.array([len(each.entries) for each in self._columns], np.int64))
        columns = partition_of(starts, order)
        return partitions[order], columns, order - starts[columns]
