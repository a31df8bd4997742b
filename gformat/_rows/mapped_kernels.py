"""Kernels that read a mapped graph through tables of addresses. They trust nothing that they read from the file.

Most of their time is spent waiting for memory, so each asks for what it will need some steps ahead.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._rows.number_kernels import load_index
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline, kernel
from gformat._runtime.intrinsics import copy_bytes, either, fence, prefetch, stream_line

ABSENT = -1  # in place of the address of a partition's array, or of a degree
DAMAGED = -2  # in place of a degree

_CACHE_LINE = 64
_MOST_PREFETCHED = 1024  # bytes of a row. The processor foresees the rest by itself.
_CACHED_BYTES = 1 << 20  # of an array that stays so near the core that prefetching only costs
STREAM_FROM = 4 << 20  # bytes of a result that would not stay in the core's own cache anyway


@inline
def find_partition(bounds: Array, row: int) -> int:
    """The last partition that starts at or before a row, without a branch that depends on the row."""
    low = 0
    size = len(bounds) - 1
    while size > 1:
        half = size >> 1
        low = either(bounds[np.uint64(low + half)] <= row, low + half, low)
        size -= half
    return low


@inline
def row_extent(partition: Any, node: int) -> tuple[int, int]:
    """Where a node's row starts in its partition, which is a `mapped.PARTITION`; and its degree, ABSENT or DAMAGED."""
    if partition.indptr == ABSENT:
        return 0, ABSENT
    width = partition.width
    entry = node - partition.first_node
    size = partition.num_sparse_rows
    if size:
        wanted = entry
        entry = 0
        while size > 1:
            half = size >> 1
            is_before = load_index(partition.sparse_rows + width * (entry + half), width) <= wanted
            entry = either(is_before, entry + half, entry)
            size -= half
        if load_index(partition.sparse_rows + width * entry, width) != wanted:
            return 0, 0
    if not partition.num_edges:
        return 0, 0
    start = load_index(partition.indptr + width * entry, width)
    stop = load_index(partition.indptr + width * (entry + 1), width)
    return start, either((start >= 0) & (start <= stop) & (stop <= partition.num_edges), stop - start, DAMAGED)


@borrowing_kernel
def locate_rows(bounds: Array, partitions: Array, nodes: Array, out: Array) -> int:
    """Fills `out` with each node's partition, its row's first edge there, and its degree. Returns the faults' count."""
    for i in range(len(nodes)):
        out[0, i] = find_partition(bounds, nodes[i])
    faults = 0
    for i in range(len(nodes)):
        ahead = min(i + 192, len(nodes) - 1)
        coming = partitions[out[0, ahead]]
        prefetch(coming.indptr + coming.width * (nodes[ahead] - coming.first_node))
        out[1, i], out[2, i] = row_extent(partitions[out[0, i]], nodes[i])
        faults += np.int64(out[2, i] < 0)
    return faults


@kernel
def address_rows(arrays: Array, partitions: Array, starts: Array, width: int, out: Array) -> int:
    """Fills `out` with the address of each row's first item. Returns -1, or a partition that is absent."""
    absent = -1
    for i in range(len(out)):
        array = arrays[np.uint64(partitions[i])]
        out[i] = array + width * starts[i]
        if array == ABSENT:
            absent = partitions[i]
    return absent


@kernel
def gather_picks(addresses: Array, width: int, rows: Array, picks: Array, limit: int, out: Array) -> bool:
    """Reads item `picks[i]` of row `rows[i]`, and says whether all are from 0 to `limit - 1`."""
    last = len(out) - 1
    highest = np.uint64(0)  # unsigned, so that a negative number counts as a high one
    for i in range(len(out)):
        ahead = np.uint64(min(i + 160, last))
        prefetch(addresses[np.uint64(rows[ahead])] + width * picks[ahead])
        out[i] = load_index(addresses[np.uint64(rows[i])] + width * picks[i], width)
        highest = max(highest, np.uint64(out[i]))
    return last < 0 or highest < np.uint64(limit)


