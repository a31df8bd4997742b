"""Turns the fields of a block into ids, numbers, dates, booleans and vectors, or names the line where that fails."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gformat._formats import gaps
from gformat._formats.dates import MISSING, NO_DATE, Spelling, parse_dates
from gformat._formats.guess.cells import NOT_FINITE, SPACED_NUMBER, THOUSANDS_GAP, WHOLE_FLOAT
from gformat._formats.rounding import warn_of_rounding
from gformat._formats.text.rows import NEWLINE, QUOTING_ADVICE, SPARE, NumberMarks, Rows, Spans
from gformat._formats.vectors import VectorType, parse_vectors
from gformat._runtime.arrays import Array, DType, checked_cast, is_float
from gformat._store.strings import Strings
from gformat.errors import InputError


@dataclass(frozen=True)
class Subject:
    """What some columns hold, for messages."""

    name: str
    way_out: str = ""  # the option that does without it
    if_rounded: str = ""  # the advice for a warning that a dtype changed a value; without it, there is no warning

    def with_way_out(self, message: str) -> str:
        return f"{message}; {self.way_out}" if self.way_out else message


_ID = Subject("an id")


def _refuse(rows: Rows, columns: Any, item: int, subject: Subject, expected: str) -> InputError:
    text = rows.texts(columns, np.array([item])).text(0)
    found = repr(text[:60]) if text else "empty"
    message = f"{subject.name} must be {expected}, but is {found}"
    if expected == "a number" and re.fullmatch(r"[+-]?[\d.,]*\d[.,]\d[\d.,]*", text):
        message += "; say which mark is the decimal one with --decimal"
    return rows.error(item // np.size(columns), subject.with_way_out(message))


def ids(rows: Rows, column: int) -> Array | Strings:
    if rows.integers is not None:
        return rows.integers[column, : rows.count]
    from gformat._formats.text.kernels import parse_ids

    fields = rows.fields(column)
    integers = np.empty(rows.count, np.int64)
    if parse_ids(fields.address, fields.starts, fields.stops, integers):
        return integers
    texts = fields.texts()
    if len(texts.data) and texts.data.min() <= NEWLINE:
        _check_control_bytes(rows, texts)
    row = texts.first_invalid()
    if row is not None:
        raise rows.error(row, f"{texts.text(row)!r} is not valid UTF-8; name the file's encoding with --encoding")
    return texts


def _check_control_bytes(rows: Rows, texts: Strings) -> None:
    row = _first_text_with(texts, 0)
    if row is not None:
        raise rows.error(row, "an id holds a zero byte; is the file damaged?")
    row = _first_text_with(texts, NEWLINE)
    topic = "an id spans lines"
    if row is not None and topic not in rows.file.notes.said:
        first = rows.line_of(row)
        last = first + texts.text(row).count("\n")
        rows.file.notes.warn(rows.file.name, f"an id in quotes spans lines {first} to {last}; {QUOTING_ADVICE}", topic)


def _first_text_with(texts: Strings, byte: int) -> int | None:
    places = np.flatnonzero(texts.data == byte)
    if not len(places):
        return None
    return int(texts.offsets.searchsorted(places[0], "right")) - 1


def ids_from_floats(rows: Rows, column: int) -> Array:
    import pyarrow as pa

    texts = rows.texts(column)
    valid = texts.matching(rf"-?\d+|{WHOLE_FLOAT}")
    if valid.all():
        floats = texts.to_arrow().cast(pa.float64()).to_numpy()
        valid = (np.abs(floats) < gaps.EXACT_IN_FLOAT64) & (floats == np.floor(floats))
        if valid.all():
            return floats.astype(np.int64)
    subject = Subject("an id that is written as a float", "--ids text takes ids as they are written")
    raise _refuse(rows, column, int(valid.argmin()), subject, "whole, and below 2^53")


def node_numbers(rows: Rows, column: int, first: int, count: int) -> Array:
    """Ids that run from `first`, as numbers from 0."""
    if rows.integers is not None:
        values = rows.integers[column, : rows.count]
    else:
        values = _parse(rows, column, _ID, missing=False)
    stop = first + count
    if len(values) and (values.dtype.kind == "f" or int(values.min()) < first or int(values.max()) >= stop):
        texts = rows.texts(column)
        bad = ~texts.matching(r"\+?\d+") | (values < first) | (values >= float(stop))
        row = int(bad.argmax())
        raise rows.error(row, f"the id {texts.text(row)[:60]} is not a whole number from {first} to {stop - 1}")
    return values - first if first else values


def numbers(rows: Rows, columns: Any, subject: Subject, dtype: DType | None = None, missing: bool = False) -> Array:
    """One column, or a list of them as a matrix. Without a dtype: int64 where all are integers, else float64.

    With `missing`, an empty field or `NA` is NaN.
    """
    if rows.integers is not None:
        values = rows.plain_integers(columns)
    else:
        values = _parse(rows, columns, subject, missing, gaps_change_dtype=dtype is None or not is_float(dtype))
    if dtype is not None:
        values = _cast(rows, columns, subject, values, dtype)
    return values.reshape(rows.count, *np.shape(columns))


class _Parsed(NamedTuple):
    fields: Spans
    kinds: Array
    integers: Array
    floats: Array


def _run_parser(fields: Spans, marks: NumberMarks) -> _Parsed:
    from gformat._formats.text import kernels

    count = len(fields.starts)
    parsed = _Parsed(fields, np.empty(count, np.uint8), np.empty(count, np.int64), np.empty(count))
    thousands = ord(marks.thousands) if marks.thousands else kernels.NO_BYTE
    codes = kernels.Marks(ord(marks.decimal[0]), ord(marks.decimal[-1]), thousands)
    kernels.parse_numbers(
        fields.address, fields.starts, fields.stops, codes, parsed.kinds, parsed.integers, parsed.floats
    )
    return parsed


def _parse(rows: Rows, columns: Any, subject: Subject, missing: bool, gaps_change_dtype: bool = False) -> Array:
    from gformat._formats.text import kernels

    marks = rows.syntax.marks
    parsed = _run_parser(rows.fields(columns), marks)
    if not parsed.kinds.any():
        return parsed.integers
    words = np.flatnonzero(parsed.kinds == kernels.OTHER)
    if len(words) and parsed.fields.texts(words).matching(SPACED_NUMBER).any():
        parsed = _run_parser(_without_thousands_gaps(parsed.fields), marks)
        if not parsed.kinds.any():
            return parsed.integers
    rest = np.flatnonzero(parsed.kinds >= kernels.HARD)
    if not len(rest):
        return parsed.floats

    texts = parsed.fields.texts(rest)
    is_long = parsed.kinds[rest] == kernels.HARD
    absent = np.zeros(len(rest), bool)
    if not is_long.all():
        if missing:
            absent = texts.matching(MISSING)
        valid = is_long | absent | texts.matching(NOT_FINITE)
        if not valid.all():
            raise _refuse(rows, columns, int(rest[valid.argmin()]), subject, "a number")
    parsed.floats[rest] = _as_floats(texts, absent, marks)
    overflows = is_long & np.isinf(parsed.floats[rest])
    if overflows.any():
        raise _refuse(rows, columns, int(rest[overflows.argmax()]), subject, "within the range of float64")
    if gaps_change_dtype and absent.all() and not (parsed.kinds == kernels.FRACTION).any():
        _tell_of_gaps_in_integers(rows, columns, subject, np.where(parsed.kinds == kernels.INTEGER, parsed.integers, 0))
    return parsed.floats


def _without_thousands_gaps(fields: Spans) -> Spans:
    """A copy of the fields, in which `1 234` is `1234`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = fields.texts()
    array = texts.to_arrow()
    closed = pc.replace_substring_regex(array, THOUSANDS_GAP, "")
    texts = Strings.from_arrow(pc.if_else(pa.array(texts.matching(SPACED_NUMBER)), closed, array))
    lines = np.insert(texts.data, texts.offsets[1:], NEWLINE)  # the parser looks at the byte after a field
    shifts = np.arange(len(texts))
    starts = (texts.offsets[:-1] + shifts).astype(np.int32)
    stops = (texts.offsets[1:] + shifts).astype(np.int32)
    return Spans(np.pad(lines, (0, SPARE)), starts, stops)


