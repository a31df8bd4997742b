"""One hop in one relation, or in several that are stored alike: how it is drawn, and the edges that it gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gformat._draws import edges
from gformat._draws.edges import ALL, BadWeightError, Drawn, Latest
from gformat._draws.filter_kernels import EARLIEST
from gformat._draws.filters import Filters, Limits, Times
from gformat._draws.uniform_kernels import Draws
from gformat._rows.rows import take
from gformat._rows.source import RowPointers
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat.errors import InputError
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._requests import Request
from gformat.sampling._routes import Options, Role, Route
from gformat.sampling._times import Scale


@dataclass(frozen=True)
class Hop:
    """The edges drawn for some nodes, in the order of their routes, and within each of their parents."""

    parents: Array  # each edge's place among those nodes
    neighbors: Array
    edge_ids: Array | None
    routes: Array | int  # the number of each edge's route, or of the one that all have
    # The edges' data is read from the file when it is asked for, or comes with them from another process.
    positions: Array | Callable[[], Array] | None = None  # each edge's in its layout
    columns: Mapping[str | None, Array] | None = None  # None stands for the weights
    scores: Array | None = None  # what a joint fanout chooses by; see `_joint`

    def __len__(self) -> int:
        return len(self.parents)

    def __getstate__(self) -> dict[str, object]:
        """The function that gives the positions holds the open file."""
        return {**vars(self), "positions": self.layout_positions()}

    def route_numbers(self) -> Array:
        return np.broadcast_to(self.routes, len(self))

    def take(self, chosen: Array | slice) -> Hop:
        def of(values: Array | None) -> Array | None:
            if values is None:
                return None
            return values[chosen]

        routes = self.routes
        if not isinstance(routes, int):
            routes = routes[chosen]
        columns = None
        if self.columns is not None:
            columns = {name: values[chosen] for name, values in self.columns.items()}
        parents = self.parents[chosen]
        neighbors = self.neighbors[chosen]
        return Hop(parents, neighbors, of(self.edge_ids), routes, of(self.layout_positions()), columns, of(self.scores))

    @staticmethod
    def join(hops: list[Hop]) -> Hop:
        """The edges of some hops that were drawn alike from one relation of this process's file."""

        def joined(pieces: list[Array | None]) -> Array | None:
            given = [piece for piece in pieces if piece is not None]
            if not given:
                return None
            return np.concatenate(given)

        return Hop(
            parents=np.concatenate([hop.parents for hop in hops]),
            neighbors=np.concatenate([hop.neighbors for hop in hops]),
            edge_ids=joined([hop.edge_ids for hop in hops]),
            routes=hops[0].routes,
            positions=joined([hop.layout_positions() for hop in hops]),
            scores=joined([hop.scores for hop in hops]),
        )

    def values(self, name: str | None, column: StoredColumn, empty: Callable[..., Array] = np.empty) -> Array:
        """The data of a name, or the weights, for edges that all have one route."""
        if self.columns is not None:
            return self.columns[name]
        positions = self.layout_positions()
        assert positions is not None
        return take(column, positions, empty)

    def layout_positions(self) -> Array | None:
        if callable(self.positions):
            return self.positions()
        return self.positions


class EdgeRows(Protocol):
    """The rows that a request draws from."""

    @property
    def degrees(self) -> Array: ...

    def pointers(self, role: Role) -> RowPointers:
        """The whole rows of a column."""

    def values(self, role: Role, drawn: Drawn) -> Array:
        """A column's values for some edges."""

    def hop(self, drawn: Drawn) -> Hop: ...


def searches_by_number(route: Route, times: NodeTimes) -> bool:
    """Whether a limit on the neighbours' times is one on their numbers, so that a search reads the row alone."""
    return times.ascending and route.layout.row_order == "neighbor"


def draw_hop(route: Route, rows: EdgeRows, request: Request, options: Options, node_times: NodeTimes | None) -> Hop:
    """`route` is that of the rows, or for several relations any of theirs. `node_times` are the neighbours'."""
    filters = _filters(route, rows, request, options, node_times)
    if request.streams is None:
        draws = Draws(np.zeros(1, np.int64), request.counters, rows.degrees, request.fanouts, False)
        return rows.hop(edges.uniformly(draws, filters))
    draws = Draws(request.streams, request.counters, rows.degrees, request.fanouts, bool(options.replace))
    ranking = _ranking(route, rows, filters, options, node_times)
    if ranking is not None:
        drawn = edges.latest(draws, ranking, filters)
    elif route.weights is None:
        drawn = edges.uniformly(draws, filters, counting=options.joint_fanout)
    else:
        if options.joint_fanout:
            draws = draws._replace(fanouts=np.array([ALL]))
        try:
            drawn = edges.by_weight(draws, rows.pointers("weights"), filters)
        except BadWeightError as error:
            raise InputError(f"{route.layout.parts.name}: at node {request.nodes[error.row]}, {error}") from None
    hop = rows.hop(drawn)
    if not options.joint_fanout:
        return hop

    if options.weighted:
        scores = rows.values("weights", drawn).astype(np.float64)
    elif not options.latest:
        scores = drawn.allowed[drawn.rows]
    elif route.times is not None:
        scores = Scale.of(route.times).keys(rows.values("times", drawn))
    else:
        assert node_times is not None
        scores = node_times.keys[hop.neighbors]
    return replace(hop, scores=scores)


def _filters(route: Route, rows: EdgeRows, request: Request, options: Options, node_times: NodeTimes | None) -> Filters:
    by_edge = None
    if request.edge_limits is not None:
        times = rows.pointers("times")
        limits = request.edge_limits
        if limits.earliest is None and times.dtype == np.int64:  # a missing date is the lowest int64, and comes first
            limits = Limits(np.full_like(limits.latest, EARLIEST), limits.latest)
        by_edge = Times(times, limits, route.times_ascend)
    mask = None
    if route.mask is not None:
        mask = rows.pointers("mask")
    if request.node_limits is None and request.banned is None and request.members is None:
        return Filters(edge_times=by_edge, mask=mask)

    neighbors = rows.pointers("neighbors")
    by_node = None
    if request.node_limits is not None and node_times is not None:
        if searches_by_number(route, node_times):
            by_node = Times(neighbors, request.node_limits, ascending=True)
        else:
            by_node = Times(neighbors, request.node_limits, options.rows_by_node_time, node_times.keys)
    neighbors_ascend = route.layout.row_order == "neighbor"
    return Filters(by_edge, by_node, mask, request.banned, request.members, neighbors, neighbors_ascend)


def _ranking(
    route: Route, rows: EdgeRows, filters: Filters, options: Options, node_times: NodeTimes | None
) -> Latest | None:
    """For `latest`: by the edges' own times where they have any. A relation without times is drawn from uniformly."""
    if not options.latest:
        return None
    longest_tie = 0
    if filters.edge_times is not None:
        times = filters.edge_times
        ties_ascend = times.ascending
    elif filters.node_times is not None and node_times is not None:
        times = replace(filters.node_times, node_times=node_times.keys)
        longest_tie = node_times.longest_tie
        ties_ascend = times.ascending and (options.rows_by_node_time or longest_tie == 1)
    else:
        return None
    if ties_ascend or route.layout.edge_ids is None:
        return Latest(times, times.ascending, None)
    return Latest(times, False, rows.pointers("edge_ids"), longest_tie)
