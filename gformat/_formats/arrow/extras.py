"""The columns that a table has beside those it stores: the keys in its folders' names, and a data frame's index."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gformat._formats.guess.roles import columns_named, names_both_ends, names_nodes, unclear_ends
from gformat._formats.locations import Keys
from gformat._formats.options import ReadOptions

_log = logging.getLogger("gformat")
Extra = Callable[[int, int], Any]  # an Arrow array for a first row and a number of rows
_UNNAMED = "__index_level_0__"


class Arrangement(NamedTuple):
    schema: Any  # of the stored columns, and then the extras
    extras: dict[str, Extra]
    levels: list[str]  # the named levels of a data frame's index
    keys: list[str]  # the extras that come from folders
    first: list[str]  # the first two columns of the data frame that was saved, if it was one

    def aside(self) -> list[int]:
        return [column for column, name in enumerate(self.schema.names) if name in (*self.levels, *self.keys)]


def arrange(schema: Any, keys: Keys) -> Arrangement:
    extras: dict[str, Extra] = {key: partial(_constant, each) for key, each in keys.items() if key not in schema.names}
    (levels, order), named, from_folders = _pandas_note(schema), [], list(extras)
    for level in levels:
        if isinstance(level, dict):
            name = level["name"] or _UNNAMED
            if name in schema.names or (name, level["step"]) == (_UNNAMED, 1):
                continue
            extras[name], level = partial(_counting, level["start"], level["step"]), name
        if level in (*schema.names, *extras) and not re.fullmatch(r"__index_level_\d+__", level):
            named.append(level)
    fields = [*schema, *(pa.field(name, extra(0, 0).type) for name, extra in extras.items())]
    return Arrangement(pa.schema(fields, schema.metadata), extras, named, from_folders, order[:2])


def roles_aside(file: str, table: Arrangement, options: ReadOptions) -> ReadOptions:
    """Gives keys and levels the roles that are clearly theirs. The ordinary columns get the others, as usual."""
    aside = [*table.levels, *table.keys]
    ordinary = [name for name in table.schema.names if name not in aside]
    chosen: dict[str, Any] = {}
    for role, names in ("relation", aside), ("weight", table.levels), ("time", table.levels):
        if getattr(options, role) is None and not _named(role, ordinary) and (found := _named(role, names)):
            chosen[role] = found[0]
    aside = [name for name in aside if name not in chosen.values()]
    if aside and options.src is None and options.dst is None and not names_both_ends(ordinary):
        chosen |= dict(zip(("src", "dst"), _ends(file, table, aside, ordinary)))
    if chosen:
        _log.info("%s: %s", file, ", ".join(f"{role} = {name!r}" for role, name in chosen.items()))
    return replace(options, **chosen)


def _named(role: str, names: Sequence[str]) -> list[str]:
    return [names[column] for column in columns_named(role, names, range(len(names))) if len(names[column]) > 1]


def _ends(file: str, table: Arrangement, aside: list[str], ordinary: list[str]) -> list[str]:
    """Nothing where the ends are among the ordinary columns."""

    def are_nodes(names: Sequence[str]) -> bool:
        return len(names) == 2 and all(names_nodes(n) or _named("src", [n]) or _named("dst", [n]) for n in names)

    if all(ends := [_named(role, [*ordinary, *aside])[:1] for role in ("src", "dst")]):
        return [*ends[0], *ends[1]]
    levels = [name for name in table.levels if name in aside]
    if len(ordinary) < 2 or are_nodes(levels[:2]):
        both = [*aside, *ordinary][:2]
        return table.first if set(table.first) == set(both) else both
    if are_nodes(ordinary[:2]) or not (levels or set(aside) & set(table.first) or any(map(names_nodes, aside))):
        return []
    raise unclear_ends(file, [*aside, *ordinary[:2]])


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


def _constant(value: int | str | None, row: int, count: int) -> Any:
    return pa.repeat(pa.scalar(value, pa.int64() if isinstance(value, int) else pa.large_string()), count)


def _counting(start: int, step: int, row: int, count: int) -> Any:
    return pa.array(start + step * np.arange(row, row + count))
