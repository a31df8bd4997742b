"""The first records of a text file, cut into cells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gformat._formats.guess.delimiters import DELIMITERS, choose_delimiter, split
from gformat._formats.options import DOUBLE_COLON, ReadOptions
from gformat._formats.text.files import MAX_LINE_BYTES, Head, Line
from gformat._formats.text.records import comment_markers

_ROWS = 200
_CHARACTERS = 1 << 16


class Row(NamedTuple):
    line: Line
    cells: list[str]


@dataclass(frozen=True)
class Sample:
    head: Head
    rows: list[Row]
    leading: list[Line]  # the comments before the first row
    delimiter: str
    comments: str  # the characters that start one
    quoting: bool

    def split(self, text: str) -> list[str]:
        return split(text, self.delimiter, self.quoting)


def take_sample(head: Head, options: ReadOptions) -> Sample:
    comments = _comment_characters(options)
    quoting = options.quoting is not False
    lines, leading = _records(head, comments, quoting)
    delimiter = options.delimiter
    if lines and excel_delimiter(lines[0].text):
        delimiter = delimiter or excel_delimiter(lines[0].text)
        lines = lines[1:]
    if delimiter is None:
        delimiter = choose_delimiter([line.text for line in lines], quoting) if lines else " "
    if delimiter == DOUBLE_COLON:
        quoting = False  # such files use it so as to need no quotes
    rows = [Row(line, split(line.text, delimiter, quoting)) for line in lines]
    return Sample(head, rows, leading, delimiter, comments, quoting)


def excel_delimiter(first_line: str) -> str | None:
    """That of a note such as `sep=;`, which Excel writes to itself."""
    found = re.fullmatch(r'(?i)"?sep=([^"])"?', first_line)
    return found[1] if found else None


def _comment_characters(options: ReadOptions) -> str:
    if options.comment is None:
        return "#%/"
    return "" if options.comment == "none" else options.comment


def _records(head: Head, comments: str, quoting: bool) -> tuple[list[Line], list[Line]]:
    """The first records, and the comments before them."""
    markers = comment_markers(comments)
    records: list[Line] = []
    leading = []
    size = 0
    lines = head.lines()
    for line in lines:
        if line.text.lstrip(" \t").startswith(markers):
            if not records:
                leading.append(line)
            continue
        if quoting:
            line, is_closed = _with_quote_closed(line, lines)
            if not is_closed and not head.whole and len(records) > 1:
                break
        if line.end - line.start > MAX_LINE_BYTES:
            raise head.file.too_long(line.number)
        if line.text.strip('"\r' + DELIMITERS):
            records.append(line)
            size += len(line.text)
        if len(records) >= _ROWS or (size > _CHARACTERS and len(records) > 8):
            break
    return records, leading


def ends_in_quote(text: str) -> bool:
    if not text.count('"') % 2:
        return False
    before, _, _ = text.replace('""', "").rpartition('"')
    return before.rstrip(" ")[-1:] in "\t|;,"


def _with_quote_closed(line: Line, following: Iterator[Line]) -> tuple[Line, bool]:
    """The record that starts in a line, and whether it ends within the lines at hand."""
    if not ends_in_quote(line.text):
        return line, True
    texts = [line.text]
    end = line.end
    for more in following:
        texts.append(more.text)
        end = more.end
        if more.text.count('"') % 2 or end - line.start > MAX_LINE_BYTES:
            return Line(line.number, line.start, end, "\n".join(texts)), True
    return Line(line.number, line.start, end, "\n".join(texts)), False
