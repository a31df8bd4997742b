"""Works out from its first lines how a table was written: delimiter, title rows, header and each column's content."""

from __future__ import annotations

import csv
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gformat._formats.guess.cells import NUMBER, Row, is_number, kind_of, num_filled, usual_width
from gformat._formats.guess.headers import complete_header, has_header, without_titles
from gformat._formats.guess.roles import ColumnKind, names_both_ends
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import MAX_LINE_BYTES, Head, Line
from gformat._formats.text.rows import Syntax, TextRange, doubtful_comment

_log = logging.getLogger("gformat")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 1 << 16
_DELIMITERS = "\t|;, "


@dataclass(frozen=True)
class Dialect:
    rows: TextRange
    names: list[str] | None
    kinds: list[ColumnKind]
    sample: list[Row]

    def values(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.sample]

    def time_unit(self, column: int) -> str:
        return "ns" if any(re.search(r"\.\d{7}", value) for value in self.values(column)) else "us"

    def with_numbers_in(self, columns: Iterable[int], options: ReadOptions) -> TextRange:
        """The rows, with the decimal mark that some columns use."""
        marks = {".": "..,", ",": ",,.", None: ""}[options.decimal] or self._decimal_marks(list(columns))
        return replace(self.rows, syntax=replace(self.rows.syntax, decimal=marks))

    def _decimal_marks(self, columns: list[int]) -> str:
        cells = [(line, row[i]) for line, row in self.sample for i in columns if NUMBER.fullmatch(row[i])]
        commas = [(line, cell) for line, cell in cells if "," in cell]
        if not commas:
            european = self.rows.syntax.delimiter == ";" and not any("." in cell for _, cell in cells)
            return ".," if european else ".."
        for _, cell in commas:
            if "." in cell or cell.count(",") > 1:
                return ",,." if cell.count(",") == 1 and cell.rfind(",") > cell.rfind(".") else "..,"
        if (
            all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas)
            and self.rows.syntax.delimiter != ";"
        ):
            line, cell = commas[0]
            message = f"the comma in {cell!r} may mark decimals or thousands; pass --decimal , or --decimal ."
            raise self.rows.file.error(line.number, message)
        _log.info("%s: read commas as decimal marks", self.rows.file.name)
        return ",,"


