"""Lists that are written as text: `Action|Comedy`, `3 1 4`, `[3, 1, 4]` or `["a", "b"]`.

One cell cannot tell its separator, or whether its items are numbers. So `marks_in` looks at all cells of a column, and
then `split_lists` reads each in the same way.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import as_numpy, from_numpy
from gformat._formats.guess.cells import LIST_NUMBER, NULL_WORDS, QUOTED_ITEM, QUOTED_LIST
from gformat._formats.model import Lists
from gformat._runtime.arrays import starts_of
from gformat._store.strings import Strings
from gformat.errors import InputError

WORDS = "words"  # the mark of items that are no numbers
_BRACKETS = "brackets"
_QUOTES = "quotes"
_SEPARATORS = "|;,"  # the first that a column has is its separator
_BRACKETED = r"(?s:\s*\[.*\]\s*)"
_NULL = f"(?i:{'|'.join(map(re.escape, NULL_WORDS))})"
_NUMBERS = rf"[\s\[]*(?:(?:{LIST_NUMBER})(?:[\s{_SEPARATORS}]+|\]\s*\z|\z))*[\s\]]*"


def marks_in(texts: Strings) -> list[str]:
    """What some cells show of how their column is written."""
    found = {mark: (texts.data == ord(mark)).any() for mark in _SEPARATORS}
    found[_BRACKETS] = texts.matching(_BRACKETED).any()
    found[_QUOTES] = texts.matching(r"""(?s:\s*\[\s*["'].*)""").any()
    found[WORDS] = not texts.matching(f"{_NUMBERS}|{_NULL}").all()
    return [mark for mark, is_there in found.items() if is_there]


def split_lists(texts: Strings, marks: Collection[str], what: str) -> Lists:
    """`marks` are those of the whole column. Items are texts if it has `WORDS`, and else int64 or float64."""
    cells = texts.to_arrow()
    if WORDS not in marks or _BRACKETS in marks:
        cells = pc.replace_substring_regex(cells, rf"\A{_NULL}\z", "")
    if _BRACKETS in marks:
        is_list = texts.matching(f"{_BRACKETED}|{_NULL}")
        if not is_list.all():
            raise _no_list(what, texts.text(int(is_list.argmin())))
    if _QUOTES in marks:
        lists = pa.array([_quoted_items(cell, what) for cell in cells.to_pylist()], pa.list_(pa.large_string()))
        return Lists(starts_of(as_numpy(lists.value_lengths())), Strings.from_arrow(lists.flatten()))  # type: ignore[arg-type]
    if _BRACKETS in marks:
        cells = pc.ascii_trim(cells, "[] \t\r\n")
    if WORDS in marks:
        lists = pc.split_pattern(cells, next((mark for mark in _SEPARATORS if mark in marks), _SEPARATORS[0]))
    else:
        lists = pc.ascii_split_whitespace(pc.replace_substring_regex(cells, f"[{_SEPARATORS}]", " "))
    items = pc.ascii_trim_whitespace(lists.flatten())
    is_filled = as_numpy(pc.binary_length(items)) > 0
    offsets = starts_of(is_filled)[starts_of(as_numpy(lists.value_lengths()))]
    items = items.filter(from_numpy(is_filled))
    return Lists(offsets, Strings.from_arrow(items) if WORDS in marks else _numbers(items))  # type: ignore[arg-type]


def _no_list(what: str, cell: str) -> InputError:
    return InputError(
        f"{what} has lists in brackets, but {cell[:60]!r} is none; --column-type NAME=text keeps all as text"
    )


def _quoted_items(cell: str, what: str) -> list[str]:
    """As JSON, Python or NumPy writes them. `literal_eval` would join NumPy's, which have no commas."""
    if cell and not re.fullmatch(QUOTED_LIST, cell):
        raise _no_list(what, cell)
    try:
        items = list(map(_unquoted, re.findall(QUOTED_ITEM, cell)))
        "".join(items).encode()
    except (SyntaxError, ValueError):
        raise _no_list(what, cell) from None
    return items


def _unquoted(item: str) -> str:
    if item[0] not in "\"'":
        return ""
    if "\\" not in item:
        return item[1:-1]
    return str(json.loads(item, strict=False) if item[0] == '"' else ast.literal_eval(item))


def _numbers(items: Any) -> Any:
    items = pc.ascii_ltrim(items, "+")
    try:
        return as_numpy(items.cast(pa.int64()))
    except pa.ArrowInvalid:
        return np.array(as_numpy(items.cast(pa.float64())))
