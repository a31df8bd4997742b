"""The decoded blocks and block tables that were used last."""

from __future__ import annotations

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable

from gformat._runtime.arrays import Array

DEFAULT_BYTES = 64 << 20
_ENTRY_BYTES = 256  # what Python's objects add to each array


class BlockCache:
    """Keeps the arrays used last, up to a number of bytes. Threads may share it."""

    def __init__(self, limit: int = DEFAULT_BYTES) -> None:
        self.limit = limit
        self.reset()
        _caches.add(self)

    def reset(self) -> None:
        self.size = 0
        self._arrays: OrderedDict[Hashable, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], Array]) -> Array:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
                return self._arrays[key]
        array = load()
        array.flags.writeable = False
        with self._lock:
            if key not in self._arrays:
                self._arrays[key] = array
                self.size += array.nbytes + _ENTRY_BYTES
            while self.size > self.limit and len(self._arrays) > 1:
                _, oldest = self._arrays.popitem(last=False)
                self.size -= oldest.nbytes + _ENTRY_BYTES
        return array


_caches: weakref.WeakSet[BlockCache] = weakref.WeakSet()


def _reset_caches() -> None:
    for cache in _caches:
        cache.reset()


if hasattr(os, "register_at_fork"):  # another thread may hold a lock at the fork
    os.register_at_fork(after_in_child=_reset_caches)
