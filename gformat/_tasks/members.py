"""A test of many numbers against a list of some."""

from __future__ import annotations

import numpy as np

from gformat._runtime.arrays import Array

_MAX_SIEVE = 1 << 22  # bytes


class Members:
    """Called with an array, it tells which items are among some ascending integers."""

    def __init__(self, ascending: Array) -> None:
        self._ascending = ascending
        # A binary search misses the cache at each step, so a table of the low bits rules out most numbers first.
        self._sieve = np.zeros(min(16 << len(ascending).bit_length(), _MAX_SIEVE), bool)
        self._sieve[ascending & (len(self._sieve) - 1)] = True

    def __call__(self, numbers: Array) -> Array:
        found = self._sieve[numbers & (len(self._sieve) - 1)]
        candidates = numbers[found]
        positions = self._ascending.searchsorted(candidates)
        found[found.copy()] = self._ascending.take(positions, mode="clip") == candidates
        return found


class Pairs:
    """Like `Members`, for pairs of integers in any order. Two large numbers do not fit one word, but their ranks do."""

    def __init__(self, firsts: Array, seconds: Array) -> None:
        self._firsts = np.unique(firsts)
        self._seconds = np.unique(seconds)
        self._is_first = Members(self._firsts)
        self._is_second = Members(self._seconds)
        self._is_pair = Members(np.unique(self._words(firsts, seconds)))

    def __call__(self, firsts: Array, seconds: Array) -> Array:
        found = self._is_first(firsts) & self._is_second(seconds)
        candidates = np.flatnonzero(found)
        found[candidates] = self._is_pair(self._words(firsts[candidates], seconds[candidates]))
        return found

    def _words(self, firsts: Array, seconds: Array) -> Array:
        return self._firsts.searchsorted(firsts) * len(self._seconds) + self._seconds.searchsorted(seconds)
