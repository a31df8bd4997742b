"""Tells titles and a header from the rows of a table.

`id_columns` is how many of the first columns usually hold ids, and `named` has the columns that the user named.
"""

from __future__ import annotations

import re

from gformat._formats import notes
from gformat._formats.guess.cells import DATE, is_integer, is_number, kind_of, num_filled, present, usual_width
from gformat._formats.guess.declared import read_declarations
from gformat._formats.guess.names import names_endpoints, names_nodes, sounds_like_a_name
from gformat._formats.guess.sample import Row, Sample
from gformat._formats.text.files import Head, Line
from gformat.errors import InputError

MAX_TITLES = 20
_MIN_CODES = 40
_HAS_DIGIT = re.compile(r"\d").search


def complete_header(rows: list[Row], delimiter: str) -> None:
    """Gives a first line the names that some writers leave out."""
    (first, names), *body = rows
    widths = {len(row.cells) for row in body}
    if len(widths) != 1:
        return
    lacking = widths.pop() - len(names)
    if delimiter == " ":  # all that shows of an empty first name is a blank before the line
        if lacking == 1 and re.match(r" \S", first.text) and all(row.line.text[:1].isdigit() for row in body):
            names.insert(0, "")
    elif lacking > 0 and len(names) > 2 and "feature" in names[-1].lower():  # JODIE has one name for them all
        names[-1:] = [f"features_{number}" for number in range(lacking + 1)]


