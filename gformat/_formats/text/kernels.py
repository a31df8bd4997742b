"""The tokenizer. It takes the address of some text that ends with a newline and has 16 spare bytes after it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, load, trailing_zeros

NEWLINE, RETURN, ZERO, MINUS, PLUS, POINT, SMALL_E, CAPITAL_E = b"\n\r0-+.eE"
SPACE, QUOTE, BACKSLASH = b' "\\'

TOO_WIDE = -2

_EXACT_DIGITS = 15  # float64 holds any such integer, so one division or product rounds a decimal rightly
_SCALES = np.array([10**i for i in range(_EXACT_DIGITS + 1)], np.uint64)
_POWERS = np.array([float(10**i) for i in range(23)])  # those of ten that float64 holds exactly


class Keys(NamedTuple):
    """The text of a line of JSON before each of its values, and after the last."""

    starts: Array
    text: Array  # with spare bytes after it
    is_text: Array  # for each value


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
    """The value of text such as `-1.25` or `3e-5`, its size, and whether it is no integer. Other text has size 0."""
    is_negative = _at(address) == MINUS
    at = address + 1 if is_negative else address
    value, count = _integer(at)
    if not count or count > _EXACT_DIGITS or (count > 1 and _at(at) == ZERO):
        return 0.0, 0, False
    at += count
    integer_end = at
    exponent = 0
    if _at(at) == POINT:
        fraction, fraction_digits = _integer(at + 1)
        if not fraction_digits or count + fraction_digits > _EXACT_DIGITS:
            return 0.0, 0, False
        value = value * _SCALES[fraction_digits] + fraction
        at += fraction_digits + 1
        exponent = -fraction_digits
    if _at(at) == SMALL_E or _at(at) == CAPITAL_E:
        sign = _at(at + 1)
        at += 2 if sign in (MINUS, PLUS) else 1
        power, power_digits = _digits(at)
        exponent += -np.int64(power) if sign == MINUS else np.int64(power)
        if not power_digits or abs(exponent) >= len(_POWERS):
            return 0.0, 0, False
        at += power_digits
    whole = np.float64(np.int64(value))
    number = whole * _POWERS[exponent] if exponent > 0 else whole / _POWERS[-exponent]
    return number * (1 - 2 * np.int64(is_negative)), at - address, at > integer_end


@inline
def _quoted(address: int) -> int:
    """The size of a text of JSON with its quote marks. 0 for anything else, and for one with escapes."""
    if _at(address) != QUOTE:
        return 0
    at = address + 1
    while _at(at) >= SPACE and _at(at) != QUOTE and _at(at) != BACKSLASH:
        at += 1
    return at + 1 - address if _at(at) == QUOTE else 0


@inline
def _after_key(address: int, keys: Keys, number: int) -> int:
    """The address after one of the keys, or 0 if the text is another. No key has a line end, so none leads past it."""
    start = keys.starts[np.uint64(number)]
    size = keys.starts[np.uint64(number + 1)] - start
    for done in range(0, size, 8):
        differences = load(address + done, np.uint64) ^ load(address_of(keys.text) + start + done, np.uint64)
        if trailing_zeros(differences) >> 3 < min(size - done, 8):
            return 0
    return address + size


@borrowing_kernel
def parse_plain(
    text: int,
    size: int,
    delimiters: tuple[int, int],
    keys: Keys | None,
    slots: Array,
    integers: Array,
    floats: Array,
    fractions: Array,
) -> int:
    """The count of lines, whose fields are one delimiter apart. -1 unless each field is what its column takes.

    A column whose slot s is not negative takes decimals, into `floats[s]`, and sets `fractions[s]` if one is no
    integer. Any other takes plain integers of up to 16 digits, into `integers[~s]`. `TOO_WIDE` says that one does not
    fit there. A column of texts has their sizes there, and their starts in the row before.
    """
    at = text
    end = text + size
    row = 0
    last = len(slots) - 1
    while at < end:
        for column in range(last + 1):
            is_text = False
            if keys is not None:
                is_text = keys.is_text[np.uint64(column)]
                at = _after_key(at, keys, column)
                if not at:
                    return -1
            slot = slots[np.uint64(column)]
            if is_text:
                count = _quoted(at)
                integers[np.uint64(~slot - 1), np.uint64(row)] = at + 1 - text
                integers[np.uint64(~slot), np.uint64(row)] = count - 2
            elif slot < 0:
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
            at += count
            if column < last:
                if _at(at) != delimiters[0] and _at(at) != delimiters[1]:
                    return -1
                at += 1
        if keys is not None:
            at = _after_key(at, keys, last + 1)
            if not at:
                return -1
        if _at(at) != NEWLINE:
            if _at(at) != RETURN or _at(at + 1) != NEWLINE:
                return -1
            at += 1
        at += 1
        row += 1
        if row == integers.shape[1] and at < end:
            return -1
    return row
