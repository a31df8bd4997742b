"""An array in a `.npy` file, sliced without being read."""

from __future__ import annotations

import io
import math
import os
import tokenize
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gformat._arrays import Array, DType
from gformat._container.dtypes import CODES
from gformat._messages import file_errors
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError


@dataclass(frozen=True)
class NpyArray:
    path: str
    offset: int
    dtype: DType
    stored_shape: tuple[int, ...]
    fortran: bool
    files: tuple[str, ...]
    lasting: bool  # the file outlives this run, so a build may refer to it and need not copy it
    line: tuple[int, int] | None = None  # an axis and an index: one row or column of a matrix
    rows: range | None = None

    @staticmethod
    def open(name: str, path: str, files: tuple[str, ...], lasting: bool) -> NpyArray:
        with file_errors("read", name), open(path, "rb") as file:
            start = io.BytesIO(file.read(1 << 14))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                old = np.lib.format.read_magic(start) == (1, 0)
                shape, fortran, dtype = (
                    np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                )(start)
        except (ValueError, TypeError, SyntaxError, tokenize.TokenError, MemoryError, RecursionError) as error:
            raise InputError(f"{name} has a damaged .npy header: {str(error)[:200]}") from None
        if dtype.hasobject:
            raise InputError(f"{name} holds pickled Python objects, which gformat never loads; save a plain array")
        size, expected = os.path.getsize(path) - start.tell(), math.prod(shape) * dtype.itemsize
        if (
            size != expected
            or min(shape, default=0) < 0
            or math.prod(dim or 1 for dim in shape) > 1 << 59
            or not dtype.itemsize
        ):
            raise InputError(f"{name} declares {expected} bytes of shape {shape}, but has {size}; is it cut off?")
        return NpyArray(path, start.tell(), dtype, shape, fortran, files, lasting)

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.stored_shape if self.line is None else (self.stored_shape[1 - self.line[0]],)
        return shape if self.rows is None else (len(self.rows), *shape[1:])

    def __getitem__(self, rows: slice) -> NpyArray:
        return replace(self, rows=(range(self.shape[0]) if self.rows is None else self.rows)[rows])

    def select(self, axis: int, index: int) -> NpyArray:
        return replace(self, line=(axis, index))

    @property
    def in_place(self) -> FileArray | None:
        """The same rows, where they can be copied straight from the file."""
        plain = self.dtype.name in CODES and self.dtype.isnative and self.dtype != bool
        if not (self.lasting and plain and self.line is None and not self.fortran and self.rows):
            return None
        return FileArray(self.path, self.offset, self.dtype, self.stored_shape)[self.rows.start : self.rows.stop]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Maps the file for this read alone, so that its pages do not pile up."""
        if not math.prod(self.shape):
            return np.empty(self.shape, dtype or self.dtype)
        with file_errors("read", self.path):
            order = "F" if self.fortran else "C"
            array = np.memmap(self.path, self.dtype, "r", self.offset, self.stored_shape or (1,), order)  # type: ignore[call-overload]
        if self.line:
            array = array[:, self.line[1]] if self.line[0] else array[self.line[1]]
        if self.rows is not None:
            array = array[self.rows.start : self.rows.stop]
        return np.array(array, dtype, order="C", subok=False).reshape(self.shape)
