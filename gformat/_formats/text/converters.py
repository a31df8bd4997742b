"""Chooses how to read a column of delimited text, from a sample of its cells."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from gformat._formats.guess.cells import is_number
from gformat._formats.guess.dialect import Dialect
from gformat._formats.text import values
from gformat._formats.text.rows import Rows
from gformat._store.strings import DECIMAL

_log = logging.getLogger("gformat")
Converter = Callable[[Rows], Any]


def id_converters(dialect: Dialect, *columns: int) -> list[Converter]:
    """One way for all the columns, so that an id is the same in each."""
    cells = [cell for column in columns for cell in dialect.values(column) if not re.fullmatch(DECIMAL, cell)]
    floats = cells and all(re.fullmatch(values.WHOLE_FLOAT, cell) and float(cell).is_integer() for cell in cells)
    return [partial(values.ids_from_floats if floats else values.ids, column=column) for column in columns]


def column_converter(dialect: Dialect, column: int, name: str) -> tuple[Converter, str]:
    """How to read a column of data, and the unit of its values where they are dates."""
    kind, what = dialect.kinds[column], "the time" if name == "time" else f"the column {name!r}"
    cells = dialect.values(column)
    if kind == "date" or (
        name == "time" and any(re.search(r"\d[-/:]\d|\d\.\d+\.\d|\d \w", cell) for cell in cells[:1])
    ):
        unit = dialect.time_unit(column)
        return partial(values.dates, column=column, what=what, unit=unit), unit
    codes = any(  # such as postcodes and hashes, which no dtype would give back
        re.fullmatch(r"0\d+", cell) or (cell.isdecimal() and (len(cell), cell) >= (19, str(2**63))) for cell in cells
    )
    if name == "time" or kind == "number" or (kind == "integer" and not codes):
        return partial(values.numbers, columns=column, what=what, missing=name != "time"), ""
    if kind == "bool" and all(cell.lower() in ("true", "false") for cell in cells):
        return partial(values.booleans, column=column, what=what), ""
    words = [cell for cell in cells if not re.fullmatch(values.MISSING, cell) and not is_number(cell)]
    if kind == "mixed" and 0 < 2 * len(words) <= len(cells):
        _log.warning("%s is mostly numbers, but is stored as labels, since it has %r", what, words[0][:60])
    return partial(Rows.texts, columns=column), ""
