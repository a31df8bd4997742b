"""Sampling by ranks that each hold only some partitions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array, as_numbers, as_selection, partition_of
from gformat._graph.nodes import NodeType
from gformat._graph.views import store_of
from gformat._rows.rows import locate
from gformat.errors import MissingPartitionError, UsageError
from gformat.sampling._batch import Batch, Hop
from gformat.sampling._links import Pairs
from gformat.sampling._neighbors import NeighborSampler, Request, Route
from gformat.torch._distributed.exchange import Exchange

_NONE = np.zeros(0, np.int64)


class DistributedNeighborSampler(NeighborSampler):
    """A `NeighborSampler` that asks each node's owner for its edges. It samples as if it had the whole file.

    graph: this rank's part, or the whole file opened with `partitions=`.
    process_group: a `torch.distributed` group that can send CPU tensors; by default, all ranks.

    All ranks create it alike, and call each method at the same time, each with its own seeds or none.
    """

    _collective = True

    def __init__(self, graph: Any, fanouts: Any, *, process_group: Any = None, **options: Any) -> None:
        self._exchange = exchange = Exchange(process_group)
        with exchange.together():
            super().__init__(graph, fanouts, **options)
            parts, types = self.graph._parts, [self.graph[name] for name in self.graph.node_types]
            routes = [(key, r.fanouts, self.graph[key].num_edges, [*r.layout._data]) for key, r in self._routes.items()]
            outline = repr([self._options, routes])
            own = [np.frombuffer(outline.encode(), np.uint8), *(each.bounds for each in types), parts.present]
            theirs = exchange.swap([own] * exchange.size)
            for rank, other in enumerate(theirs):
                if [each.tobytes() for each in other[:-1]] != [each.tobytes() for each in own[:-1]]:
                    raise UsageError(
                        f"rank {rank} has another graph, or other fanouts or options, than rank {exchange.rank}"
                    )
            held = np.stack([other[-1].view(bool) for other in theirs])
            self._owners = np.where(held[exchange.rank], exchange.rank, np.where(held.any(0), held.argmax(0), -1))

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def sample(self, seeds: Any, rng_seed: int | None = None, *, times: Any = None) -> Batch:
        with self._exchange.together():
            return super().sample(seeds, rng_seed, times=times)

    def sample_links(self, src: Any, dst: Any, rng_seed: int | None = None, **options: Any) -> Batch:
        with self._exchange.together():
            if options.get("check_negatives"):
                raise UsageError("check_negatives needs all partitions in one process")
            return super().sample_links(src, dst, rng_seed, **options)

    def node_data(self, name: str, nodes: Any, node_type: str | None = None) -> Array:
        """The rows of any nodes, from their owners."""
        with self._exchange.together():
            owner = self.graph._node_type if node_type is None else self.graph[node_type]
            owner.node_data[name]  # raises for an unknown name
            return self._node_data(owner.name, name, as_selection(nodes, owner.num_nodes).ravel())

    def degrees(self, nodes: Any, direction: str = "in", relation: Any = None) -> Array:
        """The in-degrees or out-degrees of any nodes, from their owners."""
        with self._exchange.together():
            name = "csc" if one_of("direction", direction, ("in", "out")) == "in" else "csr"
            layout = self.graph._named_relation(relation)._layout(name, f"asking owners for {direction}-degrees")
            numbers = as_numbers(nodes, layout._rows.num_nodes).ravel()
            return self._per_node(layout._rows, numbers, lambda asked: locate(store_of(layout), asked).degrees)

    def _node_data(self, node_type: str, name: str, nodes: Array) -> Array:
        read = super()._node_data
        with self._exchange.together():
            return self._per_node(self.graph[node_type], nodes, lambda asked: read(node_type, name, asked))

    def _ask(
        self, node_type: NodeType, rows: Sequence[Array], shared: Sequence[Array], serve: Callable[..., list[Array]]
    ) -> tuple[list[Array], list[Array]]:
        """Each owner runs `serve` on its share of `rows`, whose first holds the nodes, and on `shared`; all are int64.

        Gives the places of each owner's share, and each of the answers' arrays, joined in the order of the ranks.
        """
        partitions = partition_of(node_type.bounds, rows[0])
        if len(lost := partitions[self._owners[partitions] < 0]):
            raise MissingPartitionError(f"no rank holds partition {lost[0]}")
        shares = [np.flatnonzero(self._owners[partitions] == rank) for rank in range(self._exchange.size)]
        questions = self._exchange.swap([[*(row[share] for row in rows), *shared] for share in shares])
        own = [serve(*(each.view(np.int64) for each in question)) for question in questions]
        answers = self._exchange.swap(own)
        return shares, [
            np.concatenate([answer[i] for answer in answers]).view(like.dtype).reshape(-1, *like.shape[1:])
            if all(like.shape[1:])
            else np.empty((0, *like.shape[1:]), like.dtype)
            for i, like in enumerate(own[0])
        ]

    def _per_node(self, node_type: NodeType, nodes: Array, read: Callable[[Array], Array]) -> Array:
        shares, (values,) = self._ask(node_type, [nodes], [], lambda asked: [read(asked)])
        out = np.empty((len(nodes), *values.shape[1:]), values.dtype)
        if out.size:
            out[np.concatenate(shares)] = values
        return out

    def _hop(self, route: Route, request: Request, fanout: int, stream: int | None, banned: Pairs | None) -> Hop:
        draw, layout, timed = super()._hop, route.layout, request.latest is not None
        columns: dict[Any, Any] = (
            {**layout._data} if layout._weights is None else {None: layout._weights, **layout._data}
        )

        def serve(nodes: Array, counters: Array, places: Array, *rest: Array) -> list[Array]:
            *limits, key, rows, neighbors = rest
            asked = Request(nodes, counters, *limits)
            hop = draw(
                route, asked, fanout, int(key[0]) if len(key) else None, (rows, neighbors) if len(rows) else None
            )
            values = [hop.values(name, column) for name, column in columns.items()]
            return [places[hop.parents], hop.neighbors, hop.parents if hop.edge_ids is None else hop.edge_ids, *values]

        rows: list[Any] = [request.nodes, request.counters, np.arange(len(request.nodes))]
        rows += [request.earliest, request.latest] * timed
        shared = [_NONE if stream is None else np.array([stream]), *(banned or (_NONE, _NONE))]
        parents, neighbors, ids, *values = self._ask(layout._rows, rows, shared, serve)[1]
        hop = Hop(parents, neighbors, None if layout._edge_ids is None else ids, columns=dict(zip(columns, values)))
        return hop.take(parents.argsort(kind="stable"))
