"""A walker that sends each of its reads to the rank that holds the rows."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Mapping
from typing import Any

from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._hops import Hop
from gformat.sampling._links import LinkOptions, Links
from gformat.sampling._requests import Request
from gformat.sampling._routes import Fanouts, Options, Route
from gformat.sampling._sample import Sample
from gformat.sampling._walker import Walker
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.owners import Owners
from gformat.torch._loaders.batches import WEIGHTS


class DistributedWalker(Walker):
    """All ranks make it together, and then call each method at the same time."""

    collective = True

    def __init__(self, store: Store, fanouts: Fanouts, options: Options, exchange: Exchange) -> None:
        super().__init__(store, fanouts, options)
        exchange.require_alike(self._outline(), "another graph, or other fanouts or options,")
        self.owners = Owners(exchange, store.parts.present)
        self._whole_columns: dict[Hashable, Array] = {}
        self._sent = {key: _edge_columns(route.layout) for key, route in self.routes.items()}
        for node_type in store.node_types:
            self._share_whole(node_type, options.time)

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def _outline(self) -> list[object]:
        outline: list[object] = [self.options]
        for key, route in self.routes.items():
            outline.append((key, route.fanouts, route.layout.num_edges, list(route.layout.data)))
        for node_type in self.store.node_types.values():
            outline.append((node_type.bounds.tolist(), list(node_type.data)))
        return outline

    def send_only(self, edge_data: Mapping[RelationKey, Container[str]]) -> None:
        """Leaves other edge data with its owners. The weights go by the name that batches give them."""
        for key, columns in self._sent.items():
            self._sent[key] = {name: each for name, each in columns.items() if (name or WEIGHTS) in edge_data[key]}

    def _share_whole(self, node_type: str, name: object) -> None:
        """If `name` names node data. This cannot wait for its first use, which a rank without seeds never reaches."""
        columns = self.store.node_types[node_type].data
        if isinstance(name, str) and name in columns and columns[name].key not in self._whole_columns:
            self._whole_columns[columns[name].key] = self.owners.whole(columns[name])

    def whole_column(self, column: StoredColumn) -> Array:
        return self._whole_columns[column.key]

    def sample_links(
        self, links: Links, options: LinkOptions, rng_seed: int, hard_negatives: Array | None = None
    ) -> Sample:
        if options.check_negatives:
            raise UsageError("check_negatives needs all partitions in one process")
        src_type, _, dst_type = links.key
        self._share_whole(src_type, options.src_weights)
        self._share_whole(dst_type, options.dst_weights)
        return super().sample_links(links, options, rng_seed, hard_negatives)

    def node_data(self, node_type: str, name: str, nodes: Array, allocate: Callable[..., Array] | None = None) -> Array:
        own_rows = super().node_data
        bounds = self.store.node_types[node_type].bounds
        (values,) = self.owners.read(bounds, nodes, lambda asked: [own_rows(node_type, name, asked)])
        return values

    def hop(self, route: Route, request: Request) -> Hop:
        """The edges come with their data, since their owner cannot be asked later without the other ranks."""
        draw = super().hop
        columns = self._sent[route.relation.key]
        fields = ["neighbors"]
        if route.layout.edge_ids is not None:
            fields.append("edge_ids")
        if self.options.joint_fanout and request.streams is not None:
            fields.append("scores")

        def question(places: Array) -> list[Array]:
            return [places, *request.take(places).to_arrays()]

        def serve(received: list[Array]) -> list[Array]:
            places, *arrays = received
            hop = draw(route, Request.from_arrays(arrays))
            answer = [places[hop.parents]]
            answer += [getattr(hop, field) for field in fields]
            answer += [hop.values(name, column) for name, column in columns.items()]
            return answer

        _, (parents, *arrays) = self.owners.ask(route.layout.rows.bounds, request.nodes, question, serve)
        drawn = dict(zip(fields, arrays))
        data = dict(zip(columns, arrays[len(fields) :]))
        hop = Hop(
            parents, drawn["neighbors"], drawn.get("edge_ids"), route.number, columns=data, scores=drawn.get("scores")
        )
        return hop.take(parents.argsort(kind="stable"))


def _edge_columns(layout: LayoutStore) -> dict[str | None, StoredColumn]:
    """By the names that a `Hop` has for them."""
    columns: dict[str | None, StoredColumn] = {}
    columns.update(layout.data.items())
    if layout.weights is not None:
        columns[None] = layout.weights
    return columns
