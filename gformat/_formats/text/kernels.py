"""The tokenizer's kernels.

Each takes the address of some text that ends with a newline and has 16 spare bytes after it.
"""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import load, store, trailing_zeros

NEWLINE, RETURN, SPACE, TAB, QUOTE, ZERO = 10, 13, 32, 9, 34, 48
DONE, OPEN_QUOTE, WRONG_COUNT, DOUBTFUL_COMMENT = range(4)
INTEGER, FRACTION, HARD, EMPTY, OTHER = range(5)
_POWERS = np.array([10.0**i for i in range(23)])
_SCALES = np.array([10**i for i in range(9)], np.uint64)


@inline
def _at(address: int) -> int:
    return load(address, np.uint8)


@inline
def _digits(address: int) -> tuple[np.uint64, int]:
    """The value and count of the digits at an address, eight at most, all converted at once."""
    word = load(address, np.uint64) ^ np.uint64(0x3030303030303030)
    count = trailing_zeros(((word + np.uint64(0x7676767676767676)) | word) & np.uint64(0x8080808080808080)) >> 3
    word = (word << np.uint64(32 - 4 * count)) << np.uint64(32 - 4 * count)
    word = (word * np.uint64(2561) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(6553601) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return word * np.uint64(42949672960001) >> np.uint64(32), count


@inline
def _integer(address: int) -> tuple[np.uint64, int]:
    """The same for sixteen digits at most."""
    value, count = _digits(address)
    if count == 8:
        low, more = _digits(address + 8)
        value, count = value * _SCALES[more] + low, count + more
    return value, count


@kernel
def parse_plain(text: int, size: int, delimiter: int, other: int, out: Array) -> int:
    """The fast way, for lines of nothing but plain integers below 2^31, one delimiter apart. -1 for anything else."""
    at, end, row = text, text + size, 0
    last = len(out) - 1
    while at < end:
        for column in range(last + 1):
            value, count = _integer(at)
            if count == 0 or value >> np.uint64(31) or (count > 1 and _at(at) == ZERO):
                return -1
            out[np.uint64(column), np.uint64(row)] = value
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
        if row == out.shape[1] and at < end:
            return -1
    return row


@inline
def _is_blank(byte: int, delimiter: int) -> bool:
    return byte == SPACE or byte == RETURN or (byte == TAB and delimiter != TAB)


@inline
def _closing_quote(at: int, end: int, delimiter: int) -> int:
    """Where a field that opens with a quote closes: `end` if it does not yet, and 0 if it is no quoted field."""
    at += 1
    while at < end and (_at(at) != QUOTE or _at(at + 1) == QUOTE):
        at += 1 + (_at(at) == QUOTE)
    after = at + 1
    while after < end and _is_blank(_at(after), delimiter):
        after += 1
    if at >= end:
        return end
    closed = _at(after) == NEWLINE or _at(after) == delimiter or (delimiter == SPACE and after > at + 1)
    return at if closed else 0


@inline
def _field(at: int, end: int, delimiter: int) -> tuple[int, int, int]:
    """A field's start and stop, with any quotes, and the place of what follows it."""
    while _is_blank(_at(at), delimiter):
        at += 1
    start = at
    close = _closing_quote(at, end, delimiter) if _at(at) == QUOTE else 0
    if close == end:
        return start, end, end
    at = close + 1 if close else at
    other = TAB if delimiter == SPACE else delimiter
    while _at(at) != NEWLINE and _at(at) != delimiter and _at(at) != other:
        at += 1
    stop = at
    while stop > start and _is_blank(_at(stop - 1), delimiter):
        stop -= 1
    return start, -stop if close else stop, at


@inline
def _unquote(start: int, stop: int) -> int:
    """Moves a quoted field's content to its start, and returns its new stop.

    An apostrophe that only keeps a spreadsheet from taking the text for a formula goes too.
    """
    at, target, first = start + 1, start, start + 1
    while _at(first) == 39:
        first += 1
    sign = _at(first)
    if first > at and (sign == 61 or sign == 43 or sign == 45 or sign == 64 or sign == TAB or sign == RETURN):
        at += 1
    while at < stop - 1:
        store(target, np.uint8(_at(at)))
        at += 1 + (_at(at) == QUOTE)
        target += 1
    return target


@inline
def _before_remark(start: int, stop: int) -> int:
    """Where a number stops that is followed by a comment, as in `7 # why`; else `stop`."""
    at = start
    while at < stop and 43 <= _at(at) <= 57:
        at += 1
    return at if start < at < stop - 1 and _at(at) == SPACE and _at(at + 1) == 35 else stop


@kernel
def split_fields(
    text: int, size: int, delimiter: int, comments: Array, header: Array, starts: Array, stops: Array, lines: Array
) -> tuple[int, int, int, int, int]:
    """Finds the fields of each row, and the line that it starts on.

    A space as the delimiter stands for any run of blanks. `comments` is 1 for a byte that starts a comment, and 2 where
    a line that looks like a row has to be reported. Lines equal to `header` are skipped.

    Returns the rows, the bytes and lines used, a status, and the fields of the last line.
    """
    at, end, row, line, width = text, text + size, 0, 0, starts.shape[1]
    while at < end:
        first = at
        if _at(at) == 0xEF and _at(at + 1) == 0xBB and _at(at + 2) == 0xBF:  # a byte-order mark, from joined files
            at += 3
        same = 0
        while same < len(header) and _at(at + same) == header[same]:
            same += 1
        repeated = same == len(header) and (_at(at + same) == NEWLINE or _at(at + same) == RETURN) and same > 0
        while _is_blank(_at(at), delimiter):
            at += 1
        marker = comments[_at(at)] if _at(at) != 47 or _at(at + 1) == 47 else 0
        if marker or repeated:
            doubtful = marker == 2 and not repeated and _at(at + 1) > SPACE and _at(at + 1) != _at(at)
            count = 1
            while _at(at) != NEWLINE:
                blank = _is_blank(_at(at), SPACE) and _at(at + 1) > SPACE
                count += blank if delimiter == SPACE else _at(at) == delimiter
                at += 1
            if doubtful and count == width:
                return row, first - text, line, DOUBTFUL_COMMENT, count
            at, line = at + 1, line + 1
            continue
        count, filled, quoted = 0, 0, False
        while True:
            start, stop, at = _field(at, end, delimiter)
            if at == end:
                return row, first - text, line, OPEN_QUOTE, count
            if count >= width and stop > start and comments[_at(start)] and delimiter == SPACE:
                while _at(at) != NEWLINE:
                    at += 1
                break
            quoted |= stop < 0
            if count < width:
                starts[row, count], stops[row, count] = start - text, stop - text if stop > 0 else stop + text
            count += 1
            filled = count if abs(stop) - start > 2 * (stop < 0) else filled
            if _at(at) == NEWLINE:
                break
            at += 1
        if filled > width or (filled and (filled if delimiter == SPACE else count) < width):
            return row, first - text, line, WRONG_COUNT, filled if delimiter == SPACE else count
        lines[row] = line
        if quoted:
            for address in range(first, at):
                line += _at(address) == NEWLINE
        if filled and comments[35] and stops[row, width - 1] > 0:
            stops[row, width - 1] = _before_remark(text + starts[row, width - 1], text + stops[row, width - 1]) - text
        for column in range(width if filled and quoted else 0):
            if stops[row, column] < 0:
                stops[row, column] = _unquote(text + starts[row, column], text - stops[row, column]) - text
        at, line, row = at + 1, line + 1, row + (filled > 0)
    return row, size, line, DONE, width


@kernel
def parse_numbers(
    text: int, starts: Array, stops: Array, marks: Array, kinds: Array, integers: Array, floats: Array
) -> None:
    """Sorts each field into a kind. INTEGER sets both values, and FRACTION the float, which is then exact.

    HARD is a number with too many digits for that. `marks` has two decimal marks and a thousands mark, or 0.
    """
    for i in range(len(starts)):
        at, stop = text + starts[i], text + stops[i]
        negative = _at(at) == 45
        at += at < stop and (negative or _at(at) == 43)
        value, digits, significant, exponent, pointed = np.uint64(0), 0, 0, 0, False
        while at < stop:
            byte = _at(at)
            if ZERO <= byte <= ZERO + 9:
                significant += significant > 0 or byte != ZERO
                value = value * np.uint64(10) + np.uint64(byte - ZERO)
                digits, exponent = digits + 1, exponent - pointed
            elif not pointed and (byte == marks[0] or byte == marks[1]):
                pointed = True
            elif pointed or byte != marks[2] or not byte or not digits or _digits(at + 1)[1] != 3:
                break
            at += 1
        if digits and at + 1 < stop and _at(at) | 32 == 101:
            first = at + 1 + (_at(at + 1) == 45 or _at(at + 1) == 43)
            power, count = _digits(first)
            if count:
                exponent += -np.int64(power) if _at(at + 1) == 45 else np.int64(power)
                at, pointed = min(first + count, stop), True
        if at < stop or not digits:
            kinds[i] = OTHER if stops[i] > starts[i] else EMPTY
        elif not pointed and significant <= 19 and not value >> np.uint64(63):
            kinds[i], integers[i] = INTEGER, -np.int64(value) if negative else np.int64(value)
            floats[i] = -np.float64(value) if negative else np.float64(value)
        elif significant <= 15 and abs(exponent) <= 22:
            size = np.float64(value) * _POWERS[exponent] if exponent > 0 else np.float64(value) / _POWERS[-exponent]
            kinds[i], floats[i] = FRACTION, -size if negative else size
        else:
            kinds[i] = HARD


@kernel
def parse_ids(text: int, starts: Array, stops: Array, out: Array) -> bool:
    """Whether all fields are plain non-negative decimals of up to 16 digits, which then are in `out`."""
    for i in range(len(starts)):
        at, size = text + starts[i], stops[i] - starts[i]
        value, count = _integer(at)
        if count != size or not size or (size > 1 and _at(at) == ZERO):
            return False
        out[i] = value
    return True


@kernel
def scan_integers(text: int, size: int, state: Array, values: Array, rows: Array, places: Array) -> int:
    """Reads unsigned integers from lines of any length; the text ends with a blank. Returns their count, or -1.

    `state` carries the row, the place in it, the line, and whether that is a `%` comment, which is no row.
    """
    at, end, found = text, text + size, 0
    while at < end:
        byte = _at(at)
        if byte == NEWLINE:
            state[0], state[1], state[2], state[3] = state[0] + 1 - state[3], 0, state[2] + 1, 0
        elif byte == 37 and state[1] == 0:
            state[3] = 1
        elif not state[3] and not _is_blank(byte, SPACE):
            value, count = _integer(at)
            at += count
            if not count or _at(at) > SPACE:
                return -1
            values[found], rows[found], places[found] = value, state[0], state[1]
            found += 1
            state[1] += 1
            continue
        at += 1
    return found
