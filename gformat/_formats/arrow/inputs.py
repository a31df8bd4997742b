"""A table that can be read as Arrow record batches, whether from a file or from a data frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gformat._formats import notes
from gformat._formats.arrow.columns import Batch, Place
from gformat._formats.arrow.extras import Arrangement, Extra, arrange
from gformat._formats.arrow.kinds import Leaf, column_kind
from gformat._formats.guess.outline import Outline
from gformat._formats.locations import Keys
from gformat.errors import InputError

PIECE_ROWS = 1 << 21
_SAMPLE_ROWS = 200
_SAMPLE_BYTES = 1 << 16


class Part(NamedTuple):
    """Rows that can be read on their own."""

    first_row: int
    read: Callable[[Sequence[str], int], Iterator[Any]]  # yields batches of these columns, of about this many bytes


@dataclass(frozen=True)
class ArrowInput:
    name: str
    format: str  # for a dry run
    stored: Any  # the schema of the parts' batches
    parts: Sequence[Part]
    fields: dict[str, Any]  # more fields for the `Source`
    keys: Keys = field(default_factory=dict)  # from the names of folders
    locate: Callable[[int], str] = "row {}".format
    has_dates: bool = True  # the format has a type for them
    has_string_ids: bool = True  # ids of the type string are so by their writer's choice
    column_memory: int = 0  # that the reader holds for each column, however small the batches
    _samples: dict[int, list[str]] = field(default_factory=dict, init=False)

    @cached_property
    def arranged(self) -> Arrangement:
        return arrange(self.stored, self.keys)

    @property
    def leaves(self) -> list[Leaf]:
        return self.arranged.leaves

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self.stored.names)

    def outline(self) -> Outline:
        frame = self.arranged.frame
        kinds = [column_kind(leaf.type) for leaf in self.leaves]
        levels = [frame.names.index(name) for name in frame.levels if name in frame.names]
        aside = [column for column, name in enumerate(frame.names) if name in frame.levels or name in frame.keys]
        return Outline(self.name, frame.names, kinds, self.sample, levels if len(levels) == 1 else (), aside)

    def pieces(self, columns: Sequence[int], convert: Callable[[Batch], Any]) -> list[Callable[[int], Iterator[Any]]]:
        names = list(dict.fromkeys(self.leaves[column].column for column in columns))
        for name in names:
            if self._name_counts[name] > 1:
                raise InputError(f"{self.name} has two columns named {name!r}; rename one")
        extras = {name: extra for name, extra in self.arranged.extras.items() if name in names}
        stored = [name for name in names if name not in extras] or self.stored.names[:1]
        place = Place(self.name, self.locate, notes.current())
        parts = self.parts or [Part(0, partial(table_batches, self.stored.empty_table()))]
        return [_Piece(place, part, stored, extras, convert) for part in parts]

    def source_fields(self, columns: Sequence[int], convert: Callable[[Batch], Any]) -> dict[str, Any]:
        return {"name": self.name, "pieces": self.pieces(columns, convert), "locate": self.locate, **self.fields}

    def sample(self, column: int) -> list[str]:
        """A column's first values, as text."""
        if column not in self._samples:
            first, *_ = self.pieces([column], partial(_first_cells, self.leaves[column]))
            self._samples[column] = next(first(_SAMPLE_BYTES), [])
        return self._samples[column]


def _first_cells(leaf: Leaf, batch: Batch) -> list[str]:
    column = Batch(batch.records.slice(0, _SAMPLE_ROWS), batch.place, 0).column(leaf)
    kind = column_kind(leaf.type)
    if kind == "text":
        values = column.texts().to_arrow().to_pylist()
    elif kind in ("integer", "number", "bool"):
        values = column.array.to_pylist()
    elif kind == "date":  # Python's dates have a narrower range
        values = column.array.cast(pa.string()).to_pylist()
    else:
        return []
    return ["" if value is None else str(value) for value in values]


@dataclass(frozen=True)
class _Piece:
    place: Place
    part: Part
    names: list[str]
    extras: Mapping[str, Extra]
    convert: Callable[[Batch], Any]

    def __call__(self, size: int) -> Iterator[Any]:
        row = self.part.first_row
        try:
            for records in self.part.read(self.names, size // (1 + len(self.extras))):
                for name, extra in self.extras.items():
                    records = records.append_column(name, extra(row, len(records)))
                yield self.convert(Batch(records, self.place, row))
                row += len(records)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(f"{self.place.file} is damaged, or cannot be read from row {row} on: {error}") from None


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
    return (table.slice(start, step) for start in range(0, max(len(table), 1), step))


def counts_rows(index: Any) -> bool:
    """Whether a pandas index says no more than the order of the rows."""
    return list(index.names) == [None] and np.array_equal(index, np.arange(len(index)))


def from_table(table: Any, unnamed_index: bool = False) -> ArrowInput:
    """A pandas index is kept if it has a name, or with `unnamed_index` if it says more than the order of the rows."""
    try:
        if type(table).__module__.startswith("pandas"):
            table = _from_pandas(table, unnamed_index)
        elif hasattr(table, "to_arrow"):
            table = table.to_arrow()
        else:
            table = pa.table(table)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"the data frame has a column that Arrow cannot hold: {error}") from None
    starts = range(0, len(table), PIECE_ROWS)
    parts = [Part(start, partial(table_batches, table.slice(start, PIECE_ROWS))) for start in starts]
    return ArrowInput("the table", "a table in memory", table.schema, parts, {"local_only": True})


def _from_pandas(frame: Any, unnamed_index: bool) -> Any:
    names = [None if name is None or name in frame.columns else str(name) for name in frame.index.names]
    frame = frame.rename(columns=str).rename_axis(names)
    keep_index = any(names) or (unnamed_index and len(names) == 1 and not counts_rows(frame.index))
    return pa.Table.from_pandas(frame, preserve_index=keep_index)
