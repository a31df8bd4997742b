"""Ids as byte strings whose order is the ids' own, so that one ranking serves every kind.

int64 and uint64: eight bytes, big-endian, with the sign bit flipped for int64.
Text: as it is.
Decimal: two bytes that grow with the signed length, then the text, with a negative number's bytes inverted.
"""

from __future__ import annotations

import contextlib
import secrets
import sys

import numpy as np

from gformat._runtime.arrays import Array, as_int64
from gformat._store.strings import Strings

INTEGER_KINDS = ("int64", "uint64")
_KERNEL_FROM = 1 << 14  # strings; Arrow makes fewer distinct in far less time than Numba takes to load
_SIGN = np.uint64(1 << 63)
_ZERO_LENGTH = 0x8000  # the prefix of a decimal is this, plus or minus its length


def distinct(strings: Strings) -> tuple[Strings, Array]:
    """The distinct strings, and the number of each string among them."""
    if len(strings) < _KERNEL_FROM and "numba" not in sys.modules:
        import pyarrow as pa

        from gformat._formats.arrow_arrays import as_numpy

        encoded = strings.to_arrow().view(pa.large_binary()).dictionary_encode()
        return Strings.from_arrow(encoded.dictionary.view(pa.large_string())), as_numpy(encoded.indices)
    from gformat._builder.ids.key_kernels import Texts, find_distinct

    count = len(strings)
    data = np.ascontiguousarray(strings.data)
    table = np.zeros(1 << (count * 5 // 4 + 1).bit_length(), np.uint64)
    hashes = np.empty(count, np.uint64)
    codes = np.empty(count, np.int32)
    ends = np.zeros(count + 1, np.int64)
    texts = np.empty(len(data) + 8, np.uint8)  # with room to read a whole word at the end
    seed = secrets.randbits(62)  # no result depends on it, and no input can be made to collide
    found = find_distinct(Texts(as_int64(strings.offsets), data.ctypes.data), seed, hashes, table, codes, ends, texts)
    return Strings(ends[: found + 1].copy(), texts[: ends[found]].copy()), codes


def find_ranges(keys: Strings, splitters: Strings) -> Array:
    """For each key, the number of ascending splitters at or below it."""
    ranges = np.zeros(len(keys), np.uint32)
    if len(splitters):
        from gformat._builder.ids.key_kernels import Texts, assign_ranges

        assign_ranges(*(Texts(as_int64(each.offsets), each.data.ctypes.data) for each in (keys, splitters)), ranges)
    return ranges


def as_integers(strings: Strings) -> Array | str:
    """The texts as int64 or uint64 where they are plain decimals that fit; else "decimal" or "text"."""
    if not _are_decimals(strings):
        return "text"
    import pyarrow as pa

    from gformat._formats.arrow_arrays import as_numpy

    for kind in INTEGER_KINDS:
        with contextlib.suppress(pa.ArrowInvalid):
            return as_numpy(strings.to_arrow().cast(kind))
    return "decimal"


def _are_decimals(strings: Strings) -> bool:
    """Whether each is an integer in its one canonical spelling, which "-0" and "007" are not."""
    starts = strings.offsets[:-1]
    sizes = strings.sizes
    if not sizes.all():
        return False
    negative = strings.data[starts] == ord("-")
    non_digits = np.count_nonzero(strings.data - np.uint8(ord("0")) > 9)
    if non_digits != np.count_nonzero(negative) or (sizes[negative] == 1).any():
        return False
    leading_zero = strings.data[starts + negative] == ord("0")
    return not (sizes[leading_zero] > 1).any()


def as_kind(ids: Array | Strings, kind: str) -> Array | Strings:
    """Integers in the dtype of their kind, or as decimals where the kind is stored as text."""
    if isinstance(ids, Strings):
        return ids
    if kind in INTEGER_KINDS:
        return ids.astype(kind)
    from gformat._formats.arrow_arrays import from_numpy

    return Strings.from_arrow(from_numpy(ids))


def to_keys(ids: Array | Strings, kind: str) -> Strings:
    ids = as_kind(ids, kind)
    if not isinstance(ids, Strings):
        words = ids.view(np.uint64)
        if kind == "int64":
            words ^= _SIGN
        return Strings(np.arange(0, 8 * len(ids) + 1, 8), words.astype(">u8").view(np.uint8))
    if kind == "text":
        return ids
    starts = ids.offsets[:-1]
    sizes = ids.sizes
    negative = ids.data[starts] == ord("-")
    prefixes = (_ZERO_LENGTH + np.where(negative, -sizes, sizes)).astype(">u2").view(np.uint8)
    data = np.insert(_invert(ids.data, negative, sizes), np.repeat(starts, 2), prefixes)
    return Strings(ids.offsets + 2 * np.arange(len(ids) + 1), data)


def from_keys(keys: Strings, kind: str) -> Array | Strings:
    if kind == "text":
        return keys
    if kind in INTEGER_KINDS:
        words = keys.data.view(">u8").astype(np.uint64)
        if kind == "int64":
            words ^= _SIGN
        return words.view(kind)
    starts = keys.offsets[:-1]
    negative = keys.data[starts] < _ZERO_LENGTH >> 8
    data = np.delete(keys.data, np.concatenate([starts, starts + 1]))
    offsets = keys.offsets - 2 * np.arange(len(keys) + 1)
    return Strings(offsets, _invert(data, negative, np.diff(offsets)))


def _invert(data: Array, negative: Array, sizes: Array) -> Array:
    masks = np.where(negative, np.uint8(255), np.uint8(0))
    return data ^ np.repeat(masks, sizes)


def key_order(keys: Strings, kind: str) -> Array:
    if kind in INTEGER_KINDS:
        return keys.data.view(">u8").astype(np.uint64).argsort()
    import pyarrow as pa
    import pyarrow.compute as pc

    from gformat._formats.arrow_arrays import as_numpy

    return as_numpy(pc.sort_indices(keys.to_arrow().view(pa.large_binary()))).view(np.int64)
