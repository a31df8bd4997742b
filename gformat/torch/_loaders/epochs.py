"""Where a loader stands in its epochs, where its randomness comes from, and how both are saved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.distributed as dist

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


class Position(NamedTuple):
    """A step of an epoch. `drawn_seed` is what that pass drew from torch, if it drew."""

    epoch: int
    step: int = 0
    drawn_seed: int | None = None

    def at(self, step: int) -> Position:
        return Position(self.epoch, step, self.drawn_seed)


class Epochs:
    """Counts a loader's passes and steps.

    Without a seed of the user's, each pass draws one from torch, as torch's own loaders do. That ends once the user
    names an epoch or saves a state, since the passes to come must then follow from the schedule's seed alone.

    seeded: the schedule's seed is the user's.
    keeps_seed: it is not, but it must stay as it is.
    """

    def __init__(
        self, schedule: Schedule, rank: int | None, generator: torch.Generator | None, seeded: bool, keeps_seed: bool
    ) -> None:
        self.schedule = schedule
        self._given_rank = rank
        self._generator = generator
        self.seeded = seeded
        self._keeps_seed = keeps_seed
        self._draws = not seeded
        self._last_drawn: int | None = None
        self._seed_is_own = False  # this rank drew the schedule's seed, so other ranks may have another
        self._counts: Sequence[int] = [schedule.count]
        self._next_pass = Position(0)
        self._next_batch = Position(0)

    @property
    def rank(self) -> int:
        """The rank that was given, or else that of the process, so that no two ranks make the same draws."""
        if self._given_rank is not None:
            return self._given_rank
        if dist.is_available() and dist.is_initialized():
            return dist.get_rank()
        return 0

    def fix_seed(self) -> None:
        """Ends the drawing of seeds. The schedule keeps that of the latest pass, or draws one if there was none."""
        if self._draws and not self._keeps_seed:
            seed = draw_seed(self._generator) if self._last_drawn is None else self._last_drawn
            self.schedule = replace(self.schedule, seed=seed)
            self._seed_is_own = True
        self._draws = False

    def keep_step_with(self, steps: int, counts: Sequence[int], seed: int) -> None:
        """For ranks that sample together. They share one seed, so any rank's state serves all."""
        self.schedule = replace(self.schedule, steps=steps)
        self._counts = counts
        self._seed_is_own = False
        if not self.seeded:
            self.schedule = replace(self.schedule, seed=seed)

    def inputs(self, position: Position, stop: int) -> list[Array]:
        """Those of each batch from a position up to the step `stop`."""
        share = self.rank % self.schedule.world_size
        return self.schedule.inputs(position.epoch, share, range(position.step, stop), position.drawn_seed)

    def rng_seed(self, position: Position) -> int:
        return self.schedule.rng_seed(position.epoch, self.rank, position.step, position.drawn_seed)

    def begin(self) -> Position:
        """Starts a pass, and gives its first step."""
        position = self._next_pass
        if self._draws:
            self._last_drawn = draw_seed(self._generator)
            position = position._replace(drawn_seed=self._last_drawn)
        self._next_batch = position
        self._next_pass = Position(position.epoch + 1)
        return position

    def record(self, next_batch: Position) -> None:
        self._next_batch = next_batch

    def end(self) -> None:
        self._next_batch = self._next_pass

    def set_epoch(self, epoch: int) -> None:
        epoch = whole_number("epoch", epoch, 0, MAX_COUNT)
        self.fix_seed()
        if epoch != self._next_pass.epoch:
            self._go_to(Position(epoch))

    def _go_to(self, position: Position) -> None:
        self._next_pass = position
        self._next_batch = position

    def state_dict(self) -> dict[str, int]:
        self.fix_seed()
        position = self._next_batch
        state = {"epoch": position.epoch, "step": position.step}
        state |= {name: getattr(self.schedule, name) for name in _SAVED}
        if position.drawn_seed is not None:
            state["drawn_seed"] = position.drawn_seed
        if position.drawn_seed is not None or self._seed_is_own:
            state["drawn_by"] = self.rank
        return state

    def load_state_dict(self, state: Mapping[str, int], steps: int) -> None:
        schedule = self.schedule
        if not self.seeded:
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
        if state.get("drawn_by", self.rank) != self.rank and schedule.shuffle and 0 < step < steps:
            raise UsageError(
                f"rank {state['drawn_by']} drew the order of the saved epoch, so on this rank the rest of it would "
                "repeat some inputs and skip others; load each rank's own state, or set the state's 'step' to 0 to "
                "take that epoch again. With `seed`, one rank's state serves all"
            )
        self._seed_is_own = "drawn_by" in state and not self._keeps_seed
        self.schedule = schedule
        self._draws = False
        self._go_to(Position(epoch, step, drawn_seed))
