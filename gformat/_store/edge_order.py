"""Edge data in the order of the edge ids, where a layout stores it in the order of its rows."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.ragged import Ragged, concatenate
from gformat.errors import UsageError

_MISSING_TIME = np.iinfo(np.int64).min


def by_edge_id(layout: LayoutStore, column: StoredColumn) -> Array | Ragged:
    """A row for each id. An id without an edge has the row of its mirror, or else a missing value."""
    positions = _positions(layout)
    stored = column.read(0, layout.num_edges)
    if isinstance(stored, Ragged):
        return concatenate([stored, column.empty(1)]).take(positions)
    rows = np.zeros((len(positions), *column.row_shape), column.dtype)
    if column.category_array is not None:
        rows[...] = -1
    elif column.time_unit and column.dtype == np.int64:
        rows[...] = _MISSING_TIME
    has_edge = positions < layout.num_edges
    rows[has_edge] = stored[positions[has_edge]]
    return rows


def _positions(layout: LayoutStore) -> Array:
    """Where the edge of each id is stored, or `num_edges` for an id without one."""
    if layout.edge_ids is None:
        raise UsageError(
            f"{layout.parts.name} was written without edge ids; `edges()` gives the data in the order that it is stored"
        )
    ids = layout.edge_ids.read(0, layout.num_edges)
    if len(ids) and not 0 <= int(ids.min()) <= int(ids.max()) < layout.num_edge_ids:
        raise layout.damaged("I3")
    positions = np.full(layout.num_edge_ids, layout.num_edges)
    positions[ids] = np.arange(layout.num_edges)
    if layout.mirrored:
        of_mirrors = np.roll(positions, layout.num_records)
        positions = np.where(positions < layout.num_edges, positions, of_mirrors)
    return positions
