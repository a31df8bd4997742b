"""Reads a loader's inputs from stored data. With ranks that hold parts, all call each function at the same time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from gformat._container.stored_array import WINDOW
from gformat._rows.rows import take
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.parts import Parts
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._reader import Reader


def per_input(option: str, values: Array, count: int) -> Array:
    if values.shape[:1] != (count,):
        raise UsageError(f"{option} needs an entry for each of the {count} inputs, but has the shape {values.shape}")
    return values


def named_column(option: str, name: str, columns: Mapping[str, StoredColumn]) -> StoredColumn:
    if name not in columns:
        raise NotFoundError(f"{option} names {name!r}, but the data there is {list(columns)[:50]}")
    return columns[name]


def times_at(column: StoredColumn, positions: Array) -> Array:
    """Those that have a unit come as dates."""
    values = take(column, positions)
    if column.time_unit is None:
        return values
    return values.astype(f"M8[{column.time_unit}]")


def require_whole(reader: Reader, parts: Parts, what: str, instead: str) -> None:
    if not reader.is_collective and not parts.present.all():
        raise UsageError(f"only some partitions are open, so {what}; {instead}, or pass process_group")


def _windows(reader: Reader, column: StoredColumn) -> Iterator[tuple[int, Array]]:
    """The rows of this rank's partitions, some at a time, each time with the position of the first."""
    for partition in reader.own_partitions(len(column.starts) - 1):
        first, end = column.starts[partition : partition + 2].tolist()
        for start in range(first, end, WINDOW):
            yield start, column.read(start, min(start + WINDOW, end))


def marked_rows(reader: Reader, column: StoredColumn, option: str) -> Array:
    """The rows that a mask marks, or this rank's share of them."""
    found = [np.zeros(0, np.int64)]
    for start, values in _windows(reader, column):
        # Tables often give a mask as 0 and 1, and a row that they lack gets -1.
        is_mask = values.dtype == bool or np.isin(values, (-1, 0, 1)).all()
        if column.labels is not None or values.size != len(values) or not is_mask:
            raise UsageError(f"{option} names {column.name!r}, which must be a mask of bool, or of 0 and 1")
        found.append(np.flatnonzero(values == 1) + start)
    return reader.share_out(np.concatenate(found))


def lowest_label(reader: Reader, column: StoredColumn) -> float:
    """Of the whole column, so that a class has one number in every split."""
    lowest = [lowest_known(values) for _, values in _windows(reader, column)]
    return min(np.concatenate(reader.from_all_ranks(np.array([np.inf, *lowest]))).tolist())


def lowest_known(labels: Array) -> float:
    """A row without a label has -1 or NaN, as those of a test set may."""
    known = labels[(labels != -1) & ~np.isnan(labels)]
    return float(known.min()) if known.size else np.inf
