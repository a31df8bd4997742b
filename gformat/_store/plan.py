"""Decides, from the memory that is really free, which columns are used in place and which are read through the cache.

A mapped column that does not fit in memory collapses: each row faults alone, pulls in the system's readahead, and
evicts the topology. So the topology has first claim on memory, then the other columns, and the rest of the memory
caches the rows of those that were left out. Both ways give the same values, so a plan may change at any time.
"""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar

from gformat._container import block_cache
from gformat._runtime.limits import free_bytes
from gformat._runtime.messages import format_size

_ALWAYS_FITS = 64 << 20  # so that small files do not pay for asking the system
_LEAST_RESERVE = 256 << 20  # of the free memory, for the model and the libraries
_RESERVE_SHARE = 0.15
_BATCH_BYTES = 384 << 20  # of the batches under way. A cache yields to them later, but a map cannot.
_BATCH_SHARE = 0.25  # of all columns, at most, since a small graph has small batches
_WORKER_BYTES = 128 << 20  # what a worker process and its batches add
_LEAST_CACHE = 64 << 20
_CACHE_SHARE = 0.25  # of the room, at least, where not all is mapped
_WHOLE_TOPOLOGY_SHARE = 0.85  # of the cache, at most, for a topology that it can hold whole
_PARTIAL_TOPOLOGY_SHARE = 0.35  # for any other. Edges are wanted more evenly than features, so caching some saves less.
_INDEX_SHARE = 0.5  # what a cache's index can add to its rows, at most
_CODE_BYTES = 128 << 20  # of the libraries in use, which the system counts as free
_CHECK_SECONDS = 0.1

_log = logging.getLogger("gformat")


class Use(NamedTuple):
    """A column that is read by row."""

    label: str
    size: int
    is_topology: bool
    mappable: bool
    is_node_data: bool = False  # which a loader caches in its own process, and not in each worker


class Choice(NamedTuple):
    mapped: bool
    cache_bytes: int  # of each process that caches it


class RowCache(Protocol):
    """What the plan knows of the cache of one column."""

    limit: int

    @property
    def unfilled(self) -> int:
        """The bytes that it may still take from the system."""

    @property
    def held(self) -> int:
        """The bytes of its rows."""

    def shrink(self, size: int) -> None:
        """Holds no more bytes of rows from now on."""


_Cache = TypeVar("_Cache", bound=RowCache)


