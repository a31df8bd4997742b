"""Lays a model out as a file. Each stage is open to change before the next, and checksums are taken last."""

from __future__ import annotations

import math
import struct
from dataclasses import is_dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest as checksum

from tools.conformance import model as m
from tools.conformance.blocks import stored_blocks
from tools.conformance.flatbuffer import Buffer, Style

PREAMBLE = 4160
SLOT_A = 64
SLOT_B = 4096


class Image:
    """A file in the making: pieces at offsets, with zeros between them. A second `commit` makes it an updated file."""

    def __init__(self, start: int = PREAMBLE) -> None:
        self.pieces = [(0, b"\x89GFMT\r\n\x1a\1\0\0\0")]
        self.end = start
        self.slots: list[dict[str, int]] = []
        self._segments: dict[m.Array, dict[str, int]] = {}

    def put(self, offset: int, data: bytes) -> None:
        self.pieces.append((offset, data))
        self.end = max(self.end, offset + len(data))

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        stop = self.end
        if size is not None:
            stop = min(offset + size, self.end)
        data = bytearray(max(0, stop - offset))
        for start, piece in self.pieces:
            first = max(start, offset)
            end = min(start + len(piece), stop)
            if first < end:
                data[first - offset : end - offset] = piece[first - start : end - start]
        return bytes(data)

    def _next_multiple(self, alignment: int) -> int:
        """The first such offset at or after the end."""
        return self.end + -self.end % alignment

    def save(self, path: Path) -> None:
        """Leaves holes for the zeros, so that a file of many gigabytes can take a few pages."""
        with path.open("wb") as file:
            file.truncate(self.end)
            for offset, piece in self.pieces:
                file.seek(offset)
                file.write(piece)

    def add_arrays(self, graph: m.Graph) -> dict[str, Any]:
        """Stores the arrays that the file does not have yet, and gives the header."""
        arrays = dict(sorted(graph.arrays().items(), key=lambda item: _key(item[0])))
        owners = [stored.segment_of or stored for stored in (*arrays.values(), *graph.unnamed)]
        segments = list(dict.fromkeys(owner for owner in owners if owner.data))
        for stored in segments:
            if stored not in self._segments:
                self._segments[stored] = self._add_segment(stored, graph.segment_alignment)
        keys = b""
        dims: list[int] = []
        names = []
        for (key, stored), owner in zip(arrays.items(), owners):
            name = {
                "key_offset": len(keys),
                "key_size": len(_key(key)),
                "dtype": stored.dtype,
                "dim_offset": len(dims),
                "num_dims": len(stored.shape),
                "segment": segments.index(owner) if owner.data else m.NONE,
            }
            names.append(name)
            keys += _key(key)
            dims += stored.shape
        numbers = {stored: number for number, stored in enumerate(arrays.values())}
        return {
            "required_to_read": graph.required_to_read or None,
            "required_to_update": graph.required_to_update or None,
            "segment_alignment": graph.segment_alignment,
            "segments": [dict(self._segments[stored]) for stored in segments],
            "names": names,
            "keys": keys,
            "dims": dims,
            "num_partitions": len(graph.present),
            "present": graph.present,
            "node_types": _plain(graph.node_types, numbers),
            "relations": _plain(graph.relations, numbers),
            "metadata": _entries(graph.metadata),
            "graph_id": graph.graph_id or None,
            "build": graph.build and {name: _entries(texts) for name, texts in graph.build.items()},
            "collection": _plain(graph.collection, numbers),
        }

    def _add_segment(self, array: m.Array, unit: int) -> dict[str, int]:
        width = array.item_size if array.width is None else array.width
        alignment = array.alignment or math.lcm(unit, array.item_size)
        blocks = stored_blocks(array, width)
        data = b"".join(blocks)
        ends = array.ends or list(accumulate(map(len, blocks)))
        table = b"".join(struct.pack("<2Q", end, checksum(data[start:end])) for start, end in pairwise([0, *ends]))
        offset = array.offset or self._next_multiple(alignment)
        self.put(offset, data + bytes(-len(data) % alignment))
        table_offset = array.table_offset or self._next_multiple(8)
        self.put(table_offset, table)
        return {
            "offset": offset,
            "size": len(data),
            "plain_size": len(array.data),
            "table_offset": table_offset,
            "checksum": checksum(table),
            "alignment": alignment,
            "block_size": array.block_size,
            "codec": array.codec,
            "width": width,
        }

    def add_header(self, data: bytes, offset: int | None = None, **changes: int) -> None:
        """Stores a header, and points both slots at it. `changes` replace fields of the slot."""
        offset = offset or self._next_multiple(8)
        self.put(offset, data)
        slot = {"generation": len(self.slots) + 1, "header_offset": offset, "header_size": len(data)}
        slot |= {"header_checksum": 0, "length": self.end} | changes
        if "header_checksum" not in changes:
            slot["header_checksum"] = checksum(self.read(slot["header_offset"], slot["header_size"]))
        self.slots.append(slot)
        self.set_slot(SLOT_A, slot)
        self.set_slot(SLOT_B, slot)

    def set_slot(self, offset: int, slot: dict[str, int]) -> None:
        fields = struct.pack("<5Q", *slot.values())
        self.put(offset, fields + struct.pack("<Q", checksum(fields)))

    def commit(self, graph: m.Graph, style: Style | None = None) -> Image:
        self.add_header(bytes(Buffer(self.add_arrays(graph), style or Style()).data))
        return self


def header_first(graph: m.Graph) -> Image:
    """The header right behind the preamble. A trial tells its size, which does not depend on the offsets."""
    image = Image(PREAMBLE + len(Buffer(Image().add_arrays(graph), Style()).data))
    image.add_header(bytes(Buffer(image.add_arrays(graph), Style()).data), PREAMBLE)
    return image


def _entries(texts: dict[str, str]) -> list[dict[str, str]] | None:
    return [{"key": key, "value": value} for key, value in sorted(texts.items())] or None


def _key(key: str) -> bytes:
    return key.encode(errors="surrogateescape")


def _plain(value: Any, numbers: dict[m.Array, int]) -> Any:
    """Dictionaries for the model's objects, with the optional fields that are empty left out."""
    if isinstance(value, (list, tuple)):
        return [_plain(item, numbers) for item in value]
    if not is_dataclass(value):
        return value
    fields = {name: item for name, item in vars(value).items() if name != "input_edges"}
    if isinstance(value, m.Column):
        fields = {name: item or None for name, item in fields.items()} | {"dtype": value.dtype}
        fields["arrays"] = [numbers[stored] if stored else m.NONE for stored in value.arrays]
        if value.offsets is not None:
            fields["offsets"] = [numbers[stored] if stored else m.NONE for stored in value.offsets]
        fields["labels"] = numbers[value.labels] if value.labels else m.NONE
    if isinstance(value, m.NodeType):
        fields["retired"] = numbers[value.retired] if value.retired else None
    return {name: _plain(item, numbers) for name, item in fields.items() if item or name != "data"}