def _as_floats(texts: Strings, absent: Array, marks: NumberMarks) -> Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    array = pc.if_else(pa.array(absent), "nan", texts.to_arrow())
    if marks.thousands:
        array = pc.replace_substring(array, marks.thousands, "")
    if "," in marks.decimal:
        array = pc.replace_substring(array, ",", ".")
    return array.cast(pa.float64()).to_numpy()


def _tell_of_gaps_in_integers(rows: Rows, columns: Any, subject: Subject, integers: Array) -> None:
    large = np.abs(integers) > gaps.EXACT_IN_FLOAT64
    if large.any():
        message = subject.with_way_out(f"{subject.name} {gaps.AMONG_LARGE_INTEGERS}")
        raise rows.error(int(large.argmax()) // np.size(columns), message)
    rows.file.notes.note(rows.file.name, f"{subject.name} {gaps.AMONG_INTEGERS}")


def _cast(rows: Rows, columns: Any, subject: Subject, values: Array, dtype: DType) -> Array:
    result, bad = checked_cast(values, dtype)
    if values.dtype.kind == "f" and not is_float(dtype):
        bad |= np.abs(values) > gaps.EXACT_IN_FLOAT64  # parsing may have rounded these
    if bad.any():
        raise _refuse(rows, columns, int(bad.argmax()), subject, f"a value that {dtype} holds")
    if subject.if_rounded:
        warn_of_rounding(rows.file.notes, rows.file.name, subject.name, values, result, subject.if_rounded)
    return result


def booleans(rows: Rows, column: int, subject: Subject) -> Array | Strings:
    """A block with a gap gives labels, which makes labels of the whole column."""
    texts = rows.texts(column)
    valid = texts.matching("(?i:true|false)")
    values = np.diff(texts.offsets) == len("true")
    if valid.all():
        return values
    allowed = valid | texts.matching(MISSING)
    if not allowed.all():
        raise _refuse(rows, column, int(allowed.argmin()), subject, "true or false")
    rows.file.notes.note(rows.file.name, f"{subject.name} {gaps.AMONG_BOOLEANS}")
    return gaps.boolean_labels(values, ~valid)


def dates(rows: Rows, column: int, subject: Subject, unit: str, spelling: Spelling, missing: bool) -> Array:
    values, bad = parse_dates(rows.texts(column), unit, spelling, missing)
    if bad is not None:
        raise _refuse(rows, column, bad, subject, spelling.expected)
    if missing and (values == NO_DATE).any():
        rows.file.notes.note(rows.file.name, f"{subject.name} {gaps.AMONG_DATES}")
    return values


def vectors(rows: Rows, column: int, subject: Subject, kind: VectorType) -> Array:
    matrix, bad = parse_vectors(rows.texts(column), kind)
    if bad is not None:
        raise _refuse(rows, column, bad, subject, kind.expected)
    return matrix
