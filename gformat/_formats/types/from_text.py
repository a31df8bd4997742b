"""Parses cells of text to Arrow's own types, with a null for a missing value. `from_arrow` takes them from there."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import as_numpy, first_failing, from_bytes, from_numpy
from gformat._formats.dates import ISO, ZONED, parse_dates
from gformat._formats.guess.cells import (
    BRACKETS,
    NOT_FINITE,
    NULL_WORDS,
    SEPARATORS,
    SPACED_NUMBER,
    THOUSANDS_SPACE,
    WHOLE_FLOAT,
)
from gformat._formats.types.column import EXACT_IN_FLOAT64, Cells, NumberMarks
from gformat._runtime.arrays import Array

_MAX_ID_DIGITS = 18  # so that every value fits int64
_PLUS, _POINT, _ZERO, _NINE = b"+.09"


def parse(texts: Any, cells: Cells) -> Any:
    """Categories, and ids that are no integers, stay text."""
    column = cells.column
    if column.kind in ("id", "key", "category", "binary", "bytes"):
        return _ids(texts, cells) if column.written_ids else texts
    if not column.is_required:
        texts = _with_nulls(texts)
    return {"number": _numbers, "date": _dates, "vector": _vectors}.get(column.kind, _booleans)(texts, cells)


def _bytes_of(texts: Any) -> Array:
    """Those of all cells. They tell at little cost which steps a batch needs."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.zeros(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32 if texts.type == pa.string() else np.int64, texts.offset + len(texts) + 1)
    return np.frombuffer(data, np.uint8)[bounds[texts.offset] : bounds[-1]]


def _matches(texts: Any, pattern: str) -> Any:
    return pc.match_substring_regex(texts, rf"\A(?:{pattern})\z")


def _with_nulls(texts: Any) -> Any:
    if _bytes_of(texts).max(initial=0) <= _NINE and as_numpy(pc.binary_length(texts)).all():
        return texts
    words = from_bytes([word.encode() for word in NULL_WORDS]).cast(texts.type)
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), words), pa.nulls(len(texts), texts.type), texts)


def _converted(convert: Callable[[Any], Any], texts: Any, refusal: Callable[[int], Exception]) -> Any:
    try:
        return convert(texts)
    except pa.ArrowInvalid:
        raise refusal(first_failing(convert, texts)) from None


def _ids(texts: Any, cells: Cells) -> Any:
    if cells.column.written_ids == "floats":
        return _ids_from_floats(texts, cells)
    data = _bytes_of(texts)
    if not len(data) or data.min() < _ZERO or data.max() > _NINE:
        if cells.column.written_ids == "digits" and _PLUS in data:
            _refuse_rounded_ids(texts, cells)
        return texts
    sizes = as_numpy(pc.binary_length(texts))
    if sizes.min() < 1 or sizes.max() > _MAX_ID_DIGITS:
        return texts
    has_leading_zero = as_numpy(pc.starts_with(texts, "0")) & (sizes > 1)
    return texts if has_leading_zero.any() else texts.cast(pa.int64())


def _refuse_rounded_ids(texts: Any, cells: Cells) -> None:
    is_rounded = as_numpy(_matches(texts, r"\d(?:[.,]\d{1,14})?[Ee]\+\d\d").fill_null(False))
    if is_rounded.any():
        row = int(is_rounded.argmax())
        problem = f"is {cells.text(row)!r}, as a spreadsheet rounds long ids, which merges their nodes"
        raise cells.error(row, f"{problem}; export the ids again as text, or pass --ids text to take them as written")


def _ids_from_floats(texts: Any, cells: Cells) -> Any:
    is_valid = as_numpy(_matches(texts, rf"-?\d+|{WHOLE_FLOAT}"))
    if is_valid.all():
        floats = as_numpy(texts.cast(pa.float64()))
        is_valid = (np.abs(floats) < EXACT_IN_FLOAT64) & (floats == np.floor(floats))
        if is_valid.all():
            return from_numpy(floats.astype(np.int64))
    advice = "--ids text takes ids as they are written"
    raise cells.refusal(int(is_valid.argmin()), "whole and below 2^53, since it is written as a float", advice)


