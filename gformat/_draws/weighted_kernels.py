"""Draws from one row by weight.

They follow successive sampling exactly. Three methods, all of that distribution, each make the draws that the one
before gave up on: rejection against the row's largest weight, for float32; the inverse of the cumulative weights,
summed in blocks, with repeats thrown away; and the smallest keys Exp(1) / weight (Efraimidis and Spirakis).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gformat._draws.heap_kernels import PICK, offer
from gformat._draws.uniform_kernels import holds
from gformat._rows.number_kernels import FLOAT32, float_key, load_number
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, summing
from gformat._runtime.intrinsics import either, load, load_item, prefetch, reinterpret
from gformat._runtime.random import below, bits, unit

BLOCK = 64
BAD_WEIGHT = -1
_MOST_COMPARED = 128  # the first two methods compare each draw with all before it, which suits only so many
_INFINITY_BITS = 0x7F800000  # of float32


class Weights(NamedTuple):
    """Those of one row."""

    address: int
    code: int
    size: int


@inline
def _num_blocks(weights: Weights) -> int:
    return (weights.size + BLOCK - 1) // BLOCK


@summing
def _sum_singles(address: int, count: int) -> tuple[float, int]:
    """The sum of some float32, and 1 if any is negative or NaN."""
    total = 0.0
    bad = 0
    for i in range(count):
        weight = load_item(address, np.float32, i)
        total += np.float64(weight)
        bad |= np.int64(not weight >= 0)
    return total, bad


@inline
def _sum_block(weights: Weights, first: int) -> tuple[float, int]:
    if weights.code == FLOAT32 and first + BLOCK <= weights.size:
        address = weights.address + 4 * first
        for line in range(0, 4 * BLOCK, 64):
            prefetch(address + 1024 + line)
        return _sum_singles(address, BLOCK)
    total = 0.0
    bad = 0
    for i in range(first, min(first + BLOCK, weights.size)):
        weight = load_number(weights.address, weights.code, i)
        total += weight
        bad |= np.int64(not weight >= 0)
    return total, bad


@inline
def _cumulate(weights: Weights, sums: Array) -> bool:
    """Sets `sums[b]` to the weight before block b, and says whether all weights are finite and not negative."""
    sums[0] = 0.0
    any_bad = 0
    for block in range(_num_blocks(weights)):
        total, bad = _sum_block(weights, block * BLOCK)
        sums[block + 1] = sums[block] + total
        any_bad |= bad
    return any_bad == 0 and sums[_num_blocks(weights)] < math.inf


@inline
def _invert(weights: Weights, sums: Array, target: float) -> int:
    """The item at which the cumulative weight passes `target`, or -1 where rounding leaves none."""
    block = 0
    span = _num_blocks(weights)
    while span > 1:
        half = span >> 1
        block = either(sums[block + half] <= target, block + half, block)
        span -= half
    target -= sums[block]
    for i in range(block * BLOCK, min(block * BLOCK + BLOCK, weights.size)):
        target -= load_number(weights.address, weights.code, i)
        if target < 0:
            return i
    return -1


@inline
def _by_rejection(key: int, weights: Weights, k: int, replace: bool, picks: Array, first: int) -> int:
    """Appends up to k draws by float32 weights: all of them, unless a few weights dwarf the rest or one is bad."""
    highest = np.uint32(0)
    for i in range(weights.size):  # as integers, good weights keep their order, and bad ones come above them
        highest = np.uint32(max(highest, load_item(weights.address, np.uint32, i)))
    if highest >= _INFINITY_BITS:
        return first
    top = np.float64(reinterpret(highest, np.float32))
    done = first
    for trial in range(6 * k + 8):
        if done - first == k:
            break
        pick = below(key, 2 * trial, weights.size)
        picks[np.uint64(done)] = pick
        accepted = unit(key, 2 * trial + 1) * top < load(weights.address + 4 * pick, np.float32)
        fresh = replace | (not holds(picks, first, done, pick))
        done += np.int64(accepted & fresh)  # no branch, since acceptance has no pattern
    return done


@inline
def _all_positive(weights: Weights, picks: Array, done: int) -> int:
    for i in range(weights.size):
        if load_number(weights.address, weights.code, i) > 0:
            picks[done] = i
            done += 1
    return done


@inline
def append_weighted(
    key: int, weights: Weights, k: int, replace: bool, sums: Array, heap: Array, picks: Array, first: int
) -> int:
    """Writes k draws to `picks` from `first` on, or all items of positive weight where there are no more.

    Returns where they end, or BAD_WEIGHT. `sums` and `heap` are scratch space.
    """
    takes_all = k < 0 or weights.size == 0 or (weights.size <= k and not replace)
    stop = first + k
    done = first
    if weights.code == FLOAT32 and 0 < k <= _MOST_COMPARED and not takes_all:
        done = _by_rejection(bits(key, -2), weights, k, replace, picks, first)
        if done == stop:
            return stop

    if not _cumulate(weights, sums):
        return BAD_WEIGHT
    total = sums[_num_blocks(weights)]
    if takes_all or total == 0:
        return _all_positive(weights, picks, first)
    most_trials = 0
    if k <= _MOST_COMPARED:
        most_trials = 2 * k + weights.size // 16 + 4
    trial = 0
    while done < stop and (replace or trial < most_trials):
        pick = _invert(weights, sums, unit(key, trial) * total)
        trial += 1
        if pick >= 0 and (replace or not holds(picks, first, done, pick)):
            picks[done] = pick
            done += 1
    if done == stop:
        return stop

    size = 0
    for i in range(weights.size):
        weight = load_number(weights.address, weights.code, i)
        if weight > 0 and not holds(picks, first, done, i):
            exponential = -math.log1p(-unit(key, trial + i))
            rank = math.log(exponential) - math.log(weight)  # in logarithms, since the quotient could overflow
            size = offer(heap, size, stop - done, float_key(rank), 0, i)
    for i in range(size):
        picks[done + i] = heap[i, PICK]
    return done + size
