"""Runs a `HopPlan`: hop by hop from the seeds, through all relations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gformat._draws.edges import ALL
from gformat._draws.filter_kernels import EARLIEST
from gformat._draws.streams import Stream, substream
from gformat._rows.mapped import address_tables
from gformat._runtime.allocation import new_int64
from gformat._runtime.arrays import Array, starts_of
from gformat.sampling import _hop_kernels as kernels
from gformat.sampling._bundles import Bundle
from gformat.sampling._hop_kernels import EDGE_IDS, NEIGHBORS, PARENTS, POSITIONS
from gformat.sampling._hops import Hop, Request, draw_hop
from gformat.sampling._joint import keep_jointly
from gformat.sampling._plan import HopPlan, Sources
from gformat.sampling._routes import Route
from gformat.sampling._sample import EdgeList, Sample
from gformat.sampling._splitting import split
from gformat.sampling._times import time_limits
from gformat.sampling._workspace import Workspace

_INT64 = np.dtype(np.int64)
_ROUTES = 4  # the row that edges have beyond those of the sample's table, while they wait for their turn
# Of a mapped route. Fewer would suit the processor's cache, but after each call a thread must win the GIL back.
_ROWS_AT_ONCE = 1 << 16


class Seeds(NamedTuple):
    """Those of one or more samples. Small ones are drawn together, so that they share Python's cost of each step.

    Each sample has `width` subgraphs, numbered on from those of the sample before: one in all, or where they are
    disjoint, one for each seed.
    """

    nodes: Mapping[str, Array]  # checked, by type
    subgraphs: Mapping[str, Array]  # of each of those nodes. Without an entry, all are in the first.
    width: int
    rng_seeds: Sequence[int]  # of each sample
    times: Array | None = None  # of each subgraph
    period: int = 0  # see `make_rows`
    banned: Mapping[int, Array] = {}  # by route, rows of samples, sources and destinations: pairs that get no edge


def expand(plan: HopPlan, seeds: Seeds) -> list[Sample]:
    workspace = plan.workspaces.take()
    samples = _SamplerState(plan, workspace, seeds).run()
    plan.workspaces.give_back(workspace)
    return samples


class _SamplerState:
    """What some samples have reached so far. A `depth` of None stands for the pass that finds the induced edges."""

    def __init__(self, plan: HopPlan, workspace: Workspace, seeds: Seeds) -> None:
        self._plan = plan
        self._held_maps = address_tables(plan.store.parts)  # in case another thread closes the graph
        self._mapped = plan.mapped_routes()
        self._workspace = workspace
        self._reached = workspace.reached
        self._edges = workspace.edges
        self._seeds = seeds
        self._rng_seeds = np.array(seeds.rng_seeds, np.uint64)
        self._limits: dict[object, Array] = {}
        self._bans = _sorted_bans(seeds.banned, plan.inward) if seeds.banned else None
        self._runs = np.zeros((2, len(plan.routes), plan.depth), np.int64)  # see `group_by_route`
        workspace.start(seeds.nodes, seeds.subgraphs, seeds.width * len(seeds.rng_seeds))

    def run(self) -> list[Sample]:
        plan = self._plan
        for depth, sources in enumerate(plan.hops):
            self._hop(sources, depth)
            for reached in self._reached.values():
                reached.end_hop()
        if plan.options.induced:
            self._edges.count = 0
            self._runs = np.zeros((2, len(plan.routes), 1), np.int64)
            for reached in self._reached.values():
                reached.last_hop = range(reached.numbering.count)
            self._hop(plan.all_sources, None)
        plan.huge_pages.count_reads(self._edges.count)
        if len(self._rng_seeds) > 1:
            return split(plan, self._workspace, self._runs, len(self._rng_seeds), self._seeds.width)
        nodes = {name: reached.result(plan.disjoint, plan.allocate) for name, reached in self._reached.items()}
        return [Sample(nodes, self._edge_list(), not plan.options.induced)]

    def _hop(self, sources: Sources, depth: int | None) -> None:
        """New nodes are numbered route by route, however the routes are read."""
        waiting = self._draw_together(sources.together, depth) if sources.together else {}
        for route in sources.alone:
            if not self._reached[route.near_type].last_hop and not self._plan.reader.is_collective:
                continue
            if route.far_type in waiting:
                edges = waiting[route.far_type]
                earlier = edges[_ROUTES].searchsorted(route.number)
                self._add_waiting(edges[:, :earlier], route.far_type, depth)
                waiting[route.far_type] = edges[:, earlier:]
            self._follow(route, depth)
        for far_type, edges in waiting.items():
            self._add_waiting(edges, far_type, depth)

    def _follow(self, route: Route, depth: int | None) -> None:
        frontier = self._reached[route.near_type].last_hop
        node_bits = self._reached[route.far_type].node_bits
        mapped = self._mapped[route, depth is None]
        edges = self._edges
        run_start = edges.count
        step = len(frontier) + 1 if mapped is None else _ROWS_AT_ONCE
        for first in range(frontier.start, max(frontier.stop, frontier.start + 1), step):
            request = self._request(route, depth, first, min(step, frontier.stop - first))
            if route.number in self._seeds.banned:
                request = self._with_bans(request)
            start = edges.count
            if mapped is None or not mapped.draw(request, first, node_bits, edges):
                with self._plan.recycler.in_use():
                    self._append(_as_table(self._plan.reader.draw(route, request), request, first, node_bits))
            self._number(route.far_type, start, depth)
        self._runs[0, route.number, depth or 0] = run_start
        self._runs[1, route.number, depth or 0] = edges.count - run_start

    def _request(self, route: Route, depth: int | None, first: int, count: int) -> Request:
        """For some of the nodes that a route expands. It is good until the next is made."""
        near = self._reached[route.near_type]
        rows = self._workspace.rows(count)
        fanout = ALL if depth is None else route.fanouts[depth]
        # Seeds draw afresh, since one may be given twice.
        period, reuse = (0, self._plan.reuse_draws) if depth else (self._seeds.period, 1)
        keying = self._rng_seeds, self._seeds.width, period, reuse
        kernels.make_rows(near.numbering.all_keys, first, near.node_bits, *keying, route.number, fanout, rows)
        if route.ranking_scale is not None:
            kernels.limit_rows(self._limits_of(route), rows)
        if depth is not None or not self._plan.disjoint:
            return Request(rows, depth is None)
        # A hub may be in every subgraph, so its row must not be read out whole for each.
        nodes, subgraphs = self._reached[route.far_type].by_subgraph()
        starts = subgraphs.searchsorted(rows["subgraph"], "left")
        rows["members"] = nodes.ctypes.data + nodes.itemsize * starts
        rows["num_members"] = subgraphs.searchsorted(rows["subgraph"], "right") - starts
        return Request(rows, True, members=nodes)

    def _with_bans(self, request: Request) -> Request:
        if self._bans is not None and kernels.ban_rows(self._bans, request.rows):
            return request._replace(banned=self._bans)
        return request

    def _limits_of(self, route: Route) -> Array:
        """What each subgraph's time allows, as `limit_rows` takes it."""
        key = route.edge_scale, route.node_times, route.limits_are_numbers
        if key in self._limits:
            return self._limits[key]
        times = self._seeds.times
        assert times is not None
        options = self._plan.window, self._plan.options.strict_time
        table = self._limits[key] = np.empty((4, len(times)), np.int64)
        if route.edge_scale is not None:
            earliest, table[1] = time_limits(route.edge_scale, times, *options)
            table[0] = EARLIEST if earliest is None else earliest
        if route.node_times is not None:
            limits = time_limits(route.node_times.scale, times, *options)
            if route.limits_are_numbers:
                limits = route.node_times.as_node_numbers(limits)
            table[2] = EARLIEST if limits.earliest is None else limits.earliest
            table[3] = limits.latest
        return table

    def _append(self, table: Array) -> None:
        edges = self._edges
        stop = edges.count + table.shape[1]
        edges.reserve(stop)
        edges.table[:, edges.count : stop] = table[:_ROUTES]
        edges.count = stop

    def _number(self, far_type: str, start: int, depth: int | None) -> Array | slice:
        """Turns the keys of the neighbours from the edge `start` on into indices. Returns which of those edges stay."""
        edges = self._edges
        keys = edges.table[NEIGHBORS, start : edges.count]
        numbering = self._reached[far_type].numbering
        if depth is not None:
            numbering.insert(keys, keys)
            return slice(None)
        keys[:] = numbering.find(keys)
        kept = np.flatnonzero(keys >= 0)
        edges.count = start + len(kept)
        edges.table[:, start : edges.count] = edges.table.take(start + kept, axis=1)
        return kept

    def _draw_together(self, sources: Mapping[str, list[Route | Bundle]], depth: int | None) -> dict[str, Array]:
        """The edges of bundles, and of routes with a joint fanout: by the neighbours' type, in the order of routes."""
        plan = self._plan
        found: dict[str, list[Array]] = {}
        for near_type, of_type in sources.items():
            frontier = self._reached[near_type].last_hop
            if not frontier and not plan.reader.is_collective:
                continue
            hops = []
            for source in of_type:
                route = source.routes[0] if isinstance(source, Bundle) else source
                request = self._request(route, depth, frontier.start, len(frontier))
                if isinstance(source, Bundle):
                    runs, rows = source.rows(request.rows, depth)
                    hops.append(draw_hop(route, runs, self._with_bans(request._replace(rows=rows))))
                else:
                    hops.append(plan.reader.draw(route, self._with_bans(request)))
            if plan.options.joint_fanout and depth is not None and plan.joint_fanouts[depth] not in (0, ALL):
                (rng_seed,) = self._seeds.rng_seeds
                stream = substream(rng_seed, Stream.JOINT_FANOUTS, depth, plan.store.node_types[near_type].number)
                hops = keep_jointly(hops, plan.joint_fanouts[depth], plan.options, stream)
            for source, hop in zip(of_type, hops):
                table = _as_table(hop, request, frontier.start, self._reached[source.far_type].node_bits)
                found.setdefault(source.far_type, []).append(table)
        return {far_type: _joined_by_route(tables) for far_type, tables in found.items()}

    def _add_waiting(self, table: Array, far_type: str, depth: int | None) -> None:
        start = self._edges.count
        self._append(table)
        routes = table[_ROUTES][self._number(far_type, start, depth)]
        if len(routes):
            counts = np.bincount(routes)
            present = np.flatnonzero(counts)
            self._runs[0, present, depth or 0] = start + starts_of(counts[present])[:-1]
            self._runs[1, present, depth or 0] = counts[present]

    def _edge_list(self) -> EdgeList:
        plan = self._plan
        count = self._edges.count
        bounds = np.empty(len(plan.routes) + 1, np.int64)
        out = plan.allocate((len(plan.edge_fields) * count,), _INT64)
        kernels.group_by_route(self._edges.table, self._runs, plan.edge_fields, bounds, out)
        return EdgeList(plan.relations, bounds, *plan.edge_arrays(out, count), self._runs[1])


