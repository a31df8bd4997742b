"""Gives each data column of an Arrow table the function that reads it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._formats import gaps
from gformat._formats.arrow.columns import Batch, Column
from gformat._formats.arrow.inputs import ArrowInput
from gformat._formats.arrow.kinds import Leaf, is_string, time_unit
from gformat._formats.guess.cell_types import string_column_type
from gformat._formats.guess.outline import Outline
from gformat._formats.model import Values
from gformat._formats.options import ReadOptions
from gformat._runtime.arrays import Array


@dataclass(frozen=True)
class DataConverter:
    leaf: Leaf
    read: Callable[[Column], Values]
    time_unit: str = ""
    is_required: bool = False

    def __call__(self, batch: Batch) -> Values:
        column = batch.column(self.leaf, gaps.way_out(self.leaf.name))
        return self.read(column.complete() if self.is_required else column)


def data_converter(arrow: ArrowInput, table: Outline, column: int, name: str, options: ReadOptions) -> DataConverter:
    leaf = arrow.leaves[column]
    kind = table.kinds[column]
    is_time = name == "time"
    unit = time_unit(leaf.type)
    read: Callable[[Column], Values] = Column.numbers
    if kind == "date":
        read = Column.dates
    elif kind == "bool":
        read = Column.booleans
    elif kind == "list":
        read = partial(Column.numbers, row_shape=partial(_row_shape, arrow.pieces([column], partial(_present, leaf))))
    elif kind in ("text", "empty"):
        read = Column.texts
    if is_string(leaf.type) or (kind == "text" and is_time):
        found = string_column_type(table, column, name, options, arrow.has_dates)
        unit = found.unit
        if found.spelling:
            read = partial(Column.written_dates, unit=unit, spelling=found.spelling, missing=not is_time)
        elif found.vector:
            read = partial(Column.written_vectors, kind=found.vector)
    return DataConverter(leaf, read, unit, is_required=is_time)


def _present(leaf: Leaf, batch: Batch) -> Array | None:
    column = batch.column(leaf)
    return column.numbers() if column.array.null_count < len(column.array) else None


def _row_shape(pieces: Sequence[Callable[[int], Iterator[Any]]]) -> Sequence[int]:
    """That of the first list in a column that is not null."""
    for piece in pieces:
        for rows in piece(1 << 16):
            if rows is not None:
                return rows.shape[1:]
    return ()


def stacked(leaves: Sequence[Leaf], batch: Batch) -> Array:
    """Columns of numbers as one matrix."""
    columns = [batch.column(leaf, gaps.way_out(leaf.name)).numbers() for leaf in leaves]
    return np.ascontiguousarray(np.stack(columns).T)
