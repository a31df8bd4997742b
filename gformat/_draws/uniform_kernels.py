"""Uniform draws from rows."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import either
from gformat._runtime.random import below, bits

_RUN = 16


@inline
def draw_size(count: int, k: int, replace: bool) -> int:
    """How many edges a fanout of k gives, of `count`."""
    if k < 0 or count == 0:
        return count
    if replace:
        return k
    return min(count, k)


@inline
def holds(values: Array, start: int, stop: int, value: int) -> bool:
    found = False
    for i in range(start, stop):  # without an early exit, this compiles to vector instructions
        found |= values[np.uint64(i)] == value
    return found


@inline
def _append_by_floyd(key: int, count: int, k: int, picks: Array, done: int) -> None:
    """Floyd's method. It may compare each pick with all before it, but one word mostly tells that the pick is new."""
    seen = np.uint64(0)  # a bit for each pick modulo 64
    for i in range(k):
        top = count - k + i
        pick = below(key, i, top + 1)
        taken = seen & _bit(pick) != 0
        if taken & (count > 64):
            taken = holds(picks, done, done + i, pick)
        pick = either(taken, top, pick)
        seen |= _bit(pick)
        picks[np.uint64(done + i)] = pick


@inline
def _bit(number: int) -> np.uint64:
    return np.uint64(1) << np.uint64(number & 63)


@inline
def append_uniform(key: int, count: int, k: int, replace: bool, picks: Array, done: int) -> int:
    """Writes k of the numbers below `count` to `picks`, from `done` on. Returns where they end."""
    if k < 0 or count == 0 or (count <= k and not replace):
        for i in range(count):
            picks[np.uint64(done + i)] = i
        return done + count
    if replace:
        for i in range(k):
            picks[np.uint64(done + i)] = below(key, i, count)
        return done + k
    if k <= 32 or k * k < 8 * count:
        _append_by_floyd(key, count, k, picks, done)
        return done + k
    stop = done + k
    for i in range(count):  # takes each number with the chance of those wanted among those left
        if below(key, i, count - i) < stop - done:
            picks[done] = i
            done += 1
    return stop


@inline
def _fill(values: Array, start: int, count: int, first: int, step: int) -> None:
    """It writes up to `_RUN` too many, since the processor would mispredict the end of an exact loop."""
    done = 0
    while True:
        for i in range(_RUN):
            values[np.uint64(start + done + i)] = first + step * (done + i)
        done += _RUN
        if done >= count:
            return


@borrowing_kernel
def draw_uniform(rules: Array, rows: Array, parents: Array, picks: Array, start: int, done: int) -> tuple[int, int]:
    """For rows that no filter applies to. See `edge_kernels` for the arguments."""
    replace = rules[0].replace != 0
    for number in range(start, len(rows)):
        row = rows[np.uint64(number)]
        first = row.first
        size = draw_size(row.count, row.fanout, replace)
        if done + size + _RUN > len(picks):
            return number, done
        if replace or size < row.count:
            append_uniform(bits(row.key, row.route), row.count, row.fanout, replace, picks, done)
            for i in range(done, done + size):
                picks[np.uint64(i)] += first
        else:
            _fill(picks, done, size, first, 1)
        _fill(parents, done, size, number, 0)
        done += size
    return len(rows), done


@borrowing_kernel
def total_size(counts: Array, fanouts: Array, replace: bool) -> int:
    """The most edges that some rows give. The last fanout serves all later rows."""
    total = 0
    for row in range(len(counts)):
        total += draw_size(counts[row], fanouts[min(row, len(fanouts) - 1)], replace)
    return total


@borrowing_kernel
def draw_numbers(
    stream: int, counters: Array, counts: Array, fanouts: Array, replace: bool, parents: Array, picks: Array
) -> None:
    """Draws from the numbers below each count, into arrays of the `total_size`."""
    done = 0
    for row in range(len(counts)):
        k = fanouts[np.uint64(min(row, len(fanouts) - 1))]
        stop = append_uniform(bits(stream, counters[row]), counts[row], k, replace, picks, done)
        for i in range(done, stop):
            parents[np.uint64(i)] = row
        done = stop
