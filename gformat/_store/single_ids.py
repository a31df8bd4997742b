"""Finds one integer or text id in a map, by a bisection that makes no array."""

from __future__ import annotations

from bisect import bisect_left

from gformat._store.ids import IdStore
from gformat._store.single_rows import SingleRows

_LANDMARKS = 4096  # evenly spaced ids that are kept once read, since every search starts among them


class _NotMappedError(Exception):
    """Something is damaged or not in a map, which the general search deals with."""


class SingleIds:
    """For the id map of a file that has all of its partitions."""

    def __init__(self, ids: IdStore) -> None:
        self._count = ids.num_nodes - len(ids.retired)  # the order lists those last
        self._stride = self._count // _LANDMARKS + 1
        self._landmarks: dict[int, int | bytes] = {}
        self._values = SingleRows(ids.values, ids.bounds)
        self._offsets = None
        if ids.kind == "text":
            self._offsets = SingleRows(ids.offsets, ids.bounds)
        self._order = None
        if ids.order is not None:
            self._order = SingleRows(ids.order, ids.bounds, ids.num_nodes)

    def find(self, wanted: int | bytes) -> int | None:
        """The node of an id in its stored form. None says that the general search has to tell."""
        try:
            landmark = bisect_left(range(0, self._count, self._stride), wanted, key=self._id_of_landmark)
            low = max(landmark - 1, 0) * self._stride
            high = min(landmark * self._stride, self._count)
            rank = bisect_left(range(self._count), wanted, low, high, key=self._id_of_rank)
            if rank < self._count and self._id_of_rank(rank) == wanted:
                return self._node_of_rank(rank)
        except _NotMappedError:
            pass
        return None

    def _id_of_landmark(self, rank: int) -> int | bytes:
        if rank not in self._landmarks:
            self._landmarks[rank] = self._id_of_rank(rank)
        return self._landmarks[rank]

    def _node_of_rank(self, rank: int) -> int:
        if self._order is None:
            return rank
        return _number(self._order, rank)

    def _id_of_rank(self, rank: int) -> int | bytes:
        node = self._node_of_rank(rank)
        if self._offsets is None:
            return _number(self._values, node)
        partition, row = self._offsets.locate(node)
        offsets = self._offsets.view(partition)
        values = self._values.view(partition)
        if offsets and values and (text := values.slice(offsets.number(row), offsets.number(row + 1))) is not None:
            return text.tobytes()
        raise _NotMappedError


def _number(column: SingleRows, node: int) -> int:
    partition, row = column.locate(node)
    view = column.view(partition)
    if view and (number := view.number(row)) is not None:
        return number
    raise _NotMappedError
