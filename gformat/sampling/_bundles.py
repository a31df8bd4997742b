"""Many small relations as one, so that a hop costs what its nodes have and not a search in each relation.

A file can only say which rows a relation has. A bundle also says which relations a node has. It is a copy, in memory,
of the columns that drawing reads. A *run* is the edges of one node in one relation: a row that is not empty. A run
gives the same draws as that row in the file, so bundling changes no sample.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash

from gformat._draws.edges import point_into
from gformat._rows.source import Picks, RowPointers
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._runtime.limits import free_bytes
from gformat._store.joined import joined_row_nodes, read_joined
from gformat._store.layouts import LayoutStore
from gformat._tasks.ordering import stable_order
from gformat.sampling._hops import Hop
from gformat.sampling._routes import Role, Route

_FEWEST_RELATIONS = 8
_MOST_EDGES = 1 << 22  # of one relation: a larger one has enough to give for a pass of its own
_SHARE_OF_MEMORY = 1 / 8
_RUN_BYTES = 64  # while a bundle is made


@dataclass(frozen=True)
class _Copy:
    """The relations' edges one after another, and their runs in the order of node and relation."""

    columns: Mapping[Role, Array]
    offsets: Array  # where each relation's edges start
    nodes: Array
    relations: Array  # counted within the bundle
    starts: Array
    degrees: Array
    first_runs: Array | None  # of each node, where they are not many more than the runs

    def runs_of(self, nodes: Array) -> tuple[Array, Array]:
        """Where the runs of each node start and stop."""
        if self.first_runs is None:
            return self.nodes.searchsorted(nodes, "left"), self.nodes.searchsorted(nodes, "right")
        return self.first_runs[nodes], self.first_runs[nodes + 1]


class Bundle:
    """Routes that have the same node types, and columns of the same kinds."""

    def __init__(self, routes: list[Route]) -> None:
        self.routes = routes
        self.far_type = routes[0].far_type
        self.numbers = np.array([route.number for route in routes])
        self.fanouts = np.array([route.fanouts for route in routes], np.int64)
        # Samplers share the copy under this key, which is short since each hop looks it up.
        columns = tuple(column.key for column in routes[0].columns.values())
        relations = np.array([route.relation.number for route in routes])
        self._key = ("bundle", _kind(routes[0]), columns, xxhash.xxh3_128_digest(relations.data))

    def rows(self, of_nodes: Array, depth: int | None) -> tuple[BundledRows, Array]:
        """From a `ROW` for each node: its runs, but for those whose fanout at that depth is 0, and a `ROW` for each."""
        nodes = of_nodes["node"]
        copy = self.routes[0].layout.parts.kept(self._key, partial(_copy, self.routes))
        firsts, stops = copy.runs_of(nodes)
        counts = stops - firsts
        runs = expand_ranges(firsts, counts)
        parents = np.repeat(np.arange(len(nodes)), counts)
        relations = copy.relations[runs]
        order = relations.argsort(kind="stable")
        if depth is not None and not self.fanouts[:, depth].all():
            order = order[self.fanouts[relations[order], depth] != 0]
        runs = runs[order]
        relations = relations[order]
        parents = parents[order]
        routes = self.numbers[relations]
        rows = of_nodes.take(parents)
        rows["route"] = routes
        if depth is not None:
            rows["fanout"] = self.fanouts[relations, depth]
        return BundledRows(copy, parents, relations, routes, copy.starts[runs], copy.degrees[runs]), rows


