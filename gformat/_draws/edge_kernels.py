"""The kernels that draw edges from filtered rows: uniformly, by weight, or the latest.

Each starts at a row and appends to the output. It returns the row at which it stopped, and the edges in the output by
then. It stops early where the output is full, so that memory follows the result and not the length of the rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._draws.filter_kernels import (
    Clock,
    Column,
    Filter,
    bars_any,
    entry,
    keep_allowed,
    list_allowed,
    time_at,
)
from gformat._draws.heap_kernels import KEY, offer, pop
from gformat._draws.uniform_kernels import Draws, append_uniform, draw_size, holds, of_row
from gformat._draws.weighted_kernels import BAD_WEIGHT, Weights, append_weighted
from gformat._rows.number_kernels import FLOAT64, load_index, load_number
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, prefetch
from gformat._runtime.random import below, bits

_MOST_TRIED = 256  # each trial is compared with all draws before it, so larger fanouts scan
SCRATCH_MARGIN = 2 * _MOST_TRIED + 8  # the most trials in one round
_FULL = -1
_ROWS_AHEAD = 16
_STRETCH = 256  # edges that `draw_latest` filters at once


class Output(NamedTuple):
    rows: Array
    picks: Array
    allowed: Array  # per row, how many edges the filter allows; `draw_filtered` sets it where it scans
    edges: Array  # scratch space for the longest row, and SCRATCH_MARGIN


@inline
def _try_edges(key: int, rule: Filter, row: int, count: int, k: int, replace: bool, out: Output, done: int) -> bool:
    """Draws k allowed edges by trying random ones, and says whether it found them before a scan would be quicker.

    It treats all allowed edges alike, so each set of k is as likely as any other.
    """
    first = entry(rule.firsts, row)
    stop = done + k
    found = done
    trials = 0
    while found < stop:
        if 2 * trials > count:
            return False
        if trials == 0:  # the draws of an unfiltered row, so that a filter which bars none of them changes nothing
            size = append_uniform(key, count, k, replace, out.edges, 0)
        else:
            size = 2 * (stop - found) + 8
            for i in range(size):
                out.edges[i] = below(key, trials + i + count, count)
        trials += size
        for i in range(size):
            out.edges[i] += first
        for i in range(keep_allowed(rule, row, out.edges, size)):
            edge = out.edges[i]
            if found < stop and (replace or not holds(out.picks, done, found, edge)):
                out.picks[found] = edge
                found += 1
    return True


@inline
def _draw_by_scan(key: int, rule: Filter, row: int, count: int, k: int, replace: bool, out: Output, done: int) -> int:
    """Lists the allowed edges, and draws from that list. Returns where the draws end, or _FULL."""
    listed = bars_any(rule, row)
    if listed:
        count = list_allowed(rule, row, count, out.edges)
    if done + draw_size(count, k, replace) > len(out.picks):
        return _FULL
    out.allowed[row] = count
    stop = append_uniform(key, count, k, replace, out.picks, done)
    for i in range(done, stop):
        if listed:
            out.picks[i] = out.edges[out.picks[i]]
        else:
            out.picks[i] += entry(rule.firsts, row)
    return stop


@borrowing_kernel
def draw_filtered(draws: Draws, rule: Filter, counting: bool, out: Output, start: int, done: int) -> tuple[int, int]:
    """Draws uniformly among the allowed edges. A long row is scanned only for `counting`, or if trying fails."""
    for row in range(start, len(draws.counts)):
        key = bits(draws.stream, draws.counters[row])
        k = of_row(draws.fanouts, row)
        count = draws.counts[row]
        found = False
        if not counting and bars_any(rule, row) and 0 < k <= _MOST_TRIED and count >= 4 * k:
            if done + k > len(out.picks):
                return row, done
            found = _try_edges(key, rule, row, count, k, draws.replace, out, done)
            key = bits(key, -3)  # a scan must not repeat the numbers that failed
        stop = done + k
        if not found:
            stop = _draw_by_scan(key, rule, row, count, k, draws.replace, out, done)
        if stop == _FULL:
            return row, done
        for i in range(done, stop):
            out.rows[i] = row
        done = stop
    return len(draws.counts), done


class WeightScratch(NamedTuple):
    listed: Array  # the weights of a row's allowed edges
    sums: Array
    heap: Array


@borrowing_kernel
def draw_weighted(
    draws: Draws, rule: Filter, column: Column, scratch: WeightScratch, out: Output, start: int, done: int
) -> tuple[int, int]:
    """At a row with a bad weight, it stops and gives BAD_WEIGHT for the count."""
    last = len(draws.counts) - 1
    for row in range(start, last + 1):
        coming = entry(column.starts, min(row + 2, last))
        for line in range(0, 256, 64):
            prefetch(coming + line)
        k = of_row(draws.fanouts, row)
        address = entry(column.starts, row)
        weights = Weights(address, column.code, draws.counts[row])
        listed = bars_any(rule, row) or entry(rule.firsts, row) > 0
        if listed:
            count = list_allowed(rule, row, weights.size, out.edges)
            for i in range(count):
                scratch.listed[i] = load_number(address, column.code, out.edges[i])
            weights = Weights(address_of(scratch.listed), FLOAT64, count)
        if done + draw_size(weights.size, k, draws.replace) > len(out.picks):
            return row, done
        key = bits(draws.stream, draws.counters[row])
        stop = append_weighted(key, weights, k, draws.replace, scratch.sums, scratch.heap, out.picks, done)
        if stop == BAD_WEIGHT:
            return row, BAD_WEIGHT
        for i in range(done, stop):
            out.rows[i] = row
            if listed:
                out.picks[i] = out.edges[out.picks[i]]
        done = stop
    return last + 1, done


class Ranking(NamedTuple):
    """What makes an edge later than another: its time, and then its id, or without ids its offset in the row."""

    clock: Clock
    edge_ids: Column
    times_ascend: bool  # within each row
    ties_ascend: bool  # and so do the ids, among equal times
    longest_tie: int  # where only the times ascend, they are the neighbours'; at most so many nodes have one time


@inline
def _far_apart(start: int, width: int, first: int, stop: int, distance: int) -> bool:
    """Whether some ascending neighbours all differ by at least a distance. It has no branch on their values."""
    least = distance
    for edge in range(first + 1, stop):
        least = min(least, load_index(start + width * edge, width) - load_index(start + width * (edge - 1), width))
    return least == distance


@inline
def _tail_in_order(ranking: Ranking, start: int, first: int, stop: int, k: int) -> bool:
    """Whether the last k edges of a row are its latest, in their order, where the neighbours are numbered by time.

    Edges to one neighbour lie in the order of their ids. So only two neighbours of one time can spoil it.
    """
    width = ranking.clock.column.width
    if _far_apart(start, width, max(stop - k - 1, first), stop, ranking.longest_tie):
        return True
    later = load_index(start + width * (stop - 1), width)
    for edge in range(stop - 2, first - 1, -1):
        neighbor = load_index(start + width * edge, width)
        differs = neighbor != later
        may_tie = differs & (later - neighbor < ranking.longest_tie)
        if may_tie and time_at(ranking.clock, start, edge) == time_at(ranking.clock, start, edge + 1):
            return False
        if differs & (edge < stop - k):
            break
        later = neighbor
    return True


@inline
def _rank_latest(rule: Filter, ranking: Ranking, row: int, count: int, k: int, edges: Array, heap: Array) -> int:
    """Puts the k latest allowed edges of a row in the heap, going backwards through the row. Returns the heap's size.

    The heap keeps the smallest keys, so times and ids go in with their bits flipped, which reverses their order.
    """
    first = entry(rule.firsts, row)
    times = entry(ranking.clock.column.starts, row)
    ids = ranking.edge_ids
    stop = first + count
    stretch = min(k + 1, _STRETCH)
    size = 0
    while stop > first:
        start = max(stop - stretch, first)
        for i in range(stop - start):
            edges[i] = stop - 1 - i
        for i in range(keep_allowed(rule, row, edges, stop - start)):
            edge = edges[i]
            tie = edge
            if ids.starts:
                tie = load_index(entry(ids.starts, row) + ids.width * edge, ids.width)
            size = offer(heap, size, k, ~time_at(ranking.clock, times, edge), ~tie, edge)
        if size == k and ranking.times_ascend:
            oldest_kept = ~heap[0, KEY]
            if ranking.ties_ascend or time_at(ranking.clock, times, start) < oldest_kept:
                break
        stop = start
        stretch = min(2 * stretch, _STRETCH)
    return size


@borrowing_kernel
def draw_latest(
    draws: Draws, rule: Filter, ranking: Ranking, heap: Array, out: Output, start: int, done: int
) -> tuple[int, int]:
    """Takes each row's latest allowed edges, and gives the oldest of them first."""
    column = ranking.clock.column
    last = len(draws.counts) - 1
    for row in range(start, last + 1):
        coming = min(row + _ROWS_AHEAD, last)
        coming_end = entry(column.starts, coming) + column.width * (entry(rule.firsts, coming) + draws.counts[coming])
        prefetch(coming_end - 1)
        prefetch(coming_end - 32)
        count = draws.counts[row]
        k = draw_size(count, of_row(draws.fanouts, row), False)
        if k == 0:
            continue
        first = entry(rule.firsts, row)
        stop = first + count
        as_stored = ranking.times_ascend and not bars_any(rule, row)
        if as_stored and not ranking.ties_ascend:
            as_stored = _tail_in_order(ranking, entry(column.starts, row), first, stop, k)
        size = k
        if not as_stored:
            size = _rank_latest(rule, ranking, row, count, k, out.edges, heap)
        if done + size > len(out.picks):
            return row, done
        for i in range(size):
            out.rows[np.uint64(done + i)] = row
            out.picks[np.uint64(done + i)] = stop - k + i
        if not as_stored:
            for i in range(size):
                out.picks[done + i] = pop(heap, size - i)
        done += size
    return last + 1, done
