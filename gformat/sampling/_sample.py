"""What every sampler does, and the one record that it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey

_Seeds = TypeVar("_Seeds")

Fields = dict[Any, dict[str, Any]]  # values of a batch by name, for each node type or relation; under None, the graph's


class SampledNodes(NamedTuple):
    """Those of one type."""

    nodes: Array
    counts: list[int] | None = None  # of the seeds, and then of each hop's new nodes
    subgraphs: Array | None = None  # where they are disjoint, the one that each node belongs to
    types: Array | None = None  # in a merged sample, the number of each node's type


class SampledEdges(NamedTuple):
    """Those of one relation."""

    edge_index: Array  # the sources and the destinations, as indices into the sampled nodes of their types
    ids: Array | None = None
    positions: Array | None = None  # in the relation's layout, which is where a file has their data
    counts: list[int] | None = None  # of each hop
    relations: Array | None = None  # in a merged sample, the number of each edge's relation


class SampledLinks(NamedTuple):
    """The given links, and then their negatives, as indices into the sampled nodes."""

    types: Array  # a row with the number of each source's node type, and one for the destinations
    src: Array
    dst: Array
    num_given: int


@dataclass
class Sample:
    """A subgraph without its data."""

    nodes: dict[str, SampledNodes]  # of every node type, in the order of the file
    edges: Mapping[RelationKey, SampledEdges]
    by_hop: bool = False  # whether the edges come hop by hop, so that a model can trim a batch by the counts
    times: Array | None = None  # of the seeds or links
    links: SampledLinks | None = None
    metadata: tuple[Any, ...] = ()  # what the batch says about its seeds, as in PyG; see `Sampler.describe`

    def size(self) -> int:
        """Its nodes, edges and links together."""
        size = sum(len(each.nodes) for each in self.nodes.values())
        if self.links is not None:
            size += len(self.links.dst)
        if isinstance(self.edges, EdgeList):
            return size + int(self.edges.bounds[-1] - self.edges.bounds[0])
        return size + sum(each.edge_index.shape[1] for each in self.edges.values())


class Relations:
    """The relations that a sampler follows. Its samples share this, so that none needs a loop over thousands."""

    def __init__(self, layouts: Mapping[RelationKey, LayoutStore]) -> None:
        self.layouts = layouts
        self.indices = {key: index for index, key in enumerate(layouts)}
        self.numbers = np.array([layout.key.number for layout in layouts.values()], np.int64)  # in the file
        described = [layout.parts.header.relations[layout.key.number] for layout in layouts.values()]
        src_types = [relation.src_type for relation in described]
        self.endpoint_types = np.array([src_types, [relation.dst_type for relation in described]], np.int64)
        self.with_ids = {key for key, layout in layouts.items() if layout.edge_ids is not None}


@dataclass(eq=False)
class EdgeList(Mapping[RelationKey, SampledEdges]):
    """The edges of all relations in one set of arrays, in the order of relation and hop. It pickles as a dict.

    Samples that were drawn together share those arrays.
    """

    relations: Relations
    bounds: Array  # where the edges of each relation start, and then where the last end
    endpoints: Array  # relation by relation, all its sources and then all its destinations
    ids: Array | None
    positions: Array | None
    counts: Array  # a row for each relation, and a column for each hop

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[RelationKey]:
        return iter(self.relations.indices)

    def __getitem__(self, key: RelationKey) -> SampledEdges:
        index = self.relations.indices[key]
        start, stop = self.bounds[index : index + 2].tolist()
        return self._of(key, start, stop, self.counts[index].tolist())

    def items(self) -> Iterable[tuple[RelationKey, SampledEdges]]:  # type: ignore[override]
        keys = self.relations.indices
        bounds = self.bounds.tolist()
        return zip(keys, map(self._of, keys, bounds, bounds[1:], self.counts.tolist()))

    def _of(self, key: RelationKey, start: int, stop: int, counts: list[int]) -> SampledEdges:
        ids = None
        if self.ids is not None and key in self.relations.with_ids:
            ids = self.ids[start:stop]
        positions = None
        if self.positions is not None:
            positions = self.positions[start:stop]
        return SampledEdges(self.endpoints[2 * start : 2 * stop].reshape(2, stop - start), ids, positions, counts)


class Sampler(ABC, Generic[_Seeds]):
    """What a loader runs for each batch. Threads share it, and each worker gets a pickle of it."""

    suits_threads = False  # whether it may get threads unasked: it works in kernels, and runs no code of the user's
    takes_several = False  # whether it has `sample_several`

    @abstractmethod
    def sample(self, seeds: _Seeds, rng_seed: int) -> Sample:
        """The subgraph of one batch. It must depend on the graph and the arguments alone."""

    def sample_several(self, seeds: _Seeds, rng_seeds: Sequence[int]) -> list[Sample]:
        """What `sample` gives for each of some batches of one size, whose seeds lie one after another."""
        raise NotImplementedError

    @abstractmethod
    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        """The names and owners that a sample's metadata has in a batch. A None removes the data of that name."""

    def allocate_with(self, allocate: Callable[..., Array]) -> None:
        """It may put its samples in arrays from this function, which is like `np.empty`."""
        return

    def columns(self) -> list[StoredColumn]:
        """Those that it reads by row, so that the loader can plan its memory."""
        return []