@inline
def _rows_ahead(size: int) -> int:
    return either(size > 4 * _CACHE_LINE, 16, either(size >= _CACHE_LINE, 32, 64))


@inline
def _prefetch_row(address: int, size: int) -> None:
    for line in range(address & -_CACHE_LINE, address + min(size, _MOST_PREFETCHED), _CACHE_LINE):
        prefetch(line)


@inline
def _copy_row(target: int, source: int, size: int) -> None:
    """A copy of a constant size is an instruction or two, and any other is a call."""
    if size == 4:
        copy_bytes(target, source, 4)
    elif size == 8:
        copy_bytes(target, source, 8)
    elif size == 1:
        copy_bytes(target, source, 1)
    elif 32 <= size <= _MOST_PREFETCHED:
        for offset in range(0, size - 32, 32):
            copy_bytes(target + offset, source + offset, 32)
        copy_bytes(target + size - 32, source + size - 32, 32)
    else:
        copy_bytes(target, source, size)


@borrowing_kernel
def address_items(bounds: Array, addresses: Array, size: int, rows: Array, out: Array) -> bool:
    """Finds rows of `size` bytes in a column's partitions, and says whether all are there."""
    for i in range(len(rows)):
        partition = np.uint64(find_partition(bounds, rows[i]))
        if addresses[partition] == ABSENT or np.uint64(rows[i]) >= np.uint64(bounds[len(bounds) - 1]):
            return False
        out[i] = addresses[partition] + size * (rows[i] - bounds[partition])
    return True


@borrowing_kernel
def gather_rows(first: int, stride: int, count: int, size: int, rows: Array, target: int) -> bool:
    """Copies `size` bytes from `first + stride * row` for each row, unless one is not from 0 to `count - 1`."""
    in_range = True
    for i in range(len(rows)):
        in_range &= np.uint64(rows[np.uint64(i)]) < np.uint64(count)
    if not in_range:
        return False
    # An ordinary write first reads the line that it overwrites, which is a third of all traffic.
    streams = size * len(rows) >= STREAM_FROM and (size | target) % _CACHE_LINE == 0
    is_far = count > _CACHED_BYTES // max(size, 1)
    ahead = _rows_ahead(size)
    for i in range(min(ahead, len(rows))):
        _prefetch_row(first + stride * rows[np.uint64(i)], size)
    for i in range(len(rows)):
        source = first + stride * rows[np.uint64(i)]
        coming = first + stride * rows[np.uint64(min(i + ahead, len(rows) - 1))]
        if streams:
            for offset in range(0, size, _CACHE_LINE):
                prefetch(coming + offset)
                stream_line(target + size * i + offset, source + offset)
            prefetch(coming + size - 1)
        else:
            if is_far:
                _prefetch_row(coming, size)
            _copy_row(target + size * i, source, size)
    fence()
    return True


@borrowing_kernel
def copy_rows(sources: Array, indices: Array, size: int, target: int) -> None:
    """Copies the `size` bytes at each address to the row of its index at `target`."""
    for i in range(len(sources)):
        _prefetch_row(sources[min(i + _rows_ahead(size), len(sources) - 1)], size)
        _copy_row(target + size * indices[i], sources[i], size)


@kernel
def copy_ranges(sources: Array, targets: Array, sizes: Array) -> None:
    """Copies `sizes[i]` bytes from each source address to its target address."""
    for i in range(len(sources)):
        prefetch(sources[min(i + 8, len(sources) - 1)])
        copy_bytes(targets[i], sources[i], sizes[i])


@kernel
def find_in_rows(addresses: Array, degrees: Array, width: int, ordered: bool, wanted: Array, out: Array) -> None:
    """Where each row has its wanted value, or -1: by bisection where rows are ordered, else by a scan."""
    for i in range(len(out)):
        low = 0
        high = degrees[i]
        while ordered and high - low > 1:
            middle = (low + high) >> 1
            if load_index(addresses[i] + width * middle, width) <= wanted[i]:
                low = middle
            else:
                high = middle
        while low < high and load_index(addresses[i] + width * low, width) != wanted[i]:
            low += 1
        out[i] = either(low < high, low, -1)
