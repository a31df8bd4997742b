"""A sampler's options, checked, and the columns that they name in each relation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from gformat._container.header import LAYOUTS
from gformat._container.stored_array import WINDOW
from gformat._draws.edges import MAX_FANOUT
from gformat._runtime.arguments import one_of, whole_number
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._times import Window

Direction = Literal["in", "out"]
Fanouts = Sequence[int] | Mapping[RelationKey, Sequence[int]] | Mapping[str, Sequence[int]]
Role = Literal["neighbors", "edge_ids", "weights", "times", "mask"]  # what drawing uses a column for


@dataclass(frozen=True)
class Options:
    """Those of `NeighborSampler`, and two that are for callers who have sorted the rows themselves."""

    direction: Direction = "in"
    weighted: bool | str = False
    replace: bool = False
    disjoint: bool = False
    induced: bool = False
    time: str | None = None
    window: Window | None = None
    latest: bool = False
    edge_mask: str | None = None
    joint_fanout: bool = False
    rows_by_edge_time: bool = False  # and then by edge id
    rows_by_node_time: bool = False  # of the neighbours, and then by edge id

    def __post_init__(self) -> None:
        one_of("direction", self.direction, ("in", "out"))
        if self.time is None and (self.latest or self.window is not None):
            raise UsageError("`latest` and `window` need `time`, the name of the edges' or nodes' times")
        if self.latest and (self.weighted or self.replace):
            raise UsageError("`latest` draws nothing at random, so it goes with neither `weighted` nor `replace`")
        for name, value in (("time", self.time), ("edge_mask", self.edge_mask)):
            if not isinstance(value, str | None):
                raise UsageError(f"{name} must be the name of stored data, but is of the type {type(value).__name__}")


@dataclass(frozen=True)
class Route:
    """A relation, and how it is sampled. One that lacks the weights, times or mask is sampled without them."""

    number: int  # among the sampled relations, which are in the order of the file
    relation: RelationStore
    layout: LayoutStore
    fanouts: list[int]
    weights: StoredColumn | None
    times: StoredColumn | None
    mask: StoredColumn | None
    neighbor_times: StoredColumn | None
    times_ascend: bool  # within each row

    @property
    def columns(self) -> dict[Role, StoredColumn]:
        """The columns with a value per edge that drawing reads."""
        columns: dict[Role, StoredColumn | None] = {
            "neighbors": self.layout.indices,
            "edge_ids": self.layout.edge_ids,
            "weights": self.weights,
            "times": self.times,
            "mask": self.mask,
        }
        return {role: column for role, column in columns.items() if column is not None}


def make_routes(store: Store, fanouts: Fanouts, options: Options) -> dict[RelationKey, Route]:
    lists = _fanouts_by_relation(store, fanouts)
    if options.joint_fanout and len(set(map(tuple, lists.values()))) > 1:
        raise UsageError("`joint_fanout` counts all relations together, so they need the same list of fanouts")
    keys = [key for key in store.relations if key in lists]
    routes = {key: _make_route(number, store.relations[key], lists[key], options) for number, key in enumerate(keys)}
    if options.weighted and all(route.weights is None for route in routes.values()):
        if isinstance(options.weighted, str):
            raise UsageError(f"no relation has edge data named {options.weighted!r}")
        raise UsageError("no relation has weights")
    if options.edge_mask is not None and all(route.mask is None for route in routes.values()):
        raise UsageError(f"no relation has edge data named {options.edge_mask!r}, which edge_mask names")
    return routes


def _fanouts_by_relation(store: Store, fanouts: Fanouts) -> dict[RelationKey, list[int]]:
    if not isinstance(fanouts, Mapping):
        return dict.fromkeys(store.relations, _checked(fanouts))
    lists = {store.relation(key).key: _checked(each) for key, each in fanouts.items()}
    depths = sorted({len(each) for each in lists.values()})
    if len(depths) > 1:
        raise UsageError(f"all relations need the same number of hops, but they have {depths}")
    return lists


def _checked(fanouts: Sequence[int]) -> list[int]:
    if np.ndim(fanouts) != 1:
        raise UsageError(f"fanouts must be a list with a number for each hop, such as [15, 10], but are {fanouts!r}")
    if hasattr(fanouts, "tolist"):
        fanouts = fanouts.tolist()
    return [whole_number("a fanout", fanout, -1, MAX_FANOUT) for fanout in fanouts]


def _make_route(number: int, relation: RelationStore, fanouts: list[int], options: Options) -> Route:
    layout = relation.layout(LAYOUTS[options.direction], f"sampling {options.direction}-edges")
    weights = None
    if isinstance(options.weighted, str):
        weights = layout.data.get(options.weighted)
    elif options.weighted:
        weights = layout.weights
    times = None
    neighbor_times = None
    if options.time is not None:
        times = layout.data.get(options.time)
        neighbor_times = layout.neighbors.data.get(options.time)
    mask = None
    if options.edge_mask is not None:
        mask = layout.data.get(options.edge_mask)

    for column in (weights, times, mask):
        if column is not None and column.row_shape:
            raise UsageError(
                f"weights, times and masks must be one number per edge, but those of {relation.key} are rows"
            )
    if mask is not None and not mask.parts.kept((mask.key, "is a mask"), partial(_is_mask, mask)):
        raise UsageError(f"edge_mask names {mask.name!r} of {relation.key}, which must hold bool, or 0 and 1")
    stored_by_time = layout.row_order == "time" and options.time == "time"
    times_ascend = stored_by_time or options.rows_by_edge_time
    return Route(number, relation, layout, fanouts, weights, times, mask, neighbor_times, times_ascend)


def _is_mask(column: StoredColumn) -> bool:
    """Tables often give a mask as 0 and 1, and an edge that they lack gets -1."""
    if column.dtype == bool:
        return True
    if column.dtype.kind not in "iu" or column.labels is not None:
        return False
    for array in column.arrays().values():
        for start in range(0, len(array), WINDOW):
            values = array.read(start, min(start + WINDOW, len(array)))
            if int(values.min()) < -1 or int(values.max()) > 1:
                return False
    return True
