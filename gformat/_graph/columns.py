"""A column of an open graph: one array per partition, found in whichever part stores it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gformat._arrays import Array, DType, groups, partition_of, read_only
from gformat._container import dtypes
from gformat._container.header import NONE, TIME_UNITS, Column, Header, Layout, NodeType
from gformat._container.stored_array import StoredArray
from gformat._graph.parts import Parts
from gformat._messages import invalid_file
from gformat._store.strings import Strings
from gformat.errors import Fault, MissingPartitionError, NotFoundError

_Value = TypeVar("_Value")


class LazyMapping(Mapping[str, _Value]):
    """A read-only mapping that loads a value when it is asked for."""

    def __init__(self, what: str, names: Iterable[str], load: Callable[[str], _Value]) -> None:
        self._what, self._names, self._load = what, dict.fromkeys(names), load

    def __getitem__(self, name: str) -> _Value:
        if name not in self._names:
            raise NotFoundError(f"there is no {self._what} named {name!r}; there are: {list(self._names)[:50]}")
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<{self._what}: {list(self._names)}>"


class StoredColumn:
    """Partition p holds the rows from `starts[p]` up to `starts[p + 1]`. Callers check their row numbers."""

    def __init__(self, parts: Parts, find: Callable[[Header], Column | None], starts: Array) -> None:
        self.parts, self.starts = parts, starts
        self._stores = parts.stores(find)
        self.header = self._stores[0][1]
        self.row_shape = self.header.row_shape
        self.kept: dict[str, Any] = {}  # what kernels' callers work out once, such as addresses
        self.time_unit = self.header.time_unit if self.header.time_unit in TIME_UNITS else None

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def dtype(self) -> DType:
        if self.header.dtype >= len(dtypes.NAMES):
            raise self._stores[0][0].unknown(f"the column {self.header.name!r} has the dtype {self.header.dtype}")
        return dtypes.dtype_named(dtypes.NAMES[self.header.dtype])

    @property
    def row_bytes(self) -> int:
        return math.prod(self.row_shape) * self.dtype.itemsize

    @property
    def label_array(self) -> StoredArray | None:
        return None if self.header.labels == NONE else StoredArray(self._stores[0][0], self.header.labels)

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        if (array := self.label_array) is None:
            return None
        try:
            *labels, rest = array.whole().tobytes().decode().split("\0")
        except UnicodeDecodeError:
            rest = "bad"
        if rest:
            raise invalid_file(self.parts.name, Fault("I10", "the labels are not texts ended by zero bytes", array.key))
        return tuple(labels)

    def label_texts(self, codes: Array) -> Strings:
        """The label of each code, and the empty text for -1."""
        if len(codes) and not -1 <= int(codes.min()) <= int(codes.max()) < len(self._labels) - 1:
            raise invalid_file(self.parts.name, Fault("I10", f"a code of {self.header.name!r} has no label"))
        return self._labels.take(codes.astype(np.int64) + 1)

    @cached_property
    def _labels(self) -> Strings:
        return Strings.from_objects(["", *(self.labels or ())])

    @cached_property
    def available(self) -> Array:
        """For each partition, whether its array is stored and opened."""
        stored = np.logical_or.reduce([column.arrays != NONE for _, column in self._stores])
        return stored if self.parts.opened is None else stored & self.parts.opened

    def array(self, partition: int) -> StoredArray | None:
        """None where the partition has no rows."""
        if self.parts.opened is None or self.parts.opened[partition]:
            for container, column in self._stores:
                if column.arrays[partition] != NONE:
                    return StoredArray(container, int(column.arrays[partition]), partition)
        self.parts.require(partition)
        if self.starts[partition] == self.starts[partition + 1]:
            return None
        raise MissingPartitionError(
            f"{self.parts.name}: partition {partition} of {self.header.name!r} lies in the side file "
            f"tagged {self.header.tag!r}; open that file together with this one"
        )

    def filled(self, partition: int) -> StoredArray:
        array = self.array(partition)
        assert array is not None
        return array

    def whole(self, partition: int, writable: bool = False) -> Array:
        array = self.array(partition)
        if array is None:
            empty = np.empty((0, *self.row_shape), self.dtype)
            return empty if writable else read_only(empty)
        return array.writable() if writable else array.whole()

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """The partitions that some rows lie in, each with the local range."""
        while start < stop:
            partition = int(self.starts.searchsorted(start, "right")) - 1
            first, end = self.starts[partition : partition + 2].tolist()
            yield partition, start - first, min(stop, end) - first
            start = end

    def read(self, start: int, stop: int) -> Array:
        """A copy of some rows."""
        pieces = [self.filled(partition).read(first, end) for partition, first, end in self.spans(start, stop)]
        if len(pieces) == 1 and pieces[0].flags.writeable:
            return pieces[0]
        return np.concatenate([np.empty((0, *self.row_shape), self.dtype), *pieces])

    def take(self, rows: Array) -> Array:
        flat = rows.ravel()
        # The arrays come first: where none is stored, nothing bounds the row shape.
        found = [(p, self.filled(p), positions) for p, positions in groups(partition_of(self.starts, flat))]
        out = np.empty((len(flat), *self.row_shape), self.dtype)
        for partition, array, positions in found:
            taken = array.take(flat[positions] - self.starts[partition])
            if isinstance(positions, slice):
                out = taken
            else:
                out[positions] = taken
        return out.reshape(rows.shape + self.row_shape)


def data_columns(parts: Parts, owner: Callable[[Header], NodeType | Layout], starts: Array) -> dict[str, StoredColumn]:
    """The data columns that any of the parts lists."""
    listed = {id(c.header): {column.name: column for column in owner(c.header).data} for c in parts.containers}
    names = dict.fromkeys(name for columns in listed.values() for name in columns)

    def column(name: str) -> StoredColumn:
        return StoredColumn(parts, lambda header: listed[id(header)].get(name), starts)

    return {name: column(name) for name in names}
