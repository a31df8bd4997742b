"""Random draws from rows of edges, for the samplers and the subgraph filters alike.

A row's draws depend on its stream, its counter and its content alone.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace as changed
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._draws import edge_kernels as kernels
from gformat._draws.filters import Filters, Times, as_column
from gformat._draws.streams import substream
from gformat._draws.uniform_kernels import Draws, draw_uniform, total_size
from gformat._draws.weighted_kernels import BAD_WEIGHT, BLOCK
from gformat._rows.source import RowPointers
from gformat._runtime.allocation import new_int64, take_int64
from gformat._runtime.arrays import Array, ArrayLike, starts_of
from gformat.errors import InputError, UsageError

MAX_FANOUT = 2**31 - 1
ALL = -1  # the fanout that takes every edge
EVERY_EDGE = np.array([ALL])  # as the fanouts of `Draws`
NO_FILTERS = Filters()
_FIRST_ROOM = 1 << 16


class Drawn(NamedTuple):
    """Edge i is the one at `picks[i]` in row `rows[i]`. Rows come in their order."""

    rows: Array
    picks: Array
    allowed: Array  # per row, how many edges there were to draw from; see `uniformly`


class Latest(NamedTuple):
    """What ranks the edges of a row: their times, and among equal times their ids."""

    times: Times
    ties_ascend: bool  # a row whose times ascend has its ties in that order too
    edge_ids: RowPointers | None
    longest_tie: int = 0  # see `edge_kernels.Ranking`


class BadWeightError(InputError):
    """`row` is the one that has the weight."""

    def __init__(self, row: int) -> None:
        super().__init__("a weight to draw by is negative, NaN or infinite")
        self.row = row

    def __reduce__(self) -> tuple[type[BadWeightError], tuple[int]]:
        return BadWeightError, (self.row,)


def draw_edges(
    stream: int, counters: Array, degrees: Array, k: int, replace: bool, weights: RowPointers | None = None
) -> tuple[Array, Array]:
    """Draws k edges from each row. Gives the row of each edge, and its offset in that row."""
    draws = Draws(stream, counters, degrees, np.array([k]), bool(replace))
    if weights is None:
        drawn = uniformly(draws)
    else:
        drawn = by_weight(draws, weights)
    return drawn.rows, drawn.picks


def draw_from_groups(seed: int, sizes: Array, k: int, replace: bool, bias: ArrayLike | None) -> Array:
    """Positions drawn from consecutive groups of some sizes. `bias` has a weight per position, or is None."""
    starts = starts_of(sizes)
    weights = None
    if bias is not None:
        values = np.ascontiguousarray(as_storable(bias, "the bias"))
        if values.shape != (starts[-1],):
            raise UsageError(f"the bias needs {starts[-1]} numbers, but has the shape {values.shape}")
        weights = point_into(values, starts[:-1])
    rows, picks = draw_edges(substream(seed), np.arange(len(sizes)), sizes, k, replace, weights)
    return starts[rows] + picks


def point_into(values: Array, starts: Array) -> RowPointers:
    """The rows that start at some positions in a contiguous array."""
    return RowPointers(values.ctypes.data + starts * values.itemsize, values.dtype, values)


def uniformly(draws: Draws, filters: Filters = NO_FILTERS, counting: bool = False) -> Drawn:
    """Draws among the edges that the filters allow. With `counting`, the result says how many those are."""
    draws, filters, firsts = _search(draws, filters)
    if not filters.bars_any():
        return _unfiltered(draws, firsts)
    firsts = _or_zeros(firsts, draws)
    return _fill(partial(kernels.draw_filtered, draws, filters.rule(firsts), bool(counting)), draws, _longest(draws))


def by_weight(draws: Draws, weights: RowPointers, filters: Filters = NO_FILTERS) -> Drawn:
    """Draws among the edges that the filters allow, and never one of weight 0."""
    draws, filters, firsts = _search(draws, filters)
    longest = _longest(draws)
    most_listed = 0
    if filters.bars_any() or firsts is not None:
        most_listed = longest
    scratch = kernels.WeightScratch(
        listed=np.empty(most_listed),
        sums=np.empty(longest // BLOCK + 2),
        heap=_heap(min(longest, max(int(draws.fanouts.max(initial=0)), 0))),
    )
    firsts = _or_zeros(firsts, draws)
    kernel = partial(kernels.draw_weighted, draws, filters.rule(firsts), as_column(weights), scratch)
    return _fill(kernel, draws, most_listed)


def latest(draws: Draws, ranking: Latest, filters: Filters) -> Drawn:
    """Takes the latest edges that the filters allow, and gives the oldest of each row first."""
    draws, filters, firsts = _search(draws, filters)
    sizes = np.where(draws.fanouts == ALL, draws.counts, np.minimum(draws.counts, draws.fanouts))
    firsts = _or_zeros(firsts, draws)
    if ranking.times.ascending and ranking.ties_ascend and not filters.bars_any():
        tails = draws._replace(counts=sizes, fanouts=EVERY_EDGE)
        return _unfiltered(tails, firsts + draws.counts - sizes)
    order = kernels.Ranking(
        ranking.times.clock(),
        as_column(ranking.edge_ids),
        ranking.times.ascending,
        ranking.ties_ascend,
        ranking.longest_tie,
    )
    kernel = partial(kernels.draw_latest, draws, filters.rule(firsts), order, _heap(int(sizes.max(initial=0))))
    return _fill(kernel, draws, 0)


def _search(draws: Draws, filters: Filters) -> tuple[Draws, Filters, Array | None]:
    """Narrows the rows by times that ascend. Gives what is left of the rows and filters, and where each row starts."""
    if filters.edge_times is not None and filters.edge_times.ascending:
        firsts, counts = filters.edge_times.search(draws.counts)
        return draws._replace(counts=counts), changed(filters, edge_times=None), firsts
    if filters.node_times is not None and filters.node_times.ascending:
        firsts, counts = filters.node_times.search(draws.counts)
        return draws._replace(counts=counts), changed(filters, node_times=None), firsts
    return draws, filters, None


def _longest(draws: Draws) -> int:
    return int(draws.counts.max(initial=0))


def _or_zeros(firsts: Array | None, draws: Draws) -> Array:
    if firsts is None:
        return _zero_per_row(draws)
    return firsts


def _zero_per_row(draws: Draws) -> Array:
    zeros = new_int64(len(draws.counts))
    zeros.fill(0)
    return zeros


def _heap(size: int) -> Array:
    return np.empty((size, 3), np.int64)


def _unfiltered(draws: Draws, firsts: Array | None) -> Drawn:
    rows, picks = new_int64(2, total_size(draws.counts, draws.fanouts, draws.replace))
    draw_uniform(draws, rows, picks)
    if firsts is not None:
        picks += take_int64(firsts, rows)
    return Drawn(rows, picks, draws.counts)


def _fill(kernel: Callable[[kernels.Output, int, int], tuple[int, int]], draws: Draws, most_listed: int) -> Drawn:
    """Runs one of the kernels that stop where their output is full, with more room each time."""
    most = total_size(draws.counts, draws.fanouts, draws.replace)
    room = most
    if (draws.fanouts == ALL).any():  # filters may then leave very few of very many edges
        room = min(most, _FIRST_ROOM)
    edges = new_int64(most_listed + kernels.SCRATCH_MARGIN)
    allowed = _zero_per_row(draws)
    found = new_int64(2, room)
    row = 0
    done = 0
    while True:
        rows, picks = found
        row, done = kernel(kernels.Output(rows, picks, allowed, edges), row, done)
        if done == BAD_WEIGHT:
            raise BadWeightError(row)
        if row == len(draws.counts):
            return Drawn(rows[:done], picks[:done], allowed)
        room = min(most, 4 * room)
        larger = new_int64(2, room)
        larger[:, :done] = found[:, :done]
        found = larger
