"""The rules on names (spec.md, section 5), each checked for many names at once.

A rule takes the earlier ones for granted, and those on segments too.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from gformat._container.dtypes import ITEM_SIZES
from gformat._container.faults import BrokenRuleError, any_true, broken, refuse
from gformat._container.header import MAX_DIMS, MAX_KEY_SIZE, NONE, Header
from gformat._container.segment_structure import WINDOW, has_remainder
from gformat._runtime.arrays import Array

MAX_ITEMS = 1 << 59
_ONE = np.uint64(1)
_FEW = 64  # names that Python checks sooner than NumPy starts up
_WORD = 8
# Entry n keeps the first n bytes of a big-endian word.
_MASKS = np.array([(1 << 64) - (1 << 8 * (_WORD - size)) for size in range(_WORD + 1)], np.uint64)


def check_names(header: Header) -> None:
    text = b"".join([header.keys.data, bytes(MAX_KEY_SIZE + _WORD)])  # so that no word of a key lies past the end
    checker = _Checker(header, text)
    if len(header.names) <= WINDOW or not checker.passes_in_windows():
        checker.check(header.names)


def count_items(shape: tuple[int, ...]) -> int:
    """The product that rules N4 and G9 limit."""
    return math.prod(dim or 1 for dim in shape)


class _Checker:
    def __init__(self, header: Header, text: bytes) -> None:
        self._header = header
        self._text = text
        self._is_ascii = text.isascii()

    def passes_in_windows(self) -> bool:
        names = self._header.names
        try:
            for first in range(0, len(names), WINDOW):
                self.check(names[first : first + WINDOW + 1])  # with one more, whose key must be higher too
        except BrokenRuleError:
            return False
        return True

    def check(self, names: Array) -> None:
        """The messages are right only for the whole table."""
        _check_limits(self._header, names)
        self._check_keys(names)
        _check_sizes(self._header, names)

    def _check_keys(self, names: Array) -> None:
        starts = names["key_offset"].astype(np.int64)
        sizes = names["key_size"].astype(np.int16)
        if len(starts) <= _FEW or not self._is_ascii:
            keys = [self._text[start : start + size] for start, size in zip(starts.tolist(), sizes.tolist())]
            if not self._is_ascii:
                _check_encoding(keys)
            bad = np.array([before >= key for before, key in itertools.pairwise(keys)])
        else:
            bad = _falling(self._text, starts, sizes)
        key = self._header.key
        refuse("N3", bad, lambda i: f"the key {key(i + 1)!r} follows {key(i)!r}, so the keys do not ascend")


def _check_limits(header: Header, names: Array) -> None:
    key_sizes = names["key_size"].astype(np.int64)
    num_dims = names["num_dims"].astype(np.int64)
    segment = names["segment"].copy()
    bad = (key_sizes < 1) | (key_sizes > MAX_KEY_SIZE) | (names["key_offset"] + key_sizes > len(header.keys))
    bad |= (num_dims > MAX_DIMS) | (names["dim_offset"] + num_dims > len(header.dims))
    bad |= (segment != NONE) & (segment >= len(header.segments))
    refuse("N1", bad, lambda i: f"name {i} has a key, shape or segment outside its limits: {names[i]}")


def _check_sizes(header: Header, names: Array) -> None:
    def rule(name: str, bad: Array, message: str) -> None:
        refuse(name, bad, lambda i: f"the array {header.key(i)!r} of shape {header.shape(i)} {message}")

    items, too_many = _item_counts(header.dims, names["dim_offset"], names["num_dims"])
    rule("N4", too_many, "has 2^59 items or more")
    segment = names["segment"].astype(np.int64)
    item_sizes = ITEM_SIZES.take(names["dtype"])
    known = item_sizes != 0
    bad = items * item_sizes != _of_segments(header, "plain_size", segment)
    rule("N5", known & bad, "does not have the size of its segment")
    bad = has_remainder(_of_segments(header, "alignment", segment), item_sizes)
    rule("N6", known & bad, "is not aligned to its item size")


def _of_segments(header: Header, field: str, numbers: Array) -> Array:
    """A field of each of some segments, and 0 for NONE."""
    if not any_true(numbers == NONE):
        return header.segments[field][numbers]
    stored = numbers != NONE
    values = np.zeros(len(numbers), np.uint64)
    values[stored] = header.segments[field][numbers[stored]]
    return values


def _check_encoding(keys: list[bytes]) -> None:
    for key in keys:
        if key.decode(errors="ignore").encode() != key:
            raise broken("N2", f"the key {key!r} is not valid UTF-8")


def _falling(text: bytes, starts: Array, sizes: Array) -> Array:
    """Whether each key is at or above the next, compared a word at a time while any pair is still tied."""
    words = np.ndarray(len(text) - _WORD, ">u8", text, strides=(1,))  # a word starts at every byte
    bad = np.zeros(len(starts) - 1, bool)
    tied = np.ones(len(starts) - 1, bool)
    shortest = sizes.min()
    for skipped in range(0, sizes.max(), _WORD):
        word = words[skipped:][starts].astype(np.uint64)
        if skipped + _WORD > shortest:
            word &= _MASKS.take(sizes - skipped, mode="clip")
        bad |= tied & (word[:-1] > word[1:])
        tied &= word[:-1] == word[1:]
        if not tied.any():
            break
    return bad | (tied & (sizes[:-1] >= sizes[1:]))


def _item_counts(dims: Array, first_dims: Array, num_dims: Array) -> tuple[Array, Array]:
    """The number of items of each shape, and whether its product without zeros is too large."""
    if not any_true(num_dims != 1):  # then there is no product that could wrap
        items = dims.take(first_dims, mode="clip")
        return items, items >= np.uint64(MAX_ITEMS)
    if len(num_dims) <= _FEW:
        return _few_item_counts(dims, first_dims.tolist(), num_dims.tolist())
    first_dims = first_dims.astype(np.int64)
    items = np.ones(len(num_dims), np.uint64)
    estimate = np.ones(len(num_dims))  # in floats, which tell where the exact product has wrapped
    empty = np.zeros(len(num_dims), bool)
    for axis in range(num_dims.max(initial=0)):
        dim = np.where(axis < num_dims, dims.take(first_dims + axis, mode="clip"), _ONE)
        empty |= dim == 0
        dim = np.maximum(dim, _ONE)
        items *= dim
        estimate = np.minimum(estimate * dim, 2.0**62)
    too_many = (estimate >= 2.0**62) | (items >= np.uint64(MAX_ITEMS))
    items[empty] = 0
    return items, too_many


def _few_item_counts(dims: Array, first_dims: list[int], num_dims: list[int]) -> tuple[Array, Array]:
    items = []
    too_many = []
    for first, count in zip(first_dims, num_dims):
        shape = dims[first : first + count].tolist()
        product = math.prod(shape)
        items.append(min(product, MAX_ITEMS))
        if product == 0:  # the limit holds for the other dimensions all the same
            product = count_items(shape)
        too_many.append(product >= MAX_ITEMS)
    return np.array(items, np.uint64), np.array(too_many, bool)
