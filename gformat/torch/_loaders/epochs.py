"""Where a loader stands in its epochs, where its randomness comes from, and how both are saved."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler

from gformat._runtime.arguments import whole_number
from gformat._runtime.arrays import Array
from gformat.errors import UsageError
from gformat.torch._loaders.schedule import Schedule

MAX_COUNT = 2**62
MAX_SEED = 2**64 - 1
_SAVED = ("count", "batch_size", "shuffle", "drop_last", "seed", "world_size")


def draw_seed(generator: torch.Generator | None = None) -> int:
    """A seed from a generator of torch's, by default the global one."""
    device = "cpu" if generator is None else generator.device
    return int(torch.randint(MAX_COUNT, (), generator=generator, device=device))


def _state_of(generator: torch.Generator | None) -> torch.Tensor:
    return (generator or torch.default_generator).get_state()


@dataclass(frozen=True)
class Place:
    """A step of an epoch. `drawn_seed` is what that pass drew from torch, if it drew."""

    epoch: int
    step: int = 0
    drawn_seed: int | None = None


class Epochs:
    """Counts a loader's passes and steps.

    Without a seed of the user's, each pass draws one from torch, as torch's own loaders do. That ends once the user
    names an epoch or saves a state, since the passes to come must then follow from the schedule's seed alone. Nor does
    a pass draw while torch's generator stands where `draw_schedule_seed` left it: that seed is then its last word.
    """

    def __init__(self, schedule: Schedule, rank: int | None, seeded: bool) -> None:
        self.schedule = schedule
        self._given_rank = rank
        self._seeded = seeded
        self._draws = not seeded
        self._generator_state: torch.Tensor | None = None
        self._counts: Sequence[int] = [schedule.count]
        self._next_pass = Place(0)
        self._next_batch = Place(0)

    @property
    def rank(self) -> int:
        """The rank that was given, or else that of the process, so that no two ranks make the same draws."""
        if self._given_rank is not None:
            return self._given_rank
        if dist.is_available() and dist.is_initialized():
            return dist.get_rank()
        return 0

    def draw_schedule_seed(self, generator: torch.Generator | None) -> None:
        self.schedule = replace(self.schedule, seed=draw_seed(generator))
        self._generator_state = _state_of(generator)

    def _has_moved(self, generator: torch.Generator | None) -> bool:
        return self._generator_state is None or not torch.equal(self._generator_state, _state_of(generator))

    def keep_step_with(self, steps: int, counts: Sequence[int], seed: int) -> None:
        """For ranks that sample together. They share one seed, so any rank's state serves all."""
        self.schedule = replace(self.schedule, steps=steps)
        self._counts = counts
        if not self._seeded:
            self.schedule = replace(self.schedule, seed=seed)
        self._draws = False

    def inputs(self, place: Place) -> Array:
        share = self.rank % self.schedule.world_size
        return self.schedule.inputs(place.epoch, share, place.step, place.drawn_seed)

    def rng_seed(self, place: Place) -> int:
        return self.schedule.rng_seed(place.epoch, self.rank, place.step, place.drawn_seed)

    def begin(self, generator: torch.Generator | None) -> Place:
        """Starts a pass, and gives its first step."""
        place = self._next_pass
        if self._draws and self._has_moved(generator):
            place = replace(place, drawn_seed=draw_seed(generator))
        self._next_batch = place
        self._next_pass = Place(place.epoch + 1)
        return place

    def record(self, next_batch: Place) -> None:
        self._next_batch = next_batch

    def end(self) -> None:
        self._next_batch = self._next_pass

    def set_epoch(self, epoch: int) -> None:
        epoch = whole_number("epoch", epoch, 0, MAX_COUNT)
        self._draws = False
        if epoch != self._next_pass.epoch:
            self._go_to(Place(epoch))

    def _go_to(self, place: Place) -> None:
        self._next_pass = place
        self._next_batch = place

    def state_dict(self) -> dict[str, int]:
        self._draws = False
        place = self._next_batch
        state = {"epoch": place.epoch, "step": place.step}
        state |= {name: getattr(self.schedule, name) for name in _SAVED}
        if place.drawn_seed is not None:
            state |= {"drawn_seed": place.drawn_seed, "drawn_by": self.rank}
        return state

    def load_state_dict(self, state: Mapping[str, int], steps: int) -> None:
        schedule = self.schedule
        if not self._seeded:
            schedule = replace(schedule, seed=whole_number("seed", state.get("seed"), 0, MAX_SEED))
        for name in _SAVED:
            own = getattr(schedule, name)
            allowed = self._counts if name == "count" else [own]
            if state.get(name) not in allowed:
                raise UsageError(f"the state is from a loader whose {name} was {state.get(name)}, but here it is {own}")
        epoch = whole_number("epoch", state.get("epoch"), 0, MAX_COUNT)
        step = whole_number("step", state.get("step"), 0, steps)
        drawn_seed = state.get("drawn_seed")
        if drawn_seed is not None:
            drawn_seed = whole_number("drawn_seed", drawn_seed, 0, MAX_SEED)
            if state.get("drawn_by") != self.rank and schedule.shuffle and 0 < step < steps:
                warnings.warn(
                    f"rank {state.get('drawn_by')} drew the order of the saved epoch, so on this rank the rest of it "
                    "may repeat some inputs and skip others; give the loader a `seed`, or call `set_epoch`",
                    stacklevel=3,
                )
        self.schedule = schedule
        self._draws = False
        self._go_to(Place(epoch, step, drawn_seed))


class RankSampler(DistributedSampler[int]):
    """The `sampler` of a loader that shares out its inputs itself. Its class tells Lightning not to do so again."""

    def __init__(self, epochs: Epochs) -> None:
        schedule = epochs.schedule
        rank = epochs.rank % schedule.world_size
        super().__init__(range(schedule.count), schedule.world_size, rank, schedule.shuffle)  # type: ignore[arg-type]
        self._epochs = epochs

    def _batches(self) -> Iterator[Array]:
        for step in range(len(self._epochs.schedule)):
            yield self._epochs.inputs(Place(self.epoch, step))

    def __iter__(self) -> Iterator[int]:
        for inputs in self._batches():
            yield from inputs.tolist()

    def __len__(self) -> int:
        return sum(len(inputs) for inputs in self._batches())

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        self._epochs.set_epoch(epoch)
