"""Chooses the partitions' bounds for each node type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gformat._builder.records.owners import Nodes, roles_of
from gformat._builder.records.plan import Partitioning
from gformat._builder.records.relations import SortedLayout, SortedRelation
from gformat._formats.model import ENDPOINTS
from gformat._runtime.arrays import Array
from gformat.errors import UsageError


def choose_bounds(
    nodes: Nodes, partitioning: Partitioning, relations: Sequence[SortedRelation], balance: str | None
) -> Array:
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
        edges_before = partial(_edges_before, _with_rows_of(nodes.name, relations))
        return balanced_bounds(nodes.count, partitioning.count or 1, edges_before)
    return equal_bounds(nodes.count, partitioning.count or 1)


def _with_rows_of(node_type: str, relations: Sequence[SortedRelation]) -> list[SortedLayout]:
    found = []
    for edges, layouts in relations:
        own_endpoints = roles_of(edges.key, node_type)
        found += [layout for name, layout in layouts.items() if ENDPOINTS[name][0] in own_endpoints]
    return found


def equal_bounds(count: int, num_partitions: int) -> Array:
    """Equal ranges, with the remainder going first."""
    size, remainder = divmod(count, num_partitions)
    numbers = np.arange(num_partitions + 1)
    return numbers * size + np.minimum(numbers, remainder)


def _edges_before(layouts: Sequence[SortedLayout], nodes: Array) -> Array:
    return sum((layout.edges_before(nodes) for layout in layouts), np.zeros(len(nodes), np.int64))


def balanced_bounds(count: int, num_partitions: int, weight_before: Callable[[Array], Array]) -> Array:
    """Puts each bound where the weight before it, such as a number of edges, comes closest to its share."""
    total = int(weight_before(np.array([count]))[0])
    if not total:
        return equal_bounds(count, num_partitions)
    shares = equal_bounds(total, num_partitions)[1:-1]
    low = np.zeros(len(shares), np.int64)
    high = np.full(len(shares), count)
    while (high - low > 1).any():  # one binary search for all bounds
        middle = (low + high) // 2
        reached = weight_before(middle) >= shares
        low = np.where(reached, low, middle)
        high = np.where(reached, middle, high)
    closest = np.where(shares - weight_before(low) < weight_before(high) - shares, low, high)
    return np.concatenate([[0], closest, [count]]).astype(np.int64)
