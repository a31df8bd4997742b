"""Counts of the reads that go through the cache."""

from __future__ import annotations

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class IoStats:
    """What was read by row, for the columns that are not used in place. Two of these can be added or subtracted.

    bytes_read, requests: from the disk or the server.
    hits, misses: the rows that were found in the cache, and those that were not.
    """

    bytes_read: int = 0
    requests: int = 0
    hits: int = 0
    misses: int = 0

    @property
    def hit_rate(self) -> float:
        """The share of the rows that were found in the cache; 1 if none was asked for."""
        if not self.misses:
            return 1.0
        return self.hits / (self.hits + self.misses)

    def __add__(self, other: IoStats) -> IoStats:
        return IoStats(
            self.bytes_read + other.bytes_read,
            self.requests + other.requests,
            self.hits + other.hits,
            self.misses + other.misses,
        )

    def __sub__(self, other: IoStats) -> IoStats:
        return self + IoStats(-other.bytes_read, -other.requests, -other.hits, -other.misses)


_NOTHING = IoStats()


class IoCounter:
    """A running total that threads may add to. It needs no lock, which a fork could leave held."""

    def __init__(self) -> None:
        self._by_thread: dict[int, IoStats] = {}

    def add(self, stats: IoStats) -> None:
        thread = threading.get_ident()
        self._by_thread[thread] = self._by_thread.get(thread, IoStats()) + stats

    def of_this_thread(self) -> IoStats:
        return self._by_thread.get(threading.get_ident(), _NOTHING)

    def total(self) -> IoStats:
        return sum(list(self._by_thread.values()), IoStats())
