"""Reads rows for the public objects. Loading the kernels takes half a second, so NumPy does what it does well."""

from __future__ import annotations

from gformat._rows.planning import choice_of
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn

_MANY_ROWS = 1024  # fewer are served well by the cache of blocks


def look_up(column: StoredColumn, positions: Array) -> Array:
    """A column's rows at a flat list of checked positions."""
    if not _needs_cache(column, len(positions)):
        return column.take(positions)
    from gformat._rows.rows import take

    column.require_rows(positions)  # before allocating: where no array is stored, nothing bounds the shape of a row
    return take(column, positions)


def _needs_cache(column: StoredColumn, count: int) -> bool:
    if column.stored.mappable:
        return not choice_of(column).mapped
    return count >= _MANY_ROWS or column.parts.options.access == "direct"
