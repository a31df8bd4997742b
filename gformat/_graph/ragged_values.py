"""The rows of a column as users get them: ragged ones as an Arrow array, or any as plain Python values."""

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
    return rows.to_arrow(pa.array(without_half_floats(with_dates(column, values))))


def plain_rows(column: StoredColumn, rows: Array | Ragged, iso_dates: bool = False) -> list[Any]:
    """A number, date, `str`, `bytes` or list for each row, without Arrow. A missing category or date is None."""
    if not isinstance(rows, Ragged):
        return _plain_values(column, rows, iso_dates)
    bounds = pairwise(rows.offsets.tolist())
    if rows.kind == "list":
        values = _plain_values(column, rows.data, iso_dates)
        return [values[start:stop] for start, stop in bounds]
    data = rows.data.tobytes()
    if rows.kind == "bytes":
        return [data[start:stop] for start, stop in bounds]
    return [data[start:stop].decode() for start, stop in bounds]


def _plain_values(column: StoredColumn, values: Array, iso_dates: bool) -> list[Any]:
    if column.labels is not None:
        column.check_codes(values)
        codes, inverse = np.unique(values, return_inverse=True)
        texts = [column.labels[code] if code >= 0 else None for code in codes.tolist()]
        return np.array(texts, object)[inverse].reshape(values.shape).tolist()
    values = with_dates(column, values)
    if iso_dates and values.dtype.kind == "M":
        dates = np.datetime_as_string(values, timezone="UTC").astype(object)
        dates[np.isnat(values)] = None
        return dates.tolist()
    return without_half_floats(values).tolist()


def with_dates(column: StoredColumn, values: Array) -> Array:
    """Dates in place of counts of the column's unit of time, if it has one."""
    if column.time_unit and values.dtype.kind == "i":
        return values.astype(np.int64).view(f"datetime64[{column.time_unit}]")
    return values
