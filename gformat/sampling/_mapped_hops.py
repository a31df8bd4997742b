"""A hop in a relation whose columns are all in memory: a few kernel calls, straight into the sample's table of edges.

It makes the same draws as `_stored_rows`, which reads any column, and which also names the cause of any fault.
"""

from __future__ import annotations

import numpy as np

from gformat._draws.edges import Drawn
from gformat._rows.mapped import address_table, layout_table
from gformat._rows.planning import is_mapped
from gformat.sampling import _hop_kernels as kernels
from gformat.sampling._hops import Request, draw_rows
from gformat.sampling._routes import Route
from gformat.sampling._time_order import TimeOrder, time_order


class MappedRoute:
    """It holds addresses alone, so that closing the graph frees the map. Hold the graph's `address_tables` to use it.

    copy: what it reads in place of the file.
    """

    def __init__(self, route: Route, takes_all: bool, copy: TimeOrder | None) -> None:
        self._route = route
        self._copy = copy
        self._rule = route.rule(takes_all, is_copy=copy is not None)
        self._bounds, self._partitions = layout_table(route.layout) if copy is None else copy.layout
        self._addresses = np.zeros((len(self._partitions), len(kernels.ROLES)), np.int64)
        self._widths = np.zeros(len(kernels.ROLES), np.int64)
        for role, column in route.columns.items():
            addresses = address_table(column).addresses if copy is None else copy.columns[role].ctypes.data
            self._addresses[:, kernels.ROLES.index(role)] = addresses
            self._widths[kernels.ROLES.index(role)] = column.dtype.itemsize

    def draw(self, request: Request, first: int, node_bits: int, out: Drawn) -> bool:
        """Appends the edges of the nodes from the index `first` on. At a fault it adds none, and returns False."""
        rows = request.rows
        rule = self._rule
        longest = kernels.point_rows(self._bounds, self._partitions, self._addresses, self._widths, rows)
        if longest == kernels.FAULT:
            return False
        start = out.count
        draw_rows(self._route, rule, request, longest, out)
        if not kernels.read_edges(rule.records, rows, first, node_bits, out.table, start, out.count):
            out.count = start
            return False
        if self._copy is not None and self._route.keeps_positions:
            positions = out.table[kernels.POSITIONS, start : out.count]
            positions[:] = self._copy.positions.take(positions)
        return True


class MappedRoutes(dict[tuple[Route, bool], MappedRoute | None]):
    """By route and `takes_all`, decided at first use. None says that the reader must draw from it.

    copied: the numbers of the routes that are drawn from a copy in time order.
    answers: the `mapped` of the graph's plan, which the decisions follow.
    """

    def __init__(self, copied: set[int], is_collective: bool, answers: object) -> None:
        self._copied = copied
        self._is_collective = is_collective
        self.answers = answers

    def __missing__(self, key: tuple[Route, bool]) -> MappedRoute | None:
        route, takes_all = key
        layout = route.layout
        columns = [each for each in (layout.indptr, layout.sparse_rows, *route.columns.values()) if each is not None]
        mapped = None
        if route.number in self._copied and not takes_all:  # induced edges come in the order of the file
            mapped = MappedRoute(route, takes_all, time_order(route))
        elif not self._is_collective and all(is_mapped(column) and column.is_at_hand for column in columns):
            mapped = MappedRoute(route, takes_all, None)
        self[key] = mapped
        return mapped