def _split(text: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        cells = re.findall(r'"(?:[^"]|"")*"(?![^ \t])|[^ \t]+', re.sub(r"(?<=\S)[ \t]+#(?: .*)?$", "", text))
        return [
            cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells
        ]
    if '"' not in text or len(text) > csv.field_size_limit() or "\0" in text:
        cells = text.split(delimiter)
    else:
        cells = next(csv.reader([re.sub(r"[\r\n]", " ", text)], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip(" \t\r") for cell in [*cells[:-1], re.sub(r"^([\d.,+-]+) #.*", r"\1", cells[-1])]]


def _sample(head: Head, comments: str) -> tuple[list[Line], list[Line]]:
    """The first records, and the comments before them. A record whose quote spans lines is joined."""
    markers = tuple(marker * (1 + (marker == "/")) for marker in comments)
    records: list[Line] = []
    leading, size, lines = [], 0, iter(head.lines)
    for line in lines:
        if line.text.lstrip(" \t").startswith(markers):
            leading += [line] * (not records)
            continue
        while line.text.count('"') % 2 and re.search(r'(?:^|[\t|;,]) *"(?:[^"]|"")*$', line.text[-4096:]):
            if (more := next(lines, None)) is None or len(line.text) > 4096:
                break
            line = Line(line.number, line.start, more.end, f"{line.text}\n{more.text}")
        if line.end - line.start > MAX_LINE_BYTES:
            raise head.file.too_long(line.number)
        if line.text.strip('"\r' + _DELIMITERS):
            records.append(line)
            size += len(line.text)
        if len(records) >= _SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(records) > 8):
            break
    return records, leading


def _choose_delimiter(texts: list[str]) -> str:
    split = {delimiter: [_split(text, delimiter) for text in texts] for delimiter in _DELIMITERS}
    shares = {}
    for delimiter, rows in split.items():
        width, count = usual_width([cells for cells in rows if len(cells) > 1] or [[]])
        shares[delimiter] = count if width > 1 else 0
    best = max(shares.values())
    # A title row can have as many words as the table has fields, so blanks must win by a clear margin.
    close = [d for d in _DELIMITERS if shares[d] == best or (best == shares[" "] and 2 * shares[d] >= best)]
    chosen = max(close, key=lambda delimiter: shares[delimiter] if delimiter != " " else 0)
    if not best:
        return ","

    def mostly(delimiter: str, test: Callable[[list[str]], bool]) -> bool:
        return delimiter in close and sum(map(test, split[delimiter])) >= max(best - 1, best * 0.9, 1)

    if chosen in "|;" and mostly(",", lambda cells: len(cells) > 2 and is_number(cells[0]) and is_number(cells[1])):
        return ","
    if chosen == "\t" and mostly(" ", lambda cells: all(map(is_number, cells))):
        return (
            "\t" if all(" " not in text.strip() for text in texts[len(texts) // 2 :]) and shares["\t"] == best else " "
        )
    if chosen == "," and mostly(
        " ", lambda cells: len(cells) > 2 and all(i > 1 and is_number(c) for i, c in enumerate(cells) if "," in c)
    ):
        return " "
    return chosen


def sniff(head: Head, options: ReadOptions, id_columns: int, wanted: Iterable[object] = ()) -> Dialect:
    """`id_columns` says how many of the first columns usually hold ids, and `wanted` which columns the user named."""
    comments = "#%/" if options.comment is None else "" if options.comment == "none" else options.comment
    lines, leading = _sample(head, comments)
    delimiter = options.delimiter
    if lines and (hint := re.fullmatch(r'(?i)"?sep=([^"])"?', lines[0].text)):  # Excel's note to itself
        delimiter, lines = delimiter or hint[1], lines[1:]
    if not lines:
        return Dialect(
            TextRange(head.file, Syntax(max(id_columns, 1), delimiter or " ", comments), head.end), None, [], []
        )
    delimiter = delimiter or _choose_delimiter([line.text for line in lines])
    named = [name.casefold() for name in wanted if isinstance(name, str) and not name.isdigit() and name != "none"]
    rows = [(line, _split(line.text, delimiter)) for line in lines]
    complete_header(rows, delimiter)
    rows = without_titles(head, rows, id_columns, named)
    if options.header and rows[0][0] is not lines[0] and all(map(is_number, rows[0][1])):
        raise head.file.error(lines[0].number, f"this header does not fit the {len(rows[0][1])} fields of the rows")
    first, cells = rows[0]
    headed = has_header(head, rows, id_columns, named, options.header)
    names = cells if headed else None
    body = rows[headed:]
    if (
        names
        and body
        and len(names) + 1 == usual_width([row for _, row in body])[0]
        and num_filled(body[0][1]) > len(names)
        and delimiter == " "
        and first.text.startswith('"')
    ):  # R leaves out the name of its row names
        names = cells = ["", *names]
    width = max(
        [num_filled(cells), *(min(num_filled(row), len(cells)) for _, row in body), min(id_columns, len(cells))]
    )
    if names is None and leading and options.header is None:
        described = _split(leading[-1].text.lstrip(comments + " \t"), delimiter)
        described = described if len(described) == width else leading[-1].text.lstrip(comments).split()
        names = described if len(described) == width and names_both_ends(described) else None
    if headed:
        head.shards.names = cells
    elif names is None and head.shards.names and len(head.shards.names) == len(cells):
        names, width = head.shards.names, max(width, num_filled(head.shards.names))
        _log.info("%s has no header, so it has the columns of the shard before", head.file.name)
    sample = [(line, row[:width]) for line, row in body if len(row) >= width]
    kinds = [kind_of([row[column] for _, row in sample]) for column in range(width)]
    doubt = options.comment is None and id_columns > 0 and kinds[0] in ("text", "mixed")
    for line in leading if doubt and not headed else ():
        marked = re.match(r"\s*(.)(?!\1)\S", line.text) and len(_split(line.text, delimiter)) == width
        if marked and not (names and line is leading[-1]):
            raise head.file.error(line.number, doubtful_comment(line.text[:80]))
    syntax = Syntax(width, delimiter, comments, doubt, first.text.encode() if headed else b"")
    return Dialect(
        TextRange(head.file, syntax, first.end if headed else first.start), names and names[:width], kinds, sample
    )
