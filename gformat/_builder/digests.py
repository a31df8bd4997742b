"""A sum over the records of a list of edges, by which a file knows a list that comes again.

It is taken of the values that were read, so it does not depend on the list's name, its format, its order, or the
batches that it came in. It guards against accidents only. A library's hash would need the records in one order.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xxhash

from gformat._builder.columns.ragged import RaggedBatch
from gformat._builder.ids.batches import IdBatch, IntegerIds, TextIds
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings

_ROWS = 1 << 15  # at a time, which stay in the processor's cache
_CHANNELS = 8  # of a matrix, that count
_TEXT_BYTES = 256  # of a text, that count beside its length
_MOST_DIGITS = 20
_ODD = np.uint64(0x9E3779B97F4A7C15)


def sum_records(count: int, ids: Mapping[str, IdBatch], values: Mapping[str, Sequence[Any]]) -> int:
    """`values` has the parts of each column."""
    columns: dict[str, Sequence[Any]] = {role: [batch] for role, batch in ids.items()}
    columns |= values
    words = np.zeros(count, np.uint64)
    for name, parts in columns.items():
        factor = np.uint64(xxhash.xxh3_64_intdigest(name.encode()) | 1)
        start = 0
        for part in parts:
            for window in _words(part):
                words[start : start + len(window)] += np.multiply(window, factor, dtype=np.uint64, casting="unsafe")
                start += len(window)
    return sum(int(np.dot(window, window >> np.uint64(29))) for window in _windows(words))


def _windows(rows: Any, step: int = _ROWS) -> Iterator[Array]:
    for start in range(0, len(rows), step):
        yield np.asarray(rows[start : start + step])


def _words(part: Any) -> Iterator[Array]:
    """An integer for each row. Equal values get the same, whichever type their batch has."""
    if isinstance(part, IntegerIds):
        return _windows(part.numbers)
    if isinstance(part, TextIds):
        return map(_of_texts(part.texts.read()).take, _windows(part.codes))
    if isinstance(part, RaggedBatch) and part.kind != "list":
        return _windows(_of_texts(Strings(part.offsets, part.items).read()))
    if isinstance(part, RaggedBatch):
        return _windows(np.diff(np.asarray(part.offsets)))
    return map(_of_numbers, _windows(part, max(1, _ROWS // max(1, int(np.prod(part.shape[1:]))))))


def _of_numbers(values: Array) -> Array:
    if values.dtype == bool and values.ndim == 1:  # a batch with a null has them as texts
        return _of_texts(Strings(np.array([0, 5, 9]), np.frombuffer(b"falsetrue", np.uint8))).take(values)
    words = np.zeros(len(values), np.uint64)
    for channel in values.reshape(len(values), -1).T[:_CHANNELS]:
        words = _mixed(words, channel.astype(np.float64).view(np.uint64))
    return words


def _mixed(words: Array, more: Array) -> Array:
    words = (words ^ more) * _ODD
    return words ^ (words >> np.uint64(32))


def _of_texts(texts: Strings) -> Array:
    starts = texts.offsets[:-1]
    sizes = texts.sizes
    padded = np.concatenate([texts.data, np.zeros(8, np.uint8)])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    words = sizes.astype(np.uint64) * _ODD
    rows = np.flatnonzero(sizes)
    for done in range(0, min(int(sizes.max(initial=0)), _TEXT_BYTES), 8):
        left = sizes[rows] - done
        foreign_bits = (8 * np.maximum(8 - left, 0)).astype(np.uint64)
        words[rows] = _mixed(words[rows], word_at[starts[rows] + done] << foreign_bits)
        rows = rows[left > 8]
    _put_integers(words, padded, starts, sizes)
    return words


def _put_integers(words: Array, data: Array, starts: Array, sizes: Array) -> None:
    """A plain decimal counts as its value, since a batch that has nothing else is read as integers."""
    negative = data[starts] == ord("-")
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
