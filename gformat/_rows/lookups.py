"""Reads rows for the public objects. Loading the kernels takes half a second, so NumPy does what it does well."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._rows.planning import choice_of
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn

_SMALL_COLUMN = 1 << 30
_MANY_ROWS = 1024  # fewer are served well by the cache of blocks


def look_up(column: StoredColumn, positions: Array) -> Any:
    """A column's rows at a flat list of checked positions: an array, or `Ragged` if the column is."""
    if isinstance(column, RaggedColumn):
        if column.mappable and len(positions) < _MANY_ROWS and len(column) * column.row_bytes < _SMALL_COLUMN:
            return column.take(positions)  # finding the free memory for a plan would take longer than the reads
        return column.take(positions, look_up, _look_up_runs)
    if not _needs_cache(column, len(positions)):
        return column.take(positions)
    from gformat._rows.rows import take

    column.require_rows(positions)  # before allocating: where no array is stored, nothing bounds the shape of a row
    column.verify_runs(positions, positions + 1)
    return take(column, positions)


def _look_up_runs(column: StoredColumn, starts: Array, offsets: Array) -> Array:
    if not _needs_cache(column, len(starts)):
        return column.take_runs(starts, offsets)
    from gformat._rows.rows import take_runs

    sizes = np.diff(offsets)
    column.verify_runs(starts[sizes > 0], (starts + sizes)[sizes > 0])
    return take_runs(column, starts, offsets)


def _needs_cache(column: StoredColumn, count: int) -> bool:
    if column.stored.mappable:
        return not choice_of(column).mapped
    return count >= _MANY_ROWS or column.parts.options.access == "direct"
