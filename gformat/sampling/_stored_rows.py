"""A hop in one relation of the file, however its columns are read.

Filters and weights need whole rows, and a row source that is not mapped has to copy those. The nodes are then drawn
from in chunks, so that the copies stay small. A row's draws do not depend on the other rows, so this changes no sample.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gformat._rows.planning import is_mapped
from gformat._rows.rows import Rows, locate, take
from gformat._rows.source import Picks, RowPointers
from gformat._runtime.arrays import Array
from gformat._store.layouts import Extents
from gformat.sampling._hops import Hop, Request, draw_hop, roles_read_whole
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

    def values(self, role: Role, picks: Picks) -> Array:
        return take(self._route.columns[role], self._rows.positions(*picks))

    def hop(self, picks: Picks) -> Hop:
        hop = Hop(self._route.number, picks.rows, self._rows.neighbors(*picks), self._rows.edge_ids(*picks))
        if self._route.keeps_positions:
            hop.positions = self._rows.positions(*picks)
        return hop


def draw_from_file(route: Route, request: Request) -> Hop:
    rows = locate(route.layout, request.rows["node"])
    if not len(rows.nodes) or all(is_mapped(route.columns[role]) for role in roles_read_whole(route, request)):
        return draw_hop(route, StoredRows(route, rows), request)

    pieces = []
    for indices, asked in _chunks(route, request, rows):
        extents = Extents(*(each[indices] for each in rows.extents))
        hop = draw_hop(route, StoredRows(route, Rows(route.layout, rows.nodes[indices], extents)), asked)
        hop.parents = indices[hop.parents]
        pieces.append(hop.arrays())
    joined = Hop(route.number, **{name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]})
    return joined.take(joined.parents.argsort(kind="stable"))


def _chunks(route: Route, request: Request, rows: Rows) -> Iterator[tuple[Array, Request]]:
    """The indices of each chunk's nodes, and the request for them. All repeats of a node lie in one chunk."""
    indices = rows.nodes.argsort()
    without_bans = request._replace(banned=None)
    if not roles_read_whole(route, without_bans):
        has_bans = request.rows["num_banned"] > 0
        unfiltered = np.flatnonzero(~has_bans)
        yield unfiltered, without_bans.take(unfiltered)
        indices = indices[has_bans[indices]]

    nodes = rows.nodes[indices]
    is_last = np.diff(nodes, append=-1) != 0
    sizes = np.where(is_last, rows.degrees[indices], 0)
    chunks = (sizes.cumsum() - sizes) // _CHUNK_EDGES
    for some in np.split(indices, np.flatnonzero(np.diff(chunks)) + 1):
        yield some, request.take(some)
