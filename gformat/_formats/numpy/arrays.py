"""Edges and data from arrays, in memory or in `.npy` files."""

from __future__ import annotations

import math
import mmap
import numbers
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._container.header import TIME_UNITS
from gformat._files.maps import is_mapped_from
from gformat._formats.model import (
    DATA,
    EdgeSource,
    Reading,
    Table,
    Values,
    edge_batch,
    row_batch,
    under,
)
from gformat._formats.numpy.choice import names_table
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.ragged_rows import (
    RaggedRows,
    are_unequal_lists,
    from_objects,
    own_kind,
    ragged_rows,
    row_sizes,
)
from gformat._formats.options import ReadOptions
from gformat._formats.types.values import as_ids, cast_weights, holds_text
from gformat._runtime.arguments import valid_text
from gformat._runtime.arrays import Array, DType, as_array, starts_of
from gformat._store.data_columns import runs_within
from gformat._store.strings import Strings
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError

_PIECE_ROWS = 1 << 21
_PIECE_BYTES = 1 << 26
_OBJECT_BYTES = 64  # that a Python object or a text is taken to need


# A column is anything with `dtype`, `shape` and slices that `np.asarray` reads: an ndarray, or an NpyArray.
Column = Any


def time_unit(dtype: DType) -> str:
    if dtype.kind != "M":
        return ""
    unit, _ = np.datetime_data(dtype)
    return unit if unit in TIME_UNITS else "s"


def _missing(objects: Array) -> Array:
    """Where there is None, NaN or one of pandas' markers."""
    if "pandas" not in sys.modules:  # then none of its markers exists
        return np.asarray(np.equal(objects, np.array(None)) | (objects != objects))
    import pandas  # this waits, if pyarrow is just importing it on another thread

    return np.asarray(pandas.isna(objects))


def _unboxed(column: Column) -> Column:
    """Numbers that are held as Python objects as plain numbers, with NaN for a missing one."""
    if column.dtype != object or len(column.shape) != 1 or isinstance(column, RaggedRows):
        return column
    missing = _missing(column)
    if missing.all() or not isinstance(column[missing.argmin()], (numbers.Real, np.bool_)):
        return column
    import pyarrow as pa

    try:
        array = pa.array(column, mask=missing)
        if array.null_count:
            array = array.cast(pa.float64())
        return np.asarray(array)
    except (pa.ArrowException, OverflowError):  # there is text too, or no dtype holds them all
        return column


def as_values(column: Column, what: str, is_time: bool) -> Values:
    stored = getattr(column, "in_place", None)
    if isinstance(stored, FileArray):
        return stored
    if isinstance(column, RaggedRows):
        return column.values(what)
    values = np.asarray(column)
    if holds_text(values.dtype) and values.ndim == 2:
        values = np.fromiter(values.tolist(), object, len(values))
    if (
        values.dtype == object
        and values.ndim == 1
        and (rows := from_objects(values, _missing(values), what)) is not None
    ):
        return rows
    if holds_text(values.dtype) and values.ndim == 1:
        if values.dtype == object:
            values = np.where(_missing(values), "", values)
        return Strings.from_objects(values)
    if values.dtype.kind == "M":
        if is_time and np.isnat(values).any():
            raise InputError(f"{what} has a date that is missing (NaT)")
        return values.astype(f"M8[{time_unit(values.dtype)}]").view(np.int64)
    return as_storable(values, what)


