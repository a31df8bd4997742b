"""What the cells of a table's first lines look like."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gformat._formats.guess.roles import ColumnKind
from gformat._formats.text.files import Line
from gformat._formats.text.values import DATE, MISSING, NOT_FINITE

NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*[.,]?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
Row = tuple[Line, list[str]]


def num_filled(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def kind_of(cells: Sequence[str]) -> ColumnKind:
    present = [cell for cell in cells if not re.fullmatch(MISSING, cell)]
    if not present:
        return "text" if any(cells) else "empty"
    for kind, pattern in (("integer", r"[+-]?\d+"), ("date", DATE), ("bool", "(?i:true|false)")):
        if all(re.fullmatch(pattern, cell, re.ASCII) for cell in present):
            return kind  # type: ignore[return-value]
    numeric = sum(1 for cell in present if is_number(cell) or re.fullmatch(NOT_FINITE, cell))
    return "number" if numeric == len(present) else "mixed" if 2 * numeric >= len(present) else "text"


def usual_width(rows: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it. A tie goes to the first with more than one."""
    return max(Counter(map(len, rows)).items(), key=lambda item: (item[1], item[0] > 1))


def rounds_in_float32(cells: Sequence[str]) -> bool:
    large = [int(cell) for cell in cells if re.fullmatch(r"[+-]?\d{8,18}", cell)]
    return any(int(np.float32(value)) != value for value in large)
