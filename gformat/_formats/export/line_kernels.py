"""Writes lines of integers and texts. Arrow's cast and join do the same, but take five times as long."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, load, store, trailing_zeros

_EIGHT_DIGITS = np.uint64(10**8)
_ZEROS = 0x3030303030303030  # the text 00000000
_MINUS = ord("-")
_NEWLINE = ord("\n")


@inline
def _digits(number: int) -> int:
    """A word whose bytes are the digits of a number below 10^8, the first one lowest.

    The number is cut into halves of four digits, those into pairs, and those into digits. Each step divides all of its
    parts at once, by a multiplication and a shift.
    """
    high = number // 10_000
    halves = high | (number - 10_000 * high) << 32
    high = (halves * 10_486 >> 20) & 0x0000007F0000007F
    pairs = high | (halves - 100 * high) << 16
    high = (pairs * 103 >> 10) & 0x000F000F000F000F
    return high | (pairs - 10 * high) << 8


@inline
def _put_first_digits(at: int, number: np.uint64) -> int:
    """Up to eight, without leading zeros. It overwrites eight bytes all the same."""
    digits = _digits(np.int64(number))
    zeros = min(trailing_zeros(np.uint64(digits)) >> 3, 7)
    store(at, (digits | _ZEROS) >> 8 * zeros)
    return at + 8 - zeros


@inline
def _put_eight_digits(at: int, number: np.uint64) -> int:
    store(at, _digits(np.int64(number % _EIGHT_DIGITS)) | _ZEROS)
    return at + 8


@inline
def _put_integer(at: int, value: int) -> int:
    """Returns the address after it."""
    number = np.uint64(value)
    if value < 0:
        store(at, np.uint8(_MINUS))
        at += 1
        number = np.uint64(0) - number
    if number < _EIGHT_DIGITS:
        return _put_first_digits(at, number)
    upper = number // _EIGHT_DIGITS
    if upper < _EIGHT_DIGITS:
        at = _put_first_digits(at, upper)
    else:
        at = _put_eight_digits(_put_first_digits(at, upper // _EIGHT_DIGITS), upper)
    return _put_eight_digits(at, number)


@kernel
def write_lines(words: Array, texts: Array, num_rows: int, separator: int, out: Array) -> int:
    """Returns the number of bytes written.

    For each column, `words` has the address of its int64s, and `texts` has 0. Or they have those of its texts' offsets
    and bytes.
    """
    at = address_of(out)
    for row in range(num_rows):
        for column in range(len(words)):
            word = load(words[column] + 8 * row, np.int64)
            if texts[column]:
                size = load(words[column] + 8 * row + 8, np.int64) - word
                copy_bytes(at, texts[column] + word, size)
                at += size
            else:
                at = _put_integer(at, word)
            store(at, np.uint8(separator))
            at += 1
        store(at - 1, np.uint8(_NEWLINE))
    return at - address_of(out)
