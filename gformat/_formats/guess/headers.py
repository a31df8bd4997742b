"""Tells titles and a header from the rows of a table."""

from __future__ import annotations

import logging
import re

from gformat._formats.guess.cells import Row, is_number, kind_of, num_filled, usual_width
from gformat._formats.guess.roles import names_both_ends, names_nodes, sounds_like_a_name
from gformat._formats.text.files import Head, Line
from gformat._formats.text.values import DATE, MISSING

_log = logging.getLogger("gformat")
_MAX_TITLES, _MIN_CODES = 20, 40


def complete_header(rows: list[Row], delimiter: str) -> None:
    """Gives a first line the names that some writers leave out."""
    (first, names), *body = rows
    if len(widths := {len(cells) for _, cells in body}) != 1:
        return
    lacking = widths.pop() - len(names)
    if delimiter == " ":  # all that shows of an empty first name is a blank before the line
        if lacking == 1 and re.match(r" \S", first.text) and all(line.text[:1].isdigit() for line, _ in body):
            names.insert(0, "")
    elif lacking > 1 and len(names) > 2 and (names_both_ends(names) or all(map(names_nodes, names[:2]))):
        names[-1:] = [f"{names[-1]}_{number}" for number in range(lacking + 1)]  # one name for all the features


def without_titles(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> list[Row]:
    """Drops leading lines that are clearly neither a row nor the header."""
    width = usual_width([cells[: num_filled(cells)] for _, cells in rows])[0]
    start = next((i for i, (_, cells) in enumerate(rows[:_MAX_TITLES]) if _names_columns(cells, named)), None)
    if start is None:
        fields = usual_width([cells for _, cells in rows])[0]  # more than `width` where most rows end in empty cells
        start = next(
            i
            for i, (_, cells) in enumerate(rows)
            if num_filled(cells) == width or (len(cells) == fields and num_filled(cells) > width)
        )
        numeric = any(is_number(cells[0]) for _, cells in rows[start : start + 2])
        apart = start and rows[start][0].number > rows[start - 1][0].number + 1
        if not (numeric or apart or all(" " in cells[0] and num_filled(cells) == 1 for _, cells in rows[:start])):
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


def has_header(head: Head, rows: list[Row], id_columns: int, named: list[str], asked: bool | None) -> bool:
    """Whether the first row is a header. It notes the answer for the input's other shards."""
    (line, cells), shards = rows[0], head.shards
    first = tuple(cells)
    if asked is None:
        found = first in shards.headers or _is_header(head, rows, id_columns, named)
    elif (found := asked) and shards.names and first not in shards.headers and not names_both_ends(cells):
        _log.warning(
            "%s: took %r for a header, as asked, but the shards before have another; if only the first shard has one, "
            "leave out --header",
            head.file.name,
            line.text[:60],
        )
    (shards.headers if found else shards.first_rows).add(first)
    return found


def _is_from_frame(cells: list[str], body: list[list[str]], id_columns: int) -> bool:
    """A data frame's index has no name, and its columns have numbers where nobody named them."""
    index = [row[0] for row in body]
    counting = [str(number) for number in range(len(cells))]
    if len(cells) < 2 or not body:
        return id_columns < 2 and len(cells) > 2 and not is_number(cells[0]) and cells[1:] == counting[:-1]
    if cells == counting:  # over integers it may be a row
        return not any(re.fullmatch(r"[+-]?\d+", cell) for cell in index)
    if not cells[0] and len(cells) > 2 and index[:3] in (["0", "1", "2"][: len(body)], ["1", "2", "3"]):
        return True
    if cells[1:] == counting[:-1] and id_columns < 2 and len(cells) > 2:
        return not is_number(cells[0])
    names = cells[1:] == counting[:-1] or not any(map(is_number, cells[1:]))
    numbered = id_columns == 1 or (len(cells) > 2 and all(map(str.isdigit, index)))
    return not cells[0] and id_columns > 0 and names and numbered and len(set(index)) == len(index)


def _is_header(head: Head, rows: list[Row], id_columns: int, named: list[str]) -> bool:
    (line, cells), body = rows[0], [cells for _, cells in rows[1:] if len(cells) >= num_filled(rows[0][1])]
    filled = [cell for cell in cells if cell]
    if named and _names_columns(cells, named):
        return True
    if _is_from_frame(cells, body, id_columns):
        return _guessed(head, line, header=True)
    if any(is_number(cell) or re.fullmatch(DATE, cell) for cell in filled):
        return False
    others = [row for row in body if row != cells]
    recurring = {cell for row in others for cell in row[: max(id_columns, 1)]}.intersection(cells[:id_columns])
    kinds = [kind_of([row[i] for row in others]) for i in range(num_filled(cells))]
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
    return _guessed(head, line, any(typed) or worded or _words_over_codes(cells[:id_columns], others))


def _guessed(head: Head, line: Line, header: bool) -> bool:
    what, option = ("header", "--no-header") if header else ("row", "--header")
    _log.info(
        "%s: took line %d for a %s: %r (%s if it is not)", head.file.name, line.number, what, line.text[:60], option
    )
    return header


def _words_over_codes(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether cells without a digit stand over ids that all have one, such as `P0451` or a UUID."""
    has_digit = re.compile(r"\d").search
    ids = [cell for row in rows for cell in row[: len(cells)]]
    return len(ids) >= _MIN_CODES and all(cells) and not any(map(has_digit, cells)) and all(map(has_digit, ids))
