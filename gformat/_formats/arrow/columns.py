"""The columns of an Arrow record batch as ids, numbers, dates and texts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._arrays import Array, read_only
from gformat._formats.guess.roles import NUMERIC, ColumnKind
from gformat._formats.model import (
    Ids,
    Values,
)
from gformat._formats.numpy.arrays import as_ids
from gformat._formats.text.values import parse_dates
from gformat._store.strings import Strings
from gformat.errors import InputError


def _plain_type(kind: Any) -> Any:
    """The type inside any extension types and dictionaries."""
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(kind.storage_type)
    return _plain_type(kind.value_type) if pa.types.is_dictionary(kind) else kind


def _plain(array: Any) -> Any:
    """The values of an array, as its `_plain_type`."""
    if isinstance(array, pa.ExtensionArray):
        return _plain(array.storage)
    if not pa.types.is_dictionary(array.type):
        return array
    values = _plain(array.dictionary)
    if wide := {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(values.type)):
        values = values.cast(wide)  # Arrow cannot take from views, which is how polars saves categories
    return values.take(array.indices)


def _joined(column: Any) -> Any:
    chunks = [_plain(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    if len(chunks) == 1:
        return chunks[0]
    return pa.concat_arrays(chunks) if chunks else pa.nulls(0, _plain_type(column.type))


def _is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def column_kind(kind: Any) -> ColumnKind:
    kind = _plain_type(kind)
    if "string" in str(kind).split("<")[0] or str(kind) in ("binary", "large_binary", "binary_view"):
        return "text"
    tests: dict[ColumnKind, tuple[Any, ...]] = {
        "integer": (pa.types.is_integer,),
        "number": (pa.types.is_floating, pa.types.is_decimal),
        "date": (pa.types.is_timestamp, pa.types.is_date),
        "bool": (pa.types.is_boolean,),
        "list": (_is_list,),
    }
    return next((name for name, checks in tests.items() if any(check(kind) for check in checks)), "other")


def time_unit(kind: Any, name: str) -> str:
    if column_kind(kind) == "date":
        return getattr(_plain_type(kind), "unit", "ms")
    return "us" if name == "time" and column_kind(kind) == "text" else ""


def _as_numpy(array: Any) -> Array:
    """Of numbers, with anything for a null. `to_numpy` would import pandas, which takes a fifth of a second."""
    if pa.types.is_boolean(array.type) or not len(array):
        return array.to_numpy(zero_copy_only=False)
    kinds = {"f": pa.types.is_floating, "i": pa.types.is_signed_integer, "u": pa.types.is_unsigned_integer}
    (kind,) = (letter for letter, fits in kinds.items() if fits(array.type))
    width = array.type.bit_width // 8
    return read_only(np.frombuffer(array.buffers()[1], f"{kind}{width}", len(array), array.offset * width))


@dataclass(frozen=True)
class Columns:
    file: str
    names: list[str]
    batch: Any
    first_row: int

    def _error(self, column: int, row: int, message: str) -> InputError:
        return InputError(f"{self.file}, row {self.first_row + row}: the column {self.names[column]!r} {message}")

    def _array(self, column: int, nullable: bool = False) -> Any:
        array = _joined(self.batch.column(self.names[column]))
        if array.null_count and not nullable:
            raise self._error(column, array.is_null().index(True).as_py(), "has no value")
        return array

    def texts(self, column: int, nullable: bool = False) -> Strings:
        array = self._array(column, nullable)
        return Strings.from_arrow(array.cast(pa.large_string()).fill_null("") if array.null_count else array)

    def ids(self, column: int) -> Ids:
        array = self._array(column)
        if column_kind(array.type) == "text" or (pa.types.is_decimal(array.type) and not array.type.scale):
            return self.texts(column)
        if column_kind(array.type) not in ("integer", "number") and len(array):
            raise self._error(column, 0, f"has the type {array.type}, but ids must be integers or text")
        return as_ids(self.numbers(column), f"the column {self.names[column]!r} of {self.file}")

    def numbers(self, column: int, missing: bool = False) -> Array:
        """With `missing`, a null among numbers is NaN, as an empty field of text is. pandas saves NaN as null."""
        kind, shape, rows = self.batch.column(self.names[column]).type, [], len(self.batch)
        array = self._array(column, missing and column_kind(kind) in NUMERIC)
        while _is_list(array.type):
            sizes = array.value_lengths().to_numpy() if hasattr(array, "offsets") else np.array([array.type.list_size])
            if len(bad := np.flatnonzero(sizes != sizes[:1])):
                raise self._error(
                    column, int(bad[0]) * rows // len(array), f"has lists of {sizes[0]} and {sizes[bad[0]]} items"
                )
            shape.append(int(sizes[0]) if len(sizes) else 0)
            if (array := _plain(array.flatten())).null_count and not (missing and column_kind(array.type) in NUMERIC):
                raise self._error(
                    column, array.is_null().index(True).as_py() * rows // len(array), "has a list with a null"
                )
        if column_kind(array.type) not in ("integer", "number", "bool") and rows:
            raise self._error(column, 0, f"has the type {array.type}, but must hold numbers")
        if pa.types.is_decimal(array.type) or column_kind(array.type) not in ("integer", "number", "bool"):
            array = array.cast(pa.float64())
        values = self._with_nans(column, array) if array.null_count else _as_numpy(array)
        if isinstance(kind, pa.FixedShapeTensorType):
            axes = [axis + 1 for axis in kind.permutation or range(len(kind.shape))]
            return values.reshape(rows, *kind.shape).transpose(0, *axes)
        return values.reshape(rows, *shape)

    def _with_nans(self, column: int, array: Any) -> Array:
        values, absent = _as_numpy(array), array.is_null().to_numpy(zero_copy_only=False)
        if values.dtype.kind != "f" and (large := ~absent & ((values > 2**53) | (values < -(2**53)))).any():
            row = int(large.argmax()) * len(self.batch) // len(array)
            raise self._error(column, row, "has nulls, and integers above 2^53, which no dtype holds together")
        return np.where(absent, np.nan, values)

    def values(self, columns: Sequence[int], name: str) -> Values:
        if len(columns) > 1:
            parts = [self.numbers(column, missing=True) for column in columns]
            return np.stack(parts, axis=1)
        column = columns[0]
        kind = self.batch.schema.field(self.names[column]).type
        if column_kind(kind) == "date":
            stamps = self._array(column).cast(pa.timestamp(time_unit(kind, name), getattr(kind, "tz", None)))
            return _as_numpy(stamps.cast(pa.int64()))
        if column_kind(kind) != "text":
            return self.numbers(column, missing=name != "time")
        if name != "time":
            return self.texts(column, nullable=True)
        dates, bad = parse_dates(self.texts(column), "us")
        if bad is not None:
            raise self._error(column, bad, f"has {self.texts(column).text(bad)[:60]!r}, which is no ISO date")
        return dates
