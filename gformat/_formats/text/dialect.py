"""Works out from its first lines how a table was written: delimiter, title rows, header and each column's content."""

from __future__ import annotations

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gformat._formats.options import ReadOptions
from gformat._formats.roles import ColumnKind, names_both_ends, sounds_like_a_name
from gformat._formats.text.files import MAX_LINE_BYTES, Head, Line
from gformat._formats.text.rows import Syntax, TextRange, doubtful_comment
from gformat._formats.text.values import DATE, MISSING, NOT_FINITE

_log = logging.getLogger("gformat")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS, _MAX_TITLES, _MIN_CODES = 200, 1 << 16, 20, 16
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*[.,]?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_DELIMITERS = "\t|;, "
Row = tuple[Line, list[str]]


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
        cells = [(line, row[i]) for line, row in self.sample for i in columns if _NUMBER.fullmatch(row[i])]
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


def _filled(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def kind_of(cells: Sequence[str]) -> ColumnKind:
    present = [cell for cell in cells if not re.fullmatch(MISSING, cell)]
    if not present:
        return "text" if any(cells) else "empty"
    for kind, pattern in (("integer", r"[+-]?\d+"), ("date", DATE), ("bool", "(?i:true|false)")):
        if all(re.fullmatch(pattern, cell, re.ASCII) for cell in present):
            return kind  # type: ignore[return-value]
    numeric = sum(1 for cell in present if is_number(cell) or re.fullmatch(NOT_FINITE, cell))
    return "number" if numeric == len(present) else "mixed" if 2 * numeric >= len(present) else "text"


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


def _usual_width(rows: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it. A tie goes to the first with more than one."""
    return max(Counter(map(len, rows)).items(), key=lambda item: (item[1], item[0] > 1))


def _choose_delimiter(texts: list[str]) -> str:
    split = {delimiter: [_split(text, delimiter) for text in texts] for delimiter in _DELIMITERS}
    shares = {}
    for delimiter, rows in split.items():
        width, count = _usual_width([cells for cells in rows if len(cells) > 1] or [[]])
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
    rows = _without_titles(head, [(line, _split(line.text, delimiter)) for line in lines], id_columns, named)
    first, cells = rows[0]
    has_header = options.header if options.header is not None else _is_header(head, rows, id_columns, named)
    names = cells if has_header else None
    body = rows[has_header:]
    if (
        names
        and body
        and len(names) + 1 == _usual_width([row for _, row in body])[0]
        and _filled(body[0][1]) > len(names)
        and delimiter == " "
        and first.text.startswith('"')
    ):  # R leaves out the name of its row names
        names = cells = ["", *names]
    width = max([_filled(cells), *(min(_filled(row), len(cells)) for _, row in body), min(id_columns, len(cells))])
    sample = [(line, row[:width]) for line, row in body if len(row) >= width]
    kinds = [kind_of([row[column] for _, row in sample]) for column in range(width)]
    if names is None and leading and options.header is None:
        described = _split(leading[-1].text.lstrip(comments + " \t"), delimiter)
        described = described if len(described) == width else leading[-1].text.lstrip(comments).split()
        names = described if len(described) == width and names_both_ends(described) else None
    doubt = options.comment is None and id_columns > 0 and kinds[0] in ("text", "mixed")
    for line in leading if doubt and not has_header else ():
        marked = re.match(r"\s*(.)(?!\1)\S", line.text) and len(_split(line.text, delimiter)) == width
        if marked and not (names and line is leading[-1]):
            raise head.file.error(line.number, doubtful_comment(line.text[:80]))
    syntax = Syntax(width, delimiter, comments, doubt, first.text.encode() if has_header else b"")
    return Dialect(
        TextRange(head.file, syntax, first.end if has_header else first.start), names and names[:width], kinds, sample
    )


def _without_titles(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> list[Row]:
    """Drops leading lines that are clearly neither a row nor the header."""
    width = _usual_width([cells[: _filled(cells)] for _, cells in rows])[0]
    start = next((i for i, (_, cells) in enumerate(rows[:_MAX_TITLES]) if _names_columns(cells, named)), None)
    if start is None:
        start = next(i for i, (_, cells) in enumerate(rows) if _filled(cells) == width)
        numeric = any(is_number(cells[0]) for _, cells in rows[start : start + 2])
        apart = start and rows[start][0].number > rows[start - 1][0].number + 1
        if not (numeric or apart or all(" " in cells[0] and _filled(cells) == 1 for _, cells in rows[:start])):
            return rows
    if start > _MAX_TITLES or any(_could_be_row(cells, width, id_columns) for _, cells in rows[:start]):
        return rows
    for line, _ in rows[:start]:
        _log.info("%s: skipped line %d as a title: %r", head.file.name, line.number, line.text[:60])
    return rows[start:]


def _could_be_row(cells: list[str], width: int, id_columns: int) -> bool:
    filled = [cell for cell in cells if cell]
    return all(map(is_number, filled[:2])) or (
        len(cells) == width and len(filled) >= max(id_columns, 2) and is_number(cells[0])
    )


def _names_columns(cells: list[str], named: list[str]) -> bool:
    folded = {cell.casefold() for cell in cells}
    return bool(named and folded.issuperset(named)) or names_both_ends(cells)


def _is_header(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> bool:
    (line, cells), body = rows[0], [cells for _, cells in rows[1:] if len(cells) >= _filled(rows[0][1])]
    filled = [cell for cell in cells if cell]
    if named and _names_columns(cells, named):
        return True
    if (
        not cells[0]
        and len(cells) > 2
        and [row[0] for row in body[:3]] in (["0", "1", "2"][: len(body)], ["1", "2", "3"])
    ):
        return bool(body)  # a data frame's index has no name
    if (
        id_columns < 2
        and len(cells) > 2
        and not is_number(cells[0])
        and cells[1:] == list(map(str, range(len(cells) - 1)))
    ):
        return True
    if any(is_number(cell) or re.fullmatch(DATE, cell) for cell in filled):
        return False
    others = [row for row in body if row != cells]
    recurring = {cell for row in others for cell in row[: max(id_columns, 1)]}.intersection(cells[:id_columns])
    kinds = [kind_of([row[i] for row in others]) for i in range(_filled(cells))]
    typed = [
        kind in ("integer", "number", "date", "bool") and kind_of([cell]) == "text" and not re.fullmatch(MISSING, cell)
        for kind, cell in zip(kinds, cells)
    ]
    if names_both_ends(cells) and (not recurring or any(typed) or (cells[:2] == ["src", "dst"] and len(recurring) < 2)):
        return True
    if recurring:
        if names_both_ends(cells):
            _log.warning(
                "%s: took %r for an edge, as its ids recur (--header if it is not)", head.file.name, line.text[:60]
            )
        return False
    worded = len(filled) >= id_columns and all(map(sounds_like_a_name, filled[: max(id_columns, 1)]))
    if any(typed) or worded or _words_over_codes(cells[:id_columns], others):
        _log.info(
            "%s: took line %d for a header: %r (--no-header if it is not)", head.file.name, line.number, line.text[:60]
        )
        return True
    _log.info("%s: took line %d for a row: %r (--header if it is not)", head.file.name, line.number, line.text[:60])
    return False


def _words_over_codes(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether cells without a digit stand over ids that all have one, such as `P0451` or a UUID."""
    has_digit = re.compile(r"\d").search
    ids = [cell for row in rows for cell in row[: len(cells)]]
    return len(ids) >= _MIN_CODES and all(cells) and not any(map(has_digit, cells)) and all(map(has_digit, ids))
