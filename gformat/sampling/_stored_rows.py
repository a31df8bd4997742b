"""A hop in one relation of the file.

Filters and weights need whole rows, and a row source that is not mapped has to copy those. There the nodes take turns,
so that the copies stay small. A row's draws do not depend on the other rows, so this changes no sample.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._draws.edges import Drawn
from gformat._rows.planning import is_mapped
from gformat._rows.rows import Rows, locate, take
from gformat._rows.source import RowPointers
from gformat._runtime.arrays import Array
from gformat._store.layouts import Extents
from gformat.sampling._hops import Hop, draw_hop
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._requests import Request
from gformat.sampling._routes import Options, Role, Route

_TURN_EDGES = 1 << 18  # in the rows of one turn, but for its last row


class StoredRows:
    """The rows of some nodes in one relation. See `EdgeRows`."""

    def __init__(self, route: Route, rows: Rows) -> None:
        self._route = route
        self._rows = rows
        self.degrees = rows.degrees

    def pointers(self, role: Role) -> RowPointers:
        return self._rows.pointers(self._route.columns[role])

    def values(self, role: Role, drawn: Drawn) -> Array:
        return take(self._route.columns[role], self._rows.positions(drawn.rows, drawn.picks))

    def hop(self, drawn: Drawn) -> Hop:
        neighbors = self._rows.neighbors(drawn.rows, drawn.picks)
        edge_ids = self._rows.edge_ids(drawn.rows, drawn.picks)
        positions = partial(self._rows.positions, drawn.rows, drawn.picks)
        return Hop(drawn.rows, neighbors, edge_ids, self._route.number, positions)


def draw_from_file(route: Route, request: Request, options: Options, node_times: NodeTimes | None) -> Hop:
    """`node_times` are those of the neighbours."""
    rows = locate(route.layout, request.nodes)
    needs_rows = _needs_all_rows(route, request) or request.banned is not None
    if not needs_rows or not len(rows.nodes) or all(map(is_mapped, route.columns.values())):
        return draw_hop(route, StoredRows(route, rows), request, options, node_times)

    hops = []
    for places, asked in _turns(route, request, rows.degrees):
        extents = Extents(*(each[places] for each in rows.extents))
        some_rows = StoredRows(route, Rows(route.layout, asked.nodes, extents))
        hop = draw_hop(route, some_rows, asked, options, node_times)
        hops.append(replace(hop, parents=places[hop.parents]))
    joined = Hop.join(hops)
    return joined.take(joined.parents.argsort(kind="stable"))


def _needs_all_rows(route: Route, request: Request) -> bool:
    needs = (route.weights, route.mask, request.edge_limits, request.node_limits, request.members)
    return any(need is not None for need in needs)


def _turns(route: Route, request: Request, degrees: Array) -> Iterator[tuple[Array, Request]]:
    """The places of each turn's nodes, and the request for them. A node that comes many times has one turn."""
    places = request.nodes.argsort()
    if request.banned is not None and not _needs_all_rows(route, request):
        has_bans = request.banned.starts < request.banned.stops
        unfiltered = np.flatnonzero(~has_bans)
        yield unfiltered, replace(request, banned=None).take(unfiltered)
        places = places[has_bans[places]]

    nodes = request.nodes[places]
    is_last = np.diff(nodes, append=-1) != 0
    sizes = np.where(is_last, degrees[places], 0)
    turns = (sizes.cumsum() - sizes) // _TURN_EDGES
    for some in np.split(places, np.flatnonzero(np.diff(turns)) + 1):
        yield some, request.take(some)
