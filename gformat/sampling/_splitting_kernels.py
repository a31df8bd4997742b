"""Sorts the nodes and edges of several samples by sample, and keeps their order within each.

Between the two kernels, a node's *index* is `sample << 32 | its index in that sample`.
"""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import address_of, copy_bytes, load, store

_INDEX_BITS = 32
_OWN_INDEX = (1 << _INDEX_BITS) - 1


@borrowing_kernel
def split_nodes(
    keys: Array, node_bits: int, width: int, sizes: Array, counts: Array, starts: Array, indices: Array, out: Array
) -> None:
    """Fills `out` with the nodes, and if it has a second row, that with their subgraphs within their samples.

    sizes: how many of the keys each hop found.
    counts, starts: zeros, which become each sample's nodes in each hop, and where each sample starts in `out`.
    """
    i = 0
    for hop in range(len(sizes)):
        stop = i + sizes[hop]
        while i < stop:  # through a stretch of one sample's nodes
            sample = (keys[i] >> node_bits) // width
            first = i
            shift = (sample << _INDEX_BITS) + starts[sample + 1] - first
            while i < stop and np.uint64((keys[np.uint64(i)] >> node_bits) - sample * width) < np.uint64(width):
                indices[np.uint64(i)] = i + shift
                i += 1
            counts[sample, hop] += i - first
            starts[sample + 1] += i - first
    for sample in range(len(counts)):
        starts[sample + 1] += starts[sample]
    for i in range(len(keys)):
        sample = indices[i] >> _INDEX_BITS
        target = np.uint64(starts[np.uint64(sample)] + (indices[i] & _OWN_INDEX))
        out[0, target] = keys[i] & ((1 << node_bits) - 1)
        if len(out) > 1:
            out[1, target] = (keys[i] >> node_bits) - sample * width


@inline
def _index_at(indices: int, endpoints: int, edge: int) -> int:
    return load(indices + 8 * load(endpoints + 8 * edge, np.int64), np.int64)


@inline
def _stretch(indices: int, endpoints: int, start: int, stop: int) -> tuple[int, int]:
    """The sample of the edge `start`, and how many edges in a row have that."""
    sample = _index_at(indices, endpoints, start) >> _INDEX_BITS
    edge = start + 1
    while edge < stop and _index_at(indices, endpoints, edge) >> _INDEX_BITS == sample:
        edge += 1
    return sample, edge - start


@borrowing_kernel
def split_edges(
    edges: Array,
    runs: Array,
    order: Array,
    indices: Array,
    offsets: Array,
    counts: Array,
    bounds: Array,
    cursors: Array,
    sizes: Array,
    out: Array,
) -> None:
    """Does what `group_by_route` does, with a row of `bounds` for each sample.

    offsets: where the indices of each route's sources start, and in a second row those of its destinations.
    counts: zeros, which become the edges of each sample, route and hop.
    cursors, sizes: scratch, for each sample and for each edge.
    """
    _, num_routes, num_hops = counts.shape
    row_bytes = 8 * edges.shape[1]
    sources = address_of(edges) + row_bytes * order[0]
    for route in range(num_routes):
        for hop in range(num_hops):
            start = runs[0, route, hop]
            stop = start + runs[1, route, hop]
            while start < stop:
                sample, size = _stretch(address_of(indices) + 8 * offsets[0, route], sources, start, stop)
                counts[sample, route, hop] += size
                sizes[start] = size
                start += size
    total = 0
    for sample in range(len(counts)):
        bounds[sample, 0] = cursors[sample] = total
        for route in range(num_routes):
            for hop in range(num_hops):
                total += counts[sample, route, hop]
            bounds[sample, route + 1] = total
    for route in range(num_routes):
        for hop in range(num_hops):
            start = runs[0, route, hop]
            stop = start + runs[1, route, hop]
            while start < stop:
                sample = _index_at(address_of(indices) + 8 * offsets[0, route], sources, start) >> _INDEX_BITS
                size = sizes[start]
                for part in range(len(order)):
                    source = address_of(edges) + row_bytes * order[part] + 8 * start
                    if part >= 2:
                        copy_bytes(address_of(out) + 8 * (cursors[sample] + part * total), source, 8 * size)
                        continue
                    target = address_of(out) + 8 * (cursors[sample] + bounds[sample, route + part])
                    own = address_of(indices) + 8 * offsets[part, route]
                    for edge in range(size):
                        store(target + 8 * edge, _index_at(own, source, edge) & _OWN_INDEX)
                cursors[sample] += size
                start += size
