"""Blocks of regular lines, through `pyarrow.csv`. Regular means that it reads them just as `records` does."""

from __future__ import annotations

import codecs
import re
import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gformat._formats.arrow_arrays import as_numpy, from_numpy, plain
from gformat._formats.options import DOUBLE_COLON
from gformat._formats.text.records import FORMULA_START, Syntax, split
from gformat._runtime.arrays import Array

_NEWLINE, _RETURN, _SPACE, _QUOTE = b'\n\r "'
_COLONS_STAND_IN = "\x1f"  # Arrow takes delimiters of one byte
_KERNEL_WIDTHS = range(2, 5)  # each column needs room for the whole block

_Bytes = bytes | bytearray


def regular_columns(data: _Bytes, syntax: Syntax) -> tuple[list[Any], int] | None:
    """The columns, and the bytes that they take: all but a last record whose quote is open. None if irregular."""
    if _has_skipped_text(data, syntax):
        return None
    delimiter = syntax.delimiter
    used = len(data)
    has_quotes = syntax.quoting and b'"' in data and _may_open_a_field(np.frombuffer(data, np.uint8), delimiter)
    if has_quotes:
        used = _size_of_whole_records(np.frombuffer(data, np.uint8), ord(delimiter))
        if not used or (delimiter == " " and b"\t" in data):
            return None
        data = _without_formula_guards(data[:used], delimiter)
    elif delimiter == " ":
        data = _with_single_blanks(data)
    elif delimiter == DOUBLE_COLON:
        data = data.replace(DOUBLE_COLON.encode(), _COLONS_STAND_IN.encode())
        delimiter = _COLONS_STAND_IN
    if b"\r" in data and _has_lone_returns(np.frombuffer(data, np.uint8)):
        return None
    columns = _parse(data, delimiter, has_quotes)
    if len(columns) < syntax.width:
        return None
    if delimiter != " " and any(blank != delimiter and blank.encode() in data for blank in " \t"):
        trimmed = [pc.ascii_trim(column, " \t") for column in columns]
        if has_quotes and trimmed != columns:  # only unquoted fields lose their blanks
            return None
        columns = trimmed
    if delimiter == " " and not all(_is_filled(column).all() for column in columns):
        return None
    if any(_is_filled(column).any() for column in columns[syntax.width :]):
        return None
    return _without_empty_rows(columns[: syntax.width]), used


def _has_skipped_text(data: _Bytes, syntax: Syntax) -> bool:
    """Whether there may be a comment, a remark, the header again or a byte order mark."""
    for marker in map(str.encode, syntax.markers):
        if marker[:1] not in data:  # one byte is found much faster than a pattern
            continue
        if data[:256].lstrip().startswith(marker) or re.search(rb"\n[ \t]*" + re.escape(marker), data):
            return True
        if marker == b"#" and re.search(rb" #(?<=[-+.,/0-9] #)", data):
            return True
    return any(text and text[:1] in data and text in data for text in (syntax.header, codecs.BOM_UTF8))


def _may_open_a_field(text: Array, delimiter: str) -> bool:
    """A quote mark that follows other text, as in `12" disc`, is plain text."""
    for part in (text[: 1 << 12], text):  # in a file that quotes its fields, the start tells
        before = text[np.flatnonzero(part == _QUOTE) - 1]
        if ((before <= _SPACE) | (before == ord(delimiter))).any():
            return True
    return False


def _size_of_whole_records(text: Array, delimiter: int) -> int:
    """0 unless each quote mark opens a field, closes one, or is doubled within one."""
    quotes = np.flatnonzero(text == _QUOTE)
    is_boundary = np.zeros(256, bool)
    is_boundary[[delimiter, _QUOTE, _NEWLINE, _RETURN]] = True
    # The text ends with a line end, which index -1 gives for a quote at the very start.
    if not is_boundary[text[quotes[::2] - 1]].all() or not is_boundary[text[quotes[1::2] + 1]].all():
        return 0
    if len(quotes) % 2 == 0:
        return len(text)
    line_ends = np.flatnonzero(text == _NEWLINE)
    record_ends = line_ends[quotes.searchsorted(line_ends) % 2 == 0]
    return int(record_ends[-1]) + 1 if len(record_ends) else 0


def _without_formula_guards(data: _Bytes, delimiter: str) -> _Bytes:
    if b"'" not in data:
        return data
    return re.sub(rf"""\"'(?<![^\n{re.escape(delimiter)}]"')(?={FORMULA_START})""".encode(), b'"', data)


def _has_lone_returns(text: Array) -> bool:
    """Arrow takes them for line ends."""
    return bool(((text[:-1] == _RETURN) & (text[1:] != _NEWLINE)).any())


def _with_single_blanks(data: _Bytes) -> _Bytes:
    """One space between the fields, and none around them."""
    for blank in (b"\t", b"\r"):
        if blank in data:
            data = data.replace(blank, b" ")
    text = np.frombuffer(data, np.uint8)
    is_space = text <= _SPACE
    if not is_space[0] and not (is_space[1:] & is_space[:-1]).any():
        return data
    following = np.roll(text, -1)
    text = text[(text != _SPACE) | ((following != _SPACE) & (following != _NEWLINE))]
    return text[(text != _SPACE) | (np.roll(text, 1) != _NEWLINE)].tobytes()


def _parse(data: _Bytes, delimiter: str, has_quotes: bool) -> list[Any]:
    """Nothing unless all lines have as many fields as the first."""
    first_line = re.search(rb"[^\r\n]+", data)
    if first_line is None:
        return []
    names = [str(index) for index, _ in enumerate(split(first_line[0].decode("latin-1"), delimiter, has_quotes))]
    is_plain = not has_quotes and data.endswith(b"\n") and b"\r" not in data
    if is_plain and len(names) in _KERNEL_WIDTHS and "numba" in sys.modules:
        columns = _by_kernel(data, ord(delimiter), len(names))
        if columns:
            return columns
    read = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
    parse = csv.ParseOptions(delimiter=delimiter, quote_char=has_quotes and '"', newlines_in_values=has_quotes)
    convert = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        return [plain(column) for column in csv.read_csv(pa.BufferReader(data), read, parse, convert).columns]
    except pa.ArrowInvalid:
        return []


def _by_kernel(data: _Bytes, delimiter: int, width: int) -> list[Any]:
    from gformat._formats.text.field_kernels import split_fields

    text = np.concatenate([np.frombuffer(data, np.uint8), np.zeros(8, np.uint8)])
    offsets = np.empty((width, len(data) // width + 2), np.int32)
    offsets[:, 0] = 0
    columns = np.empty((width, len(text)), np.uint8)
    count = split_fields(text, len(data), delimiter, offsets, columns)
    if count < 0:
        return []
    return [
        pa.StringArray.from_buffers(
            count, pa.py_buffer(ends[: count + 1].copy()), pa.py_buffer(own[: ends[count]].copy())
        )
        for ends, own in zip(offsets, columns)
    ]


def _is_filled(column: Any) -> Array:
    return as_numpy(pc.binary_length(column)) > 0


def _without_empty_rows(columns: list[Any]) -> list[Any]:
    is_filled = np.zeros(len(columns[0]), bool)
    for column in columns:
        is_filled |= _is_filled(column)
        if is_filled.all():
            return columns
    return [column.filter(from_numpy(is_filled)) for column in columns]
