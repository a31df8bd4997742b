"""The data of nodes and edges: plain, quantized or ragged columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gformat._container.header import MAX_VALUE_BYTES, Column
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat._runtime.messages import invalid_file
from gformat._store.columns import ColumnKey, Holder, Owner, QuantizedColumn, StoredColumn, Take, TakeRuns
from gformat._store.parts import Parts
from gformat._store.ragged import Ragged, concatenate
from gformat._store.strings import Strings, ragged_of
from gformat.errors import Fault, FormatError, UsageError

_OFFSET_BYTES = 8


class RaggedColumn(StoredColumn):
    """A column of texts, bytes or lists. Its reads give `Ragged` rows, which are `Strings` for texts.

    `dtype` and `row_shape` are those of one value. Rows differ in size, so `row_bytes` is only their mean: to bound the
    memory of a pass, cut it with `windows_within`.
    """

    def __init__(self, parts: Parts, key: ColumnKey, holders: Sequence[Holder], starts: Array) -> None:
        super().__init__(parts, key, holders, starts)
        counts = np.diff(starts)
        offsets = [Holder(container, column.offsets) for container, column in holders if column.offsets]
        self.offsets = StoredColumn(parts, key._replace(role="offsets"), offsets, starts_of(counts + (counts > 0)))
        lengths = np.where(self.available, self.lengths(), 0)
        self.values = StoredColumn(parts, key._replace(role="values"), holders, starts_of(lengths))

    @property
    def pieces(self) -> list[StoredColumn]:
        return [self.offsets, self.values]

    @cached_property
    def row_bytes(self) -> int:
        rows = int(np.diff(self.starts)[self.available].sum())
        return _OFFSET_BYTES + len(self.values) * self.values.row_bytes // max(rows, 1)

    @cached_property
    def mappable(self) -> bool:
        return self.offsets.mappable and self.values.mappable

    def array(self, partition: int) -> StoredArray | None:
        raise UsageError(f"{self.name!r} holds rows of unequal length, and this needs an array")

    def require_rows(self, rows: Array) -> None:
        self.offsets.require_rows(self._entries(rows, partition_of(self.starts, rows)))

    def empty(self, count: int = 0) -> Any:
        """Some empty rows."""
        return self._rows(np.zeros(count + 1, np.int64), self.values.empty())

    def whole(self, partition: int) -> Any:
        if self.offsets.array(partition) is None:
            return self.empty()
        offsets = self._checked(self.offsets.whole(partition), partition)
        return self._rows(offsets - offsets[0], self.values.whole(partition)[offsets[0] : offsets[-1]])

    def view(self, partition: int) -> Any:
        return self.whole(partition)  # checking its offsets and texts reads it all anyway

    def writable(self, partition: int, verify: bool = True) -> Any:
        return self.read(*self.starts[partition : partition + 2].tolist())

    def read(self, start: int, stop: int) -> Any:
        runs = []
        for partition, first, end in self.spans(start, stop):
            offsets = self._checked(self.offsets.filled(partition).read(first, end + 1), partition)
            values = self.values.filled(partition).read(int(offsets[0]), int(offsets[-1]))
            runs.append(self._rows(offsets - offsets[0], values))
        if len(runs) == 1:
            return runs[0]
        return concatenate([self.empty(), *runs])

    def take(self, rows: Array, take: Take = StoredColumn.take, take_runs: TakeRuns = StoredColumn.take_runs) -> Any:
        """The rows at a flat list of positions. `take` reads their offsets, and `take_runs` their values."""
        starts, sizes = self.runs_at(rows, take).T
        offsets = starts_of(sizes)
        return self._rows(offsets, take_runs(self.values, starts, offsets))

    def runs_at(self, rows: Array, take: Take = StoredColumn.take) -> Array:
        """For each of some rows, where it starts in `values`, and how many it has."""
        partitions = partition_of(self.starts, rows)
        entries = self._entries(rows, partitions)
        starts, stops = take(self.offsets, np.concatenate([entries, entries + 1])).reshape(2, -1)
        self._check_runs(starts, stops, partitions)
        return np.stack([self.values.starts[partitions] + starts, stops - starts]).T

    def runs(self, start: int, stop: int) -> Array:
        """Like `runs_at`, for consecutive rows."""
        runs = [np.zeros((0, 2), np.int64)]
        for partition, first, end in self.spans(start, stop):
            offsets = self._checked(self.offsets.filled(partition).read(first, end + 1), partition)
            runs.append(np.stack([self.values.starts[partition] + offsets[:-1], np.diff(offsets)], axis=1))
        return np.concatenate(runs)

    def _entries(self, rows: Array, partitions: Array) -> Array:
        """Where in `offsets` each row starts."""
        return self.offsets.starts[partitions] + rows - self.starts[partitions]

    def _checked(self, offsets: Array, partition: int) -> Array:
        self._check_runs(offsets[:-1], offsets[1:], np.array([partition]))
        return offsets

    def _check_runs(self, starts: Array, stops: Array, partitions: Array) -> None:
        kind = self.kind  # which refuses an unknown one, whose offsets may mean something else
        limits = self.values.starts[partitions + 1] - self.values.starts[partitions]
        longest = MAX_VALUE_BYTES // self.values.row_bytes
        if ((starts < 0) | (stops < starts) | (stops > limits) | (stops - starts > longest)).any():
            raise self._damaged("I16", f"do not rise within its {kind} values")

    def _rows(self, offsets: Array, values: Array) -> Ragged:
        rows = ragged_of(offsets, values, self.kind)
        if isinstance(rows, Strings) and rows.first_invalid() is not None:
            raise self._damaged("I17", "mark a text that is not valid UTF-8")
        return rows

    def _damaged(self, rule: str, complaint: str) -> FormatError:
        return invalid_file(self.parts.name, Fault(rule, f"the offsets of {self.name!r} {complaint}"))


def windows_within(columns: Iterable[StoredColumn], start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    """Cuts a range of rows so that the values of the ragged columns take at most `size` bytes, or are one row's."""
    ragged = [column for column in columns if isinstance(column, RaggedColumn)]
    if not ragged or start == stop:
        yield start, stop
        return
    row_bytes = np.sum([column.runs(start, stop)[:, 1] * column.values.row_bytes for column in ragged], axis=0)
    for first, end in runs_within(starts_of(row_bytes), size):
        yield start + first, start + end


