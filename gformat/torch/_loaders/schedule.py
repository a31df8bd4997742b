"""Which inputs make up each batch of an epoch, worked out without holding an order of all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gformat._arrays import Array
from gformat._draws.streams import substream
from gformat._jit.compiler import kernel
from gformat._jit.random import bits

_ROUNDS = 24  # few rounds would do for large counts, but leave the orders of small ones uneven


@kernel
def _permute(key: int, count: int, half: int, places: Array) -> None:
    """A Feistel network on 2 * `half` bits, applied again until the result is below `count`."""
    mask = (1 << half) - 1
    for i in range(len(places)):
        value = places[i]
        while True:
            left, right = value >> half, value & mask
            for turn in range(_ROUNDS):  # a sum, unlike an exclusive or, reaches odd permutations too
                left, right = right, (left + np.int64(bits(key + turn, right) >> np.uint64(32))) & mask
            value = left << half | right
            if value < count:
                break
        places[i] = value


@dataclass(frozen=True)
class Schedule:
    """Rank r takes every `world_size`-th input of the epoch's order, from the r-th on.

    All ranks take equally many steps.
    """

    count: int
    batch_size: int
    shuffle: bool
    drop_last: bool
    seed: int
    world_size: int

    def __len__(self) -> int:
        per_step = self.world_size * self.batch_size
        return self.count // per_step if self.drop_last else -(-self.count // per_step)

    def inputs(self, epoch: int, rank: int, step: int) -> Array:
        """A rank whose last batch would be empty moves one input into it, or repeats one if it has none to spare."""
        share, steps = len(range(rank, self.count, self.world_size)), len(self)
        start, stop = (min(each * self.batch_size, max(share, steps) - (steps - each)) for each in (step, step + 1))
        places = (np.arange(start, stop) * self.world_size + rank) % self.count
        if self.shuffle:
            _permute(
                substream(self.seed, 2, epoch) >> 1, self.count, max((self.count.bit_length() + 1) // 2, 2), places
            )
        return places

    def rng_seed(self, epoch: int, rank: int, step: int) -> int:
        return substream(self.seed, 3, epoch, rank, step)
