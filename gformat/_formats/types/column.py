"""What a column is stored as, and how to speak of its cells."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gformat._formats import notes
from gformat._formats.batches import Batch, Wanted
from gformat._formats.dates import ISO
from gformat._runtime.arrays import DType
from gformat.errors import InputError

EXACT_IN_FLOAT64 = 2**53

# The builder decides what "list", "category" and "binary" become. Short values of a fixed size are "binary" as text.
Kind = Literal["id", "key", "number", "bool", "bool category", "date", "vector", "list", "category", "binary", "bytes"]


class NumberMarks(NamedTuple):
    decimal: str = "."  # one character, or two if either may be used
    thousands: str = ""


@dataclass(frozen=True)
class Column:
    """One column of a table, or several that make a matrix."""

    file: str
    indexes: Sequence[int]
    names: Sequence[str]
    kind: Kind
    is_matrix: bool = False  # even of one column, as the last slab of a wide table may be
    subject: str = ""  # what messages call it, if not by its name
    way_out: str | None = None  # the option that does without it, if that is not --exclude-columns
    is_required: bool = False  # each row needs a value
    dtype: DType | None = None  # without one, numbers keep their own; those from text are int64 or float64
    narrows: bool = False  # it is read as float64, and stored as float32 if that keeps its values
    marks: NumberMarks = NumberMarks()  # noqa: RUF009 (it is immutable)
    time_unit: str = ""
    time_format: str = ISO
    time_zone: str = ""  # of the texts that name none, if that is not UTC
    length: int = 0  # of vectors in text
    row_shape: Callable[[], Sequence[int]] = tuple  # of lists; only a batch whose lists are all null asks for it
    shown_type: str = ""  # what `--column-type` would call it, where the file tells
    written_ids: Literal["", "digits", "floats", "text"] = ""  # how text without types spells integer ids
    delimiter: str = ""  # an id that has this and a line break was made by stray quotes
    only: str = ""  # a pattern for all its texts
    node_numbers: range | None = None  # the ids that a format allows; the first of them is node 0
    notes: notes.Notes = field(default_factory=notes.current)


class Cells(NamedTuple):
    """A column in one batch. The *items* of a matrix are counted column after column."""

    column: Column
    batch: Batch
    first_item: int = 0

    def subject(self, item: int = 0) -> str:
        index, _ = self._position(item)
        return self.column.subject or f"the column {self.column.names[index]!r}"

    def text(self, item: int) -> str:
        """A cell as it is written."""
        index, row = self._position(item)
        value = self.batch.columns[self.column.indexes[index]][row]
        if hasattr(value, "as_buffer") and value.is_valid:
            return value.as_buffer().to_pybytes().decode(errors="replace")
        return str(value)

    def error(self, item: int, problem: str) -> InputError:
        """`problem` follows the subject."""
        index, row = self._position(item)
        way_out = self.column.way_out
        if way_out is None:
            way_out = excluding(self.column.names[index])
        return self.batch.error(row, f"{self.subject(item)} {problem}" + (f"; {way_out}" if way_out else ""))

    def refusal(self, item: int, expected: str, advice: str = "") -> InputError:
        text = self.text(item)
        found = repr(text[:60]) if text else "empty"
        return self.error(item, f"must be {expected}, but is {found}" + (f"; {advice}" if advice else ""))

    def note(self, message: str) -> None:
        self.column.notes.note(self.column.file, f"{self.subject()} {message}")

    def _position(self, item: int) -> tuple[int, int]:
        return divmod(self.first_item + item, max(self.batch.num_rows, 1))


def wanted(columns: Sequence[Column]) -> Wanted:
    """What a reader has to give for some columns. One that also serves as text, such as an id, is no decimal."""
    indexes = list(dict.fromkeys(index for column in columns for index in column.indexes))
    decimals = set(indexes)
    for column in columns:
        if column.kind != "number" or column.node_numbers is not None or "." not in column.marks.decimal:
            decimals.difference_update(column.indexes)
    return Wanted(indexes, decimals)


def excluding(name: str) -> str:
    """The advice for a column of data that cannot be stored."""
    return f"--exclude-columns {shlex.quote(name)} leaves it out"
