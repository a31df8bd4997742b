"""A sum over the records of a list of edges, by which a file knows a list that comes again.

It is taken of the values that were read, so it does not depend on the list's name, its format, its order, or the
batches that it came in. It guards against accidents only. A library's hash would need the records in one order,
and `_validation.digests` hashes stored bytes, which differ with the type that a batch happens to have.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xxhash

from gformat._builder.columns.ragged import RaggedBatch
from gformat._builder.ids.batches import IdBatch, IntegerIds, TextIds
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings

_VALUES = 1 << 16  # at a time: few enough for the processor's cache, and enough that threads seldom wait for the GIL
_CHANNELS = 8  # of a matrix, that count
_TEXT_BYTES = 256  # of a text, that count beside its length
_MOST_DIGITS = 20
_ODD = 0x9E3779B97F4A7C15
_LOW_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)


def sum_records(ids: Mapping[str, IdBatch], values: Mapping[str, Sequence[Any]]) -> int:
    """`values` has the parts of each column, which are cut at the same rows."""
    of_ids = {role: _reader(batch) for role, batch in ids.items()}
    total = 0
    first = 0  # of the parts, among the ids
    for parts in zip(*values.values()) if values else [()]:
        of_values = dict(zip(values, map(_reader, parts)))
        count = len(parts[0] if parts else next(iter(ids.values())))
        widest = max((math.prod(getattr(part, "shape", ())[1:]) for part in parts), default=1)
        step = max(1, _VALUES // max(widest, 1))
        for start in range(0, count, step):
            stop = min(start + step, count)
            columns = {role: read(slice(first + start, first + stop)) for role, read in of_ids.items()}
            columns |= {name: read(slice(start, stop)) for name, read in of_values.items()}
            total += _sum_window(columns)
        first += count
    return total


def _sum_window(columns: Mapping[str, Array]) -> int:
    """Each record becomes a word, and then a product of that, so that it matters which values meet in a record."""
    words, *others = (_folded(column) * _factor(name) for name, column in columns.items())
    for column in others:
        words += column
    words ^= words >> np.uint32(15)
    words *= words | np.uint32(1)
    return int(words.sum(dtype=np.uint64))


def _factor(name: str) -> np.uint32:
    return np.uint32(xxhash.xxh32_intdigest(name.encode()) | 1)


def _folded(column: Array) -> Array:
    """In 32 bits, with which the processor works on many values at once. One that fits int32 stays as it is."""
    if column.itemsize == 4:
        return column.view(np.uint32)
    low = column.astype(np.int32)
    high = _mixed((column.view(np.int64) - low).view(np.uint64) >> np.uint64(32), _ODD)
    return low.view(np.uint32) + high.astype(np.uint32)


def _reader(part: Any) -> Callable[[slice], Array]:
    """It gives an integer for each of some rows. Equal values get the same, whichever type their batch has."""
    if isinstance(part, IntegerIds):
        return lambda rows: np.asarray(part.numbers[rows])
    if isinstance(part, TextIds):
        words = _of_texts(part.texts.read())
        return lambda rows: words.take(np.asarray(part.codes[rows]))
    if isinstance(part, RaggedBatch) and part.kind != "list":
        return _of_texts(Strings(part.offsets, part.items).read()).__getitem__
    if isinstance(part, RaggedBatch):
        sums = np.concatenate([np.zeros(1, np.uint64), _reader(part.items)(slice(None)).cumsum(dtype=np.uint64)])
        return np.diff(sums[np.asarray(part.offsets)]).__getitem__
    return lambda rows: _of_numbers(np.asarray(part[rows]))


def _of_numbers(values: Array) -> Array:
    if values.dtype == bool and values.ndim == 1:  # a batch with a null has them as texts
        return _of_texts(Strings(np.array([0, 5, 9]), np.frombuffer(b"falsetrue", np.uint8))).take(values)
    words = np.zeros(len(values), np.uint64)
    for channel in values.reshape(len(values), math.prod(values.shape[1:])).T[:_CHANNELS]:
        words = _mixed(words ^ channel.astype(np.float64).view(np.uint64), _ODD)
    return words


def _mixed(words: Array, factor: int) -> Array:
    """It changes `words`. Zero stays zero."""
    words *= np.uint64(factor % 2**64)
    words ^= words >> np.uint64(32)
    return words


def _of_texts(texts: Strings) -> Array:
    windows = (_of_some_texts(texts[start : start + _VALUES].read()) for start in range(0, len(texts), _VALUES))
    return np.concatenate([np.zeros(0, np.uint64), *windows])


def _of_some_texts(texts: Strings) -> Array:
    starts = texts.offsets[:-1]
    sizes = texts.sizes
    padded = np.concatenate([texts.data, np.zeros(_TEXT_BYTES + 8, np.uint8)])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    words = _mixed(sizes.astype(np.uint64), _ODD)
    for done in range(0, min(int(sizes.max(initial=0)), _TEXT_BYTES), 8):
        goes_on = sizes > done
        rows = slice(None) if 2 * np.count_nonzero(goes_on) > len(sizes) else np.flatnonzero(goes_on)
        own_bytes = word_at[done:][starts[rows]] & _LOW_BYTES.take(sizes[rows] - done, mode="clip")
        words[rows] += _mixed(own_bytes, _ODD * (done + 3))
    _put_integers(words, padded, starts, sizes)
    return words


def _put_integers(words: Array, data: Array, starts: Array, sizes: Array) -> None:
    """A plain decimal counts as its value, since a batch that has nothing else is read as integers."""
    leading = data.take(starts)
    if not (leading <= ord("9")).any():
        return
    negative = leading == ord("-")
    starts = starts + negative
    sizes = sizes - negative
    first = data[starts] - np.uint8(ord("0"))
    rows = np.flatnonzero((sizes > 0) & (sizes <= _MOST_DIGITS) & (first < 10) & ((first > 0) | (sizes == 1)))
    values = np.zeros(len(rows), np.uint64)
    position = 0
    while len(rows):
        digits = data[starts[rows] + position] - np.uint8(ord("0"))
        values = values * np.uint64(10) + digits
        position += 1
        ended = (digits < 10) & (sizes[rows] == position)
        words[rows[ended]] = np.where(negative[rows[ended]], -values[ended], values[ended])
        goes_on = (digits < 10) & ~ended
        rows = rows[goes_on]
        values = values[goes_on]
