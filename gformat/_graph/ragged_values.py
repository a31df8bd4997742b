"""The rows of a ragged column as users get them: an Arrow array, or plain Python values."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, without_half_floats
from gformat._store.columns import StoredColumn
from gformat._store.ragged import Ragged


def public_rows(column: StoredColumn, rows: Array | Ragged) -> Any:
    """An array as it is, and ragged rows as an Arrow array in which categories are texts, and times timestamps."""
    if not isinstance(rows, Ragged):
        return rows
    if rows.kind != "list":
        return rows.to_arrow()
    import pyarrow as pa

    values = rows.data.ravel()
    if column.category_array is not None:
        return rows.to_arrow(column.category_texts(values).to_arrow(nulls=values < 0))
    return rows.to_arrow(pa.array(_numbers(column, values)))


def plain_rows(column: StoredColumn, rows: Ragged) -> list[Any]:
    """A `str`, `bytes` or list for each row, without Arrow."""
    bounds = pairwise(rows.offsets.tolist())
    if rows.kind == "list":
        values = _plain_values(column, rows.data)
        return [values[start:stop] for start, stop in bounds]
    data = rows.data.tobytes()
    if rows.kind == "bytes":
        return [data[start:stop] for start, stop in bounds]
    return [data[start:stop].decode() for start, stop in bounds]


def _plain_values(column: StoredColumn, values: Array) -> list[Any]:
    if column.labels is None:
        return _numbers(column, values).tolist()
    column.check_codes(values)
    codes, inverse = np.unique(values, return_inverse=True)
    texts = [column.labels[code] if code >= 0 else None for code in codes.tolist()]
    return np.array(texts, object)[inverse].reshape(values.shape).tolist()


def _numbers(column: StoredColumn, values: Array) -> Array:
    if column.time_unit and values.dtype.kind == "i":
        return values.astype(np.int64).view(f"datetime64[{column.time_unit}]")
    return without_half_floats(values)
