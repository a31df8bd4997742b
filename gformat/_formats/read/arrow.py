"""Anything that yields Arrow record batches as a table: the fields of structs are columns, and so is pandas' index."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gformat._formats.arrow_arrays import from_numpy, is_bytes, is_list, is_string, plain, plain_type
from gformat._formats.batches import Batch, Part, Wanted
from gformat._formats.guess.cells import ColumnKind
from gformat._formats.read.table import EXPORT_KEY, Frame, InputTable
from gformat.errors import InputError

PIECE_ROWS = 1 << 21

_SAMPLE_ROWS = 200
_SAMPLE_BYTES = 1 << 16
_CELL_BYTES = 1 << 21  # of a text in the sample
_RAGGED = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_UNNAMED = "__index_level_0__"
_KINDS: dict[ColumnKind, tuple[Any, ...]] = {
    "integer": (pa.types.is_integer,),
    "number": (pa.types.is_floating, pa.types.is_decimal),
    "text": (is_string, is_bytes),
    "date": (pa.types.is_timestamp, pa.types.is_date),
    "bool": (pa.types.is_boolean,),
    "list": (is_list,),
    "empty": (pa.types.is_null,),
}


class Rows(NamedTuple):
    """Rows that can be read on their own."""

    first: int
    read: Callable[[Sequence[str], int], Iterator[Any]]  # yields batches of these columns, of about this many bytes
    locate: Callable[[int], str] | None = None  # its own rows, where it cannot tell how many come before them


class _Leaf(NamedTuple):
    """A column, or a field of a struct, which counts as a column named like `pos.x`."""

    name: str
    type: Any
    column: str | None  # the stored column that holds it
    path: tuple[int, ...] = ()  # the fields that lead to it
    start: int = 0  # of a pandas RangeIndex, which is not stored
    step: int = 0

    def of(self, records: Any, first_row: int) -> Any:
        if self.column is None:
            return from_numpy(self.start + self.step * np.arange(first_row, first_row + len(records)))
        array = plain(records.column(self.column))
        for field in self.path:
            array = plain(array.flatten()[field])  # unlike `field`, this passes the struct's nulls on
        return array


def column_kind(kind: Any) -> ColumnKind:
    kind = plain_type(kind)
    return next((name for name, tests in _KINDS.items() if any(test(kind) for test in tests)), "other")


def arrow_table(
    name: str, schema: Any, rows: Sequence[Rows], locate: Callable[[int], str] = "row {}".format, **fields: Any
) -> InputTable:
    """`fields` are more of the `InputTable`."""
    leaves = [leaf for field in schema for leaf in _leaves(_Leaf(field.name, plain_type(field.type), field.name))]
    levels, ranges, order = _pandas_index(schema)
    leaves += ranges
    names = [leaf.name for leaf in leaves]
    levels = [level for level in levels if level in names]
    rows = rows or [Rows(0, partial(table_batches, schema.empty_table()))]
    parts = [_Part(name, schema.names, leaves, each, each.locate or locate) for each in rows]
    kinds = [column_kind(leaf.type) for leaf in leaves]
    return InputTable(
        name,
        names,
        kinds,
        cache(partial(_first_cells, parts[0], kinds)),
        parts=parts,
        locate=locate,
        levels=[names.index(levels[0])] if len(levels) == 1 else (),
        frame=Frame(levels, [], order[:2]),
        strings={index for index, leaf in enumerate(leaves) if is_string(leaf.type)},
        time_units={n: getattr(leaf.type, "unit", "ms") for n, leaf in enumerate(leaves) if kinds[n] == "date"},
        export_note=(schema.metadata or {}).get(EXPORT_KEY),
        **fields,
    )


def _leaves(leaf: _Leaf) -> Iterator[_Leaf]:
    if not pa.types.is_struct(leaf.type):
        yield leaf
        return
    for number, field in enumerate(leaf.type):
        yield from _leaves(
            _Leaf(f"{leaf.name}.{field.name}", plain_type(field.type), leaf.column, (*leaf.path, number))
        )


def _pandas_index(schema: Any) -> tuple[list[str], list[_Leaf], list[str]]:
    """From pandas' note in the metadata: the named levels of the index, any ranges, and the order of the columns."""
    levels = []
    ranges = []
    try:
        note = json.loads((schema.metadata or {})[b"pandas"])
        for level in note["index_columns"]:
            if isinstance(level, str):
                levels.append(level)
                continue
            name = str(level["name"] or _UNNAMED)
            if name not in schema.names and (name, level["step"]) != (_UNNAMED, 1):
                levels.append(name)
                ranges.append(_Leaf(name, pa.int64(), None, (), int(level["start"]), int(level["step"])))
        order = [str(column["field_name"]) for column in note["columns"]]
    except (KeyError, ValueError, TypeError, OverflowError, RecursionError):
        return [], [], []
    return [name for name in levels if not re.fullmatch(r"__index_level_\d+__", name)], ranges, order


