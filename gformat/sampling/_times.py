"""Times as users give them, their units, and the limits that they set on a column of times.

Kernels compare times as *keys*: int64 in the order of the times, as `load_time` gives them.
"""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from gformat._draws.filters import Limits
from gformat._rows.number_kernels import LATEST
from gformat._runtime.arrays import Array, ArrayLike, as_array, is_float
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError

Window = float | datetime.timedelta | np.timedelta64

_NAT = np.iinfo(np.int64).min
_LOWEST = _NAT + 1
_HIGHEST = LATEST - 1  # LATEST is the key of a time that is not known, so no limit may reach it
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class Scale(NamedTuple):
    """What the values of a column of times mean."""

    floats: bool
    unit: str | None  # of dates

    @staticmethod
    def of(column: StoredColumn) -> Scale:
        return Scale(is_float(column.dtype), column.time_unit)

    def keys(self, values: Array) -> Array:
        """The keys of some of the column's values. It may return the same array."""
        if self.floats:
            floats = values.astype(np.float64)
            return np.where(np.isnan(floats), LATEST, _float_keys(floats))
        if values.dtype == np.uint64:
            values = np.minimum(values, np.uint64(LATEST))
        keys = values.astype(np.int64, copy=False)
        if keys.min(initial=0) == _NAT:
            return np.where(keys == _NAT, LATEST, keys)
        return keys

    def times(self, keys: Array) -> Array:
        """The times that some keys stand for."""
        if self.floats:
            return _flip_negatives(keys).view(np.float64)
        if self.unit is None:
            return keys
        return keys.view(f"M8[{self.unit}]")


def finest_unit(units: Iterable[str | None]) -> str | None:
    return min((unit for unit in units if unit is not None), key=_NANOSECONDS.__getitem__, default=None)


def in_unit(counts: Array, unit: str, wanted: str) -> Array:
    """Counts of one unit as counts of another, rounded down."""
    if unit == wanted:
        return counts
    if _NANOSECONDS[unit] < _NANOSECONDS[wanted]:
        return counts // np.int64(_NANOSECONDS[wanted] // _NANOSECONDS[unit])
    factor = _NANOSECONDS[unit] // _NANOSECONDS[wanted]
    for extreme in (counts.min(initial=0), counts.max(initial=0)):
        if abs(extreme.item()) * factor > _HIGHEST:
            raise UsageError(f"the time {extreme} {unit} is too far from 1970 to be counted in {wanted}")
    return counts * np.int64(factor)


