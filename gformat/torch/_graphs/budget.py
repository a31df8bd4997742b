"""Batches that are filled up to a number of nodes, with the same number of steps in every epoch and on every rank.

How many batches the graphs need depends a little on their order. So the count is fixed from one order, with a margin,
and each epoch's order is then cut into just that many batches, as evenly as the budget allows. In the rare epoch whose
order would need more, the fixed order stands in.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._runtime.compiler import kernel
from gformat.torch._loaders.schedule import Schedule


@kernel
def _fullest_from_end(starts: Array, budget: int, cuts: Array) -> int:
    """`cuts[k]` becomes the first graph of the last k batches, if each is as full as can be. Returns their count."""
    count = 0
    cuts[0] = len(starts) - 1
    while cuts[count]:
        cuts[count + 1] = np.searchsorted(starts, starts[cuts[count]] - budget)
        count += 1
    return count


@kernel
def _even_cuts(starts: Array, budget: int, from_end: Array, cuts: Array) -> None:
    """Each batch takes an equal share of the nodes that are left, or as many as make the rest fit."""
    count = len(starts) - 1
    cuts[0] = 0
    for batch in range(1, len(cuts)):
        later = len(cuts) - 1 - batch
        before = starts[cuts[batch - 1]]
        goal = before + (starts[count] - before) / (later + 1)
        cut = min(max(int(np.searchsorted(starts, np.int64(goal))), 1), count)
        if goal - starts[cut - 1] < starts[cut] - goal:
            cut -= 1
        cut = min(cut, int(np.searchsorted(starts, before + budget, side="right")) - 1, count - later)
        cuts[batch] = max(cut, cuts[batch - 1] + 1, from_end[later])


@dataclass(frozen=True)
class BudgetSchedule(Schedule):
    """`batch_size` counts nodes. The batches of an epoch go to the ranks in turn."""

    sizes: Array = field(kw_only=True, compare=False)  # the nodes of each input; none has more than a batch
    _latest: dict[tuple[int, int], tuple[Array, Array]] = field(default_factory=dict, init=False, compare=False)

    def _pack(self, seed: int, epoch: int) -> tuple[Array, Array, Array, int]:
        """An order, where its graphs' nodes start, and what `_fullest_from_end` gives."""
        (order,) = Schedule(self.count, self.count, self.shuffle, False, seed, 1).inputs(epoch, 0, range(1))
        starts = starts_of(self.sizes[order])
        from_end = np.zeros(self.count + 1, np.int64)
        return order, starts, from_end, _fullest_from_end(starts, self.batch_size, from_end)

    @cached_property
    def _num_batches(self) -> int:
        *_, needed = self._pack(0, 0)
        if self.shuffle and needed > 1:
            needed += math.isqrt(needed - 1) + 1
        return min(ceil_div(needed, self.world_size) * self.world_size, self.count)

    def __len__(self) -> int:
        return ceil_div(self._num_batches, self.world_size)

    def inputs(self, epoch: int, rank: int, steps: range, drawn_seed: int | None = None) -> list[Array]:
        """A batch is repeated only where there are too few graphs to give each rank one in its last step."""
        key = (self.seed, epoch) if drawn_seed is None or self.world_size > 1 else (drawn_seed, 0)
        if not self.shuffle:
            key = (0, 0)
        if (planned := self._latest.get(key)) is None:
            self._latest.clear()
            planned = self._latest[key] = self._plan(*key)
        order, cuts = planned
        batches = [(step * self.world_size + rank) % self._num_batches for step in steps]
        return [order[cuts[batch] : cuts[batch + 1]] for batch in batches]

    def _plan(self, seed: int, epoch: int) -> tuple[Array, Array]:
        order, starts, from_end, needed = self._pack(seed, epoch)
        if needed > self._num_batches:
            order, starts, from_end, _ = self._pack(0, 0)
        cuts = np.empty(self._num_batches + 1, np.int64)
        _even_cuts(starts, self.batch_size, from_end, cuts)
        return order, cuts
