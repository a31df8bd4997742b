"""Edges and data from arrays, in memory or in `.npy` files."""

from __future__ import annotations

import math
import mmap
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import valid_text
from gformat._arrays import Array, DType, as_array, checked_cast, is_float
from gformat._container.dtypes import as_storable
from gformat._container.header import MAX_EDGES, TIME_UNITS
from gformat._formats.guess.arrays import names_outline
from gformat._formats.model import (
    DATA,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Ids,
    NodeInput,
    Reading,
    RowBatch,
    Table,
    Values,
)
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.options import ReadOptions
from gformat._graph.relations import Edges
from gformat._store.strings import Strings
from gformat._system import is_mapped_from
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError, UsageError

_PIECE_ROWS = 1 << 21

# A column is anything with `dtype`, `shape` and slices that `np.asarray` reads: an ndarray, or an NpyArray.
Column = Any


def holds_text(dtype: DType) -> bool:
    """Python objects count too, since they are read as texts unless they are unboxed first."""
    return dtype.kind in "USOT"


def as_ids(values: Array, what: str) -> Ids:
    if holds_text(values.dtype):
        return Strings.from_objects(values)
    if is_float(values.dtype):
        wide = values.astype(np.float64)
        exact = 2.0 ** {2: 8, 4: 24}.get(values.itemsize, 53)  # above this, an id may have been rounded already
        if len(bad := wide[(wide != np.floor(wide)) | (np.abs(wide) >= exact)]):
            raise InputError(f"{what} has the {values.dtype} value {bad[0]}, which cannot be an exact id; use integers")
        return wide.astype(np.int64)
    if values.dtype.kind not in "iu":
        raise InputError(f"{what} must be integers or text, but has the dtype {values.dtype}")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def time_unit(dtype: DType) -> str:
    if dtype.kind != "M":
        return ""
    unit = np.datetime_data(dtype)[0]
    return unit if unit in TIME_UNITS else "s"


def _missing(objects: Array) -> Array:
    """Where there is None, NaN or one of pandas' markers."""
    if "pandas" not in sys.modules:  # then none of its markers exists
        return np.asarray(np.equal(objects, np.array(None)) | (objects != objects))
    import pandas  # this waits, if pyarrow is just importing it on another thread

    return np.asarray(pandas.isna(objects))


def _unboxed(column: Column) -> Column:
    """Numbers that are held as Python objects as plain numbers, with NaN for a missing one."""
    if column.dtype != object or len(column.shape) != 1:
        return column
    missing = _missing(column)
    if missing.all() or not isinstance(column[missing.argmin()], (numbers.Real, np.bool_)):
        return column
    import pyarrow as pa

    try:
        array = pa.array(column, mask=missing)
        return np.asarray(array.cast(pa.float64()) if array.null_count else array)
    except (pa.ArrowException, OverflowError):  # there is text too, or no dtype holds them all
        return column


def as_values(column: Column, what: str, is_time: bool) -> Values:
    if isinstance(stored := getattr(column, "in_place", None), FileArray):
        return stored
    values = np.asarray(column)
    if values.dtype.kind in "USOT" and values.ndim == 1:
        return Strings.from_objects(np.where(_missing(values), "", values) if values.dtype == object else values)
    if values.dtype.kind == "M":
        if is_time and np.isnat(values).any():
            raise InputError(f"{what} has a date that is missing (NaT)")
        return values.astype(f"M8[{time_unit(values.dtype)}]").view(np.int64)
    return as_storable(values, what)


def cast_weights(weights: Array, dtype: DType | None, name: str) -> Array:
    weights = as_storable(weights, f"the weights of {name}")
    if dtype is None or dtype == weights.dtype:
        return weights
    result, bad = checked_cast(weights, dtype)
    if bad.any():
        raise InputError(f"{name} has the weight {weights[bad][0]}, which {dtype} cannot hold; see --weight-dtype")
    return result


