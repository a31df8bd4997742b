"""The values of a column in one batch, in the dtype that they are stored in. Arrays take the last steps too."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._formats.batches import Batch
from gformat._formats.model import Ids, KeyBatch
from gformat._formats.types.column import EXACT_IN_FLOAT64, Cells, Column
from gformat._runtime.arrays import Array, DType, checked_cast, is_float
from gformat._store.ragged import Ragged
from gformat._store.strings import Strings
from gformat.errors import InputError

_CLOSE = 0.005  # float32 must move no value by this, so that amounts keep their cents
_ALWAYS_CLOSE = 2**16
_EXACT_BITS = {2: 8, 4: 24}  # of the narrow floats, by their size; bfloat16 stands for those of two bytes


def values_of(column: Column, batch: Batch) -> Any:
    """`Ids` for ids, a `KeyBatch` for a foreign key, and else `Values`."""
    cells = Cells(column, batch)
    arrays = [batch.columns[index] for index in column.indexes]
    if not all(isinstance(array, np.ndarray) for array in arrays) or column.kind not in ("id", "number"):
        from gformat._formats.types.from_arrow import converted

        values = converted(arrays, cells)
    elif column.kind == "id" or column.node_numbers is not None:
        (values,) = arrays
    else:
        values = np.concatenate(arrays, dtype=np.result_type(np.int64, *{array.dtype for array in arrays}))
    if isinstance(values, Ragged):
        return values
    if isinstance(values, KeyBatch):
        return values if isinstance(values.ids, Strings) else values._replace(ids=_exact_ids(values.ids, column))
    if column.kind == "id":
        return _exact_ids(values, column)
    if column.node_numbers is not None:
        return _node_numbers(values, column.node_numbers, cells)
    if column.kind == "number" and values.ndim > 1:
        raise cells.error(0, "must be one number, not a list")
    if column.is_required and values.dtype.kind == "f" and np.isnan(values.min(initial=0)):
        raise cells.refusal(int(np.isnan(values).argmax()), "a number")
    values = in_dtype(values, cells)
    if column.is_matrix:
        return np.ascontiguousarray(values.reshape(len(arrays), batch.num_rows).T)
    return values


def _exact_ids(values: Array, column: Column) -> Ids:
    return as_ids(values, f"the column {column.names[0]!r} of {column.file}")


def _node_numbers(values: Array, allowed: range, cells: Cells) -> Array:
    first, stop = allowed.start, allowed.stop
    if len(values) and (values.dtype.kind == "f" or int(values.min()) < first or int(values.max()) >= stop):
        is_bad = (values != np.floor(values)) | (values < first) | (values >= float(stop))
        row = int(is_bad.argmax())
        raise cells.batch.error(row, f"the id {cells.text(row)[:60]} is not a whole number from {first} to {stop - 1}")
    return values - first if first else values


def in_dtype(values: Array, cells: Cells) -> Array:
    """Numbers in the dtype of their column, if that has one."""
    column = cells.column
    if column.dtype is None or column.dtype == values.dtype:
        return values
    result, is_bad = checked_cast(values, column.dtype)
    if column.narrows and values.dtype.kind in "iu":
        is_bad |= (values > EXACT_IN_FLOAT64) | (values < -EXACT_IN_FLOAT64)
    if values.dtype.kind == "f" and not is_float(column.dtype):
        is_bad |= np.abs(values.astype(np.float64)) > EXACT_IN_FLOAT64  # these may have been rounded already
    if is_bad.any():
        raise cells.refusal(int(np.argwhere(is_bad)[0, 0]), f"a value that {column.dtype} holds")
    return result


def narrowed(exact: Array) -> Array:
    """As float32, unless that makes a zero of a value or moves one too far."""
    with np.errstate(all="ignore"):
        result = exact.astype(np.float32)
        is_small = result.min(initial=0) > -_ALWAYS_CLOSE and result.max(initial=0) < _ALWAYS_CLOSE
        if not is_small and (np.abs(result - exact) >= _CLOSE).any():
            return exact
    return exact if np.count_nonzero(result != 0) < np.count_nonzero(exact != 0) else result


def holds_text(dtype: DType) -> bool:
    """Python objects count too, since they are read as texts unless they are unboxed first."""
    return dtype.kind in "USOT"


def as_ids(values: Array, what: str) -> Ids:
    if holds_text(values.dtype):
        return Strings.from_objects(values)
    if is_float(values.dtype):
        wide = values.astype(np.float64)
        exact = 2.0 ** _EXACT_BITS.get(values.itemsize, 53)  # above this, an id may have been rounded already
        bad = wide[(wide != np.floor(wide)) | (np.abs(wide) >= exact)]
        if len(bad):
            raise InputError(f"{what} has the {values.dtype} value {bad[0]}, which cannot be an exact id; use integers")
        return wide.astype(np.int64)
    if values.dtype.kind not in "iu":
        raise InputError(f"{what} must be integers or text, but has the dtype {values.dtype}")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def cast_weights(weights: Array, dtype: DType | None, name: str) -> Array:
    """For weights that come from no column of a table."""
    weights = as_storable(weights, f"the weights of {name}")
    if dtype is None or dtype == weights.dtype:
        return weights
    result, bad = checked_cast(weights, dtype)
    if bad.any():
        raise InputError(f"{name} has the weight {weights[bad][0]}, which {dtype} cannot hold; see --weight-dtype")
    return result