@dataclass(frozen=True)
class _Part:
    file: str
    stored: Sequence[str]
    leaves: Sequence[_Leaf]
    rows: Rows
    locate: Callable[[int], str]

    def __call__(self, wanted: Wanted, size: int) -> Iterator[Batch]:
        leaves = {index: self.leaves[index] for index in wanted.indexes}
        names = list(dict.fromkeys(leaf.column for leaf in leaves.values() if leaf.column is not None))
        counts = Counter(self.stored)
        for name in names:
            if counts[name] > 1:
                raise InputError(f"{self.file} has two columns named {name!r}; rename one")
        row = self.rows.first
        try:
            for records in self.rows.read(names or self.stored[:1], size):
                columns = {index: leaf.of(records, row) for index, leaf in leaves.items()}
                yield Batch(columns, len(records), self.file, partial(self._locate, row))
                row += len(records)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(f"{self.file} is damaged, or cannot be read from row {row} on: {error}") from None

    def _locate(self, first_row: int, row: int) -> str:
        return self.locate(first_row + row)


def _first_cells(part: Part, kinds: Sequence[ColumnKind], column: int) -> list[str]:
    batch = None if kinds[column] in ("list", "empty", "other") else next(part(Wanted([column]), _SAMPLE_BYTES), None)
    if batch is None:
        return []
    array = batch.columns[column][:_SAMPLE_ROWS]
    if kinds[column] == "date":  # Python's dates have a narrower range
        array = array.cast(pa.string())
    if kinds[column] in ("text", "date"):
        cells = (value.as_buffer() if value.is_valid else b"" for value in array.cast(pa.large_binary()))
        return [bytes(cell[:_CELL_BYTES]).decode(errors="replace") for cell in cells]
    return ["" if value is None else str(value) for value in array.to_pylist()]


def size_of(table: Any) -> int:
    """The bytes of a table or batch, and at least one for each row."""
    try:
        return int(max(table.nbytes, len(table)))
    except pa.ArrowTypeError:  # older releases cannot measure views
        return int(max(table.get_total_buffer_size(), len(table)))


def rows_within(size: int, table: Any) -> int:
    """How many rows like those of a table take this many bytes."""
    return max(1, size * len(table) // max(size_of(table), 1))


def table_batches(table: Any, names: Sequence[str], size: int) -> Iterator[Any]:
    """At least one, which tells the types of an empty table."""
    table = table.select(names)
    step = rows_within(size, table)
    for start in range(0, max(len(table), 1), step):
        yield from halved(table.slice(start, step), size)


def is_ragged(kind: Any) -> bool:
    return kind in _RAGGED or pa.types.is_list(kind) or pa.types.is_large_list(kind)


def halved(table: Any, size: int) -> Iterator[Any]:
    """Some rows that were thought to take `size`, in as many slices as their long texts or lists need."""
    if len(table) < 2 or not any(map(is_ragged, table.schema.types)) or size_of(table) <= 2 * size:
        yield table
        return
    first, second = table.slice(0, len(table) // 2), table.slice(len(table) // 2)
    if min(size_of(first), size_of(second)) > size_of(table) * 0.9:  # both count what they share, such as a dictionary
        yield table
        return
    yield from halved(first, size)
    yield from halved(second, size)


def table_rows(table: Any) -> list[Rows]:
    starts = range(0, len(table), PIECE_ROWS)
    return [Rows(start, partial(table_batches, table.slice(start, PIECE_ROWS))) for start in starts]
