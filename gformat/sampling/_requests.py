"""What one hop asks of the rows of some nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gformat._draws.filters import Limits, NodeLists
from gformat._runtime.arrays import Array

_NOTHING = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Request:
    """All arrays are int64; `streams` and `fanouts` may have one entry for all nodes."""

    nodes: Array
    counters: Array
    streams: Array | None  # None takes every edge that is allowed, whatever its weight
    fanouts: Array
    edge_limits: Limits | None = None
    node_limits: Limits | None = None  # as node numbers where `searches_by_number`
    banned: NodeLists | None = None
    members: NodeLists | None = None

    def take(self, rows: Array) -> Request:
        """The request for some of the nodes. It must have one stream and fanout for all."""
        return replace(
            self,
            nodes=self.nodes[rows],
            counters=self.counters[rows],
            edge_limits=self.edge_limits and self.edge_limits.take(rows),
            node_limits=self.node_limits and self.node_limits.take(rows),
            banned=self.banned and self.banned.take(rows),
            members=self.members and self.members.take(rows),
        )

    def to_arrays(self) -> list[Array]:
        """For another process. What is absent becomes empty arrays."""
        return [
            self.nodes,
            self.counters,
            _or_nothing(self.streams),
            self.fanouts,
            *_write_limits(self.edge_limits),
            *_write_limits(self.node_limits),
            *_write_lists(self.banned),
            *_write_lists(self.members),
        ]

    @staticmethod
    def from_arrays(arrays: Sequence[Array]) -> Request:
        """The reverse of `to_arrays`."""
        rest = iter(arrays)
        return Request(
            nodes=next(rest),
            counters=next(rest),
            streams=_or_none(next(rest)),
            fanouts=next(rest),
            edge_limits=_read_limits(rest),
            node_limits=_read_limits(rest),
            banned=_read_lists(rest),
            members=_read_lists(rest),
        )


def _or_nothing(array: Array | None) -> Array:
    if array is None:
        return _NOTHING
    return array


def _or_none(array: Array) -> Array | None:
    if not len(array):
        return None
    return array


def _write_limits(limits: Limits | None) -> list[Array]:
    if limits is None:
        return [_NOTHING, _NOTHING]
    return [_or_nothing(limits.earliest), limits.latest]


def _read_limits(arrays: Iterator[Array]) -> Limits | None:
    limits = Limits(earliest=_or_none(next(arrays)), latest=next(arrays))
    if not len(limits.latest):
        return None
    return limits


def _write_lists(lists: NodeLists | None) -> list[Array]:
    if lists is None:
        return [_NOTHING, _NOTHING, _NOTHING]
    return [lists.starts, lists.stops, lists.nodes]


def _read_lists(arrays: Iterator[Array]) -> NodeLists | None:
    lists = NodeLists(starts=next(arrays), stops=next(arrays), nodes=next(arrays))
    if not len(lists.starts):
        return None
    return lists
