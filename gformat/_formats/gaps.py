"""How a missing value is stored in each type of column, and how the user is told. All readers do it alike."""

from __future__ import annotations

import shlex

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.strings import Strings

EXACT_IN_FLOAT64 = 2**53
# Each follows the name of a column.
AMONG_INTEGERS = "has gaps, which made its integers floats, with NaN for a gap"
AMONG_LARGE_INTEGERS = "has nulls, and integers above 2^53, which no dtype holds together"
AMONG_BOOLEANS = "has gaps, so it is stored as labels, with the code -1 for a gap"
AMONG_DATES = "has gaps; a missing date is stored as the smallest int64, which NumPy reads as NaT"


def boolean_labels(values: Array, absent: Array) -> Strings:
    codes = values.astype(np.int64)
    codes[absent] = 2
    return Strings.from_objects(["false", "true", ""]).take(codes)


def way_out(column: str) -> str:
    """The advice for a column of data that cannot be stored."""
    return f"--exclude-columns {shlex.quote(column)} leaves it out"
