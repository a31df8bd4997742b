"""Numbers int64 keys in the order in which they first come. It checks nothing, so samplers use it directly."""

from __future__ import annotations

import numpy as np

from gformat._draws.table_kernels import APPEND, FIND, INSERT, LINE_BYTES, LINE_WORDS, look_up, probe
from gformat._runtime.allocation import new_int64
from gformat._runtime.arrays import Array, ceil_div
from gformat.errors import UsageError

_MAX_KEYS = 2**32 - 2
_STEP = 1 << 20  # keys inserted at once, so that many repeats do not make a large table
_SPARE_SHARE = 16  # room for a sixteenth more keys than are needed, since like jobs differ a little
_DIRECT_WORDS = 32  # per key: up to here, clearing a word for each possible key takes less time than hashing


class Numbering:
    """Keys are flat, contiguous and writable int64. Set `wide` before giving one that is not from 0 to 2^32 - 1.

    limit: promises that all keys are from 0 to `limit - 1`. Where that is not many, they are their own slots.
    expected: with room for so many keys from the start, they need not be moved.
    """

    def __init__(self, limit: int | None = None, expected: int = 0) -> None:
        self._least_room = expected + 1
        self.wide = limit is not None and limit > 2**32
        self._limit = limit
        self.direct = False
        self.all_keys = np.empty(1, np.int64)  # with the room for more
        self.slots = _NO_SLOTS
        self.count = 0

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
        return self.count

    @property
    def keys(self) -> Array:
        """A view of the keys, in the order of their numbers."""
        return self.all_keys[: self.count]

    def clear(self) -> None:
        """Forgets the keys, and keeps the memory."""
        if not self.count:
            return
        if self.direct and _DIRECT_WORDS * self.count < len(self.slots):
            self.slots[self.keys] = 0
        else:
            self.slots.view(np.uint8).fill(0)
        self.count = 0

    def insert(self, keys: Array, numbers: Array | None = None) -> Array:
        """Adds those that are new, and returns the number of each: in `numbers`, which may be `keys`, if given."""
        if numbers is None:
            numbers = new_int64(len(keys))
        if len(keys) > _STEP:
            for start in range(0, len(keys), _STEP):
                self.insert(keys[start : start + _STEP], numbers[start:])
            return numbers
        self.reserve(self.count + len(keys))
        self.count = self._search(self.count, keys, numbers, INSERT)
        return numbers

    def append(self, keys: Array) -> None:
        """Gives each key the next number, even a known one, which is still found under its first."""
        self.reserve(self.count + len(keys))
        self.count = self._search(self.count, keys, np.empty(len(keys), np.int64), APPEND)

    def find(self, keys: Array, wide: bool = False) -> Array:
        """The number of each key, or -1. `wide` says that some of these keys are."""
        numbers = new_int64(len(keys))
        self._search(self.count, keys, numbers, FIND, wide)
        return numbers

    def _search(self, count: int, given: Array, numbers: Array, mode: int, wide: bool = False) -> int:
        if self.direct:
            return look_up(self.slots, self.all_keys, count, given, mode, numbers)
        return probe(self.slots, self.all_keys, count, self.wide or wide, given, mode, numbers)

    def reserve(self, count: int) -> None:
        if count < len(self.all_keys):  # the kernel writes one key past the last
            return
        if count > _MAX_KEYS:
            raise UsageError(f"a set or table holds at most {_MAX_KEYS} keys")
        old = self.keys
        room = max(count + count // _SPARE_SHARE + 1, 2 * self.count, self._least_room)
        self.all_keys = new_int64(room)
        if self.direct:
            self.all_keys[: len(old)] = old
            return
        if self._limit is not None and self._limit <= _DIRECT_WORDS * room:
            self.direct = True
            self.slots = _zero_words(self._limit)
        else:
            self.slots = _free_slots(room)
        self._search(0, old, new_int64(len(old)), APPEND)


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


_NO_SLOTS = _free_slots(1)  # of every empty table. Nothing writes to them, since `reserve` comes before an insert.
