"""How an adjacency list or a matrix was written: its delimiter, its titles and its names."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from gformat._formats.guess.cells import NUMERIC, is_integer, is_number, kind_of, num_filled, present
from gformat._formats.guess.delimiters import DELIMITERS, split
from gformat._formats.guess.headers import MAX_TITLES, note_titles
from gformat._formats.guess.sample import Row, Sample, excel_delimiter, take_sample
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head, Line
from gformat._formats.text.records import Syntax
from gformat._formats.text.rows import TextRange
from gformat.errors import InputError

WHOLE_ID = r"(-?\d+)\.0"
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class ListLayout:
    first: Line | None  # the first line that lists a node
    delimiter: str = " "
    comment_pattern: str = ""
    has_colons: bool = False  # after the first id, as in `a: b c`
    quoting: bool = True
    has_whole_floats: bool = False  # as pandas writes integers in a column with nulls


def list_layout(head: Head, options: ReadOptions) -> ListLayout:
    comments = {None: "#%", "none": ""}.get(options.comment, options.comment or "")
    lines = [line for line in islice(head.filled(comments), _SAMPLE_LINES) if line.text.strip('"' + DELIMITERS)]
    delimiter = options.delimiter
    if lines and excel_delimiter(lines[0].text):
        delimiter = delimiter or excel_delimiter(lines[0].text)
        lines = lines[1:]
    if not lines:
        return ListLayout(None)
    delimiter = delimiter or _list_delimiter([line.text for line in lines[len(lines) // 2 :]])
    has_colons = all(re.match(r"\s*[^\s:]+:(?:\s|$)", line.text) for line in lines[len(lines) // 2 :])
    lines = _after_list_titles(head, lines, delimiter, options)
    comment_pattern = rf"(?:\A\s*[{re.escape(comments)}]|\s#\s).*" if comments else ""
    cells = [cell for line in lines for cell in split(line.text, delimiter) if cell and not is_integer(cell)]
    has_whole_floats = bool(cells) and options.ids != "text" and all(re.fullmatch(WHOLE_ID, cell) for cell in cells)
    quoting = options.quoting is not False
    return ListLayout(next(iter(lines), None), delimiter, comment_pattern, has_colons, quoting, has_whole_floats)


def _list_delimiter(texts: list[str]) -> str:
    """The one that is in the most lines. A tab beside blanks among integers is one more blank."""
    counts = Counter({delimiter: sum(delimiter in text.strip() for text in texts) for delimiter in DELIMITERS})
    best = max(DELIMITERS, key=counts.__getitem__)
    if not counts[best] or (best == "\t" and all(re.fullmatch(r"[\d\s]*", text) for text in texts)):
        return " "
    return best


def _after_list_titles(head: Head, lines: list[Line], delimiter: str, options: ReadOptions) -> list[Line]:
    """Any word may be an id, so titles show only over ids that are all numbers, or by an empty line below."""
    rows = [[cell.rstrip(":") for cell in split(line.text, delimiter) if cell] for line in lines]
    worded = [index for index, cells in enumerate(rows) if not all(map(is_number, cells))]
    count = 0
    if options.header is not False and worded == list(range(len(worded))) and len(worded) < len(rows):
        has_ids = any(is_number(cell) for index in worded for cell in rows[index][:1])
        count = 0 if has_ids or len(worded) > MAX_TITLES else len(worded)
    elif options.header is not False:
        count = _titles_before_empty_line(lines, rows)
    if options.header:
        count = max(count, 1)
    note_titles(head, lines[:count], " (--no-header if not)")
    return lines[count:]


def _titles_before_empty_line(lines: list[Line], rows: list[list[str]]) -> int:
    """The lines before the only empty one, if none of their words comes again."""
    breaks = [index for index in range(1, len(lines)) if lines[index].number > lines[index - 1].number + 1]
    if len(breaks) != 1 or breaks[0] > min(MAX_TITLES, len(lines) // 2):
        return 0
    (count,) = breaks
    later = {cell for cells in rows[count:] for cell in cells}
    return count if all(later.isdisjoint(cells) for cells in rows[:count]) else 0


@dataclass(frozen=True)
class MatrixLayout:
    rows: TextRange
    names: list[str] | None  # of all fields
    name_column: int | None  # the field that has the names of the rows
    sample: list[list[str]]


def matrix_layout(head: Head, options: ReadOptions) -> MatrixLayout:
    sample = take_sample(head, options)
    if not sample.rows:
        raise InputError(f"{head.file.name} is empty")
    rows = _after_matrix_titles(sample)
    first = rows[0]
    has_header = _has_names(first.cells, rows[1:]) if options.header is None else options.header
    body = rows[1:] if has_header else rows
    if not body:
        raise InputError(f"{head.file.name} has names, but no rows")
    fields = max(num_filled(row.cells) for row in rows)
    if len(body) == len(body[0].cells):  # a last column that is all empty counts only if it makes the matrix square
        fields = max(fields, len(body))
    complete = [row.cells for row in body if len(row.cells) >= fields]

    def has_words(column: int) -> bool:
        return kind_of([cells[column] for cells in complete]) in ("text", "mixed", "date")

    names = None
    name_column = 0 if has_words(0) else None
    if has_header:
        names = [*first.cells, ""][:fields]
        if num_filled(names) == fields - 1 and (has_words(0) or not has_words(fields - 1)):
            names = ["", *names[:-1]]  # R leaves out the corner
        if names.count("") == 1:
            name_column = names.index("")
        elif _names_rows(names[1:], body):
            name_column = 0
        of_entries = [name for column, name in enumerate(names) if column != name_column]
        _check_names(head, first, of_entries, fields - (name_column is not None))
    elif name_column is not None and not options.bipartite:
        raise InputError(f"{head.file.name} names its rows, but not its columns; add a header, or pass --bipartite")
    syntax = Syntax(fields, sample.delimiter, sample.comments, quoting=sample.quoting)
    return MatrixLayout(TextRange(head.file, syntax, body[0].line.start), names, name_column, complete)


def _after_matrix_titles(sample: Sample) -> list[Row]:
    """Titles have words, and fill less than the first row of numbers does."""
    rows = sample.rows
    start = next((index for index, row in enumerate(rows[:MAX_TITLES]) if _has_entries(row.cells)), 0)
    fields = len(rows[start].cells)
    if start and not _is_title(rows[start - 1], rows[start], fields):
        start -= 1  # the names
    note_titles(sample.head, [row.line for row in rows[:start]])
    return rows[start:]


def _has_entries(cells: list[str]) -> bool:
    entries = present(cells[1:])
    are_numbers = not entries or kind_of(entries) in (*NUMERIC, "mixed")
    return are_numbers and (bool(entries) or is_number(cells[0])) and 2 * len(entries) + 2 >= len(cells)


def _is_title(row: Row, following: Row, fields: int) -> bool:
    is_apart = following.line.number > row.line.number + 1 and is_number(following.cells[0] or "0")
    return is_apart or not fields - 2 <= num_filled(row.cells) <= fields or num_filled(row.cells) < 2


def _has_names(cells: list[str], body: list[Row]) -> bool:
    if present(cells[1:]) and kind_of(cells[1:]) not in NUMERIC and not is_number(cells[0]):
        return True
    return not is_number(cells[0]) and _names_rows(cells[1 : num_filled(cells)], body)


def _names_rows(names: list[str], body: list[Row]) -> bool:
    """Whether the first cells of the rows are different ones of these names."""
    firsts = {row.cells[0] for row in body}
    return len(firsts) == len(body) > 0 and len(set(names)) == len(names) and firsts <= set(names)


def _check_names(head: Head, header: Row, names: list[str], width: int) -> None:
    head.check_utf8(header.line)
    if len(names) != width or not all(names) or len(set(names)) < width:
        message = f"the header must name each of the {width} columns once, but is {header.line.text[:60]!r}"
        raise head.file.error(header.line.number, message)
