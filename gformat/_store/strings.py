"""Many texts in two arrays: ids, categories, and the rows of a text column."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.ragged import Ragged, concatenate
from gformat.errors import InputError

MAX_ID_BYTES = 16384
_DECODED_BYTES = 1 << 20  # at a time, since a Python text may take four times its UTF-8
DECIMAL = "0|-?[1-9][0-9]*"  # the pattern of an integer in its one canonical spelling


@dataclass(frozen=True)
class Strings(Ragged):
    """Ragged rows whose `data` is UTF-8."""

    kind: str = "text"

    def text(self, row: int) -> str:
        """One text, for a message."""
        return np.asarray(self[row : row + 1].data).tobytes().decode(errors="replace")

    def first_invalid(self) -> int | None:
        """The first text that is not valid UTF-8."""
        if not len(self.data) or self.data.max() < 0x80:
            return None
        starts = self.offsets[:-1]
        cut = (self.data.take(starts, mode="clip") & 0xC0 == 0x80) & (starts < self.offsets[1:])
        bad = np.flatnonzero(cut)[:1].tolist()  # a text that starts inside a character
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            for start in range(0, len(self.data), _DECODED_BYTES):
                stop = min(start + _DECODED_BYTES, len(self.data))
                decoder.decode(self.data[start:stop].tobytes(), final=stop == len(self.data))
        except UnicodeDecodeError as error:
            bad.append(int(self.offsets.searchsorted(stop - len(error.object) + error.start, "right")) - 1)
        return min(bad, default=None)

    def matching(self, pattern: str) -> Array:
        import pyarrow.compute as pc

        return pc.match_substring_regex(self.to_arrow(), rf"\A(?:{pattern})\z").to_numpy(zero_copy_only=False)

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
    def from_objects(values: Any) -> Strings:
        """From an array or list of texts and integers, the integers as decimals."""
        import pyarrow as pa

        if isinstance(values, np.ndarray) and values.dtype.kind in "UST":
            values = values.astype(object)  # Arrow would cut a fixed-width text at a zero character
        try:
            array = pa.array(values, from_pandas=False)
        except (pa.ArrowException, OverflowError, UnicodeError):
            array = None
        if array is not None and not array.null_count and array.type in (pa.string(), pa.int64()):
            return Strings.from_arrow(array)
        try:
            return Strings.from_arrow(pa.array([_as_text(value) for value in values], pa.large_string()))
        except UnicodeError as error:
            raise InputError(f"an id or category is not valid Unicode: {error}") from None

    @staticmethod
    def concatenate(parts: Sequence[Strings]) -> Strings:
        return concatenate([Strings(np.zeros(1, np.int64), np.zeros(0, np.uint8)), *parts])


def ragged_of(offsets: Any, data: Any, kind: str) -> Ragged:
    """`Strings` for texts."""
    return Strings(offsets, data) if kind == "text" else Ragged(offsets, data, kind)


def _as_text(value: Any) -> str:
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool):
        from decimal import Decimal

        return str(Decimal(int(value)))  # `str` refuses an integer of more than 4,300 digits
    if not isinstance(value, (str, bytes)):
        raise InputError(f"an id or category must be an integer or text, but one is {value!r}")
    return value.decode() if isinstance(value, bytes) else value
