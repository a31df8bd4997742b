"""The columns that a table has beside those it stores: the keys in its folders' names, and a data frame's index."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

Extra = Callable[[int, int], Any]  # an Arrow array for a first row and a number of rows
_UNNAMED = "__index_level_0__"


class Arrangement(NamedTuple):
    schema: Any  # of all columns, in the order in which the writer had them
    extras: dict[str, Extra]
    levels: list[str]  # the named levels of a data frame's index, which come first


def arrange(schema: Any, keys: Mapping[str, str | None]) -> Arrangement:
    extras: dict[str, Extra] = {key: partial(_constant, text) for key, text in keys.items() if key not in schema.names}
    levels, order = _pandas_note(schema)
    index = []
    for level in levels:
        if isinstance(level, dict):
            name = level["name"] or _UNNAMED
            if name in schema.names or (name, level["start"], level["step"]) == (_UNNAMED, 0, 1):
                continue
            extras[name], level = partial(_counting, level["start"], level["step"]), name
        if level in (*schema.names, *extras) and not re.fullmatch(r"__index_level_\d+__", level):
            index.append(level)
    fields = [*schema, *(pa.field(name, extra(0, 0).type) for name, extra in extras.items())]
    places = {name: place for place, name in enumerate(dict.fromkeys([*index, *order * bool(keys)]))}
    fields.sort(key=lambda field: places.get(field.name, len(places)))
    return Arrangement(pa.schema(fields, schema.metadata), extras, index)


def _pandas_note(schema: Any) -> tuple[list[Any], list[str]]:
    """The levels of the index, each a column's name or a range, and the order of the columns."""
    try:
        note = json.loads((schema.metadata or {})[b"pandas"])
        levels = [
            level
            if isinstance(level, str)
            else {"name": str(level["name"] or ""), "start": int(level["start"]), "step": int(level["step"])}
            for level in note["index_columns"]
        ]
        return levels, [str(column["field_name"]) for column in note["columns"]]
    except (KeyError, ValueError, TypeError, OverflowError, RecursionError):
        return [], []


def _constant(text: str | None, row: int, count: int) -> Any:
    if text is not None and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return pa.repeat(int(text), count)
    return pa.repeat(pa.scalar(text, pa.large_string()), count)


def _counting(start: int, step: int, row: int, count: int) -> Any:
    return pa.array(start + step * np.arange(row, row + count))