def as_times(values: ArrayLike, name: str = "times") -> Array:
    """Numbers, or datetime64 in s, ms, us or ns. A time with a zone becomes UTC; one without is taken as UTC."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:  # from pandas, which would otherwise give an object for each time
        values = np.asarray(values, f"M8[{getattr(dtype, 'unit', 'ns')}]")
    array = as_array(values)
    if array.dtype == object:
        array = np.array([_as_date(item) for item in array.flat]).reshape(array.shape)
    if array.dtype.kind == "M":
        if np.isnat(array).any():
            raise UsageError(f"{name} must be known, but one is NaT")
        return _in_stored_unit(array)
    return _as_numbers(array, name)


def _as_date(item: object) -> object:
    if not isinstance(item, datetime.date):
        return item
    if hasattr(item, "to_datetime64"):  # from pandas, which has nanoseconds
        return item.to_datetime64()
    if isinstance(item, datetime.datetime) and item.utcoffset() is not None:
        item = item.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(item)


def _in_stored_unit(array: Array) -> Array:
    """Dates or durations in one of the units that files have."""
    unit, _ = np.datetime_data(array.dtype)
    if unit in ("ps", "fs", "as"):
        unit = "ns"
    if unit not in _NANOSECONDS:
        unit = "s"
    return array.astype(f"{array.dtype.kind}8[{unit}]", copy=False)


def _as_numbers(array: Array, name: str) -> Array:
    if array.dtype.kind in "iu":
        return array
    if not is_float(array.dtype) or np.isnan(array).any():
        raise UsageError(f"{name} must be numbers, or NumPy's, pandas' or Python's dates and durations, and not NaN")
    return array.astype(np.float64, copy=False)


def as_window(window: Window | None) -> Array | None:
    """One number or timedelta64, or None for no limit."""
    if window is None:
        return None
    if hasattr(window, "to_timedelta64"):  # from pandas
        window = window.to_timedelta64()
    if isinstance(window, datetime.timedelta):
        window = np.timedelta64(window)
    span = as_array(window)
    if span.dtype.kind != "m":
        span = _as_numbers(span, "window")
    elif np.datetime_data(span.dtype)[0] == "generic":
        span = span.astype(np.int64)
    else:
        span = _in_stored_unit(span)
    if span.ndim or not span >= np.zeros_like(span):
        raise UsageError(f"the window must be one length of time that is not negative, but is {window!r}")
    if span.dtype.kind == "f" and np.isinf(span):
        return None
    return span


def join_times(parts: list[Array]) -> Array:
    """The times of several groups of seeds, in one array."""
    if not parts:
        return np.zeros(0, np.int64)
    filled = [part for part in parts if len(part)]
    if not filled:
        return parts[0]
    dated = [part for part in filled if part.dtype.kind == "M"]
    if not dated:
        return np.concatenate(filled)
    if len(dated) < len(filled):
        raise UsageError("some seeds' times are dates, and some are plain numbers")
    finest = finest_unit(map(_unit_of, dated))
    assert finest is not None
    counts = [in_unit(part.view(np.int64), _unit_of(part), finest) for part in dated]
    return np.concatenate(counts).view(f"M8[{finest}]")


def _unit_of(array: Array) -> str:
    return np.datetime_data(array.dtype)[0]


def time_limits(scale: Scale, times: Array, window: Array | None, strict: bool = False) -> Limits:
    """What each of some seeds' times allows in a column. They come from `as_times`, and the window from `as_window`.

    strict: the seed's own time is not allowed.
    """
    has_dates = times.dtype.kind == "M"
    if strict:  # an empty window starts at the first key that is not earlier than the seed
        first_barred, _ = time_limits(scale, times, np.zeros((), "m8[s]" if has_dates else np.int64))
        assert first_barred is not None
        return time_limits(scale, times, window)._replace(latest=first_barred - 1)
    has_duration = window is not None and window.dtype.kind == "m"
    if not has_dates and not has_duration:
        return _number_limits(scale, times, window)
    if scale.unit is None:
        name = "times" if has_dates else "window"
        raise UsageError(f"{name} cannot be dates or durations here, since the graph's times are plain numbers")

    # Python's integers hold any date in nanoseconds, which int64 does not.
    tick = _NANOSECONDS[scale.unit]
    latest = times
    if has_dates:
        latest = _clipped(_nanoseconds(times) // tick)
    if window is None or not has_duration:
        return _number_limits(scale, latest, window)
    if not has_dates:
        return _number_limits(scale, latest, _clipped(_nanoseconds(window) // tick).reshape(()))
    earliest = _clipped(-((_nanoseconds(window) - _nanoseconds(times)) // tick))  # the negations round up
    if scale.floats:
        return Limits(_float_keys(earliest.astype(np.float64)), _number_limits(scale, latest, None).latest)
    return Limits(earliest, latest)


def _nanoseconds(array: Array) -> Array:
    return array.astype(np.int64).ravel().astype(object) * _NANOSECONDS[_unit_of(array)]


def _clipped(integers: Array) -> Array:
    return integers.clip(_LOWEST, _HIGHEST).astype(np.int64)


def _number_limits(scale: Scale, times: Array, window: Array | None) -> Limits:
    if scale.floats:
        latest = times.astype(np.float64)
        if times.dtype.kind in "iu":  # a large integer may have been rounded up, into the future
            latest = np.where(np.abs(latest) > 2**53, np.nextafter(latest, -np.inf), latest)
        if window is None:
            return Limits(None, _float_keys(latest))
        return Limits(_float_keys(latest - window), _float_keys(latest))
    latest = _integers(times, np.floor)
    if window is None:
        return Limits(None, latest)
    if times.dtype.kind == "f":
        return Limits(_integers(times - window, np.ceil), latest)
    length = int(_integers(window, np.floor))
    return Limits(np.maximum(latest, _LOWEST + length) - length, latest)


def _integers(values: Array, rounding: Callable[[Array], Array]) -> Array:
    """As int64 that is a valid limit, or the nearest one."""
    if values.dtype.kind == "f":
        largest = np.nextafter(2.0**63, 0)
        return rounding(values).clip(-largest, largest).astype(np.int64)
    if values.dtype == np.uint64:
        values = np.minimum(values, np.uint64(_HIGHEST))
    return np.minimum(np.maximum(values.astype(np.int64), _LOWEST), _HIGHEST)


def _float_keys(values: Array) -> Array:
    return _flip_negatives((values + 0.0).view(np.int64))  # the addition makes -0.0 equal to 0.0


def _flip_negatives(words: Array) -> Array:
    """Turns the bits of floats into keys, or back: those of negative floats run backwards."""
    return words ^ (words >> 63 & LATEST)
