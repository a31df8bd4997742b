"""From the seeds of one batch to the batch, in two halves: a worker sends fields, and the parent builds from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from gformat._arrays import Array, DType
from gformat._container.allocation import Recycler
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat.sampling._batch import Batch, SampledEdges, SampledNodes, sample_of
from gformat.sampling._links import LinkOptions, Links
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._loaders.batches import Fields
from gformat.torch._loaders.bidirectional import EdgeValues, Reverse, both_ways
from gformat.torch._loaders.device import Transfer
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.seeds import LinkSeeds, NodeSeeds
from gformat.torch._tensors import as_tensor

Task = tuple[NodeSeeds | LinkSeeds, int]  # the seeds, and the seed of their draws


def sample_seeds(sampler: NeighborSampler, task: Task, link_options: LinkOptions) -> Batch:
    seeds, rng_seed = task
    if isinstance(seeds, NodeSeeds):
        times = None if seeds.times is None else {seeds.node_type: seeds.times}
        return sampler.sample({seeds.node_type: seeds.nodes}, rng_seed, times=times)
    links = Links(seeds.relation, seeds.src, seeds.dst, seeds.times)
    return Batch(walker_of(sampler).sample_links(links, link_options, rng_seed, seeds.hard_negatives))


def describe(seeds: NodeSeeds | LinkSeeds, links: Any, triplets: bool, time_unit: str | None) -> Fields:
    """`links` has the places of the links' ends in the batch, as `link_src` and `link_dst`."""
    if isinstance(seeds, NodeSeeds):
        return seeds.describe(time_unit)
    if triplets:
        return seeds.describe_triplets(links.link_src, links.link_dst, time_unit)
    return seeds.describe_pairs(links.link_src, links.link_dst, time_unit)


class Step(ABC):
    """Threads share it, and each worker holds a copy.

    data: what the loader shows as its `data`.
    builds_in_workers: whether a worker builds and transforms the batch too.
    """

    data: Any
    builds_in_workers = False

    def __init__(self, sampler: NeighborSampler, options: Options, link_options: LinkOptions | None) -> None:
        self.sampler = sampler
        self.link_options = link_options or LinkOptions()
        self.transfer = None if options.device is None else Transfer(options.device)
        self._reverses: Mapping[RelationKey, Reverse] | None = None  # for bidirectional batches
        self._in_process = not options.num_workers
        self._recycler = Recycler()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_recycler": Recycler()}

    @abstractmethod
    def follow(self, data: Any) -> None:
        """Takes note of the loader's `data`, which the user may have replaced."""

    @abstractmethod
    def build(self, fields: Fields) -> Any:
        """The batch."""

    def columns(self) -> list[StoredColumn]:
        """Those of a file that making a batch reads by row."""
        return []

    @property
    def goes_to_cuda(self) -> bool:
        return self.transfer is not None and self.transfer.is_cuda

    def allocate(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """An array to gather features into."""
        if self._in_process and self.transfer is not None and self.transfer.is_cuda:
            return self.transfer.pinned_empty(shape, dtype)
        return self._recycler.empty(shape, dtype)

    def sample(self, task: Task) -> Fields:
        batch = sample_seeds(self.sampler, task, self.link_options)
        sample = sample_of(batch)
        fields: Fields = {name: self._node_fields(name, nodes) for name, nodes in sample.nodes.items()}
        fields |= self._edge_fields(sample.edges)
        for key, about in describe(task[0], batch, self.link_options.triplets, self.time_unit).items():
            fields.setdefault(key, {}).update(about)
        return fields

    @property
    def time_unit(self) -> str | None:
        return walker_of(self.sampler).time_unit

    def _node_fields(self, node_type: str, nodes: SampledNodes) -> dict[str, Any]:
        return {
            "n_id": as_tensor(nodes.nodes),
            "num_nodes": len(nodes.nodes),
            "batch": None if nodes.subgraphs is None else as_tensor(nodes.subgraphs),
            "num_sampled_nodes": nodes.counts,
        }

    def _edge_values(self, key: RelationKey, edges: SampledEdges) -> EdgeValues:
        return {"edge_index": edges.ends, "e_id": edges.ids}

    def _edge_fields(self, sampled: Mapping[RelationKey, SampledEdges]) -> Fields:
        directed = {key: self._edge_values(key, edges) for key, edges in sampled.items()}
        fields: Fields = {}
        for key, values in directed.items():
            counts: list[int] | None = sampled[key].counts
            if self._reverses is not None:
                counts = None
                if key in self._reverses:
                    reverse = self._reverses[key]
                    values = both_ways(values, directed[reverse.key], reverse)
            fields[key] = {name: as_tensor(each) for name, each in values.items() if each is not None}
            fields[key]["num_sampled_edges"] = counts
        return fields
