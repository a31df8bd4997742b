"""Works out from its first rows how a table was written: titles, header, width and each column's kind."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gformat._formats import notes
from gformat._formats.guess.cells import ColumnKind, is_number, kind_of, num_filled, usual_width
from gformat._formats.guess.headers import commented_header, complete_header, has_header, without_titles
from gformat._formats.guess.sample import Row, Sample
from gformat._formats.options import ReadOptions
from gformat._formats.text.records import Syntax, doubtful_comment, may_be_row
from gformat._formats.text.rows import TextRange


@dataclass(frozen=True)
class Dialect:
    rows: TextRange
    names: list[str] | None
    kinds: list[ColumnKind]
    sample: list[Row]  # without the header

    def with_advice(self, advice: str) -> Dialect:
        return replace(self, rows=replace(self.rows, syntax=replace(self.rows.syntax, advice=advice)))

    def settings(self) -> list[str]:
        syntax = self.rows.syntax
        delimiter = {"\t": "tab", " ": "space"}.get(syntax.delimiter, syntax.delimiter)
        if self.names and not syntax.header:  # the names are from a comment, or from another shard
            return ["--delimiter", delimiter]
        return ["--delimiter", delimiter, "--header" if self.names else "--no-header"]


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
        head.check_utf8(first.line)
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

    # Some writers leave off the empty fields at the end of a row of data.
    optional = width // 2 if headed and id_columns < 2 and sample.delimiter != " " else 0
    body = [Row(line, [*cells, *[""] * optional][:width]) for line, cells in body if len(cells) + optional >= width]
    kinds = [kind_of([row.cells[column] for row in body]) for column in range(width)]
    syntax = replace(syntax, width=width, optional=optional)
    if options.comment is None and id_columns > 0 and kinds[0] in ("text", "mixed"):
        syntax = replace(syntax, doubt_comments=True)
        if not headed:
            _refuse_doubtful_comments(sample, syntax, has_header=in_comment is not None)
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


def _refuse_doubtful_comments(sample: Sample, syntax: Syntax, has_header: bool) -> None:
    """Where ids are text, a line like `#a,#b` may be a row."""
    comments = sample.leading[:-1] if has_header else sample.leading
    for line in comments:
        if may_be_row(line.text, syntax):
            raise sample.head.file.error(line.number, doubtful_comment(line.text[:80]))
