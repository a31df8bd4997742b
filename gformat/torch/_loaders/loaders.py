"""Loaders that take the arguments of PyG's."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from gformat._arguments import one_of, whole_number
from gformat._graph.graph import Graph, as_graph
from gformat._graph.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.sampler import DistributedNeighborSampler
from gformat.torch._loaders.batches import Fields, Selection, assemble, gather, has_pyg, reverse_relations
from gformat.torch._loaders.prefetch import Prefetcher
from gformat.torch._loaders.schedule import Schedule
from gformat.torch._loaders.seeds import LinkInputs, LinkSeeds, NodeInputs, NodeSeeds, negative_options

_MAX = 2**62


@dataclasses.dataclass
class _Step:
    """What a worker holds: it pickles by path."""

    sampler: NeighborSampler
    selection: Selection
    reverses: Mapping[RelationKey, RelationKey] | None  # for bidirectional batches

    def __call__(self, task: tuple[NodeSeeds | LinkSeeds, int]) -> Fields:
        seeds, rng_seed = task
        batch = seeds.sample(self.sampler, rng_seed)
        fields = gather(self.sampler, self.selection, batch, self.reverses)
        if seeds.times is not None and seeds.times.dtype.kind == "M":  # in a batch they count as the edges' times do
            unit = walker_of(self.sampler).time_unit
            seeds = dataclasses.replace(seeds, times=seeds.times.astype(f"M8[{unit}]"))
        for key, about in seeds.describe(batch).items():
            fields.setdefault(key, {}).update(about)
        return fields


class _Loader:
    def __init__(
        self,
        graph: Graph,
        num_neighbors: Any,
        inputs: NodeInputs | LinkInputs,
        *,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        node_data: Any = None,
        edge_data: Any = None,
        transform: Callable[[Any], Any] | None = None,
        direction: str = "in",
        replace: bool = False,
        disjoint: bool = False,
        subgraph_type: Any = "directional",
        weight_attr: str | None = None,
        time_attr: str | None = None,
        temporal_strategy: str = "uniform",
        window: Any = None,
        process_group: Any = None,
        is_sorted: bool = False,  # this and the next tune PyG's loaders, and change no batch
        filter_per_worker: bool | None = None,
        **prefetching: Any,
    ) -> None:
        kinds = ("directional", "bidirectional", "induced")
        kind = one_of("subgraph_type", getattr(subgraph_type, "value", subgraph_type), kinds)
        named = any(weight_attr in graph[key].partitions._data for key in graph.relations)
        options: dict[str, Any] = {
            "direction": direction,
            "weighted": True if weight_attr == "edge_weight" and not named else weight_attr or False,
            "replace": replace,
            "disjoint": disjoint,
            "induced": kind == "induced",
            "time": time_attr,
            "window": window,
            "latest": one_of("temporal_strategy", temporal_strategy, ("uniform", "last")) == "last",
        }
        if hasattr(num_neighbors, "get_values"):  # PyG's NumNeighbors
            num_neighbors = num_neighbors.get_values(list(graph.relations) if graph._by_type else None)
        if process_group is None:
            sampler = NeighborSampler(graph, num_neighbors, **options)
        else:
            sampler = DistributedNeighborSampler(graph, num_neighbors, process_group=process_group, **options)
        selection = Selection(
            graph, {key: route.layout for key, route in walker_of(sampler).routes.items()}, node_data, edge_data
        )
        self._step = _Step(sampler, selection, reverse_relations(selection) if kind == "bidirectional" else None)
        self._prefetcher = Prefetcher(self._step, **prefetching)
        if process_group is not None and (self._prefetcher.num_workers or self._prefetcher.threads):
            raise UsageError(
                "ranks that sample together keep in step, so process_group goes without workers or threads"
            )
        self.data, self.transform, self.batch_size = graph, transform, whole_number("batch_size", batch_size, 1, _MAX)
        self._free_seed = seed is None
        if seed is None:  # ranks must agree on it, and their torch seeds need not
            seed = int(torch.randint(_MAX, ())) if world_size == 1 else 0
        seed, world_size = whole_number("seed", seed, 0, 2**64 - 1), whole_number("world_size", world_size, 1, 1 << 30)
        self._schedule = Schedule(inputs.count, self.batch_size, bool(shuffle), bool(drop_last), seed, world_size)
        self._inputs, self._rank, self._pyg = inputs, whole_number("rank", rank, 0, world_size - 1), has_pyg()
        self._start = self._position = (0, 0)  # the epoch and step of the next iteration, and of the next batch
        self._warm = not self._prefetcher.num_workers
        if isinstance(sampler, DistributedNeighborSampler):
            self._check_ranks(sampler._exchange)

    def _check_ranks(self, exchange: Exchange) -> None:
        """Ranks may share out one list of inputs, or each bring its own."""
        with exchange.together():
            seeds = self._inputs.take(np.arange(min(self._inputs.count, 1024)))
            first = [seeds.nodes] if isinstance(seeds, NodeSeeds) else [seeds.src, seeds.dst]
            own = [np.array([len(self)]), np.concatenate([[self._rank, self._inputs.count], *first])]
            theirs = exchange.swap([own] * exchange.size)
        if len(set(steps := [int(each[0].view(np.int64)[0]) for each in theirs])) > 1:
            raise UsageError(f"ranks that sample together must take as many steps, but they have {steps}")
        if self._inputs.count and len({each[1].tobytes() for each in theirs}) < exchange.size:
            warnings.warn("several ranks take the same inputs; rank and world_size share them out", stacklevel=4)

    def __len__(self) -> int:
        return len(self._schedule)

    def __iter__(self) -> Iterator[Any]:
        """Each iteration is the next epoch, with other draws."""
        self._position, self._start = self._start, (self._start[0] + 1, 0)
        return self._batches(*self._position)

    def _task(self, epoch: int, step: int) -> tuple[NodeSeeds | LinkSeeds, int]:
        place = (epoch, self._rank, step)
        return self._inputs.take(self._schedule.inputs(*place)), self._schedule.rng_seed(*place)

    def _batches(self, epoch: int, first: int) -> Iterator[Any]:
        if not self._warm and len(self):  # workers then inherit the compiled kernels, or find them cached
            self._step(self._task(epoch, 0))
            self._warm = True
        tasks = (self._task(epoch, step) for step in range(first, len(self)))
        for done, fields in enumerate(self._prefetcher(tasks), first + 1):
            batch = assemble(fields, walker_of(self._step.sampler).by_type, self._pyg)
            self._position = (epoch, done)
            yield batch if self.transform is None else self.transform(batch)
        self._position = self._start

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next iteration. It keeps a place within that epoch that `load_state_dict` set."""
        if whole_number("epoch", epoch, 0, _MAX) != self._start[0]:
            self._start = self._position = (int(epoch), 0)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was yielded. It is the same on every rank."""
        return {"epoch": self._position[0], "step": self._position[1], **dataclasses.asdict(self._schedule)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration yield the rest of the saved epoch."""
        if self._free_seed:
            self._schedule = dataclasses.replace(
                self._schedule, seed=whole_number("seed", state.get("seed"), 0, 2**64 - 1)
            )
        for name, value in dataclasses.asdict(self._schedule).items():
            if state.get(name) != value:
                raise UsageError(
                    f"the state is from a loader whose {name} was {state.get(name)}, but here it is {value}"
                )
        epoch, step = (
            whole_number("epoch", state.get("epoch"), 0, _MAX),
            whole_number("step", state.get("step"), 0, len(self)),
        )
        self._start = self._position = (epoch, step)


