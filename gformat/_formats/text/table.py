"""Node and edge data in delimited text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.guess.cells import is_number, rounds_in_float32
from gformat._formats.guess.dialect import Dialect, sniff
from gformat._formats.guess.table_columns import Outline, table_columns
from gformat._formats.model import RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.converters import Converter, column_converter, id_converters
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat.errors import InputError


def read_table(head: Head, options: ReadOptions, name: str | None, owner: str, keep_integers: bool = False) -> Table:
    """`owner` is "node" or "edge". Several columns under one name are a matrix: of float32, if that is exact."""
    dialect = sniff(head, options, int(owner == "node" and options.id_column != "none"), [options.id_column])
    if not dialect.kinds:
        raise InputError(f"{head.file.name} is empty")
    levels = [0] if (dialect.names or [""])[0] in ("index", "level_0") else []  # as `reset_index` names it
    outline = Outline(head.file.name, dialect.names, dialect.kinds, dialect.values, levels, is_text=True)
    id_column, groups = table_columns(outline, options.id_column, name, owner)
    data, units, numeric = {}, {}, []
    for key, columns in groups.items():
        if len(columns) == 1:
            data[key], units[key] = column_converter(dialect, columns[0], key)
        else:
            data[key] = _matrix_converter(dialect, columns, key, keep_integers)
        numeric += columns
    batch = _Batch(None if id_column is None else id_converters(dialect, id_column)[0], data)
    return Table(
        **dialect.with_numbers_in(numeric[:64], options).source_fields(batch),
        time_units=units if dialect.sample else {},
    )


def _matrix_converter(dialect: Dialect, columns: list[int], name: str, keep_integers: bool) -> Converter:
    dtype: Any = np.float32
    if all(dialect.kinds[column] == "integer" for column in columns):
        cells = [cell for column in columns for cell in dialect.values(column)]
        large = rounds_in_float32(cells)
        if large or keep_integers:
            dtype = np.int64 if all(map(is_number, cells)) else np.float64 if large else dtype
    advice = "Parquet and .npy keep their own dtypes"
    what = f"the column {name!r}"
    return partial(values.numbers, columns=columns, what=what, dtype=np.dtype(dtype), missing=True, if_rounded=advice)


@dataclass(frozen=True)
class _Batch:
    ids: Converter | None
    data: Mapping[str, Converter]

    def __call__(self, rows: Rows) -> Any:
        data = {name: convert(rows) for name, convert in self.data.items()}
        return RowBatch(data, self.ids(rows) if self.ids else None)
