"""Which columns of a table of node or edge data are its ids, and which belong under one name."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from gformat._formats.options import ColumnName
from gformat._formats.roles import NUMERIC, ColumnKind, find_column, plain_name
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
    if id_column is None:
        patterns = (
            (r"e(?:dge)?id",) if owner == "edge" else (r"(?:node|vertex)?id|n(?:ode)?id|node|vertex", r"name|key")
        )
        found = [
            i for pattern in patterns for i, each in enumerate(names or ()) if re.fullmatch(pattern, plain_name(each))
        ]
        likely = first_is_id or (bool(names) and re.search(r"(?:_id|Id|ID)$", names[0] if names else "") is not None)
        column = found[0] if found else 0 if owner == "node" and likely and kinds[0] not in ("number", "list") else None
        if column is None and owner == "node":
            _log.info("%s has no id column, so its rows are taken in node order; --id-column names one", file)
        elif column is not None and not found:
            _log.info("%s: took the first column for the ids; --id-column names another, or `none`", file)
    rest = [i for i, kind in enumerate(kinds) if i != column and (kind != "empty" if not names else names[i])]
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
