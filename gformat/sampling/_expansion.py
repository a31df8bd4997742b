"""Runs a `HopPlan`: hop by hop from the seeds, through all relations."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._draws.edges import ALL, EVERY_EDGE
from gformat._draws.filters import Limits, NodeLists
from gformat._draws.streams import Stream, substream
from gformat._runtime.allocation import Recycler, join_int64, new_int64, take_int64
from gformat._runtime.arrays import Array, starts_of
from gformat.sampling._bundles import Bundle
from gformat.sampling._frontier import Reached
from gformat.sampling._hops import Hop, Request, draw_hop
from gformat.sampling._joint import keep_jointly
from gformat.sampling._plan import HopPlan, Sources
from gformat.sampling._routes import Route
from gformat.sampling._sample import EdgeList, Sample
from gformat.sampling._times import Scale, time_limits

Pairs = tuple[Array, Array]  # sources and destinations

# The counter of a row's random numbers is the node's index in the sample, with the route's number above these bits.
_INDEX_BITS = 40
_NO_NODES = np.zeros(0, np.int64)


class Seeds(NamedTuple):
    """Checked nodes by type. Where subgraphs are disjoint, each seed starts one, in this order, and has a time."""

    nodes: Mapping[str, Array]
    times: Array | None = None
    banned: Mapping[int, Pairs] = {}  # by route: the edges between these pairs must not be drawn


def expand(plan: HopPlan, seeds: Seeds, rng_seed: int) -> Sample:
    with plan.recycler.in_use():
        return _SamplerState(plan, seeds, rng_seed).run()


class _Frontier(NamedTuple):
    """The nodes of one type that a hop expands."""

    first: int  # the index of the first among the sampled nodes of that type
    nodes: Array
    subgraphs: Array | None


class _Found(NamedTuple):
    """A hop's edges, before their neighbours are numbered."""

    frontier: _Frontier
    hop: Hop

    def subgraphs(self) -> Array | None:
        """Those of the edges."""
        if self.frontier.subgraphs is None:
            return None
        return take_int64(self.frontier.subgraphs, self.hop.parents)


class _Numbered(NamedTuple):
    """A hop's edges, with the indices of their endpoints among the sampled nodes."""

    depth: int
    hop: Hop
    first: int  # the index from which the hop counts its parents
    far: Array  # the neighbours' indices


