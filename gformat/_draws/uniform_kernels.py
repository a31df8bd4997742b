"""Uniform draws from rows, and what all draw kernels are given."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import borrowing_kernel, inline
from gformat._runtime.intrinsics import either
from gformat._runtime.random import below, bits


class Draws(NamedTuple):
    """How much to draw from each row. `fanouts` has an entry per row, or one for all."""

    stream: int
    counters: Array  # with the stream, a row's counter gives the key of its random numbers
    counts: Array  # of the edges to draw from
    fanouts: Array  # -1 takes all
    replace: bool


@inline
def of_row(values: Array, row: int) -> int:
    """A row's entry, where the last entry serves all later rows."""
    return values[np.uint64(min(row, len(values) - 1))]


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


@borrowing_kernel
def total_size(counts: Array, fanouts: Array, replace: bool) -> int:
    """The edges drawn from all rows, if no filter bars any."""
    total = 0
    for row in range(len(counts)):
        total += draw_size(counts[row], of_row(fanouts, row), replace)
    return total


@borrowing_kernel
def draw_uniform(draws: Draws, rows: Array, picks: Array) -> None:
    """Fills `rows` and `picks`, which have the `total_size`."""
    done = 0
    for row in range(len(draws.counts)):
        key = bits(draws.stream, draws.counters[row])
        stop = append_uniform(key, draws.counts[row], of_row(draws.fanouts, row), draws.replace, picks, done)
        for i in range(done, stop):
            rows[np.uint64(i)] = row
        done = stop
