"""One hop in one relation, or in several that are stored alike: what it asks, how it is drawn, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from gformat._draws.edges import ALL, BadWeightError, Drawn, Rule
from gformat._rows.source import Picks, RowPointers
from gformat._runtime.arrays import Array
from gformat.errors import InputError
from gformat.sampling._allowance import draw_within_allowance
from gformat.sampling._routes import Role, Route

_MOST_EXPECTED = 16  # edges of a row, for which there is room from the start


class Request(NamedTuple):
    """What a hop asks of the rows of some nodes."""

    rows: Array  # a `ROW` for each node, but for what says where it lies
    takes_all: bool  # every edge that is allowed, whatever its weight
    banned: Array | None = None  # what the rows' addresses of that name point into, if any row has such a list
    members: Array | None = None

    @property
    def has_lists(self) -> bool:
        return self.banned is not None or self.members is not None

    def take(self, indices: Array) -> Request:
        return self._replace(rows=self.rows.take(indices))


@dataclass
class Hop:
    """The edges drawn for some nodes, in the order of their routes, and within each of their parents."""

    routes: Array | int  # the number of each edge's route, or of the one that all have
    parents: Array  # each edge's index among those nodes
    neighbors: Array
    edge_ids: Array | None = None
    positions: Array | None = None  # each edge's in its layout
    scores: Array | None = None  # what a joint fanout chooses by; see `_joint`

    def arrays(self) -> dict[str, Array]:
        """Those with an entry for each edge, by name."""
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

    def values(self, role: Role, picks: Picks) -> Array:
        """A column's values for some edges."""

    def hop(self, picks: Picks) -> Hop: ...


def roles_read_whole(route: Route, request: Request) -> list[Role]:
    """The columns that drawing itself reads."""
    rule = route.rule(request.takes_all)
    is_read: dict[Role, bool] = {
        "neighbors": request.has_lists or route.node_times is not None,
        "edge_ids": rule.method == "latest" and not rule.fields["ties_ascend"],
        "weights": rule.method == "weighted",
    }
    return [role for role in route.columns if is_read.get(role, True)]


def draw_hop(route: Route, source: EdgeRows, request: Request) -> Hop:
    """`route` is that of the rows, or for several relations any of theirs."""
    rows = request.rows
    rule = route.rule(request.takes_all)
    is_joint = route.options.joint_fanout and not request.takes_all
    rows["first"] = 0
    rows["count"] = source.degrees
    if is_joint and rule.method == "weighted":
        rows["fanout"] = ALL
    held = {role: source.pointers(role) for role in roles_read_whole(route, request)}
    for role, pointers in held.items():
        rows[role] = pointers.addresses
    drawn = Drawn(len(rows) * min(int(rows["fanout"].max(initial=1)), _MOST_EXPECTED))
    draw_rows(route, rule, request, int(source.degrees.max(initial=0)), drawn)
    picks = Picks(*drawn.filled())
    hop = source.hop(picks)
    if is_joint:
        hop.scores = _scores(route, source, rows, picks, hop.neighbors)
    return hop


def draw_rows(route: Route, rule: Rule, request: Request, longest: int, out: Drawn) -> None:
    try:
        draw_within_allowance(rule, request.rows, longest, request.has_lists, out)
    except BadWeightError as error:
        raise InputError(f"{route.layout.parts.name}: at node {request.rows['node'][error.row]}, {error}") from None


def _scores(route: Route, source: EdgeRows, rows: Array, picks: Picks, neighbors: Array) -> Array:
    if route.method == "uniform":
        return rows["allowed"][picks.rows]
    if route.method == "weighted":
        return source.values("weights", picks).astype(np.float64)
    if route.edge_scale is not None:
        return route.edge_scale.keys(source.values("times", picks))
    assert route.node_times is not None
    return route.node_times.keys[neighbors]
