"""All that multi-hop sampling works out before its first sample."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._rows.huge_pages import HugePages
from gformat._rows.planning import plan_reads
from gformat._runtime.allocation import Recycler, without_collecting
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._bundles import Bundle, make_bundles
from gformat.sampling._hop_kernels import EDGE_IDS, NEIGHBORS, PARENTS, POSITIONS
from gformat.sampling._mapped_hops import MappedRoutes
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._options import Fanouts, SamplerOptions
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._reverses import check_masks_and_times, leaking_links
from gformat.sampling._routes import Route, fanouts_by_relation, layout_for
from gformat.sampling._sample import Relations
from gformat.sampling._time_order import routes_to_copy
from gformat.sampling._times import Scale, as_window, finest_unit
from gformat.sampling._workspace import Workspaces

_log = logging.getLogger("gformat")
_SLOW_SCAN_EDGES = 1 << 22


class Sources(NamedTuple):
    """What a hop draws from."""

    alone: list[Route]
    together: dict[str, list[Route | Bundle]]  # bundles, and routes with a joint fanout, by the type that they expand


class HopPlan:
    """The routes of a sampler, and which of them each hop takes. Threads may share it, and it pickles by path.

    sorted_by_time: see `Route`.
    reads_edge_data: whether anyone will read edge data for the samples, if the graph has some.
    reuse_draws: the samples for which a node keeps its draws. Their random seeds must then count up by one.
    """

    @without_collecting()
    def __init__(
        self,
        store: Store,
        fanouts: Fanouts,
        options: SamplerOptions,
        reader: Reader,
        sorted_by_time: bool = False,
        reads_edge_data: bool = True,
        reuse_draws: int = 1,
    ) -> None:
        self.store = store
        self.fanouts = fanouts_by_relation(store, fanouts)
        self.options = options
        self.reader = reader
        self._arguments = store, self.fanouts, options, reader, sorted_by_time, reads_edge_data, reuse_draws
        self.reuse_draws = reuse_draws
        self.inward = options.direction == "in"
        self.disjoint = bool(options.disjoint) or options.time is not None
        # Ranks would have to agree on how many samples, and a joint fanout draws from one sample's stream.
        self.takes_several = not reader.is_collective and not options.joint_fanout
        self.window = as_window(options.window)
        self.depth = max(map(len, self.fanouts.values()), default=0)
        layouts = {key: layout_for(store.relations[key], options.direction) for key in self.fanouts}
        self.relations = Relations(layouts)
        if reader.is_collective:
            reader.require_alike(self._outline(), "another graph, or other fanouts or options,")

        time_columns = self._time_columns()
        self._owners_of_scales = {Scale.of(column): owner for owner, column in time_columns.items()}
        self.scales = list(self._owners_of_scales)
        self.time_unit = finest_unit(scale.unit for scale in self.scales)
        self.node_times: dict[str, NodeTimes] = {
            owner: reader.whole(column, "node times", partial(NodeTimes, Scale.of(column)))
            for owner, column in time_columns.items()
            if isinstance(owner, str)
        }

        has_edge_data = any(layout.data or layout.weights is not None for layout in layouts.values())
        self.keeps_positions = reads_edge_data and has_edge_data
        self.routes = [
            Route(number, store.relations[key], each, options, self.node_times, sorted_by_time, self.keeps_positions)
            for number, (key, each) in enumerate(self.fanouts.items())
        ]
        self._check_options()

        self.bundles: list[Bundle] = []
        has_all_rows = not reader.is_collective and store.parts.present.all()
        if has_all_rows:
            self.bundles = make_bundles(self.routes)
        bundled = {route.number for bundle in self.bundles for route in bundle.routes}
        self._unbundled = [route for route in self.routes if route.number not in bundled]
        self.columns = self._columns()
        plan_reads(self.columns)
        check_masks_and_times(store, self.routes)
        self._copied = routes_to_copy(self._unbundled) if has_all_rows and not options.joint_fanout else set()
        self._warn_of_scans()
        self._mapped = MappedRoutes(self._copied, reader.is_collective, None)
        self.hops = [self._sources(depth) for depth in range(self.depth)]
        self.all_sources = self._sources(None)
        self.joint_fanouts = next(filter(any, self.fanouts.values()), [0] * self.depth)

        self.huge_pages = HugePages(self.columns)
        self.recycler = Recycler()
        self.allocate: Allocate = self.recycler.empty  # for the arrays of a sample
        self.workspaces = Workspaces({name: node_type.num_nodes for name, node_type in store.node_types.items()})
        fields = [NEIGHBORS, PARENTS] if self.inward else [PARENTS, NEIGHBORS]
        fields += [EDGE_IDS] * bool(self.relations.with_ids) + [POSITIONS] * self.keeps_positions
        self.edge_fields = np.array(fields)  # the rows of a workspace's table of edges that a sample keeps
        self._leaking: dict[RelationKey, list[RelationKey]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return HopPlan, self._arguments

    def mapped_routes(self) -> MappedRoutes:
        """They stand until the graph's plan of what is mapped changes, as it may when another loader is made."""
        answers = self.store.parts.plan.mapped
        if self._mapped.answers is not answers:
            self._mapped = MappedRoutes(self._copied, self.reader.is_collective, answers)
        return self._mapped

    def edge_arrays(self, fields: Array, count: int) -> tuple[Array, Array | None, Array | None]:
        """The endpoints, ids and positions of so many edges, whose `edge_fields` lie one after another."""
        ids = fields[2 * count : 3 * count] if self.relations.with_ids else None
        positions = fields[len(fields) - count :] if self.keeps_positions else None
        return fields[: 2 * count], ids, positions

    def _outline(self) -> list[object]:
        """What ranks must have alike to sample together."""
        outline: list[object] = [self.options, self.fanouts]
        outline += [(layout.num_edges, list(layout.data)) for layout in self.relations.layouts.values()]
        outline += [(each.bounds.tolist(), list(each.data)) for each in self.store.node_types.values()]
        return outline

    def _time_columns(self) -> dict[str | RelationKey, StoredColumn]:
        """By node type or relation."""
        name = self.options.time
        if name is None:
            return {}
        owners: Mapping[Any, Any] = {**self.store.node_types, **self.relations.layouts}
        columns = {key: owner.data[name] for key, owner in owners.items() if name in owner.data}
        if not columns:
            raise UsageError(f"no relation or node type has data named {name!r}; `convert --time` stores times")
        for key in owners.keys() - columns.keys():
            if name == "time" and "time_" in owners[key].data:  # as `convert` stores it, where it is not declared
                raise UsageError(
                    f"the table {key!r} has a column `time` that its manifest does not declare, so its later rows "
                    'would be sampled; give the table `time = "time"`, or put that column in its `exclude_columns`'
                )
        for owner, column in columns.items():
            if column.category_array is not None:
                raise UsageError(f"{name!r} of {owner!r} holds categories, and no times")
            if column.row_shape:
                raise UsageError(f"times must be one number per node or edge, but those of {owner!r} are rows")
        return columns

    def _check_options(self) -> None:
        options = self.options
        if options.weighted and not any("weights" in route.columns for route in self.routes):
            if isinstance(options.weighted, str):
                raise UsageError(f"no relation has edge data named {options.weighted!r}")
            raise UsageError("no relation has weights")
        if options.edge_mask is not None and not any("mask" in route.columns for route in self.routes):
            raise UsageError(f"no relation has edge data named {options.edge_mask!r}, which edge_mask names")
        if len({scale.unit is None for scale in self.scales}) > 1:
            raise UsageError(f"only some times are dates, so they cannot be compared: {self._units()}; store all alike")
        if self.window is not None and self.window.dtype.kind != "m":
            self._require_one_unit("window", "a timedelta")
        if self.reuse_draws > 1 and self.disjoint:
            raise UsageError("reuse_draws goes with neither disjoint subgraphs nor times, where each draws for itself")
        if options.joint_fanout:
            _check_joint([route for route in self.routes if any(route.fanouts)], options)

    def check_times(self, times: Array | None) -> None:
        """Those of the seeds or links."""
        if (times is None) != (self.options.time is None):
            raise UsageError("give both the sampler's `time` and the seeds' `times`, or neither")
        if times is not None and len(times) and times.dtype.kind != "M":
            self._require_one_unit("times", "dates")

    def _require_one_unit(self, what: str, instead: str) -> None:
        """A plain number counts the unit of the stored times, which must then be one."""
        if len({scale.unit for scale in self.scales} - {None}) > 1:
            raise UsageError(
                f"{what} cannot be plain numbers, since the graph's times have several units: {self._units()}; "
                f"give {instead}"
            )

    def _units(self) -> str:
        owners = self._owners_of_scales
        return ", ".join(f"{owner!r} has {scale.unit or 'plain numbers'}" for scale, owner in owners.items())

    def _columns(self) -> list[StoredColumn]:
        """All that sampling reads by row. A bundle reads its columns whole."""
        columns = []
        for route in self._unbundled:
            if route.is_followed:
                columns += [route.layout.indptr, *route.columns.values()]
            if route.is_followed and route.layout.sparse_rows is not None:
                columns.append(route.layout.sparse_rows)
        return columns

    def _warn_of_scans(self) -> None:
        """In a graph with hubs, a scan of each row takes a hundred times as long as a search."""
        for route in self.routes:
            option = _order_to_search(route)
            if option is not None and route.number not in self._copied and route.layout.num_edges >= _SLOW_SCAN_EDGES:
                _log.warning(
                    "sampling %s by %r scans whole rows; times named 'time' are searched in a file written with %s",
                    route.relation.key,
                    self.options.time,
                    option,
                )
                return

    def _sources(self, depth: int | None) -> Sources:
        """Those of one hop, or without a depth all."""
        sources = Sources([], {})
        for route in self._unbundled:
            if depth is not None and not route.fanouts[depth]:
                continue
            if self.options.joint_fanout and depth is not None:
                sources.together.setdefault(route.near_type, []).append(route)
            else:
                sources.alone.append(route)
        for bundle in self.bundles:
            sources.together.setdefault(bundle.routes[0].near_type, []).append(bundle)
        return sources

    def leaking_links(self, key: RelationKey) -> list[RelationKey]:
        """See `_reverses.leaking_links`. It searches, and warns, once for each relation."""
        if key not in self._leaking:
            self._leaking[key] = leaking_links(self.store, key, self.fanouts)
        return self._leaking[key]


def _check_joint(routes: list[Route], options: SamplerOptions) -> None:
    """Edges that compete for one fanout must be comparable."""
    if len({tuple(route.fanouts) for route in routes}) > 1:
        raise UsageError("`joint_fanout` counts all relations together, so they need the same list of fanouts")
    for route in routes:
        if options.weighted and route.method != "weighted":
            raise UsageError(
                f"with `joint_fanout` and `weighted`, every relation needs the weights, "
                f"but {route.relation.key} lacks them"
            )
    scales = {route.ranking_scale for route in routes}
    if options.latest and (len(scales) > 1 or None in scales):
        raise UsageError("with `joint_fanout` and `latest`, every relation needs times, and all in one unit")


def _order_to_search(route: Route) -> str | None:
    """The option of `convert` that would spare a relation its scans. Uniform draws try random edges, and need none."""
    if route.method == "uniform" or route.sorted_by_time:
        return None
    if route.edge_scale is not None and not route.edge_times_ascend:
        return "--row-order time"
    if route.edge_scale is None and route.method == "latest" and not route.limits_are_numbers:
        return "--reorder time"
    return None
