"""The arrays that a file is to have, collected while its header is put together, and written after that."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gformat._builder.options import QUANTIZED_BITS
from gformat._builder.records.owners import Meaning
from gformat._container.dtypes import CODES
from gformat._container.header import NONE, Column, Listing
from gformat._container.writer import ContainerWriter
from gformat._formats.model import DATA
from gformat._runtime.arrays import Array, DType, is_float, partition_of, starts_of
from gformat._tasks.chain import Chain, Records
from gformat._tasks.progress import Progress

if TYPE_CHECKING:
    from gformat._builder.assembly.quantizing import Quantizer

_RISING = ("rows", "indptr", "indices", "offsets", "values")  # arrays for which the delta filter pays
_BYTES = np.dtype(np.uint8)
_NOBODY = np.zeros(0, np.int64)


@dataclass
class Pending:
    """An array that is still to be written. `partition` is None for a column's labels."""

    column: Column
    partition: int | None
    key: str
    dtype: DType
    shape: tuple[int, ...]
    chunks: Iterable[Array]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def write(self, writer: ContainerWriter) -> None:
        rising = "/data/" not in self.key and self.key.endswith(_RISING)
        chunks = (chunk.astype(self.dtype, copy=False) for chunk in self.chunks)
        name = writer.add_array(self.key, self.dtype, self.shape, chunks, rising)
        column = self.column
        if self.partition is None:
            column.labels = name
        elif column.listing:
            column.entries[column.listing.numbers.searchsorted(self.partition)] = name
        else:
            column.entries[self.partition] = name


@dataclass
class _PlannedColumn:
    """The arrays of one column. There may be millions, so each becomes an object only when its turn comes."""

    column: Column
    key: str
    dtype: DType
    entries: Array  # those that get an array
    partitions: Array  # of these entries
    rows: Array  # likewise
    chunks: Callable[[int], Iterable[Array]]

    def key_of(self, partition: int) -> str:
        return self.key.format(partition) + self.column.name

    def pending(self, place: int) -> Pending:
        partition = int(self.partitions[place])
        shape = (int(self.rows[place]), *self.column.row_shape)
        chunks = self.chunks(int(self.entries[place]))
        return Pending(self.column, partition, self.key_of(partition), self.dtype, shape, chunks)


class ArrayOutline(NamedTuple):
    key: str
    num_dims: int
    size: int


def empty_column(dtype: DType, num_entries: int, row_shape: tuple[int, ...] = (), name: str = "") -> Column:
    return Column(CODES[dtype.name], np.full(num_entries, NONE, np.uint32), row_shape, name)


