"""Reads a loader's inputs from stored data: from this process's file, or with the ranks that hold the other parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from gformat._container.stored_array import WINDOW
from gformat._rows.rows import take
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.parts import Parts
from gformat.errors import UsageError
from gformat.torch._loaders.ranks import Ranks

Positions = range | Array  # of nodes or of edges


def positions_at(positions: Positions, places: Array) -> Array:
    if isinstance(positions, range):
        return places + positions.start
    return positions[places]


def times_at(column: StoredColumn, positions: Array) -> Array:
    """Those that have a unit come as dates."""
    values = take(column, positions)
    if column.time_unit is None:
        return values
    return values.astype(f"M8[{column.time_unit}]")


class Stored:
    """With `ranks`, all ranks call each method at the same time."""

    def __init__(self, parts: Parts, ranks: Ranks | None) -> None:
        self._parts = parts
        self._ranks = ranks
        self.is_shared = ranks is not None

    def require_whole(self, what: str, instead: str) -> None:
        if self._ranks is None and not self._parts.present.all():
            raise UsageError(f"only some partitions are open, so {what}; {instead}, or pass process_group")

    def every(self, count: int) -> range:
        """All of some rows, or this rank's share of them."""
        if self._ranks is None:
            return range(count)
        return self._ranks.share_of(count)

    def _windows(self, column: StoredColumn) -> Iterator[tuple[int, Array]]:
        """The rows of this rank's partitions, some at a time, each time with the position of the first."""
        partitions = list(range(len(column.starts) - 1))
        if self._ranks is not None:
            partitions = self._ranks.owners.own_partitions()
        for partition in partitions:
            first, end = column.starts[partition : partition + 2].tolist()
            for start in range(first, end, WINDOW):
                yield start, column.read(start, min(start + WINDOW, end))

    def marked(self, column: StoredColumn, option: str) -> Array:
        """The rows that a mask marks, or this rank's share of them."""
        found = [np.zeros(0, np.int64)]
        for start, values in self._windows(column):
            # Tables often give a mask as 0 and 1, and a row that they lack gets -1.
            is_mask = values.dtype == bool or np.isin(values, (-1, 0, 1)).all()
            if column.labels is not None or values.size != len(values) or not is_mask:
                raise UsageError(f"{option} names {column.name!r}, which must be a mask of bool, or of 0 and 1")
            found.append(np.flatnonzero(values == 1) + start)
        rows = np.concatenate(found)
        if self._ranks is None:
            return rows
        return self._ranks.share_out(rows)

    def starts_at_zero(self, column: StoredColumn, mask: StoredColumn | None) -> bool:
        """Whether the lowest value of the rows that a mask marks, or of all rows, is 0."""
        lowest = [np.inf]
        for start, values in self._windows(column):
            if mask is not None:
                values = values[mask.read(start, start + len(values)).ravel() == 1]
            if values.size:
                lowest.append(float(values.min()))
        if self._ranks is not None:
            lowest = np.concatenate(self._ranks.exchange.share(np.array(lowest))).tolist()
        return min(lowest) == 0

    def read(self, starts: Array, positions: Array, read: Callable[[Array], list[Array]]) -> list[Array]:
        """`read(positions)`, wherever those rows lie. `starts` tells where each partition's rows begin."""
        if self._ranks is None:
            return read(positions)
        return self._ranks.owners.read(starts, positions, read)