def _source_fields(name: str, columns: Mapping[str, Column], convert: Callable[..., Any]) -> dict[str, Any]:
    """The fields of a `Source` over columns of one length."""
    count = _common_length(name, columns)
    row_bytes = sum(map(_row_bytes, columns.values()))
    step = max(1, min(_PIECE_ROWS, _PIECE_BYTES // max(row_bytes, 1)))
    pieces = [partial(_batches, window, row_bytes, convert) for window in _windows(columns, count, step)]
    in_files = [column.files for column in columns.values() if isinstance(column, NpyArray)]
    are_in_files = len(in_files) == len(columns)
    files = []
    if are_in_files and all(in_files):
        files = sorted({file for own in in_files for file in own})
    return {
        "name": name,
        "pieces": pieces,
        "locate": "row {}".format,
        "files": files,
        "local_only": not are_in_files,
        "column_types": {key: kind for key, column in under(DATA, columns).items() if (kind := own_kind(column))},
        "time_units": {key: time_unit(column.dtype) for key, column in under(DATA, columns).items()},
    }


def _common_length(name: str, columns: Mapping[str, Column]) -> int:
    lengths = {column.shape[:1] for column in columns.values()}
    if len(lengths) > 1 or () in lengths:
        shapes = ", ".join(f"{key.removeprefix(DATA)} {column.shape}" for key, column in columns.items())
        raise InputError(f"{name}: the arrays need one row per item, and so one length, but their shapes are: {shapes}")
    if not lengths:
        raise InputError(f"{name} has no arrays to store")
    (count,) = lengths.pop()
    return count


def _row_bytes(column: Column) -> int:
    item_bytes = column.dtype.itemsize
    if column.dtype.kind in "OT":
        item_bytes = max(item_bytes, _OBJECT_BYTES)
    return math.prod(column.shape[1:]) * item_bytes


def _windows(columns: Mapping[str, Column], count: int, step: int) -> Iterator[dict[str, Column]]:
    """At least one, which tells the dtypes of empty columns."""
    for start in range(0, max(count, 1), step):
        yield {key: column[start : start + step] for key, column in columns.items()}


def _batches(columns: Mapping[str, Column], row_bytes: int, convert: Callable[..., Any], size: int) -> Iterator[Any]:
    count = next(iter(columns.values())).shape[0]
    for window in _windows(columns, count, step=max(1, size // max(row_bytes, 8))):
        sizes = [row_sizes(column) for column in under(DATA, window).values() if count and column.dtype.kind in "OT"]
        if not sizes:
            yield convert(window)
            continue
        for start, stop in runs_within(starts_of(np.sum(sizes, axis=0)), size):
            yield convert({key: column[start:stop] for key, column in window.items()})


def _converted(name: str, weight_dtype: DType | None, key: str, column: Column) -> Any:
    if key.startswith(DATA):
        return as_values(column, f"{key.removeprefix(DATA)!r} of {name}", is_time=key == DATA + "time")
    values = np.asarray(column)
    if key == "weights":
        return cast_weights(values, weight_dtype, name)
    if key == "relation":
        return Strings.from_objects(values)
    return as_ids(values, f"{key} of {name}")


def _batch(make: Callable[..., Any], name: str, weight_dtype: DType | None, columns: Mapping[str, Column]) -> Any:
    values = {key: _converted(name, weight_dtype, key, column) for key, column in columns.items()}
    if "src" in values and "ids" in values:  # the ids of mirrors may not fit the caller's dtype
        values["ids"] = values["ids"].astype(np.int64, copy=False)
    return make(values)


def _named(data: Mapping[str, Column]) -> dict[str, Column]:
    return {DATA + valid_text("the name of data", key): _unboxed(column) for key, column in data.items()}


def edge_source(
    name: str,
    columns: Mapping[str, Column],
    data: Mapping[str, Column],
    weight_dtype: DType | None = None,
    **fields: Any,
) -> EdgeSource:
    """`columns` has "src" and "dst", and maybe "weights", "ids" and "relation"; None stands for one that is absent."""
    columns = {key: column for key, column in columns.items() if column is not None}
    for key, column in columns.items():
        if len(column.shape) != 1:
            raise InputError(f"{name}: {key} must have one dimension, but has the shape {column.shape}")
    own_fields = _source_fields(name, columns | _named(data), partial(_batch, edge_batch, name, weight_dtype))
    return EdgeSource(**own_fields | fields)


def table(name: str, data: Mapping[str, Column], ids: Column = None) -> Table:
    columns = _named(data)
    if ids is not None:
        if len(ids.shape) != 1:
            raise InputError(f"{name}: the ids must have one dimension, but have the shape {ids.shape}")
        columns = {"ids": ids, **columns}
    return Table(**_source_fields(name, columns, partial(_batch, row_batch, name, None)))


def _still_maps_its_file(values: np.memmap[Any, Any]) -> bool:
    """Whether it is a whole read-only map, and its file has not been replaced, moved or removed since."""
    if not isinstance(values.base, mmap.mmap) or values.mode != "r" or not values.filename:
        return False
    return is_mapped_from(values.ctypes.data, str(values.filename))


def choose_arrays(name: str, data: Mapping[str, Column], options: ReadOptions) -> tuple[dict[str, Column], Reading]:
    """Those that `--columns`, `--exclude-columns` and `--no-keep-columns` leave."""
    keys = list(data)
    named = names_table(name, keys)
    excluded = named.excluded(options)
    wanted = named.listed(options.columns) or (named.columns if options.keep_columns else ())
    kept = [column for column in wanted if column not in excluded]
    uses = named.uses({column: f"data {keys[column]}" for column in kept})
    return {keys[column]: data[keys[column]] for column in kept}, Reading("named arrays", uses)


def chosen_table(name: str, data: Mapping[str, Column], ids: Column, options: ReadOptions) -> Table:
    kept, reading = choose_arrays(name, data, options)
    return replace(table(name, kept, ids), reading=reading)


def as_column(values: Any) -> Column:
    """An array, or the file behind a read-only memory map, whose pages then never count as the build's memory."""
    if isinstance(values, (NpyArray, RaggedRows)):
        return values
    if (rows := ragged_rows(values)) is not None:
        return rows
    if isinstance(values, np.memmap) and _still_maps_its_file(values):
        fortran = not values.flags.c_contiguous
        return NpyArray(str(values.filename), values.offset, values.dtype, values.shape, fortran, (), lasting=True)
    if not isinstance(values, (list, tuple)):
        return as_array(values)
    if any(isinstance(value, (str, bytes)) for value in values):
        return np.fromiter(values, object, len(values))
    if are_unequal_lists(values):
        return np.fromiter(values, object, len(values))
    array = as_array(values)
    if array.dtype.kind == "f" and values and all(type(value) is int for value in values):
        return np.array(values, object)  # NumPy would round a list with both negative and very large integers
    return array
