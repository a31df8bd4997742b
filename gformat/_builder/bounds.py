"""Chooses the partitions' bounds for a node type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gformat._arrays import Array, as_array
from gformat._builder.layouts import SortedLayout
from gformat._container.header import MAX_NODES, MAX_PARTITIONS
from gformat.errors import UsageError


def check_bounds(bounds: Any) -> Array:
    array = as_array(bounds)
    if array.ndim != 1 or array.dtype.kind not in "iu" or not 2 <= len(array) <= MAX_PARTITIONS + 1:
        raise UsageError(f"bounds must be a list of 2 to {MAX_PARTITIONS + 1} whole numbers, but are {array}")
    if array[0] != 0 or (array[1:] < array[:-1]).any() or int(array[-1]) > MAX_NODES:
        raise UsageError(f"bounds must start at 0, never fall, and end at the node count, but are {array}")
    return array.astype(np.int64)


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
        return np.sum([layout.edges_before(nodes) for layout in layouts], axis=0)

    shares = equal_bounds(total, num_partitions)[1:-1]
    low, high = np.zeros(len(shares), np.int64), np.full(len(shares), count)
    while (high - low > 1).any():
        middle = (low + high) // 2
        reached = edges_before(middle) >= shares
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    closest = np.where(shares - edges_before(low) < edges_before(high) - shares, low, high)
    return np.concatenate([[0], closest, [count]])
