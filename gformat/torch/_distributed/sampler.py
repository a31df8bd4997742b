"""The public sampler for ranks that each hold only some partitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from torch.distributed import ProcessGroup

from gformat._container.header import LAYOUTS
from gformat._graph.graph import Graph
from gformat._rows.rows import locate
from gformat._runtime.arguments import PathLike, one_of
from gformat._runtime.arrays import Array, ArrayLike, as_numbers, as_selection
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.sampling._routes import Direction, Fanouts, Options
from gformat.sampling._times import Window
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.owners import Owners
from gformat.torch._distributed.walker import DistributedWalker

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SamplerKeywords(TypedDict, total=False):
    """The keywords of `NeighborSampler`."""

    direction: Direction
    weighted: bool | str
    replace: bool
    disjoint: bool
    induced: bool
    time: str | None
    window: Window | None
    latest: bool
    edge_mask: str | None
    joint_fanout: bool


class LinkKeywords(TypedDict, total=False):
    """The keywords of `NeighborSampler.sample_links`."""

    relation: RelationKey | str | None
    negatives: float
    triplets: bool
    check_negatives: bool
    exclude: bool | str | Sequence[RelationKey | str]
    times: ArrayLike | None
    src_weights: ArrayLike | str | None
    dst_weights: ArrayLike | str | None
    hard_negatives: ArrayLike | None


class DistributedNeighborSampler(NeighborSampler):
    """A `NeighborSampler` that asks each node's owner for its edges. It samples as if it had the whole file.

    All ranks create it alike, and call each method at the same time, each with its own seeds or none. If a call fails
    on one rank, it raises `TaskError` on the others.

    Args:
        graph: this rank's part, or the whole file opened with `partitions=`.
        fanouts, options: as in `NeighborSampler`. With `time` on nodes, each rank holds the times of all nodes.
        process_group: a `torch.distributed` group that can send CPU tensors; by default, all ranks.
    """

    def __init__(
        self,
        graph: Graph | PathLike,
        fanouts: Fanouts,
        *,
        process_group: ProcessGroup | None = None,
        **options: Unpack[SamplerKeywords],
    ) -> None:
        self._exchange = Exchange(process_group)
        with self._exchange.together():
            super().__init__(graph, fanouts, **options)

    def _make_walker(self, store: Store, fanouts: Fanouts, options: Options) -> DistributedWalker:
        return DistributedWalker(store, fanouts, options, self._exchange)

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def sample(
        self,
        seeds: ArrayLike | Mapping[str, ArrayLike],
        rng_seed: int | None = None,
        *,
        times: ArrayLike | Mapping[str, ArrayLike] | None = None,
    ) -> Batch:
        """As in `NeighborSampler`."""
        with self._exchange.together():
            return super().sample(seeds, rng_seed, times=times)

    def sample_links(
        self, src: ArrayLike, dst: ArrayLike, rng_seed: int | None = None, **options: Unpack[LinkKeywords]
    ) -> Batch:
        """As in `NeighborSampler`, but without `check_negatives`."""
        with self._exchange.together():
            return super().sample_links(src, dst, rng_seed, **options)

    def node_data(self, name: str, nodes: ArrayLike, node_type: str | None = None) -> Array:
        """The rows of any nodes, from their owners."""
        with self._exchange.together():
            owner = self._walker.store.node_type(node_type)
            data = self.graph[owner.name].node_data[name]
            return self._walker.node_data(owner.name, name, as_selection(nodes, len(data)).ravel())

    def degrees(
        self, nodes: ArrayLike, direction: Literal["in", "out"] = "in", relation: RelationKey | str | None = None
    ) -> Array:
        """The in-degrees or out-degrees of any nodes, from their owners."""
        with self._exchange.together():
            name = LAYOUTS[one_of("direction", direction, tuple(LAYOUTS))]
            layout = self._walker.store.relation(relation).layout(name, f"asking owners for {direction}-degrees")
            numbers = as_numbers(nodes, layout.rows.num_nodes).ravel()
            (degrees,) = owners_of(self).read(layout.rows.bounds, numbers, lambda own: [locate(layout, own).degrees])
            return degrees


def owners_of(sampler: DistributedNeighborSampler) -> Owners:
    walker = walker_of(sampler)
    assert isinstance(walker, DistributedWalker)
    return walker.owners
