"""One hop in one relation, or in several that are stored alike: what is asked for, and the edges that are drawn."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from gformat._arrays import Array
from gformat._draws import edges
from gformat._draws.edges import ALL, BadWeightError, Drawn, Latest
from gformat._draws.filters import Filters, Limits, NodeLists, Times
from gformat._draws.uniform_kernels import Draws
from gformat._rows.rows import locate, take
from gformat._rows.source import Pinned
from gformat._store.columns import StoredColumn
from gformat.errors import InputError
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._routes import Options, Role, Route
from gformat.sampling._times import Scale

_NOTHING = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Request:
    """What to draw for some nodes. All arrays are int64; `streams` and `fanouts` may have one entry for all nodes."""

    nodes: Array
    counters: Array
    streams: Array | None  # None takes every edge that is allowed, whatever its weight
    fanouts: Array
    edge_limits: Limits | None = None
    node_limits: Limits | None = None  # as node numbers where `searches_by_number`
    banned: NodeLists | None = None
    members: NodeLists | None = None

    def take(self, rows: Array) -> Request:
        """The request for some of the nodes. It must have one stream and fanout for all."""
        return replace(
            self,
            nodes=self.nodes[rows],
            counters=self.counters[rows],
            edge_limits=self.edge_limits and self.edge_limits.take(rows),
            node_limits=self.node_limits and self.node_limits.take(rows),
            banned=self.banned and self.banned.take(rows),
            members=self.members and self.members.take(rows),
        )

    def to_arrays(self) -> list[Array]:
        """For another process. What is absent becomes empty arrays."""
        arrays = [self.nodes, self.counters, self.streams, self.fanouts]
        for limits in (self.edge_limits, self.node_limits):
            arrays += limits or [None, None]
        for lists in (self.banned, self.members):
            arrays += [None, None, None] if lists is None else [lists.starts, lists.stops, lists.nodes]
        return [_NOTHING if array is None else array for array in arrays]

    @staticmethod
    def from_arrays(arrays: Sequence[Array]) -> Request:
        rest = iter(arrays)

        def optional() -> Array | None:
            array = next(rest)
            return array if len(array) else None

        def limits() -> Limits | None:
            earliest = optional()
            latest = optional()
            return None if latest is None else Limits(earliest, latest)

        def lists() -> NodeLists | None:
            found = NodeLists(next(rest), next(rest), next(rest))
            return found if len(found.starts) else None

        return Request(next(rest), next(rest), optional(), next(rest), limits(), limits(), lists(), lists())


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
        return {**vars(self), "positions": self._positions()}

    def route_numbers(self) -> Array:
        return np.broadcast_to(self.routes, len(self))

    def take(self, chosen: Array | slice) -> Hop:
        def of(values: Array | None) -> Array | None:
            return None if values is None else values[chosen]

        routes = self.routes if isinstance(self.routes, int) else self.routes[chosen]
        columns = self.columns and {name: values[chosen] for name, values in self.columns.items()}
        parents = self.parents[chosen]
        neighbors = self.neighbors[chosen]
        return Hop(parents, neighbors, of(self.edge_ids), routes, of(self._positions()), columns, of(self.scores))

    def values(self, name: str | None, column: StoredColumn, empty: Callable[..., Array] = np.empty) -> Array:
        """The data of a name, or the weights, for edges that all have one route."""
        if self.columns is not None:
            return self.columns[name]
        positions = self._positions()
        assert positions is not None
        return take(column, positions, empty)

    def _positions(self) -> Array | None:
        if callable(self.positions):
            return self.positions()
        return self.positions


class EdgeRows(Protocol):
    """The rows that a request draws from."""

    @property
    def degrees(self) -> Array: ...

    def pin(self, role: Role) -> Pinned:
        """The whole rows of a column."""

    def values(self, role: Role, drawn: Drawn) -> Array:
        """A column's values for some edges."""

    def hop(self, drawn: Drawn) -> Hop: ...


class StoredRows:
    """The rows of some nodes in one relation of the file."""

    def __init__(self, route: Route, nodes: Array) -> None:
        self._route = route
        self._rows = locate(route.layout, nodes)
        self.degrees = self._rows.degrees

    def pin(self, role: Role) -> Pinned:
        return self._rows.pin(self._route.columns[role])

    def values(self, role: Role, drawn: Drawn) -> Array:
        return take(self._route.columns[role], self._rows.positions(drawn.rows, drawn.picks))

    def hop(self, drawn: Drawn) -> Hop:
        neighbors = self._rows.neighbors(drawn.rows, drawn.picks)
        edge_ids = self._rows.edge_ids(drawn.rows, drawn.picks)
        positions = partial(self._rows.positions, drawn.rows, drawn.picks)
        return Hop(drawn.rows, neighbors, edge_ids, self._route.number, positions)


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
        drawn = edges.uniformly(draws, filters, counting=options.joint)
    else:
        if options.joint:
            draws = draws._replace(fanouts=np.array([ALL]))
        try:
            drawn = edges.by_weight(draws, rows.pin("weights"), filters)
        except BadWeightError as error:
            raise InputError(f"{route.layout.parts.name}: at node {request.nodes[int(error.row)]}, {error}") from None
    hop = rows.hop(drawn)
    if not options.joint:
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
        by_edge = Times(rows.pin("times"), request.edge_limits, route.times_ascend)
    mask = None
    if route.mask is not None:
        mask = rows.pin("mask")
    if request.node_limits is None and request.banned is None and request.members is None:
        return Filters(edge_times=by_edge, mask=mask)

    neighbors = rows.pin("neighbors")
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
    if filters.edge_times is not None:
        times = filters.edge_times
        ties_ascend = times.ascending
    elif filters.node_times is not None and node_times is not None:
        times = replace(filters.node_times, node_times=node_times.keys)
        ties_ascend = times.ascending and (options.rows_by_node_time or node_times.distinct)
    else:
        return None
    if route.layout.edge_ids is None:
        return Latest(times, times.ascending, None)
    if ties_ascend:
        return Latest(times, True, None)
    return Latest(times, False, rows.pin("edge_ids"))
