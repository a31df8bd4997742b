"""A long array made of parts that lie in memory, in files, or nowhere until they are read."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from gformat._container.stored_array import WINDOW_BYTES
from gformat._runtime.arrays import Array, DType
from gformat._runtime.threads import thread_map
from gformat._tasks.file_array import FileArray
from gformat._tasks.ordering import runs_of

_AHEAD_BYTES = 1 << 21
_AHEAD_THREADS = 2  # they keep up with one that writes, and more would hold more windows


class Chain:
    """The rows of its parts in turn, cast to `dtype`. A slice is another Chain, which holds only its own parts.

    A part has a length, slices, `take` and `__array__`: an ndarray, a FileArray, a Chain, or one of the classes below.
    """

    def __init__(self, parts: Iterable[Any], dtype: Any, row_shape: tuple[int, ...] = ()) -> None:
        self.parts = [part for part in parts if len(part)]
        self.dtype: DType = np.dtype(dtype)
        self.row_shape = row_shape
        self.starts = [0, *accumulate(map(len, self.parts))]

    def like(self, parts: Iterable[Any]) -> Chain:
        return Chain(parts, self.dtype, self.row_shape)

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.row_shape)

    @property
    def row_bytes(self) -> int:
        return math.prod(self.row_shape) * self.dtype.itemsize

    def __getitem__(self, rows: slice) -> Chain:
        start, stop, _ = rows.indices(len(self))
        if len(self.parts) == 1:  # as for each of thousands of small relations
            return self.like([self.parts[0][start:stop]])
        first = bisect.bisect(self.starts, start) - 1
        last = bisect.bisect_left(self.starts, stop)
        overlapping = zip(self.parts[first:last], self.starts[first:last])
        return self.like(part[max(start - offset, 0) : stop - offset] for part, offset in overlapping)

    def item(self, row: int) -> int:
        """One item of a flat chain of integers."""
        return int(self[row : row + 1].read()[0])

    def chunks(self, step: int) -> list[Chain]:
        return [self[start : start + step] for start in range(0, len(self), step)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.read().astype(dtype or self.dtype, copy=False)

    def read(self) -> Array:
        """All rows, contiguous. It may be a part itself, so leave it unchanged."""
        if len(self.parts) == 1:
            return np.ascontiguousarray(np.asarray(self.parts[0]), self.dtype)
        out = np.empty((len(self), *self.row_shape), self.dtype)
        for part, start, stop in zip(self.parts, self.starts, self.starts[1:]):
            if isinstance(part, FileArray) and part.dtype == self.dtype:
                part.read_into(out[start:stop])
            else:
                out[start:stop] = part
        return out

    def windows(self) -> Iterator[Array]:
        """All rows, a few MiB at most at a time."""
        if not self.row_bytes:
            return
        step = max(1, WINDOW_BYTES // self.row_bytes)
        if len(self.parts) == 1 and len(self) <= step:
            yield self.read()
            return
        for part in self.parts:
            for start in range(0, len(part), step):
                yield self.like([part[start : start + step]]).read()

    def windows_ahead(self, threads: int) -> Iterator[Array]:
        """Like `windows`, but other threads read or compute the next ones while the caller is busy."""
        step = max(1, _AHEAD_BYTES // max(self.row_bytes, 1))
        if len(self) <= 4 * step or all(isinstance(part, np.ndarray) for part in self.parts):
            return self.windows()
        chunks = (self[start : start + step] for start in range(0, len(self), step))
        return thread_map(Chain.read, chunks, min(threads, _AHEAD_THREADS))

    def runs(self) -> tuple[Array, Array]:
        """The distinct values of ascending integers, and where the items of each end."""
        if len(self.parts) == 1 and isinstance(self.parts[0], RunsOnDemand):
            (part,) = self.parts
            values, counts = part.read(part.rows.start, part.rows.stop)
            return values.astype(self.dtype), counts.cumsum()
        return runs_of(self.read())

    def take(self, rows: Array) -> Array:
        """A few items of a flat chain, at ascending positions."""
        cuts = rows.searchsorted(self.starts)
        taken = np.empty(cuts[-1], self.dtype)
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            own = slice(cuts[number], cuts[number + 1])
            taken[own] = self.parts[number].take(rows[own] - self.starts[number])
        return taken

    def apply(self, function: Callable[[Array], Array], dtype: Any = None) -> Chain:
        """The chain of `function(rows)`, computed when read. The function must pickle."""
        return Chain([Lazy(self, function)], dtype or self.dtype, self.row_shape)

    def astype(self, dtype: Any) -> Chain:
        return Chain(self.parts, dtype, self.row_shape)


@dataclass(frozen=True)
class Lazy:
    """The rows of a chain after a function that treats each row alone."""

    source: Chain
    function: Callable[[Array], Array]

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: slice) -> Lazy:
        return Lazy(self.source[rows], self.function)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        result = self.function(self.source.read())
        return result.astype(dtype or result.dtype, copy=False)

    def take(self, rows: Array) -> Array:
        return self.function(self.source.take(rows))


@dataclass(frozen=True)
class OnDemand:
    """Some of the rows that a function gives, when it is called with a start and a stop."""

    read: Callable[..., Any]
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> OnDemand:
        return type(self)(self.read, self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        result = self.read(self.rows.start, self.rows.stop)
        return result.astype(dtype or result.dtype, copy=False)


class Counter(OnDemand):
    """The row numbers themselves."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.read(self.rows.start, self.rows.stop, dtype=dtype or np.int64)

    def take(self, rows: Array) -> Array:
        return rows + self.rows.start


