"""Sorts a sample's edges together with their reverses."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel


@borrowing_kernel
def one_per_pair(major: Array, minor: Array, starts: Array, scratch: Array, out: Array) -> int:
    """Finds the first edge between each pair of nodes, in the order of their endpoints, and returns how many there are.

    It is two stable counting sorts. `starts` has two rows of zeros, with two entries more than there are nodes.
    Each row of `out` gets, for those edges: the major endpoint, the minor one, and the edge's index.
    """
    for edge in range(len(major)):
        starts[0, np.uint64(minor[edge] + 1)] += 1
        starts[1, np.uint64(major[edge] + 1)] += 1
    for node in range(1, starts.shape[1]):
        starts[0, node] += starts[0, node - 1]
        starts[1, node] += starts[1, node - 1]
    for edge in range(len(major)):
        node = np.uint64(minor[edge])
        scratch[np.uint64(starts[0, node])] = edge
        starts[0, node] += 1
    for edge in scratch:
        node = np.uint64(major[np.uint64(edge)])
        out[2, np.uint64(starts[1, node])] = edge
        starts[1, node] += 1
    kept = 0
    last_major = last_minor = -1
    for i in range(len(major)):
        edge = out[2, i]
        is_new = (major[np.uint64(edge)] != last_major) | (minor[np.uint64(edge)] != last_minor)
        last_major = major[np.uint64(edge)]
        last_minor = minor[np.uint64(edge)]
        out[0, np.uint64(kept)] = last_major
        out[1, np.uint64(kept)] = last_minor
        out[2, np.uint64(kept)] = edge
        kept += np.int64(is_new)
    return kept
