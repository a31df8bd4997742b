"""Gives each column of delimited text the function that reads it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from gformat._formats import gaps
from gformat._formats.guess.cell_types import ids_are_floats, note_quoted_digits, text_column_type
from gformat._formats.guess.dialect import Dialect
from gformat._formats.guess.outline import Outline
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.rows import Rows

Converter = Callable[[Rows], Any]


class DataConverter(NamedTuple):
    convert: Converter
    time_unit: str = ""
    has_numbers: bool = False  # so its cells tell the decimal mark


def id_converters(dialect: Dialect, columns: list[int], options: ReadOptions) -> list[Converter]:
    """One way for all the columns, so that an id is the same in each."""
    read = values.ids_from_floats if ids_are_floats(dialect, columns, options) else values.ids
    if len(columns) > 1 and all(map(dialect.is_quoted, columns)):
        cells = [cell for column in columns for cell in dialect.values(column)]
        note_quoted_digits(dialect.rows.file.name, cells, options)
    return [partial(read, column=column) for column in columns]


def data_converter(table: Outline, column: int, name: str, options: ReadOptions) -> DataConverter:
    is_time = name == "time"
    subject = values.Subject(f"the column {name!r}", gaps.way_out(table.data_name(column)))
    if is_time:
        subject = values.Subject("the time", subject.way_out)
    found = text_column_type(table, column, name, options)
    if found.spelling:
        dates = partial(values.dates, subject=subject, unit=found.unit, spelling=found.spelling, missing=not is_time)
        return DataConverter(partial(dates, column=column), found.unit)
    if found.vector:
        return DataConverter(partial(values.vectors, column=column, subject=subject, kind=found.vector))
    if found.kind == "number":
        numbers = partial(values.numbers, columns=column, subject=subject, missing=not is_time)
        return DataConverter(numbers, has_numbers=True)
    if found.kind == "bool":
        return DataConverter(partial(values.booleans, column=column, subject=subject))
    return DataConverter(partial(Rows.texts, columns=column))
