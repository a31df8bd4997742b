"""The kernels that draw edges from filtered rows: uniformly, by weight, or the latest.

Each starts at the row `start`, with `done` edges in the output. For each edge it appends the number of its row to
`parents`, and its offset in that row to `picks`. It returns the row at which it stopped, and the edges in the output by
then. It stops early where the output is full, so that memory follows the result and not the length of the rows.
`edges` is scratch space for the longest row, and SCRATCH_MARGIN.
"""

from __future__ import annotations

import numpy as np

from gformat._draws.filter_kernels import bars_any, keep_allowed, list_allowed, neighbor_at, prefetch_time, time_at
from gformat._draws.heap_kernels import KEY, offer, pop
from gformat._draws.records import NODE_TIMES, Record
from gformat._draws.uniform_kernels import append_uniform, draw_size, holds
from gformat._draws.weighted_kernels import BAD_WEIGHT, Weights, append_weighted
from gformat._rows.number_kernels import FLOAT64, load_index, load_number
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, prefetch
from gformat._runtime.random import below, bits

_MOST_TRIED = 256  # each trial is compared with all draws before it, so larger fanouts scan
SCRATCH_MARGIN = 2 * _MOST_TRIED + 8  # the most trials in one round
_ROWS_AHEAD = 8
_STRETCH = 256  # edges that `draw_latest` filters at once


@inline
def _try_edges(key: int, rule: Record, row: Record, edges: Array, picks: Array, done: int) -> bool:
    """Draws allowed edges by trying random ones, and says whether it found enough before a scan would be quicker.

    It treats all allowed edges alike, so each set of k is as likely as any other. `edges` comes with the draws of an
    unfiltered row, which are tried first, so that a filter which bars none of them changes nothing.
    """
    stop = done + row.fanout
    found = done
    size = row.fanout
    trials = 0
    while True:
        for i in range(size):
            edges[np.uint64(i)] += row.first
        for i in range(keep_allowed(rule, row, edges, size)):
            edge = edges[np.uint64(i)]
            if found < stop and (rule.replace or trials == 0 or not holds(picks, done, found, edge)):
                picks[np.uint64(found)] = edge
                found += 1
        trials += size
        if found == stop or 2 * trials > row.count:
            return found == stop
        size = 2 * (stop - found) + 2
        for i in range(size):
            edges[np.uint64(i)] = below(key, trials + i + row.count, row.count)


@inline
def _prefetch_filters(rule: Record, row: Record) -> None:
    """Asks for the start of the columns that the filters read, which is all of most rows."""
    if rule.mask_width:
        prefetch(row.mask + rule.mask_width * row.first)
    if rule.scanned_for_edges:
        prefetch(row.times + rule.times_width * row.first)
    if rule.scanned_for_nodes | row.num_banned:
        prefetch(row.neighbors + rule.neighbors_width * row.first)
        prefetch(row.neighbors + rule.neighbors_width * (row.first + row.count) - 1)


@borrowing_kernel
def draw_filtered(
    rules: Array, rows: Array, parents: Array, picks: Array, start: int, done: int, edges: Array
) -> tuple[int, int]:
    """Draws uniformly among the allowed edges. A long row is scanned only for `counts_allowed`, or if trying fails."""
    rule = rules[0]
    replace = rule.replace != 0
    for number in range(start, len(rows)):
        _prefetch_filters(rule, rows[np.uint64(min(number + _ROWS_AHEAD, len(rows) - 1))])
        row = rows[np.uint64(number)]
        key = bits(row.key, row.route)
        k = row.fanout
        listed = bars_any(rule, row)
        found = False
        stop = done + k
        if listed and not rule.counts_allowed and 0 < k <= _MOST_TRIED and row.count >= 4 * k:
            if stop > len(picks):
                return number, done
            append_uniform(key, row.count, k, replace, edges, 0)
            found = _try_edges(key, rule, row, edges, picks, done)
            key = bits(key, -3)  # a scan must not repeat the numbers that failed
        if not found:
            row.allowed = list_allowed(rule, row, edges) if listed else row.count
            if done + draw_size(row.allowed, k, replace) > len(picks):
                return number, done
            stop = append_uniform(key, row.allowed, k, replace, picks, done)
            for i in range(done, stop):
                pick = picks[np.uint64(i)]
                picks[np.uint64(i)] = edges[np.uint64(pick)] if listed else row.first + pick
        for i in range(done, stop):
            parents[np.uint64(i)] = number
        done = stop
    return len(rows), done


