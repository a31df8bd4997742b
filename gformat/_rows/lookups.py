"""Reads rows for the public objects. Loading the kernels takes half a second, so NumPy does what it does well."""

from __future__ import annotations

from gformat._arrays import Array
from gformat._store.columns import StoredColumn


def look_up(column: StoredColumn, positions: Array) -> Array:
    """A column's rows at a flat list of checked positions."""
    return column.take(positions)
