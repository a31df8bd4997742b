"""Which inputs make up each batch of an epoch, worked out without holding an order of all of them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gformat._draws.streams import Stream, substream
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel
from gformat._runtime.random import bits

_ROUNDS = 8
_ROUNDS_OF_FEW = 24  # fewer leave the orders of a small count uneven
_FEW_BITS = 12


@borrowing_kernel
def _permute(key: int, count: int, half: int, positions: Array, values: Array, pending: Array) -> None:
    """A Feistel network on 2 * `half` bits, applied again until the result is below `count`.

    `values` starts as a copy of the positions, and `pending` as their indices. All take each round together, since one
    alone would wait for each multiplication.
    """
    mask = (1 << half) - 1
    size = len(values)
    while size:
        for turn in range(_ROUNDS if 2 * half > _FEW_BITS else _ROUNDS_OF_FEW):
            for i in range(size):
                left = values[np.uint64(i)] >> half
                right = values[np.uint64(i)] & mask
                noise = np.int64(bits(key + turn, right) >> np.uint64(32))
                mixed = (left + noise) & mask  # a sum, unlike an exclusive or, reaches odd permutations too
                values[np.uint64(i)] = right << half | mixed
        unfinished = 0
        for i in range(size):
            positions[pending[i]] = values[i]
            is_beyond = values[i] >= count
            pending[unfinished] = pending[i]
            values[unfinished] = values[i]
            unfinished += np.int64(is_beyond)
        size = unfinished


def _shuffle(positions: Array, count: int, seed: int, epoch: int) -> None:
    """Replaces positions in a random order of `count` things by the things that stand there."""
    half = max((count.bit_length() + 1) // 2, 2)
    key = substream(seed, Stream.EPOCH_ORDER, epoch) >> 1
    _permute(key, count, half, positions, positions.copy(), np.arange(len(positions)))


@dataclass(frozen=True)
class Schedule:
    """Rank r takes every `world_size`-th input of the epoch's order, from the r-th on, and all take as many steps.

    steps: the steps that other ranks with inputs of their own need, if this one has to keep up with them.
    """

    count: int
    batch_size: int
    shuffle: bool
    drop_last: bool
    seed: int
    world_size: int
    steps: int | None = None

    def __len__(self) -> int:
        if self.steps is None:
            return self._own_steps()
        return self.steps

    def _own_steps(self) -> int:
        per_step = self.world_size * self.batch_size
        if self.drop_last:
            return self.count // per_step
        return -(-self.count // per_step)

    def _firsts(self, wanted: range, share: int) -> list[int]:
        """The positions in a rank's share at which some steps start. Those past the share's end stand for repeats."""
        steps = len(self)
        share = max(share, steps)
        if steps > self._own_steps():
            return [step * share // steps for step in wanted]
        return [
            min(step * self.batch_size, share - (steps - step)) for step in wanted
        ]  # leaves each later step an input

    def inputs(self, epoch: int, rank: int, steps: range, drawn_seed: int | None = None) -> list[Array]:
        """The inputs of each of some batches. An input is repeated only if the rank has fewer inputs than steps.

        A `drawn_seed` sets the order within the rank's share. It never changes the shares, since ranks draw their own.
        """
        if not self.count:
            return [np.zeros(0, np.int64) for _ in steps]
        share = len(range(rank, self.count, self.world_size))
        firsts = self._firsts(range(steps.start, steps.stop + 1), share)
        positions = np.arange(firsts[0], firsts[-1])
        is_drawn = self.shuffle and drawn_seed is not None and share
        if is_drawn and drawn_seed is not None:
            positions %= share
            _shuffle(positions, share, drawn_seed, 0)
        if not is_drawn or self.world_size > 1:
            positions = (positions * self.world_size + rank) % self.count
            if self.shuffle:
                _shuffle(positions, self.count, self.seed, epoch)
        return [positions[start - firsts[0] : stop - firsts[0]] for start, stop in pairwise(firsts)]

    def rng_seed(self, epoch: int, rank: int, step: int, drawn_seed: int | None = None) -> int:
        """The seed of one batch's neighbours and negatives. It rises by one a step, which `reuse_draws` counts on."""
        if drawn_seed is not None:
            return (substream(drawn_seed, Stream.BATCHES, 0, rank) >> 1) + step
        return (substream(self.seed, Stream.BATCHES, epoch, rank) >> 1) + step