@borrowing_kernel
def draw_weighted(
    rules: Array,
    rows: Array,
    parents: Array,
    picks: Array,
    start: int,
    done: int,
    edges: Array,
    heap: Array,
    listed_weights: Array,
    sums: Array,
) -> tuple[int, int]:
    """At a row with a bad weight, it stops and gives BAD_WEIGHT for the count. The last three are scratch space too."""
    rule = rules[0]
    replace = rule.replace != 0
    for number in range(start, len(rows)):
        coming = rows[np.uint64(min(number + 2, len(rows) - 1))].weights
        for line in range(0, 256, 64):
            prefetch(coming + line)
        row = rows[np.uint64(number)]
        weights = Weights(row.weights, rule.weights_code, row.count)
        listed = bars_any(rule, row) or row.first > 0
        if listed:
            count = list_allowed(rule, row, edges)
            for i in range(count):
                listed_weights[i] = load_number(row.weights, rule.weights_code, edges[i])
            weights = Weights(address_of(listed_weights), FLOAT64, count)
        if done + draw_size(weights.size, row.fanout, replace) > len(picks):
            return number, done
        stop = append_weighted(bits(row.key, row.route), weights, row.fanout, replace, sums, heap, picks, done)
        if stop == BAD_WEIGHT:
            return number, BAD_WEIGHT
        for i in range(done, stop):
            parents[i] = number
            if listed:
                picks[i] = edges[picks[i]]
        done = stop
    return len(rows), done


@inline
def _far_apart(rule: Record, row: Record, first: int, stop: int) -> bool:
    """Whether some ascending neighbours are too far apart to have one time. It has no branch on their values."""
    least = rule.longest_tie
    for edge in range(first + 1, stop):
        least = min(least, neighbor_at(rule, row, edge) - neighbor_at(rule, row, edge - 1))
    return least == rule.longest_tie


@inline
def _tail_in_order(rule: Record, row: Record, k: int) -> bool:
    """Whether the last k edges of a row are its latest, in their order, where the neighbours are numbered by time.

    Edges to one neighbour lie in the order of their ids. So only two neighbours of one time can spoil it.
    """
    stop = row.first + row.count
    if _far_apart(rule, row, max(stop - k - 1, row.first), stop):
        return True
    later = neighbor_at(rule, row, stop - 1)
    for edge in range(stop - 2, row.first - 1, -1):
        neighbor = neighbor_at(rule, row, edge)
        differs = neighbor != later
        may_tie = differs & (later - neighbor < rule.longest_tie)
        if may_tie and time_at(rule, NODE_TIMES, row, edge) == time_at(rule, NODE_TIMES, row, edge + 1):
            return False
        if differs & (edge < stop - k):
            break
        later = neighbor
    return True


@inline
def _rank_latest(rule: Record, row: Record, k: int, edges: Array, heap: Array) -> int:
    """Puts the k latest allowed edges of a row in the heap, going backwards through the row. Returns the heap's size.

    The heap keeps the smallest keys, so times and ids go in with their bits flipped, which reverses their order.
    """
    stop = row.first + row.count
    stretch = min(k + 1, _STRETCH)
    size = 0
    while stop > row.first:
        start = max(stop - stretch, row.first)
        for i in range(stop - start):
            edges[i] = stop - 1 - i
        for i in range(keep_allowed(rule, row, edges, stop - start)):
            edge = edges[i]
            tie = edge
            if rule.edge_ids_width and not rule.ties_ascend:
                tie = load_index(row.edge_ids + rule.edge_ids_width * edge, rule.edge_ids_width)
            size = offer(heap, size, k, ~time_at(rule, rule.ranked_by, row, edge), ~tie, edge)
        if size == k and rule.times_ascend:
            oldest_kept = ~heap[0, KEY]
            if rule.ties_ascend or time_at(rule, rule.ranked_by, row, start) < oldest_kept:
                break
        stop = start
        stretch = min(2 * stretch, _STRETCH)
    return size


@borrowing_kernel
def draw_latest(
    rules: Array, rows: Array, parents: Array, picks: Array, start: int, done: int, edges: Array, heap: Array
) -> tuple[int, int]:
    """Takes each row's latest allowed edges, and gives the oldest of them first."""
    rule = rules[0]
    for number in range(start, len(rows)):
        coming = rows[np.uint64(min(number + _ROWS_AHEAD, len(rows) - 1))]
        prefetch_time(rule, rule.ranked_by, coming, coming.first + coming.count - 1)
        prefetch_time(rule, rule.ranked_by, coming, coming.first + coming.count - 8)
        row = rows[np.uint64(number)]
        k = draw_size(row.count, row.fanout, False)
        if k == 0:
            continue
        as_stored = rule.times_ascend != 0 and not bars_any(rule, row)
        if as_stored and not rule.ties_ascend:
            as_stored = _tail_in_order(rule, row, k)
        size = k
        if not as_stored:
            size = _rank_latest(rule, row, k, edges, heap)
        if done + size > len(picks):
            return number, done
        oldest = row.first + row.count - k
        for i in range(size):
            parents[np.uint64(done + i)] = number
            picks[np.uint64(done + i)] = oldest + i
        if not as_stored:
            for i in range(size):
                picks[done + i] = pop(heap, size - i)
        done += size
    return len(rows), done
