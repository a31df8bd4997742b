"""Kernels that copy whole graphs out of a mapped collection. They trust nothing that they read from the file.

An *owner* is a node type, a relation, or the table of graphs, in this order. In each owner a graph is one run of rows.
`firsts[owner, i]` is where the run of a batch's graph i starts in its partition, and `ptrs[owner, i]` in the batch.
"""

from __future__ import annotations

import numpy as np

from gformat._rows.mapped_kernels import find_partition
from gformat._rows.number_kernels import load_index
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, copy_bytes, load_item, prefetch

_AHEAD = 4  # graphs
_FAR_AHEAD = 32  # for a run's first line, whose page the processor has to look up
_CACHE_LINE = 64
_MOST_PREFETCHED = 256  # bytes of a run. The processor foresees the rest by itself.


@borrowing_kernel
def find_runs(
    bounds: Array, indexes: Array, limits: Array, forms: Array, graphs: Array, firsts: Array, ptrs: Array
) -> bool:
    """Fills `firsts`, whose last row gets the partitions, and `ptrs`. Says whether all is sound and at hand.

    For each owner and partition, `limits` has the rows, or -1 if it is absent, and `indexes` the address of the starts
    or of the `indptr`. `forms` has for each owner the width of those, and the owner whose rows they go by.
    """
    table = len(forms)
    partitions = firsts[table + 1]
    for i in range(len(graphs)):
        partitions[i] = find_partition(bounds, graphs[i])
        firsts[table, i] = graphs[i] - bounds[partitions[i]]
        ptrs[table, i] = i
    ptrs[table, len(graphs)] = len(graphs)
    for owner in range(table):
        width, by = forms[owner]
        for i in range(len(graphs)):
            prefetch(indexes[owner, partitions[i]] + width * firsts[by, i])
            prefetch(indexes[owner, partitions[i]] + width * (firsts[by, i] + ptrs[by, i + 1] - ptrs[by, i]))
        ptrs[owner, 0] = 0
        for i in range(len(graphs)):
            limit = limits[owner, partitions[i]]
            first = end = 0
            if limit > 0:
                entry = indexes[owner, partitions[i]] + width * firsts[by, i]
                first = load_index(entry, width)
                end = load_index(entry + width * (ptrs[by, i + 1] - ptrs[by, i]), width)
            if not 0 <= first <= end <= limit:
                return False
            firsts[owner, i] = first
            ptrs[owner, i + 1] = ptrs[owner, i] + end - first
    return True


@inline
def _prefetch_run(addresses: Array, size: int, partitions: Array, firsts: Array, ptr: Array, i: int) -> None:
    if 0 <= i < len(partitions):
        start = addresses[partitions[i]] + size * firsts[i]
        for offset in range(0, min(size * (ptr[i + 1] - ptr[i]) + _CACHE_LINE, _MOST_PREFETCHED), _CACHE_LINE):
            prefetch(start + offset)


@borrowing_kernel
def copy_runs(addresses: Array, size: int, owner: int, firsts: Array, ptrs: Array, out: Array) -> None:
    """Copies each graph's rows of one column into the bytes of `out`. A row has `size` of them."""
    target = address_of(out)
    partitions = firsts[len(firsts) - 1]
    first = firsts[owner]
    ptr = ptrs[owner]
    for i in range(-_FAR_AHEAD, len(partitions)):
        if i + _FAR_AHEAD < len(partitions):
            prefetch(addresses[partitions[i + _FAR_AHEAD]] + size * first[i + _FAR_AHEAD])
        _prefetch_run(addresses, size, partitions, first, ptr, i + _AHEAD)
        if i >= 0 and ptr[i + 1] > ptr[i]:
            copy_bytes(target + size * ptr[i], addresses[partitions[i]] + size * first[i], size * (ptr[i + 1] - ptr[i]))


@borrowing_kernel
def repeat_numbers(ptr: Array, out: Array) -> None:
    """PyG's `batch`: the graph of each row."""
    for i in range(len(ptr) - 1):
        out[ptr[i] : ptr[i + 1]] = i


@inline
def _fill_neighbors(source: int, width: int, first: int, count: int, shift: int, out: Array) -> bool:
    """They must be among the `count` nodes from `first` on, which become those from `shift` on."""
    highest = np.uint64(0)  # unsigned, so that a negative number counts as a high one
    for edge in range(len(out)):
        if width == 4:
            local = np.int64(load_item(source, np.int32, edge)) - first
        else:
            local = load_item(source, np.int64, edge) - first
        highest = max(highest, np.uint64(local))
        out[edge] = local + shift
    return bool(highest < np.uint64(count))


@inline
def _fill_rows(indptr: int, width: int, count: int, first_edge: int, shift: int, out: Array) -> bool:
    """Marks where each row starts, and sums up the marks. A loop over each row would mispredict its length."""
    out[:] = 0
    last = 0
    for row in range(1, count):
        start = load_index(indptr + width * row, width) - first_edge
        if not last <= start <= len(out):
            return False
        if start < len(out):
            out[np.uint64(start)] += 1
        last = start
    for edge in range(len(out)):
        shift += out[edge]
        out[edge] = shift
    return True


@borrowing_kernel
def fill_edges(tables: Array, form: Array, firsts: Array, ptrs: Array, edge_index: Array) -> bool:
    """Numbers one relation's endpoints as the batch does, and says whether all lie within their graphs.

    For each partition, `tables` has the addresses of `indptr` and `indices`, and the first of the neighbours' nodes.
    """
    owner, row_type, neighbor_type, indptr_width, width, row_side = form
    partitions = firsts[len(firsts) - 1]
    ptr = ptrs[owner]
    for i in range(-_AHEAD, len(partitions)):
        _prefetch_run(tables[1], width, partitions, firsts[owner], ptr, i + _AHEAD)
        if i < 0 or ptr[i] == ptr[i + 1]:
            continue
        partition = partitions[i]
        is_sound = _fill_rows(
            tables[0, partition] + indptr_width * firsts[row_type, i],
            indptr_width,
            ptrs[row_type, i + 1] - ptrs[row_type, i],
            firsts[owner, i],
            ptrs[row_type, i],
            edge_index[row_side, ptr[i] : ptr[i + 1]],
        )
        is_sound &= _fill_neighbors(
            tables[1, partition] + width * firsts[owner, i],
            width,
            tables[2, partition] + firsts[neighbor_type, i],
            ptrs[neighbor_type, i + 1] - ptrs[neighbor_type, i],
            ptrs[neighbor_type, i],
            edge_index[1 - row_side, ptr[i] : ptr[i + 1]],
        )
        if not is_sound:
            return False
    return True
