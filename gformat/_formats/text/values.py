"""Turns the fields of a block into ids, numbers, dates and booleans, or names the line where that fails."""

from __future__ import annotations

import logging
import re
from typing import Any

import numpy as np

from gformat._arrays import Array, DType, checked_cast, is_float
from gformat._formats.text.rows import Rows
from gformat._store.strings import Strings

DATE = r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d{1,9})?)?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
MISSING = r"(?i:na|n/a|null|none|#n/a|\\n)?"
NOT_FINITE = r"(?i:[+-]?(?:nan|inf|infinity))"
# As pandas and np.savetxt write integers held as floats. `1.000` may mark thousands, and `1.2E+11` is rounded.
WHOLE_FLOAT = r"-?(?:\d+\.(?:00?|0{4,})|\d\.\d{15,}e\+\d\d)"
_log = logging.getLogger("gformat")
_ZONED = r".*[T ]\d\d.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"


def _refuse(rows: Rows, columns: Any, item: int, what: str, expected: str) -> Exception:
    text = rows.texts(columns, np.array([item])).text(0)
    advice = ""
    if expected.endswith("number") and re.fullmatch(r"[+-]?[\d.,]*\d[.,]\d[\d.,]*", text):
        advice = "; say which mark is the decimal one with --decimal"
    found = repr(text[:60]) if text else "empty"
    return rows.error(item // np.size(columns), f"{what} must be {expected}, but is {found}{advice}")


def ids(rows: Rows, column: int) -> Array | Strings:
    from gformat._formats.text.kernels import parse_ids

    if rows.integers is not None:
        return rows.integers[column, : rows.count]
    numbers = np.empty(rows.count, np.int64)
    if parse_ids(*rows.fields(column), numbers):
        return numbers
    texts = rows.texts(column)
    if len(texts.data) and texts.data.min() < 32 and len(at := np.flatnonzero(texts.data == 0)):
        raise rows.error(
            int(texts.offsets.searchsorted(at[0], "right")) - 1, "an id holds a zero byte; is the file damaged?"
        )
    if (row := texts.first_invalid()) is not None:
        raise rows.error(row, f"{texts.text(row)!r} is not valid UTF-8; name the file's encoding with --encoding")
    return texts


def ids_from_floats(rows: Rows, column: int) -> Array:
    import pyarrow as pa

    texts = rows.texts(column)
    if (valid := texts.matching(rf"-?\d+|{WHOLE_FLOAT}")).all():
        floats = texts.to_arrow().cast(pa.float64()).to_numpy()
        if (valid := (np.abs(floats) < 2**53) & (floats == np.floor(floats))).all():
            return floats.astype(np.int64)
    raise _refuse(rows, column, int(valid.argmin()), "an id that is written as a float", "whole, and below 2^53")


def numbers(
    rows: Rows, columns: Any, what: str, dtype: DType | None = None, missing: bool = False, if_rounded: str = ""
) -> Array:
    """One column, or a list of them as a matrix. Without a dtype: int64 where all are integers, else float64.

    With `missing`, an empty field or `NA` is NaN. `if_rounded` is the advice for a warning of rounded integers.
    """
    if rows.integers is not None:
        values = rows.integers[columns, : rows.count].T.ravel().astype(np.int64)
    else:
        values = _parse(rows, columns, what, missing)
    if dtype is not None:
        exact, values = values, _cast(rows, columns, what, values, dtype)
        large = if_rounded and exact.dtype.kind == "i" and max(exact.max(initial=0), -exact.min(initial=0)) > 2**24
        if large and len(rounded := exact[exact != values]):
            _log.warning("%s: %s rounds %d in %s; %s", rows.file.name, dtype, rounded[0], what, if_rounded)
    return values.reshape(rows.count, *np.shape(columns))


def _parse(rows: Rows, columns: Any, what: str, missing: bool) -> Array:
    from gformat._formats.text import kernels

    text, starts, stops = rows.fields(columns)
    kinds, integers, floats = np.empty(len(starts), np.uint8), np.empty(len(starts), np.int64), np.empty(len(starts))
    marks = np.frombuffer(bytearray(rows.syntax.decimal.ljust(3, "\0").encode()), np.uint8)
    kernels.parse_numbers(text, starts, stops, marks, kinds, integers, floats)
    if not kinds.any():
        return integers
    if len(rest := np.flatnonzero(kinds >= kernels.HARD)):
        import pyarrow as pa
        import pyarrow.compute as pc

        texts = rows.texts(columns, rest)
        valid = kinds[rest] == kernels.HARD
        absent = np.zeros(len(rest), bool)
        if not valid.all():
            absent = texts.matching(MISSING) & missing
            if len(bad := np.flatnonzero(~(valid | absent | texts.matching(NOT_FINITE)))):
                raise _refuse(rows, columns, int(rest[bad[0]]), what, "a number")
        array = pc.if_else(pa.array(absent), "nan", texts.to_arrow())
        for mark, replacement in ((rows.syntax.decimal[2:], ""), (",", ".")):
            array = pc.replace_substring(array, mark, replacement) if mark and mark in rows.syntax.decimal else array
        floats[rest] = array.cast(pa.float64()).to_numpy()
        if len(bad := np.flatnonzero(valid & np.isinf(floats[rest]))):
            raise _refuse(rows, columns, int(rest[bad[0]]), what, "within the range of float64")
    return floats


def _cast(rows: Rows, columns: Any, what: str, values: Array, dtype: DType) -> Array:
    result, bad = checked_cast(values, dtype)
    if values.dtype.kind == "f" and not is_float(dtype):
        bad |= np.abs(values) > 2**53  # parsing may have rounded these
    if bad.any():
        advice = " (see --weight-dtype)" * (what == "the weight")
        raise _refuse(rows, columns, int(bad.argmax()), what, f"a value that {dtype} holds{advice}")
    return result


def node_numbers(rows: Rows, column: int, first: int, count: int) -> Array:
    """Ids that run from `first`, as numbers from 0."""
    values = rows.integers[column, : rows.count] if rows.integers is not None else _parse(rows, column, "an id", False)
    if len(values) and (
        values.dtype.kind == "f" or not first <= int(values.min()) <= int(values.max()) < first + count
    ):
        texts = rows.texts(column)
        row = int((~texts.matching(r"\+?\d+") | (values < first) | (values >= float(first + count))).argmax())
        raise rows.error(
            row, f"the id {texts.text(row)[:60]} is not a whole number from {first} to {first + count - 1}"
        )
    return values - first if first else values


def booleans(rows: Rows, column: int, what: str) -> Array:
    texts = rows.texts(column)
    if not (valid := texts.matching("(?i:true|false)")).all():
        raise _refuse(rows, column, int(valid.argmin()), what, "true or false")
    return np.diff(texts.offsets) == 4


def dates(rows: Rows, column: int, what: str, unit: str) -> Array:
    values, bad = parse_dates(rows.texts(column), unit)
    if bad is not None:
        raise _refuse(rows, column, bad, what, "an ISO date, such as 2024-01-31 or 2024-01-31T09:30:00Z")
    return values


def parse_dates(texts: Strings, unit: str) -> tuple[Array, int | None]:
    """Counts of `unit` since 1970, with UTC where a text has no zone, and the first text that is no date."""
    import pyarrow as pa
    import pyarrow.compute as pc

    values = np.zeros(len(texts), np.int64)
    if not (valid := texts.matching(DATE)).all():
        return values, int(valid.argmin())
    zoned = texts.matching(_ZONED)
    for zone, rows in (("UTC", np.flatnonzero(zoned)), (None, np.flatnonzero(~zoned))):
        array, kind = pc.replace_substring(texts.to_arrow().take(rows), "/", "-"), pa.timestamp(unit, zone)
        if zone:
            array = pc.replace_substring_regex(pc.replace_substring(array, "UTC", "Z"), " ([Z+-])", r"\1")
        try:
            values[rows] = array.cast(kind).cast(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            while len(rows) > 1:  # halves the range until the one that fails is left
                half = len(rows) // 2
                try:
                    array[:half].cast(kind)
                    array, rows = array[half:], rows[half:]
                except pa.ArrowInvalid:
                    array, rows = array[:half], rows[:half]
            return values, int(rows[0])
    return values, None
