"""The roles of the columns that a table has beside its own: a data frame's index, and the keys of Hive folders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gformat._formats import notes
from gformat._formats.guess.names import columns_named, names_endpoints, names_nodes
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import Frame, InputTable
from gformat._formats.roles.edges import unclear_endpoints


def roles_aside(table: InputTable, options: ReadOptions) -> ReadOptions:
    """Gives keys and levels the roles that are clearly theirs. The ordinary columns get the others, as usual."""
    file, frame = table.name, table.frame
    aside = [*frame.levels, *frame.keys]
    if not aside:
        return options
    ordinary = [name for name in table.header or () if name not in aside]
    chosen: dict[str, Any] = {}
    for role, names in (("relation", aside), ("weight", frame.levels), ("time", frame.levels)):
        found = _named(role, names)
        if found and getattr(options, role) is None and not _named(role, ordinary):
            chosen[role] = found[0]
    aside = [name for name in aside if name not in chosen.values()]
    if aside and options.src is None and options.dst is None and not names_endpoints(ordinary):
        chosen.update(zip(("src", "dst"), _endpoints(file, frame, aside, ordinary)))
    if chosen:
        notes.note(file, ", ".join(f"{role} = {name!r}" for role, name in chosen.items()))
    return replace(options, **chosen)


def _named(role: str, names: Sequence[str]) -> list[str]:
    return [names[column] for column in columns_named(role, names, range(len(names))) if len(names[column]) > 1]


def _are_two_nodes(names: Sequence[str]) -> bool:
    return len(names) == 2 and all(
        names_nodes(name) or _named("src", [name]) or _named("dst", [name]) for name in names
    )


def _endpoints(file: str, frame: Frame, aside: list[str], ordinary: list[str]) -> list[str]:
    """Nothing where the endpoints are among the ordinary columns."""
    sources = _named("src", [*ordinary, *aside])
    targets = _named("dst", [*ordinary, *aside])
    if sources and targets:
        return [sources[0], targets[0]]
    levels = [name for name in frame.levels if name in aside]
    if len(ordinary) < 2 or _are_two_nodes(levels[:2]):
        both = [*aside, *ordinary][:2]
        return list(frame.first) if set(frame.first) == set(both) else both
    may_be_aside = bool(levels) or not set(aside).isdisjoint(frame.first) or any(map(names_nodes, aside))
    if _are_two_nodes(ordinary[:2]) or not may_be_aside:
        return []
    raise unclear_endpoints(file, [*aside, *ordinary[:2]])
