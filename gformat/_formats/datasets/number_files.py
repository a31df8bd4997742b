"""Files of plain numbers with commas between them, and no header."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from gformat._formats.gaps import EXACT_IN_FLOAT64
from gformat._formats.model import EdgeBatch, EdgeSource, Reading, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat._formats.text import values
from gformat._formats.text.files import Head, read_head
from gformat._formats.text.rows import Rows, Syntax, TextRange
from gformat._formats.text.table import read_table
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_PLAIN = ReadOptions(header=False, delimiter=",", id_column="none")
_BLANK_CELL = re.compile(rb'(?m)(?:^|(?<=,))(?:"")?(?=,|\r?\n)')


@dataclass(frozen=True)
class NumberFiles:
    spool: Spool
    format: str  # for a dry run

    def head(self, path: Path) -> Head:
        return read_head(self.spool.stream(str(path)))

    def rows(self, path: Path, width: int) -> TextRange:
        return TextRange(self.head(path).file, Syntax(width, ","), 0)

    def text(self, path: Path) -> bytes:
        with self.spool.stream(str(path)).open() as file:
            return file.read()

    def small(self, path: Path) -> Array:
        """A whole table with a row per graph, or fewer. A graph without a label has a blank, which is NaN."""
        text = _BLANK_CELL.sub(b"nan", self.text(path))
        if not text.strip():
            return np.zeros(0, np.int64)
        try:
            table = np.loadtxt(io.BytesIO(text), np.float64, delimiter=",", ndmin=2)
        except ValueError as error:
            raise InputError(f"{path} must be a table of numbers: {error}") from None
        if (table == np.clip(table, -EXACT_IN_FLOAT64, EXACT_IN_FLOAT64).round()).all():
            table = table.astype(np.int64)
        return table[:, 0] if table.shape[1] == 1 else table

    def table(self, path: Path, name: str, owner: str) -> Table:
        table = read_table(self.head(path), _PLAIN, name, owner, keep_integers=True)
        return replace(table, reading=Reading(self.format))

    def edges(self, path: Path, counts: tuple[int, int], first: int = 0) -> EdgeSource:
        """Between nodes that are counted from `first`."""
        fields = self.rows(path, 2).source_fields(partial(_edge_batch, counts, first))
        return EdgeSource(**fields, reading=Reading(self.format))


def _edge_batch(counts: tuple[int, int], first: int, rows: Rows) -> EdgeBatch:
    num_sources, num_targets = counts
    return EdgeBatch(values.node_numbers(rows, 0, first, num_sources), values.node_numbers(rows, 1, first, num_targets))


def graph_numbers(node_counts: Array, size: int) -> Iterator[RowBatch]:
    """A piece that says which graph each node is in."""
    ends = node_counts.cumsum()
    total = int(ends[-1])
    step = max(size // 16, 1)
    for start in range(0, max(total, 1), step):
        yield RowBatch({"graph": ends.searchsorted(np.arange(start, min(start + step, total)), "right")})
