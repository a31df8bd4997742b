"""Multi-hop neighbour sampling."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import one_of, whole_number
from gformat._arrays import Array, as_array, as_numbers, as_selection
from gformat._container.allocation import Recycler
from gformat._draws.edges import MAX_FANOUT, BadWeightError, Bans, TimeLimits, as_seed, draw_edges, substream
from gformat._draws.tables import OrderedSet
from gformat._graph.graph import Graph, as_graph
from gformat._graph.layouts import Layout
from gformat._graph.relations import RelationKey
from gformat._graph.views import store_of
from gformat._rows.planning import plan_reads
from gformat._rows.rows import locate, take
from gformat._store.columns import StoredColumn
from gformat.errors import InputError, UsageError
from gformat.sampling._batch import Batch, Hop, SampledEdges
from gformat.sampling._frontier import Reached
from gformat.sampling._links import Pairs, draw_negatives, excluded_pairs
from gformat.sampling._times import time_limits

_EMPTY = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Request:
    """One hop for some nodes. `counters` seed their draws; `earliest` and `latest` limit their edges' times."""

    nodes: Array
    counters: Array
    earliest: Array | None = None
    latest: Array | None = None


@dataclass(frozen=True)
class Route:
    """A relation, and how it is sampled."""

    layout: Layout
    fanouts: list[int]
    weights: StoredColumn | None
    times: StoredColumn | None


