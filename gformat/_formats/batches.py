"""What a reader of tables yields: some rows, as an Arrow array for each column."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gformat.errors import InputError


class Batch(NamedTuple):
    # By their index in the table. The tokenizer gives NumPy arrays, so that its files never load pyarrow.
    columns: Mapping[int, Any]
    num_rows: int
    file: str
    locate: Callable[[int], str]  # a row of this batch, as in "line 17"; it may read the file again
    advice: str = ""  # what else the file may be

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.file}, {self.locate(row)}: {message}" + (f"; {self.advice}" if self.advice else ""))


class Wanted(NamedTuple):
    """The columns that are to be read."""

    indexes: Sequence[int]
    decimals: Collection[int] = ()  # those that are stored as numbers, so a reader of text may parse `1.5` at once


# Rows that can be read on their own. Given a size in bytes, it yields batches of about that size.
Part = Callable[[Wanted, int], Iterator[Batch]]
