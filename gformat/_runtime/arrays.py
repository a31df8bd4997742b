"""Small operations on NumPy arrays that every layer needs."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.typing import ArrayLike as ArrayLike

from gformat.errors import GFormatError, InputError, OutOfRangeError, UsageError

Array = npt.NDArray[Any]
DType = np.dtype[Any]


def ceil_div(count: int, step: int) -> int:
    return -(-count // step)


def as_array(values: Any) -> Array:
    """A NumPy array for anything like one, torch tensors included, without a copy where that is possible."""
    torch = sys.modules.get("torch")  # if nobody has imported it, the values cannot be a tensor
    if torch is not None and isinstance(values, torch.Tensor):
        return _from_tensor(torch, values)
    if type(values).__name__ == "MaskedArray" and np.ma.is_masked(values):
        raise InputError("an array has masked values; fill them first")
    try:
        return np.asarray(values)
    except GFormatError:  # from reading a file's data
        raise
    except ValueError as error:
        raise InputError(f"the values do not form an array: {error}") from None


def _from_tensor(torch: Any, tensor: Any) -> Array:
    if hasattr(tensor, "as_tensor"):  # PyG's Index and EdgeIndex wrap a plain tensor
        tensor = tensor.as_tensor()
    tensor = tensor.detach().cpu()
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    import ml_dtypes

    return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)


def as_bytes(array: Array) -> Array:
    """An array's bytes in C order, as flat uint8: a view where it is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def as_int64(values: Array) -> Array:
    """Contiguous, writable int64. Numba would compile a kernel again for a read-only or strided array."""
    if type(values) is np.ndarray and values.dtype == np.int64 and values.flags.carray:  # `require` takes 2 µs
        return values
    return np.require(values, np.int64, ["C", "W"])


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def without_half_floats(values: Array) -> Array:
    """Widens 16-bit floats, which SciPy and most other formats lack."""
    if is_float(values.dtype) and values.itemsize == 2:
        return values.astype(np.float32)
    return values


def checked_cast(values: Array, dtype: DType) -> tuple[Array, Array]:
    """The values as another dtype, and a mask of those that it cannot hold. A float may be rounded."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
    if not is_float(dtype):
        sign_changed = (result < 0) != (values < 0)
        return result, (result != values) | sign_changed
    overflowed = np.isinf(result)
    if overflowed.any():
        overflowed &= np.isfinite(values)
    return result, overflowed


def as_numbers(values: Any, count: int, what: str = "node") -> Array:
    """Checks numbers against both ends of their range, since NumPy would wrap a negative one, and makes them int64."""
    numbers = as_array(values)
    if not numbers.size:
        return numbers.astype(np.int64, copy=False)
    if numbers.dtype.kind not in "iu":
        _require_integer_objects(numbers, what)
    for extreme in (int(numbers.min()), int(numbers.max())):
        if not 0 <= extreme < count:
            raise OutOfRangeError(f"{what} {extreme} is out of range: there are {count}, numbered from 0")
    return numbers.astype(np.int64, copy=False)


def _require_integer_objects(numbers: Array, what: str) -> None:
    """NumPy makes an array of objects from Python integers beyond 64 bits. Those deserve an error about their range."""
    if numbers.dtype != object or not isinstance(numbers.flat[0], int):
        raise UsageError(f"{what} numbers must be integers, but have the dtype {numbers.dtype}")
    if not all(isinstance(number, (int, np.integer)) for number in numbers.flat):
        raise UsageError(f"{what} numbers must be integers, but are {numbers}")


def as_selection(values: Any, count: int) -> Array:
    """The nodes that a list of numbers or a mask stands for."""
    array = as_array(values)
    if array.dtype != bool:
        return as_numbers(array, count)
    if array.shape != (count,):
        raise UsageError(f"a mask needs one entry for each of the {count} nodes, but has the shape {array.shape}")
    return np.flatnonzero(array)


def partition_of(starts: Array, rows: Array) -> Array:
    """The partition of each row, where partition p holds the rows from `starts[p]` up to `starts[p + 1]`."""
    return starts.searchsorted(rows, "right") - 1


def starts_of(sizes: Array) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=starts[1:])  # the first `np.cumsum` of a process slows an open
    return starts


def expand_ranges(starts: Array, sizes: Array) -> Array:
    """The numbers of each range in turn."""
    offsets = starts_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def groups(numbers: Array) -> Iterator[tuple[int, Array | slice]]:
    """Each distinct number, which must not be negative, with its positions."""
    if not len(numbers):
        return
    highest = int(numbers[numbers.argmax()])  # for a short array, several times as fast as `max`
    if highest == numbers[numbers.argmin()]:
        yield highest, slice(None)
        return
    keys = numbers
    if highest < 1 << 16:
        keys = numbers.astype(np.uint16)  # NumPy sorts these by radix, in linear time
    order = keys.argsort(kind="stable")
    changes = np.flatnonzero(np.diff(numbers[order])) + 1
    for positions in np.split(order, changes):
        yield int(numbers[positions[0]]), positions
