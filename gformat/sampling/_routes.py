"""How one relation is drawn from: the columns that the options name, and what the order of its rows allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np

from gformat._container.dtypes import CODES
from gformat._container.header import LAYOUTS
from gformat._container.stored_array import WINDOW
from gformat._draws.edges import MAX_FANOUT, Method, Rule
from gformat._draws.records import EDGE_TIMES, NO_CLOCK, NODE_NUMBERS, NODE_TIMES
from gformat._runtime.arguments import whole_number
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._node_times import NodeTimes
from gformat.sampling._options import Direction, Fanouts, SamplerOptions
from gformat.sampling._times import Scale

Role = Literal["neighbors", "edge_ids", "weights", "times", "mask"]  # what drawing uses a column for


class Route:
    """A relation as a sampler follows it. One that lacks the weights, times or mask is sampled without them.

    number: among the sampled relations, which are in the order of the file.
    node_times: by node type.
    sorted_by_time: whoever made the graph has sorted each row by its edges' or neighbours' times, and then by edge id.
    keeps_positions: whether samples say where their edges lie, which they need for edge data.
    """

    def __init__(
        self,
        number: int,
        relation: RelationStore,
        fanouts: list[int],
        options: SamplerOptions,
        node_times: Mapping[str, NodeTimes],
        sorted_by_time: bool,
        keeps_positions: bool,
    ) -> None:
        layout = layout_for(relation, options.direction)
        self.number = number
        self.relation = relation
        self.layout = layout
        self.fanouts = fanouts
        self.options = options
        self.keeps_positions = keeps_positions
        self.near_type = layout.rows.name  # of the nodes that a hop expands
        self.far_type = layout.neighbors.name
        self.is_followed = any(fanouts) or options.induced
        self.columns = _columns(relation, layout, options)
        self.neighbors_ascend = layout.row_order == "neighbor"

        self.edge_scale: Scale | None = None
        if "times" in self.columns:
            self.edge_scale = Scale.of(self.columns["times"])
        self.edge_times_ascend = sorted_by_time or (layout.row_order == "time" and options.time == "time")
        self.node_times = node_times.get(self.far_type)
        # Where nodes are numbered by time, a limit on the neighbours' times is one on their numbers.
        self.limits_are_numbers = self.node_times is not None and self.node_times.ascending and self.neighbors_ascend
        self.sorted_by_time = sorted_by_time

        self.ranking_scale = self.edge_scale  # of the times that `latest` goes by
        if self.edge_scale is None and self.node_times is not None:
            self.ranking_scale = self.node_times.scale
        self.method: Method = "uniform"
        if options.latest and self.ranking_scale is not None:
            self.method = "latest"
        elif "weights" in self.columns:
            self.method = "weighted"
        self.ranks_ascend = self.edge_times_ascend  # the times that `latest` goes by, within each row
        if self.edge_scale is None:
            self.ranks_ascend = self.limits_are_numbers or sorted_by_time
        self._rules: dict[tuple[bool, bool], Rule] = {}

    def rule(self, takes_all: bool, is_copy: bool = False) -> Rule:
        """How to draw, or to take all edges that are allowed: from the file, or from its copy in time order."""
        if (takes_all, is_copy) not in self._rules:
            fields = self._column_fields() | self._time_fields(is_copy)
            self._rules[takes_all, is_copy] = Rule(
                "uniform" if takes_all else self.method,
                replace=bool(self.options.replace),
                counts_allowed=bool(self.options.joint_fanout) and not takes_all,
                neighbors_ascend=self.neighbors_ascend and not is_copy,
                **fields,
            )
        return self._rules[takes_all, is_copy]

    def _column_fields(self) -> dict[str, int]:
        fields = {"num_neighbors": self.layout.neighbors.num_nodes, "num_edge_ids": self.layout.num_edge_ids}
        fields["num_edges"] = self.layout.num_edges
        for role, column in self.columns.items():
            if role != "weights":
                fields[f"{role}_width"] = column.dtype.itemsize
            if role in ("times", "weights"):
                fields[f"{role}_code"] = CODES[column.dtype.name]
        return fields

    def _time_fields(self, is_copy: bool) -> dict[str, int]:
        fields = {"searches_earliest": int(self.options.window is not None)}
        clocks = {"scanned_for_edges": NO_CLOCK, "scanned_for_nodes": NO_CLOCK}
        if self.node_times is not None:
            fields["node_times"] = self.node_times.keys.ctypes.data
            clocks["scanned_for_nodes"] = NODE_NUMBERS if self.limits_are_numbers else NODE_TIMES
        is_sorted = self.sorted_by_time or is_copy  # by time, and then by id
        if self.edge_scale is not None:
            clocks["scanned_for_edges"] = fields["ranked_by"] = EDGE_TIMES
            fields["times_ascend"] = fields["ties_ascend"] = is_sorted or self.edge_times_ascend
            if fields["times_ascend"]:
                fields["searched"] = clocks.pop("scanned_for_edges")
                fields["searches_earliest"] |= self.columns["times"].dtype == np.int64  # a missing date comes first
            elif self.limits_are_numbers:
                fields["searched"] = clocks.pop("scanned_for_nodes")
        elif self.node_times is not None:
            fields["ranked_by"] = NODE_TIMES
            fields["times_ascend"] = is_sorted or self.limits_are_numbers
            if fields["times_ascend"]:
                fields["searched"] = clocks.pop("scanned_for_nodes")
                fields["longest_tie"] = self.node_times.longest_tie
                fields["ties_ascend"] = is_sorted or fields["longest_tie"] == 1 or "edge_ids" not in self.columns
        return fields | clocks


def layout_for(relation: RelationStore, direction: Direction) -> LayoutStore:
    return relation.layout(LAYOUTS[direction], f"following {direction}-edges")


def _columns(relation: RelationStore, layout: LayoutStore, options: SamplerOptions) -> dict[Role, StoredColumn]:
    """Those with a value per edge that drawing reads."""
    found: dict[Role, StoredColumn | None] = {"neighbors": layout.indices, "edge_ids": layout.edge_ids}
    if isinstance(options.weighted, str):
        found["weights"] = layout.data.get(options.weighted)
    elif options.weighted:
        found["weights"] = layout.weights
    if options.time is not None:
        found["times"] = layout.data.get(options.time)
    if options.edge_mask is not None:
        found["mask"] = layout.data.get(options.edge_mask)
    columns = {role: column for role, column in found.items() if column is not None}
    if any(column.row_shape for column in columns.values()):
        raise UsageError(f"weights, times and masks must be one number per edge, but those of {relation.key} are rows")
    mask = columns.get("mask")
    if mask is not None and not is_mask(mask):
        raise UsageError(f"edge_mask names {mask.name!r} of {relation.key}, which must hold bool, or 0 and 1")
    return columns


def is_mask(column: StoredColumn) -> bool:
    """Tables often give a mask as 0 and 1, and an edge that they lack gets -1."""
    if column.row_shape or column.dtype.kind not in "biu" or column.labels is not None or column.kind != "fixed":
        return False
    return column.dtype == bool or column.parts.kept((column.key, "is a mask"), partial(_has_only_flags, column))


def _has_only_flags(column: StoredColumn) -> bool:
    for array in column.arrays().values():
        for start in range(0, len(array), WINDOW):
            values = array.read(start, min(start + WINDOW, len(array)))
            if int(values.min()) < -1 or int(values.max()) > 1:
                return False
    return True


def fanouts_by_relation(store: Store, fanouts: Fanouts) -> dict[RelationKey, list[int]]:
    """Checked, and in the order of the file."""
    if not isinstance(fanouts, Mapping):
        return dict.fromkeys(store.relations, _checked(fanouts))
    lists = {store.relation(key).key: _checked(each) for key, each in fanouts.items()}
    depths = sorted({len(each) for each in lists.values()})
    if len(depths) > 1:
        raise UsageError(f"the number of hops must be the same across all relations, but they have {depths}")
    return {key: lists[key] for key in store.relations if key in lists}


def _checked(fanouts: Sequence[int]) -> list[int]:
    if np.ndim(fanouts) != 1:
        raise UsageError(f"fanouts must be a list with a number for each hop, such as [15, 10], but are {fanouts!r}")
    if hasattr(fanouts, "tolist"):
        fanouts = fanouts.tolist()
    return [whole_number("a fanout", fanout, -1, MAX_FANOUT) for fanout in fanouts]