def _pieces(name: str, columns: Mapping[str, Column], convert: Callable[..., Any]) -> dict[str, Any]:
    """The fields of a `Source` over columns of one length."""
    lengths = {key: column.shape[0] if column.shape else None for key, column in columns.items()}
    if len(set(lengths.values())) > 1 or None in lengths.values():
        shapes = ", ".join(f"{key.removeprefix(DATA)} {column.shape}" for key, column in columns.items())
        raise InputError(f"{name}: the arrays need one row per item, and so one length, but their shapes are: {shapes}")
    count = next(iter(lengths.values())) or 0
    row_bytes = sum(
        math.prod(column.shape[1:]) * max(column.dtype.itemsize, 64 * (column.dtype.kind in "OT"))
        for column in columns.values()
    )
    step = max(1, min(_PIECE_ROWS, (_PIECE_ROWS << 5) // max(row_bytes, 1)))
    pieces = [
        partial(_batches, {key: column[start : start + step] for key, column in columns.items()}, row_bytes, convert)
        for start in range(0, count or 1, step)
    ]
    in_files = [getattr(column, "files", None) for column in columns.values()]
    return {
        "name": name,
        "pieces": pieces,
        "locate": "row {}".format,
        "files": sorted({file for files in in_files for file in files}) if all(in_files) else (),  # type: ignore[union-attr]
        "local_only": None in in_files,
        "time_units": {key: time_unit(column.dtype) for key, column in _data_columns(columns).items()},
    }


def _batches(columns: Mapping[str, Column], row_bytes: int, convert: Callable[..., Any], size: int) -> Iterator[Any]:
    count, step = next(iter(columns.values())).shape[0], max(1, size // max(row_bytes, 8))
    for start in range(0, count or 1, step):
        yield convert({key: column[start : start + step] for key, column in columns.items()})


def _data_columns(columns: Mapping[str, Column]) -> dict[str, Column]:
    return {key.removeprefix(DATA): column for key, column in columns.items() if key.startswith(DATA)}


def _data(name: str, columns: Mapping[str, Column]) -> dict[str, Values]:
    return {
        key: as_values(column, f"{key!r} of {name}", key == "time") for key, column in _data_columns(columns).items()
    }


def _edge_batch(name: str, weight_dtype: DType | None, columns: Mapping[str, Column]) -> EdgeBatch:
    src, dst = (as_ids(np.asarray(columns[end]), f"{end} of {name}") for end in ("src", "dst"))
    weights = cast_weights(np.asarray(columns["weights"]), weight_dtype, name) if "weights" in columns else None
    ids = np.asarray(columns["ids"], np.int64) if "ids" in columns else None
    relation = Strings.from_objects(np.asarray(columns["relation"])) if "relation" in columns else None
    return EdgeBatch(src, dst, weights, _data(name, columns), relation, ids)


def _row_batch(name: str, columns: Mapping[str, Column]) -> RowBatch:
    return RowBatch(_data(name, columns), as_ids(np.asarray(columns["ids"]), name) if "ids" in columns else None)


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
    return EdgeSource(**_pieces(name, columns | _named(data), partial(_edge_batch, name, weight_dtype)) | fields)


def table(name: str, data: Mapping[str, Column], ids: Column = None) -> Table:
    if ids is not None and len(ids.shape) != 1:
        raise InputError(f"{name}: the ids must have one dimension, but have the shape {ids.shape}")
    return Table(**_pieces(name, ({} if ids is None else {"ids": ids}) | _named(data), partial(_row_batch, name)))


def _still_maps_its_file(values: np.memmap[Any, Any]) -> bool:
    """Whether it is a whole read-only map, and its file has not been replaced, moved or removed since."""
    if not isinstance(values.base, mmap.mmap) or values.mode != "r" or not values.filename:
        return False
    return is_mapped_from(values.ctypes.data, str(values.filename))


def choose_arrays(name: str, data: Mapping[str, Column], options: ReadOptions) -> tuple[dict[str, Column], Reading]:
    """Those that `--columns` and `--exclude-columns` leave."""
    keys = list(data)
    outline = names_outline(name, keys)
    excluded = outline.excluded(options)
    kept = [column for column in outline.listed(options.columns) or outline.columns if column not in excluded]
    uses = outline.uses({column: f"data {keys[column]}" for column in kept})
    return {keys[column]: data[keys[column]] for column in kept}, Reading("named arrays", uses)


def chosen_table(name: str, data: Mapping[str, Column], ids: Column, options: ReadOptions) -> Table:
    kept, reading = choose_arrays(name, data, options)
    return replace(table(name, kept, ids), reading=reading)


def as_column(values: Any) -> Column:
    """An array, or the file behind a read-only memory map, whose pages then never count as the build's memory."""
    if isinstance(values, np.memmap) and _still_maps_its_file(values):
        fortran = not values.flags.c_contiguous
        return NpyArray(str(values.filename), values.offset, values.dtype, values.shape, fortran, (), True)
    if isinstance(values, (list, tuple)) and any(isinstance(value, (str, bytes)) for value in values):
        return np.array(values, object)
    array = as_array(values)
    if isinstance(values, (list, tuple)) and array.dtype.kind == "f" and values and all(type(v) is int for v in values):
        return np.array(values, object)  # NumPy would round a list with both negative and very large integers
    return array


def graph_from_arrays(
    edges: Mapping[Any, Any], node_data: Mapping[str, Any], original_ids: Mapping[str, Any], node_types: Iterable[str]
) -> GraphInput:
    graph = GraphInput()
    for key, value in edges.items():
        if not isinstance(key, tuple) or len(key) != 3 or not (isinstance(value, Edges) or len(value) == 2):
            raise UsageError(
                f"edges must map (source type, name, destination type) to (src, dst) or Edges, not {key!r}"
            )
        given = value if isinstance(value, Edges) else Edges(value[0], value[1])
        listed = {"src": given.src, "dst": given.dst, "weights": given.weights, "ids": given.edge_ids}
        columns = {name: as_column(column) for name, column in listed.items() if column is not None}
        name = "the edges" if len(edges) == 1 else f"the edges of {key}"
        for end in ("src", "dst"):
            if columns[end].dtype.kind not in "iu" and math.prod(columns[end].shape):
                raise InputError(
                    f"{name}: {end} must be integer node numbers, not {columns[end].dtype}; `convert` maps ids"
                )
        data = {label: as_column(column) for label, column in _items(given.edge_data)}
        records = _count_records(name, np.asarray(columns["ids"])) if "ids" in columns else None
        graph.edges.append(edge_source(name, columns, data, relation=key, num_records=records))
    for name in (*node_types, *node_data, *original_ids, *(name for key in edges for name in key[::2])):
        graph.nodes.setdefault(name, NodeInput(numbered=True))
    for name, data in node_data.items():
        graph.nodes[name].tables += [table(f"the node data {key!r}", {key: as_column(c)}) for key, c in _items(data)]
    for name, ids in original_ids.items():
        graph.nodes[name].ids = table("original_ids", {}, as_column(ids))
    return graph


def _items(data: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(data, Mapping):
        raise UsageError(f"data must map names to arrays, but is a {type(data).__name__}")
    return data.items()


def _count_records(name: str, ids: Array) -> int:
    ordered = np.sort(ids, axis=None)
    if not len(ordered):
        return 0
    if ids.dtype.kind not in "iu" or ordered[0] < 0 or ordered[-1] >= MAX_EDGES or (ordered[1:] == ordered[:-1]).any():
        raise InputError(f"{name}: edge ids must be distinct integers from 0 to 2^61 - 1")
    return int(ordered[-1]) + 1
