"""What a column of text stands for: numbers, booleans, dates, vectors or labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from gformat._formats import gaps, notes
from gformat._formats.dates import ISO, Spelling
from gformat._formats.guess.cells import (
    ColumnKind,
    are_codes,
    are_whole_floats,
    is_number,
    kind_of,
    may_be_pairs,
    present,
    vector_type,
)
from gformat._formats.guess.dates import asked_spelling, time_spelling, time_unit, warn_of_dates
from gformat._formats.guess.dialect import Dialect
from gformat._formats.guess.outline import Outline
from gformat._formats.options import ReadOptions
from gformat._formats.vectors import VectorType
from gformat._store.strings import DECIMAL

_DATE_LIKE = re.compile(r"\d[-/:]\d|\d\.\d+\.\d|\d[ -][A-Za-z]|[A-Za-z] \d")
_IS_DECIMAL = re.compile(DECIMAL).fullmatch


class CellType(NamedTuple):
    kind: ColumnKind
    spelling: Spelling | None = None  # of dates
    unit: str = ""
    vector: VectorType | None = None


_LABELS = CellType("text")
_NUMBERS = CellType("number")


def text_column_type(table: Outline, column: int, name: str, options: ReadOptions) -> CellType:
    """For a column of delimited text, which has no type but what its header declares."""
    cells = table.sample(column)
    kind = table.kinds[column]
    declared = table.declared.types.get(column)
    if name == "time":
        if kind == "date" or asked_spelling(cells, options) or (cells and _DATE_LIKE.search(cells[0])):
            return _dates(time_spelling(table.file, cells, options), cells)
        return _NUMBERS
    if declared == "number":
        return _NUMBERS
    if declared == "text":
        return _as_asked(cells, options) or _as_labels(table.file, name, cells)
    if kind == "date":
        return _dates(ISO, cells)
    if found := _as_asked(cells, options) or _as_vectors(table.file, name, cells):
        return found
    if kind == "bool":
        return _as_booleans(table.file, name, cells)
    if kind == "integer" and not are_codes(cells):
        return _NUMBERS
    if kind == "number":
        return _as_numbers(table.file, name, cells)
    _warn_of_few_words(table.file, name, cells, kind)
    return _as_labels(table.file, name, cells)


def string_column_type(table: Outline, column: int, name: str, options: ReadOptions, has_dates: bool) -> CellType:
    """For a column whose type is string. `has_dates` says that the format has a type for dates, and did not use it."""
    cells = table.sample(column)
    if name == "time":
        return CellType("date", time_spelling(table.file, cells, options), "us")
    if not has_dates and kind_of(cells) == "date":
        return _dates(ISO, cells)
    found = _as_asked(cells, options) or _as_vectors(table.file, name, cells)
    return found or _as_labels(table.file, name, cells)


def _dates(spelling: Spelling, cells: Sequence[str]) -> CellType:
    return CellType("date", spelling, time_unit(cells))


def _as_asked(cells: Sequence[str], options: ReadOptions) -> CellType | None:
    spelling = asked_spelling(cells, options)
    return _dates(spelling, cells) if spelling else None


def _as_vectors(file: str, name: str, cells: Sequence[str]) -> CellType | None:
    vector = vector_type(cells)
    if vector is None:
        return None
    notes.note(file, f"read each cell of {name!r} as a vector of {vector.length} numbers")
    return CellType("list", vector=vector)


def _as_booleans(file: str, name: str, cells: Sequence[str]) -> CellType:
    """With empty cells, the labels are spelled as in the file."""
    if "" not in cells:
        return CellType("bool")
    notes.note(file, f"the column {name!r} {gaps.AMONG_BOOLEANS}")
    return _LABELS


def _as_numbers(file: str, name: str, cells: Sequence[str]) -> CellType:
    if warn_of_dates(file, name, cells):  # such as 31.12.2023
        return _LABELS
    if may_be_pairs(cells):
        example = present(cells)[0]
        notes.warn(file, f"read {example!r} in {name!r} as one number; a vector of such numbers needs brackets")
    return _NUMBERS


def _as_labels(file: str, name: str, cells: Sequence[str]) -> CellType:
    warn_of_dates(file, name, cells)
    return _LABELS


def _warn_of_few_words(file: str, name: str, cells: Sequence[str], kind: ColumnKind) -> None:
    words = [cell for cell in present(cells) if not is_number(cell)]
    if kind == "mixed" and words:
        message = f"the column {name!r} is mostly numbers, but is stored as labels, since it has {words[0][:60]!r}"
        notes.warn(file, message, f"words in {name}")


def ids_are_floats(dialect: Dialect, columns: Sequence[int], options: ReadOptions) -> bool:
    """Whether ids are integers that were written as floats.

    A writer that leaves the header bare puts quotes around `"1.0"` to say that it is text. Others quote every cell.
    """
    others = [(row.line, row.cells[column]) for row in dialect.sample for column in columns]
    others = [(line, cell) for line, cell in others if not _IS_DECIMAL(cell)]
    if not others or options.ids == "text" or not are_whole_floats([cell for _, cell in others]):
        return False
    header = dialect.rows.syntax.header
    has_bare_header = bool(header) and b'"' not in header
    return not (has_bare_header and any(f'"{cell}"' in line.text for line, cell in others))


def note_quoted_digits(file: str, cells: Sequence[str], options: ReadOptions) -> None:
    if options.ids in (None, "auto") and all(map(_IS_DECIMAL, cells)):
        notes.note(file, "the ids are digits in quotes, and are read as integers; --ids text keeps them as text")