class NeighborSampler:
    """Samples some hops outward from seeds. Each hop expands the nodes that the one before it found.

    fanouts: the edges to draw per node at each hop, with -1 for all; or such a list for each relation to follow.
    direction: follow "in" edges, which needs CSC, or "out" edges, which needs CSR.
    weighted: draw in proportion to the weights, or to the edge data of that name.
    disjoint: give each seed a subgraph of its own.
    induced: return all edges among the sampled nodes, and not only those drawn.
    time: the name of the edges' times. No edge is then later than its seed's time, or more than `window` before it;
        `latest` takes the latest edges in place of random ones. Subgraphs are then disjoint.

    A sample depends on the graph, the seeds and `rng_seed` alone. Threads may share a sampler, and it pickles by path.
    """

    _collective = False  # whether every hop has to run, even for no nodes, since other processes take part

    def __init__(
        self,
        graph: Any,
        fanouts: Sequence[int] | Mapping[RelationKey, Sequence[int]],
        *,
        direction: str = "in",
        weighted: bool | str = False,
        replace: bool = False,
        disjoint: bool = False,
        induced: bool = False,
        time: str | None = None,
        window: Any = None,
        latest: bool = False,
    ) -> None:
        self.graph: Graph = as_graph(graph)
        self._options = {
            "direction": direction,
            "weighted": weighted,
            "replace": replace,
            "disjoint": disjoint,
            "induced": induced,
            "time": time,
            "window": window,
            "latest": latest,
        }
        if time is None and (latest or window is not None):
            raise UsageError("`latest` and `window` need `time`, the name of the edges' times")
        if latest and (weighted or replace):
            raise UsageError("`latest` draws nothing at random, so it goes with neither `weighted` nor `replace`")
        self._inward = one_of("direction", direction, ("in", "out")) == "in"
        self._replace, self._induced, self._window, self._latest = replace, induced, window, latest
        self._temporal, self._disjoint = time is not None, disjoint or time is not None
        self._by_type, self._recycler = self.graph._by_type, Recycler()
        given = fanouts if isinstance(fanouts, Mapping) else dict.fromkeys(self.graph.relations, fanouts)
        lists = {self.graph._named_relation(key).key: _checked(each) for key, each in given.items()}
        if len(depths := {len(each) for each in lists.values()}) > 1:
            raise UsageError(f"all relations need the same number of hops, but they have {sorted(depths)}")
        self._depth = max(depths, default=0)
        self._routes = {
            key: self._route(key, lists[key], weighted, time) for key in self.graph.relations if key in lists
        }
        if self._temporal and not any(route.times is not None for route in self._routes.values()):
            raise UsageError(f"no relation has edge data named {time!r}; `convert --time` stores times")
        if weighted and not any(route.weights is not None for route in self._routes.values()):
            raise UsageError(f"no relation has {'weights' if weighted is True else f'edge data named {weighted!r}'}")
        plan_reads(
            column
            for route in self._routes.values()
            for column in (
                route.layout._indptr,
                route.layout._indices,
                route.layout._edge_ids,
                route.weights,
                route.times,
            )
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fanouts = {key: route.fanouts for key, route in self._routes.items()}
        return partial(NeighborSampler, **self._options), (self.graph, fanouts)

    def _route(self, key: RelationKey, fanouts: list[int], weighted: bool | str, time: str | None) -> Route:
        """A relation that lacks the weights or times is sampled without them."""
        layout = self.graph[key]._layout(
            "csc" if self._inward else "csr", f"sampling {'in' if self._inward else 'out'}-edges"
        )
        weights = layout._data.get(weighted) if isinstance(weighted, str) else layout._weights if weighted else None
        times = None if time is None else layout._data.get(time)
        if times is None and time in layout._neighbors._data:
            raise UsageError(
                f"{key} has no {time!r}, and the nodes that it leads to have; times on nodes are not supported, "
                "so store them as its edge data"
            )
        if any(column is not None and column.row_shape for column in (weights, times)):
            raise UsageError(f"weights and times must be one number per edge, but those of {key} are rows")
        return Route(layout, fanouts, weights, times)

    def sample(self, seeds: Any, rng_seed: int | None = None, *, times: Any = None) -> Batch:
        """`seeds` are node numbers or a mask, or with several node types a mapping by type; `times` likewise."""
        given = self._by_node_type(seeds, "seeds")
        nodes = {name: as_selection(each, self.graph[name].num_nodes).ravel() for name, each in given.items()}
        sizes = np.cumsum([0, *map(len, nodes.values())])
        subgraphs = {name: np.arange(start, stop) for name, start, stop in zip(nodes, sizes, sizes[1:])}
        if times is not None:
            by_type = self._by_node_type(times, "times")
            times = np.concatenate(
                [_per_seed(by_type.get(name), len(each)) for name, each in nodes.items()] or [_EMPTY]
            )
        return self._sample(nodes, subgraphs, int(sizes[-1]), times, as_seed(rng_seed), {})

    def _by_node_type(self, value: Any, name: str) -> Mapping[str, Any]:
        if not isinstance(value, Mapping) and len(self.graph.node_types) > 1:
            raise UsageError(
                f"the graph has several node types, so give {name} by type, as in {{{self.graph.node_types[0]!r}: ...}}"
            )
        return value if isinstance(value, Mapping) else {self.graph.node_types[0]: value}

    def sample_links(
        self,
        src: Any,
        dst: Any,
        rng_seed: int | None = None,
        *,
        relation: RelationKey | str | None = None,
        negatives: float = 0,
        triplets: bool = False,
        check_negatives: bool = False,
        exclude: bool | Sequence[RelationKey] = False,
        times: Any = None,
    ) -> Batch:
        """Samples around both ends of some links, and of `negatives` random ones for each.

        triplets: negative j * n + i keeps the source of link i, of n. Otherwise both of a negative's ends are random.
        check_negatives: draw again where a negative is a real edge.
        exclude: leave out every edge between a link's ends, in its relation and in `rev_<name>` or the relations
            listed, whichever way it runs.
        """
        seed, links = as_seed(rng_seed), self.graph._named_relation(relation)
        src, dst = as_numbers(src, links._src.num_nodes).ravel(), as_numbers(dst, links._dst.num_nodes).ravel()
        if len(src) != len(dst):
            raise UsageError(f"there are {len(src)} sources for {len(dst)} destinations")
        if not 0 <= negatives <= 1 << 20 or (triplets and negatives != int(negatives)):
            raise UsageError(f"negatives must be a number from 0, and a whole one for triplets, but is {negatives!r}")
        count = math.ceil(negatives * len(src))
        extra = draw_negatives(links, seed, count, np.resize(src, count) if triplets else None, check_negatives)
        ends = [np.concatenate(pair) for pair in zip((src, dst), extra)]
        owners = np.arange(len(ends[0])) % max(len(src), 1) if triplets else np.arange(len(ends[0]))
        num_subgraphs = len(src) if triplets else len(owners)
        times = None if times is None else np.resize(_per_seed(times, len(src)), num_subgraphs)
        sets = {name: OrderedSet() for name in links.key[::2]}
        base = max(links._src.num_nodes, links._dst.num_nodes, 1)
        places = [
            sets[name].insert(nodes + self._disjoint * base * owners) for name, nodes in zip(links.key[::2], ends)
        ]
        seeds, subgraphs = (
            {name: part(each.keys(), base) for name, each in sets.items()} for part in (np.mod, np.floor_divide)
        )
        named = [exclude] if isinstance(exclude, str) else exclude if isinstance(exclude, Iterable) else []
        listed = [self.graph._named_relation(key).key for key in named]
        banned = excluded_pairs(links.key, (src, dst), self._routes, listed) if exclude else {}
        batch = self._sample(seeds, subgraphs, num_subgraphs, times, seed, banned)
        batch.link_src, batch.link_dst = places
        batch.link_labels = (np.arange(len(owners)) < len(src)).astype(np.float32)
        return batch

    def _sample(
        self,
        seeds: Mapping[str, Array],
        subgraphs: Mapping[str, Array],
        num_subgraphs: int,
        times: Array | None,
        seed: int,
        banned: Mapping[RelationKey, Pairs],
    ) -> Batch:
        if (times is not None) != self._temporal:
            raise UsageError("give both the sampler's `time` and the seeds' `times`, or neither")
        reached = {
            name: Reached(
                self.graph[name].num_nodes,
                seeds.get(name, _EMPTY),
                subgraphs.get(name, _EMPTY) if self._disjoint else None,
                num_subgraphs if self._disjoint else 1,
            )
            for name in self.graph.node_types
        }
        walks = [_Walk(self, route, reached, times, banned.get(key)) for key, route in self._routes.items()]
        for depth in range(self._depth):
            for number, walk in enumerate(walks):
                walk.expand(walk.route.fanouts[depth], substream(seed, 0, depth, number))
            for nodes in reached.values():
                nodes.end_hop()
        for walk in walks if self._induced else ():
            walk.induce()
        edges = {key: walk.result() for key, walk in zip(self._routes, walks)}
        return Batch({name: nodes.result() for name, nodes in reached.items()}, edges, self._by_type)

    def _node_data(self, node_type: str, name: str, nodes: Array) -> Array:
        return take(self.graph[node_type]._data[name], nodes, self._recycler.empty)

    def _hop(self, route: Route, request: Request, fanout: int, stream: int | None, banned: Pairs | None) -> Hop:
        """Draws from the rows in this process's file. Without a stream, it takes every edge that is allowed."""
        layout = route.layout
        rows, limits, bans = locate(store_of(layout), request.nodes), None, None
        if route.times is not None and request.earliest is not None and request.latest is not None:
            ordered = layout._row_order == "time" and route.times.header.name == "time"
            limits = TimeLimits(rows.pin(route.times), request.earliest, request.latest, ordered, self._latest)
        if banned is not None:
            starts, stops = (banned[0].searchsorted(rows.nodes, side) for side in ("left", "right"))
            bans = Bans(rows.pin(layout._indices), starts, stops, banned[1])
        weights = None if route.weights is None or stream is None else rows.pin(route.weights)
        try:
            parents, picks = draw_edges(
                stream or 0, request.counters, rows.degrees, fanout, self._replace, weights, limits, bans
            )
        except BadWeightError as error:
            raise InputError(f"{layout._parts.name}: at node {rows.nodes[int(error.row)]}, {error}") from None
        return Hop(parents, rows.neighbors(parents, picks), rows.edge_ids(parents, picks), rows, picks)


class _Walk:
    """One relation's share of one sample."""

    def __init__(
        self,
        sampler: NeighborSampler,
        route: Route,
        reached: Mapping[str, Reached],
        times: Array | None,
        banned: Pairs | None,
    ) -> None:
        self.sampler, self.route = sampler, route
        self.near, self.far = reached[route.layout._rows.name], reached[route.layout._neighbors.name]
        self.limits = None if route.times is None else time_limits(route.times, times, sampler._window)
        self.banned = None
        if banned is not None:
            neighbors, rows = banned if sampler._inward else banned[::-1]
            order = np.lexsort((neighbors, rows))
            self.banned = rows[order], neighbors[order]
        # Each hop, with the place of the first node expanded, and the neighbours' places.
        self.hops: list[tuple[Hop, int, Array]] = []
        self.counts: list[int] = []

    def _draw(self, places: range, fanout: int, stream: int | None) -> tuple[Hop, Array | None]:
        nodes, subgraphs = self.near.between(places.start, places.stop)
        limits = () if self.limits is None else [limit[subgraphs] for limit in self.limits]
        request = Request(nodes, np.arange(places.start, places.stop), *limits)
        hop = self.sampler._hop(self.route, request, fanout, stream, self.banned)
        return hop, None if subgraphs is None else subgraphs[hop.parents]

    def expand(self, fanout: int, stream: int) -> None:
        places, count = self.near.last_hop(), 0
        if fanout and (places or self.sampler._collective):
            hop, subgraphs = self._draw(places, fanout, stream)
            self.hops.append((hop, places.start, self.far.add(hop.neighbors, subgraphs)))
            count = len(hop.parents)
        self.counts.append(count)

    def induce(self) -> None:
        hop, subgraphs = self._draw(range(len(self.near)), -1, None)
        places = self.far.find(hop.neighbors, subgraphs)
        kept = np.flatnonzero(places >= 0)
        self.hops, self.counts = [(hop.take(kept), 0, places[kept])], [len(kept)]

    def result(self) -> SampledEdges:
        ends, done = np.empty((2, sum(self.counts)), np.int64), 0
        far, near = ends if self.sampler._inward else ends[::-1]
        for hop, first, places in self.hops:
            np.add(hop.parents, first, out=near[done : done + len(places)])
            far[done : done + len(places)] = places
            done += len(places)
        return SampledEdges(self.route.layout, ends, [hop for hop, _, _ in self.hops], self.counts)


def _checked(fanouts: Any) -> list[int]:
    if np.ndim(fanouts) != 1:
        raise UsageError(f"fanouts must be a list with a number for each hop, such as [15, 10], but are {fanouts!r}")
    return [
        whole_number("a fanout", fanout, -1, MAX_FANOUT)
        for fanout in (fanouts.tolist() if hasattr(fanouts, "tolist") else fanouts)
    ]


def _per_seed(times: Any, count: int) -> Array:
    array = as_array(times)
    if times is None or array.shape not in ((), (count,)):
        raise UsageError(f"times needs one time, or one for each of the {count} seeds, but has the shape {array.shape}")
    return np.broadcast_to(array, count)


def induced_subgraph(graph: Any, nodes: Any) -> Batch:
    """All edges among some nodes, which with several node types are a mapping by type. It reads only their rows."""
    opened = as_graph(graph)
    direction = "in" if all("csc" in opened[key].layouts for key in opened.relations) else "out"
    return NeighborSampler(opened, [], direction=direction, induced=True).sample(nodes, 0)
