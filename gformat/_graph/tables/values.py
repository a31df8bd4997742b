"""Turns stored values into those that a table shows, and chooses and names a table's columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._graph.ragged_values import public_rows, with_dates
from gformat._runtime.arrays import Array
from gformat._runtime.messages import nearest
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import windows_within
from gformat._store.ids import IdStore, mean_id_bytes
from gformat._store.ragged import Ragged, arrow_rows
from gformat._store.strings import Strings
from gformat.errors import NotFoundError, UsageError

# Some rows of one column. An empty text stands for a null. Bytes and lists come as an Arrow array.
Cells = Array | Strings

_LEAST_WINDOW_BYTES = 1 << 22
_PREFIX = "data_"
_ID_WINDOW_BYTES = 1 << 18  # reading texts takes several times their size


def decoded(column: StoredColumn, values: Array | Ragged) -> Cells:
    """Categories for codes, and dates for counts."""
    if isinstance(values, Strings):
        return values
    if isinstance(values, Ragged):
        return public_rows(column, values)
    if column.category_array is not None and values.ndim == 1:
        return column.category_texts(values)
    return with_dates(column, values)


def repeated(text: str, count: int) -> Strings:
    data = np.frombuffer(text.encode(), np.uint8)
    return Strings(np.arange(count + 1) * len(data), np.tile(data, count))


def cell_bytes(column: StoredColumn) -> int:
    """About the size of a decoded row."""
    if not len(column.category_sizes):
        return column.row_bytes
    return column.row_bytes + 8 + int(column.category_sizes.max())


def as_arrow(cells: Cells) -> Any:
    """A row of several values becomes a list of fixed size, and an empty text a null."""
    if isinstance(cells, Strings):
        return cells.to_arrow(nulls=cells.sizes == 0)
    if isinstance(cells, pa.Array):
        return cells
    return arrow_rows(cells)


class IdReader:
    """Gives the ids of edges' endpoints. A node recurs among those, so a map of at most `room` bytes is read only once.

    A larger one is read for each window, and not through the cache of rows, which no memory budget covers.
    """

    def __init__(self, ids: IdStore, room: int) -> None:
        self._ids = ids
        self._fits = ids.num_nodes * mean_id_bytes(ids) <= room

    def read(self, nodes: Array) -> Cells:
        nodes = nodes.astype(np.int64, copy=False)
        if self._ids.kind == "kept":
            return nodes
        if self._fits and len(nodes):
            return self._whole.take(nodes)
        if self._ids.kind == "integer":
            return self._ids.take(nodes)
        distinct, inverse = np.unique(nodes, return_inverse=True)
        return self._ids.take(distinct).take(inverse)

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


def bounded_ranges(columns: Sequence[StoredColumn], count: int, step: int, size: int) -> Iterator[tuple[int, int]]:
    """Like `ranges`, but cut further where the values of ragged columns take more than `size` bytes."""
    for start, stop in ranges(count, step):
        yield from windows_within(columns, start, stop, max(size, _LEAST_WINDOW_BYTES))


def chosen_data(data: Mapping[str, StoredColumn], names: Sequence[str] | None, what: str) -> dict[str, StoredColumn]:
    """The columns of some names, in that order, or all."""
    if names is None:
        return dict(data)
    if isinstance(names, str):
        raise UsageError(f"columns must be a list of names, as in [{names!r}]")
    for name in names:
        if name not in data:
            raise NotFoundError(f"there is no {what} named {name!r}; there are: {nearest(name, data)}")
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
