"""Which columns of a table of node or edge data are its ids, and which belong under one name."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gformat._formats.guess.roles import (
    NUMERIC,
    UNNAMED_INDEX,
    ColumnKind,
    find_column,
    names_both_ends,
    names_nodes,
    plain_name,
)
from gformat._formats.options import ColumnName
from gformat.errors import InputError

_log = logging.getLogger("gformat")


class Outline(NamedTuple):
    """What a table's start shows of it."""

    file: str
    names: Sequence[str] | None
    kinds: Sequence[ColumnKind]
    sample: Callable[[int], Sequence[str]]  # a column's first values
    levels: Sequence[int] = ()  # the column of a data frame's index, if that has a name
    is_text: bool = False  # then the first column holds the ids unless another does


def table_columns(
    table: Outline, id_column: ColumnName, name: str | None, owner: str
) -> tuple[int | None, dict[str, list[int]]]:
    """The id column of a table of node or edge data, and the columns under each data name.

    Without a header, numbers are `x` and a column of text is `y`. Columns such as f0, f1, f2 are the one matrix `f`.
    """
    file, names, kinds = table[:3]
    column = find_column(file, "id-column", id_column, names, len(kinds))
    plain = [plain_name(each) for each in names or ()]
    unnamed = [i for i, each in enumerate(plain) if re.fullmatch(UNNAMED_INDEX, each) and (i == 0 or each)]
    if id_column is None and owner == "edge":
        column = next((i for i, each in enumerate(plain) if re.fullmatch(r"e(?:dge)?id", each)), None)
        if column is None and names_both_ends(names or ()):
            _log.warning("%s: its rows go to the edges in their order, and are not matched by their ends", file)
    elif id_column is None:
        column = _node_ids(table, [*table.levels, *unnamed], name is not None)
    rest = [
        i
        for i, kind in enumerate(kinds)
        if i != column and i not in unnamed and (kind != "empty" if not names else names[i])
    ]
    numeric = [i for i in rest if kinds[i] in NUMERIC]
    if name is not None and len(rest) == 1:
        return column, {name: rest}
    groups: dict[str, list[int]] = {}
    for i in rest:
        if i in numeric and (name is not None or not names):
            key = name or "x"
        elif not names:
            key = "y" if i == max(set(rest) - set(numeric)) else f"column_{i}"
        else:
            key = names[i]
            if key in groups:
                raise InputError(f"{file} has two columns named {key!r}; rename one")
        groups.setdefault(key, []).append(i)
    return column, _stack_numbered(file, groups, set(numeric)) if names and name is None else groups


def _node_ids(table: Outline, index: list[int], has_name: bool) -> int | None:
    """`index` has the columns that come from a data frame's index. One column under a name is that data, and no ids."""
    file, names, kinds = table.file, table.names or (), table.kinds
    ordinary = [i for i in range(len(kinds)) if i not in index]
    ordinary = ordinary if len(ordinary) > 1 or not has_name else []

    def named(pattern: str) -> list[int]:
        return [i for i in (*index, *ordinary) if names and re.fullmatch(pattern, plain_name(names[i]))]

    def counts_rows(column: int) -> bool:
        values = table.sample(column)
        return all(map(str.isdecimal, values)) and all(int(b) - int(a) == 1 for a, b in pairwise(values))

    def is_distinct(column: int) -> bool:
        return len(set(values := table.sample(column))) == len(values)

    if found := named(r"(?:node|vertex)?id|n(?:ode)?id|node|vertex"):
        return found[0]
    likely = [i for i in index if kinds[i] == "text" or (i in table.levels and not counts_rows(i))]
    likely += [i for i in ordinary[:1] if names and names_nodes(names[i]) and is_distinct(i)]
    likely += [*named(r"name|key"), *table.levels, *([*index, *ordinary][:1] if table.is_text else ())]
    if (column := next((i for i in likely if kinds[i] not in ("number", "list")), None)) is None:
        if index and not counts_rows(index[0]):
            raise InputError(
                f"{file} has an index without a name, which may or may not be its ids; "
                f"pass --id-column {names[index[0]] or index[0]} if it is, and else --id-column none"
            )
        _log.info("%s has no id column, so its rows are taken in node order; --id-column names one", file)
        return None
    shown = "its index" if column in index else repr(names[column]) if names else "the first column"
    _log.info("%s: took %s for the ids; --id-column names another, or `none`", file, shown)
    return column


def _stack_numbered(file: str, groups: dict[str, list[int]], numeric: set[int]) -> dict[str, list[int]]:
    stems: dict[str, list[tuple[int, str]]] = {}
    for key in groups:
        if match := re.fullmatch(r"(.*?)[_.]?([0-9]{1,9})", key):
            stems.setdefault(match[1] or "x", []).append((int(match[2]), key))
    for stem, members in stems.items():
        numbers, keys = zip(*sorted(members))
        words = [key for key in keys if groups[key][0] not in numeric]
        if len(keys) < 2 or len(words) == len(keys) or numbers[0] > 1 or stem in groups:
            continue
        if words or numbers != (*range(numbers[0], numbers[-1] + 1),):
            cause = f"{words[0]!r} is not all numbers" if words else "their numbers skip or repeat"
            _log.warning("%s: %r to %r stay apart, and make no matrix %r: %s", file, keys[0], keys[-1], stem, cause)
        else:
            groups[stem] = [groups.pop(key)[0] for key in keys]
    return groups
