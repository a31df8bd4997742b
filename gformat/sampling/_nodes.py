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

    def sample(self, seeds: _Seeds, rng_seed: int) -> Sample:
        (sample,) = self.sample_several(seeds, [rng_seed])
        return sample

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
        self.takes_several = plan.takes_several

    def sample_several(self, seeds: NodeSeeds, rng_seeds: Sequence[int]) -> list[Sample]:
        times = {}
        if seeds.times is not None:
            times[self._node_type] = seeds.times
        samples = around_nodes(self.plan, {self._node_type: seeds.nodes}, times, rng_seeds)
        samples = list(map(self.changed, samples))
        count = len(samples)
        for sample, *metadata in zip(samples, shares(seeds.input_id, count), shares(self.counted(seeds.times), count)):
            sample.metadata = tuple(metadata)
        return samples

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        input_id, times = metadata[:2]
        return {self._node_type: {"input_id": input_id, "seed_time": times, "batch_size": input_id.shape[0]}}


def shares(values: Any, count: int) -> list[Any]:
    """Some values cut into so many equal runs, or so many times None."""
    if values is None or count == 1:
        return [values] * count
    return list(values.reshape(count, len(values) // count, *values.shape[1:]))


def around_nodes(
    plan: HopPlan, nodes: Mapping[str, Array], times: Mapping[str, Array], rng_seeds: Sequence[int]
) -> list[Sample]:
    """For checked seeds by type. Several samples have seeds of one type, and equally many.

    `times` come from `as_times`; a type that it lacks has its nodes' own times.
    """
    seed_times = None
    if times or plan.options.time is not None:
        seed_times = join_times([_times_of(plan, name, each, times.get(name)) for name, each in nodes.items()])
    plan.check_times(seed_times)
    count = len(rng_seeds)
    size = max(sum(map(len, nodes.values())) // count, 1)
    subgraphs = {}
    if plan.disjoint:
        first = 0
        for name, each in nodes.items():
            subgraphs[name] = np.arange(first, first + len(each))
            first += len(each)
    elif count > 1:
        subgraphs = {name: np.arange(len(each)) // size for name, each in nodes.items()}
    samples = expand(plan, Seeds(nodes, subgraphs, size if plan.disjoint else 1, rng_seeds, seed_times, period=size))
    for sample, own in zip(samples, shares(seed_times, count)):
        sample.times = own
    return samples


def _times_of(plan: HopPlan, node_type: str, nodes: Array, given: Array | None) -> Array:
    if given is not None:
        return given
    if node_type not in plan.node_times:
        raise UsageError(f"give the seeds' `times`: the nodes of {node_type!r} have no {plan.options.time!r}")
    return plan.node_times[node_type].of(nodes)
