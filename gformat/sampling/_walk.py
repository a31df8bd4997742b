"""The making of one sample: hop by hop from the seeds, through all relations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gformat._draws.edges import ALL
from gformat._draws.filters import Limits, NodeLists
from gformat._draws.streams import substream, substreams
from gformat._runtime.allocation import take_int64
from gformat._runtime.arrays import Array, starts_of
from gformat._store.relations import RelationKey
from gformat.sampling._bundles import Bundle
from gformat.sampling._frontier import Reached
from gformat.sampling._hops import Hop, draw_hop, searches_by_number
from gformat.sampling._joint import keep_jointly
from gformat.sampling._requests import Request
from gformat.sampling._routes import Route
from gformat.sampling._sample import Sample, Step
from gformat.sampling._times import Scale, time_limits

if TYPE_CHECKING:
    from gformat.sampling._walker import Walker

Pairs = tuple[Array, Array]  # sources and destinations

# The first number of each use of random numbers, in `substream`.
HOPS, NEGATIVES, JOINT_FANOUTS = range(3)
_NO_NODES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Seeds:
    """Checked nodes by type. Where subgraphs are disjoint, each seed is in one of them, and each of them has a time."""

    nodes: Mapping[str, Array]
    subgraphs: Mapping[str, Array]
    num_subgraphs: int
    times: Array | None
    banned: Mapping[RelationKey, Pairs] = field(default_factory=dict)  # edges between these must not be drawn


class _Frontier(NamedTuple):
    """The nodes of one type that a hop expands."""

    node_type: str
    first: int  # the place of the first
    nodes: Array
    subgraphs: Array | None


class _Found(NamedTuple):
    frontier: _Frontier
    hop: Hop

    def subgraphs(self) -> Array | None:
        """Those of the edges."""
        if self.frontier.subgraphs is None:
            return None
        return take_int64(self.frontier.subgraphs, self.hop.parents)


class Walk:
    def __init__(self, walker: Walker, seeds: Seeds, rng_seed: int) -> None:
        self._walker = walker
        self._options = walker.options
        self._seeds = seeds
        self._rng_seed = rng_seed
        with walker.recycler.in_use():
            self._reached = {name: self._seeded(name) for name in walker.store.node_types}
        self._limits: dict[Scale, Limits] = {}
        self._number_limits: dict[str, Limits] = {}  # the same limits, on the nodes of a type that is numbered by time
        if seeds.times is not None:
            self._limits = {scale: time_limits(scale, seeds.times, walker.window) for scale in walker.scales}
        self._banned = {
            walker.routes[key].number: self._by_row(pairs)
            for key, pairs in seeds.banned.items()
            if key in walker.routes
        }

    def _seeded(self, node_type: str) -> Reached:
        num_nodes = self._walker.store.node_types[node_type].num_nodes
        nodes = self._seeds.nodes.get(node_type, _NO_NODES)
        expected = self._walker.peaks.get(node_type, 0)
        if not self._walker.disjoint:
            return Reached(num_nodes, nodes, None, 1, expected)
        subgraphs = self._seeds.subgraphs.get(node_type, _NO_NODES)
        return Reached(num_nodes, nodes, subgraphs, self._seeds.num_subgraphs, expected)

    def _by_row(self, pairs: Pairs) -> Pairs:
        """As rows and neighbours, in that order."""
        rows, neighbors = pairs
        if self._walker.inward:
            neighbors, rows = pairs
        order = np.lexsort((neighbors, rows))
        return rows[order], neighbors[order]

    def run(self) -> Sample:
        with self._walker.recycler.in_use():
            return self._run()

    def _run(self) -> Sample:
        walker = self._walker
        steps = []
        for depth in range(walker.depth):
            steps += self._expand(depth)
            for reached in self._reached.values():
                reached.end_hop()
        num_depths = walker.depth
        if self._options.induced:
            steps = self._induce()
            num_depths = 1
        walker.huge_pages.count_reads(sum(len(step.hop) for step in steps))
        walker.peaks = {name: reached.peak for name, reached in self._reached.items()}
        nodes = {name: reached.result() for name, reached in self._reached.items()}
        return Sample(
            walker.by_type,
            walker.inward,
            walker.relations,
            walker.recycler,
            nodes,
            steps,
            num_depths,
            self._seeds.times,
        )

    def _expand(self, depth: int) -> list[Step]:
        steps = []
        for far_type, found in self._draw_all(depth).items():
            for each, far in zip(found, _add_in_order(self._reached[far_type], found)):
                steps.append(Step(depth, each.frontier.node_type, far_type, each.hop, each.frontier.first, far))
        return steps

    def _induce(self) -> list[Step]:
        steps = []
        for far_type, found in self._draw_all(None).items():
            for each in found:
                far = self._reached[far_type].find(each.hop.neighbors, each.subgraphs())
                kept = np.flatnonzero(far >= 0)
                steps.append(Step(0, each.frontier.node_type, far_type, each.hop.take(kept), 0, far[kept]))
        return steps

    def _draw_all(self, depth: int | None) -> dict[str, list[_Found]]:
        """Edges by the type of their neighbours: those of a hop, or without a depth all that the sampled nodes have."""
        found: dict[str, list[_Found]] = {}
        for near_type, sources in self._walker.sources.items():
            reached = self._reached[near_type]
            places = reached.last_hop()
            if depth is None:
                places = range(len(reached))
            if not places and not self._walker.collective:
                continue
            frontier = _Frontier(near_type, places.start, *reached.at(places))
            far_types = []
            hops = []
            for source in sources:
                if isinstance(source, Bundle):
                    hops.append(self._from_bundle(source, frontier, depth))
                    far_types.append(source.routes[0].layout.neighbors.name)
                elif depth is None or source.fanouts[depth]:
                    hops.append(self._from_route(source, frontier, depth))
                    far_types.append(source.layout.neighbors.name)
            if self._options.joint_fanout and depth is not None and hops:
                hops = self._keep_jointly(hops, near_type, depth)
            for far_type, hop in zip(far_types, hops):
                found.setdefault(far_type, []).append(_Found(frontier, hop))
        return found

    def _keep_jointly(self, hops: list[Hop], near_type: str, depth: int) -> list[Hop]:
        walker = self._walker
        k = next(iter(walker.routes.values())).fanouts[depth]
        if k == ALL:
            return hops
        stream = substream(self._rng_seed, JOINT_FANOUTS, depth, walker.store.node_types[near_type].number)
        return keep_jointly(hops, k, self._options, stream)

    def _from_route(self, route: Route, frontier: _Frontier, depth: int | None) -> Hop:
        request = self._request(route, frontier, depth)
        if depth is not None:
            stream = substream(self._rng_seed, HOPS, depth, route.number)
            request = replace(request, streams=np.array([stream]), fanouts=np.array([route.fanouts[depth]]))
        if route.number in self._banned:
            request = replace(request, banned=NodeLists.by_owner(*self._banned[route.number], frontier.nodes))
        return self._walker.hop(route, request)

    def _from_bundle(self, bundle: Bundle, frontier: _Frontier, depth: int | None) -> Hop:
        route = bundle.routes[0]
        rows = bundle.rows(frontier.nodes, depth)
        request = self._request(route, frontier, depth).take(rows.parents)
        if depth is not None:
            streams = substreams(self._rng_seed, HOPS, depth, rows.routes)
            request = replace(request, streams=streams, fanouts=bundle.fanouts[rows.relations, depth])
        if self._banned:
            lists = {number: NodeLists.by_owner(*pairs, frontier.nodes) for number, pairs in self._banned.items()}
            request = replace(request, banned=rows.join_lists(lists))
        return draw_hop(route, rows, request, self._options, self._walker.node_times(route.layout.neighbors.name))

    def _request(self, route: Route, frontier: _Frontier, depth: int | None) -> Request:
        """For all edges that the seeds' times allow. A node's place in the sample is the counter of its draws."""
        counters = np.arange(frontier.first, frontier.first + len(frontier.nodes))
        if frontier.subgraphs is None:
            return Request(frontier.nodes, counters, None, np.array([ALL]))
        far_type = route.layout.neighbors.name
        edge_limits = None
        if route.times is not None:
            edge_limits = self._limits[Scale.of(route.times)].take(frontier.subgraphs)
        node_limits = None
        node_times = self._walker.node_times(far_type)
        if node_times is not None:
            node_limits = self._limits[node_times.scale]
            if searches_by_number(route, node_times):
                if far_type not in self._number_limits:
                    self._number_limits[far_type] = node_times.as_node_numbers(node_limits)
                node_limits = self._number_limits[far_type]
            node_limits = node_limits.take(frontier.subgraphs)
        members = None
        if depth is None:  # a hub may be in every subgraph, so its row must not be read out whole for each
            nodes, subgraphs = self._reached[far_type].by_subgraph()
            assert subgraphs is not None
            members = NodeLists.by_owner(subgraphs, nodes, frontier.subgraphs)
        return Request(frontier.nodes, counters, None, np.array([ALL]), edge_limits, node_limits, members=members)


def _add_in_order(reached: Reached, found: list[_Found]) -> list[Array]:
    """The places of each hop's neighbours. New nodes are numbered route by route, however the routes are bundled."""
    if len(found) == 1:
        return [reached.add(found[0].hop.neighbors, found[0].subgraphs())]
    numbers = [each.hop.routes for each in found if isinstance(each.hop.routes, int)]
    if len(numbers) == len(found):
        places = {}
        for index in np.argsort(numbers).tolist():
            places[index] = reached.add(found[index].hop.neighbors, found[index].subgraphs())
        return [places[index] for index in range(len(found))]

    order = np.concatenate([each.hop.route_numbers() for each in found]).argsort(kind="stable")
    neighbors = np.concatenate([each.hop.neighbors for each in found])[order]
    subgraphs = None
    if found[0].frontier.subgraphs is not None:
        subgraphs = np.concatenate([each.subgraphs() for each in found])[order]
    all_places = np.empty_like(neighbors)
    all_places[order] = reached.add(neighbors, subgraphs)
    return np.split(all_places, starts_of(np.array([len(each.hop) for each in found]))[1:-1])
