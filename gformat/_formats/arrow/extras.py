"""The columns that a table has beside those it stores: the keys in its folders' names, and a data frame's index."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gformat._formats.arrow.kinds import Leaf, leaves
from gformat._formats.guess.frames import Frame
from gformat._formats.locations import Keys

Extra = Callable[[int, int], Any]  # an Arrow array for a first row and a number of rows
_UNNAMED = "__index_level_0__"


class Arrangement(NamedTuple):
    leaves: list[Leaf]  # the stored columns, and then the extras
    extras: dict[str, Extra]
    frame: Frame


class _RangeIndex(NamedTuple):
    """pandas does not store it, but notes it in the metadata."""

    name: str
    start: int
    step: int


def arrange(schema: Any, keys: Keys) -> Arrangement:
    stored = set(schema.names)
    extras: dict[str, Extra] = {key: partial(_constant, value) for key, value in keys.items() if key not in stored}
    from_folders = list(extras)
    index, order = _pandas_note(schema)
    levels = []
    for level in index:
        if isinstance(level, str):
            name = level
        elif level.name in stored or (level.name == _UNNAMED and level.step == 1):
            continue
        else:
            name = level.name
            extras[name] = partial(_counting, level.start, level.step)
        if (name in stored or name in extras) and not re.fullmatch(r"__index_level_\d+__", name):
            levels.append(name)
    columns = leaves(schema) + [Leaf(name, extra(0, 0).type, name) for name, extra in extras.items()]
    return Arrangement(columns, extras, Frame([leaf.name for leaf in columns], levels, from_folders, order[:2]))


def _pandas_note(schema: Any) -> tuple[list[str | _RangeIndex], list[str]]:
    """The levels of the index, each a column's name or a range, and the order of the columns."""
    try:
        note = json.loads((schema.metadata or {})[b"pandas"])
        return list(map(_level, note["index_columns"])), [str(column["field_name"]) for column in note["columns"]]
    except (KeyError, ValueError, TypeError, OverflowError, RecursionError):
        return [], []


def _level(noted: Any) -> str | _RangeIndex:
    if isinstance(noted, str):
        return noted
    return _RangeIndex(str(noted["name"] or _UNNAMED), int(noted["start"]), int(noted["step"]))


def _constant(value: int | str | None, row: int, count: int) -> Any:
    kind = pa.int64() if isinstance(value, int) else pa.large_string()
    return pa.repeat(pa.scalar(value, kind), count)


def _counting(start: int, step: int, row: int, count: int) -> Any:
    return pa.array(start + step * np.arange(row, row + count))