class _SamplerState:
    """What one sample has reached so far."""

    def __init__(self, plan: HopPlan, seeds: Seeds, rng_seed: int) -> None:
        self._plan = plan
        self._times = seeds.times
        self._rng_seed = rng_seed
        self._stream = substream(rng_seed, Stream.HOPS)
        self._reached = _seeded(plan, seeds.nodes)
        self._limits: dict[Scale, Limits] = {}
        self._number_limits: dict[str, Limits] = {}  # the same limits, on the nodes of a type that is numbered by time
        if seeds.times is not None:
            strict = plan.options.strict_time
            self._limits = {scale: time_limits(scale, seeds.times, plan.window, strict) for scale in plan.scales}
        self._banned = {number: _by_row(pairs, plan.inward) for number, pairs in seeds.banned.items()}

    def run(self) -> Sample:
        plan = self._plan
        numbered = []
        for depth, sources in enumerate(plan.hops):
            for far_type, found in self._draw_all(sources, depth).items():
                for each, far in zip(found, _add_in_order(self._reached[far_type], found)):
                    numbered.append(_Numbered(depth, each.hop, each.frontier.first, far))
            for reached in self._reached.values():
                reached.end_hop()
        if plan.options.induced:
            edges = _edge_list(plan, self._induce(), 1)
        else:
            edges = _edge_list(plan, numbered, plan.depth)
        plan.huge_pages.count_reads(edges.edge_index.shape[1])
        plan.peaks = {name: reached.peak for name, reached in self._reached.items()}
        nodes = {name: reached.result() for name, reached in self._reached.items()}
        return Sample(nodes, edges, by_hop=not plan.options.induced, times=self._times)

    def _induce(self) -> list[_Numbered]:
        numbered = []
        for far_type, found in self._draw_all(self._plan.all_sources, None).items():
            for each in found:
                far = self._reached[far_type].find(each.hop.neighbors, each.subgraphs())
                kept = np.flatnonzero(far >= 0)
                numbered.append(_Numbered(0, each.hop.take(kept), 0, far[kept]))
        return numbered

    def _draw_all(self, sources: Sources, depth: int | None) -> dict[str, list[_Found]]:
        """Edges by the type of their neighbours: those of a hop, or without a depth all that the sampled nodes have."""
        found: dict[str, list[_Found]] = {}
        for near_type, of_type in sources.items():
            reached = self._reached[near_type]
            indices = reached.last_hop
            if depth is None:
                indices = range(len(reached))
            if not indices and not self._plan.reader.is_collective:
                continue
            frontier = _Frontier(indices.start, *reached.at(indices))
            hops = [self._draw(source, frontier, depth) for source in of_type]
            if self._plan.options.joint_fanout and depth is not None:
                hops = self._keep_jointly(hops, near_type, depth)
            for source, hop in zip(of_type, hops):
                found.setdefault(source.far_type, []).append(_Found(frontier, hop))
        return found

    def _keep_jointly(self, hops: list[Hop], near_type: str, depth: int) -> list[Hop]:
        k = self._plan.joint_fanouts[depth]
        if k in (0, ALL):
            return hops
        stream = substream(self._rng_seed, Stream.JOINT_FANOUTS, depth, self._plan.store.node_types[near_type].number)
        return keep_jointly(hops, k, self._plan.options, stream)

    def _draw(self, source: Route | Bundle, frontier: _Frontier, depth: int | None) -> Hop:
        if isinstance(source, Bundle):
            return self._draw_from_bundle(source, frontier, depth)
        request = self._request(source, frontier, depth, source.number << _INDEX_BITS)
        if source.number in self._banned:
            request = request._replace(banned=NodeLists.by_owner(*self._banned[source.number], frontier.nodes))
        return self._plan.reader.draw(source, request)

    def _draw_from_bundle(self, bundle: Bundle, frontier: _Frontier, depth: int | None) -> Hop:
        route = bundle.routes[0]
        rows = bundle.rows(frontier.nodes, depth)
        request = self._request(route, frontier, depth, 0).take(rows.parents)
        if depth is not None:
            counters = request.counters + (rows.routes << _INDEX_BITS)
            request = request._replace(counters=counters, fanouts=bundle.fanouts[rows.relations, depth])
        if self._banned:
            request = request._replace(banned=rows.lists_of(self._banned, request.nodes))
        return draw_hop(route, rows, request)

    def _request(self, route: Route, frontier: _Frontier, depth: int | None, first_counter: int) -> Request:
        """For the edges that the seeds' times allow."""
        first_counter += frontier.first
        counters = np.arange(first_counter, first_counter + len(frontier.nodes))
        if depth is None:
            request = Request(frontier.nodes, counters, None, EVERY_EDGE)
        else:
            request = Request(frontier.nodes, counters, self._stream, np.array([route.fanouts[depth]]))
        if frontier.subgraphs is None:
            return request
        edge_limits = None
        if route.edge_scale is not None:
            edge_limits = self._limits[route.edge_scale].take(frontier.subgraphs)
        node_limits = None
        if route.node_times is not None:
            node_limits = self._limits[route.node_times.scale]
            if route.limits_are_numbers:
                if route.far_type not in self._number_limits:
                    self._number_limits[route.far_type] = route.node_times.as_node_numbers(node_limits)
                node_limits = self._number_limits[route.far_type]
            node_limits = node_limits.take(frontier.subgraphs)
        members = None
        if depth is None:  # a hub may be in every subgraph, so its row must not be read out whole for each
            nodes, subgraphs = self._reached[route.far_type].by_subgraph()
            assert subgraphs is not None
            members = NodeLists.by_owner(subgraphs, nodes, frontier.subgraphs)
        return request._replace(edge_limits=edge_limits, node_limits=node_limits, members=members)


