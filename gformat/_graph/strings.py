"""Many texts in two arrays, so that kernels and Arrow work on them without Python objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._container.dtypes import Array

MAX_ID_BYTES = 16384


@dataclass(frozen=True)
class Strings:
    """Text i is `data[offsets[i]:offsets[i + 1]]`. `offsets` is int64 and starts at 0; `data` is uint8, in UTF-8."""

    offsets: Array
    data: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> Strings:
        start, stop, _ = rows.indices(len(self))
        offsets = np.asarray(self.offsets[start : stop + 1])
        return Strings(offsets - offsets[0], self.data[int(offsets[0]) : int(offsets[-1])])

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.data.nbytes

    def text(self, row: int) -> str:
        """One text, for a message."""
        return np.asarray(self[row : row + 1].data).tobytes().decode(errors="replace")

    def take(self, rows: Array) -> Strings:
        from gformat._graph.string_kernels import take_strings

        return Strings(*take_strings(self.offsets, self.data, rows))

    def to_arrow(self) -> Any:
        """An Arrow `large_string` array over the same memory."""
        import pyarrow as pa

        buffers = [
            None,
            pa.py_buffer(np.ascontiguousarray(self.offsets)),
            pa.py_buffer(np.ascontiguousarray(self.data)),
        ]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    @staticmethod
    def from_arrow(array: Any) -> Strings:
        """From an Arrow array, without nulls, that casts to text."""
        import pyarrow as pa

        array = array.cast(pa.large_string())
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if not len(array):
            return Strings.concatenate([])
        _, offsets, data = array.buffers()
        whole = Strings(np.frombuffer(offsets, np.int64, offsets.size // 8), np.frombuffer(data or b"", np.uint8))
        return whole[array.offset : array.offset + len(array)]

    @staticmethod
    def concatenate(parts: Sequence[Strings]) -> Strings:
        starts = np.cumsum([0, *(len(part.data) for part in parts)])
        offsets = [np.asarray(part.offsets)[1:] + start for part, start in zip(parts, starts)]
        data = [np.asarray(part.data) for part in parts]
        return Strings(
            np.concatenate([np.zeros(1, np.int64), *offsets]), np.concatenate([np.zeros(0, np.uint8), *data])
        )
