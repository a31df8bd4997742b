"""An array in a `.npy` file, sliced without being read."""

from __future__ import annotations

import io
import math
import os
import tokenize
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gformat._container.dtypes import CODES
from gformat._formats.find.streams import Stream
from gformat._runtime.arrays import Array, DType
from gformat._runtime.messages import file_errors
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError

_HEADER_BYTES = 1 << 14
_MAX_ITEMS = 1 << 59  # NumPy refuses larger shapes, even of empty arrays


class Line(NamedTuple):
    """One row (axis 0) or column (axis 1) of a matrix."""

    axis: int
    number: int


@dataclass(frozen=True)
class NpyArray:
    path: str
    offset: int
    dtype: DType
    stored_shape: tuple[int, ...]
    fortran: bool
    files: tuple[str, ...]
    lasting: bool  # the file outlives this run, so a build may refer to it and need not copy it
    line: Line | None = None
    rows: range | None = None

    @staticmethod
    def open(stream: Stream) -> NpyArray:
        name, path = stream.name, stream.path
        with file_errors("read", name), open(path, "rb") as file:
            start = io.BytesIO(file.read(_HEADER_BYTES))
        shape, fortran, dtype = _read_header(name, start)
        if dtype.hasobject:
            raise InputError(f"{name} holds pickled Python objects, which gformat never loads; save a plain array")
        size = os.path.getsize(path) - start.tell()
        expected = math.prod(shape) * dtype.itemsize
        is_possible = min(shape, default=0) >= 0 and math.prod(filter(None, shape)) <= _MAX_ITEMS
        if size != expected or not is_possible or not dtype.itemsize:
            raise InputError(f"{name} declares {expected} bytes of shape {shape}, but has {size}; is it cut off?")
        return NpyArray(path, start.tell(), dtype, shape, fortran, stream.files, lasting=not stream.temporary)

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.stored_shape
        if self.line is not None:
            shape = (shape[1 - self.line.axis],)
        if self.rows is not None:
            shape = (len(self.rows), *shape[1:])
        return shape

    def __getitem__(self, rows: slice) -> NpyArray:
        present = range(self.shape[0]) if self.rows is None else self.rows
        return replace(self, rows=present[rows])

    def select(self, axis: int, index: int) -> NpyArray:
        return replace(self, line=Line(axis, index))

    @property
    def in_place(self) -> FileArray | None:
        """The same rows, where they can be copied straight from the file."""
        is_storable = self.dtype.name in CODES and self.dtype.isnative and self.dtype != bool
        is_contiguous = self.line is None and not self.fortran
        if not (self.lasting and is_storable and is_contiguous and self.rows):
            return None
        return FileArray(self.path, self.offset, self.dtype, self.stored_shape)[self.rows.start : self.rows.stop]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Maps the file for this read alone, so that its pages do not pile up."""
        if not math.prod(self.shape):
            return np.empty(self.shape, dtype or self.dtype)
        order: Any = "F" if self.fortran else "C"
        with file_errors("read", self.path):
            array: Array = np.memmap(self.path, self.dtype, "r", self.offset, self.stored_shape or (1,), order)
        if self.line is not None:
            array = array.swapaxes(0, self.line.axis)[self.line.number]
        if self.rows is not None:
            array = array[self.rows.start : self.rows.stop]
        return np.array(array, dtype, order="C", subok=False).reshape(self.shape)


def _read_header(name: str, start: io.BytesIO) -> tuple[tuple[int, ...], bool, DType]:
    """The shape, whether the order is Fortran's, and the dtype."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if np.lib.format.read_magic(start) == (1, 0):
                return np.lib.format.read_array_header_1_0(start)
            return np.lib.format.read_array_header_2_0(start)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError, MemoryError, RecursionError) as error:
        raise InputError(f"{name} has a damaged .npy header: {str(error)[:200]}") from None
