"""Decides what each column is stored as.

The options come first, then the file that grows, then what the input declares, and last what its first rows look like.
"""

from __future__ import annotations

import json
import re
import shlex
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.batches import Part, Wanted
from gformat._formats.guess.cells import (
    NUMERIC,
    THOUSANDS_SPACE,
    are_codes,
    are_lists,
    are_whole_floats,
    is_integer,
    is_number,
    kind_of,
    may_be_pairs,
    present,
    rounds_in_float32,
    vector_type,
)
from gformat._formats.guess.dates import asked_spelling, data_spelling, time_spelling, time_unit
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.schema import Schema
from gformat._formats.types.column import Column, Kind, NumberMarks, excluding
from gformat._formats.types.values import values_of
from gformat._runtime.arrays import DType
from gformat._store.strings import DECIMAL
from gformat.errors import InputError

UNDIRECTED = "(?i:undirected)"

_DATE_LIKE = re.compile(r"\d[-/:]\d|\d\.\d+\.\d|\d[ -][A-Za-z]|[A-Za-z] \d")
_IS_DECIMAL = re.compile(DECIMAL).fullmatch
_COLUMNS_FOR_MARKS = 64  # that are searched for the decimal mark
_ROWS_PER_WORD = 50  # a column with more different words among its numbers holds codes, such as `737` and `CR2`
_ENGLISH = NumberMarks(".", thousands=",")
_GERMAN = NumberMarks(",", thousands=".")
_OWN_KINDS: dict[str, Kind] = {"date": "date", "bool": "bool", "text": "category", "empty": "category"}


def plain_column(table: InputTable, index: int, kind: Kind, **fields: Any) -> Column:
    return Column(table.name, [index], [table.data_name(index)], kind, **fields)


def id_columns(table: InputTable, indexes: Sequence[int], options: ReadOptions) -> list[Column]:
    """One way for all of them, so that an id is the same in each."""
    if not table.is_text:
        return [plain_column(table, index, "id", is_required=True, way_out="") for index in indexes]
    cells = [cell for index in indexes for cell in table.sample(index)]
    others = [cell for cell in cells if not _IS_DECIMAL(cell)]
    # A writer that leaves the header bare puts quotes around "1.0" to say that it is text. Others quote every cell.
    are_text = options.ids == "text" or (table.has_bare_header and not table.quoted_numbers.isdisjoint(others))
    written = "floats" if others and not are_text and are_whole_floats(others) else "digits"
    fields: dict[str, Any] = {"subject": "an id", "written_ids": "text" if options.ids == "text" else written}
    if options.quoting is None:
        fields["delimiter"] = table.delimiter
    twins = set(others).intersection(_as_it_looks(cell) for cell in others if _as_it_looks(cell) != cell)
    if twins and options.ids != "text":
        problem = f"the id {min(twins)!r} is written with two encodings of its accents or blanks"
        raise InputError(f"{table.name}: {problem}; normalize the file, or pass --ids text to read them as two nodes")
    return [plain_column(table, index, "id", way_out="", is_required=True, **fields) for index in indexes]


