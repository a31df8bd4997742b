"""All that a loader works out when it is made: its sampler, its inputs, and the step that makes a batch of them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch.utils.data import Dataset

from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._runtime.arrays import Array
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._neighbors import NeighborSampler
from gformat.torch._distributed.lockstep import lockstep_of
from gformat.torch._distributed.sampler import DistributedNeighborSampler, owners_of
from gformat.torch._loaders.batches import WEIGHTS
from gformat.torch._loaders.link_inputs import LinkInputs, relation_key
from gformat.torch._loaders.node_inputs import NodeInputs
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.ranks import Ranks
from gformat.torch._loaders.reads import Reads
from gformat.torch._loaders.step import Step, Task


class Job(NamedTuple):
    """One batch, before its inputs are read."""

    places: Array  # among all inputs
    rng_seed: int


@dataclass(eq=False, repr=False)
class Plan(Dataset[int]):
    """The loader's `dataset`: as in PyG, the places of its inputs.

    Lightning makes a loader again from its public attributes, to give it another `sampler`. This one then brings along
    all that has no attribute of its own, and spares sorting the edges of a `Data` again.
    """

    step: Step
    inputs: NodeInputs | LinkInputs
    options: Options
    ranks: Ranks | None

    def __post_init__(self) -> None:
        workers = self.options.num_workers
        if self.ranks is not None:
            workers = 0  # one thread stands in for them
        self.reads = Reads(store_of(self.step.sampler.graph).parts, self.step.columns(), workers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.step, self.inputs, self.options, self.ranks)

    def __len__(self) -> int:
        return self.inputs.count

    def __getitem__(self, place: int) -> int:
        return range(self.inputs.count)[place]

    def task(self, job: Job) -> Task:
        with self.reads.counting():
            return Task(self.inputs.take(job.places), job.rng_seed)

    def batch(self, job: Job) -> Any:
        with together(self.ranks):
            task = self.task(job)
            with self.reads.counting():
                fields = self.step.gather(self.step.sample(task))
        return self.step.build(fields)


def together(ranks: Ranks | None) -> contextlib.AbstractContextManager[None]:
    """Around work that, if there are ranks, fails on all of them or on none."""
    if ranks is None:
        return contextlib.nullcontext()
    return ranks.exchange.together()


def make_sampler(graph: Graph, num_neighbors: Any, options: Options) -> tuple[NeighborSampler, Ranks | None]:
    store = store_of(graph)
    fanouts = _fanouts(store, num_neighbors)
    keywords: dict[str, Any] = {
        "direction": options.direction,
        "weighted": _weighted(store, options.weight_attr),
        "replace": options.replace,
        "disjoint": options.disjoint,
        "induced": options.subgraph_type == "induced",
        "time": options.time_attr,
        "window": options.window,
        "latest": options.temporal_strategy == "last" and options.time_attr is not None,
        "edge_mask": options.edge_mask,
        "joint_fanout": options.joint_fanout,
    }
    if options.process_group is None:
        return NeighborSampler(graph, fanouts, **keywords), None
    lockstep = lockstep_of(options.process_group)
    lockstep.settle()
    sampler = DistributedNeighborSampler(graph, fanouts, process_group=lockstep.group, **keywords)
    return sampler, Ranks(lockstep, owners_of(sampler), take_all=options.world_size > 1)


def _weighted(store: Store, weight_attr: str | None) -> bool | str:
    """PyG's name for the weights stands for the file's, unless it has edge data of that name."""
    if weight_attr == WEIGHTS and not any(WEIGHTS in each.primary.data for each in store.relations.values()):
        return True
    return weight_attr or False


def _fanouts(store: Store, num_neighbors: Any) -> Any:
    if hasattr(num_neighbors, "get_values"):  # PyG's NumNeighbors
        relations = None
        if store.by_type or isinstance(num_neighbors.values, dict):
            relations = list(store.relations)
        num_neighbors = num_neighbors.get_values(relations)
    if not isinstance(num_neighbors, Mapping):
        return num_neighbors
    fanouts: dict[RelationKey, Any] = {}
    for name, each in num_neighbors.items():
        key = relation_key(store, name)
        if key not in store.relations:
            raise NotFoundError(f"Not all edge types specified in 'num_neighbors' exist in the graph: {key} does not")
        fanouts[key] = each
    hops = sorted({len(each) for each in fanouts.values() if hasattr(each, "__len__")})
    if len(hops) > 1:
        raise UsageError(f"the number of hops must be the same across all edge types, but they have {hops}")
    return fanouts
