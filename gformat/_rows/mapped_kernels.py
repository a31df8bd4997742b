"""Kernels that read a mapped graph through tables of addresses. They trust nothing that they read from the file."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._jit.compiler import inline, kernel
from gformat._jit.intrinsics import copy_bytes, either, load, prefetch, store
from gformat._rows.number_kernels import load_index

ABSENT, DAMAGED = -1, -2


@inline
def find_partition(bounds: Array, row: int) -> int:
    """The last partition that starts at or before a row, without a branch that depends on the row."""
    low, size = 0, len(bounds) - 1
    while size > 1:
        half = size >> 1
        low = either(bounds[np.uint64(low + half)] <= row, low + half, low)
        size -= half
    return low


@kernel
def locate_rows(bounds: Array, indptrs: Array, edges: Array, width: int, nodes: Array, out: Array) -> int:
    """Fills `out` with each node's partition, its row's first edge there, and its degree: negative for a fault."""
    faults = 0
    for i in range(len(nodes)):
        p = find_partition(bounds, nodes[i])
        out[0, i], out[1, i] = p, indptrs[p] + width * (nodes[i] - bounds[p])
    for i in range(len(nodes)):
        prefetch(out[1, min(i + 192, len(nodes) - 1)])
        p, start, degree = out[0, i], 0, 0
        if indptrs[p] == ABSENT:
            degree = ABSENT
        elif edges[p]:
            start, stop = load_index(out[1, i], width), load_index(out[1, i] + width, width)
            degree = stop - start if 0 <= start <= stop <= edges[p] else DAMAGED
        out[1, i], out[2, i] = start, degree
        faults += degree < 0
    return faults


@kernel
def gather_picks(addresses: Array, width: int, rows: Array, picks: Array, limit: int, out: Array) -> bool:
    """Reads item `picks[i]` of row `rows[i]`, and says whether all are from 0 to `limit - 1`."""
    last, highest = len(out) - 1, np.uint64(0)
    for i in range(len(out)):
        ahead = np.uint64(min(i + 160, last))
        prefetch(addresses[np.uint64(rows[ahead])] + width * picks[ahead])
        out[i] = load_index(addresses[np.uint64(rows[i])] + width * picks[i], width)
        highest = max(highest, np.uint64(out[i]))
    return last < 0 or highest < np.uint64(limit)


@kernel
def gather_rows(bounds: Array, addresses: Array, size: int, rows: Array, places: Array, target: int) -> int:
    """Copies rows of `size` bytes. Returns -1, or a partition that is absent."""
    for i in range(len(rows)):
        p = find_partition(bounds, rows[i])
        if addresses[p] == ABSENT:
            return p
        places[i] = addresses[p] + size * (rows[i] - bounds[p])
    ahead = 32 if size < 128 else 16
    for i in range(len(rows)):
        for line in range(0, min(size, 1024), 64):
            prefetch(places[min(i + ahead, len(rows) - 1)] + line)
        if size == 4:
            store(target + 4 * i, load(places[i], np.uint32))
        else:
            copy_bytes(target + size * i, places[i], size)
    return -1


@kernel
def find_in_rows(addresses: Array, degrees: Array, width: int, ordered: bool, wanted: Array, out: Array) -> None:
    """Where each row has its wanted value, or -1: by bisection where rows are ordered, else by a scan."""
    for i in range(len(out)):
        low, high = 0, degrees[i]
        while ordered and high - low > 1:
            middle = (low + high) >> 1
            low, high = (
                (middle, high) if load_index(addresses[i] + width * middle, width) <= wanted[i] else (low, middle)
            )
        while low < high and load_index(addresses[i] + width * low, width) != wanted[i]:
            low += 1
        out[i] = low if low < high else -1
