"""Sampling by ranks that each hold only some partitions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np
from torch.distributed import ProcessGroup

from gformat._arguments import PathLike, one_of
from gformat._arrays import Array, ArrayLike, as_numbers, as_selection
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._rows.rows import locate, take
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._hops import Hop, Request
from gformat.sampling._neighbors import NeighborSampler
from gformat.sampling._routes import Direction, Fanouts, Options, Route
from gformat.sampling._walker import Walker
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.owners import Owners


class _CollectiveWalker(Walker):
    """Every read goes to the owners of the rows, so all ranks must make the same calls."""

    collective = True

    def __init__(self, store: Store, fanouts: Fanouts, options: Options, exchange: Exchange) -> None:
        super().__init__(store, fanouts, options)
        self._require_alike(exchange)
        self.owners = Owners(exchange, store.parts.present)
        for name in store.node_types:
            self.node_times(name)  # now, while all ranks are sure to ask for them together

    def _require_alike(self, exchange: Exchange) -> None:
        routes = [
            (key, each.fanouts, each.layout.num_edges, list(each.layout.data)) for key, each in self.routes.items()
        ]
        bounds = [each.bounds.tolist() for each in self.store.node_types.values()]
        outline = np.frombuffer(repr([self.options, routes, bounds]).encode(), np.uint8)
        for rank, other in enumerate(exchange.share(outline)):
            if not np.array_equal(other, outline):
                raise UsageError(
                    f"rank {rank} has another graph, or other fanouts or options, than rank {exchange.rank}"
                )

    def node_data(self, node_type: str, name: str, nodes: Array, allocate: Callable[..., Array] | None = None) -> Array:
        return self._from_owners(self.store.node_types[node_type].data[name], nodes)

    def whole_column(self, column: StoredColumn) -> Array:
        return self._from_owners(column, np.arange(len(column)))

    def _from_owners(self, column: StoredColumn, nodes: Array) -> Array:
        with self.owners.exchange.together():
            (values,) = self.owners.read(column.starts, nodes, lambda asked: [take(column, asked)])
        return values

    def hop(self, route: Route, request: Request) -> Hop:
        draw = super().hop
        layout = route.layout
        columns: dict[str | None, StoredColumn] = {**layout.data}
        if layout.weights is not None:
            columns[None] = layout.weights

        def question(places: Array) -> list[Array]:
            return [places, *request.take(places).to_arrays()]

        def serve(places: Array, *arrays: Array) -> list[Array]:
            hop = draw(route, Request.from_arrays(arrays))
            values = [hop.values(name, column) for name, column in columns.items()]
            return [places[hop.parents], hop.neighbors, _or_empty(hop.edge_ids), _or_empty(hop.scores), *values]

        _, answers = self.owners.ask(layout.rows.bounds, request.nodes, question, serve)
        parents, neighbors, edge_ids, scores, *values = answers
        hop = Hop(
            parents,
            neighbors,
            None if layout.edge_ids is None else edge_ids,
            route.number,
            columns=dict(zip(columns, values)),
            scores=scores if self.options.joint and request.streams is not None else None,
        )
        return hop.take(parents.argsort(kind="stable"))


def _or_empty(values: Array | None) -> Array:
    if values is None:
        return np.zeros(0, np.int64)
    return values


class DistributedNeighborSampler(NeighborSampler):
    """A `NeighborSampler` that asks each node's owner for its edges. It samples as if it had the whole file.

    All ranks create it alike, and call each method at the same time, each with its own seeds or none.

    Args:
        graph: this rank's part, or the whole file opened with `partitions=`.
        fanouts, options: as in `NeighborSampler`.
        process_group: a `torch.distributed` group that can send CPU tensors; by default, all ranks.
    """

    _walker: _CollectiveWalker

    def __init__(
        self, graph: Graph | PathLike, fanouts: Fanouts, *, process_group: ProcessGroup | None = None, **options: Any
    ) -> None:
        self._exchange = Exchange(process_group)
        with self._exchange.together():
            super().__init__(graph, fanouts, **options)

    def _make_walker(self, store: Store, fanouts: Fanouts, options: Options) -> Walker:
        return _CollectiveWalker(store, fanouts, options, self._exchange)

    def __reduce__(self) -> NoReturn:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def sample(
        self,
        seeds: ArrayLike | Mapping[str, ArrayLike],
        rng_seed: int | None = None,
        *,
        times: ArrayLike | Mapping[str, ArrayLike] | None = None,
    ) -> Batch:
        """As `NeighborSampler.sample`."""
        with self._exchange.together():
            return super().sample(seeds, rng_seed, times=times)

    def sample_links(self, src: ArrayLike, dst: ArrayLike, rng_seed: int | None = None, **options: Any) -> Batch:
        """As `NeighborSampler.sample_links`, but for `check_negatives`."""
        with self._exchange.together():
            if options.get("check_negatives"):
                raise UsageError("check_negatives needs all partitions in one process")
            return super().sample_links(src, dst, rng_seed, **options)

    def node_data(self, name: str, nodes: ArrayLike, node_type: str | None = None) -> Array:
        """The rows of any nodes, from their owners."""
        with self._exchange.together():
            owner = store_of(self.graph).node_type(node_type)
            self.graph[owner.name].node_data[name]  # raises for an unknown name
            return self._walker.node_data(owner.name, name, as_selection(nodes, owner.num_nodes).ravel())

    def degrees(
        self, nodes: ArrayLike, direction: Direction = "in", relation: RelationKey | str | None = None
    ) -> Array:
        """The in-degrees or out-degrees of any nodes, from their owners."""
        with self._exchange.together():
            name = "csc" if one_of("direction", direction, ("in", "out")) == "in" else "csr"
            layout = store_of(self.graph).relation(relation).layout(name, f"asking owners for {direction}-degrees")
            numbers = as_numbers(nodes, layout.rows.num_nodes).ravel()
            owners = self._walker.owners
            (degrees,) = owners.read(layout.rows.bounds, numbers, lambda asked: [locate(layout, asked).degrees])
            return degrees


def owners_of(sampler: DistributedNeighborSampler) -> Owners:
    """Which rank holds which partition of a sampler's graph."""
    return sampler._walker.owners
