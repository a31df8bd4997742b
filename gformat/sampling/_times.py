"""The seeds' times as limits on a column of edge times."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from gformat._arrays import Array, as_array, is_float
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError

_LOWEST, _HIGHEST = np.iinfo(np.int64).min + 1, np.iinfo(np.int64).max - 1


def time_limits(column: StoredColumn, times: Any, window: Any) -> tuple[Array, Array]:
    """The earliest and latest time that each seed allows, as int64 in the order that the kernel compares by."""
    latest = _numbers(column, times, "M", "times")
    given = np.timedelta64(window) if isinstance(window, datetime.timedelta) else window
    span = None if given is None else _numbers(column, given, "m", "window")
    if span is not None and (span.ndim or span < 0):
        raise UsageError(f"the window must be one length of time that is not negative, but is {window!r}")
    if is_float(column.dtype):
        high = latest.astype(np.float64)
        high = np.where(np.abs(high) > 2**53, np.nextafter(high, -np.inf), high) if latest.dtype.kind in "iu" else high
        low = np.full_like(high, -np.inf) if span is None or np.isinf(span) else high - span
        return _float_keys(low), _float_keys(high)
    high = _integers(latest, np.floor)
    if span is None or np.isinf(span):
        return np.full_like(high, _LOWEST), high
    if latest.dtype.kind == "f":
        return _integers(latest - span, np.ceil), high
    length = int(_integers(span, np.floor))
    return np.maximum(high, _LOWEST + length) - length, high


def _numbers(column: StoredColumn, values: Any, kind: str, name: str) -> Array:
    array = as_array(values)
    if array.dtype.kind == kind:
        if not column.time_unit or np.isnat(array).any():
            raise UsageError(f"{name} cannot be dates here: the edges' times are plain numbers, or one is NaT")
        return array.astype(f"{kind}8[{column.time_unit}]").astype(np.int64)
    if array.dtype.kind not in "iu" and (not is_float(array.dtype) or np.isnan(array).any()):
        raise UsageError(f"{name} must be numbers or NumPy dates, and not NaN")
    return array.astype(np.float64) if is_float(array.dtype) else array


def _integers(values: Array, rounding: Any) -> Array:
    if values.dtype.kind == "f":
        return rounding(values).clip(-(2.0**63) + 1024, 2.0**63 - 1024).astype(np.int64)
    if values.dtype == np.uint64:
        values = np.minimum(values, np.uint64(_HIGHEST))
    return values.astype(np.int64).clip(_LOWEST, _HIGHEST)


def _float_keys(values: Array) -> Array:
    words = (values + 0.0).view(np.int64)
    return words ^ (words >> 63 & np.iinfo(np.int64).max)
