"""Encodes dictionaries as a FlatBuffer by schema/gformat.fbs, front to back, and notes where each thing lies.

A thing's path is its keys and indexes from the root, joined by dots, as in `relations.0.csc`. The root's is `""`.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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


class Buffer:
    """`things`, `fields` and `vtables` give by path where a thing, the field that holds it, and its vtable start."""

    def __init__(self, header: dict[str, Any], style: Style) -> None:
        self.data, self.style = bytearray(b"\0\0\0\0GFMT"), style
        self.things: dict[str, int] = {}
        self.fields: dict[str, int] = {}
        self.vtables: dict[str, int] = {}
        self._waiting: dict[str, tuple[str, str, Any, list[int]]] = {}
        self._refer(0, "", "Header", header)
        while self._waiting:
            path, kind, value, referrers = self._waiting.pop(next(iter(self._waiting)))
            self.things[path] = (self._table if kind in FIELDS else self._vector)(path, kind, value)
            for position in referrers:
                self.put(position, "I", self.things[path] - position)

    def put(self, position: int, code: str, value: int) -> None:
        struct.pack_into("<" + code, self.data, position, value)

    def _refer(self, position: int, path: str, kind: str, value: Any) -> None:
        self.fields[path] = position
        identity = f"{kind} {value!r}" if self.style.shared else path
        self._waiting.setdefault(identity, (path, kind, value, []))[3].append(position)

    def _align(self, path: str, alignment: int, ahead: int = 0) -> int:
        self.data += bytes(-(len(self.data) + ahead) % alignment + self.style.skew.get(path, 0))
        return len(self.data)

    def _vector(self, path: str, kind: str, value: Any) -> int:
        item = kind.strip("[]")
        code = "B" if kind == "string" else SCALARS.get(item, "I")
        wide = code == "Q" or "Q" in STRUCTS.get(item, "")
        value = value.encode() if isinstance(value, str) else value
        start = self._align(path, 8 if wide else 4, 4)
        self.data += struct.pack("<I", len(value))
        for i, each in enumerate(value):
            if item in STRUCTS:
                self.data += struct.pack(STRUCTS[item], *(each[name] for name, _, _ in FIELDS[item]))
            elif kind == "string" or item in SCALARS:
                self.data += struct.pack("<" + code, each)
            else:
                self._refer(len(self.data), f"{path}.{i}", item, each)
                self.data += bytes(4)
        self.data += b"\0" * (kind == "string")
        return start

    def _table(self, path: str, kind: str, value: dict[str, Any]) -> int:
        fields = FIELDS[kind]
        if self.style.later_fields:
            later = iter(_LATER_FIELDS)  # they take the places that a table skips, or else follow its last field
            fields = [next(later) if each[0].startswith("skipped_") else each for each in fields] + list(later)
        value = value | _LATER_VALUES
        prefix, places, size = path + "." * bool(path), {}, 4
        for name, of, default in fields:
            if value.get(name) is not None and (self.style.defaults or value[name] != int(default or 0)):
                width = struct.calcsize(SCALARS.get(of, "I"))
                places[name] = size + -size % width + (self.style.skew.get(prefix + name, 0) if of in SCALARS else 0)
                size = places[name] + width
        entries = [places.get(name, 0) for name, _, _ in fields]
        while entries and not entries[-1]:
            entries.pop()

        def add_vtable() -> None:
            self.vtables[path] = self._align(path + "#vtable", 2)
            self.data += struct.pack(f"<{len(entries) + 2}H", 2 * len(entries) + 4, size, *entries)

        if not self.style.vtables_behind:
            add_vtable()
        start = self._align(path, 8)
        self.data += bytes(size)
        if self.style.vtables_behind:
            add_vtable()
        self.put(start, "i", start - self.vtables[path])
        for name, of, _ in fields:
            if name in places and of in SCALARS:
                self.fields[prefix + name] = start + places[name]
                self.put(start + places[name], SCALARS[of], value[name])
            elif name in places:
                self._refer(start + places[name], prefix + name, of, value[name])
        return start
