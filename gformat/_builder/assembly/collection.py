"""What a collection has beyond other graphs: partitions that are cut between graphs, and the graphs' starts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from gformat._builder.assembly.bounds import balanced_bounds
from gformat._builder.assembly.columns import ColumnPlanner, Cuts
from gformat._builder.assembly.plan import Windows, node_prefix
from gformat._builder.records.plan import Partitioning
from gformat._builder.records.relations import SortedRelation
from gformat._container.header import Column
from gformat._formats.model import ENDPOINTS, GRAPHS
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain


def collection_bounds(
    starts: Mapping[str, Array], partitioning: Partitioning, relations: Sequence[SortedRelation], balance: str | None
) -> dict[str, Array]:
    """The bounds of each node type, and then those of the graphs."""
    count = len(next(iter(starts.values()))) - 1
    if GRAPHS in partitioning.starts:
        graphs = np.append(partitioning.starts[GRAPHS], count)
    elif balance == "edges":
        graphs = balanced_bounds(count, partitioning.count or 1, partial(_edges_before, starts, relations))
    else:
        graphs = balanced_bounds(count, partitioning.count or 1, partial(_nodes_before, starts))
    return {name: own[graphs] for name, own in starts.items()} | {GRAPHS: graphs}


def _nodes_before(starts: Mapping[str, Array], graphs: Array) -> Array:
    return np.sum([own[graphs] for own in starts.values()], axis=0)


def _edges_before(starts: Mapping[str, Array], relations: Sequence[SortedRelation], graphs: Array) -> Array:
    count = np.zeros(len(graphs), np.int64)
    for edges, layouts in relations:
        name, layout = next(iter(layouts.items()))
        row_type = edges.key[0] if ENDPOINTS[name][0] == "src" else edges.key[2]
        count += layout.edges_before(starts[row_type][graphs])
    return count


def describe_starts(planner: ColumnPlanner, starts: Sequence[Array], bounds: Array) -> list[Column]:
    """`starts` has those of each node type in turn, and `bounds` is the graphs'."""
    cuts = Cuts(node_prefix(len(starts)), bounds)
    counts = np.diff(bounds)
    columns = []
    for number, own in enumerate(starts):
        column = cuts.column(f"starts/{number}", np.dtype(np.int64))
        columns.append(planner.plan.add(column, np.where(counts, counts + 1, 0), partial(_local_starts, own, bounds)))
    return columns


def _local_starts(starts: Array, bounds: Array, partition: int) -> Windows:
    own = starts[bounds[partition] : bounds[partition + 1] + 1]
    return Chain([own], np.int64).apply(partial(np.add, -own[0])).windows
