"""The tokenizer. It takes the address of some text that ends with a newline and has 16 spare bytes after it."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import load, trailing_zeros

NEWLINE, RETURN, ZERO, MINUS, POINT = b"\n\r0-."

TOO_WIDE = -2

_EXACT_DIGITS = 15  # float64 holds any such integer, so one division rounds a decimal rightly
_SCALES = np.array([10**i for i in range(_EXACT_DIGITS + 1)], np.uint64)


@inline
def _at(address: int) -> int:
    return load(address, np.uint8)


@inline
def _digits(address: int) -> tuple[np.uint64, int]:
    """The value and count of the digits at an address, eight at most, all converted at once."""
    word = load(address, np.uint64) ^ np.uint64(0x3030303030303030)  # a digit becomes its value
    above_nine = ((word + np.uint64(0x7676767676767676)) | word) & np.uint64(0x8080808080808080)
    count = trailing_zeros(above_nine) >> 3
    half_shift = np.uint64(32 - 4 * count)  # done twice, since a shift by 64 is undefined
    word = (word << half_shift) << half_shift
    # Each multiplication joins neighbours: into pairs of digits, then into fours, then into all eight.
    word = (word * np.uint64(10 << 8 | 1) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100 << 16 | 1) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return word * np.uint64(10000 << 32 | 1) >> np.uint64(32), count


@inline
def _integer(address: int) -> tuple[np.uint64, int]:
    """The same for sixteen digits at most."""
    value, count = _digits(address)
    if count == 8:
        low, more = _digits(address + 8)
        value = value * _SCALES[more] + low
        count += more
    return value, count


@inline
def _decimal(address: int) -> tuple[float, int, bool]:
    """The value of text such as `-1.25`, its size, and whether it has a fraction. The size is 0 for any other text."""
    is_negative = _at(address) == MINUS
    at = address + 1 if is_negative else address
    value, count = _integer(at)
    at += count
    fraction_digits = 0
    if _at(at) == POINT:
        fraction, fraction_digits = _integer(at + 1)
        if not fraction_digits or count + fraction_digits > _EXACT_DIGITS:
            return 0.0, 0, False
        value = value * _SCALES[fraction_digits] + fraction
        at += fraction_digits + 1
    if not count or count > _EXACT_DIGITS:
        return 0.0, 0, False
    number = np.float64(np.int64(value)) / np.float64(np.int64(_SCALES[fraction_digits]))
    return -number if is_negative else number, at - address, fraction_digits > 0


@kernel
def parse_plain(
    text: int, size: int, delimiter: int, other: int, slots: Array, integers: Array, floats: Array, fractions: Array
) -> int:
    """The count of lines, whose fields are one delimiter apart. -1 unless each field is what its column takes.

    A column whose slot s is not negative takes decimals, into `floats[s]`, and sets `fractions[s]` if one has a point.
    Any other takes plain integers of up to 16 digits, into `integers[~s]`. `TOO_WIDE` says that one does not fit there.
    """
    at = text
    end = text + size
    row = 0
    last = len(slots) - 1
    while at < end:
        for column in range(last + 1):
            slot = slots[np.uint64(column)]
            if slot < 0:
                value, count = _integer(at)
                if count > 1 and _at(at) == ZERO:
                    return -1
                if value >> np.uint64(8 * integers.itemsize - 1):
                    return TOO_WIDE
                integers[np.uint64(~slot), np.uint64(row)] = value
            else:
                number, count, has_fraction = _decimal(at)
                floats[np.uint64(slot), np.uint64(row)] = number
                fractions[np.uint64(slot)] |= has_fraction
            if count == 0:
                return -1
            byte = _at(at + count)
            at += count + 1
            if column < last:
                if byte != delimiter and byte != other:
                    return -1
            elif byte != NEWLINE:
                if byte != RETURN or _at(at) != NEWLINE:
                    return -1
                at += 1
        row += 1
        if row == integers.shape[1] and at < end:
            return -1
    return row
