"""What a walk leaves: nodes by type, and edges as they were drawn. Edges by relation are worked out on demand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from gformat._graph.views import LazyMapping
from gformat._runtime.allocation import Recycler, join_int64, new_int64
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey, RelationStore
from gformat.sampling._hops import Hop


@dataclass
class SampledNodes:
    nodes: Array
    counts: list[int]  # the seeds, and then each hop's new nodes
    subgraphs: Array | None


@dataclass(frozen=True)
class Step:
    """A hop, with the places of its edges' ends among the sampled nodes of their types."""

    depth: int
    near_type: str
    far_type: str
    hop: Hop
    first: int  # the place from which the hop counts its parents
    far: Array  # the neighbours' places

    def by_route(self) -> Iterator[tuple[int, Step]]:
        """Each route that gave edges, with its share."""
        routes = self.hop.routes
        if isinstance(routes, int):
            yield routes, self
            return
        starts = np.flatnonzero(np.diff(routes, prepend=-1)).tolist()
        for start, stop in pairwise([*starts, len(routes)]):
            share = slice(start, stop)
            yield int(routes[start]), replace(self, hop=self.hop.take(share), far=self.far[share])


def ends_of(steps: list[Step], inward: bool) -> Array:
    """The sources and destinations of the steps' edges, as two rows of places."""
    ends = new_int64(2, sum(len(step.hop) for step in steps))
    near, far = ends
    if inward:
        far, near = ends
    done = 0
    for step in steps:
        share = slice(done, done + len(step.hop))
        np.add(step.hop.parents, step.first, out=near[share])
        far[share] = step.far
        done = share.stop
    return ends


def counts_of(steps: list[Step], depth: int) -> list[int]:
    counts = [0] * depth
    for step in steps:
        counts[step.depth] += len(step.hop)
    return counts


def edge_ids_of(steps: list[Step]) -> Array:
    return join_int64([step.hop.edge_ids for step in steps if step.hop.edge_ids is not None])


def _layout_of(relation: RelationStore, inward: bool) -> LayoutStore:
    return relation.layout("csc" if inward else "csr")


@dataclass
class SampledEdges:
    """Those of one relation."""

    relation: RelationStore
    inward: bool
    steps: list[Step]
    counts: list[int]
    recycler: Recycler

    @property
    def layout(self) -> LayoutStore:
        return _layout_of(self.relation, self.inward)

    @cached_property
    def ends(self) -> Array:
        with self.recycler.in_use():
            return ends_of(self.steps, self.inward)

    @cached_property
    def ids(self) -> Array | None:
        if self.layout.edge_ids is None:
            return None
        with self.recycler.in_use():
            return edge_ids_of(self.steps)

    @cached_property
    def weights(self) -> Array | None:
        if self.layout.weights is None:
            return None
        return self._values(None, self.layout.weights)

    @property
    def data(self) -> Mapping[str, Array]:
        columns = self.layout.data
        return LazyMapping("edge data", columns, lambda name: self._values(name, columns[name]))

    def _values(self, name: str | None, column: StoredColumn) -> Array:
        with self.recycler.in_use():
            pieces = [step.hop.values(name, column, self.recycler.empty) for step in self.steps]
        out = self.recycler.empty((sum(self.counts), *column.row_shape), column.dtype)
        return np.concatenate([column.empty(), *pieces], out=out)


class SampledRelations:
    """The relations of a sampler's routes. All of its samples share this, so that none needs a loop over them."""

    def __init__(self, stores: list[RelationStore], inward: bool) -> None:
        self.stores = stores
        self.numbers = np.array([relation.number for relation in stores], np.int64)  # in the file
        self._inward = inward
        self.have_ids = all(layout.edge_ids is not None for layout in self.layouts())

    def layouts(self) -> list[LayoutStore]:
        return [_layout_of(relation, self._inward) for relation in self.stores]

    def __len__(self) -> int:
        return len(self.stores)


@dataclass
class SampledLinks:
    """The given links, and then their negatives."""

    key: RelationKey
    src: Array  # places among the sampled nodes
    dst: Array
    labels: Array


@dataclass
class Sample:
    by_type: bool
    inward: bool
    relations: SampledRelations
    recycler: Recycler
    nodes: dict[str, SampledNodes]
    steps: list[Step]  # in the order of their depth
    depth: int  # an induced subgraph has all of its edges at depth 0
    times: Array | None = None  # of the seeds or links
    links: SampledLinks | None = None

    @cached_property
    def edges(self) -> dict[RelationKey, SampledEdges]:
        shares: list[list[Step]] = [[] for _ in self.relations.stores]
        for step in self.steps:
            for number, share in step.by_route():
                shares[number].append(share)
        return {
            relation.key: SampledEdges(relation, self.inward, steps, counts_of(steps, self.depth), self.recycler)
            for relation, steps in zip(self.relations.stores, shares)
        }
