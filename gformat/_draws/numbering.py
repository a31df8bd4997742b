"""Numbers int64 keys in the order in which they first come. It checks nothing, so samplers use it directly."""

from __future__ import annotations

import numpy as np

from gformat._arrays import Array
from gformat._draws.table_kernels import LINE_BYTES, LINE_WORDS, probe
from gformat.errors import UsageError

_MAX_KEYS = 2**32 - 2
_STEP = 1 << 20  # keys inserted at once, so that many repeats do not make a large table


class Numbering:
    """Keys are flat, contiguous and writable int64. Set `wide` before giving one that is not from 0 to 2^32 - 1."""

    def __init__(self, wide: bool = False) -> None:
        self.wide = wide
        self._keys = np.empty(1, np.int64)
        self._slots = _free_slots(1)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Array:
        """A view of the keys, in the order of their numbers."""
        return self._keys[: self._count]

    def insert(self, keys: Array) -> Array:
        """Adds those that are new, and returns the number of each."""
        numbers = np.empty(len(keys), np.int64)
        for start in range(0, len(keys), _STEP):
            given = keys[start : start + _STEP]
            self._reserve(self._count + len(given))
            self._count = probe(self._slots, self._keys, self._count, self.wide, given, True, numbers[start:])
        return numbers

    def find(self, keys: Array, wide: bool = False) -> Array:
        """The number of each key, or -1. `wide` says that some of these keys are."""
        numbers = np.empty(len(keys), np.int64)
        probe(self._slots, self._keys, self._count, self.wide or wide, keys, False, numbers)
        return numbers

    def _reserve(self, count: int) -> None:
        if count < len(self._keys):  # the kernel writes one key past the last
            return
        if count > _MAX_KEYS:
            raise UsageError(f"a set or table holds at most {_MAX_KEYS} keys")
        old = self.keys
        room = max(count + 1, 2 * self._count)
        self._keys = np.empty(room, np.int64)
        self._slots = _free_slots(room)
        probe(self._slots, self._keys, 0, self.wide, old, True, np.empty(len(old), np.int64))


def _free_slots(room: int) -> Array:
    """Half as many again as there is room for keys, in whole cache lines. A slot takes two words."""
    size = LINE_WORDS * (3 * room // LINE_WORDS + 1)
    words = np.zeros(size + LINE_WORDS, np.uint32)
    first = -words.ctypes.data % LINE_BYTES // words.itemsize
    return words[first : first + size]