def _seeded(plan: HopPlan, seeds: Mapping[str, Array]) -> dict[str, Reached]:
    subgraphs = {}
    count = 0
    for name, nodes in seeds.items():
        subgraphs[name] = np.arange(count, count + len(nodes))
        count += len(nodes)
    reached = {}
    for name, node_type in plan.store.node_types.items():
        nodes = seeds.get(name, _NO_NODES)
        expected = plan.peaks.get(name, 0)
        if plan.disjoint:
            reached[name] = Reached(node_type.num_nodes, nodes, subgraphs.get(name, _NO_NODES), count, expected)
        else:
            reached[name] = Reached(node_type.num_nodes, nodes, None, 1, expected)
    return reached


def _by_row(pairs: Pairs, inward: bool) -> Pairs:
    """As rows and neighbours, in that order."""
    rows, neighbors = pairs
    if inward:
        neighbors, rows = pairs
    order = np.lexsort((neighbors, rows))
    return rows[order], neighbors[order]


def _add_in_order(reached: Reached, found: list[_Found]) -> list[Array]:
    """The indices of each hop's neighbours. New nodes are numbered route by route, however the routes are bundled."""
    if len(found) == 1:
        return [reached.add(found[0].hop.neighbors, found[0].subgraphs())]
    numbers = [each.hop.routes for each in found if isinstance(each.hop.routes, int)]
    if len(numbers) == len(found):
        indices = {}
        for at in sorted(range(len(found)), key=numbers.__getitem__):
            indices[at] = reached.add(found[at].hop.neighbors, found[at].subgraphs())
        return [indices[at] for at in range(len(found))]

    order = np.concatenate([each.hop.route_numbers() for each in found]).argsort(kind="stable")
    neighbors = np.concatenate([each.hop.neighbors for each in found])[order]
    subgraphs = None
    if found[0].frontier.subgraphs is not None:
        subgraphs = np.concatenate([each.subgraphs() for each in found])[order]
    all_indices = np.empty_like(neighbors)
    all_indices[order] = reached.add(neighbors, subgraphs)
    return np.split(all_indices, starts_of(np.array([len(each.hop.parents) for each in found]))[1:-1])


def _edge_list(plan: HopPlan, numbered: list[_Numbered], depths: int) -> EdgeList:
    """Joins edges that come in the order of their hops."""
    if not plan.bundles:
        numbered.sort(key=lambda each: each.hop.routes)
    counts = np.zeros((len(plan.routes), depths), np.int64)
    edge_index = new_int64(2, sum([len(each.far) for each in numbered]))
    near, far = edge_index
    if plan.inward:
        far, near = edge_index
    done = 0
    for depth, hop, first, indices in numbered:
        own = slice(done, done + len(indices))
        np.add(hop.parents, first, out=near[own])
        far[own] = indices
        done = own.stop
        if isinstance(hop.routes, int):
            counts[hop.routes, depth] = len(indices)
        else:
            counts[:, depth] += np.bincount(hop.routes, minlength=len(counts))

    hops = [each.hop for each in numbered]
    ids = None
    if plan.relations.with_ids:  # the neighbours fill in for a relation without ids, and `EdgeList` never shows them
        ids = join_int64([hop.neighbors if hop.edge_ids is None else hop.edge_ids for hop in hops])
    order = None
    if plan.bundles:
        order = join_int64([hop.route_numbers() for hop in hops]).argsort(kind="stable")
        edge_index = edge_index.take(order, axis=1)
        ids = None if ids is None else ids[order]
    find_positions = None
    if plan.keeps_positions:
        find_positions = partial(_positions, hops, order, plan.recycler)
    return EdgeList(plan.relations, edge_index, ids, find_positions, counts)


def _positions(hops: list[Hop], order: Array | None, recycler: Recycler) -> Array:
    with recycler.in_use():
        positions = join_int64([hop.arrays()["positions"] for hop in hops])
    if order is None:
        return positions
    return positions[order]
