"""A column of an open graph: one array per partition, found in whichever part stores it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gformat._container import dtypes
from gformat._container.header import COLUMN_KINDS, NONE, TIME_UNITS, Column, Quantization
from gformat._container.reader import Container
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, DType, groups, partition_of, read_only, starts_of
from gformat._runtime.messages import invalid_file
from gformat._store.parts import Parts
from gformat._store.quantized import DecodedArray, Decoder
from gformat._store.strings import Strings
from gformat.errors import Fault, FormatError, MissingPartitionError

_CATEGORY_WINDOW_BYTES = 1 << 20

_SHORT_RUN = 1024  # values that are read sooner at once than step by step


class Owner(NamedTuple):
    """What a column belongs to: a node type, or one layout of a relation."""

    number: int  # of the node type or relation
    layout: str | None = None


class ColumnKey(NamedTuple):
    """Tells a column from all others of its graph."""

    owner: Owner
    role: str  # "data", or a part of the structure, such as "indices"
    name: str = ""

    @property
    def is_data(self) -> bool:
        return self.role in ("data", "offsets", "values")  # the last two are the pieces of a ragged column

    @property
    def is_node_data(self) -> bool:
        return self.is_data and self.owner.layout is None


class Holder(NamedTuple):
    """A column as the header of one part lists it."""

    container: Container
    column: Column


class StoredColumn:
    """Partition p holds the rows from `starts[p]` up to `starts[p + 1]`. Callers check their row numbers."""

    def __init__(self, parts: Parts, key: ColumnKey, holders: Sequence[Holder], starts: Array) -> None:
        self.parts = parts
        self.key = key
        self.holders = holders
        self.starts = starts
        self.header = holders[0].column
        self.name = self.header.name
        self.row_shape = self.header.row_shape
        self.time_unit = self.header.time_unit if self.header.time_unit in TIME_UNITS else None
        for _, other in holders[1:]:
            if _form(other) != _form(self.header):
                raise FormatError(
                    f"{parts.name}: the parts disagree on the dtype, shape, kind or quantization of {self.name!r}"
                )

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def stored(self) -> StoredColumn:
        """The column of the bytes that lie in the file: this one, unless it is quantized."""
        return self

    @property
    def pieces(self) -> list[StoredColumn]:
        """All columns of the file that a read of this one touches."""
        return [self.stored]

    @property
    def kind(self) -> str:
        """One of `COLUMN_KINDS`."""
        if self.header.kind >= len(COLUMN_KINDS):
            raise self.holders[0].container.unknown(f"the column {self.name!r} has the kind {self.header.kind}")
        return COLUMN_KINDS[self.header.kind]

    @cached_property
    def dtype(self) -> DType:
        code = self.header.dtype
        if code >= len(dtypes.NAMES):
            raise self.holders[0].container.unknown(f"the column {self.name!r} has the dtype {code}")
        return dtypes.dtype_named(dtypes.NAMES[code])

    @cached_property
    def row_bytes(self) -> int:
        return math.prod(self.row_shape) * self.dtype.itemsize

    @property
    def category_array(self) -> StoredArray | None:
        if self.header.labels == NONE:
            return None
        return StoredArray(self.holders[0].container, self.header.labels)

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        if self.category_array is None:
            return None
        return tuple(label for window in self.category_windows() for label in window.decode().split("\0")[:-1])

    def category_windows(self) -> Iterator[bytes]:
        """Whole labels, each ended by a zero byte, for callers that must not hold them all."""
        array = self.category_array
        if array is None:
            return
        rest = b""
        is_text = True
        for start in range(0, len(array), _CATEGORY_WINDOW_BYTES):
            data = rest + array.read_bytes(start, min(start + _CATEGORY_WINDOW_BYTES, len(array))).tobytes()
            whole, zero, rest = data.rpartition(b"\0")
            is_text = whole.decode(errors="ignore").encode() == whole
            if not is_text:
                break
            yield whole + zero
        if rest or not is_text:
            raise invalid_file(self.parts.name, Fault("I10", "the labels are not texts ended by zero bytes", array.key))

    @cached_property
    def category_sizes(self) -> Array:
        ends = (np.flatnonzero(np.frombuffer(window, np.uint8) == 0) for window in self.category_windows())
        return np.concatenate([np.zeros(0, np.int64), *(np.diff(each, prepend=-1) - 1 for each in ends)])

    def check_codes(self, codes: Array) -> None:
        if codes.size and not -1 <= int(codes.min()) <= int(codes.max()) < len(self.category_sizes):
            raise invalid_file(self.parts.name, Fault("I10", f"a code of {self.name!r} has no label"))

    def category_texts(self, codes: Array) -> Strings:
        """The label of each code, and the empty text for -1."""
        self.check_codes(codes)
        return self._texts.take(codes.astype(np.int64) + 1)

    @cached_property
    def _texts(self) -> Strings:
        data = np.empty(self.category_sizes.sum(), np.uint8)
        start = 0
        for window in self.category_windows():
            texts = window.replace(b"\0", b"")
            data[start : start + len(texts)] = np.frombuffer(texts, np.uint8)
            start += len(texts)
        return Strings(starts_of(np.concatenate([[0], self.category_sizes])), data)

    @cached_property
    def _found_in(self) -> tuple[Array, Array]:
        """For each partition, the first of the holders that has its array, and its name there or NONE."""
        numbers = np.zeros(len(self.parts.present), np.int32)
        if len(self.holders) == 1 and self.header.listing is None:
            return numbers, self.header.entries
        names = np.full(len(numbers), NONE, np.uint32)
        for number, (_, column) in reversed(list(enumerate(self.holders))):
            is_stored = column.entries != NONE
            partitions = column.partition_numbers()[is_stored]
            numbers[partitions] = number
            names[partitions] = column.entries[is_stored]
        return numbers, names

    @cached_property
    def available(self) -> Array:
        """For each partition, whether its array is stored and opened."""
        _, names = self._found_in
        stored = names != NONE
        if self.parts.opened is None:
            return stored
        return stored & self.parts.opened

    @property
    def is_at_hand(self) -> bool:
        """Whether all partitions that are at hand have their rows. Only a tagged column can lie in a side file."""
        return not self.header.tag or bool(self.available[(np.diff(self.starts) > 0) & self.parts.present].all())

    def lengths(self) -> Array:
        """For each partition, the rows that the header gives its array, or 0 where none is stored."""
        numbers, names = self._found_in
        lengths = np.zeros(len(names), np.int64)
        for number, (container, _) in enumerate(self.holders):
            held = np.flatnonzero((numbers == number) & (names != NONE))
            lengths[held] = container.header.dims[container.header.names["dim_offset"][names[held]]]
        return lengths

    def arrays(self) -> dict[int, StoredArray]:
        """The arrays at hand, by partition."""
        return {partition: self.filled(partition) for partition in np.flatnonzero(self.available).tolist()}

    @cached_property
    def mappable(self) -> bool:
        """Whether every array at hand can be used in place."""
        return self.parts.is_all_mapped or all(array.mapped for array in self.arrays().values())

    def array(self, partition: int) -> StoredArray | None:
        """None where the partition has no rows."""
        numbers, names = self._found_in
        name = int(names[partition])
        is_opened = self.parts.opened is None or self.parts.opened[partition]
        if is_opened and name != NONE:
            return StoredArray(self.holders[numbers[partition]].container, name, partition)
        self.parts.require(partition)
        if self.starts[partition] == self.starts[partition + 1]:
            return None
        raise MissingPartitionError(
            f"{self.parts.name}: partition {partition} of {self.name!r} lies in the side file "
            f"tagged {self.header.tag!r}; open that file together with this one"
        )

    def require_rows(self, rows: Array) -> None:
        """Raises unless each of some rows lies in a partition that is at hand."""
        if self.available.all():
            return
        partitions = partition_of(self.starts, rows)
        absent = partitions[~self.available[partitions]]
        if len(absent):
            self.array(int(absent[0]))  # raises, and says why it is absent

    def filled(self, partition: int) -> StoredArray:
        """The array of a partition that has rows."""
        array = self.array(partition)
        assert array is not None
        return array

    def whole(self, partition: int) -> Array:
        """A partition's rows, read-only: a view of the map where there is one."""
        array = self.array(partition)
        if array is None:
            return read_only(self.empty())
        return array.whole()

    def view(self, partition: int) -> Array:
        """Like `whole`, but a view of the map is not verified."""
        array = self.array(partition)
        if array is None:
            return read_only(self.empty())
        return array.view()

    def writable(self, partition: int, verify: bool = True) -> Array:
        """A partition's rows, which can be changed without changing the file or any other array."""
        array = self.array(partition)
        if array is None:
            return self.empty()
        return array.writable(verify)

    def verify_runs(self, starts: Array, stops: Array) -> None:
        """Verifies the blocks that some runs of rows lie in. Each has rows, all in one partition."""
        for partition, positions in groups(partition_of(self.starts, starts)):
            first = self.starts[partition]
            self.stored.filled(partition).verify_ranges(starts[positions] - first, stops[positions] - first)

    def empty(self, count: int = 0) -> Array:
        """Room for some rows."""
        return np.empty((count, *self.row_shape), self.dtype)

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """The partitions that some rows lie in, each with the local range."""
        while start < stop:
            partition = int(self.starts.searchsorted(start, "right")) - 1
            first, end = self.starts[partition : partition + 2].tolist()
            yield partition, start - first, min(stop, end) - first
            start = end

    def read(self, start: int, stop: int) -> Array:
        """A copy of some consecutive rows."""
        pieces = [self.filled(partition).read(first, end) for partition, first, end in self.spans(start, stop)]
        if len(pieces) == 1 and pieces[0].flags.writeable:
            return pieces[0]
        return np.concatenate([self.empty(), *pieces])

    def take(self, rows: Array) -> Array:
        """A copy of the rows at a flat list of positions, by NumPy alone. `_rows` has the way for large batches."""
        by_partition = dict(groups(partition_of(self.starts, rows)))
        # Find the arrays before allocating: where none is stored, nothing bounds the row shape of a hostile file.
        arrays = {partition: self.filled(partition) for partition in by_partition}
        out = self.empty(len(rows))
        for partition, positions in by_partition.items():
            taken = arrays[partition].take(rows[positions] - self.starts[partition])
            if len(by_partition) == 1:
                return taken
            out[positions] = taken
        return out

    def take_runs(self, starts: Array, offsets: Array) -> Array:
        """Runs of rows, one after another, by NumPy alone. Run i begins at `starts[i]`, and goes to `offsets[i]` of
        the result. No run crosses from one partition to the next.
        """
        sizes = np.diff(offsets)
        filled = np.flatnonzero(sizes)
        runs: list[Any] = []
        order = []  # of the runs, which are read partition by partition
        for partition, positions in groups(partition_of(self.starts, starts[filled])):
            order.append(filled[positions])
            firsts = starts[order[-1]] - self.starts[partition]
            runs += self.filled(partition).read_runs(firsts, firsts + sizes[order[-1]])
        if len(order) > 1:
            runs = [runs[index] for index in np.concatenate(order).argsort().tolist()]
        return np.frombuffer(bytearray().join(runs), self.dtype).reshape(offsets[-1], *self.row_shape)


