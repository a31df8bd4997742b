"""The fixed start of a file: magic, version and the two commit slots (spec.md, section 2)."""

from __future__ import annotations

import struct
from typing import NamedTuple

import xxhash

from gformat._container.faults import broken

checksum = xxhash.xxh3_64_intdigest

MAGIC = b"\x89GFMT\r\n\x1a"
VERSION = 1
SIZE = 4160
SLOT_OFFSETS = (64, 4096)
MAX_HEADER_SIZE = 1 << 30


class Slot(NamedTuple):
    generation: int
    header_offset: int
    header_size: int
    header_checksum: int
    length: int

    def encode(self) -> bytes:
        fields = struct.pack("<5Q", *self)
        return fields + struct.pack("<Q", checksum(fields))


def encode_preamble(slot: Slot) -> bytes:
    preamble = bytearray(SIZE)
    preamble[:12] = MAGIC + struct.pack("<I", VERSION)
    for offset in SLOT_OFFSETS:
        preamble[offset : offset + 48] = slot.encode()
    return bytes(preamble)


def decode_slots(preamble: bytes) -> list[Slot | None]:
    """Slots A and B, with None for one that is not valid."""
    slots = []
    for offset in SLOT_OFFSETS:
        *fields, stored = struct.unpack_from("<6Q", preamble, offset)
        slot = Slot(*fields)
        is_valid = slot.generation != 0 and stored == checksum(preamble[offset : offset + 40])
        slots.append(slot if is_valid else None)
    return slots


def current_slot(preamble: bytes) -> Slot:
    """Checks the first `SIZE` bytes of a file, and picks the slot to read."""
    if preamble[:8] != MAGIC:
        raise broken("P1", _explain_foreign(preamble), 0)
    if len(preamble) < SIZE:
        raise broken("P2", f"the file is cut off: it has {len(preamble)} bytes, and the preamble alone takes {SIZE}")
    (version,) = struct.unpack_from("<I", preamble, 8)
    if version != VERSION:
        raise broken("P3", f"the format version is {version}, and this release reads {VERSION}; upgrade gformat", 8)
    slots = [slot for slot in decode_slots(preamble) if slot]
    if not slots:
        raise broken("P4", "the file is damaged: neither commit slot has the right checksum", SLOT_OFFSETS[0])
    if slots[0].generation == slots[-1].generation and slots[0] != slots[-1]:
        raise broken("P5", f"the two commit slots differ, yet both are generation {slots[0].generation}")
    return max(slots)


def _explain_foreign(start: bytes) -> str:
    if b"GFMT" in start[:8]:  # the bytes around it are those that a change of encoding or of line ends alters
        return "the file was damaged by being copied as text; copy it again in binary mode"
    if start.startswith(b"version https://git-lfs"):
        return "not a gformat file, but a Git LFS pointer to one; `git lfs pull` fetches it"
    found = f"it starts with {start[:8]!r}" if start else "it is empty"
    return f"not a gformat file: {found}. `gformat convert` makes one from other formats"


def check_slot(slot: Slot, file_size: int) -> None:
    if file_size < slot.length:
        raise broken("P6", f"the file is cut off: it has {file_size} of its {slot.length} bytes; copy it again")
    offset = slot.header_offset
    size = slot.header_size
    if offset % 8 or offset < SIZE or not 8 <= size <= MAX_HEADER_SIZE or offset + size > slot.length:
        raise broken("P7", f"a header of {size} bytes cannot lie at byte {offset} of {slot.length}")
