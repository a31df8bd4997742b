"""Which columns of a table of node or edge data are its ids, and which belong under one name."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from gformat._formats.options import ColumnName
from gformat._formats.roles import (
    NUMERIC,
    UNNAMED_INDEX,
    ColumnKind,
    find_column,
    names_both_ends,
    names_nodes,
    plain_name,
)
from gformat.errors import InputError

_log = logging.getLogger("gformat")


def table_columns(
    file: str,
    names: Sequence[str] | None,
    kinds: Sequence[ColumnKind],
    id_column: ColumnName,
    name: str | None,
    owner: str,
    first_is_id: bool,
) -> tuple[int | None, dict[str, list[int]]]:
    """The id column of a table of node or edge data, and the columns under each data name.

    Without a header, numbers are `x` and a column of text is `y`. Columns such as f0, f1, f2 are the one matrix `f`.
    """
    column = find_column(file, "id-column", id_column, names, len(kinds))
    plain = [plain_name(each) for each in names or ()]
    unnamed = [i for i, each in enumerate(plain) if re.fullmatch(UNNAMED_INDEX, each) and (i == 0 or each)]
    if id_column is None and owner == "edge":
        column = next((i for i, each in enumerate(plain) if re.fullmatch(r"e(?:dge)?id", each)), None)
        if column is None and names_both_ends(names or ()):
            _log.warning("%s: its rows go to the edges in their order, and are not matched by their ends", file)
    elif id_column is None and not (name is not None and len(kinds) == 1):
        column = _node_ids(file, names or (), kinds, unnamed, first_is_id)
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


def _node_ids(
    file: str, names: Sequence[str], kinds: Sequence[ColumnKind], unnamed: list[int], first_is_id: bool
) -> int | None:
    """`unnamed` has the columns that a data frame's index left behind, which yield to any column named like ids."""

    def named(pattern: str) -> list[int]:
        return [i for i, each in enumerate(names) if re.fullmatch(pattern, plain_name(each))]

    if found := named(r"(?:node|vertex)?id|n(?:ode)?id|node|vertex"):
        return found[0]
    first = [i for i in range(len(names)) if i not in unnamed][:1]
    likely = [i for i in first if names_nodes(names[i])] + named(r"name|key") + [0] * first_is_id
    likely += [i for i in unnamed if kinds[i] == "text"]
    if (column := next((i for i in likely if kinds[i] not in ("number", "list")), None)) is None:
        if unnamed and not first_is_id:
            raise InputError(
                f"{file} has an index without a name, which may or may not be its ids; "
                f"pass --id-column {names[unnamed[0]]!r} if it is, and else --id-column none"
            )
        _log.info("%s has no id column, so its rows are taken in node order; --id-column names one", file)
        return None
    shown = repr(names[column]) if names and column not in unnamed else "its index" if names else "the first column"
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
