"""A loader's `sampler`, where the user gives none. The loader's own passes do not read it, but trainers do.

Lightning tells it the epoch, and accelerate makes a plain `DataLoader` of it and of the loader's `collate_fn`.
"""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch.utils.data import DistributedSampler, RandomSampler, Sampler, SequentialSampler

from gformat.torch._loaders.epochs import Epochs, Position


class Index(int):
    """The index of an input, which brings its batch's seed along to `collate_fn`."""

    rng_seed: int


def with_seed(indices: list[int], rng_seed: int) -> list[int]:
    """The first index has the seed."""
    if not indices:
        return indices
    first = Index(indices[0])
    first.rng_seed = rng_seed
    return [first, *indices[1:]]


class _OfEpochs(Sampler[int]):
    """It comes before one of torch's classes, by which trainers know what kind of order it is."""

    epochs: Epochs
    epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epochs.set_epoch(epoch)
        self.epoch = epoch

    def _scheduled(self) -> Iterator[int]:
        for step in range(len(self.epochs.schedule)):
            position = Position(self.epoch, step)
            (inputs,) = self.epochs.inputs(position, step + 1)
            yield from with_seed(inputs.tolist(), self.epochs.rng_seed(position))

    def __iter__(self) -> Iterator[int]:
        """Without a seed the order is torch's, whose generator accelerate keeps alike on all ranks."""
        if self.epochs.seeded:
            return self._scheduled()
        return super().__iter__()


class _InOrder(_OfEpochs, SequentialSampler):
    pass


class _Shuffled(_OfEpochs, RandomSampler):
    pass


class _OfRank(_OfEpochs, DistributedSampler[int]):
    """For a loader that shares out its inputs itself. Its class tells Lightning not to do so again."""

    def __iter__(self) -> Iterator[int]:
        return self._scheduled()

    def __len__(self) -> int:
        return sum(1 for _ in self)


def make_sampler(epochs: Epochs, shares_out: bool, generator: torch.Generator | None) -> Sampler[int]:
    schedule = epochs.schedule
    inputs = range(schedule.count)
    sampler: _OfEpochs
    if shares_out:
        rank = epochs.rank % schedule.world_size
        sampler = _OfRank(inputs, schedule.world_size, rank, schedule.shuffle)  # type: ignore[arg-type]
    elif schedule.shuffle and inputs:  # torch refuses to shuffle nothing
        sampler = _Shuffled(inputs, generator=generator)
    else:
        sampler = _InOrder(inputs)
    sampler.epochs = epochs
    return sampler
