"""What else the columns of an edge list may be.

No rule here changes a reading. Each gives the option that would, or nothing, and must stay quiet about a clean file.
"""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Sequence

from gformat._formats import notes
from gformat._formats.guess.cells import is_integer, present
from gformat._formats.guess.names import is_named, plain_name
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.edges import Roles

_EPOCH = r"(?:[6-9]\d{8}|[12]\d{9})(?:\d{3})?(?:\.\d+)?"  # seconds or milliseconds, from 1989 to 2065
_ENTITIES = (
    "user|customer|member|author|actor|student|buyer|reviewer|person",
    "item|product|movie|film|book|song|track|artist|paper|article|business|game|video|course|post|recipe",
    "tag|category|genre|keyword",
    "drug|compound|chemical",
    "gene|protein",
    "disease",
)


def advise_on_columns(table: InputTable, roles: Roles, options: ReadOptions, endpoint_types: Sequence[str]) -> None:
    """Warns where the columns of an edge list may have other roles than they were given."""
    endpoints = (
        _time_comes_first(table, roles) or _relation_comes_first(table, roles) or _endpoints_come_later(table, roles)
    )
    found = [endpoints, _column_says_undirected(table, options), _ids_have_two_spellings(table, roles, options)]
    if not endpoint_types:  # else a manifest has named the node types and the relation
        found += [_label_is_relation(table, roles, options), "" if endpoints else _are_two_types(table, roles, options)]
    for advice in filter(None, found):
        notes.warn(table.name, advice)


def _first_three(table: InputTable, roles: Roles) -> list[Sequence[str]] | None:
    """The values of the endpoints and the column after them, if that one could be an endpoint in place of the first."""
    third = roles.dst + 1
    if not roles.by_position or roles.relation is not None or third not in table.columns:
        return None
    if table.kinds[third] != table.kinds[roles.dst] or table.kinds[third] not in ("integer", "text"):
        return None
    values = [table.sample(column) for column in (roles.src, roles.dst, third)]
    return values if len(values[0]) > 1 else None


def _time_comes_first(table: InputTable, roles: Roles) -> str:
    values = _first_three(table, roles)
    if values is None or "time" in roles.data:
        return ""
    first, second, _ = values
    are_times = all(re.fullmatch(_EPOCH, cell) for cell in first) or table.kinds[roles.src] == "date"
    if not are_times or any(re.fullmatch(_EPOCH, cell) for cell in second) or table.kinds[roles.dst] == "date":
        return ""
    return f"the sources, in {table.label(roles.src)}, look like times; if they are, pass --time {roles.src}"


def _relation_comes_first(table: InputTable, roles: Roles) -> str:
    values = _first_three(table, roles)
    if values is None or table.names or len(values[0]) < 4:
        return ""
    first, second, third = (set(cells) for cells in values)
    if len(first) > max(2, len(values[0]) // 20) or first & (second | third) or not second & third:
        return ""
    if len(third) < len(second) / 2:  # a few values that repeat are weights
        return ""
    return (
        f"the sources, in {table.label(roles.src)}, are few, and are never targets; "
        f"if they are the types of the edges, pass --relation {roles.src}"
    )


def _endpoints_come_later(table: InputTable, roles: Roles) -> str:
    values = _first_three(table, roles)
    if values is None or not table.names:
        return ""
    first, second, third = (set(cells) for cells in values)
    is_no_node = is_named(table.names[roles.src], "year|month|day|week|quarter|period|season|type|kind|relationtype")
    only_they_share_ids = table.kinds[roles.dst] == "text" and second & third and not first & (second | third)
    if not is_no_node and not only_they_share_ids:
        return ""
    src, dst = (shlex.quote(table.names[column]) for column in (roles.dst, roles.dst + 1))
    advice = f"if the next two are the endpoints, pass --src {src} --dst {dst}"
    return f"took {table.label(roles.src)} for the sources; {advice}"


def _entity(name: str) -> int | None:
    for number, nouns in enumerate(_ENTITIES):
        if re.fullmatch(rf"(?:{nouns})s?(?:id|idx|index|no)?", plain_name(name)):
            return number
    return None


def _are_two_types(table: InputTable, roles: Roles, options: ReadOptions) -> str:
    if not table.names or options.bipartite or table.declared.node_types:
        return ""
    entities = {_entity(table.names[roles.src]), _entity(table.names[roles.dst])}
    if None in entities or len(entities) < 2:
        return ""
    sources, targets = table.sample(roles.src), table.sample(roles.dst)
    if not all(map(is_integer, [*sources, *targets])) and set(sources).isdisjoint(targets):
        return ""
    return (
        f"{table.label(roles.src)} and {table.label(roles.dst)} are read as one set of nodes, so an id in both is "
        "one node; if they are two kinds of things, pass --bipartite"
    )


def _label_is_relation(table: InputTable, roles: Roles, options: ReadOptions) -> str:
    label = table.declared.roles.get("label")
    if label is None or roles.relation is not None or options.relation is not None:
        return ""
    return f"all edges are one relation; to split them by their labels, pass --relation '{table.names[label]}'"


def _column_says_undirected(table: InputTable, options: ReadOptions) -> str:
    """As in Gephi's tables."""
    if options.undirected:
        return ""
    for column, name in enumerate(table.names):
        if plain_name(name) == "type" and "undirected" in map(str.lower, present(table.sample(column))):
            return f"{name!r} calls edges undirected, but they are read as listed; --undirected adds their reverses"
    return ""


def _ids_have_two_spellings(table: InputTable, roles: Roles, options: ReadOptions) -> str:
    """Ids are compared byte by byte, which a spreadsheet or another system may have changed."""
    if table.kinds[roles.src] == table.kinds[roles.dst] == "integer" or options.ids == "text":
        return ""
    ids = dict.fromkeys([*table.sample(roles.src), *table.sample(roles.dst)])
    for cell in ids:
        if re.fullmatch(r"\d(?:[.,]\d{1,14})?E\+\d\d", cell):
            return f"ids such as {cell!r} are read as text; a spreadsheet may have rounded them, so export them again"
        composed = unicodedata.normalize("NFC", cell)
        if composed != cell and composed in ids:
            return f"{composed!r} is written with two encodings of its accents, which are read as two nodes"
    return ""