class QuantizedColumn(StoredColumn):
    """A column that reads as float32, from codes of 8 or 4 bits."""

    def __init__(self, codes: StoredColumn, quantization: Quantization) -> None:
        super().__init__(codes.parts, codes.key._replace(role="decoded data"), codes.holders, codes.starts)
        self.dtype = np.dtype(np.float32)
        self.row_shape = quantization.row_shape
        self.mappable = False
        self.quantization = quantization
        self._codes = codes

    @property
    def stored(self) -> StoredColumn:
        return self._codes

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.quantization)

    def array(self, partition: int) -> StoredArray | None:
        codes = self._codes.array(partition)
        if codes is None:
            return None
        return DecodedArray(codes, self.decoder)

    def take(self, rows: Array) -> Array:
        return self.decoder.decode(self._codes.take(rows))


def _form(column: Column) -> tuple[object, ...]:
    """What all parts must agree on."""
    quantization = column.quantization and column.quantization.signature()
    return column.dtype, column.row_shape, column.kind, quantization


Take = Callable[[StoredColumn, Array], Array]  # a way to read a column's rows at a flat list of positions
TakeRuns = Callable[[StoredColumn, Array, Array], Array]  # a way to do what `StoredColumn.take_runs` does


def last_at_most(column: StoredColumn, low: Array, high: Array, wanted: Array, take: Take) -> Array:
    """Bisects many ascending runs of a column at once, each from `low` up to `high`.

    Gives the last position in each whose value is at most the wanted one, or `low` if there is none.
    """
    is_one_run = len(low) and not np.ptp(low) and not np.ptp(high)
    if is_one_run and 1 < high[0] - low[0] <= _SHORT_RUN + len(wanted):
        return low + take(column, np.arange(low[0] + 1, high[0])).searchsorted(wanted, "right")
    while (high - low > 1).any():
        middle = (low + high) // 2
        is_before = take(column, middle) <= wanted
        low = np.where(is_before, middle, low)
        high = np.where(is_before, high, middle)
    return low


def joined_column(parts: Parts, key: ColumnKey, listed: Sequence[Column], starts: Array) -> StoredColumn:
    """A column that every part lists. `listed` has it for each part in turn."""
    return StoredColumn(parts, key, list(map(Holder, parts.containers, listed)), starts)
