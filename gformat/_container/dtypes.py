"""The data types of the format, and their NumPy twins."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from gformat.errors import InputError, UsageError

Array = npt.NDArray[Any]
DType = np.dtype[Any]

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
    return dtype_named(dtype if isinstance(dtype, str) else np.dtype(dtype).name)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def without_half_floats(values: Array) -> Array:
    """Widens 16-bit floats, which SciPy and most other formats lack."""
    return values.astype(np.float32) if is_float(values.dtype) and values.itemsize == 2 else values


def checked_cast(values: Array, dtype: DType) -> tuple[Array, Array]:
    """The values as another dtype, and a mask of those that it cannot hold. A float may be rounded."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
    if not is_float(dtype):
        return result, (result != values) | ((result < 0) != (values < 0))
    infinite = np.isinf(result)
    return result, infinite & np.isfinite(values) if infinite.any() else infinite


def as_bytes(array: Array) -> Array:
    """An array's bytes in C order, as flat uint8: a view where it is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def as_array(values: Any) -> Array:
    """A NumPy array for anything like one, torch tensors included, without a copy where that is possible."""
    if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
        tensor = (values.as_tensor() if hasattr(values, "as_tensor") else values).detach().cpu()  # PyG wraps tensors
        bfloat = tensor.dtype == torch.bfloat16
        return tensor.view(torch.int16).numpy().view(dtype_named("bfloat16")) if bfloat else tensor.numpy()
    if type(values).__name__ == "MaskedArray" and np.ma.is_masked(values):
        raise InputError("an array has masked values; fill them first")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"the values do not form an array: {error}") from None


def as_storable(values: Any, what: str) -> Array:
    """An array of one of the format's dtypes, in native byte order."""
    array = as_array(values)
    if array.dtype.name not in CODES:
        raise InputError(f"{what} has the dtype {array.dtype}, which cannot be stored; use one of {', '.join(NAMES)}")
    return array.astype(dtype_named(array.dtype.name), copy=False)
