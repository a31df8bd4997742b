"""Ids as byte strings whose order is the ids' own, so that one ranking serves every kind.

int64 and uint64: eight bytes, big-endian, with the sign bit flipped for int64.
Text: as it is.
Decimal: two bytes that grow with the signed length, then the text, with a negative number's bytes inverted.
"""

from __future__ import annotations

import secrets

import numpy as np

from gformat._arrays import Array
from gformat._store.strings import Strings

_SIGN = np.uint64(1 << 63)


def distinct(strings: Strings) -> tuple[Strings, Array]:
    """The distinct strings, and the number of each string among them."""
    from gformat._builder.key_kernels import find_distinct

    count, data = len(strings), np.ascontiguousarray(strings.data)
    table = np.zeros(1 << (count * 5 // 4 + 1).bit_length(), np.uint64)
    codes, ends, texts = np.empty(count, np.int32), np.zeros(count + 1, np.int64), np.empty(len(data) + 8, np.uint8)
    seed = secrets.randbits(62)  # no result depends on it, and no input can be made to collide
    hashes = np.empty(count, np.uint64)
    found = find_distinct(
        np.require(strings.offsets, None, ["C", "W"]), data.ctypes.data, seed, hashes, table, codes, ends, texts
    )
    return Strings(ends[: found + 1].copy(), texts[: ends[found]].copy()), codes


def as_integers(strings: Strings) -> Array | str:
    """The texts as int64 or uint64 where they are plain decimals that fit; else "decimal" or "text"."""
    from gformat._builder import key_kernels as kernels

    values, data = np.empty(len(strings), np.uint64), np.ascontiguousarray(strings.data)
    flags = kernels.parse_integers(np.require(strings.offsets, None, ["C", "W"]), data.ctypes.data, values)
    if flags in (0, kernels.NEGATIVE, kernels.ABOVE_INT64):
        return values if flags == kernels.ABOVE_INT64 else values.view(np.int64)
    return "text" if flags == kernels.NOT_DECIMAL else "decimal"


def to_keys(ids: Array | Strings, kind: str) -> Strings:
    if not isinstance(ids, Strings):
        if kind in ("int64", "uint64"):
            words = ids.astype(np.uint64) ^ (_SIGN if kind == "int64" else np.uint64(0))
            return Strings(np.arange(0, 8 * len(ids) + 1, 8), words.astype(">u8").view(np.uint8))
        import pyarrow as pa

        ids = Strings.from_arrow(pa.array(ids))
    if kind == "text":
        return ids
    starts, sizes = ids.offsets[:-1], np.diff(ids.offsets)
    negative = ids.data[starts] == ord("-")
    prefixes = (0x8000 + np.where(negative, -sizes, sizes)).astype(">u2").view(np.uint8)
    data = np.insert(_invert(ids.data, negative, sizes), np.repeat(starts, 2), prefixes)
    return Strings(ids.offsets + 2 * np.arange(len(ids) + 1), data)


def from_keys(keys: Strings, kind: str) -> Array | Strings:
    if kind == "text":
        return keys
    if kind != "decimal":
        words = keys.data.view(">u8").astype(np.uint64)
        return (words ^ _SIGN).view(np.int64) if kind == "int64" else words
    starts = keys.offsets[:-1]
    data = np.delete(keys.data, np.concatenate([starts, starts + 1]))
    offsets = keys.offsets - 2 * np.arange(len(keys) + 1)
    return Strings(offsets, _invert(data, keys.data[starts] < 0x80, np.diff(offsets)))


def _invert(data: Array, negative: Array, sizes: Array) -> Array:
    return data ^ np.repeat(negative * np.uint8(255), sizes)


def key_order(keys: Strings, kind: str) -> Array:
    if kind in ("int64", "uint64"):
        return keys.data.view(">u8").astype(np.uint64).argsort()
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.sort_indices(keys.to_arrow().view(pa.large_binary())).to_numpy().astype(np.int64)