def runs_within(offsets: Array, size: int) -> Iterator[tuple[int, int]]:
    """Cuts rows, given by where each starts, into runs of at most `size`, or of one row."""
    first = 0
    while first < len(offsets) - 1:
        fitting = int(offsets.searchsorted(offsets[first] + size, "right")) - 1
        end = max(fitting, first + 1)
        yield first, end
        first = end


def data_columns(parts: Parts, owner: Owner, listed: Sequence[list[Column]], starts: Array) -> dict[str, StoredColumn]:
    """The data columns that any of the parts lists. `listed` has those of each part in turn."""
    holders: dict[str, list[Holder]] = {}
    for container, columns in zip(parts.containers, listed):
        for column in columns:
            holders.setdefault(column.name, []).append(Holder(container, column))
    return {name: _data_column(parts, ColumnKey(owner, "data", name), each, starts) for name, each in holders.items()}


def _data_column(parts: Parts, key: ColumnKey, holders: list[Holder], starts: Array) -> StoredColumn:
    described = holders[0].column
    if described.kind:
        return RaggedColumn(parts, key, holders, starts)
    stored = StoredColumn(parts, key, holders, starts)
    if described.quantization:
        return QuantizedColumn(stored, described.quantization)
    return stored


def declared_time(data: dict[str, StoredColumn]) -> str | None:
    """The name of the column that the file declares as the time of its nodes or edges."""
    return next((name for name, column in data.items() if column.header.is_time), None)