class Plan:
    """It owns the caches of rows, and keeps them within one budget. It pickles without them."""

    def __init__(self, name: str, access: str, budget: int | None) -> None:
        self.name = name
        self.access = access
        self.budget = budget  # as the caller gave it
        self.workers = 0
        self.ranks = 1
        self.announced = False
        self.mapped: dict[Hashable, bool] = {}  # for readers to note their answers in; a new plan gets a new dict
        self._uses: dict[Hashable, Use] = {}
        self._free: int | None = None
        self._choices: dict[Hashable, Choice] = {}
        self._needed = 0  # by all uses
        self._next_check = 0.0
        self._forget_caches()

    def _forget_caches(self) -> None:
        self._caches: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        _plans.add(self)

    def __getstate__(self) -> dict[str, Any]:
        """A worker follows its parent's plan, and leaves the announcing to it."""
        return {**vars(self), "announced": True, "_caches": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_caches()

    def choice(self, key: Hashable) -> Choice | None:
        """None for a column that has not been added."""
        return self._choices.get(key)

    def add(self, uses: dict[Hashable, Use], workers: int = 0, ranks: int = 1) -> None:
        """Plans for more columns, read by `workers` processes of this one's, on each of `ranks` ranks of this host."""
        with self._lock:
            new = {key: use for key, use in uses.items() if key not in self._uses}
            more_processes = workers > self.workers or ranks > self.ranks
            self.workers = max(self.workers, workers)
            self.ranks = max(self.ranks, ranks)
            self._uses.update(new)
            self._needed += sum(map(_memory_needed, new.values()))
            if not more_processes and self._everything_fits():
                # The earlier choices stand, which keeps this linear for thousands of columns that come one by one.
                self._choices.update({key: _unlimited(use) for key, use in new.items()})
            elif new or more_processes:
                self._choices = self._choose()
                self.mapped = {}
                self._drop_outgrown_caches()

    def _everything_fits(self) -> bool:
        needed = self._needed * max(self.workers, 1) * self._sharers
        if self.budget is not None:
            return needed <= min(_ALWAYS_FITS, row_budget(self.budget))
        return needed <= _ALWAYS_FITS or needed <= self._room() // 2

    @property
    def _sharers(self) -> int:
        """The ranks that divide the cache. A budget that the caller gave is that of one rank."""
        if self.budget is None:
            return self.ranks
        return 1

    def _copies(self, key: Hashable) -> int:
        """The processes of one rank that each have a cache of a column."""
        if self._uses[key].is_node_data:
            return 1
        return max(self.workers, 1)

    def _room(self) -> int:
        """The memory for mapped columns and caches. It is measured once, since our own caches take from it later."""
        if self._free is None:
            promised = sum(plan.unfilled for plan in list(_plans) if plan is not self)
            self._free = max(free_bytes() - promised, 0)
        reserve = max(int(self._free * _RESERVE_SHARE), _LEAST_RESERVE * self.ranks)
        return max(self._free - reserve - _WORKER_BYTES * self.workers * self.ranks, 0)

    @property
    def unfilled(self) -> int:
        """The bytes that its caches may still take from the system."""
        with_cache = [(choice, self._caches.get(key)) for key, choice in list(self._choices.items())]
        unmade = sum(choice.cache_bytes for choice, cache in with_cache if cache is None)
        return unmade + sum(cache.unfilled for _, cache in with_cache if cache is not None)

    def _choose(self) -> dict[Hashable, Choice]:
        mapped = self._choose_mapped()
        cached = {key: use for key, use in self._uses.items() if key not in mapped}
        if self.budget is not None:
            budget = row_budget(self.budget)
        else:
            budget = self._room() - sum(self._uses[key].size for key in mapped)
            if self.access != "direct" and not any(use.mappable for use in cached.values()):
                budget //= 2  # the other half is for the system's own cache of the file
            budget = max(budget, _LEAST_CACHE)
        wanted = {key: _whole_cache(use) * self._copies(key) for key, use in cached.items()}
        topology = {key: size for key, size in wanted.items() if cached[key].is_topology}
        data = {key: size for key, size in wanted.items() if not cached[key].is_topology}
        shares = _divide_cache(topology, data, budget // self._sharers)
        return {key: Choice(key in mapped, shares.get(key, 0) // self._copies(key)) for key in self._uses}

    def _choose_mapped(self) -> set[Hashable]:
        mappable = {key: use for key, use in self._uses.items() if use.mappable}
        total = sum(use.size for use in mappable.values())
        for_batches = min(_BATCH_BYTES, int(total * _BATCH_SHARE)) * self.ranks
        if self.access == "mmap" or total <= _ALWAYS_FITS or total + for_batches <= self._room():
            return set(mappable)
        room = self._room() - max(int(self._room() * _CACHE_SHARE), for_batches + _LEAST_CACHE)
        if self.budget is not None:
            room = self._room() - for_batches - self.budget * self.ranks
        mapped = set()
        for key, use in sorted(mappable.items(), key=lambda item: (not item[1].is_topology, item[1].size)):
            if use.size > max(room, 0):
                break
            mapped.add(key)
            room -= use.size
        return mapped

    def _drop_outgrown_caches(self) -> None:
        for key, cache in list(self._caches.items()):
            if not cache.limit <= self._choices[key].cache_bytes <= 2 * cache.limit:
                del self._caches[key]

    def cache(self, key: Hashable, make: Callable[[int], _Cache]) -> _Cache:
        """The cache of a column that has been added. `make` gets the bytes that it may hold."""
        with self._lock:
            if key not in self._caches:
                self._caches[key] = make(self._choices[key].cache_bytes)
            return self._caches[key]

    def heed_free_memory(self) -> None:
        """Shrinks the caches of columns that did not fit, if the batches, the model or other processes need the memory.

        The system would otherwise take it from the mapped columns, which costs far more reads than the caches save.
        """
        with self._lock:
            if self.budget is not None or time.monotonic() < self._next_check:
                return
            self._next_check = time.monotonic() + _CHECK_SECONDS
            mapped = sum(use.size for key, use in self._uses.items() if self._choices[key].mapped)
            shortage = mapped + _CODE_BYTES - free_bytes()
            caches = [cache for key, cache in self._caches.items() if self._uses[key].mappable]
            held = sum(cache.held for cache in caches)
            if shortage > 0 and held:
                for cache in caches:
                    cache.shrink(cache.held - cache.held * shortage // held)

    def announce(self, advice: str) -> None:
        """Says what was chosen, once, if some column is not used in place."""
        with self._lock:
            if self.announced:
                return
            self.announced = True
            mapped = [use for key, use in self._uses.items() if self._choices[key].mapped]
            cached = [use for key, use in self._uses.items() if not self._choices[key].mapped]
            cache_bytes = sum(choice.cache_bytes * self._copies(key) for key, choice in self._choices.items())
        chosen = f"reading {_described(cached)} through a cache of up to {format_size(cache_bytes)}"
        if mapped:
            chosen += f", and mapping {_described(mapped)}"
        if any(use.mappable for use in cached):
            _log.warning("%s does not fit the %s that is free: %s", self.name, format_size(self._free or 0), chosen)
        elif advice:
            _log.warning("%s: %s; %s", self.name, chosen, advice)
        else:
            _log.info("%s: %s", self.name, chosen)


def block_budget(budget: int | None) -> int:
    """The share of a budget for decoded blocks, which serve reads of ranges and of a few rows."""
    if budget is None:
        return block_cache.DEFAULT_BYTES
    return min(budget // 8, block_cache.DEFAULT_BYTES)


def row_budget(budget: int) -> int:
    return budget - block_budget(budget)


def _memory_needed(use: Use) -> int:
    if use.mappable:
        return use.size
    return _whole_cache(use)


def _whole_cache(use: Use) -> int:
    """Bytes in which a cache holds all of a column."""
    return use.size + int(use.size * _INDEX_SHARE) + 4096


def _unlimited(use: Use) -> Choice:
    if use.mappable:
        return Choice(True, 0)
    return Choice(False, _whole_cache(use))


def _divide_cache(topology: dict[Hashable, int], data: dict[Hashable, int], budget: int) -> dict[Hashable, int]:
    """Both dicts have the bytes in which the columns would be cached whole."""
    for_topology = sum(topology.values())
    if for_topology > budget * _WHOLE_TOPOLOGY_SHARE:
        for_topology = max(int(budget * _PARTIAL_TOPOLOGY_SHARE), budget - sum(data.values()))
    shares = _divide_evenly(topology, for_topology)
    return shares | _divide_evenly(data, budget - sum(shares.values()))


def _divide_evenly(wanted: dict[Hashable, int], budget: int) -> dict[Hashable, int]:
    """Equal shares, but what the small ones do not want goes to the others."""
    shares: dict[Hashable, int] = {}
    for key in sorted(wanted, key=wanted.__getitem__):
        shares[key] = min(wanted[key], budget // (len(wanted) - len(shares)))
        budget -= shares[key]
    return shares


def _described(uses: list[Use]) -> str:
    """As in "indptr, indices (1.0 GiB)"."""
    labels = list(dict.fromkeys(use.label for use in uses))
    listed = ", ".join(labels[:6])
    if len(labels) > 6:
        listed += f" and {len(labels) - 6} more"
    return f"{listed} ({format_size(sum(use.size for use in uses))})"


_plans: weakref.WeakSet[Plan] = weakref.WeakSet()
_shared: weakref.WeakValueDictionary[Hashable, Plan] = weakref.WeakValueDictionary()


def shared_plan(identity: Hashable, name: str, access: str) -> Plan:
    """One plan for all who open the same bytes without a budget, as a script's loaders do. Each would take all."""
    return _shared.setdefault((identity, access), Plan(name, access, None))


def _after_fork() -> None:
    """Another thread may have held a lock, or have been changing a cache."""
    for plan in list(_plans):
        plan.__setstate__(plan.__getstate__())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
