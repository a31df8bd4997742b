"""Splits a list of text ids into its columns, in a fraction of the time that `pyarrow.csv` takes."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, load, store, trailing_zeros

_NEWLINE = ord("\n")
_ONES = np.uint64(0x0101010101010101)
_HIGH_BITS = np.uint64(0x8080808080808080)


@inline
def _marks(word: np.uint64, byte: int) -> np.uint64:
    """Its lowest bit lies in the word's first byte of that value."""
    zeroed = word ^ (_ONES * np.uint64(byte))
    return (zeroed - _ONES) & ~zeroed & _HIGH_BITS


@borrowing_kernel
def split_fields(text: Array, size: int, delimiter: int, offsets: Array, columns: Array) -> int:
    """The count of lines, or -1 unless each has a field for each row of `columns`, and of their `offsets`.

    The text's `size` bytes end with a line end. It and the columns have 8 bytes to spare.
    """
    at = address_of(text)
    end = at + size
    last = len(columns) - 1
    row = 0
    while at < end:
        for column in range(last + 1):
            start = address_of(columns) + column * columns.shape[1]
            target = start + offsets[np.uint64(column), np.uint64(row)]
            count = 8
            while count == 8:
                word = load(at, np.uint64)
                store(target, word)
                count = trailing_zeros(_marks(word, delimiter) | _marks(word, _NEWLINE)) >> 3
                at += count
                target += count
            if (load(at, np.uint8) == _NEWLINE) != (column == last):
                return -1
            at += 1
            offsets[np.uint64(column), np.uint64(row + 1)] = target - start
        row += 1
    return row
