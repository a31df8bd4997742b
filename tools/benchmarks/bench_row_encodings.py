"""Four ways to say where a row's edges lie, on the knowledge graphs of `bench_relations`: bytes, and time to find one.

Each is written here in its plainest form, for all (relation, partition) pairs that have edges, with 32-bit entries.
"""

import time
from typing import NamedTuple

import numba
import numpy as np
from bench_relations import GRAPHS, prepare
from measuring import in_turns
from report import figure

PARTITIONS = 4
QUERIES = 1_000_000
LARGEST_BUILT = 1 << 30  # bytes; a larger encoding is only counted


class Edges(NamedTuple):
    """Sorted by pair, and then by row."""

    pairs: np.ndarray
    rows: np.ndarray
    num_pairs: int
    rows_per_pair: int


def _edges(path, num_nodes):
    _, relations, dst = np.load(path.with_suffix(".npy"))
    size = num_nodes // PARTITIONS
    distinct, pairs = np.unique(relations * PARTITIONS + dst // size, return_inverse=True)
    order = np.lexsort((dst, pairs))
    return Edges(pairs[order], (dst[order] % size).astype(np.int32), len(distinct), size)


def _filled_rows(edges):
    """The pair and row of each row that has edges, and where each one's edges start."""
    keys, firsts = np.unique(edges.pairs * edges.rows_per_pair + edges.rows, return_index=True)
    pairs, rows = np.divmod(keys, edges.rows_per_pair)
    return pairs, rows.astype(np.int32), np.append(firsts, len(edges.rows)).astype(np.int32)


@numba.njit(inline="always")
def _first_at_least(values, low, high, wanted):
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (values[low + half - 1] < wanted)
        size -= half
    return low + (values[low] < wanted)


@numba.njit(inline="always")
def _count_bits(word):
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@numba.njit
def _find_dense(indptrs, pairs, rows, degrees):
    for i in range(len(pairs)):
        degrees[i] = indptrs[pairs[i], rows[i] + 1] - indptrs[pairs[i], rows[i]]


@numba.njit
def _find_listed(starts, listed, indptr, pairs, rows, degrees):
    for i in range(len(pairs)):
        end = starts[pairs[i] + 1]
        entry = _first_at_least(listed, starts[pairs[i]], end, rows[i])
        degrees[i] = indptr[entry + 1] - indptr[entry] if entry < end and listed[entry] == rows[i] else 0


@numba.njit
def _find_in_bitmap(words, ranks, indptr, pairs, rows, degrees):
    for i in range(len(pairs)):
        word = words[pairs[i], rows[i] >> 6]
        bit = np.uint64(1) << np.uint64(rows[i] & 63)
        degrees[i] = 0
        if word & bit:
            entry = ranks[pairs[i], rows[i] >> 6] + _count_bits(word & (bit - np.uint64(1)))
            degrees[i] = indptr[entry + 1] - indptr[entry]


@numba.njit
def _find_by_edge(starts, edge_rows, pairs, rows, degrees):
    for i in range(len(pairs)):
        low = starts[pairs[i]]
        high = starts[pairs[i] + 1]
        degrees[i] = _first_at_least(edge_rows, low, high, rows[i] + 1) - _first_at_least(edge_rows, low, high, rows[i])


def dense(edges):
    """Each function gives the encoding's size, its kernel, and that kernel's arrays."""
    size = 4 * edges.num_pairs * (edges.rows_per_pair + 1)
    if size > LARGEST_BUILT:
        return size, None, ()
    indptrs = np.zeros((edges.num_pairs, edges.rows_per_pair + 1), np.int32)
    np.add.at(indptrs, (edges.pairs, edges.rows + 1), 1)
    return size, _find_dense, (np.cumsum(indptrs, axis=1, out=indptrs),)


def listed_rows(edges):
    pairs, rows, indptr = _filled_rows(edges)
    starts = pairs.searchsorted(np.arange(edges.num_pairs + 1))
    return 4 * (2 * len(rows) + edges.num_pairs), _find_listed, (starts, rows, indptr)


def bitmap(edges):
    pairs, rows, indptr = _filled_rows(edges)
    shape = (edges.num_pairs, (edges.rows_per_pair + 63) // 64)
    words = np.zeros(shape, np.uint64)
    np.bitwise_or.at(words, (pairs, rows >> 6), np.uint64(1) << (rows & 63).astype(np.uint64))
    counts = np.zeros(shape, np.int32)
    np.add.at(counts, (pairs, rows >> 6), 1)
    ranks = counts.cumsum(dtype=np.int32).reshape(shape) - counts
    return words.nbytes + ranks.nbytes + 4 * (len(rows) + edges.num_pairs), _find_in_bitmap, (words, ranks, indptr)


def row_of_each_edge(edges):
    starts = edges.pairs.searchsorted(np.arange(edges.num_pairs + 1))
    return edges.rows.nbytes, _find_by_edge, (starts, edges.rows)


ENCODINGS = {
    "Dense `indptr`": dense,
    "Sorted row numbers": listed_rows,
    "Bitmap with ranks": bitmap,
    "A row number per edge": row_of_each_edge,
}


def _queries(edges):
    """Half are the rows of random edges, and half are random rows, which are nearly all empty."""
    random = np.random.default_rng(0)
    chosen = random.integers(len(edges.rows), size=QUERIES)
    is_random = random.random(QUERIES) < 0.5
    pairs = np.where(is_random, random.integers(edges.num_pairs, size=QUERIES), edges.pairs[chosen])
    rows = np.where(is_random, random.integers(edges.rows_per_pair, size=QUERIES), edges.rows[chosen])
    keys = edges.pairs * edges.rows_per_pair + edges.rows
    wanted = pairs * edges.rows_per_pair + rows
    return pairs, rows, keys.searchsorted(wanted, "right") - keys.searchsorted(wanted)


def _cell(encoding, edges, pairs, rows, expected):
    size, kernel, arrays = encoding(edges)
    text = f"{figure(size / 2**20)} MiB"
    if kernel is None:
        return text
    degrees = np.empty(QUERIES, np.int64)

    def one_round():
        start = time.process_time()
        kernel(*arrays, pairs, rows, degrees)
        return {"seconds": time.process_time() - start}

    (result,) = in_turns([one_round], rounds=9)
    assert np.array_equal(degrees, expected)
    return f"{text}, {result['seconds'] / QUERIES * 1e9:.0f} ns"


def run(inputs):
    yield "Relations", "Nodes", *ENCODINGS
    for num_relations, num_nodes in GRAPHS:
        edges = _edges(prepare(inputs.data, num_relations, num_nodes), num_nodes)
        queries = _queries(edges)
        yield f"{num_relations:,}", f"{num_nodes:,}", *(_cell(each, edges, *queries) for each in ENCODINGS.values())
