"""Node and edge data in delimited text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.model import RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.table_columns import table_columns
from gformat._formats.text import values
from gformat._formats.text.converters import Converter, column_converter, id_converters
from gformat._formats.text.dialect import sniff
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat.errors import InputError


def read_table(head: Head, options: ReadOptions, name: str | None, owner: str, keep_integers: bool = False) -> Table:
    """`owner` is "node" or "edge". Several columns under one name are a matrix of float32."""
    dialect = sniff(head, options, int(owner == "node" and options.id_column != "none"), [options.id_column])
    if not dialect.kinds:
        raise InputError(f"{head.file.name} is empty")
    id_column, groups = table_columns(
        head.file.name, dialect.names, dialect.kinds, options.id_column, name, owner, True
    )
    data, units, numeric = {}, {}, []
    for key, columns in groups.items():
        if len(columns) == 1:
            data[key], units[key] = column_converter(dialect, columns[0], key)
        else:
            integers = keep_integers and all(dialect.kinds[i] == "integer" for i in columns)
            dtype = np.dtype(np.int64 if integers and all(all(cells) for _, cells in dialect.sample) else np.float32)
            data[key] = partial(values.numbers, columns=columns, what=f"the column {key!r}", dtype=dtype, missing=True)
        numeric += columns
    batch = _Batch(None if id_column is None else id_converters(dialect, id_column)[0], data)
    return Table(**dialect.with_numbers_in(numeric[:64], options).source_fields(batch), time_units=units)


@dataclass(frozen=True)
class _Batch:
    ids: Converter | None
    data: Mapping[str, Converter]

    def __call__(self, rows: Rows) -> Any:
        data = {name: convert(rows) for name, convert in self.data.items()}
        return RowBatch(data, self.ids(rows) if self.ids else None)