class NeighborLoader(_Loader):
    """Yields the neighbourhoods of batches of nodes. docs/training.md lists the options.

    data: an open graph or a path.
    input_nodes: node numbers, a mask, the name of a stored mask, or None for all; with several types, (type, nodes).
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        *,
        input_id: Any = None,
        **options: Any,
    ) -> None:
        graph = as_graph(data)
        super().__init__(graph, num_neighbors, NodeInputs(graph, input_nodes, input_time, input_id), **options)


class LinkNeighborLoader(_Loader):
    """Yields the neighbourhoods of batches of links and of their negatives. docs/training.md lists the options.

    edge_label_index: 2 x links, or None for the file's edges; with several relations, (relation, links).
    check_negatives, exclude: as in `NeighborSampler.sample_links`.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        *,
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        check_negatives: bool = False,
        exclude: Any = False,
        input_id: Any = None,
        **options: Any,
    ) -> None:
        graph = as_graph(data)
        links = negative_options(neg_sampling, neg_sampling_ratio) | {
            "check_negatives": check_negatives,
            "exclude": exclude,
        }
        inputs = LinkInputs(graph, edge_label_index, edge_label, edge_label_time, input_id, links)
        super().__init__(graph, num_neighbors, inputs, **options)
        gathered = {name for names in self._step.selection.edges.values() for name in names}
        if clash := sorted(gathered & {"edge_label", "edge_label_time"}):
            raise UsageError(
                f"the graph has edge data named {clash[0]!r}, which in a batch of links stands for those links; "
                "leave it out of the list `edge_data`"
            )
