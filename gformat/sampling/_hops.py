"""One hop in one relation, or in several that are stored alike: what it asks, how it is drawn, and what it gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from gformat._draws import edges
from gformat._draws.edges import EVERY_EDGE, BadWeightError, Drawn, Latest
from gformat._draws.filter_kernels import EARLIEST
from gformat._draws.filters import Filters, Limits, NodeLists, Times
from gformat._draws.uniform_kernels import Draws
from gformat._rows.source import RowPointers
from gformat._runtime.arrays import Array
from gformat.errors import InputError
from gformat.sampling._routes import Role, Route


class Request(NamedTuple):
    """What a hop asks of the rows of some nodes. All arrays are int64."""

    nodes: Array
    counters: Array  # with the stream, each gives the key of its row's random numbers
    stream: int | None  # None takes every edge that is allowed, whatever its weight
    fanouts: Array  # one for all nodes, or one for each
    edge_limits: Limits | None = None
    node_limits: Limits | None = None  # as node numbers where the route's `limits_are_numbers`
    banned: NodeLists | None = None
    members: NodeLists | None = None

    def take(self, rows: Array) -> Request:
        """The request for some of the nodes. It must have one fanout for all."""
        return self._replace(
            nodes=self.nodes[rows],
            counters=self.counters[rows],
            edge_limits=self.edge_limits and self.edge_limits.take(rows),
            node_limits=self.node_limits and self.node_limits.take(rows),
            banned=self.banned and self.banned.take(rows),
            members=self.members and self.members.take(rows),
        )


@dataclass
class Hop:
    """The edges drawn for some nodes, in the order of their routes, and within each of their parents."""

    routes: Array | int  # the number of each edge's route, or of the one that all have
    parents: Array  # each edge's index among those nodes
    neighbors: Array
    edge_ids: Array | None = None
    positions: Array | Callable[[], Array] | None = None  # each edge's in its layout, or what works them out
    scores: Array | None = None  # what a joint fanout chooses by; see `_joint`

    def arrays(self) -> dict[str, Array]:
        """Those with an entry for each edge, by name."""
        if callable(self.positions):
            self.positions = self.positions()
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def route_numbers(self) -> Array:
        return np.broadcast_to(self.routes, len(self.parents))

    def take(self, chosen: Array) -> Hop:
        return replace(self, **{name: values[chosen] for name, values in self.arrays().items()})


class EdgeRows(Protocol):
    """The rows that a request draws from."""

    @property
    def degrees(self) -> Array: ...

    def pointers(self, role: Role) -> RowPointers:
        """The whole rows of a column."""

    def values(self, role: Role, drawn: Drawn) -> Array:
        """A column's values for some edges."""

    def hop(self, drawn: Drawn) -> Hop: ...


def draw_hop(route: Route, rows: EdgeRows, request: Request) -> Hop:
    """`route` is that of the rows, or for several relations any of theirs."""
    filters = _filters(route, rows, request)
    if request.stream is None:
        return rows.hop(edges.uniformly(Draws(0, request.counters, rows.degrees, EVERY_EDGE, False), filters))
    is_joint = route.options.joint_fanout
    draws = Draws(request.stream, request.counters, rows.degrees, request.fanouts, bool(route.options.replace))
    if route.method == "uniform":
        drawn = edges.uniformly(draws, filters, counting=is_joint)
    elif route.method == "latest":
        drawn = edges.latest(draws, _ranking(route, rows, filters), filters)
    else:
        if is_joint:
            draws = draws._replace(fanouts=EVERY_EDGE)
        try:
            drawn = edges.by_weight(draws, rows.pointers("weights"), filters)
        except BadWeightError as error:
            raise InputError(f"{route.layout.parts.name}: at node {request.nodes[error.row]}, {error}") from None
    hop = rows.hop(drawn)
    if is_joint:
        hop.scores = _scores(route, rows, drawn, hop.neighbors)
    return hop


def _scores(route: Route, rows: EdgeRows, drawn: Drawn, neighbors: Array) -> Array:
    if route.method == "uniform":
        return drawn.allowed[drawn.rows]
    if route.method == "weighted":
        return rows.values("weights", drawn).astype(np.float64)
    if route.edge_scale is not None:
        return route.edge_scale.keys(rows.values("times", drawn))
    assert route.node_times is not None
    return route.node_times.keys[neighbors]


def _filters(route: Route, rows: EdgeRows, request: Request) -> Filters:
    by_edge = None
    if request.edge_limits is not None:
        times = rows.pointers("times")
        limits = request.edge_limits
        if limits.earliest is None and times.dtype == np.int64:  # a missing date is the lowest int64, and comes first
            limits = Limits(np.full_like(limits.latest, EARLIEST), limits.latest)
        by_edge = Times(times, limits, route.edge_times_ascend)
    mask = None
    if "mask" in route.columns:
        mask = rows.pointers("mask")
    if request.node_limits is None and request.banned is None and request.members is None:
        return Filters(edge_times=by_edge, mask=mask)

    neighbors = rows.pointers("neighbors")
    by_node = None
    if request.node_limits is not None and route.node_times is not None:
        if route.limits_are_numbers:
            by_node = Times(neighbors, request.node_limits, ascending=True)
        else:
            by_node = Times(neighbors, request.node_limits, route.sorted_by_time, route.node_times.keys)
    return Filters(by_edge, by_node, mask, request.banned, request.members, neighbors, route.neighbors_ascend)


def _ranking(route: Route, rows: EdgeRows, filters: Filters) -> Latest:
    """The edges' own times rank them where they have any, and otherwise their neighbours'."""
    longest_tie = 0
    if filters.edge_times is not None:
        times = filters.edge_times
        ties_ascend = times.ascending
    else:
        assert filters.node_times is not None and route.node_times is not None
        times = replace(filters.node_times, node_times=route.node_times.keys)
        longest_tie = route.node_times.longest_tie
        ties_ascend = times.ascending and (route.sorted_by_time or longest_tie == 1)
    if ties_ascend or "edge_ids" not in route.columns:
        return Latest(times, times.ascending, None)
    return Latest(times, False, rows.pointers("edge_ids"), longest_tie)