def _sorted_bans(banned: Mapping[int, Array], inward: bool) -> Array:
    """As `ban_rows` takes them."""
    samples, sources, destinations = np.concatenate(list(banned.values()), axis=1)
    routes = np.array(list(banned)).repeat([each.shape[1] for each in banned.values()])
    owners = samples << kernels.ROUTE_BITS | routes
    bans = np.array([owners, destinations, sources] if inward else [owners, sources, destinations], np.int64)
    return bans.take(np.lexsort(bans[::-1]), axis=1)


def _as_table(hop: Hop, request: Request, first: int, node_bits: int) -> Array:
    """As `read_edges` leaves them, and with their routes."""
    table = new_int64(_ROUTES + 1, len(hop.parents))
    np.add(hop.parents, first, out=table[PARENTS])
    np.bitwise_or((request.rows["subgraph"] << node_bits).take(hop.parents), hop.neighbors, out=table[NEIGHBORS])
    for row, values in ((POSITIONS, hop.positions), (EDGE_IDS, hop.edge_ids), (_ROUTES, hop.routes)):
        if values is not None:
            table[row] = values
    return table


def _joined_by_route(tables: list[Array]) -> Array:
    if len(tables) == 1:
        return tables[0]
    joined = np.concatenate(tables, axis=1)
    return joined.take(joined[_ROUTES].argsort(kind="stable"), axis=1)
