"""Which inputs make up each batch of an epoch, worked out without holding an order of all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gformat._draws.streams import Stream, substream
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.random import bits

_ROUNDS = 24  # few rounds would do for large counts, but leave the orders of small ones uneven


@kernel
def _permute(key: int, count: int, half: int, positions: Array) -> None:
    """A Feistel network on 2 * `half` bits, applied again until the result is below `count`."""
    mask = (1 << half) - 1
    for i in range(len(positions)):
        value = positions[i]
        while True:
            left = value >> half
            right = value & mask
            for turn in range(_ROUNDS):
                noise = np.int64(bits(key + turn, right) >> np.uint64(32))
                mixed = (left + noise) & mask  # a sum, unlike an exclusive or, reaches odd permutations too
                left = right
                right = mixed
            value = left << half | right
            if value < count:
                break
        positions[i] = value


def _shuffle(positions: Array, count: int, seed: int, epoch: int) -> None:
    """Replaces positions in a random order of `count` things by the things that stand there."""
    half = max((count.bit_length() + 1) // 2, 2)
    _permute(substream(seed, Stream.EPOCH_ORDER, epoch) >> 1, count, half, positions)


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

    def _first_of(self, step: int, share: int) -> int:
        """The position in a rank's share at which a step starts. Positions past the share's end stand for repeats."""
        steps = len(self)
        share = max(share, steps)
        if steps > self._own_steps():
            return step * share // steps
        later_steps = steps - step
        return min(step * self.batch_size, share - later_steps)  # leaves an input for each later step

    def inputs(self, epoch: int, rank: int, step: int, drawn_seed: int | None = None) -> Array:
        """The inputs of one batch. An input is repeated only if the rank has fewer inputs than steps.

        A `drawn_seed` sets the order within the rank's share. It never changes the shares, since ranks draw their own.
        """
        if not self.count:
            return np.zeros(0, np.int64)
        share = len(range(rank, self.count, self.world_size))
        positions = np.arange(self._first_of(step, share), self._first_of(step + 1, share))
        if self.shuffle and drawn_seed is not None and share:
            positions %= share
            _shuffle(positions, share, drawn_seed, 0)
            if self.world_size == 1:
                return positions
        positions = (positions * self.world_size + rank) % self.count
        if self.shuffle:
            _shuffle(positions, self.count, self.seed, epoch)
        return positions

    def rng_seed(self, epoch: int, rank: int, step: int, drawn_seed: int | None = None) -> int:
        """The seed of one batch's neighbours and negatives."""
        if drawn_seed is not None:
            return substream(drawn_seed, Stream.BATCHES, 0, rank, step)
        return substream(self.seed, Stream.BATCHES, epoch, rank, step)
