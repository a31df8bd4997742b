"""Texts, bytes and lists that a caller holds in memory: as Arrow arrays, or as Python objects."""

from __future__ import annotations

import operator
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._formats.batches import Batch
from gformat._formats.model import Lists
from gformat._formats.types.column import Column
from gformat._formats.types.values import values_of
from gformat._runtime.arrays import Array, as_array, starts_of
from gformat._store.ragged import Ragged
from gformat.errors import InputError

_ITEM_BYTES = 8


@dataclass(frozen=True)
class RaggedRows:
    """Makes an Arrow array, or `Ragged`, look like an array of objects."""

    source: Any
    dtype = np.dtype(object)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.source),)

    def __getitem__(self, rows: slice) -> RaggedRows:
        return RaggedRows(self.source[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.source.to_arrow() if isinstance(self.source, Ragged) else self.source)

    def values(self, what: str) -> Any:
        return self.source if isinstance(self.source, Ragged) else _from_arrow(self.source, what)


def ragged_rows(values: Any) -> RaggedRows | None:
    """None for anything but `Ragged`, or an Arrow array of texts, bytes or lists."""
    if isinstance(values, Ragged):
        return RaggedRows(values)
    pa = sys.modules.get("pyarrow")  # if nobody has imported it, the values cannot be its array
    if pa is None or not isinstance(values, (pa.Array, pa.ChunkedArray)):
        return None
    from gformat._formats.read.arrow import column_kind

    return RaggedRows(values) if column_kind(values.type) in ("text", "list") else None


def own_kind(column: Any) -> str | None:
    """What is given as `Ragged` stays so, whatever its values."""
    if isinstance(column, RaggedRows) and isinstance(column.source, Ragged):
        return column.source.kind
    return None


def _from_arrow(array: Any, what: str) -> Any:
    from gformat._formats.arrow_arrays import is_list, plain

    array = plain(array)
    column = Column(what, [0], [what], "list" if is_list(array.type) else "binary", subject="it", way_out="")
    return values_of(column, Batch({0: array}, len(array), what, lambda row: "in a row"))


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0


def are_unequal_lists(values: list[Any] | tuple[Any, ...]) -> bool:
    """Whether some are lists, and they make no matrix of numbers."""
    first = next((value for value in values if value is not None), None)
    if not _is_list(first):
        return False
    has_texts = any(isinstance(item, (str, bytes)) for item in first[:1])  # type: ignore[index]
    return has_texts or len({len(value) if _is_list(value) else -1 for value in values}) > 1


def from_objects(objects: Array, missing: Array, what: str) -> Any:
    """Bytes or lists. None where the objects are something else, such as texts."""
    present = objects[~missing]
    if not len(present) or not (_is_list(present[0]) or all(isinstance(value, bytes) for value in present)):
        return None
    import pyarrow as pa

    try:
        if all(getattr(value, "ndim", 0) for value in present) and as_array(present[0]).dtype.kind in "biufV":
            sizes = np.zeros(len(objects), np.int64)
            sizes[~missing] = list(map(len, present))
            items = as_storable(np.concatenate(list(map(as_array, present))), what)
            return Lists(starts_of(sizes), items, num_nulls=int(missing.sum()))
        return _from_arrow(pa.array(objects, mask=missing), what)
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise InputError(f"{what} has lists that do not make one column: {error}") from None


def row_sizes(column: Any) -> Array:
    """About the bytes of each row, for a column of objects."""
    if not isinstance(column, RaggedRows):
        objects = np.asarray(column).reshape(column.shape[0], -1)[:, :1].ravel()
        sizes = (getattr(each, "nbytes", None) or operator.length_hint(each) for each in objects)
        per_item = 1 if isinstance(objects[0], (str, bytes)) or hasattr(objects[0], "nbytes") else _ITEM_BYTES
        return np.fromiter(sizes, np.int64, len(objects)) * per_item
    rows = column.values("the data")
    if not isinstance(rows, Ragged):
        return np.full(len(rows), rows.nbytes // len(rows))
    return rows.sizes * (rows.data.nbytes // max(len(rows.data), 1))
