"""Headers that say what their columns are: those of Neo4j, Gremlin, RecBole and LDBC."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gformat._formats.guess.names import names_endpoints

_NEO4J_ROLES = {"START_ID": "src", "END_ID": "dst", "TYPE": "relation", "ID": "id", "LABEL": "label"}
_NEO4J = re.compile(r"[^:]*:(START_ID|END_ID|TYPE|ID|LABEL)(?:\((.*?)\))?(?:\{.*\})?", re.IGNORECASE)
_GREMLIN_ROLES = {"~from": "src", "~to": "dst", "~id": "id", "~label": "label"}
_LDBC = re.compile(r"([A-Z]\w*)\.id(?:\.1)?")  # pandas adds `.1` to a name that repeats
_TYPES = {
    "number": "int|long|short|byte|float|double",
    "text": "string|char",
    "ignored": "ignore",
    "other": "token|token_seq|float_seq|bool|boolean|date|time|datetime|localtime|localdatetime|duration|point",
}
_TYPED = re.compile(rf"(.*):({'|'.join(_TYPES.values())})(\[\])?(?:\(\w+\))?(?:\{{.*\}})?", re.IGNORECASE)


@dataclass
class Declared:
    """What a header says. For an ordinary one, that is the names alone."""

    names: list[str]  # without their types
    roles: dict[str, int] = field(default_factory=dict)  # src, dst, relation, id or label, to its column
    node_types: dict[str, str] = field(default_factory=dict)  # src, dst or id, to its space of ids
    types: dict[int, str] = field(default_factory=dict)  # a column to a key of _TYPES
    zones: dict[int, str] = field(default_factory=dict)  # a column of times to the zone of those that name none
    exported_types: tuple[str, ...] = ()  # those of the endpoints, as our own export says them: `src(user),dst(item)`

    @property
    def says_anything(self) -> bool:
        return bool(self.roles or self.types)

    @property
    def has_endpoints(self) -> bool:
        return "src" in self.roles and "dst" in self.roles

    @property
    def lists_nodes(self) -> bool:
        return "id" in self.roles and not self.has_endpoints


def read_declarations(header: Sequence[str]) -> Declared:
    declared = Declared(list(header))
    if exported := re.fullmatch(r"(?s)src\((.+)\)\0dst\((.+)\)", "\0".join(header[:2])):
        return Declared(["src", "dst", *header[2:]], {"src": 0, "dst": 1}, exported_types=exported.groups())
    _read_roles(header, declared)
    typed = {column: found for column, cell in enumerate(header) if (found := _TYPED.fullmatch(cell))}
    is_recbole = bool(typed) and len(typed) == sum(map(bool, header))
    if declared.roles or is_recbole:
        _read_types(typed, declared)
    if is_recbole and "relation_id" in declared.names:
        declared.roles["relation"] = declared.names.index("relation_id")
    if not declared.says_anything:
        _read_ldbc(header, declared)
    return declared


def _read_roles(header: Sequence[str], declared: Declared) -> None:
    for column, cell in enumerate(header):
        if cell.lower() in _GREMLIN_ROLES:
            declared.roles.setdefault(_GREMLIN_ROLES[cell.lower()], column)
        elif found := _NEO4J.fullmatch(cell):
            role = _NEO4J_ROLES[found[1].upper()]
            declared.roles.setdefault(role, column)
            if found[2]:
                declared.node_types.setdefault(role, found[2])
    # Names such as `rdf:type` or `user:id,item:id` only happen to look like these.
    several_ids = sum(cell.lower().endswith(":id") for cell in header) > 1
    if not declared.has_endpoints and ("id" not in declared.roles or several_ids):
        declared.roles.clear()
        declared.node_types.clear()


def _read_types(typed: dict[int, re.Match[str]], declared: Declared) -> None:
    taken = set(declared.names)
    for column, found in typed.items():
        name, type_name, is_array = found.groups()
        kind = next(kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, type_name.lower()))
        declared.types[column] = "other" if is_array else kind
        if zone := re.search(r"""(?i)\{.*\btimezone\s*:\s*['"]?([^'",}\s]+)""", found[0]):
            declared.zones[column] = zone[1]
        if name and name not in taken:
            declared.names[column] = name
            taken.add(name)


def _read_ldbc(header: Sequence[str], declared: Declared) -> None:
    endpoints = [(column, found[1]) for column, cell in enumerate(header) if (found := _LDBC.fullmatch(cell))]
    if len(endpoints) != 2 or names_endpoints(header):
        return
    for role, (column, node_type) in zip(("src", "dst"), endpoints):
        declared.roles[role] = column
        declared.node_types[role] = node_type
