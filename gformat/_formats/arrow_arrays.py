"""Arrow arrays to and from NumPy, through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas if it is installed, which takes a quarter of a second.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._runtime.arrays import Array, read_only
from gformat._store.strings import Strings


def as_numpy(array: Any) -> Array:
    """Of numbers or booleans, with anything for a null."""
    if pa.types.is_boolean(array.type):
        return as_numpy(array.cast(pa.uint8())).view(bool)
    letter = "u"
    if pa.types.is_floating(array.type):
        letter = "f"
    elif pa.types.is_signed_integer(array.type):
        letter = "i"
    width = array.type.bit_width // 8
    if not len(array):
        return np.zeros(0, f"{letter}{width}")
    _, data = array.buffers()
    return read_only(np.frombuffer(data, f"{letter}{width}", len(array), array.offset * width))


def from_numpy(values: Array) -> Any:
    """Of numbers or booleans."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def from_bytes(texts: Sequence[bytes]) -> Any:
    """An array of the type string."""
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    return Strings(offsets, np.frombuffer(b"".join(texts), np.uint8)).to_arrow().cast(pa.string())


def take_texts(texts: Any, rows: Array) -> Strings:
    """Unlike `Strings.take`, this does not load Numba."""
    return Strings.from_arrow(texts.take(from_numpy(rows)))


def is_null(array: Any) -> Array:
    return as_numpy(array.is_null())


def first_failing(convert: Callable[[Any], object], array: Any) -> int:
    """Arrow does not say which item failed a cast, so this halves the range until that one is left."""
    start = 0
    stop = len(array)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            convert(array[start:middle])
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start


def plain_type(kind: Any) -> Any:
    """The type inside any extension types and dictionaries."""
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return kind


def plain(array: Any) -> Any:
    """The values of an array, maybe a chunked one, as one array of its `plain_type`. A tensor keeps its shape."""
    if isinstance(array, pa.ChunkedArray):
        chunks = [plain(chunk) for chunk in array.chunks if len(chunk)] or [pa.nulls(0, plain_type(array.type))]
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    if isinstance(array, pa.ExtensionArray) and not isinstance(array.type, pa.FixedShapeTensorType):
        return plain(array.storage)
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    # Few of Arrow's functions take views, which is how polars saves text.
    if pa.types.is_string_view(array.type):
        return array.cast(pa.large_string())
    if pa.types.is_binary_view(array.type):
        return array.cast(pa.large_binary())
    return array


def is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def is_string(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: Any) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)
