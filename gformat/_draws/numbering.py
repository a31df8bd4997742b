"""Numbers int64 keys in the order in which they first come. It checks nothing, so samplers use it directly."""

from __future__ import annotations

import numpy as np

from gformat._draws.table_kernels import LINE_BYTES, LINE_WORDS, look_up, probe
from gformat._runtime.allocation import new_int64
from gformat._runtime.arrays import Array, ceil_div
from gformat.errors import UsageError

_MAX_KEYS = 2**32 - 2
_STEP = 1 << 20  # keys inserted at once, so that many repeats do not make a large table
_SPARE_SHARE = 16  # room for a sixteenth more keys than expected, since like jobs differ a little
_DIRECT_WORDS = 32  # per key: up to here, clearing a word for each possible key takes less time than hashing


class Numbering:
    """Keys are flat, contiguous and writable int64. Set `wide` before giving one that is not from 0 to 2^32 - 1.

    limit: promises that all keys are from 0 to `limit - 1`. Where that is not many, they are their own slots.
    expected: the `peak` of an earlier table that had a like job. With room for that, the keys need not be moved.
    """

    def __init__(self, limit: int | None = None, expected: int = 0) -> None:
        self.peak = 0  # the most keys that it needed room for
        self._least_room = min(expected + expected // _SPARE_SHARE, _MAX_KEYS)
        self.wide = limit is not None and limit > 2**32
        self._limit = limit
        self._direct = False
        self._keys = np.empty(1, np.int64)
        self._slots = _NO_SLOTS
        self._count = 0

    @staticmethod
    def with_room_for(*lists: Array) -> Numbering:
        """An empty one, for these keys and no others."""
        expected = min(sum(map(len, lists)), _STEP)
        # One pass tells both: the OR of the keys is negative if any key is, and otherwise no key is above it.
        ceiling = 0
        for keys in lists:
            ceiling |= int(np.bitwise_or.reduce(keys))
        if ceiling >= 0:
            return Numbering(limit=ceiling + 1, expected=expected)
        numbering = Numbering(expected=expected)
        numbering.wide = True
        return numbering

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Array:
        """A view of the keys, in the order of their numbers."""
        return self._keys[: self._count]

    def insert(self, keys: Array, numbers: Array | None = None) -> Array:
        """Adds those that are new, and returns the number of each: in `numbers`, if that is given."""
        if numbers is None:
            numbers = new_int64(len(keys))
        for start in range(0, len(keys), _STEP):
            given = keys[start : start + _STEP]
            self._reserve(self._count + len(given))
            self._count = self._search(self._count, given, numbers[start:], insert=True)
        return numbers

    def find(self, keys: Array, wide: bool = False) -> Array:
        """The number of each key, or -1. `wide` says that some of these keys are."""
        numbers = new_int64(len(keys))
        self._search(self._count, keys, numbers, insert=False, wide=wide)
        return numbers

    def _search(self, count: int, given: Array, numbers: Array, insert: bool, wide: bool = False) -> int:
        if self._direct:
            return look_up(self._slots, self._keys, count, given, insert, numbers)
        return probe(self._slots, self._keys, count, self.wide or wide, given, insert, numbers)

    def _reserve(self, count: int) -> None:
        self.peak = max(self.peak, count)
        if count < len(self._keys):  # the kernel writes one key past the last
            return
        if count > _MAX_KEYS:
            raise UsageError(f"a set or table holds at most {_MAX_KEYS} keys")
        old = self.keys
        room = max(count + 1, 2 * self._count, self._least_room)
        self._keys = new_int64(room)
        if self._direct:
            self._keys[: len(old)] = old
            return
        if self._limit is not None and self._limit <= _DIRECT_WORDS * room:
            self._direct = True
            self._slots = _zero_words(self._limit)
        else:
            self._slots = _free_slots(room)
        self._search(0, old, new_int64(len(old)), insert=True)


def _free_slots(room: int) -> Array:
    """Half as many again as there is room for keys, in whole cache lines. A slot takes two words."""
    size = LINE_WORDS * (3 * room // LINE_WORDS + 1)
    words = _zero_words(size + LINE_WORDS)
    first = -words.ctypes.data % LINE_BYTES // words.itemsize
    return words[first : first + size]


def _zero_words(count: int) -> Array:
    pairs = new_int64(ceil_div(count, 2))
    pairs.view(np.uint8).fill(0)  # as bytes, this is a memset
    return pairs.view(np.uint32)


_NO_SLOTS = _free_slots(1)  # of every empty table. Nothing writes to them, since `_reserve` comes before an insert.
