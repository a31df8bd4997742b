"""What the cells of a table's first rows look like."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from gformat._runtime.arrays import DType

ColumnKind = Literal["integer", "number", "date", "bool", "text", "mixed", "list", "empty", "other"]
NUMERIC = ("integer", "number")

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
NULL_WORDS = ("", "na", "n/a", "null", "none", "?", "\\n", *_SPREADSHEET_ERRORS)  # in any letter case
BRACKETS = "[](){}"  # around a vector in a cell
SEPARATORS = ",;"  # between its numbers, beside blanks
DATE = r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d{1,9})?)?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*[.,]?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
NOT_FINITE = r"(?i:[+-]?(?:nan|inf|infinity))"
# As pandas and np.savetxt write integers held as floats. `1.000` may mark thousands, and `1.2E+11` is rounded.
WHOLE_FLOAT = r"-?(?:\d+\.(?:00?|0{4,})|\d\.\d{15,}e\+\d\d)"
THOUSANDS_SPACE = "[ \u00a0\u202f\u2009'\u2019]"  # blanks of any width, and the Swiss apostrophe
SPACED_NUMBER = rf"[+-]?[1-9]\d{{0,2}}(?:{THOUSANDS_SPACE}\d{{3}})+(?:[.,]\d+)?"
LIST_NUMBER = (
    rf"[+-]?(?:(?:0|[1-9]\d{{0,17}})|(?:(?:0|[1-9]\d*)\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d[eE][+-]?\d+)|{NOT_FINITE}"
)
QUOTED_ITEM = r"""(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|null|None)"""
QUOTED_LIST = rf"\s*\[\s*(?:{QUOTED_ITEM}[\s,]*)*\]\s*"

_INTEGER = re.compile(r"[+-]?\d+", re.ASCII)
_WHOLE_KINDS: dict[ColumnKind, re.Pattern[str]] = {
    "integer": _INTEGER,
    "date": re.compile(DATE, re.ASCII),
    "bool": re.compile("(?i:true|false)"),
}
_VECTOR_ITEM = re.compile(rf"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|{NOT_FINITE}", re.ASCII)
_ONE_NUMBER = re.compile(r"[+-]?(?:\d*,\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+,\d+)(?:[eE][+-]?\d+)?")
_EPOCH = re.compile(r"(?:[6-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:[.,]\d+)?")  # from 1989 to 2065, in s, ms, us or ns
_VECTOR_ROWS = 20  # that are looked at item by item


class VectorType(NamedTuple):
    length: int
    dtype: DType


def num_filled(cells: Sequence[str]) -> int:
    """The count of cells, without the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def is_integer(cell: str) -> bool:
    return _INTEGER.fullmatch(cell) is not None


def present(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in NULL_WORDS]


def kind_of(cells: Sequence[str]) -> ColumnKind:
    values = present(cells)
    if not values:
        return "text" if any(cells) else "empty"
    for kind, pattern in _WHOLE_KINDS.items():
        if all(map(pattern.fullmatch, values)):
            return kind
    numbers = sum(1 for cell in values if is_number(cell) or re.fullmatch(f"{NOT_FINITE}|{SPACED_NUMBER}", cell))
    if numbers == len(values):
        return "number"
    if 2 * numbers >= len(values):
        return "mixed"
    return "text"


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it. A tie goes to the first with more than one."""
    return max(Counter(map(len, rows)).items(), key=lambda item: (item[1], item[0] > 1))


def rounds_in_float32(cells: Sequence[str]) -> bool:
    large = [int(cell) for cell in cells if 8 <= len(cell.lstrip("+-")) <= 18 and is_integer(cell)]
    return any(int(np.float32(value)) != value for value in large)


def are_codes(cells: Sequence[str]) -> bool:
    """Whether digits are such as postcodes and hashes, which no dtype would give back."""
    for cell in filter(str.isdecimal, cells):
        if len(cell) > 1 and cell.startswith("0"):
            return True
        if len(cell) > 19 or int(cell) >= 2**63:
            return True
    return False


def are_epochs(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(_EPOCH.fullmatch, cells))


def are_whole_floats(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(WHOLE_FLOAT, cell) and float(cell).is_integer() for cell in cells)


def vector_type(cells: Sequence[str], has_plain_numbers: bool = False) -> VectorType | None:
    """The type of cells that each hold equally many numbers, unless they could be one number each."""
    values = present(cells)
    may_be_numbers = all(_ONE_NUMBER.fullmatch(cell) or re.fullmatch(SPACED_NUMBER, cell) for cell in values)
    if not values or (may_be_numbers and not has_plain_numbers):
        return None
    vectors = []
    for cell in values[:_VECTOR_ROWS]:
        items = re.split(rf"[\s{SEPARATORS}]+", cell.strip(BRACKETS + " \t\r\n"))
        if not all(map(_VECTOR_ITEM.fullmatch, items)):
            return None
        if len(items) == 1 and not cell.startswith("["):
            return None
        vectors.append(items)
    if len({len(items) for items in vectors}) > 1:
        return None
    items = [item for vector in vectors for item in vector]
    if rounds_in_float32(items) and all(map(is_integer, items)):
        return VectorType(len(vectors[0]), np.dtype(np.int64))
    return VectorType(len(vectors[0]), np.dtype(np.float64))


def are_lists(cells: Sequence[str]) -> bool:
    """Whether each cell has numbers, or texts in quotes, in square brackets."""
    values = present(cells)
    of_numbers = rf"\[\s*(?:(?:{LIST_NUMBER})(?:[\s,]+|(?=\])))*\]"
    return bool(values) and any(all(re.fullmatch(each, cell) for cell in values) for each in (of_numbers, QUOTED_LIST))


def may_be_pairs(cells: Sequence[str]) -> bool:
    """Whether cells such as `100 250` may as well be vectors as numbers with a blank for thousands."""
    values = present(cells)
    spaced = all(re.fullmatch(r"\d{1,3}(?: \d{3})+", cell) for cell in values)
    return spaced and len({cell.count(" ") for cell in values}) == 1
