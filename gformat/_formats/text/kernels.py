"""The tokenizer's kernels.

Each takes the address of some text that ends with a newline and has 16 spare bytes after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import load, store, trailing_zeros

NEWLINE, RETURN, SPACE, TAB, QUOTE, APOSTROPHE = b"\n\r \t\"'"
ZERO, NINE, PLUS, MINUS, SMALL_E, CAPITAL_E = b"09+-eE"
HASH, PERCENT, SLASH, EQUALS, AT_SIGN = b"#%/=@"
NO_BYTE = -1
DONE, OPEN_QUOTE, WRONG_COUNT, DOUBTFUL_COMMENT = range(4)  # why `split_fields` stopped
NO_COMMENT, COMMENT, COMMENT_OR_ROW = range(3)  # what a line's first byte says
INTEGER, FRACTION, HARD, EMPTY, OTHER = range(5)  # the kinds of numbers
_POWERS = np.array([10.0**i for i in range(23)])  # all that float64 holds exactly
_EXACT_DIGITS = 15  # that float64 always holds
_SCALES = np.array([10**i for i in range(9)], np.uint64)


class Tokens(NamedTuple):
    delimiter: int  # a space stands for any run of blanks
    quote: int  # or NO_BYTE
    comments: Array  # for each byte: NO_COMMENT, COMMENT or COMMENT_OR_ROW
    header: Array  # lines equal to this are skipped


class Fields(NamedTuple):
    """Rows by columns of offsets into the text, and the line that each row starts on."""

    starts: Array
    stops: Array
    lines: Array


class Marks(NamedTuple):
    """The bytes that a number may have among its digits, or NO_BYTE."""

    decimal: int
    other_decimal: int
    thousands: int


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


@kernel
def parse_plain(text: int, size: int, delimiter: int, other: int, out: Array) -> int:
    """The fast way, for lines of nothing but plain integers below 2^31, one delimiter apart. -1 for anything else."""
    at = text
    end = text + size
    row = 0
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
def _after_blanks(at: int, delimiter: int) -> int:
    while _is_blank(_at(at), delimiter):
        at += 1
    return at


@inline
def _line_end(at: int) -> int:
    while _at(at) != NEWLINE:
        at += 1
    return at


@inline
def _closing_quote(at: int, end: int, delimiter: int) -> int:
    """Where a field that opens with a quote closes: `end` if it does not yet, and 0 if it is no quoted field."""
    at += 1
    while at < end:
        if _at(at) == QUOTE:
            if _at(at + 1) != QUOTE:
                break
            at += 1
        at += 1
    if at >= end:
        return end
    after = _after_blanks(at + 1, delimiter)
    if _at(after) == NEWLINE or _at(after) == delimiter or (delimiter == SPACE and after > at + 1):
        return at
    return 0


@inline
def _field(at: int, end: int, delimiter: int, quote: int) -> tuple[int, int, bool, int]:
    """A field's start and stop with any quotes, whether it has quotes, and the place of what follows it."""
    start = _after_blanks(at, delimiter)
    at = start
    is_quoted = False
    if _at(start) == quote:
        close = _closing_quote(start, end, delimiter)
        if close == end:
            return start, end, True, end
        if close:
            is_quoted = True
            at = close + 1
    other = TAB if delimiter == SPACE else delimiter
    while _at(at) != NEWLINE and _at(at) != delimiter and _at(at) != other:
        at += 1
    stop = at
    while stop > start and _is_blank(_at(stop - 1), delimiter):
        stop -= 1
    return start, stop, is_quoted, at


@inline
def _starts_formula(byte: int) -> bool:
    return byte == EQUALS or byte == PLUS or byte == MINUS or byte == AT_SIGN or byte == TAB or byte == RETURN


@inline
def _unquote(start: int, stop: int) -> int:
    """Moves a quoted field's content to its start, and returns its new stop.

    An apostrophe that only keeps a spreadsheet from taking the text for a formula goes too.
    """
    at = start + 1
    first = at
    while _at(first) == APOSTROPHE:
        first += 1
    if first > at and _starts_formula(_at(first)):
        at += 1
    target = start
    while at < stop - 1:
        byte = _at(at)
        store(target, np.uint8(byte))
        target += 1
        at += 2 if byte == QUOTE else 1
    return target


