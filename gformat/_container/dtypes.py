"""The data types of the format, and their NumPy twins."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, DType, as_array
from gformat.errors import InputError, UsageError

# A name's position is its code in the schema.
NAMES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
CODES = {name: code for code, name in enumerate(NAMES)}
_NATIVE = {name: np.dtype(name) for name in NAMES if name != "bfloat16"}
ITEM_SIZES = np.zeros(256, np.uint64)  # 0 for a code that this release does not know
ITEM_SIZES[: len(NAMES)] = 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8


def dtype_named(name: str) -> DType:
    """The NumPy dtype for one of `NAMES`."""
    if name not in CODES:
        raise UsageError(f"the dtype {name!r} cannot be stored; choose one of {', '.join(NAMES)}")
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return _NATIVE[name]


def as_dtype(dtype: Any) -> DType:
    """The storable dtype for a name, a NumPy type or a dtype."""
    if isinstance(dtype, str):
        return dtype_named(dtype)
    return dtype_named(np.dtype(dtype).name)


def as_storable(values: Any, what: str) -> Array:
    """An array of one of the format's dtypes, in native byte order."""
    array = as_array(values)
    if array.dtype.name not in CODES:
        raise InputError(f"{what} has the dtype {array.dtype}, which cannot be stored; use one of {', '.join(NAMES)}")
    return array.astype(dtype_named(array.dtype.name), copy=False)
