"""Turns stored values into those that a table shows, and chooses and names a table's columns."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._runtime.arrays import Array, without_half_floats
from gformat._store.columns import StoredColumn
from gformat._store.ids import IdStore
from gformat._store.strings import Strings
from gformat.errors import NotFoundError, UsageError

Cells = Array | Strings  # some rows of one column. The empty text stands for no label

_PREFIX = "data_"
_ID_WINDOW_BYTES = 1 << 18  # reading texts takes several times their size


def decoded(column: StoredColumn, values: Array) -> Cells:
    """Labels for codes, and dates for counts."""
    if column.labels is not None and values.ndim == 1:
        return column.label_texts(values)
    if column.time_unit and values.dtype.kind == "i":
        return values.astype(np.int64).view(f"datetime64[{column.time_unit}]")
    return values


def cell_bytes(column: StoredColumn) -> int:
    """About the size of a decoded row."""
    if not column.labels:
        return column.row_bytes
    return column.row_bytes + 8 + max(map(len, column.labels))


def as_arrow(cells: Cells) -> Any:
    """A row of several values becomes a list of fixed size, and no label a null."""
    if isinstance(cells, Strings):
        texts = cells.to_arrow()
        has_text = np.diff(cells.offsets) > 0
        if has_text.all():
            return texts
        return pc.if_else(has_text, texts, None)
    array = pa.array(without_half_floats(cells).ravel())
    for axis in reversed(range(1, cells.ndim)):
        list_type = pa.list_(array.type, cells.shape[axis])
        array = pa.Array.from_buffers(list_type, math.prod(cells.shape[:axis]), [None], children=[array])
    return array


def mean_id_bytes(ids: IdStore) -> int:
    if ids.kind in ("kept", "integer"):
        return 8
    return 8 + len(ids.values) // max(ids.num_nodes, 1)


class IdReader:
    """Gives the ids of edges' ends. A node recurs among those, so a map of at most `room` bytes is read only once.

    A larger one is read for each window, and not through the cache of rows, which no memory budget covers.
    """

    def __init__(self, ids: IdStore, room: int) -> None:
        self._ids = ids
        self._fits = ids.kind != "kept" and ids.num_nodes * mean_id_bytes(ids) <= room

    def read(self, nodes: Array) -> Cells:
        nodes = nodes.astype(np.int64, copy=False)
        if self._fits and len(nodes):
            return self._whole.take(nodes)
        if self._ids.kind in ("kept", "integer"):
            return self._ids.take(nodes)
        distinct, places = np.unique(nodes, return_inverse=True)
        return self._ids.take(distinct).take(places)

    @cached_property
    def _whole(self) -> Cells:
        count = self._ids.num_nodes
        if self._ids.kind == "integer":
            return self._ids.values.read(0, count)
        step = max(1, _ID_WINDOW_BYTES // mean_id_bytes(self._ids))
        windows: list[Any] = [self._ids.take(np.arange(start, stop)) for start, stop in ranges(count, step)]
        return Strings.concatenate(windows)


def ranges(count: int, step: int) -> Iterable[tuple[int, int]]:
    """Windows over some rows. Without rows there is one empty window, which tells the columns' types."""
    return ((start, min(start + step, count)) for start in range(0, max(count, 1), step))


def chosen_data(data: Mapping[str, StoredColumn], names: Sequence[str] | None, what: str) -> dict[str, StoredColumn]:
    """The columns of some names, in that order, or all."""
    if names is None:
        return dict(data)
    if isinstance(names, str):
        raise UsageError(f"columns must be a list of names, as in [{names!r}]")
    for name in names:
        if name not in data:
            raise NotFoundError(f"there is no {what} named {name!r}; there are: {list(data)[:50]}")
    return {name: data[name] for name in names}


def free_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """A distinct name for each. One that is reserved gets the prefix `data_`, as often as that takes."""
    free = {name: name for name in names}
    taken = {*reserved, *free}
    for name in free:
        if name in reserved:
            while free[name] in taken:
                free[name] = _PREFIX + free[name]
            taken.add(free[name])
    return free
