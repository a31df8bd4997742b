"""Files of plain numbers with commas between them, and no header."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from gformat._formats.find.streams import Spool
from gformat._formats.manifest.sections import Entry
from gformat._formats.options import ReadOptions
from gformat._formats.schema import Schema
from gformat._formats.types.column import EXACT_IN_FLOAT64
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_DATA = ReadOptions(header=False, delimiter=",", id_column="none")
_EDGES = ReadOptions(header=False, delimiter=",", format="text", src=0, dst=1, edge_axis=1)
_BLANK_CELL = re.compile(rb'(?m)(?:^|(?<=,))(?:"")?(?=,|\r?\n)')


def data_entry(file: Any, name: str) -> Entry:
    """For a file, or an array."""
    return Entry([file], _DATA, name, Schema(keeps_integers=True))


def edges_entry(file: Any, sources: range, targets: range) -> Entry:
    """For a file whose ids are in these ranges, or an array of 2 x E."""
    return Entry([file], _EDGES, schema=Schema(node_numbers=(sources, targets)))


def whole_text(spool: Spool, path: Path) -> bytes:
    with spool.stream(str(path)).open() as file:
        return file.read()


def load_numbers(spool: Spool, path: Path) -> Array:
    """A whole file. Unlike in a table, an empty line is a row: that of a graph without a label, which gets NaN."""
    text = _BLANK_CELL.sub(b"nan", whole_text(spool, path))
    if not text.strip():
        return np.zeros(0, np.int64)
    try:
        table = np.loadtxt(io.BytesIO(text), np.float64, delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(f"{path} must be a table of numbers: {error}") from None
    if (table == np.clip(table, -EXACT_IN_FLOAT64, EXACT_IN_FLOAT64).round()).all():
        table = table.astype(np.int64)
    return table[:, 0] if table.shape[1] == 1 else table
