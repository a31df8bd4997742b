"""Works out from its first rows how a table was written: titles, header, width, decimal mark and each column's kind."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gformat._formats import notes
from gformat._formats.guess.cells import THOUSANDS_GAP, ColumnKind, is_number, kind_of, num_filled, usual_width
from gformat._formats.guess.headers import commented_header, complete_header, has_header, without_titles
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.sample import Row, Sample
from gformat._formats.options import ReadOptions
from gformat._formats.text.rows import NumberMarks, Syntax, TextRange, doubtful_comment

_POINT = NumberMarks(".")
_COMMA = NumberMarks(",")
_EITHER = NumberMarks(".,")
_ENGLISH = NumberMarks(".", thousands=",")
_GERMAN = NumberMarks(",", thousands=".")


@dataclass(frozen=True)
class Dialect:
    rows: TextRange
    names: list[str] | None
    kinds: list[ColumnKind]
    sample: list[Row]  # without the header

    def values(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.sample]

    def outline(self) -> Outline:
        return Outline(self.rows.file.name, self.names, self.kinds, self.values, is_text=True)

    def with_advice(self, advice: str) -> Dialect:
        return replace(self, rows=replace(self.rows, syntax=replace(self.rows.syntax, advice=advice)))

    def description(self) -> str:
        header = "with a header" if self.names else "without a header"
        return f"delimited text in {self.rows.file.encoding}, {header}"

    def settings(self) -> list[str]:
        syntax = self.rows.syntax
        delimiter = {"\t": "tab", " ": "space"}.get(syntax.delimiter, syntax.delimiter)
        if self.names and not syntax.header:  # the names are from a comment, or from another shard
            return ["--delimiter", delimiter]
        return ["--delimiter", delimiter, "--header" if self.names else "--no-header"]

    def is_quoted(self, column: int) -> bool:
        """Whether a column's first cell is in quotes."""
        if not self.sample or not self.rows.syntax.quoting:
            return False
        line, cells = self.sample[0]
        return f'"{cells[column]}"' in line.text

    def with_numbers_in(self, columns: Iterable[int], options: ReadOptions) -> TextRange:
        """The rows, with the decimal mark that some columns use."""
        if options.decimal:
            marks = {".": _ENGLISH, ",": _GERMAN}[options.decimal]
        else:
            marks = self._number_marks(list(columns))
        return replace(self.rows, syntax=replace(self.rows.syntax, marks=marks))

    def _number_marks(self, columns: list[int]) -> NumberMarks:
        cells = [(row.line, re.sub(THOUSANDS_GAP, "", row.cells[column])) for row in self.sample for column in columns]
        numbers = [(line, cell) for line, cell in cells if is_number(cell)]
        with_commas = [(line, cell) for line, cell in numbers if "," in cell]
        has_semicolons = self.rows.syntax.delimiter == ";"  # as spreadsheets write where the comma marks decimals
        if not with_commas:
            has_points = any("." in cell for _, cell in numbers)
            return _EITHER if has_semicolons and not has_points else _POINT
        for _, cell in with_commas:
            if cell.count(",") > 1:
                return _ENGLISH
            if "." in cell:
                return _GERMAN if cell.rfind(",") > cell.rfind(".") else _ENGLISH
        may_be_thousands = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for _, cell in with_commas)
        if may_be_thousands and not has_semicolons:
            line, cell = with_commas[0]
            message = f"the comma in {cell!r} may mark decimals or thousands; pass --decimal , or --decimal ."
            raise self.rows.file.error(line.number, message)
        notes.note(self.rows.file.name, "read commas as decimal marks")
        return _COMMA


def sniff(sample: Sample, options: ReadOptions, id_columns: int, wanted: Iterable[object] = ()) -> Dialect:
    """`id_columns` says how many of the first columns usually hold ids, and `wanted` which columns the user named."""
    head = sample.head
    syntax = Syntax(max(id_columns, 1), sample.delimiter, sample.comments, quoting=sample.quoting)
    if not sample.rows:
        return Dialect(TextRange(head.file, syntax, head.end), None, [], [])
    named = [name.casefold() for name in wanted if isinstance(name, str) and not name.isdigit() and name != "none"]
    complete_header(sample.rows, sample.delimiter)
    rows = without_titles(head, sample.rows, id_columns, named)
    first = rows[0]
    if options.header and first is not sample.rows[0] and all(map(is_number, first.cells)):
        message = f"this header does not fit the {len(first.cells)} fields of the rows"
        raise head.file.error(sample.rows[0].line.number, message)

    in_comment = None
    if options.header is not False:
        in_comment = commented_header(sample, first, id_columns, named, bool(options.header))
    headed = has_header(head, rows, id_columns, named, False if in_comment and options.header else options.header)
    if headed:
        body = rows[1:]
        names = _with_row_names(first, body, sample.delimiter)
        width = _width(names, body, id_columns)
        head.shards.names = names
    else:
        body = rows
        width = _width(first.cells, body, id_columns)
        names = in_comment or _names_of_earlier_shard(sample, first)
        width = max(width, num_filled(names))
        names = names and [*names, *[""] * (width - len(names))]

    body = [Row(line, cells[:width]) for line, cells in body if len(cells) >= width]
    kinds = [kind_of([row.cells[column] for row in body]) for column in range(width)]
    syntax = replace(syntax, width=width)
    if options.comment is None and id_columns > 0 and kinds[0] in ("text", "mixed"):
        syntax = replace(syntax, doubt_comments=True)
        if not headed:
            _refuse_doubtful_comments(sample, width, has_header=in_comment is not None)
    if headed:
        text = TextRange(head.file, replace(syntax, header=first.line.text.encode()), first.line.end)
    else:
        text = TextRange(head.file, syntax, first.line.start)
    return Dialect(text, names[:width] or None, kinds, body)


def _with_row_names(header: Row, body: list[Row], delimiter: str) -> list[str]:
    """R quotes its names, and leaves out that of its column of row names."""
    names = header.cells
    if not body or delimiter != " " or not header.line.text.startswith('"'):
        return names
    width, _ = usual_width([row.cells for row in body])
    if width == len(names) + 1 and num_filled(body[0].cells) > len(names):
        return ["", *names]
    return names


def _width(first: list[str], body: list[Row], id_columns: int) -> int:
    """The fields of the first row, without those at the end that every row leaves empty."""
    filled = max((num_filled(row.cells) for row in body), default=0)
    return min(max(num_filled(first), filled, id_columns), len(first))


def _names_of_earlier_shard(sample: Sample, first: Row) -> list[str]:
    names = sample.head.shards.names
    if not names or len(names) != len(first.cells):
        return []
    notes.note(sample.head.file.name, "there is no header, so the columns are those of the shard before")
    return names


def _refuse_doubtful_comments(sample: Sample, width: int, has_header: bool) -> None:
    """Where ids are text, a line like `#a,#b` may be a row."""
    comments = sample.leading[:-1] if has_header else sample.leading
    for line in comments:
        if re.match(r"\s*(.)(?!\1)\S", line.text) and len(sample.split(line.text)) == width:
            raise sample.head.file.error(line.number, doubtful_comment(line.text[:80]))