@dataclass(frozen=True)
class BundledRows:
    """Some runs, in the order of their relations and then their parents. See `EdgeRows`."""

    copy: _Copy
    parents: Array
    relations: Array  # counted within the bundle
    routes: Array
    starts: Array
    degrees: Array

    def pointers(self, role: Role) -> RowPointers:
        return point_into(self.copy.columns[role], self.starts)

    def values(self, role: Role, picks: Picks) -> Array:
        return self.copy.columns[role][self.starts[picks.rows] + picks.offsets]

    def hop(self, picks: Picks) -> Hop:
        columns = self.copy.columns
        copied = self.starts[picks.rows] + picks.offsets
        neighbors = columns["neighbors"][copied].astype(np.int64, copy=False)
        edge_ids = None
        if "edge_ids" in columns:
            edge_ids = columns["edge_ids"][copied].astype(np.int64, copy=False)
        positions = copied - self.copy.offsets[self.relations[picks.rows]]
        return Hop(self.routes[picks.rows], self.parents[picks.rows], neighbors, edge_ids, positions)


def make_bundles(routes: Iterable[Route]) -> list[Bundle]:
    """Bundles the smallest relations, within a share of the free memory and any size that was given for the cache."""
    small = [route for route in routes if route.is_followed and route.layout.num_edges <= _MOST_EDGES]
    if len(small) < _FEWEST_RELATIONS:
        return []
    room = free_bytes() * _SHARE_OF_MEMORY
    budget = small[0].layout.parts.options.cache
    if budget is not None:
        room = min(room, budget)
    groups: dict[Hashable, list[Route]] = {}
    for route in sorted(small, key=lambda route: route.layout.num_edges):
        columns = route.columns.values()
        room -= route.layout.num_edges * (_RUN_BYTES + sum(column.dtype.itemsize for column in columns))
        if room < 0:
            break
        if all(column.is_at_hand for column in columns):
            groups.setdefault(_kind(route), []).append(route)
    large_enough = [group for group in groups.values() if len(group) >= _FEWEST_RELATIONS]
    return [Bundle(sorted(group, key=lambda route: route.number)) for group in large_enough]


def _kind(route: Route) -> Hashable:
    """All that drawing takes from a route."""
    layout = route.layout
    columns = tuple((role, column.dtype, column.time_unit) for role, column in route.columns.items())
    return layout.rows.name, layout.neighbors.name, layout.row_order, columns


def _check_numbers(layouts: list[LayoutStore], offsets: Array, columns: Mapping[Role, Array]) -> None:
    limits = {"I2": (columns["neighbors"], [layouts[0].neighbors.num_nodes] * len(layouts))}
    if "edge_ids" in columns:
        limits["I3"] = columns["edge_ids"], [layout.num_edge_ids for layout in layouts]
    for rule, (numbers, counts) in limits.items():
        is_bad = (numbers < 0) | (numbers >= np.repeat(counts, np.diff(offsets)))
        if is_bad.any():
            raise layouts[offsets.searchsorted(is_bad.argmax(), "right") - 1].damaged(rule)


def _copy(routes: list[Route]) -> _Copy:
    offsets = starts_of(np.array([route.layout.num_edges for route in routes]))
    layouts = [route.layout for route in routes]
    columns = {role: read_joined([route.columns[role] for route in routes]) for role in routes[0].columns}
    _check_numbers(layouts, offsets, columns)
    nodes = joined_row_nodes(layouts)

    starts_run = np.ones(len(nodes) + 1, bool)  # with one more for the end
    starts_run[1:-1] = nodes[1:] != nodes[:-1]
    starts_run[offsets] = True
    bounds = np.flatnonzero(starts_run)
    order = stable_order(nodes[bounds[:-1]])
    starts = bounds[order]
    relations = offsets.searchsorted(starts, "right") - 1
    narrow = np.min_scalar_type(len(routes))  # NumPy sorts 8 or 16 bits by radix, in linear time
    run_nodes = nodes[starts]
    num_nodes = routes[0].layout.rows.num_nodes
    first_runs = None
    if num_nodes <= 2 * len(run_nodes):
        first_runs = starts_of(np.bincount(run_nodes, minlength=num_nodes))
    return _Copy(columns, offsets, run_nodes, relations.astype(narrow), starts, np.diff(bounds)[order], first_runs)
