"""Which edges of a row may be drawn: by their times, their neighbours' times, a mask, or lists of neighbours.

The records here hold numbers alone, since Numba counts references whenever it passes an array along. So an array is
given by its address, with 0 for one that is absent. A *table* is an int64 array with an entry per row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._rows.number_kernels import INT32, INT64, LATEST, NONE, load_index, load_time
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import either, load, prefetch

EARLIEST = -LATEST  # the one int64 below it stands for NaT, which no limit allows
_SEARCH_COST = 16  # a bisection takes about as long as a scan of so many edges


class Column(NamedTuple):
    """A value per edge."""

    starts: int = 0  # the table of the addresses of each row's first value
    code: int = NONE
    width: int = 0


class Clock(NamedTuple):
    """Each edge's time, and the times that each row allows."""

    column: Column = Column()  # the times; or with `node_times`, the neighbours
    earliest: int = 0  # a table, or absent
    latest: int = 0  # a table
    node_times: int = 0  # int64 per node, as `load_time` gives them
    num_nodes: int = 0


class Lists(NamedTuple):
    """Some nodes for each row: a range of `nodes`, which ascends."""

    starts: int = 0  # a table
    stops: int = 0  # a table
    nodes: int = 0


class Filter(NamedTuple):
    edge_clock: Clock
    node_clock: Clock
    mask: Column
    neighbors: Column
    neighbors_ascend: bool
    banned: Lists  # the neighbours that a row must not give
    members: Lists  # the only neighbours that it may give
    firsts: int  # the table of the first edge to consider in each row


@inline
def entry(table: int, row: int) -> int:
    return load(table + 8 * row, np.int64)


@inline
def time_at(clock: Clock, start: int, edge: int) -> int:
    """The time of an edge of the row whose values lie at `start`."""
    column = clock.column
    if column.code != INT64 and column.code != INT32:
        return load_time(start, column.code, edge)
    value = load_index(start + column.width * edge, column.width)
    if not clock.node_times:
        return value
    if np.uint64(value) >= np.uint64(clock.num_nodes):
        return EARLIEST  # so that the edge can be drawn, and whoever reads its neighbour reports the damage
    return entry(clock.node_times, value)


@borrowing_kernel
def count_until(clock: Clock, limits: Array, spans: Array, counts: Array, active: Array) -> None:
    """For rows whose times ascend, counts the edges up to each row's limit. `spans` has the degrees, and is used up.

    Every step of a bisection misses the cache. So as many rows as `active` holds take each step together, and their
    misses overlap. A row's answer lies from `counts[row]` to `counts[row] + spans[row]`.
    """
    width = clock.column.width
    for first in range(0, len(spans), len(active)):
        num_active = 0
        for row in range(first, min(first + len(active), len(spans))):
            counts[row] = 0
            prefetch(entry(clock.column.starts, row) + width * (spans[row] >> 1))
            active[np.uint64(num_active)] = row
            num_active += np.int64(spans[row] > 0)
        while num_active:
            unfinished = 0
            for i in range(num_active):
                row = active[i]
                at = np.uint64(row)
                start = entry(clock.column.starts, row)
                half = spans[at] >> 1
                middle = counts[at] + half
                is_allowed = time_at(clock, start, middle) <= limits[at]
                counts[at] = either(is_allowed, middle + 1, counts[at])
                spans[at] = either(is_allowed, spans[at] - half - 1, half)
                prefetch(start + width * (counts[at] + (spans[at] >> 1)))
                active[np.uint64(unfinished)] = row
                unfinished += np.int64(spans[at] > 0)
            num_active = unfinished


@inline
def _count_below(address: int, width: int, count: int, value: int) -> int:
    """How many of some ascending integers are below a value."""
    low = 0
    high = count
    while low < high:
        middle = (low + high) >> 1
        if load_index(address + width * middle, width) < value:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def list_size(lists: Lists, row: int) -> int:
    if not lists.starts:
        return 0
    return entry(lists.stops, row) - entry(lists.starts, row)


