"""The syntax of delimited text, as a plain reader of one record at a time.

It is by hand because `csv` and `pyarrow.csv` know neither comments nor runs of blanks, keep the blanks around a field,
and drop the quote marks of `"a"b` in silence. It reads the first rows, and the lines that the fast readers decline.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

QUOTING_ADVICE = "if quote marks are plain text in this file, pass --no-quoting"
# An apostrophe before this, at the start of a quoted field, only keeps a spreadsheet from seeing a formula.
FORMULA_START = r"'*[-=+@\t\r]"

_BOM = "\xef\xbb\xbf"  # in Latin-1; joined files have it in the middle
_FORMULA_GUARD = re.compile(rf"\A'(?={FORMULA_START})")
_NUMBER_AND_REMARK = re.compile(r"([-+.,/0-9]+) #.*")


@dataclass(frozen=True)
class Syntax:
    width: int  # fields per row
    delimiter: str = " "  # the blank stands for any run of blanks
    comments: str = "#%"  # the characters that start one; a slash stands for two
    doubt_comments: bool = False  # ids are text, so a line like `#a,#b` may be a row
    header: bytes = b""  # lines equal to this are skipped
    quoting: bool = True
    optional: int = 0  # the last fields, which a row may leave off
    advice: str = ""  # what else the file may be, for an error about a row

    @property
    def markers(self) -> tuple[str, ...]:
        return comment_markers(self.comments)

    def advised(self, message: str) -> str:
        return f"{message}; {self.advice}" if self.advice else message


class Record(NamedTuple):
    offset: int
    cells: list[str] | None  # None where a quote is still open at the end of the text


class BadRecordError(Exception):
    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


def comment_markers(comments: str) -> tuple[str, ...]:
    return tuple(marker.replace("/", "//") for marker in comments)


def split(line: str, delimiter: str, quoting: bool = True) -> list[str]:
    """The cells of one record. A quote that is not closed is plain text."""
    if quoting and '"' in line and (found := _split_quoted(line + "\n", 0, delimiter)):
        return found[0]
    if delimiter == " ":
        return re.findall(r"[^ \t\r]+", line)
    return [cell.strip(" \t\r") for cell in line.split(delimiter)]


@cache
def _field_pattern(delimiter: str) -> re.Pattern[str]:
    """Its groups are a quoted field, one whose quote stays open, a plain one, and what follows the field."""
    blanks = "[ \r]*" if delimiter == "\t" else "[ \t\r]*"
    separators = " \t\r" if delimiter == " " else re.escape(delimiter)
    inside = r'[^"]*(?:""[^"]*)*'
    return re.compile(rf'{blanks}(?:"({inside})"{blanks}|("{inside}\Z)|([^{separators}\n]*))([{separators}\n]|\Z)')


def _split_quoted(text: str, start: int, delimiter: str) -> tuple[list[str], int] | None:
    """The cells of the record at `start`, and the offset after it. None if the text ends inside a quote."""
    cells = []
    for field in _field_pattern(delimiter).finditer(text, start):
        quoted, unclosed, plain, after = field.groups()
        if unclosed:
            break
        if quoted is not None:
            cells.append(_FORMULA_GUARD.sub("", quoted.replace('""', '"')))
        elif plain or delimiter != " ":
            cells.append(plain.strip(" \t\r"))
        if after == "\n":
            return cells, field.end()
    return None


def without_remark(cell: str) -> str:
    """For the last cell of a line, if that is not in quotes: `7 # why` is `7`."""
    found = _NUMBER_AND_REMARK.fullmatch(cell) if "#" in cell else None
    return found[1] if found else cell


def records(data: bytes | bytearray, syntax: Syntax) -> Iterator[Record]:
    """The rows of some whole lines. Cells are in Latin-1, which gives any bytes back as they were."""
    text = data.decode("latin-1")
    header = syntax.header.decode("latin-1")
    markers = syntax.markers
    end = 0
    while end < len(text):
        start = end + len(_BOM) if text.startswith(_BOM, end) else end
        end = text.index("\n", start) + 1
        line = text[start:end].rstrip("\r\n")
        if line == header:
            continue
        if line.lstrip(" " if syntax.delimiter == "\t" else " \t").startswith(markers):
            if syntax.doubt_comments and may_be_row(line, syntax):
                raise BadRecordError(start, doubtful_comment(_shown(line)))
            continue
        if not syntax.quoting or '"' not in line:
            cells = split(line, syntax.delimiter, quoting=False)
        elif found := _split_quoted(text, start, syntax.delimiter):
            cells, end = found
            line = text[start:end].rstrip(" \t\r\n")
        else:
            yield Record(start, None)
            return
        if any(cells):
            yield Record(start, _fitted(cells, line, start, syntax))


def _fitted(cells: list[str], line: str, offset: int, syntax: Syntax) -> list[str]:
    """The cells of a row, without a remark or empty fields after them."""
    width = syntax.width
    if len(cells) != width:
        has_remark = syntax.delimiter == " " and len(cells) > width and cells[width].startswith(tuple(syntax.comments))
        if len(cells) + syntax.optional < width or (any(cells[width:]) and not has_remark):
            message = f"expected {width} fields, but found {len(cells)}: {_shown(line)!r}"
            raise BadRecordError(offset, syntax.advised(message + totals_remark(cells)))
        cells = [*cells, *[""] * syntax.optional][:width]
    if "#" in line and "#" in syntax.comments and f'"{cells[-1]}"' not in line:
        cells[-1] = without_remark(cells[-1])
    return cells


def totals_remark(cells: list[str]) -> str:
    """For an error about a row."""
    is_total = re.fullmatch(r"(?i)(?:grand |sub)?(?:total|sum)s?:?", next(filter(None, cells), ""))
    return " (if it is a row of totals, delete it)" if is_total else ""


def _shown(line: str) -> str:
    return line[:80].partition("\n")[0].encode("latin-1").decode(errors="replace")


def may_be_row(comment: str, syntax: Syntax) -> bool:
    """Whether a comment's marker is glued to a word, and the line has as many fields as a row."""
    is_glued = re.match(r"\s*(\S)(?!\1)\S", comment) is not None
    return is_glued and len(split(comment, syntax.delimiter, syntax.quoting)) == syntax.width


def doubtful_comment(line: str) -> str:
    marker = line.lstrip()[0]
    return f"{line!r} may be a comment or a row; pass --comment '{marker}' if it is a comment, and else --comment none"
