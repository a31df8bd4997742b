"""An array that stays in its file until it is needed."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gformat._files.locations import RemotePath
from gformat._runtime.arrays import Array, DType, as_bytes
from gformat._runtime.messages import file_errors
from gformat._runtime.threads import thread_map
from gformat.errors import FileError

_REQUEST_BYTES = 1 << 24  # at most, since each is held twice
_FEW_ITEMS = 16  # that are worth a request each, even where they lie close together
_NEAR_BYTES = 1 << 18
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class FileArray:
    """C-ordered items at `offset` of a file. A slice of rows is another FileArray; `np.asarray` reads it.

    It reads rather than maps, so that its pages never count towards the process's memory.
    """

    path: str
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    lease: object = field(default=None, compare=False)  # shared by all slices; a scratch file goes when its lease does

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> FileArray:
        start, stop, _ = rows.indices(len(self))
        skipped = start * math.prod(self.shape[1:]) * self.dtype.itemsize
        shape = (max(stop - start, 0), *self.shape[1:])
        return FileArray(self.path, self.offset + skipped, self.dtype, shape, self.lease)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = np.empty(self.shape, self.dtype)
        self.read_into(array)
        return array if dtype is None else array.astype(dtype, copy=False)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def take(self, rows: Array) -> Array:
        """A few items of a flat array, each with a read of its own."""
        if isinstance(self.path, RemotePath):
            if len(rows) > _FEW_ITEMS and self.nbytes < len(rows) * _NEAR_BYTES:
                return np.asarray(self).take(rows)
            singles = (self[row : row + 1] for row in rows.tolist())
            return np.array([item for (item,) in thread_map(np.asarray, singles, _REQUESTS_AT_ONCE)], self.dtype)
        size, items = self.dtype.itemsize, []
        with file_errors("read", self.path), open(self.path, "rb", buffering=0) as file:
            for row in rows.tolist():
                file.seek(self.offset + row * size)
                items.append(file.read(size))
        return np.frombuffer(b"".join(items), self.dtype)

    def read_into(self, out: Array) -> None:
        """Fills a contiguous array of the same dtype and shape."""
        rest = as_bytes(out).data
        path = self.path
        if isinstance(path, RemotePath):
            if path.staged is None:
                return self._download_into(path, rest)
            path = path.staged
        with file_errors("read", path), open(path, "rb", buffering=0) as file:
            file.seek(self.offset)
            while len(rest):
                count = file.readinto(rest)
                if not count:
                    raise self._cut_off()
                rest = rest[count:]

    def _download_into(self, path: RemotePath, out: memoryview) -> None:
        for start in range(0, len(out), _REQUEST_BYTES):
            stop = min(start + _REQUEST_BYTES, len(out))
            data = path.read(self.offset + start, self.offset + stop)
            if len(data) != stop - start:
                raise self._cut_off()
            out[start:stop] = data

    def _cut_off(self) -> FileError:
        return FileError(f"{self.path} ends before byte {self.offset + self.nbytes}: it was cut off or changed")


def whole_file(path: str) -> Array:
    """A file's bytes, mapped."""
    with file_errors("read", path):
        return np.memmap(path, np.uint8, "r") if os.path.getsize(path) else np.fromfile(path, np.uint8)