@inline
def _before_remark(start: int, stop: int) -> int:
    """Where a number stops that is followed by a comment, as in `7 # why`; else `stop`."""
    at = start
    while at < stop and PLUS <= _at(at) <= NINE:  # signs, marks and digits
        at += 1
    if start < at < stop - 1 and _at(at) == SPACE and _at(at + 1) == HASH:
        return at
    return stop


@inline
def _is_header(at: int, header: Array) -> bool:
    same = 0
    while same < len(header) and _at(at + same) == header[same]:
        same += 1
    return same > 0 and same == len(header) and (_at(at + same) == NEWLINE or _at(at + same) == RETURN)


@inline
def _could_be_row(at: int, delimiter: int, width: int) -> bool:
    """Whether a comment's marker is glued to a word, and the line has as many fields as a row."""
    if _at(at + 1) <= SPACE or _at(at + 1) == _at(at):
        return False
    count = 1
    while _at(at) != NEWLINE:
        if delimiter != SPACE:
            separates = _at(at) == delimiter
        else:
            separates = _is_blank(_at(at), SPACE) and _at(at + 1) > SPACE
        if separates:
            count += 1
        at += 1
    return count == width


@kernel
def split_fields(text: int, size: int, tokens: Tokens, fields: Fields) -> tuple[int, int, int, int, int]:
    """Finds the fields of each row.

    Returns the rows, the bytes and the lines that it used, why it stopped, and the fields of the line it stopped at.
    """
    delimiter, quote, comments, header = tokens
    starts, stops, lines = fields
    width = starts.shape[1]
    at = text
    end = text + size
    row = 0
    line = 0
    while at < end:
        first = at
        if _at(at) == 0xEF and _at(at + 1) == 0xBB and _at(at + 2) == 0xBF:  # a byte-order mark, from joined files
            at += 3
        is_header = _is_header(at, header)
        at = _after_blanks(at, delimiter)
        marker = comments[_at(at)]
        if _at(at) == SLASH and _at(at + 1) != SLASH:
            marker = NO_COMMENT
        if is_header or marker != NO_COMMENT:
            if not is_header and marker == COMMENT_OR_ROW and _could_be_row(at, delimiter, width):
                return row, first - text, line, DOUBTFUL_COMMENT, width
            at = _line_end(at) + 1
            line += 1
            continue

        count = 0
        filled = 0  # the count without the empty fields at the end
        has_quotes = False
        while True:
            start, stop, is_quoted, at = _field(at, end, delimiter, quote)
            if at == end:
                return row, first - text, line, OPEN_QUOTE, count
            if count >= width and delimiter == SPACE and not is_quoted and comments[_at(start)] != NO_COMMENT:
                at = _line_end(at)
                break
            if count < width:
                starts[row, count] = start - text
                stops[row, count] = stop - text
                if is_quoted:  # it is unquoted in place, so only once the row is known to be whole
                    stops[row, count] = text - stop
            count += 1
            if is_quoted:
                has_quotes = True
            if stop - start > (2 if is_quoted else 0):
                filled = count
            if _at(at) == NEWLINE:
                break
            at += 1
        if delimiter == SPACE:
            count = filled
        if filled > width or (filled and count < width):
            return row, first - text, line, WRONG_COUNT, count

        lines[row] = line
        line += 1
        if has_quotes:
            for address in range(first, at):
                if _at(address) == NEWLINE:
                    line += 1
        at += 1
        if not filled:
            continue
        last = width - 1
        if comments[HASH] != NO_COMMENT and stops[row, last] > 0:
            stops[row, last] = _before_remark(text + starts[row, last], text + stops[row, last]) - text
        if has_quotes:
            for column in range(width):
                if stops[row, column] < 0:
                    stops[row, column] = _unquote(text + starts[row, column], text - stops[row, column]) - text
        row += 1
    return row, size, line, DONE, width


