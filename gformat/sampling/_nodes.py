"""Sampling around nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.sampling._expansion import Seeds, expand
from gformat.sampling._plan import HopPlan
from gformat.sampling._sample import Fields, Sample, Sampler
from gformat.sampling._times import join_times

_Seeds = TypeVar("_Seeds")

Change = Callable[[Sample], Sample]


class HopSampler(Sampler[_Seeds]):
    """A sampler that runs a `HopPlan`, and then makes some changes to the sample, such as adding reverse edges."""

    suits_threads = True

    def __init__(self, plan: HopPlan, changes: Sequence[Change] = ()) -> None:
        self.plan = plan
        self.changes = changes

    def columns(self) -> list[StoredColumn]:
        return self.plan.columns

    def allocate_with(self, allocate: Callable[..., Array]) -> None:
        self.plan.allocate = allocate

    def changed(self, sample: Sample) -> Sample:
        for change in self.changes:
            sample = change(sample)
        return sample

    def counted(self, times: Array | None) -> Array | None:
        """torch has no dates, so they count in the unit of the batch's other times."""
        if times is not None and times.dtype.kind == "M":
            return times.astype(f"M8[{self.plan.time_unit}]").astype(np.int64)
        return times


class NodeSeeds(NamedTuple):
    """The checked nodes of one batch."""

    nodes: Array
    input_id: Array
    times: Array | None = None  # from `as_times`


class NodeSampler(HopSampler[NodeSeeds]):
    def __init__(self, plan: HopPlan, node_type: str, changes: Sequence[Change] = ()) -> None:
        super().__init__(plan, changes)
        self._node_type = node_type

    def sample(self, seeds: NodeSeeds, rng_seed: int) -> Sample:
        times = {}
        if seeds.times is not None:
            times[self._node_type] = seeds.times
        sample = self.changed(around_nodes(self.plan, {self._node_type: seeds.nodes}, times, rng_seed))
        sample.metadata = seeds.input_id, self.counted(seeds.times)
        return sample

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        input_id, times = metadata[:2]
        return {self._node_type: {"input_id": input_id, "seed_time": times, "batch_size": len(input_id)}}


def around_nodes(plan: HopPlan, nodes: Mapping[str, Array], times: Mapping[str, Array], rng_seed: int) -> Sample:
    """For checked seeds by type. `times` come from `as_times`; a type that it lacks has its nodes' own times."""
    seed_times = None
    if times or plan.options.time is not None:
        seed_times = join_times([_times_of(plan, name, each, times.get(name)) for name, each in nodes.items()])
    plan.check_times(seed_times)
    return expand(plan, Seeds(nodes, seed_times), rng_seed)


def _times_of(plan: HopPlan, node_type: str, nodes: Array, given: Array | None) -> Array:
    if given is not None:
        return given
    if node_type not in plan.node_times:
        raise UsageError(f"give the seeds' `times`: the nodes of {node_type!r} have no {plan.options.time!r}")
    return plan.node_times[node_type].of(nodes)
