"""Damages a file at random, then repairs its checksums, so that the damage reaches the checks behind them."""

from __future__ import annotations

import contextlib
import random
import struct
from typing import Any

from xxhash import xxh3_64_intdigest as checksum

from tools.conformance.flatbuffer import FIELDS, SCALARS, STRUCTS
from tools.conformance.packing import PREAMBLE, SLOT_A, SLOT_B

_AROUND_POWERS = [2**n + d for n in (7, 8, 15, 20, 30, 31, 32, 53, 59, 61, 62, 63, 64) for d in (-1, 0, 1)]
_CORNERS = [0, 1, 2, 3, 8, 13, 16, 17, 64, 200, *_AROUND_POWERS]  # values on which checks tend to slip
_TRUNCATED_SHARE = 0.005
_ALL_ALIKE_SHARE = 0.15
_BLOCK_LIMIT = 4096  # of a table that is repaired
Field = tuple[int, int]  # an offset in the file, and a size


class Source:
    """A file, and where the numbers of its header and the bytes of its segments lie, as far as it can be followed."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.fields: list[Field] = []
        self.segments: list[int] = []  # where each `Segment` struct is
        self.items: list[Field] = []
        self.slot = max((SLOT_A, SLOT_B), key=lambda at: _generation(data, at))
        with contextlib.suppress(struct.error):
            self._thing(self._number(self.slot + 8, 8), "Header")
        for at in self.segments:
            offset, size, _, table, *_, width = struct.unpack_from(STRUCTS["Segment"], data, at)
            width = width if width in (2, 4, 8) else 1
            self.items += [(offset + i, width) for i in range(0, min(size, 256), width)] + [(table, 8)]

    def _number(self, at: int, size: int) -> int:
        if not 0 <= at <= len(self.data) - size:
            raise struct.error
        return int.from_bytes(self.data[at : at + size], "little")

    def _thing(self, at: int, kind: str) -> None:
        """Notes a field, and all that it leads to."""
        if kind in STRUCTS:
            self._number(at, struct.calcsize(STRUCTS[kind]))
            if kind == "Segment":
                self.segments.append(at)
            for _, of, _ in FIELDS[kind]:
                self._thing(at, of)
                at += _size(of)
            return
        self.fields.append((at, _size(kind)))
        if kind in SCALARS:
            return
        at += self._number(at, 4)
        self.fields.append((at, 4))
        if kind in FIELDS:
            vtable = (at - self._number(at, 4)) % 2**32
            for entry, (_, of, _) in zip(range(vtable + 4, vtable + self._number(vtable, 2), 2), FIELDS[kind]):
                self.fields.append((entry, 2))
                if self._number(entry, 2):
                    self._thing(at + self._number(entry, 2), of)
            return
        item = "ubyte" if kind == "string" else kind.strip("[]")
        for i in range(min(self._number(at, 4), 256 if item in FIELDS else 8)):
            self._thing(at + 4 + i * _size(item), item)


def _size(kind: str) -> int:
    return struct.calcsize(STRUCTS.get(kind) or SCALARS.get(kind, "I"))


def _generation(data: bytes, at: int) -> int:
    """0 for a slot whose checksum is wrong."""
    if data[at + 40 : at + 48] != struct.pack("<Q", checksum(data[at : at + 40])):
        return 0
    return int.from_bytes(data[at : at + 8], "little")


def mutate(source: Source, rng: random.Random) -> bytes:
    data = bytearray(source.data)
    slot = [(source.slot + i, 8) for i in range(0, 40, 8)]
    for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 6))):
        anywhere = [(rng.randrange(min(PREAMBLE, len(data)), len(data) + 1), 1)]
        (places,) = rng.choices([source.fields, source.items, anywhere, slot], weights=(60, 30, 8, 2))
        _change(data, places or anywhere, rng)
    _repair(data, source)
    if rng.random() < _TRUNCATED_SHARE:
        del data[rng.randrange(len(data) + 1) :]
    return bytes(data)


def _change(data: bytearray, places: list[Field], rng: random.Random) -> None:
    def read(at: int, size: int) -> int:
        return int.from_bytes(data[at : at + size], "little")

    at, size = rng.choice(places)
    old = read(at, size)
    near = old + rng.choice((-8, -4, -1, 1, 4, 8))
    flipped = old ^ (1 << rng.randrange(8 * size))
    small = rng.randrange(14)
    corner = rng.choice(_CORNERS)
    borrowed = read(*rng.choice(places))
    new = rng.choice((0, near, flipped, small, corner, borrowed)) % 256**size
    # Counts are stored several times over, and the checks compare them: so at times change all that are equal.
    starts = [at]
    if rng.random() < _ALL_ALIKE_SHARE:
        starts = [start for start, width in places if width == size and read(start, width) == old]
    for start in starts:
        if start + size <= len(data):
            data[start : start + size] = new.to_bytes(size, "little")


def _repair(data: bytearray, source: Source) -> None:
    """Takes the checksums of the blocks, their tables, the header and the slot again, in that order."""

    def store(at: int, start: int, size: int) -> None:
        struct.pack_into("<Q", data, at, checksum(data[start : start + size]))

    def fields(layout: str, at: int) -> Any:
        return struct.unpack_from(layout, data, at)

    for at in source.segments:
        with contextlib.suppress(struct.error, OverflowError, IndexError):
            offset, _, plain_size, table, _, _, block_size, _, _ = fields(STRUCTS["Segment"], at)
            num_blocks = -(-plain_size // max(block_size, 1))
            count = min(num_blocks, _BLOCK_LIMIT)
            start = 0
            for entry in range(table, table + 16 * count, 16):
                (end,) = fields("<Q", entry)
                store(entry + 8, offset + start, end - start)
                start = end
            store(at + 32, table, 16 * count)
    if len(data) >= PREAMBLE:
        store(source.slot + 24, *fields("<2Q", source.slot + 8))
        store(source.slot + 40, source.slot, 40)
        data[SLOT_A : SLOT_A + 48] = data[SLOT_B : SLOT_B + 48] = data[source.slot : source.slot + 48]
