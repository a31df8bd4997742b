"""A walker that sends each of its reads to the rank that holds the rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._store.columns import StoredColumn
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


class DistributedWalker(Walker):
    """All ranks make it together, and then call each method at the same time."""

    collective = True

    def __init__(self, store: Store, fanouts: Fanouts, options: Options, exchange: Exchange) -> None:
        super().__init__(store, fanouts, options)
        self._require_alike(exchange)
        self.owners = Owners(exchange, store.parts.present)
        self._whole_columns: dict[Hashable, Array] = {}
        for node_type in store.node_types:
            self._share_whole(node_type, options.time)

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a distributed sampler belongs to its process, and cannot be pickled")

    def _require_alike(self, exchange: Exchange) -> None:
        outline: list[object] = [self.options]
        for key, route in self.routes.items():
            outline.append((key, route.fanouts, route.layout.num_edges, list(route.layout.data)))
        for node_type in self.store.node_types.values():
            outline.append((node_type.bounds.tolist(), list(node_type.data)))
        own = np.frombuffer(repr(outline).encode(), np.uint8)
        for rank, other in enumerate(exchange.share(own)):
            if not np.array_equal(own, other):
                raise UsageError(
                    f"rank {rank} has another graph, or other fanouts or options, than rank {exchange.rank}"
                )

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
        """The edges come with all their data, since their owner cannot be asked later without the other ranks."""
        draw = super().hop
        columns: dict[str | None, StoredColumn] = {}
        columns.update(route.layout.data.items())
        if route.layout.weights is not None:
            columns[None] = route.layout.weights
        fields = ["neighbors"]
        if route.layout.edge_ids is not None:
            fields.append("edge_ids")
        if self.options.joint and request.streams is not None:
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
