"""Stable sorts in memory, by key columns of non-negative integers that are packed into 64-bit words."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import numpy as np

from gformat._runtime.arrays import Array, ceil_div

_DIGIT_BITS = 12
_MOST_PASSES = 4
_RADIX_COUNTS = range(1 << 14, 1 << 21)  # fewer words do not pay for the passes, and more outgrow the cache


def stable_order(*keys: Array) -> Array:
    """The order that sorts by some columns, the first foremost."""
    if not len(keys[0]):
        return np.zeros(0, np.int64)
    return _stable_order([_Field(key) for key in keys])


def sort_columns(columns: dict[str, Array], keys: Sequence[str]) -> None:
    """Replaces each column, which must have rows, by its sorted copy."""
    fields = [_Field(columns[key]) for key in keys]
    if len(columns) == len(keys) and sum(field.bits for field in fields) <= 64:
        columns.update(zip(keys, _sort_keys_alone(fields)))
    else:
        order = _stable_order(fields)
        for name, column in columns.items():
            columns[name] = column.take(order, axis=0)


def runs_of(ascending: Array) -> tuple[Array, Array]:
    """The distinct values, and where the items of each end."""
    is_last = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_last[:-1])
    lasts = np.flatnonzero(is_last)
    return ascending[lasts], lasts + 1


class _Field:
    """A key column, as the few bits in which its values differ."""

    def __init__(self, column: Array) -> None:
        self.column = column
        self.low = column.min()
        self.bits = (int(column.max()) - int(self.low)).bit_length()

    def values(self) -> Array:
        return (self.column - self.low).view(f"u{self.column.itemsize}")


def _sort_keys_alone(fields: list[_Field]) -> list[Array]:
    """Packs each row into one word, since those are sorted fastest."""
    packed = fields[0].values().astype(np.uint64)
    for field in fields[1:]:
        packed <<= np.uint64(field.bits)
        packed |= field.values()
    packed = _sorted_words(packed, range(sum(field.bits for field in fields)))
    columns = []
    for field in reversed(fields):
        column = packed.astype(f"u{field.column.itemsize}")
        column &= column.dtype.type((1 << field.bits) - 1)
        column = column.view(field.column.dtype)
        column += field.low
        columns.append(column)
        if field is not fields[0]:
            packed >>= np.uint64(field.bits)
    return columns[::-1]


def _stable_order(fields: list[_Field]) -> Array:
    """Sorts words that have key bits above a position.

    Where the keys do not fit one word, it sorts several times, from their last bits to their first.
    """
    count = len(fields[0].column)
    position_bits = (count - 1).bit_length()
    order = None
    packed = np.arange(count, dtype=np.uint64)
    used = position_bits
    for field in reversed(fields):
        done = 0
        while done < field.bits:
            if used == 64:
                order = _sort_packed(packed, range(position_bits, used), order)
                packed = np.arange(count, dtype=np.uint64)
                used = position_bits
            values = field.values()
            if order is not None:
                values = values.take(order)
            values = values.astype(np.uint64, copy=False)
            if done:
                values >>= np.uint64(done)
            values <<= np.uint64(used)  # what does not fit falls off the top, and waits for the next pass
            packed |= values
            bits = min(field.bits - done, 64 - used)
            done += bits
            used += bits
    return _sort_packed(packed, range(position_bits, used), order)


def _sort_packed(packed: Array, key_bits: range, earlier: Array | None) -> Array:
    """The order after one more pass. `earlier` is the order in which the words were packed."""
    packed = _sorted_words(packed, key_bits)
    packed &= np.uint64((1 << key_bits.start) - 1)
    positions = packed.view(np.int64)
    if earlier is None:
        return positions
    return earlier.take(positions)


def _sorted_words(words: Array, key_bits: range) -> Array:
    """It changes `words`. Their bits above the key are zero, and those below it ascend already.

    A radix sort takes half the time of NumPy's on a bucket of edges. That would not pay for loading the kernels, so it
    serves only where a scatter has done so. The result is the same.
    """
    passes = ceil_div(len(key_bits), _DIGIT_BITS)
    has_kernels = "gformat._tasks.sort_kernels" in sys.modules
    if not has_kernels or len(words) not in _RADIX_COUNTS or not 0 < passes <= _MOST_PASSES:
        words.sort()
        return words
    from gformat._tasks.sort_kernels import radix_pass

    digit_bits = ceil_div(len(key_bits), passes)
    spare = np.empty_like(words)
    for shift in key_bits[::digit_bits]:
        radix_pass(words, spare, shift, np.zeros(1 << digit_bits, np.uint32))
        words, spare = spare, words
    return words