class ArrayPlan:
    """Its methods give columns, whose arrays `write` stores and names.

    A `key` has `{}` for the partition, and is followed by the column's name. What is given per partition is given for
    those of `listing`, if there is one.
    """

    def __init__(self, present: Array, feature_dtype: str | None = None, threads: int = 1) -> None:
        self._threads = threads
        self.present = present
        self._columns: list[_PlannedColumn] = []
        self._label_arrays: list[Pending] = []
        self._feature_dtype = feature_dtype
        self._labels: dict[str, list[Column]] = {}
        self._quantizers: dict[str, dict[str, Quantizer]] = {}  # by the column's name, and then by its owner

    def column(self, key: str, chain: Chain, starts: Array, name: str = "", listing: Listing | None = None) -> Column:
        """Cuts a chain up at `starts`."""
        chunks = partial(_between, partial(_windows, chain, self._threads), starts)
        return self.computed(key, chain.dtype, np.diff(starts), chunks, chain.row_shape, name, listing)

    def computed(
        self,
        key: str,
        dtype: DType,
        rows: Array,
        chunks: Callable[[int], Iterable[Array]],
        row_shape: tuple[int, ...] = (),
        name: str = "",
        listing: Listing | None = None,
    ) -> Column:
        """`chunks` takes a place in `rows`, and gives that many rows."""
        column = empty_column(dtype, len(rows), row_shape, name)
        column.listing = listing
        numbers = column.partition_numbers()
        entries = np.flatnonzero((rows > 0) & self.present[numbers])
        self._columns.append(_PlannedColumn(column, key, dtype, entries, numbers[entries], rows[entries], chunks))
        return column

    def data(
        self,
        prefix: str,
        owner: str,
        columns: Records,
        meanings: Mapping[str, Meaning],
        starts: Array,
        listing: Listing | None = None,
        retired: Array = _NOBODY,
    ) -> list[Column]:
        """The data columns among `columns`. A relation's layouts have one `owner`, and share labels and scales."""
        key = f"{prefix}/{{}}/data/"
        result = []
        for full_name, chain in columns.items():
            if not full_name.startswith(DATA):
                continue
            name = full_name.removeprefix(DATA)
            meaning = meanings[full_name]
            quantizer = self._quantizer(owner, name, chain, meaning, retired)
            if quantizer:
                chunks = partial(_between, partial(quantizer.encoded, chain), starts)
                column = self.computed(key, _BYTES, np.diff(starts), chunks, (quantizer.row_bytes,), name, listing)
                column.quantization = quantizer.quantization
            else:
                column = self.column(key, chain, starts, name, listing)
            column.time_unit = meaning.time_unit
            if meaning.categories is not None:
                self._share_labels(f"{owner}/labels/{name}", column, meaning.categories)
            result.append(column)
        return result

    def _quantizer(self, owner: str, name: str, chain: Chain, meaning: Meaning, retired: Array) -> Quantizer | None:
        bits = None
        if self._feature_dtype and name != "time":
            bits = QUANTIZED_BITS.get(self._feature_dtype)
        elif meaning.quantization:
            bits = meaning.quantization.bits
        if not (bits and is_float(chain.dtype) and chain.row_bytes):
            return None
        if math.prod(chain.row_shape) == 1:
            bits = 8  # a row takes a whole byte either way
        from gformat._builder.assembly.quantizing import Quantizer

        by_owner = self._quantizers.setdefault(name, {})
        if owner not in by_owner:
            by_owner[owner] = Quantizer(chain, bits, meaning.quantization, retired)
        return by_owner[owner]

    def _share_labels(self, key: str, column: Column, labels: Chain) -> None:
        sharing = self._labels.setdefault(key, [])
        if not sharing:
            self._label_arrays.append(Pending(column, None, key, _BYTES, (len(labels),), labels.windows()))
        sharing.append(column)

    @property
    def num_arrays(self) -> int:
        return sum(len(planned.entries) for planned in self._columns) + len(self._label_arrays)

    def outlines(self) -> Iterator[ArrayOutline]:
        """All arrays, in any order."""
        for planned in self._columns:
            row_shape = planned.column.row_shape
            row_bytes = math.prod(row_shape) * planned.dtype.itemsize
            for partition, rows in zip(planned.partitions.tolist(), planned.rows.tolist()):
                yield ArrayOutline(planned.key_of(partition), 1 + len(row_shape), rows * row_bytes)
        for labels in self._label_arrays:
            yield ArrayOutline(labels.key, 1, labels.size)

    def _in_file_order(self) -> Iterator[Pending]:
        """Partition by partition, and then the labels."""
        starts = starts_of(np.array([len(planned.entries) for planned in self._columns], np.int64))
        partitions = np.concatenate([_NOBODY, *(planned.partitions for planned in self._columns)])
        order = partitions.argsort(kind="stable")
        owners = partition_of(starts, order)
        for owner, place in zip(owners, order - starts[owners]):
            yield self._columns[owner].pending(place)
        yield from self._label_arrays

    def write(self, writer: ContainerWriter, progress: Progress) -> None:
        total = sum(outline.size for outline in self.outlines())
        done = 0
        for array in self._in_file_order():
            progress("write", done, total)
            array.write(writer)
            done += array.size
        for first, *others in self._labels.values():
            for column in others:
                column.labels = first.labels
        for name, by_owner in self._quantizers.items():
            from gformat._builder.assembly.quantizing import report_errors

            report_errors(name, list(by_owner.values()))


def _between(chunks: Callable[[int, int], Iterable[Array]], starts: Array, entry: int) -> Iterable[Array]:
    return chunks(int(starts[entry]), int(starts[entry + 1]))


def _windows(chain: Chain, threads: int, start: int, stop: int) -> Iterator[Array]:
    yield from chain[start:stop].windows_ahead(threads)