def _as_it_looks(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def node_number_column(table: InputTable, index: int, allowed: range) -> Column:
    return plain_column(table, index, "number", subject="an id", way_out="", is_required=True, node_numbers=allowed)


def key_column(table: InputTable, index: int) -> Column:
    return plain_column(table, index, "key", way_out="", written_ids="digits" if table.is_text else "")


def relation_column(table: InputTable, index: int) -> Column:
    return plain_column(table, index, "category", way_out="", is_required=True)


def direction_column(table: InputTable, options: ReadOptions) -> Column | None:
    """Gephi's `Type`, unless an option overrules it. All rows must agree with the first."""
    for index, name in enumerate(table.names):
        if name.lower() == "type" and not options.directed and not options.undirected:
            for pattern in (UNDIRECTED, "(?i:directed)"):
                if any(re.fullmatch(pattern, cell) for cell in table.sample(index)[:1]):
                    way_out = "--directed reads all as listed, and --undirected adds all reverses"
                    return plain_column(table, index, "category", only=pattern, way_out=way_out)
    return None


def weight_column(table: InputTable, index: int, options: ReadOptions) -> Column:
    way_out = "--weight none reads the column as plain data, or see --weight-dtype"
    subject = "the weight" if table.is_text else ""
    column = plain_column(table, index, "number", subject=subject, way_out=way_out, is_required=True)
    if options.weight_dtype is not None or not table.is_text:
        return replace(column, dtype=options.weight_dtype)
    return replace(column, dtype=np.dtype(np.float64), narrows=True)


def matrix_column(table: InputTable, indexes: Sequence[int], name: str, schema: Schema) -> Column:
    """From text, it is of float32, if that is exact."""
    column = Column(table.name, indexes, [table.data_name(index) for index in indexes], "number", is_matrix=True)
    if not table.is_text:
        return column
    dtype: DType = np.dtype(np.float64)
    if all(table.kinds[index] == "integer" for index in indexes):
        cells = [cell for index in indexes for cell in table.sample(index)]
        if (schema.keeps_integers or rounds_in_float32(cells)) and all(map(is_number, cells)):
            dtype = np.dtype(np.int64)
    return replace(column, subject=f"the column {name!r}", way_out="", dtype=dtype, narrows=dtype.kind == "f")


def data_column(table: InputTable, index: int, name: str, options: ReadOptions, schema: Schema) -> Column:
    """`name` is the one that it is stored under. The one named `time` needs a value in each row."""
    kind = table.kinds[index]
    column = plain_column(table, index, "number", time_zone=table.declared.zones.get(index, ""))
    asked = (options.column_type or {}).get(name)
    noted = _noted_type(table, name)
    if name == "time":
        column = replace(column, subject="the time" if table.is_text else "", is_required=True)
        if table.is_text or kind == "text":
            return _time(table, column, options)
    elif asked or noted or (kind == "text" and not table.is_text and index not in table.strings):
        return _as_asked(column, kind == "list" and not table.is_text, asked or noted or schema.stored.get(name), noted)
    elif table.is_text or index in table.strings or kind == "empty":
        return _from_cells(table, column, name, options, schema)
    if kind == "bool" and schema.stored.get(name) == "bool category":
        return replace(column, kind="bool category")
    if kind == "list":
        return replace(column, kind="list", row_shape=partial(_row_shape, table.parts, column))
    return replace(column, kind=_OWN_KINDS.get(kind, "number"), time_unit=table.time_units.get(index, ""))


def _noted_type(table: InputTable, name: str) -> str:
    """What an export to Parquet says that a column was."""
    try:
        noted = json.loads(table.export_note or b"")["column_types"][name]
    except (KeyError, ValueError, TypeError, RecursionError):
        return ""
    return noted if noted in ("text", "category", "bytes", "list") else ""


def _as_asked(column: Column, has_lists: bool, column_type: str | None, noted: str) -> Column:
    """The cells stay as they are, since the builder makes any type of them."""
    if column_type == "bytes":
        return replace(column, kind="bytes", shown_type=noted)
    return replace(column, kind="list" if has_lists else "binary", shown_type=noted)


def _row_shape(parts: Sequence[Part], column: Column) -> Sequence[int]:
    """That of the first list in a column that is not null."""
    (index,) = column.indexes
    for part in parts:
        for batch in part(Wanted([index]), 1 << 16):
            if batch.columns[index].null_count < batch.num_rows:
                return values_of(replace(column, kind="vector"), batch).shape[1:]
    return ()


def _as_dates(column: Column, time_format: str, cells: Sequence[str]) -> Column:
    return replace(column, kind="date", time_format=time_format, time_unit=time_unit(cells))


def _time(table: InputTable, column: Column, options: ReadOptions) -> Column:
    cells = table.sample(column.indexes[0])
    if not table.is_text or asked_spelling(cells, options) or (cells and _DATE_LIKE.search(cells[0])):
        return _as_dates(column, time_spelling(table.name, cells, options), cells)
    return column


def _from_cells(table: InputTable, column: Column, name: str, options: ReadOptions, schema: Schema) -> Column:
    """For a column of text. In a format with types, its writer chose text, so it is not taken for numbers."""
    (index,) = column.indexes
    cells = table.sample(index)
    kind = kind_of(cells) if table.kinds[index] in ("text", "list") else table.kinds[index]
    declared = table.declared.types.get(index)
    stored = schema.stored.get(name)
    categories = replace(column, kind="category")
    if spelling := asked_spelling(cells, options):
        return _as_dates(column, spelling, cells)
    if stored == "date":
        return _as_dates(column, time_spelling(table.name, cells, options), cells)
    if stored == "bool category" and kind != "bool" and present(cells):  # its first values only happened to be those
        return categories
    if stored is not None and (stored in ("category", "bool category", "bytes") or not present(cells)):
        return replace(column, kind=stored)
    if declared == "number" and table.is_text:
        return column
    if declared == "text" or table.export_note is not None:
        return categories
    if spelling := data_spelling(table.name, name, cells):
        return _as_dates(column, spelling, cells)
    if vector := vector_type(cells, table.has_plain_numbers):
        notes.note(table.name, f"read each cell of {name!r} as a vector of {vector.length} numbers")
        column = replace(column, kind="vector", length=vector.length, row_shape=partial(tuple, [vector.length]))
        return replace(column, dtype=vector.dtype, narrows=vector.dtype.kind == "f")
    if table.is_text and are_lists(cells):
        notes.note(table.name, f"read each cell of {name!r} as a list")
        return replace(categories, shown_type="list")
    is_text_key = index in table.aside and table.kinds[index] != "integer"
    if not table.is_text or is_text_key or are_codes(cells):
        return categories
    if kind == "bool":
        return replace(column, kind="bool")
    if kind == "number" and may_be_pairs(cells) and options.decimal is None and table.delimiter != ";":
        problem = f"{present(cells)[0]!r} in {name!r} may be one number or several"
        raise InputError(f"{table.name}: {problem}; pass --decimal . for one, or put brackets around a vector")
    words = {cell for cell in present(cells) if not is_number(cell)}
    if kind in NUMERIC or (kind == "mixed" and len(words) <= max(1, len(cells) // _ROWS_PER_WORD)):
        as_text = shlex.quote(f"{name}=category")
        return replace(column, way_out=f"--column-type {as_text} keeps it as written, and {excluding(column.names[0])}")
    return categories


def with_number_marks(table: InputTable, columns: dict[str, Column], options: ReadOptions) -> dict[str, Column]:
    """A file has one decimal mark, which any of its columns of numbers may show."""
    indexes = [index for column in columns.values() if column.kind == "number" for index in column.indexes]
    if not table.is_text:
        return columns
    marks = {".": _ENGLISH, ",": _GERMAN}.get(options.decimal or "") or _marks(table, indexes[:_COLUMNS_FOR_MARKS])
    return {name: replace(column, marks=marks) for name, column in columns.items()}


def _marks(table: InputTable, indexes: Sequence[int]) -> NumberMarks:
    if table.delimiter != ";" and not any("," in "".join(table.sample(index)) for index in indexes):
        return NumberMarks()
    rows = enumerate(zip(*map(table.sample, indexes)))
    cells = [(row, re.sub(THOUSANDS_SPACE, "", cell)) for row, texts in rows for cell in texts if not is_integer(cell)]
    numbers = [(row, cell) for row, cell in cells if is_number(cell)]
    with_commas = [(row, cell) for row, cell in numbers if "," in cell]
    has_semicolons = table.delimiter == ";"  # as spreadsheets write where the comma marks decimals
    if not with_commas:
        has_points = any("." in cell for _, cell in numbers)
        return NumberMarks(".," if has_semicolons and not has_points else ".")
    for _, cell in with_commas:
        if cell.count(",") > 1:
            return _ENGLISH
        if "." in cell:
            return _GERMAN if cell.rfind(",") > cell.rfind(".") else _ENGLISH
    may_be_thousands = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for _, cell in with_commas)
    if may_be_thousands and not has_semicolons:
        row, cell = with_commas[0]
        message = f"the comma in {cell!r} may mark decimals or thousands; pass --decimal , or --decimal ."
        raise InputError(f"{table.name}, {table.locate(row)}: {message}")
    notes.note(table.name, "read commas as decimal marks")
    return NumberMarks(",")
