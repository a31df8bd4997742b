"""Vectors that are written in one cell, such as `[0.1, 0.2]` or `0.1 0.2`, as the rows of a matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._formats.dates import MISSING, first_uncastable
from gformat._runtime.arrays import Array, DType, checked_cast
from gformat._store.strings import Strings

BRACKETS = "[](){}"
SEPARATORS = ",;"  # beside blanks


class VectorType(NamedTuple):
    length: int
    dtype: DType

    @property
    def expected(self) -> str:
        """For a message about a cell that is no such vector."""
        return f"a vector of {self.length} numbers that {self.dtype} holds, as in the first rows"


def parse_vectors(texts: Strings, kind: VectorType) -> tuple[Array, int | None]:
    """The matrix, with a row of NaN for an empty cell, and the first text that is no such vector."""
    import pyarrow as pa
    import pyarrow.compute as pc

    matrix = np.zeros((len(texts), kind.length), kind.dtype)
    rows = np.arange(len(texts))
    if kind.dtype.kind == "f":
        absent = texts.matching(MISSING)
        matrix[absent] = np.nan
        rows = rows[~absent]
    cells = texts.to_arrow().take(rows)
    for separator in SEPARATORS:
        cells = pc.replace_substring(cells, separator, " ")
    lists = pc.ascii_split_whitespace(pc.ascii_trim(cells, BRACKETS + " \t\r\n"))
    fitting = np.asarray(pc.list_value_length(lists)) == kind.length
    if not fitting.all():
        return matrix, int(rows[fitting.argmin()])
    items = lists.flatten()
    wide = pa.float64() if kind.dtype.kind == "f" else pa.int64()
    try:
        numbers, bad = checked_cast(np.asarray(items.cast(wide)), kind.dtype)
    except pa.ArrowInvalid:
        return matrix, int(rows[first_uncastable(items, wide) // kind.length])
    if bad.any():
        return matrix, int(rows[bad.argmax() // kind.length])
    matrix[rows] = numbers.reshape(len(rows), kind.length)
    return matrix, None
