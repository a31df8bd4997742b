"""The columns of an Arrow record batch as ids, numbers, dates and texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._formats import gaps
from gformat._formats.arrow.kinds import Leaf, column_kind, is_bytes, is_list, plain, time_unit
from gformat._formats.dates import NO_DATE, Spelling, first_uncastable, parse_dates
from gformat._formats.guess.cells import NUMERIC
from gformat._formats.model import Ids, KeyBatch, Values
from gformat._formats.notes import Notes
from gformat._formats.numpy.arrays import as_ids
from gformat._formats.vectors import VectorType, parse_vectors
from gformat._runtime.arrays import Array, read_only
from gformat._store.strings import Strings
from gformat.errors import InputError


def _as_numpy(array: Any) -> Array:
    """Of numbers, with anything for a null. `to_numpy` would import pandas, which takes a fifth of a second."""
    if pa.types.is_boolean(array.type) or not len(array):
        return array.to_numpy(zero_copy_only=False)
    if pa.types.is_floating(array.type):
        letter = "f"
    elif pa.types.is_signed_integer(array.type):
        letter = "i"
    else:
        letter = "u"
    width = array.type.bit_width // 8
    _, data = array.buffers()
    return read_only(np.frombuffer(data, f"{letter}{width}", len(array), array.offset * width))


def _absent(array: Any) -> Array:
    return array.is_null().to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Place:
    """Where a batch comes from."""

    file: str
    locate: Callable[[int], str]
    notes: Notes


@dataclass(frozen=True)
class Column:
    """One column of a batch."""

    leaf: Leaf
    array: Any
    place: Place
    first_row: int
    way_out: str = ""  # the option that does without it

    def error(self, row: int, message: str) -> InputError:
        where = f"{self.place.file}, {self.place.locate(self.first_row + row)}"
        if self.way_out:
            message += f"; {self.way_out}"
        return InputError(f"{where}: the column {self.leaf.name!r} {message}")

    def _note(self, message: str) -> None:
        self.place.notes.note(self.place.file, f"the column {self.leaf.name!r} {message}")

    def complete(self) -> Column:
        """For a role that needs a value in each row."""
        if self.array.null_count:
            raise self.error(int(_absent(self.array).argmax()), "has no value")
        return self

    def texts(self) -> Strings:
        array = self.array
        if is_bytes(array.type):
            from gformat._formats.arrow.binary import binary_as_text

            array = binary_as_text(array)
        elif column_kind(array.type) == "list":
            raise self.error(0, f"has the type {array.type}, but must hold text")
        if array.null_count:
            array = array.cast(pa.large_string()).fill_null("")
        return Strings.from_arrow(array)

    def ids(self) -> Ids:
        self.complete()
        kind = self.array.type
        if column_kind(kind) == "text" or (pa.types.is_decimal(kind) and not kind.scale):
            return self.texts()
        if column_kind(kind) not in NUMERIC and len(self.array):
            raise self.error(0, f"has the type {kind}, but ids must be integers or text")
        return as_ids(self.numbers(), f"the column {self.leaf.name!r} of {self.place.file}")

    def keys(self) -> KeyBatch:
        """The values of a foreign key. NaN and the empty text are nulls too."""
        if column_kind(self.array.type) == "text":
            return KeyBatch.of(self.texts())
        present = ~self.array.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        if not present.any():
            return KeyBatch(np.zeros(len(present), np.int64), present)
        return KeyBatch.with_nulls(replace(self, array=self.array.filter(present)).ids(), present)

    def numbers(self, row_shape: Callable[[], Sequence[int]] = tuple) -> Array:
        """A null is NaN, as pandas means it. `row_shape` is asked only if all rows are lists that are null."""
        if not (self.array.null_count and is_list(self.array.type)):
            return self._dense(self.array)
        rows = self._dense(self.array.drop_null())
        shape = rows.shape[1:] if len(rows) else row_shape()
        if rows.dtype.kind != "f":
            self._check_exact(rows)
        values = np.full((len(self.array), *shape), np.nan, rows.dtype if rows.dtype.kind == "f" else np.float64)
        if len(rows):
            values[~_absent(self.array)] = rows
        self._note("has gaps, which are rows of NaN")
        return values

    def _dense(self, array: Any) -> Array:
        rows = len(array)
        shape = []
        while is_list(array.type):
            shape.append(self._list_size(array))
            array = plain(array.flatten())
        kind = column_kind(array.type)
        if kind not in (*NUMERIC, "bool", "empty") and rows:
            raise self.error(0, f"has the type {self.leaf.type}, but must hold numbers")
        if kind not in (*NUMERIC, "bool"):
            array = pa.nulls(len(array), pa.float64())
        elif pa.types.is_decimal(array.type) or (kind == "bool" and array.null_count):
            array = array.cast(pa.float64())
        values = _as_numpy(array)
        if array.null_count:
            values = self._with_nans(values, _absent(array))
        tensor = self.leaf.type
        if isinstance(tensor, pa.FixedShapeTensorType):
            axes = [axis + 1 for axis in tensor.permutation or range(len(tensor.shape))]
            return values.reshape(rows, *tensor.shape).transpose(0, *axes)
        return values.reshape(rows, *shape)

    def _list_size(self, lists: Any) -> int:
        if lists.null_count:
            raise self.error(self._row_of(_absent(lists)), "has a list with a null")
        if pa.types.is_fixed_size_list(lists.type):
            return lists.type.list_size
        if not len(lists):
            return 0
        sizes = _as_numpy(lists.value_lengths())
        differing = sizes != sizes[0]
        if differing.any():
            raise self.error(self._row_of(differing), f"has lists of {sizes[0]} and {sizes[differing][0]} items")
        return int(sizes[0])

    def _row_of(self, marked: Array) -> int:
        """The row of the first marked item, where each row has equally many."""
        if not is_list(self.array.type):
            return int(marked.argmax())
        rows = np.flatnonzero(~_absent(self.array))
        return int(rows[int(marked.argmax()) * len(rows) // marked.size])

    def _with_nans(self, values: Array, absent: Array) -> Array:
        if values.dtype.kind != "f":
            self._check_exact(np.where(absent, 0, values))
            self._note(gaps.AMONG_INTEGERS)
        return np.where(absent, np.nan, values)

    def _check_exact(self, integers: Array) -> None:
        large = np.abs(integers.astype(np.float64)) >= gaps.EXACT_IN_FLOAT64
        if large.any():
            raise self.error(self._row_of(large), gaps.AMONG_LARGE_INTEGERS)

    def booleans(self) -> Values:
        """A batch with a gap gives labels, which makes labels of the whole column."""
        if not self.array.null_count:
            return self.numbers()
        self._note(gaps.AMONG_BOOLEANS)
        return gaps.boolean_labels(_as_numpy(self.array.fill_null(False)), _absent(self.array))

    def dates(self) -> Array:
        stamps = self.array.cast(pa.timestamp(time_unit(self.leaf.type), getattr(self.array.type, "tz", None)))
        counts = stamps.cast(pa.int64())
        if counts.null_count:
            self._note(gaps.AMONG_DATES)
            counts = counts.fill_null(NO_DATE)
        return _as_numpy(counts)

    def written_numbers(self) -> Array:
        array = self.texts().to_arrow()
        try:
            return _as_numpy(array.cast(pa.float64()))
        except pa.ArrowInvalid:
            row = first_uncastable(array, pa.float64())
            raise self.error(row, f"has {array[row].as_py()[:60]!r}, but must hold numbers") from None

    def written_dates(self, unit: str, spelling: Spelling, missing: bool) -> Array:
        texts = self.texts()
        values, bad = parse_dates(texts, unit, spelling, missing)
        if bad is not None:
            raise self.error(bad, f"has {texts.text(bad)[:60]!r}, but must hold {spelling.expected}")
        if (values == NO_DATE).any():
            self._note(gaps.AMONG_DATES)
        return values

    def written_vectors(self, kind: VectorType) -> Array:
        texts = self.texts()
        matrix, bad = parse_vectors(texts, kind)
        if bad is not None:
            raise self.error(bad, f"has {texts.text(bad)[:60]!r}, but must hold {kind.expected}")
        return matrix


@dataclass(frozen=True)
class Batch:
    records: Any  # an Arrow record batch or table
    place: Place
    first_row: int

    def column(self, leaf: Leaf, way_out: str = "") -> Column:
        return Column(leaf, leaf.of(self.records), self.place, self.first_row, way_out)