@inline
def bars_any(rule: Filter, row: int) -> bool:
    """Whether the filter may bar some edge of a row."""
    in_all_rows = rule.edge_clock.latest | rule.node_clock.latest | rule.mask.starts | rule.members.starts
    return in_all_rows != 0 or list_size(rule.banned, row) > 0


@inline
def _keep_timely(clock: Clock, row: int, edges: Array, count: int) -> int:
    start = entry(clock.column.starts, row)
    earliest = entry(clock.earliest, row) if clock.earliest else EARLIEST
    latest = entry(clock.latest, row)
    kept = 0
    for i in range(count):
        edge = edges[np.uint64(i)]
        time = time_at(clock, start, edge)
        edges[np.uint64(kept)] = edge
        kept += np.int64((earliest <= time) & (time <= latest))  # no branch, so that the loads overlap
    return kept


@inline
def _keep_masked(mask: Column, row: int, edges: Array, count: int) -> int:
    start = entry(mask.starts, row)
    kept = 0
    for i in range(count):
        edge = edges[np.uint64(i)]
        edges[np.uint64(kept)] = edge
        kept += np.int64(load(start + mask.width * edge, np.int8) == 1)  # an integer's lowest byte comes first
    return kept


@inline
def _keep_by_list(neighbors: Column, lists: Lists, wanted: bool, row: int, edges: Array, count: int) -> int:
    """Keeps the edges whose neighbours are in the row's list, or those that are not."""
    start = entry(neighbors.starts, row)
    nodes = lists.nodes + 8 * entry(lists.starts, row)
    size = list_size(lists, row)
    kept = 0
    for i in range(count):
        edge = edges[i]
        neighbor = load_index(start + neighbors.width * edge, neighbors.width)
        index = _count_below(nodes, 8, size, neighbor)
        listed = index < size and entry(nodes, index) == neighbor
        if listed == wanted:
            edges[kept] = edge
            kept += 1
    return kept


@borrowing_kernel
def keep_allowed(rule: Filter, row: int, edges: Array, count: int) -> int:
    """Moves those of the first `count` edges that are allowed to the front, in their order. Returns their count."""
    if rule.mask.starts:
        count = _keep_masked(rule.mask, row, edges, count)
    for clock in (rule.edge_clock, rule.node_clock):
        if clock.latest:
            count = _keep_timely(clock, row, edges, count)
    if list_size(rule.banned, row):
        count = _keep_by_list(rule.neighbors, rule.banned, False, row, edges, count)
    if rule.members.starts:
        count = _keep_by_list(rule.neighbors, rule.members, True, row, edges, count)
    return count


@inline
def _find_members(rule: Filter, row: int, first: int, stop: int, edges: Array) -> int:
    """Lists the edges to a row's members, by a search for each."""
    width = rule.neighbors.width
    start = entry(rule.neighbors.starts, row)
    edge = first
    count = 0
    for index in range(entry(rule.members.starts, row), entry(rule.members.stops, row)):
        member = entry(rule.members.nodes, index)
        edge += _count_below(start + width * edge, width, stop - edge, member)
        while edge < stop and load_index(start + width * edge, width) == member:
            edges[count] = edge
            count += 1
            edge += 1
    return count


@inline
def list_allowed(rule: Filter, row: int, count: int, edges: Array) -> int:
    """Fills `edges` with the allowed ones among a row's `count` edges from its first. Returns how many they are."""
    first = entry(rule.firsts, row)
    if rule.members.starts and rule.neighbors_ascend and _SEARCH_COST * list_size(rule.members, row) < count:
        count = _find_members(rule, row, first, first + count, edges)
    else:
        for i in range(count):
            edges[np.uint64(i)] = first + i
    return keep_allowed(rule, row, edges, count)
