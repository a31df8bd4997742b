"""What `inspect` shows that takes a pass over the arrays. It covers the partitions at hand."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array, ceil_div, partition_of
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store


def degree_histogram(layout: LayoutStore) -> list[dict[str, int]]:
    """The number of rows by degree: 0, 1, 2 to 3, 4 to 7, and so on."""
    counts = np.zeros(65, np.int64)  # by the degree's number of bits
    present = layout.parts.present
    for partition in np.flatnonzero(present & (layout.partition_edges > 0)).tolist():
        for _, window in layout.checked_indptr(partition).windows(overlap=1):
            _, bits = np.frexp(np.diff(window))
            counts += np.bincount(bits, minlength=len(counts))
    counts[0] = np.diff(layout.rows.bounds)[present].sum() - counts[1:].sum()
    most_bits = int(np.flatnonzero(counts).max(initial=0))
    return [{"min": 2**bits // 2, "max": 2**bits - 1, "nodes": int(counts[bits])} for bits in range(most_bits + 1)]


def crossing_share(store: Store) -> float | None:
    """The share of the edges whose endpoints lie in different partitions. None where there are no edges."""
    crossing = 0
    total = 0
    for relation in store.relations.values():
        layout = relation.primary
        for start, stop in layout.windows():
            partition = int(partition_of(layout.starts, np.array(start)))
            low, high = layout.neighbors.bounds[partition : partition + 2]
            neighbors = layout.checked_indices(layout.indices.read(start, stop)).astype(np.int64)
            crossing += int(np.count_nonzero((neighbors < low) | (neighbors >= high)))
            total += stop - start
    if not total:
        return None
    return crossing / total


def block_counts(relation: RelationStore, size: int) -> Array:
    """The number of edges in each of at most `size` x `size` blocks of the adjacency matrix."""
    num_src = max(relation.src.num_nodes, 1)
    num_dst = max(relation.dst.num_nodes, 1)
    height = ceil_div(num_src, size)
    width = ceil_div(num_dst, size)
    across = ceil_div(num_dst, width)
    counts = np.zeros(ceil_div(num_src, height) * across, np.int64)
    for start, stop in relation.primary.windows():
        src, dst = relation.primary.coo(start, stop)
        counts += np.bincount(src // height * across + dst // width, minlength=len(counts))
    return counts.reshape(-1, across)
