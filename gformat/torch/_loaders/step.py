"""From the seeds of one batch to the batch, in two halves: a worker sends fields, and the parent builds from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from torch.utils.data import get_worker_info

from gformat._runtime.allocation import Recycler
from gformat._runtime.arrays import Array, DType
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat.sampling._batch import Batch, sample_of
from gformat.sampling._links import LinkOptions, Links
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.sampling._sample import SampledEdges, SampledNodes
from gformat.torch._loaders.batches import Fields
from gformat.torch._loaders.bidirectional import EdgeValues, Reverse, both_ways
from gformat.torch._loaders.device import Transfer
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.seeds import LinkEnds, LinkSeeds, NodeSeeds
from gformat.torch._tensors import as_tensor, optional_tensor


class Task(NamedTuple):
    """All that a worker is told about one batch."""

    seeds: NodeSeeds | LinkSeeds
    rng_seed: int


def sample_seeds(sampler: NeighborSampler, task: Task, link_options: LinkOptions) -> Batch:
    seeds = task.seeds
    if isinstance(seeds, LinkSeeds):
        links = Links(seeds.relation, seeds.src, seeds.dst, seeds.times)
        return Batch(walker_of(sampler).sample_links(links, link_options, task.rng_seed, seeds.hard_negatives))
    times = None
    if seeds.times is not None:
        times = {seeds.node_type: seeds.times}
    return sampler.sample({seeds.node_type: seeds.nodes}, task.rng_seed, times=times)


def link_ends(batch: Batch) -> LinkEnds | None:
    if batch.link_src is None or batch.link_dst is None:
        return None
    return LinkEnds(batch.link_src, batch.link_dst)


def describe(seeds: NodeSeeds | LinkSeeds, ends: LinkEnds | None, triplets: bool, time_unit: str | None) -> Fields:
    """The fields that tell a batch's seeds. Seeds that are links need their `ends`."""
    if isinstance(seeds, NodeSeeds):
        return seeds.describe(time_unit)
    assert ends is not None
    if triplets:
        return seeds.describe_triplets(ends, time_unit)
    return seeds.describe_pairs(ends, time_unit)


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
        self.transfer: Transfer | None = None
        if options.device is not None:
            self.transfer = Transfer(options.device)
        self._reverses: Mapping[RelationKey, Reverse] | None = None  # for bidirectional batches
        self._recycler = Recycler()

    @abstractmethod
    def follow(self, data: Any) -> None:
        """Takes note of the loader's `data`, which the user may have replaced."""

    @abstractmethod
    def build(self, fields: Fields) -> Any:
        """The batch."""

    def gather(self, fields: Fields, mapped_only: bool = False) -> Fields:
        """Reads the node data that `sample` has only asked for."""
        return fields

    def columns(self) -> list[StoredColumn]:
        """Those of a file that making a batch reads by row."""
        return []

    @property
    def goes_to_cuda(self) -> bool:
        return self.transfer is not None and self.transfer.is_cuda

    def allocate(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """An array to gather features into."""
        if self.transfer is not None and self.transfer.is_cuda and get_worker_info() is None:
            return self.transfer.pinned_empty(shape, dtype)
        return self._recycler.empty(shape, dtype)

    def sample(self, task: Task) -> Fields:
        batch = sample_seeds(self.sampler, task, self.link_options)
        sample = sample_of(batch)
        fields: Fields = {name: self._node_fields(name, nodes) for name, nodes in sample.nodes.items()}
        fields |= self._edge_fields(sample.edges)
        of_seeds = describe(task.seeds, link_ends(batch), self.link_options.triplets, self.time_unit)
        for key, about in of_seeds.items():
            fields.setdefault(key, {}).update(about)
        return fields

    @property
    def time_unit(self) -> str | None:
        return walker_of(self.sampler).time_unit

    def _node_fields(self, node_type: str, nodes: SampledNodes) -> dict[str, Any]:
        return {
            "n_id": as_tensor(nodes.nodes),
            "num_nodes": len(nodes.nodes),
            "batch": optional_tensor(nodes.subgraphs),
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
