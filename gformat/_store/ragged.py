"""Rows of unequal length in two arrays, so that kernels and Arrow work on them without Python objects."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from gformat._runtime.arrays import Array, as_bytes, as_int64, starts_of, without_half_floats

_Ragged = TypeVar("_Ragged", bound="Ragged")
_KERNEL_FROM = 1 << 14  # runs; NumPy copies fewer in a hundredth of the time that Numba takes to load


@dataclass(frozen=True)
class Ragged:
    """Row i is `data[offsets[i]:offsets[i + 1]]`. `offsets` is int64 and starts at 0. A null is an empty row.

    `kind` is "text" or "bytes", whose `data` is uint8, or "list", whose `data` has any dtype and row shape.
    """

    offsets: Array
    data: Array
    kind: str = "list"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self: _Ragged, rows: slice) -> _Ragged:
        start, stop, _ = rows.indices(len(self))
        offsets = np.asarray(self.offsets[start : max(start, stop) + 1])
        return replace(self, offsets=offsets - offsets[0], data=self.data[int(offsets[0]) : int(offsets[-1])])

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.data.nbytes

    @property
    def sizes(self) -> Array:
        """The length of each row."""
        return np.diff(self.offsets)

    def read(self: _Ragged) -> _Ragged:
        """In memory, where its arrays may lie in a scratch file."""
        return replace(self, offsets=np.asarray(self.offsets), data=np.asarray(self.data))

    def take(self: _Ragged, rows: Array) -> _Ragged:
        starts = self.offsets[:-1].take(rows)
        offsets = starts_of(self.offsets[1:].take(rows) - starts)
        return replace(self, offsets=offsets, data=take_runs(self.data, starts, offsets))

    def to_arrow(self, values: Any = None, nulls: Array | None = None) -> Any:
        """An Arrow array of a `large_` type, over the same memory.

        A list may get other `values` than its numbers. `nulls` marks the rows that are to be null.
        """
        import pyarrow as pa

        valid = None
        if nulls is not None and nulls.any():
            valid = pa.py_buffer(np.packbits(~nulls, bitorder="little"))
        offsets = pa.py_buffer(np.ascontiguousarray(self.offsets))
        if self.kind != "list":
            arrow_type = pa.large_string() if self.kind == "text" else pa.large_binary()
            data = pa.py_buffer(np.ascontiguousarray(self.data))
            return pa.Array.from_buffers(arrow_type, len(self), [valid, offsets, data])
        items = arrow_rows(self.data, values)
        return pa.Array.from_buffers(pa.large_list(items.type), len(self), [valid, offsets], children=[items])


def take_rows(rows: Any, positions: Array) -> Any:
    """Some rows of an array, or of `Ragged` rows."""
    if isinstance(rows, Ragged):
        return rows.take(positions)
    return rows.take(positions, axis=0)


def concatenate(parts: Sequence[_Ragged]) -> _Ragged:
    """The rows of one or more parts in turn."""
    starts = starts_of(np.array([len(part.data) for part in parts], np.int64))
    offsets = [np.asarray(part.offsets)[1:] + start for part, start in zip(parts, starts)]
    data = np.concatenate([np.asarray(part.data) for part in parts])
    return replace(parts[0], offsets=np.concatenate([np.zeros(1, np.int64), *offsets]), data=data)


def take_runs(data: Array, starts: Array, offsets: Array) -> Array:
    """Runs of `data`, one after another. Run i begins at `starts[i]`, which the caller has checked, and goes to
    `offsets[i]` of the result.
    """
    if len(starts) < _KERNEL_FROM and "numba" not in sys.modules:
        stops = starts + np.diff(offsets)
        return np.concatenate([data[:0], *(data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist()))])
    from gformat._store.ragged_kernels import copy_runs

    taken = np.empty((offsets[-1], *data.shape[1:]), data.dtype)
    source = as_bytes(data)
    row_bytes = math.prod(data.shape[1:]) * data.itemsize
    copy_runs(as_int64(starts), as_int64(offsets), row_bytes, source.ctypes.data, len(source), as_bytes(taken))
    return taken


def arrow_rows(rows: Array, values: Any = None) -> Any:
    """An array in Arrow's form, where a row of several values is a list of fixed size.

    `values` is a flat Arrow array that stands in for the numbers.
    """
    import pyarrow as pa

    if values is None:
        values = pa.array(without_half_floats(rows).ravel())
    for axis in reversed(range(1, rows.ndim)):
        list_type = pa.list_(values.type, rows.shape[axis])
        values = pa.Array.from_buffers(list_type, math.prod(rows.shape[:axis]), [None], children=[values])
    return values
