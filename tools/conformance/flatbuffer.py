"""Encodes dictionaries as a FlatBuffer by schema/gformat.fbs, front to back, and notes where each thing lies.

A thing's path is its keys and indexes from the root, joined by dots, as in `relations.0.csc`. The root's is `""`.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_Field = tuple[str, str, str]  # its name, its type, and its default or the empty text

_SCHEMA = re.sub(r"//.*", "", (Path(__file__).resolve().parents[2] / "schema/gformat.fbs").read_text())
SCALARS = {"bool": "B", "ubyte": "B", "ushort": "H", "uint": "I", "ulong": "Q", "float": "f"}
SCALARS |= dict.fromkeys(re.findall(r"enum (\w+)", _SCHEMA), "B")
STRUCTS = {"Segment": "<5Q2I2B6x", "Name": "<3IH2B", "Partition": "<3Q"}
FIELDS = {
    name: re.findall(r"(\w+): ([\w\[\]]+)(?: = (\d+))?", body)
    for name, body in re.findall(r"(?:table|struct) (\w+) \{(.*?)\}", _SCHEMA, re.DOTALL)
}
_LATER_FIELDS = [("later_number", "ulong", ""), ("later_text", "string", ""), ("later_list", "[uint]", "")]
_LATER_VALUES = {"later_number": 2**64 - 1, "later_text": b"\xff not text", "later_list": [1, 2, 3]}
REQUIRED = [
    (name, key)
    for name, body in re.findall(r"table (\w+) \{(.*?)\}", _SCHEMA, re.DOTALL)
    for key in re.findall(r"(\w+): \S+ \(required\)", body)
]


@dataclass(frozen=True)
class Style:
    defaults: bool = False  # write the scalars that have their default value
    later_fields: bool = False  # give each table fields that the schema lacks
    shared: bool = False  # store equal things once, where offsets can reach them
    vtables_behind: bool = False
    skew: Mapping[str, int] = field(default_factory=dict)  # bytes by which a path, or `PATH#vtable`, is out of line


class _Waiting(NamedTuple):
    """A thing that is still to be written."""

    path: str
    kind: str
    value: Any
    referrers: list[int]  # where the offsets that lead to it lie


class Buffer:
    """`things`, `fields` and `vtables` give by path where a thing, the field that holds it, and its vtable start."""

    def __init__(self, header: dict[str, Any], style: Style) -> None:
        self.data = bytearray(b"\0\0\0\0GFMT")
        self.style = style
        self.things: dict[str, int] = {}
        self.fields: dict[str, int] = {}
        self.vtables: dict[str, int] = {}
        self._waiting: dict[str, _Waiting] = {}
        self._refer(0, "", "Header", header)
        while self._waiting:
            path, kind, value, referrers = self._waiting.pop(next(iter(self._waiting)))
            if kind in FIELDS:
                self.things[path] = self._table(path, kind, value)
            else:
                self.things[path] = self._vector(path, kind, value)
            for position in referrers:
                self.put(position, "I", self.things[path] - position)

    def put(self, position: int, code: str, value: int) -> None:
        struct.pack_into("<" + code, self.data, position, value)

    def _refer(self, position: int, path: str, kind: str, value: Any) -> None:
        self.fields[path] = position
        identity = f"{kind} {value!r}" if self.style.shared else path
        self._waiting.setdefault(identity, _Waiting(path, kind, value, [])).referrers.append(position)

    def _align(self, path: str, alignment: int, ahead: int = 0) -> int:
        self.data += bytes(-(len(self.data) + ahead) % alignment + self.style.skew.get(path, 0))
        return len(self.data)

    def _vector(self, path: str, kind: str, value: Any) -> int:
        item = "ubyte" if kind == "string" else kind.strip("[]")
        if isinstance(value, str):
            value = value.encode()
        has_wide_numbers = SCALARS.get(item) == "Q" or "Q" in STRUCTS.get(item, "")
        start = self._align(path, 8 if has_wide_numbers else 4, ahead=4)
        self.data += struct.pack("<I", len(value))
        for i, each in enumerate(value):
            if item in STRUCTS:
                self.data += struct.pack(STRUCTS[item], *(each[name] for name, _, _ in FIELDS[item]))
            elif item in SCALARS:
                self.data += struct.pack("<" + SCALARS[item], each)
            else:
                self._refer(len(self.data), f"{path}.{i}", item, each)
                self.data += bytes(4)
        if kind == "string":
            self.data += b"\0"
        return start

    def _table(self, path: str, kind: str, value: dict[str, Any]) -> int:
        fields = self._fields_of(kind)
        value = value | _LATER_VALUES
        prefix = f"{path}." if path else ""
        places, size = self._lay_out(prefix, fields, value)
        entries = [places.get(name, 0) for name, _, _ in fields]
        if not self.style.vtables_behind:
            self._vtable(path, size, entries)
        start = self._align(path, 8)
        self.data += bytes(size)
        if self.style.vtables_behind:
            self._vtable(path, size, entries)
        self.put(start, "i", start - self.vtables[path])
        for name, of, _ in fields:
            if name in places and of in SCALARS:
                self.fields[prefix + name] = start + places[name]
                self.put(start + places[name], SCALARS[of], value[name])
            elif name in places:
                self._refer(start + places[name], prefix + name, of, value[name])
        return start

    def _fields_of(self, kind: str) -> list[_Field]:
        """Later fields take the places that a table skips, or else follow its last field."""
        if not self.style.later_fields:
            return FIELDS[kind]
        later = list(_LATER_FIELDS)
        fields = []
        for name, of, default in FIELDS[kind]:
            if name.startswith("skipped_"):
                fields.append(later.pop(0))
            else:
                fields.append((name, of, default))
        return fields + later

    def _lay_out(self, prefix: str, fields: list[_Field], value: dict[str, Any]) -> tuple[dict[str, int], int]:
        """The place in the table of each field that is written, and the table's size."""
        places = {}
        size = 4  # the offset of the vtable comes first
        for name, of, default in fields:
            if value.get(name) is None or (value[name] == int(default or 0) and not self.style.defaults):
                continue
            width = struct.calcsize(SCALARS.get(of, "I"))
            places[name] = size + -size % width
            if of in SCALARS:
                places[name] += self.style.skew.get(prefix + name, 0)
            size = places[name] + width
        return places, size

    def _vtable(self, path: str, table_size: int, entries: list[int]) -> None:
        while entries and not entries[-1]:
            entries = entries[:-1]
        self.vtables[path] = self._align(path + "#vtable", 2)
        self.data += struct.pack(f"<{len(entries) + 2}H", 2 * len(entries) + 4, table_size, *entries)
