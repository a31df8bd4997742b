"""Sets and a hash table of 64-bit integers, all used a whole array at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array, DType, as_array
from gformat._draws.table_kernels import probe
from gformat.errors import NotFoundError, UsageError

_MAX_KEYS = 2**32 - 2
_STEP = 1 << 20  # keys inserted at once, so that many repeats do not make a large table
_UPDATES = {"add": np.add, "min": np.minimum, "max": np.maximum}


def as_keys(values: Any) -> Array:
    keys = as_array(values)
    if keys.size and (keys.dtype.kind not in "iu" or (keys.dtype == np.uint64 and int(keys.max()) >> 63)):
        raise UsageError(f"keys must be integers that fit int64, but have the dtype {keys.dtype}")
    return np.require(keys, np.int64, ["C", "W"])


class OrderedSet:
    """Integers in the order of their first insertion. A key's place in that order is its number."""

    def __init__(self, keys: Any = ()) -> None:
        self._keys, self._slots = np.empty(1, np.int64), _free_slots(1)
        self._count, self._wide = 0, False
        self.insert(keys)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return iter(self._keys[: self._count].tolist())

    def __contains__(self, key: Any) -> bool:
        return bool(self.index(key) >= 0)

    def __repr__(self) -> str:
        return f"OrderedSet({self.keys()})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self._keys[: self._count].astype(dtype or np.int64)

    def keys(self) -> Array:
        return np.asarray(self)

    def insert(self, keys: Any) -> Array:
        """Adds those that are new, and returns the number of each."""
        given = as_keys(keys)
        self._wide = self._wide or _is_wide(given)
        return self._insert(given.ravel()).reshape(given.shape)

    def index(self, keys: Any) -> Array:
        """The number of each key, or -1."""
        given = as_keys(keys)
        numbers = np.empty(given.size, np.int64)
        probe(self._slots, self._keys, self._count, self._wide or _is_wide(given), given.ravel(), False, numbers)
        return numbers.reshape(given.shape)

    def contains(self, keys: Any) -> Array:
        return self.index(keys) >= 0

    def _insert(self, keys: Array) -> Array:
        """For flat int64 keys, where the caller has set `_wide` if any needs more than 32 bits."""
        numbers = np.empty(len(keys), np.int64)
        for start in range(0, len(keys), _STEP):
            given = keys[start : start + _STEP]
            self._reserve(self._count + len(given))
            self._count = probe(self._slots, self._keys, self._count, self._wide, given, True, numbers[start:])
        return numbers

    def _reserve(self, count: int) -> None:
        if count < len(self._keys):
            return
        if count > _MAX_KEYS:
            raise UsageError(f"a set or table holds at most {_MAX_KEYS} keys")
        old, room = self._keys[: self._count], max(count + 1, 2 * self._count)
        self._keys, self._slots = np.empty(room, np.int64), _free_slots(room)
        probe(self._slots, self._keys, 0, self._wide, old, True, np.empty(len(old), np.int64))


