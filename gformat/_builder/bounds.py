"""Chooses the partitions' bounds for each node type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gformat._arrays import Array, ArrayLike, as_array
from gformat._builder.layouts import SortedLayout
from gformat._builder.options import BuildOptions, per_type
from gformat._builder.owners import Nodes
from gformat._container.header import MAX_NODES, MAX_PARTITIONS
from gformat._formats.model import GraphInput
from gformat.errors import UsageError


@dataclass(frozen=True)
class Partitioning:
    """What is known of the partitions before anything is read."""

    count: int | None  # None where nothing says
    fixed: dict[str, Array]  # the bounds of some node types
    starts: Mapping[str, Array] = field(default_factory=dict)  # of the partitions of others, which grow at the end


def check_bounds(bounds: ArrayLike) -> Array:
    array = as_array(bounds)
    if array.ndim != 1 or array.dtype.kind not in "iu" or not 2 <= len(array) <= MAX_PARTITIONS + 1:
        raise UsageError(f"bounds must be a list of 2 to {MAX_PARTITIONS + 1} whole numbers, but are {array}")
    if array[0] != 0 or (array[1:] < array[:-1]).any() or int(array[-1]) > MAX_NODES:
        raise UsageError(f"bounds must start at 0, never fall, and end at the node count, but are {array}")
    return array.astype(np.int64)


def plan_partitions(graph: GraphInput, options: BuildOptions) -> Partitioning:
    """The caller's bounds, or else those of a `.gf` input, unless an option changes the nodes or how they are cut."""
    fixed = {name: check_bounds(each) for name, each in per_type(options.bounds, "bounds", list(graph.nodes)).items()}
    for name, bounds in fixed.items():
        nodes = graph.nodes[name]
        if nodes.numbered and nodes.num_nodes is None:
            nodes.num_nodes = int(bounds[-1])
    counts = {len(bounds) - 1 for bounds in fixed.values()}
    if options.num_partitions:
        counts.add(options.num_partitions)
    if len(counts) > 1:
        raise UsageError(f"a file has one partition count, but bounds and num_partitions give {sorted(counts)}")
    if counts:
        return Partitioning(counts.pop(), fixed)

    if graph.earlier is not None:
        return _grown_partitioning(graph, options)
    inherited = {name: check_bounds(nodes.bounds) for name, nodes in graph.nodes.items() if nodes.bounds is not None}
    if not inherited and options.reorder == "metis":
        raise UsageError("--reorder metis cuts the graph into partitions; say how many with --num-partitions")
    if not inherited or options.partition_by is not None:
        return Partitioning(None, {})
    count = len(next(iter(inherited.values()))) - 1
    if options.balance or options.num_nodes is not None or options.ids in ("map", "text") or options.reorder == "metis":
        return Partitioning(count, {})
    return Partitioning(count, inherited)


def _grown_partitioning(graph: GraphInput, options: BuildOptions) -> Partitioning:
    """Old nodes stay in their partitions, unless the caller asks for a balance."""
    starts = {}
    count = None
    for name, nodes in graph.nodes.items():
        if nodes.earlier is not None and nodes.earlier.bounds is not None:
            starts[name] = nodes.earlier.bounds[:-1]
            count = len(starts[name])
    if options.balance:
        return Partitioning(count, {})
    return Partitioning(count, {}, starts)


def count_partitions(nodes: Mapping[str, Nodes], partitioning: Partitioning) -> int:
    first = next(iter(nodes.values()))
    if first.bounds is not None:
        return len(first.bounds) - 1
    return partitioning.count or 1


def choose_bounds(
    nodes: Nodes, partitioning: Partitioning, layouts: Sequence[SortedLayout], balance: str | None
) -> Array:
    """`layouts` are those whose rows are these nodes."""
    if nodes.name in partitioning.fixed:
        bounds = partitioning.fixed[nodes.name]
        if bounds[-1] != nodes.count:
            raise UsageError(
                f"the bounds end at {bounds[-1]}, but there are {nodes.count} nodes of the type {nodes.name!r}"
            )
        return bounds
    if nodes.name in partitioning.starts:
        return np.append(partitioning.starts[nodes.name], nodes.count)
    if nodes.bounds is not None:
        return nodes.bounds
    if balance == "edges":
        return balanced_bounds(nodes.count, partitioning.count or 1, layouts)
    return equal_bounds(nodes.count, partitioning.count or 1)


def equal_bounds(count: int, num_partitions: int) -> Array:
    """Equal ranges, with the remainder going first."""
    size, remainder = divmod(count, num_partitions)
    numbers = np.arange(num_partitions + 1)
    return numbers * size + np.minimum(numbers, remainder)


def balanced_bounds(count: int, num_partitions: int, layouts: Sequence[SortedLayout]) -> Array:
    """Puts each bound where the edges before it, over all the layouts, come closest to their share."""
    total = sum(len(layout.columns["indices"]) for layout in layouts)
    if not total:
        return equal_bounds(count, num_partitions)

    def edges_before(nodes: Array) -> Array:
        edges = np.zeros(len(nodes), np.int64)
        for layout in layouts:
            edges += layout.edges_before(nodes)
        return edges

    shares = equal_bounds(total, num_partitions)[1:-1]
    low = np.zeros(len(shares), np.int64)
    high = np.full(len(shares), count)
    while (high - low > 1).any():  # one binary search for all bounds
        middle = (low + high) // 2
        reached = edges_before(middle) >= shares
        low = np.where(reached, low, middle)
        high = np.where(reached, middle, high)
    closest = np.where(shares - edges_before(low) < edges_before(high) - shares, low, high)
    return np.concatenate([[0], closest, [count]]).astype(np.int64)
