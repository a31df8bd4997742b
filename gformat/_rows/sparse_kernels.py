"""Finds rows in a mapped layout with sparse partitions. It trusts nothing that it reads from the file."""

from __future__ import annotations

from typing import NamedTuple

from gformat._rows.mapped_kernels import ABSENT, DAMAGED, find_partition
from gformat._rows.number_kernels import load_index
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import either


class SparseLayout(NamedTuple):
    """Each array has an entry per partition; `bounds` has one more."""

    bounds: Array
    edges: Array
    indptrs: Array  # addresses
    rows: Array  # addresses
    num_rows: Array  # the length of each `rows` array, which is 0 for a dense partition
    width: int  # of the items of both


@inline
def _last_at_most(address: int, size: int, width: int, row: int) -> int:
    """The place of the last of some ascending numbers that is at most `row`, or 0."""
    low = 0
    while size > 1:
        half = size >> 1
        low = either(load_index(address + width * (low + half), width) <= row, low + half, low)
        size -= half
    return low


@kernel
def locate_sparse_rows(layout: SparseLayout, nodes: Array, out: Array) -> int:
    """Like `mapped_kernels.locate_rows`."""
    bounds, edges, indptrs, rows, num_rows, width = layout
    faults = 0
    for i in range(len(nodes)):
        p = find_partition(bounds, nodes[i])
        start = 0
        degree = 0
        if indptrs[p] == ABSENT:
            degree = ABSENT
        elif edges[p]:
            row = nodes[i] - bounds[p]
            entry = row
            is_stored = True
            if num_rows[p]:
                entry = _last_at_most(rows[p], num_rows[p], width, row)
                is_stored = load_index(rows[p] + width * entry, width) == row
            if is_stored:
                start = load_index(indptrs[p] + width * entry, width)
                stop = load_index(indptrs[p] + width * (entry + 1), width)
                degree = stop - start if 0 <= start <= stop <= edges[p] else DAMAGED
        out[0, i] = p
        out[1, i] = start
        out[2, i] = degree
        faults += degree < 0
    return faults
