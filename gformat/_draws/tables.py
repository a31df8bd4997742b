"""Sets and a hash table of 64-bit integers, all used a whole array at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from gformat._draws.numbering import Numbering
from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, ArrayLike, DType, as_array, as_int64
from gformat.errors import NotFoundError, UsageError

Update = Literal["assign", "add", "min", "max"]
_COMBINATIONS = {"add": np.add, "min": np.minimum, "max": np.maximum}


def as_keys(values: ArrayLike) -> Array:
    keys = as_array(values)
    if keys.size:
        too_large = keys.dtype == np.uint64 and int(keys.max()) >= 2**63
        if too_large or keys.dtype.kind not in "iu":
            raise UsageError(f"keys must be integers that fit int64, but have the dtype {keys.dtype}")
    return as_int64(keys)


def _is_wide(keys: Array) -> bool:
    """Whether any key has one of its upper 32 bits set."""
    return int(np.bitwise_or.reduce(keys, axis=None)) >> 32 != 0


class OrderedSet:
    """Integers in the order of their first insertion. A key's index in that order is its number.

    Methods take an array of keys of any shape, and give an array of that shape.

    >>> from gformat.ops import OrderedSet
    >>> nodes = OrderedSet([70, 30])
    >>> nodes.insert([30, 50, 70, 50])
    array([1, 2, 0, 2])
    >>> nodes.keys()
    array([70, 30, 50])
    """

    def __init__(self, keys: ArrayLike = ()) -> None:
        self._numbering = Numbering()
        self.insert(keys)

    def __len__(self) -> int:
        """The number of keys."""
        return len(self._numbering)

    def __iter__(self) -> Iterator[int]:
        """The keys, in the order of their numbers."""
        return iter(self._numbering.keys.tolist())

    def __contains__(self, key: ArrayLike) -> bool:
        """Whether one key is in the set."""
        return bool(self.contains(key))

    def __repr__(self) -> str:
        return f"OrderedSet({self.keys()})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """A copy of the keys, for NumPy."""
        return np.array(self._numbering.keys, dtype)

    def keys(self) -> Array:
        """A copy of the keys, in the order of their numbers."""
        return self._numbering.keys.copy()

    def insert(self, keys: ArrayLike) -> Array:
        """Adds those that are new, and returns the number of each."""
        given = as_keys(keys)
        self._numbering.wide = self._numbering.wide or _is_wide(given)
        return self._numbering.insert(given.ravel()).reshape(given.shape)

    def index(self, keys: ArrayLike) -> Array:
        """The number of each key, or -1."""
        given = as_keys(keys)
        return self._numbering.find(given.ravel(), _is_wide(given)).reshape(given.shape)

    def contains(self, keys: ArrayLike) -> Array:
        """Whether each key is in the set."""
        return self.index(keys) >= 0


class PairSet:
    """A set of pairs of integers of any size, numbered by first appearance.

    Each side is numbered first, which makes it fit 32 bits, so that a pair fits one key.
    """

    def __init__(self, first: ArrayLike, second: ArrayLike) -> None:
        if np.shape(first) != np.shape(second):
            raise UsageError("pairs must be two arrays of one length: (sources, destinations)")
        self._firsts = OrderedSet()
        self._seconds = OrderedSet()
        self._pairs = OrderedSet()
        self.numbers = self._pairs.insert(self._firsts.insert(first) << 32 | self._seconds.insert(second))

    def contains(self, first: Array, second: Array) -> Array:
        upper = self._firsts.index(first)
        lower = self._seconds.index(second)
        return (upper >= 0) & (lower >= 0) & self._pairs.contains(upper << 32 | lower)


def _check_range(values: Array, dtype: DType) -> None:
    """NumPy would cut a float short, and wrap an integer that does not fit."""
    if not values.size or dtype.kind == "f":
        return
    if values.dtype.kind == "f":
        raise UsageError(f"the table holds {dtype}, so values of {values.dtype} would be cut short")
    if values.dtype.kind not in "iu" or dtype.kind not in "iub" or np.can_cast(values.dtype, dtype):
        return
    low = 0
    high = 1
    if dtype.kind != "b":
        low = np.iinfo(dtype).min
        high = np.iinfo(dtype).max
    for value in (int(values.min()), int(values.max())):
        if not low <= value <= high:
            raise UsageError(f"the table holds {dtype}, from {low} to {high}, but a value is {value}")


class HashTable:
    """Integer keys to values of one dtype and shape, in the order of insertion.

    Args:
        dtype: that of the values.
        shape: that of one key's value; by default it is a single number.

    >>> from gformat.ops import HashTable
    >>> visits = HashTable(np.int64)
    >>> visits.update([7, 3, 7], 1, "add")
    >>> visits.get([3, 5, 7])
    array([1, 0, 2])
    """

    def __init__(self, dtype: DTypeLike = np.float64, shape: tuple[int, ...] = ()) -> None:
        self._set = OrderedSet()
        self._values = np.zeros((0, *shape), dtype)
        self._live = np.zeros(0, bool)  # a deleted key keeps its number until half are deleted
        self._count = 0

    def __len__(self) -> int:
        """The number of keys."""
        return self._count

    def __iter__(self) -> Iterator[int]:
        """The keys, in the order of insertion."""
        return iter(self.keys().tolist())

    def __contains__(self, key: ArrayLike) -> bool:
        """Whether one key is in the table."""
        return bool(self.contains(key))

    def __getitem__(self, keys: ArrayLike) -> Array:
        """The value of each key. Raises `NotFoundError` where one is missing."""
        numbers = self._numbers(keys)
        missing = numbers < 0
        if missing.any():
            raise NotFoundError(f"the table lacks keys such as {as_keys(keys)[missing][:3].tolist()}")
        return self._values.take(numbers, axis=0)

    def keys(self) -> Array:
        """A copy of the keys, in the order of insertion."""
        return self._set.keys()[self._live[: len(self._set)]]

    def values(self) -> Array:
        """A copy of the values, in the order of `keys`."""
        return self._values[self._live]

    def items(self) -> Iterator[tuple[int, Any]]:
        """Each key with its value, as Python objects."""
        return zip(self, self.values().tolist())

    def contains(self, keys: ArrayLike) -> Array:
        """Whether each key is in the table."""
        return self._numbers(keys) >= 0

    def get(self, keys: ArrayLike, default: ArrayLike = 0) -> Array:
        """The value of each key, or `default` where it is missing."""
        numbers = self._numbers(keys)
        found = numbers >= 0
        values = np.full(numbers.shape + self._values.shape[1:], default, self._values.dtype)
        values[found] = self._values[numbers[found]]
        return values

    def update(self, keys: ArrayLike, values: ArrayLike, op: Update = "assign") -> None:
        """Applies "assign", "add", "min" or "max" for each key in turn, repeats included. A new key is assigned."""
        one_of("op", op, ("assign", *_COMBINATIONS))
        flat = as_keys(keys).ravel()
        given = self._per_key(as_array(values), len(flat))
        numbers = self._set.insert(flat)
        self._make_room()
        distinct = OrderedSet()
        ranks = distinct.insert(numbers)
        new = ~self._live[distinct.keys()]
        indices = np.arange(len(flat))
        if op == "assign":
            lasts = np.zeros(len(distinct), np.int64)
            np.maximum.at(lasts, ranks, indices)
            self._values[numbers[lasts]] = given[lasts]
        else:
            firsts = np.full(len(distinct), len(flat))
            np.minimum.at(firsts, ranks, indices)
            assigned = firsts[new]
            self._values[numbers[assigned]] = given[assigned]
            rest = np.delete(indices, assigned)
            _COMBINATIONS[op].at(self._values, numbers[rest], given[rest])
        self._live[numbers] = True
        self._count += int(new.sum())

    def delete(self, keys: ArrayLike) -> None:
        """Removes those of the keys that are there."""
        numbers = np.unique(self._numbers(keys))
        numbers = numbers[numbers >= 0]
        self._live[numbers] = False
        self._count -= len(numbers)
        if 2 * self._count < len(self._set):
            self._set = OrderedSet(self.keys())
            self._values = self.values()
            self._live = np.ones(self._count, bool)

    def _per_key(self, values: Array, count: int) -> Array:
        _check_range(values, self._values.dtype)
        try:
            return np.broadcast_to(values.astype(self._values.dtype), (count, *self._values.shape[1:]))
        except ValueError:
            raise UsageError(f"{count} keys cannot take values of the shape {values.shape}") from None

    def _make_room(self) -> None:
        """For a value of every key in the set. The room at least doubles, so that growing takes linear time."""
        lacking = len(self._set) - len(self._live)
        if lacking <= 0:
            return
        extra = max(lacking, len(self._live))
        self._values = np.concatenate([self._values, np.zeros((extra, *self._values.shape[1:]), self._values.dtype)])
        self._live = np.concatenate([self._live, np.zeros(extra, bool)])

    def _numbers(self, keys: ArrayLike) -> Array:
        """As `OrderedSet.index`, with -1 for deleted keys too."""
        numbers = self._set.index(keys)
        if not len(self._live):
            return numbers
        return np.where(self._live[numbers], numbers, -1)
