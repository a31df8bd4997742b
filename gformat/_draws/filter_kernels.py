"""Which edges of a row may be drawn: by their times, their neighbours' times, a mask, or lists of neighbours."""

from __future__ import annotations

import numpy as np

from gformat._draws.records import EDGE_TIMES, NODE_NUMBERS, UNLISTED, Record
from gformat._rows.number_kernels import LATEST, load_index, load_time
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline, subroutine
from gformat._runtime.intrinsics import either, load, prefetch

EARLIEST = -LATEST  # the one int64 below it stands for NaT, which no limit allows
_SEARCH_COST = 16  # a bisection takes about as long as a scan of so many edges


@inline
def neighbor_at(rule: Record, row: Record, edge: int) -> int:
    return load_index(row.neighbors + rule.neighbors_width * edge, rule.neighbors_width)


@inline
def time_at(rule: Record, clock: int, row: Record, edge: int) -> int:
    if clock == EDGE_TIMES:
        return load_time(row.times, rule.times_code, edge)
    neighbor = neighbor_at(rule, row, edge)
    if clock == NODE_NUMBERS:
        return neighbor
    if np.uint64(neighbor) >= np.uint64(rule.num_neighbors):
        return EARLIEST  # so that the edge can be drawn, and whoever reads its neighbour reports the damage
    return load(rule.node_times + 8 * neighbor, np.int64)


@inline
def prefetch_time(rule: Record, clock: int, row: Record, edge: int) -> None:
    if clock == EDGE_TIMES:
        prefetch(row.times + rule.times_width * edge)
    else:
        prefetch(row.neighbors + rule.neighbors_width * edge)


@borrowing_kernel
def narrow_by_time(rules: Array, rows: Array, is_lower: bool, active: Array) -> None:
    """Cuts from each row the edges after its latest time; or in a second call, those before its earliest.

    Every step of a bisection misses the cache. So as many rows as `active` holds take each step together, and their
    misses overlap. Meanwhile a row's answer lies from its `first` to its `first + allowed`.
    """
    rule = rules[0]
    clock = rule.searched
    for start in range(0, len(rows), len(active)):
        stop = min(start + len(active), len(rows))
        num_active = 0
        for number in range(start, stop):
            row = rows[np.uint64(number)]
            row.allowed = row.count
            prefetch_time(rule, clock, row, either(is_lower, 0, row.count >> 1))
            active[np.uint64(num_active)] = number
            num_active += np.int64(row.count > 0)
        shift = either(is_lower, 63, 1)  # most rows have no edge that is too early, so their first is tried first
        while num_active:
            unfinished = 0
            for i in range(num_active):
                number = active[np.uint64(i)]
                row = rows[np.uint64(number)]
                limit = either(clock == EDGE_TIMES, row.edge_latest, row.node_latest)
                if is_lower:
                    limit = either(clock == EDGE_TIMES, row.edge_earliest, row.node_earliest) - 1
                half = row.allowed >> shift
                is_before = time_at(rule, clock, row, row.first + half) <= limit
                row.first = either(is_before, row.first + half + 1, row.first)
                row.allowed = either(is_before, row.allowed - half - 1, half)
                prefetch_time(rule, clock, row, row.first + (row.allowed >> 1))
                active[np.uint64(unfinished)] = number
                unfinished += np.int64(row.allowed > 0)
            num_active = unfinished
            shift = 1
        for number in range(start, stop):
            row = rows[np.uint64(number)]
            row.count = either(is_lower, row.count - row.first, row.first)
            row.first = either(is_lower, row.first, 0)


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
def bars_any(rule: Record, row: Record) -> bool:
    """Whether some edge of a row may be barred, once the row has been narrowed."""
    filters = rule.scanned_for_edges | rule.scanned_for_nodes | rule.mask_width | row.num_banned
    return (filters != 0) | (row.num_members != UNLISTED)


@inline
def _keep_timely(rule: Record, clock: int, row: Record, edges: Array, count: int) -> int:
    earliest = either(clock == EDGE_TIMES, row.edge_earliest, row.node_earliest)
    latest = either(clock == EDGE_TIMES, row.edge_latest, row.node_latest)
    kept = 0
    for i in range(count):
        edge = edges[np.uint64(i)]
        time = time_at(rule, clock, row, edge)
        edges[np.uint64(kept)] = edge
        kept += np.int64((earliest <= time) & (time <= latest))  # no branch, so that the loads overlap
    return kept


@inline
def _keep_masked(rule: Record, row: Record, edges: Array, count: int) -> int:
    kept = 0
    for i in range(count):
        edge = edges[np.uint64(i)]
        edges[np.uint64(kept)] = edge
        kept += np.int64(load(row.mask + rule.mask_width * edge, np.int8) == 1)  # an integer's lowest byte comes first
    return kept


@inline
def _keep_by_list(rule: Record, row: Record, nodes: int, size: int, wanted: bool, edges: Array, count: int) -> int:
    """Keeps the edges whose neighbours are in a list, or those that are not."""
    kept = 0
    for i in range(count):
        edge = edges[np.uint64(i)]
        neighbor = neighbor_at(rule, row, edge)
        index = _count_below(nodes, 8, size, neighbor)
        listed = index < size and load(nodes + 8 * index, np.int64) == neighbor
        edges[np.uint64(kept)] = edge
        kept += np.int64(listed == wanted)
    return kept


@subroutine
def keep_allowed(rule: Record, row: Record, edges: Array, count: int) -> int:
    """Moves those of the first `count` edges that are allowed to the front, in their order. Returns their count."""
    if rule.mask_width:
        count = _keep_masked(rule, row, edges, count)
    for clock in (rule.scanned_for_edges, rule.scanned_for_nodes):
        if clock:
            count = _keep_timely(rule, clock, row, edges, count)
    if row.num_banned:
        count = _keep_by_list(rule, row, row.banned, row.num_banned, False, edges, count)
    if row.num_members != UNLISTED:
        count = _keep_by_list(rule, row, row.members, row.num_members, True, edges, count)
    return count


@inline
def _find_members(rule: Record, row: Record, edges: Array) -> int:
    """Lists the edges to a row's members, by a search for each."""
    width = rule.neighbors_width
    edge = row.first
    stop = edge + row.count
    count = 0
    for index in range(row.num_members):
        member = load(row.members + 8 * index, np.int64)
        edge += _count_below(row.neighbors + width * edge, width, stop - edge, member)
        while edge < stop and neighbor_at(rule, row, edge) == member:
            edges[np.uint64(count)] = edge
            count += 1
            edge += 1
    return count


@inline
def list_allowed(rule: Record, row: Record, edges: Array) -> int:
    """Fills `edges` with a row's allowed ones. Returns how many they are."""
    count = row.count
    if row.num_members != UNLISTED and rule.neighbors_ascend and _SEARCH_COST * row.num_members < count:
        count = _find_members(rule, row, edges)
    else:
        for i in range(count):
            edges[np.uint64(i)] = row.first + i
    return keep_allowed(rule, row, edges, count)
