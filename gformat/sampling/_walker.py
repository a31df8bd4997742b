"""The sampler behind `NeighborSampler` and the loaders: what it works out once, and its reads of the graph."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gformat._rows.huge_pages import HugePages
from gformat._rows.planning import plan_reads
from gformat._rows.rows import take
from gformat._runtime.allocation import Recycler
from gformat._runtime.arrays import Array, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._bundles import Bundle, make_bundles
from gformat.sampling._hops import Hop, searches_by_number
from gformat.sampling._links import LinkOptions, Links, sample_links
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._requests import Request
from gformat.sampling._reverses import Reverses
from gformat.sampling._routes import Fanouts, Options, Route, make_routes
from gformat.sampling._sample import Sample, SampledRelations
from gformat.sampling._stored_rows import draw_from_file
from gformat.sampling._times import Scale, as_window, finest_unit, join_times
from gformat.sampling._walk import Seeds, Walk

_log = logging.getLogger("gformat")
_SLOW_SCAN_EDGES = 1 << 22


class Walker:
    """It pickles by path. One that reads from other processes overrides `hop`, `node_data` and `whole_column`."""

    collective = False  # whether every hop has to run, even for no nodes, since other processes take part

    def __init__(self, store: Store, fanouts: Fanouts, options: Options) -> None:
        self.store = store
        self.options = options
        self.by_type = store.by_type
        self.inward = options.direction == "in"
        self.disjoint = bool(options.disjoint) or options.time is not None
        self.window = as_window(options.window)
        self.routes = make_routes(store, fanouts, options)
        self.relations = SampledRelations([route.relation for route in self.routes.values()], self.inward)
        self.depth = max((len(route.fanouts) for route in self.routes.values()), default=0)
        self.reverses = Reverses(self.routes)
        self.recycler = Recycler()
        self.peaks: dict[str, int] = {}  # of the latest sample, by node type. They size tables, and change no result.
        self._node_times = self._find_node_times()
        self._time_columns = self._find_time_columns()
        self.scales = list(self._time_columns)
        self.time_unit = finest_unit(scale.unit for scale in self.scales)
        if self.window is not None and self.window.dtype.kind != "m":
            self._require_one_unit("window", "a timedelta")
        if options.joint_fanout:
            self._check_joint()
        columns = self.columns()
        plan_reads(columns)
        self.huge_pages = HugePages(columns)
        self.reverses.check_masks_and_times()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self._fanouts(), self.options)

    def columns(self) -> list[StoredColumn]:
        """All that sampling reads by row."""
        columns = []
        for route in self.routes.values():
            columns += [route.layout.indptr, *route.columns.values()]
            if route.layout.sparse_rows is not None:
                columns.append(route.layout.sparse_rows)
        return columns

    def _fanouts(self) -> Fanouts:
        return {key: route.fanouts for key, route in self.routes.items()}

    def declare_rows_by_edge_time(self) -> None:
        """Before the first sample: each row is sorted by its edges' times and then ids, whatever its layout says."""
        self.options = replace(self.options, rows_by_edge_time=True)
        self.routes = make_routes(self.store, self._fanouts(), self.options)

    def declare_rows_by_node_time(self) -> None:
        """Before the first sample: each row is sorted by its neighbours' times, and then by edge id."""
        self.options = replace(self.options, rows_by_node_time=True)

    def _find_node_times(self) -> dict[str, StoredColumn]:
        name = self.options.time
        if name is None:
            return {}
        columns = {each.name: each.data[name] for each in self.store.node_types.values() if name in each.data}
        for node_type, column in columns.items():
            if column.row_shape:
                raise UsageError(f"times must be one number per node, but those of {node_type!r} are rows")
        return columns

    def _find_time_columns(self) -> dict[Scale, str]:
        """Each scale that the times have, with an owner of such times."""
        columns: dict[str, StoredColumn] = {repr(name): column for name, column in self._node_times.items()}
        columns |= {str(key): route.times for key, route in self.routes.items() if route.times is not None}
        name = self.options.time
        if name is not None and not columns:
            raise UsageError(f"no relation or node type has data named {name!r}; `convert --time` stores times")
        for owner, column in columns.items():
            if column.label_array is not None:
                raise UsageError(f"{name!r} of {owner} holds labels, and no times")
        scales = {Scale.of(column): owner for owner, column in columns.items()}
        if len({scale.unit is None for scale in scales}) > 1:
            _log.warning("only some times are dates, so the others are taken to count alike: %s", _described(scales))
        return scales

    def _require_one_unit(self, what: str, instead: str) -> None:
        """A plain number counts the unit of the stored times, which must then be one."""
        if len({scale.unit for scale in self.scales} - {None}) > 1:
            raise UsageError(
                f"{what} cannot be plain numbers, since the graph's times have several units: "
                f"{_described(self._time_columns)}; give {instead}"
            )

    def _check_joint(self) -> None:
        """Edges that compete for one fanout must be comparable."""
        scales: set[Scale | None] = set()
        for key, route in self.routes.items():
            if self.options.weighted and route.weights is None:
                raise UsageError(
                    f"with `joint_fanout` and `weighted`, every relation needs the weights, but {key} lacks them"
                )
            if route.times is not None:
                scales.add(Scale.of(route.times))
            elif route.neighbor_times is not None:
                scales.add(Scale.of(route.neighbor_times))
            else:
                scales.add(None)
        if self.options.latest and (len(scales) > 1 or None in scales):
            raise UsageError("with `joint_fanout` and `latest`, every relation needs times, and all in one unit")

    @cached_property
    def sources(self) -> dict[str, list[Route | Bundle]]:
        """What a hop draws from, by the type of the nodes that it expands."""
        self._warn_of_scans()
        bundles = []
        if not self.collective and self.store.parts.present.all():
            bundles = make_bundles(self.routes.values())
        bundled = {route.number for bundle in bundles for route in bundle.routes}
        sources: dict[str, list[Route | Bundle]] = {}
        for route in self.routes.values():
            if route.number not in bundled:
                sources.setdefault(route.layout.rows.name, []).append(route)
        for bundle in bundles:
            sources.setdefault(bundle.routes[0].layout.rows.name, []).append(bundle)
        return sources

    def _warn_of_scans(self) -> None:
        """In a graph with hubs, a scan of each row takes a hundred times as long as a search."""
        for key, route in self.routes.items():
            option = self._order_to_search(route)
            if option is not None and route.layout.num_edges >= _SLOW_SCAN_EDGES:
                _log.warning(
                    "sampling %s by %r scans whole rows; times named 'time' are searched in a file written with %s",
                    key,
                    self.options.time,
                    option,
                )
                return

    def _order_to_search(self, route: Route) -> str | None:
        """The option of `convert` that would spare a relation its scans."""
        if route.times is not None:
            return None if route.times_ascend else "--row-order time"
        if not self.options.latest or self.options.rows_by_node_time:
            return None
        node_times = self.node_times(route.layout.neighbors.name)
        if node_times is None or searches_by_number(route, node_times):
            return None
        return "--reorder time"

    def sample_nodes(self, nodes: Mapping[str, Array], times: Mapping[str, Array], rng_seed: int) -> Sample:
        """For checked seeds by type. `times` come from `as_times`; a type that it lacks has its nodes' own times."""
        starts = starts_of(np.array([len(each) for each in nodes.values()], np.int64)).tolist()
        subgraphs = {name: np.arange(start, stop) for name, start, stop in zip(nodes, starts, starts[1:])}
        seed_times = None
        if times or self.options.time is not None:
            seed_times = join_times([self._times_of(name, each, times.get(name)) for name, each in nodes.items()])
        self.check_times(seed_times)
        return Walk(self, Seeds(nodes, subgraphs, starts[-1], seed_times), rng_seed).run()

    def _times_of(self, node_type: str, nodes: Array, given: Array | None) -> Array:
        if given is not None:
            return given
        node_times = self.node_times(node_type)
        if node_times is None:
            raise UsageError(f"give the seeds' `times`: the nodes of {node_type!r} have no {self.options.time!r}")
        return node_times.of(nodes)

    def sample_links(
        self, links: Links, options: LinkOptions, rng_seed: int, hard_negatives: Array | None = None
    ) -> Sample:
        return sample_links(self, links, options, rng_seed, hard_negatives)

    def check_times(self, times: Array | None) -> None:
        """Those of the seeds or links."""
        if (times is None) != (self.options.time is None):
            raise UsageError("give both the sampler's `time` and the seeds' `times`, or neither")
        if times is not None and len(times) and times.dtype.kind != "M":
            self._require_one_unit("times", "dates")

    def node_times(self, node_type: str) -> NodeTimes | None:
        column = self._node_times.get(node_type)
        if column is None:
            return None
        key = (column.key, "node times")
        return column.parts.kept(key, lambda: NodeTimes(Scale.of(column), self.whole_column(column)))

    def whole_column(self, column: StoredColumn) -> Array:
        """Every node's value: a view where the file has them in one piece."""
        if len(column.starts) == 2:
            return column.whole(0)
        return column.read(0, len(column))

    def node_data(self, node_type: str, name: str, nodes: Array, allocate: Callable[..., Array] | None = None) -> Array:
        """The rows of some checked nodes, in an array from `allocate`, which is like `np.empty`."""
        return take(self.store.node_types[node_type].data[name], nodes, allocate or self.recycler.empty)

    def hop(self, route: Route, request: Request) -> Hop:
        """Draws from the rows in this process's file."""
        node_times = self.node_times(route.layout.neighbors.name)
        return draw_from_file(route, request, self.options, node_times)


def _described(scales: Mapping[Scale, str]) -> str:
    return ", ".join(f"{owner} has {scale.unit or 'plain numbers'}" for scale, owner in scales.items())
