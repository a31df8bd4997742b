"""Node and edge data in delimited text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gformat._formats.guess.cells import is_number, rounds_in_float32, vector_type
from gformat._formats.guess.dialect import Dialect, sniff
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.sample import take_sample
from gformat._formats.guess.table_columns import table_columns
from gformat._formats.model import KeyBatch, Reading, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.converters import Converter, DataConverter, data_converter, id_converters
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat._runtime.arrays import DType
from gformat.errors import InputError

_COLUMNS_FOR_MARKS = 64  # that are searched for the decimal mark


def read_table(head: Head, options: ReadOptions, name: str | None, owner: str, keep_integers: bool = False) -> Table:
    """`owner` is "node" or "edge". Several columns under one name are a matrix: of float32, if that is exact."""
    id_columns = 1 if owner == "node" and options.id_column != "none" else 0
    dialect = sniff(take_sample(head, options), options, id_columns, [options.id_column])
    if not dialect.kinds:
        raise InputError(f"{head.file.name} is empty")
    table = _outline(dialect, id_columns)
    chosen = table_columns(table, options, name, owner)
    data = {}
    numeric = []
    for key, columns in chosen.groups.items():
        if len(columns) == 1:
            data[key] = data_converter(table, columns[0], key, options)
        else:
            data[key] = _matrix_converter(dialect, columns, key, keep_integers)
        if data[key].has_numbers:
            numeric += columns
    ids = None
    if chosen.ids is not None:
        (ids,) = id_converters(dialect, [chosen.ids], options)
    batch = _Batch(ids, {key: each.convert for key, each in data.items()}, chosen.keys)
    rows = dialect.with_numbers_in(numeric[:_COLUMNS_FOR_MARKS], options)
    units = {key: each.time_unit for key, each in data.items() if dialect.sample}
    reading = Reading(dialect.description(), table.uses(chosen.by_column()), chosen.settings(table))
    node_type = table.declared.node_types.get("id", "")
    return Table(**rows.source_fields(batch), time_units=units, reading=reading, node_type=node_type)


def _outline(dialect: Dialect, id_columns: int) -> Outline:
    kinds = list(dialect.kinds)
    for column in range(id_columns, len(kinds)):
        if kinds[column] != "integer" and vector_type(dialect.values(column)):
            kinds[column] = "list"
    levels = []
    if dialect.names and dialect.names[0] in ("index", "level_0"):  # as pandas' `reset_index` names it
        levels = [0]
    return replace(dialect.outline(), kinds=kinds, levels=levels)


def _matrix_converter(dialect: Dialect, columns: list[int], name: str, keep_integers: bool) -> DataConverter:
    subject = values.Subject(f"the column {name!r}", if_rounded="Parquet and .npy keep their own dtypes")
    dtype = _matrix_dtype(dialect, columns, keep_integers)
    convert = partial(values.numbers, columns=columns, subject=subject, dtype=dtype, missing=True)
    return DataConverter(convert, has_numbers=True)


def _matrix_dtype(dialect: Dialect, columns: list[int], keep_integers: bool) -> DType:
    if any(dialect.kinds[column] != "integer" for column in columns):
        return np.dtype(np.float32)
    cells = [cell for column in columns for cell in dialect.values(column)]
    are_large = rounds_in_float32(cells)
    if (are_large or keep_integers) and all(map(is_number, cells)):
        return np.dtype(np.int64)
    return np.dtype(np.float64 if are_large else np.float32)


@dataclass(frozen=True)
class _Batch:
    ids: Converter | None
    data: Mapping[str, Converter]
    keys: Mapping[str, int]

    def __call__(self, rows: Rows) -> RowBatch:
        data = {name: convert(rows) for name, convert in self.data.items()}
        keys = {name: KeyBatch.of(values.ids(rows, column)) for name, column in self.keys.items()}
        return RowBatch(data, self.ids(rows) if self.ids else None, keys)