class RunsOnDemand(OnDemand):
    """Ascending integers, which the function gives as distinct values and their counts."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        values, counts = self.read(self.rows.start, self.rows.stop)
        return np.repeat(values.astype(dtype or values.dtype), counts)


Records = dict[str, Chain]  # columns of equal length


def index_dtype(count: int) -> DType:
    """The narrowest index type that holds 0 to `count`."""
    return np.dtype(np.int32 if count < 2**31 else np.int64)


def counter(count: int) -> Chain:
    return Chain([Counter(np.arange, range(count))], index_dtype(count))


def on_demand(read: Callable[[int, int], Array], count: int, dtype: Any, row_shape: tuple[int, ...] = ()) -> Chain:
    """A chain without `take`, whose rows stay where they are until they are read. The function must pickle."""
    return Chain([OnDemand(read, range(count))], dtype, row_shape)


def filled(model: Chain, count: int, value: int) -> Chain:
    """`count` rows like the model's, all of one value. They take no memory until they are read."""
    return model.like([np.broadcast_to(np.array(value, model.dtype), (count, *model.row_shape))])


def first_repeat(ascending: Chain) -> int | None:
    """The first position whose value, which is not negative, is that of the position before."""
    start = 0
    last = -1
    for window in ascending.windows():
        repeats = np.flatnonzero(np.diff(window, prepend=last) == 0)
        if len(repeats):
            return start + int(repeats[0])
        start += len(window)
        last = window[-1]
    return None


def num_rows(records: Mapping[str, Chain]) -> int:
    return len(next(iter(records.values())))


def row_bytes(records: Mapping[str, Chain]) -> int:
    return sum(chain.row_bytes for chain in records.values())


def sliced(records: Mapping[str, Chain], start: int, stop: int) -> Records:
    return {name: chain[start:stop] for name, chain in records.items()}


def chunked(records: Mapping[str, Chain], step: int) -> list[Records]:
    return [sliced(records, start, start + step) for start in range(0, num_rows(records), step)]


def read_all(records: Mapping[str, Chain]) -> dict[str, Array]:
    return {name: chain.read() for name, chain in records.items()}


def without_rows(records: Mapping[str, Chain]) -> Records:
    """The columns' dtypes and row shapes, which keep none of their memory alive."""
    return {name: chain.like([]) for name, chain in records.items()}


def joined(model: Mapping[str, Chain], pieces: Sequence[Mapping[str, Any]]) -> Records:
    """Pieces of records in turn, with the dtypes of `model`."""
    return {name: chain.like(piece[name] for piece in pieces) for name, chain in model.items()}
