"""Takes one step of many random walks at once, so that their reads of memory overlap.

An edge is taken in proportion to its weight times node2vec's bias. Scanning a row for that would cost a hub's
degree, so a walk proposes uniform edges, and accepts one with its share of the most that any could have. A walk
that has failed as often as its row has edges scans the row after all, which bounds the cost of any step.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gformat._draws.walk_kernels import propose
from gformat._rows.rows import Rows, locate, take
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._store.data_columns import runs_within
from gformat._store.layouts import LayoutStore
from gformat.errors import InputError

DEAD_END = -1
_MOST_AT_ONCE = 1 << 18  # edges that are proposed or scanned
_LEAST_AT_ONCE = 1 << 11  # proposals that make a round worth its fixed cost


class Stepper:
    """Steps along the rows of one layout. Threads may share it."""

    def __init__(self, layout: LayoutStore, weighted: bool, p: float, q: float) -> None:
        self.layout = layout
        self._weights = layout.weights if weighted else None
        self._is_biased = (p, q) != (1, 1)
        highest = max(1 / p, 1, 1 / q)
        self._back, self._near, self._far = 1 / p / highest, 1 / highest, 1 / q / highest
        self._heaviest = np.zeros(layout.rows.num_nodes if weighted else 0)  # of each row; 0 until it is visited

    def step(self, key: int, walks: Array, nodes: Array, previous: Array | None) -> Array:
        """The next node of each walk, or `DEAD_END`. `walks` has their numbers, and `key` stands for the step."""
        rows = locate(self.layout, nodes)
        if not self._is_biased:
            previous = None
        can_move = rows.degrees > 0
        if self._weights is not None:
            can_move = self._heaviest_of(rows) > 0
        moving = np.flatnonzero(can_move)
        if previous is None and self._weights is None and len(moving) == len(nodes):
            return rows.neighbors(moving, _propose(key, walks, np.zeros_like(walks), rows.degrees)[0])
        chosen = np.full(len(nodes), DEAD_END)
        unlucky = self._reject(key, walks, rows, previous, moving, chosen)
        for some, owners, offsets in _all_edges(rows, unlucky):
            neighbors = rows.neighbors(owners, offsets)
            shares = self._weight_shares(rows, owners, offsets)
            if previous is not None:
                shares = shares * self._biases(previous[owners], neighbors)
            degrees = rows.degrees[owners]
            _, chances = _propose(key, walks[owners], degrees + offsets, degrees)
            chosen[some] = neighbors[_race(chances, shares, rows.degrees[some])]
        return chosen

    def _reject(self, key: int, walks: Array, rows: Rows, previous: Array | None, pending: Array, out: Array) -> Array:
        """Fills `out` for the walks that accept an edge in time, and gives the others."""
        unlucky = [pending[:0]]
        tried = 0
        while len(pending):
            count = max(min(tried // 4, _MOST_AT_ONCE // len(pending)), 1)
            if tried:
                count = max(count, min(_LEAST_AT_ONCE // len(pending), 4 * tried))
            counts = np.minimum(rows.degrees[pending] - tried, count)
            owners = pending.repeat(counts)
            tries = expand_ranges(np.full(len(pending), tried), counts)
            offsets, chances = _propose(key, walks[owners], tries, rows.degrees[owners])
            neighbors = rows.neighbors(owners, offsets)
            shares = self._weight_shares(rows, owners, offsets)
            if previous is not None:
                shares = shares * self._deciding_biases(previous[owners], neighbors, chances, shares)
            accepted = np.flatnonzero(chances < shares)
            firsts = accepted[np.diff(owners[accepted], prepend=-1) != 0]
            out[owners[firsts]] = neighbors[firsts]
            tried += count
            pending = pending[out[pending] == DEAD_END]
            has_tries = rows.degrees[pending] > tried
            unlucky.append(pending[~has_tries])
            pending = pending[has_tries]
        return np.concatenate(unlucky)

    def _deciding_biases(self, previous: Array, neighbors: Array, chances: Array, shares: Array) -> Array:
        """Like `_biases`, but it searches for an edge only where the chance leaves the outcome open."""
        biases = np.where(neighbors == previous, self._back, self._far)
        low, high = sorted([self._near, self._far])
        is_open = (chances >= shares * low) & (chances < shares * high)
        undecided = np.flatnonzero(is_open)
        biases[undecided] = self._biases(previous[undecided], neighbors[undecided])
        return biases

    def _biases(self, previous: Array, neighbors: Array) -> Array:
        layout = self.layout
        is_near = locate(layout, previous).find(layout.indices, neighbors, layout.row_order == "neighbor") >= 0
        return np.where(neighbors == previous, self._back, np.where(is_near, self._near, self._far))

    def _weight_shares(self, rows: Rows, owners: Array, offsets: Array) -> Array:
        """Each edge's weight over the highest of its row."""
        if self._weights is None:
            return np.ones(1)
        return self._weights_at(rows, owners, offsets) / self._heaviest[rows.nodes[owners]]

    def _weights_at(self, rows: Rows, owners: Array, offsets: Array) -> Array:
        assert self._weights is not None
        return take(self._weights, rows.positions(owners, offsets)).astype(np.float64)

    def _heaviest_of(self, rows: Rows) -> Array:
        unknown = np.flatnonzero((self._heaviest[rows.nodes] == 0) & (rows.degrees > 0))
        _, firsts = np.unique(rows.nodes[unknown], return_index=True)
        for some, owners, offsets in _all_edges(rows, unknown[firsts]):
            weights = self._weights_at(rows, owners, offsets)
            is_bad = ~((weights >= 0) & (weights < np.inf))
            if is_bad.any():
                node = rows.nodes[owners[is_bad.argmax()]]
                raise InputError(f"an edge of node {node} has the weight {weights[is_bad][0]}, which is no probability")
            self._heaviest[rows.nodes[some]] = np.maximum.reduceat(weights, starts_of(rows.degrees[some])[:-1])
        return self._heaviest[rows.nodes]


def _propose(key: int, walks: Array, tries: Array, degrees: Array) -> tuple[Array, Array]:
    offsets = np.empty(len(walks), np.int64)
    chances = np.empty(len(walks))
    propose(key, walks, tries, degrees, offsets, chances)
    return offsets, chances


def _all_edges(rows: Rows, wanted: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Some rows that have edges, a few at a time: those rows, and the row and offset of each of their edges."""
    for first, end in runs_within(starts_of(rows.degrees[wanted]), _MOST_AT_ONCE):
        some = wanted[first:end]
        degrees = rows.degrees[some]
        yield some, some.repeat(degrees), expand_ranges(np.zeros_like(some), degrees)


def _race(chances: Array, shares: Array, sizes: Array) -> Array:
    """One item of each run, in proportion to its share: the first to finish, where each takes an exponential time."""
    times = np.full(len(chances), np.inf)
    np.divide(-np.log1p(-chances), shares, out=times, where=shares > 0)
    starts = starts_of(sizes)[:-1]
    winners = np.flatnonzero(times == np.minimum.reduceat(times, starts).repeat(sizes))
    return winners[winners.searchsorted(starts)]