def without_titles(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> list[Row]:
    """Drops leading lines that are clearly neither a row nor the header."""
    width, _ = usual_width([row.cells[: num_filled(row.cells)] for row in rows])
    start = next((index for index, row in enumerate(rows[:MAX_TITLES]) if _names_columns(row.cells, named)), None)
    if start is None:
        start = _first_full_row(rows, width)
        if not _stand_apart(rows, start):
            return rows
    titles = rows[:start]
    if start > MAX_TITLES or any(_could_be_row(row.cells, width, id_columns) for row in titles):
        return rows
    note_titles(head, [row.line for row in titles])
    return rows[start:]


def note_titles(head: Head, lines: list[Line], advice: str = "") -> None:
    for line in lines:
        message = f"skipped line {line.number} as a title: {line.text[:60]!r}{advice}"
        notes.note(head.file.name, message, f"title {line.number}")


def _first_full_row(rows: list[Row], width: int) -> int:
    fields, _ = usual_width([row.cells for row in rows])  # more than `width` where most rows end in empty cells
    for index, (_, cells) in enumerate(rows):
        filled = num_filled(cells)
        if filled == width or (len(cells) == fields and filled > width):
            return index
    return 0


def _stand_apart(rows: list[Row], start: int) -> bool:
    """Whether the rows before `start` are words over numbers, have an empty line below, or are phrases."""
    if any(is_number(row.cells[0]) for row in rows[start : start + 2]):
        return True
    if start > 0 and rows[start].line.number > rows[start - 1].line.number + 1:
        return True
    return all(" " in row.cells[0] and num_filled(row.cells) == 1 for row in rows[:start])


def _could_be_row(cells: list[str], width: int, id_columns: int) -> bool:
    filled = [cell for cell in cells if cell]
    if all(map(is_number, filled[:2])):
        return True
    return len(cells) == width and len(filled) >= max(id_columns, 2) and is_number(cells[0])


def _names_columns(cells: list[str], named: list[str]) -> bool:
    return _has_all(cells, named) or names_endpoints(cells) or read_declarations(cells).says_anything


def _has_all(cells: list[str], named: list[str]) -> bool:
    return bool(named) and {cell.casefold() for cell in cells}.issuperset(named)


def commented_header(sample: Sample, first: Row, id_columns: int, named: list[str], asked: bool) -> list[str] | None:
    """The names in the comment above the first row, as in `#user,item`, if they are clearly the header."""
    if not sample.leading:
        return None
    text = sample.leading[-1].text.lstrip(sample.comments + " \t")
    widths = (len(first.cells), num_filled(first.cells))
    names = sample.split(text)
    if len(names) not in widths:
        names = text.split()
    if len(names) not in widths or _names_columns(first.cells, named):
        return None
    if _names_columns(names, named):
        return names
    if id_columns == 1 and sounds_like_a_name(names[0]) and not sounds_like_a_name(first.cells[0]):
        return names
    is_glued = re.match(r"\s*.\w", sample.leading[-1].text) is not None
    has_delimiter = sample.delimiter != " " and sample.delimiter in text and not any(map(is_number, names))
    if is_glued and has_delimiter and id_columns > 1 and not any(name in first.cells for name in names):
        over_values = _words_over_values(names, [row.cells for row in sample.rows if len(row.cells) >= len(names)])
        if over_values or all(map(names_nodes, names[:2])):
            return names
    if asked and (any(map(is_number, first.cells)) or (is_glued and all(map(sounds_like_a_name, names[:2])))):
        return names
    return None


def has_header(head: Head, rows: list[Row], id_columns: int, named: list[str], asked: bool | None) -> bool:
    """Whether the first row is a header. It notes the answer for the input's other shards."""
    line, cells = rows[0]
    shards = head.shards
    is_known = tuple(cells) in shards.headers
    found = asked
    if found is None:
        found = is_known or _is_header(head, rows, id_columns, named)
    elif found and shards.names and not is_known and any(map(is_number, cells)):
        message = f"{line.text[:60]!r} is not the header of the shards before; if only the first has one, leave out"
        raise head.file.error(line.number, f"{message} --header")
    if found:
        shards.headers.add(tuple(cells))
    else:
        shards.first_rows.add(tuple(cells))
    return found


def _is_header(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> bool:
    line, cells = rows[0]
    body = [row.cells for row in rows[1:] if len(row.cells) >= num_filled(cells)]
    filled = [cell for cell in cells if cell]
    if (named and _names_columns(cells, named)) or read_declarations(cells).says_anything:
        return True
    if _is_from_frame(cells, body, id_columns):
        return _guessed(head, line)
    if id_columns > 1 and cells == [str(number) for number in range(len(cells))]:  # as pandas numbers its columns
        _doubt_unless_recurring(head, line, [*cells[:2], str(len(cells))])
    if any(is_number(cell) or re.fullmatch(DATE, cell) for cell in filled):
        return False
    others = [row for row in body if row != cells]
    ids = {cell for row in others for cell in row[: max(id_columns, 1)]}
    recurring = ids.intersection(cells[:id_columns])
    over_values = _words_over_values(cells, others)
    if names_endpoints(cells):
        is_export = cells[:2] == ["src", "dst"] and len(recurring) < 2
        if not recurring or over_values or is_export:
            return True
        raise _doubt(head, line)
    if recurring:
        return False
    usual_words = len(filled) >= id_columns and all(map(sounds_like_a_name, filled[: max(id_columns, 1)]))
    if over_values or usual_words or _words_over_codes(cells[:id_columns], others):
        return _guessed(head, line)
    are_words = all(re.fullmatch(r"(?:[^\W\d]|[ .()-])+", cell) for cell in cells[:id_columns])
    have_one_length = len(set(map(len, ids.union(cells[:id_columns]) - {""}))) == 1  # as the codes of airports do
    if id_columns > 1 and are_words and not have_one_length:
        _doubt_unless_recurring(head, line, cells[:id_columns])
    return False


def _doubt_unless_recurring(head: Head, line: Line, ids: list[str]) -> None:
    """A first line whose ids no other line has may be a header, unless the shards before had none."""
    rest = head.data[line.end - head.start :]
    if rest.strip() and not head.shards.first_rows:
        patterns = (rb"(?<![\w.])%s(?!\w)" % re.escape(cell.encode()) for cell in ids)
        if not any(re.search(pattern, rest) for pattern in patterns):
            head.shards.doubt = head.shards.doubt or _doubt(head, line)


def _doubt(head: Head, line: Line) -> InputError:
    message = f"{line.text[:60]!r} may name the columns or be an edge; pass --header or --no-header"
    return head.file.error(line.number, message)


def _is_from_frame(cells: list[str], body: list[list[str]], id_columns: int) -> bool:
    """A data frame's index has no name, and its columns have numbers where nobody named them."""
    counting = [str(number) for number in range(len(cells))]
    counts_after_index = cells[1:] == counting[:-1]
    is_numbered_table = counts_after_index and id_columns < 2 and len(cells) > 2
    if len(cells) < 2 or not body:
        return is_numbered_table and not is_number(cells[0])
    index = [row[0] for row in body]
    if cells == counting:  # over integers it may be a row
        return not any(map(is_integer, index))
    if not cells[0] and len(cells) > 2 and index[:3] in (["0", "1", "2"][: len(body)], ["1", "2", "3"]):
        return True
    if is_numbered_table:
        return not is_number(cells[0])
    if cells[0] or not id_columns or len(set(index)) < len(index):
        return False
    are_names = counts_after_index or not any(map(is_number, cells[1:]))
    has_index = id_columns == 1 or (len(cells) > 2 and all(map(str.isdigit, index)))
    return are_names and has_index


def _words_over_values(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether some word stands over a column of numbers, dates or booleans."""
    for column in range(num_filled(cells)):
        is_word = present([cells[column]]) and kind_of([cells[column]]) == "text"
        if is_word and kind_of([row[column] for row in rows]) in ("integer", "number", "date", "bool"):
            return True
    return False


def _words_over_codes(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether cells without a digit stand over ids that all have one, such as `P0451` or a UUID."""
    ids = [cell for row in rows for cell in row[: len(cells)]]
    return len(ids) >= _MIN_CODES and all(cells) and not any(map(_HAS_DIGIT, cells)) and all(map(_HAS_DIGIT, ids))


def _guessed(head: Head, line: Line) -> bool:
    notes.note(head.file.name, f"took line {line.number} for a header: {line.text[:60]!r} (--no-header if it is not)")
    return True
