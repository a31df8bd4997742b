"""A 64-bit digest of each row of a column. It follows what the values mean, and not how they are stored.

So int32 5, int64 5 and float32 5.0 agree, as do equal categories under other codes, and equal instants in other units.
"""

from __future__ import annotations

import math
from functools import cached_property
from itertools import chain

import numpy as np
import xxhash

from gformat._formats.dates import NO_DATE
from gformat._runtime.arrays import Array, is_float
from gformat._runtime.splitmix import mix
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import windows_within
from gformat._store.ragged import Ragged
from gformat._validation.digests import ragged_hashes

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EXACT_IN_FLOAT = 2**53
_RAGGED_BYTES = 1 << 21
_STEP_VALUES = 1 << 15  # mixed at a time, so that they stay in the processor's cache


def _salt(text: str) -> np.uint64:
    return np.uint64(xxhash.xxh3_64_intdigest(text.encode()))


class Digester:
    """`name` is mixed in, so that the digests of several columns can be added up to that of a row."""

    def __init__(self, column: StoredColumn, name: str) -> None:
        self.column = column
        self._salt = _salt(f"{name} {column.row_shape}")

    def read(self, start: int, stop: int) -> Array:
        """The digests of some consecutive rows."""
        windows = windows_within([self.column], start, stop, _RAGGED_BYTES)
        return np.concatenate([self._digests(self.column.read(*window)) for window in windows])

    def _digests(self, values: Array | Ragged) -> Array:
        if isinstance(values, Ragged):
            return self._of_lists(values) if values.kind == "list" else self._of_texts(values)
        width = math.prod(values.shape[1:])
        salts = mix(np.arange(width, dtype=np.uint64) + self._salt)
        result = np.empty(len(values), np.uint64)
        step = max(1, _STEP_VALUES // max(width, 1))
        for start in range(0, len(values), step):
            rows = values[start : start + step]
            words = self._words(rows.ravel()).reshape(len(rows), width)
            result[start : start + step] = mix(words + salts).sum(axis=1)
        return result

    def _of_texts(self, texts: Ragged) -> Array:
        """The same as for categories."""
        return mix(ragged_hashes(texts) + mix(np.array([self._salt])))

    def _of_lists(self, lists: Ragged) -> Array:
        values = lists.data.reshape(-1)
        offsets = lists.offsets * math.prod(lists.data.shape[1:])
        result = np.zeros(len(lists), np.uint64)
        for start in range(0, len(values), _STEP_VALUES):
            words = self._words(values[start : start + _STEP_VALUES])
            positions = np.arange(start, start + len(words))
            rows = offsets.searchsorted(positions, "right") - 1
            np.add.at(result, rows, mix(words + mix((positions - offsets[rows]).astype(np.uint64) + self._salt)))
        return result

    def _words(self, values: Array) -> Array:
        column = self.column
        if column.category_array is not None:
            column.check_codes(values)
            return self._category_words[values]
        if column.time_unit and values.dtype.kind == "i":
            return _instant_words(values, _PER_SECOND[column.time_unit])
        if is_float(values.dtype):
            return _float_words(values)
        return _integer_words(values)

    @cached_property
    def _category_words(self) -> Array:
        """The last is that of the code -1."""
        texts = (text for window in self.column.category_windows() for text in window.split(b"\0")[:-1])
        return np.fromiter(map(xxhash.xxh3_64_intdigest, chain(texts, [b""])), np.uint64)


def _instant_words(counts: Array, per_second: int) -> Array:
    seconds, rest = np.divmod(counts.astype(np.int64), per_second)
    nanoseconds = rest * (_PER_SECOND["ns"] // per_second)
    words = mix(seconds.view(np.uint64) + _salt("instant")) + nanoseconds.view(np.uint64)
    words[counts.astype(np.int64) == NO_DATE] = _salt("no date")
    return words


def _float_words(values: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        floats = values.astype(np.float64) + 0.0  # turns -0.0 into 0.0
    floats[np.isnan(floats)] = np.nan
    return floats.view(np.uint64)


def _integer_words(values: Array) -> Array:
    """The word of the nearest float, changed by what rounding to it took away."""
    floats = values.astype(np.float64)
    words = floats.view(np.uint64).copy()
    large = np.flatnonzero(np.abs(floats) >= _EXACT_IN_FLOAT)
    nearest = np.fmod(np.abs(floats[large]), 2.0**64).astype(np.uint64)
    magnitudes = np.abs(values[large]).astype(np.uint64)
    words[large] += mix(magnitudes - nearest)  # which is 0 for 0
    return words
