"""What bars edges from being drawn, as arrays with an entry per row.

Each record keeps its arrays alive, and gives kernels their addresses. The arrays are contiguous int64.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gformat._container.dtypes import CODES
from gformat._draws import filter_kernels as kernels
from gformat._rows.source import RowPointers
from gformat._runtime.allocation import join_int64, new_int64, take_int64
from gformat._runtime.arrays import Array

_ROWS_AT_ONCE = 128  # that a search takes each step for


def as_column(values: RowPointers | None) -> kernels.Column:
    if values is None:
        return kernels.Column()
    return kernels.Column(values.addresses.ctypes.data, CODES[values.dtype.name], values.dtype.itemsize)


class Limits(NamedTuple):
    """The earliest and latest time that each row allows, as `load_time` gives times."""

    earliest: Array | None
    latest: Array

    def take(self, rows: Array) -> Limits:
        if self.earliest is None:
            return Limits(None, take_int64(self.latest, rows))
        return Limits(take_int64(self.earliest, rows), take_int64(self.latest, rows))


@dataclass(frozen=True)
class Times:
    """The times of some rows' edges, and those that each row allows."""

    values: RowPointers  # each edge's time; or with `node_times`, its neighbour
    limits: Limits
    ascending: bool  # within each row, so that a search finds the allowed edges
    node_times: Array | None = None

    def clock(self) -> kernels.Clock:
        clock = kernels.Clock(as_column(self.values), latest=self.limits.latest.ctypes.data)
        if self.limits.earliest is not None:
            clock = clock._replace(earliest=self.limits.earliest.ctypes.data)
        if self.node_times is not None:
            clock = clock._replace(node_times=self.node_times.ctypes.data, num_nodes=len(self.node_times))
        return clock

    def search(self, degrees: Array) -> tuple[Array | None, Array]:
        """For ascending rows: the first allowed edge of each, or None where all are 0, and how many are allowed."""
        stops = self._count_until(self.limits.latest, degrees)
        if self.limits.earliest is None:
            return None, stops
        firsts = self._count_until(self.limits.earliest - 1, stops)
        return firsts, stops - firsts

    def _count_until(self, limits: Array, degrees: Array) -> Array:
        counts = new_int64(len(degrees))
        spans = join_int64([degrees])  # a copy, which the kernel uses up
        kernels.count_until(self.clock(), limits, spans, counts, np.empty(_ROWS_AT_ONCE, np.int64))
        return counts


class NodeLists(NamedTuple):
    """Row i has the list `nodes[starts[i]:stops[i]]`, which ascends."""

    starts: Array
    stops: Array
    nodes: Array

    @staticmethod
    def by_owner(owners: Array, nodes: Array, wanted: Array) -> NodeLists:
        """From pairs in the order of (owner, node). Row i gets the nodes of the owner `wanted[i]`."""
        return NodeLists(owners.searchsorted(wanted, "left"), owners.searchsorted(wanted, "right"), nodes)

    def take(self, rows: Array) -> NodeLists:
        return NodeLists(self.starts[rows], self.stops[rows], self.nodes)

    def lists(self) -> kernels.Lists:
        return kernels.Lists(self.starts.ctypes.data, self.stops.ctypes.data, self.nodes.ctypes.data)


@dataclass(frozen=True)
class Filters:
    edge_times: Times | None = None
    node_times: Times | None = None
    mask: RowPointers | None = None  # of bool or integers: 1 allows an edge
    banned: NodeLists | None = None  # the neighbours that a row must not give
    members: NodeLists | None = None  # the only neighbours that it may give
    neighbors: RowPointers | None = None  # which those two need
    neighbors_ascend: bool = False

    def bars_any(self) -> bool:
        parts = (self.edge_times, self.node_times, self.mask, self.banned, self.members)
        return any(part is not None for part in parts)

    def rule(self, firsts: Array) -> kernels.Filter:
        return kernels.Filter(
            edge_clock=self.edge_times.clock() if self.edge_times else kernels.Clock(),
            node_clock=self.node_times.clock() if self.node_times else kernels.Clock(),
            mask=as_column(self.mask),
            neighbors=as_column(self.neighbors),
            neighbors_ascend=self.neighbors_ascend,
            banned=self.banned.lists() if self.banned else kernels.Lists(),
            members=self.members.lists() if self.members else kernels.Lists(),
            firsts=firsts.ctypes.data,
        )
