"""How the loaders of ranks that sample together share out stored inputs, and agree on their steps."""

from __future__ import annotations

import warnings
from itertools import pairwise

import numpy as np

from gformat._runtime.arrays import Array, starts_of
from gformat.torch._distributed.lockstep import Lockstep
from gformat.torch._distributed.owners import Owners
from gformat.torch._loaders.epochs import Epochs


class Ranks:
    """All ranks call each method at the same time.

    take_all: whether each rank needs all inputs, since `rank` and `world_size` share them out later.
    """

    def __init__(self, lockstep: Lockstep, owners: Owners, take_all: bool) -> None:
        self.lockstep = lockstep
        self.owners = owners
        self.exchange = owners.exchange
        self._take_all = take_all

    def _shares(self, count: int) -> list[range]:
        size = self.exchange.size
        if self._take_all:
            return [range(count)] * size
        bounds = [count * rank // size for rank in range(size + 1)]
        return [range(start, stop) for start, stop in pairwise(bounds)]

    def share_of(self, count: int) -> range:
        """This rank's run of all rows. The runs are equally long, and so lie mostly in the ranks' own partitions."""
        return self._shares(count)[self.exchange.rank]

    def share_out(self, own_rows: Array) -> Array:
        """Likewise of the rows that the ranks have found in their own partitions. Only a surplus changes hands."""
        starts = starts_of(np.concatenate(self.exchange.share(np.array([len(own_rows)]))))
        first = int(starts[self.exchange.rank])
        messages = []
        for share in self._shares(int(starts[-1])):
            messages.append([own_rows[max(share.start - first, 0) : max(share.stop - first, 0)]])
        received = [message[0].view(np.int64) for message in self.exchange.swap(messages)]
        return np.sort(np.concatenate(received))

    def keep_step(self, epochs: Epochs, own_steps: int, first_inputs: Array) -> None:
        """All take the steps of the rank with the most inputs, or with `drop_last` of that with the fewest."""
        schedule = epochs.schedule
        own = np.array([own_steps, schedule.count, schedule.seed], np.uint64)
        steps, counts, seeds = np.stack(self.exchange.share(own)).T.tolist()
        agreed = min(steps) if schedule.drop_last else max(steps)
        epochs.keep_step_with(agreed, counts, seeds[0])
        share = epochs.rank % schedule.world_size
        fingerprints = self.exchange.share(np.concatenate([[share, schedule.count], first_inputs]))
        own_fingerprint = fingerprints[self.exchange.rank]
        if schedule.count and sum(np.array_equal(each, own_fingerprint) for each in fingerprints) > 1:
            warnings.warn("several ranks take the same inputs; rank and world_size share them out", stacklevel=5)
