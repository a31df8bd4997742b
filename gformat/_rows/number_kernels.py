"""Reads a number whose dtype is known only at run time, so that one compiled kernel serves every file.

A dtype is given by its code in the format. The codes of bool and the integers come before those of the floats.
"""

from __future__ import annotations

import math

import numpy as np

from gformat._container.dtypes import CODES
from gformat._runtime.compiler import inline
from gformat._runtime.intrinsics import load, reinterpret

NONE = -1  # the dtype code of an array that is absent
INT8 = CODES["int8"]
INT16 = CODES["int16"]
UINT16 = CODES["uint16"]
INT32 = CODES["int32"]
UINT32 = CODES["uint32"]
INT64 = CODES["int64"]
UINT64 = CODES["uint64"]
FLOAT16 = CODES["float16"]
BFLOAT16 = CODES["bfloat16"]
FLOAT32 = CODES["float32"]
FLOAT64 = CODES["float64"]

LATEST = np.iinfo(np.int64).max


@inline
def load_index(address: int, width: int) -> int:
    """The int32 or int64 at an address."""
    if width == 4:
        return np.int64(load(address, np.int32))
    return load(address, np.int64)


@inline
def _load_integer(address: int, code: int, i: int) -> int:
    """A uint64 beyond the range of int64 gives the largest int64."""
    if code == INT64:
        return load(address + 8 * i, np.int64)
    if code == INT32:
        return np.int64(load(address + 4 * i, np.int32))
    if code == UINT64:
        return np.int64(min(load(address + 8 * i, np.uint64), np.uint64(LATEST)))
    if code == UINT32:
        return np.int64(load(address + 4 * i, np.uint32))
    if code == INT16:
        return np.int64(load(address + 2 * i, np.int16))
    if code == UINT16:
        return np.int64(load(address + 2 * i, np.uint16))
    if code == INT8:
        return np.int64(load(address + i, np.int8))
    return np.int64(load(address + i, np.uint8))  # or bool


@inline
def _from_float16(word: int) -> float:
    """Numba has no float16 on the CPU, so this moves its sign, 5 bits of exponent and 10 of fraction into a float64."""
    sign = (word & 0x8000) << 48
    magnitude = (word & 0x7FFF) << 42
    if word & 0x7C00 == 0x7C00:  # infinity or NaN, which have the largest exponent in both types
        return reinterpret(sign | 0x7FF << 52 | magnitude, np.float64)
    return reinterpret(sign | magnitude, np.float64) * 2.0 ** (1023 - 15)  # the difference of the exponents' biases


@inline
def load_number(address: int, code: int, i: int) -> float:
    """Item i of an array of any of the format's dtypes."""
    if code == FLOAT32:
        return np.float64(load(address + 4 * i, np.float32))
    if code == FLOAT64:
        return load(address + 8 * i, np.float64)
    if code == UINT64:
        return np.float64(load(address + 8 * i, np.uint64))
    if code < FLOAT16:
        return np.float64(_load_integer(address, code, i))
    word = np.int64(load(address + 2 * i, np.uint16))
    if code == BFLOAT16:  # the upper half of a float32
        return np.float64(reinterpret(np.uint32(word << 16), np.float32))
    return _from_float16(word)


@inline
def float_key(value: float) -> int:
    """An int64 that compares as the float does. The bits of negative floats run backwards, so they are flipped."""
    word = reinterpret(value, np.int64)
    return word ^ (word >> 63 & LATEST)


@inline
def load_time(address: int, code: int, i: int) -> int:
    """An int64 in the order of the times. NaN is later than all."""
    if code < FLOAT16:
        return _load_integer(address, code, i)
    value = load_number(address, code, i)
    if math.isnan(value):
        return LATEST
    return float_key(value + 0.0)  # the addition makes -0.0 equal to 0.0
