"""A hop in one relation of the file.

Filters and weights need whole rows, and a row source that is not mapped has to copy those. The nodes are then drawn
from in chunks, so that the copies stay small. A row's draws do not depend on the other rows, so this changes no sample.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from gformat._draws.edges import Drawn
from gformat._rows.planning import is_mapped
from gformat._rows.rows import Rows, locate, take
from gformat._rows.source import RowPointers
from gformat._runtime.arrays import Array
from gformat._store.layouts import Extents
from gformat.sampling._hops import Hop, Request, draw_hop
from gformat.sampling._routes import Role, Route

_CHUNK_EDGES = 1 << 18  # in the rows of one chunk, but for its last row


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
        hop = Hop(self._route.number, drawn.rows, neighbors, self._rows.edge_ids(drawn.rows, drawn.picks))
        if self._route.keeps_positions:
            hop.positions = partial(self._rows.positions, drawn.rows, drawn.picks)
        return hop


def draw_from_file(route: Route, request: Request) -> Hop:
    rows = locate(route.layout, request.nodes)
    needs_rows = _needs_all_rows(route, request) or request.banned is not None
    if not needs_rows or not len(rows.nodes) or all(map(is_mapped, route.columns.values())):
        return draw_hop(route, StoredRows(route, rows), request)

    pieces = []
    for indices, asked in _chunks(route, request, rows.degrees):
        extents = Extents(*(each[indices] for each in rows.extents))
        hop = draw_hop(route, StoredRows(route, Rows(route.layout, asked.nodes, extents)), asked)
        hop.parents = indices[hop.parents]
        pieces.append(hop.arrays())
    joined = Hop(route.number, **{name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]})
    return joined.take(joined.parents.argsort(kind="stable"))


def _needs_all_rows(route: Route, request: Request) -> bool:
    has_limits = request.edge_limits or request.node_limits or request.members
    return bool(has_limits) or "weights" in route.columns or "mask" in route.columns


def _chunks(route: Route, request: Request, degrees: Array) -> Iterator[tuple[Array, Request]]:
    """The indices of each chunk's nodes, and the request for them. All repeats of a node lie in one chunk."""
    indices = request.nodes.argsort()
    if request.banned is not None and not _needs_all_rows(route, request):
        has_bans = request.banned.starts < request.banned.stops
        unfiltered = np.flatnonzero(~has_bans)
        yield unfiltered, request._replace(banned=None).take(unfiltered)
        indices = indices[has_bans[indices]]

    nodes = request.nodes[indices]
    is_last = np.diff(nodes, append=-1) != 0
    sizes = np.where(is_last, degrees[indices], 0)
    chunks = (sizes.cumsum() - sizes) // _CHUNK_EDGES
    for some in np.split(indices, np.flatnonzero(np.diff(chunks)) + 1):
        yield some, request.take(some)
