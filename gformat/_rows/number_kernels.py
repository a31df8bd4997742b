"""Reads a number whose dtype is known only at run time, so that one compiled kernel serves every file."""

from __future__ import annotations

import numpy as np

from gformat._container.dtypes import CODES
from gformat._jit.compiler import inline
from gformat._jit.intrinsics import load, reinterpret

NONE = -1  # the dtype code of an array that is absent
FLOAT32, FLOAT64, FLOAT16, BFLOAT16 = (CODES[name] for name in ("float32", "float64", "float16", "bfloat16"))
INT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 = (
    CODES[name] for name in ("int8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
)
LATEST = np.iinfo(np.int64).max


@inline
def load_index(address: int, width: int) -> int:
    return np.int64(load(address, np.int32)) if width == 4 else load(address, np.int64)


@inline
def _integer(address: int, code: int, i: int) -> int:
    if code == INT64 or code == UINT64:
        value = load(address + 8 * i, np.int64)
        return LATEST if code == UINT64 and value < 0 else value
    if code == INT32 or code == UINT32:
        return np.int64(load(address + 4 * i, np.int32)) & (-1 if code == INT32 else 0xFFFFFFFF)
    if code == INT16 or code == UINT16:
        return np.int64(load(address + 2 * i, np.int16)) & (-1 if code == INT16 else 0xFFFF)
    return np.int64(load(address + i, np.int8)) & (-1 if code == INT8 else 0xFF)


@inline
def load_number(address: int, code: int, i: int) -> float:
    """Item i of an array of any of the format's dtypes."""
    if code == FLOAT32:
        return np.float64(load(address + 4 * i, np.float32))
    if code == FLOAT64:
        return load(address + 8 * i, np.float64)
    if code < FLOAT16:
        return np.float64(
            load(address + 8 * i, np.uint64) if code == UINT64 else np.float64(_integer(address, code, i))
        )
    word = np.int64(load(address + 2 * i, np.uint16))
    if code == BFLOAT16 or word & 0x7C00 == 0x7C00:
        special = (word & 0x8000) << 16 | 0x7F800000 | word & 0x3FF
        return np.float64(reinterpret(np.uint32(word << 16 if code == BFLOAT16 else special), np.float32))
    return reinterpret((word & 0x8000) << 48 | (word & 0x7FFF) << 42, np.float64) * 2.0**1008


@inline
def load_time(address: int, code: int, i: int) -> int:
    """An int64 in the order of the times. NaN is later than all."""
    if code < FLOAT16:
        return _integer(address, code, i)
    value = load_number(address, code, i) + 0.0
    word = reinterpret(value, np.int64)
    return LATEST if value != value else word ^ (word >> 63 & LATEST)