def _numbers(texts: Any, cells: Cells) -> Any:
    """int64 where all are integers that it holds, and else float64."""

    def refusal(item: int) -> Exception:
        has_marks = re.fullmatch(r"[+-]?[\d.,]*\d[.,]\d[\d.,]*", cells.text(item))
        return cells.refusal(item, "a number", "say which mark is the decimal one with --decimal" if has_marks else "")

    texts = _with_plain_marks(texts, cells.column.marks)
    data = _bytes_of(texts)
    has_letters = data.max(initial=0) > _NINE
    if not has_letters and not (data == _POINT).any():
        try:
            unsigned = pc.replace_substring_regex(texts, r"\A\+(\d)", r"\1") if (data == _PLUS).any() else texts
            return unsigned.cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    numbers = _converted(partial(pc.cast, target_type=pa.float64()), texts, refusal)
    infinite = np.flatnonzero(np.isinf(as_numpy(numbers)))
    if len(infinite):
        spelled_out = _matches(texts.take(from_numpy(infinite)), NOT_FINITE).fill_null(True)
        overflows = infinite[~as_numpy(spelled_out)]
        if len(overflows):
            raise cells.refusal(int(overflows[0]), "within the range of float64")
    return numbers


def _with_plain_marks(texts: Any, marks: NumberMarks) -> Any:
    """With a point for decimals, and nothing between thousands. A mark where none belongs stays, and so is refused."""
    data = _bytes_of(texts)
    if data.min(initial=_ZERO) < _PLUS or data.max(initial=0) > 127:
        texts = pc.if_else(
            _matches(texts, SPACED_NUMBER), pc.replace_substring_regex(texts, THOUSANDS_SPACE, ""), texts
        )
    if marks.thousands:
        is_grouped = _matches(texts, rf"[+-]?\d+(?:[{marks.thousands}]\d{{3}})+(?:[{marks.decimal}]\d*)?(?:[eE].*)?")
        refused = pc.replace_substring(texts, marks.thousands, "?")
        texts = pc.if_else(is_grouped, pc.replace_substring(texts, marks.thousands, ""), refused)
    if marks.decimal == ",":
        texts = pc.replace_substring(texts, ".", "?")
    if "," in marks.decimal:
        texts = pc.replace_substring(texts, ",", ".")
    return texts


def _booleans(texts: Any, cells: Cells) -> Any:
    words = pc.index_in(pc.ascii_lower(texts), from_bytes([b"false", b"true"]).cast(texts.type))
    if words.null_count > texts.null_count:
        raise cells.refusal(int(as_numpy(pc.and_(words.is_null(), texts.is_valid())).argmax()), "true or false")
    return words.cast(pa.bool_())


def _dates(texts: Any, cells: Cells) -> Any:
    column = cells.column
    expected = f"a date like {column.time_format}"
    if column.time_format == ISO:
        expected = "an ISO date, such as 2024-01-31 or 2024-01-31T09:30:00Z"
    refusal = partial(cells.refusal, expected=f"{expected}, unless --time-format names another spelling")
    stamps = _converted(partial(parse_dates, time_format=column.time_format, unit=column.time_unit), texts, refusal)
    if not column.time_zone:
        return stamps
    refusal = partial(cells.refusal, expected=f"a time that exists in a known zone, here {column.time_zone}")
    local = pc.if_else(pc.match_substring_regex(texts, ZONED), None, stamps)
    in_zone = partial(pc.assume_timezone, timezone=column.time_zone, ambiguous="earliest")  # as Neo4j has it
    return pc.coalesce(_converted(in_zone, local, refusal).cast(stamps.type), stamps)


def _vectors(texts: Any, cells: Cells) -> Any:
    """Such as `[0.1, 0.2]` or `0.1 0.2`."""
    length, dtype = cells.column.length, cells.column.dtype
    item_type = pa.int64() if dtype is not None and dtype.kind == "i" else pa.float64()

    def convert(texts: Any) -> Any:
        for separator in SEPARATORS:
            texts = pc.replace_substring(texts, separator, " ")
        lists = pc.ascii_split_whitespace(pc.ascii_trim(texts, BRACKETS + " \t\r\n"))
        if (as_numpy(pc.list_value_length(lists).drop_null()) != length).any():
            raise pa.ArrowInvalid("a vector has another length")
        return lists.cast(pa.list_(item_type))

    expected = f"a vector of {length} numbers that {dtype} holds, as in the first rows"
    advice = f"--column-type {shlex.quote(cells.column.names[0])}=list allows any length"
    return _converted(convert, texts, partial(cells.refusal, expected=expected, advice=advice))