@inline
def _exponent(at: int, stop: int) -> tuple[int, int]:
    """The value of an exponent such as `e-5`, and the place after it; that is `at` where there is none."""
    if at + 1 >= stop or (_at(at) != SMALL_E and _at(at) != CAPITAL_E):
        return 0, at
    sign = _at(at + 1)
    first = at + 2 if sign == MINUS or sign == PLUS else at + 1
    power, count = _digits(first)
    if not count:
        return 0, at
    if sign == MINUS:
        return -np.int64(power), min(first + count, stop)
    return np.int64(power), min(first + count, stop)


@kernel
def parse_numbers(
    text: int, starts: Array, stops: Array, marks: Marks, kinds: Array, integers: Array, floats: Array
) -> None:
    """Sorts each field into a kind. INTEGER sets both values, and FRACTION the float, which is then exact.

    HARD is a number with too many digits for that.
    """
    for i in range(len(starts)):
        at = text + starts[i]
        stop = text + stops[i]
        if at == stop:
            kinds[i] = EMPTY
            continue
        sign = -1 if _at(at) == MINUS else 1
        if _at(at) == MINUS or _at(at) == PLUS:
            at += 1
        value = np.uint64(0)
        has_digits = False
        significant = 0
        exponent = 0
        is_fraction = False
        while at < stop:
            byte = _at(at)
            if ZERO <= byte <= NINE:
                has_digits = True
                value = value * np.uint64(10) + np.uint64(byte - ZERO)
                if significant or byte != ZERO:
                    significant += 1
                if is_fraction:
                    exponent -= 1
            elif is_fraction:
                break
            elif byte == marks.decimal or byte == marks.other_decimal:
                is_fraction = True
            else:
                _, group = _digits(at + 1)
                if byte != marks.thousands or not has_digits or group != 3:
                    break
            at += 1
        power, after = _exponent(at, stop)
        if after > at:
            is_fraction = True
            exponent += power
        if after < stop or not has_digits:
            kinds[i] = OTHER
        elif not is_fraction and significant <= 19 and not value >> np.uint64(63):
            kinds[i] = INTEGER
            integers[i] = sign * np.int64(value)
            floats[i] = sign * np.float64(value)
        elif significant > _EXACT_DIGITS or abs(exponent) >= len(_POWERS):
            kinds[i] = HARD
        elif exponent > 0:
            kinds[i] = FRACTION
            floats[i] = sign * np.float64(value) * _POWERS[exponent]
        else:
            kinds[i] = FRACTION
            floats[i] = sign * np.float64(value) / _POWERS[-exponent]


@kernel
def parse_ids(text: int, starts: Array, stops: Array, out: Array) -> bool:
    """Whether all fields are plain non-negative decimals of up to 16 digits, which then are in `out`."""
    for i in range(len(starts)):
        at = text + starts[i]
        size = stops[i] - starts[i]
        value, count = _integer(at)
        if count != size or not size or (size > 1 and _at(at) == ZERO):
            return False
        out[i] = value
    return True


class Cursor(NamedTuple):
    """Where `scan_integers` stands between two blocks."""

    row: int = 0
    place: int = 0  # in the row
    line: int = 0
    in_comment: bool = False  # a line that starts with `%` is no row


@kernel
def scan_integers(
    text: int, size: int, cursor: Cursor, values: Array, rows: Array, places: Array
) -> tuple[int, tuple[int, int, int, bool]]:
    """Reads unsigned integers from lines of any length; the text ends with a blank.

    Returns their count, or -1 at anything else, and the fields of the next cursor.
    """
    row, place, line, in_comment = cursor
    at = text
    found = 0
    while at < text + size:
        byte = _at(at)
        if byte == NEWLINE:
            if not in_comment:
                row += 1
            line += 1
            place = 0
            in_comment = False
        elif byte == PERCENT and place == 0:
            in_comment = True
        elif not in_comment and not _is_blank(byte, SPACE):
            value, count = _integer(at)
            at += count
            if not count or _at(at) > SPACE:
                return -1, (row, place, line, in_comment)
            values[found] = value
            rows[found] = row
            places[found] = place
            found += 1
            place += 1
            continue
        at += 1
    return found, (row, place, line, in_comment)