def _free_slots(room: int) -> Array:
    """Half as many again as there is room for keys, in whole cache lines."""
    words = np.zeros(16 * (room * 3 // 16 + 2), np.uint32)
    return words[-words.ctypes.data % 64 // 4 :][: len(words) - 16]


def _is_wide(keys: Array) -> bool:
    return bool(keys.size) and bool(int(np.bitwise_or.reduce(keys, axis=None)) >> 32)


class PairSet:
    """A set of pairs of integers of any size, numbered by first appearance."""

    def __init__(self, first: Any, second: Any) -> None:
        if np.shape(first) != np.shape(second):
            raise UsageError("pairs must be two arrays of one length: (sources, destinations)")
        self._firsts, self._seconds, self._pairs = OrderedSet(), OrderedSet(), OrderedSet()
        self.numbers = self._pairs.insert(self._firsts.insert(first) << 32 | self._seconds.insert(second))

    def contains(self, first: Array, second: Array) -> Array:
        a, b = self._firsts.index(first), self._seconds.index(second)
        return (a >= 0) & (b >= 0) & self._pairs.contains(a << 32 | b)


def _check_range(values: Array, dtype: DType) -> None:
    """NumPy would wrap an integer that does not fit."""
    if values.size and values.dtype.kind in "iu" and dtype.kind in "iub" and not np.can_cast(values.dtype, dtype):
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        for value in (int(values.min()), int(values.max())):
            if not low <= value <= high:
                raise UsageError(f"the table holds {dtype}, from {low} to {high}, but a value is {value}")


class HashTable:
    """Integer keys to values of one dtype and shape, in the order of insertion."""

    def __init__(self, dtype: Any = np.float64, shape: tuple[int, ...] = ()) -> None:
        self._set = OrderedSet()
        self._values = np.zeros((0, *shape), dtype)
        self._live = np.zeros(0, bool)  # a deleted key keeps its place until half are deleted
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return iter(self.keys().tolist())

    def __contains__(self, key: Any) -> bool:
        return bool(self.contains(key))

    def __getitem__(self, keys: Any) -> Array:
        numbers = self._numbers(keys)
        if (numbers < 0).any():
            raise NotFoundError(f"the table lacks keys such as {as_keys(keys)[numbers < 0][:3].tolist()}")
        return self._values.take(numbers, axis=0)

    def keys(self) -> Array:
        return self._set.keys()[self._live[: len(self._set)]]

    def values(self) -> Array:
        return self._values[self._live]

    def items(self) -> Iterator[tuple[int, Any]]:
        return zip(self, self.values().tolist())

    def contains(self, keys: Any) -> Array:
        return self._numbers(keys) >= 0

    def get(self, keys: Any, default: Any = 0) -> Array:
        numbers = self._numbers(keys)
        values = np.full(numbers.shape + self._values.shape[1:], default, self._values.dtype)
        values[numbers >= 0] = self._values[numbers[numbers >= 0]]
        return values

    def update(self, keys: Any, values: Any, op: str = "assign") -> None:
        """Applies "assign", "add", "min" or "max" for each key in turn, repeats included. A new key is assigned."""
        one_of("op", op, ("assign", *_UPDATES))
        keys, values = as_keys(keys).ravel(), as_array(values)
        if values.size and values.dtype.kind == "f" and self._values.dtype.kind != "f":
            raise UsageError(f"the table holds {self._values.dtype}, so values of {values.dtype} would be cut short")
        _check_range(values, self._values.dtype)
        try:
            values = np.broadcast_to(values.astype(self._values.dtype), (len(keys), *self._values.shape[1:]))
        except ValueError:
            raise UsageError(f"{len(keys)} keys cannot take values of the shape {values.shape}") from None
        numbers = self._set.insert(keys)
        if (extra := len(self._set) - len(self._live)) > 0:
            padding = [(0, max(extra, len(self._live)))] + [(0, 0)] * (self._values.ndim - 1)
            self._values, self._live = np.pad(self._values, padding), np.pad(self._live, padding[0])
        distinct = OrderedSet()
        ranks, places = distinct.insert(numbers), np.arange(len(keys))
        chosen = np.full(len(distinct), -1 if op == "assign" else len(keys))  # each key's last, or first, place
        (np.maximum if op == "assign" else np.minimum).at(chosen, ranks, places)
        new = ~self._live[distinct.keys()]
        chosen = chosen if op == "assign" else chosen[new]
        self._values[numbers[chosen]] = values[chosen]
        if op != "assign":
            rest = np.delete(places, chosen)
            _UPDATES[op].at(self._values, numbers[rest], values[rest])
        self._live[numbers] = True
        self._count += int(new.sum())

    def delete(self, keys: Any) -> None:
        """Removes those of the keys that are there."""
        numbers = np.unique(self._numbers(keys))
        self._live[numbers[numbers >= 0]] = False
        self._count -= int((numbers >= 0).sum())
        if 2 * self._count < len(self._set):
            self._set, self._values = OrderedSet(self.keys()), self.values()
            self._live = np.ones(self._count, bool)

    def _numbers(self, keys: Any) -> Array:
        numbers = self._set.index(keys)
        return np.where(self._live[numbers], numbers, -1) if len(self._live) else numbers
