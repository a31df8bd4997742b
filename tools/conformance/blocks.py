"""The stored form of an array's blocks."""

from __future__ import annotations

import struct
from itertools import pairwise

import zstandard

from tools.conformance import model as m

FRAME_MAGIC = b"\x28\xb5\x2f\xfd"
_RUN_LENGTH = 1  # a type of zstd block


def stored_blocks(array: m.Array, width: int) -> list[bytes]:
    size = array.block_size
    blocks = [array.data[start : start + size] for start in range(0, len(array.data), size)]
    if array.codec == m.DELTA:
        blocks = [_delta(block, width) for block in blocks]
    if array.codec in (m.SHUFFLE, m.DELTA):
        blocks = [b"".join(block[byte::width] for byte in range(width)) for block in blocks]
    if array.codec == m.RAW:
        return blocks
    return [(array.compress or zstandard.ZstdCompressor(19).compress)(block) for block in blocks]


def _delta(block: bytes, width: int) -> bytes:
    numbers = [int.from_bytes(block[start : start + width], "little") for start in range(0, len(block), width)]
    return b"".join(((b - a) % 256**width).to_bytes(width, "little") for a, b in pairwise([0, *numbers]))


def frame(content: bytes, head: bytes | None = None, empty_blocks: int = 0) -> bytes:
    """A zstd frame that holds its content as it is, so its bytes depend on no library.

    `head` replaces the frame header, which otherwise declares one segment of the content's size.
    """
    head = declaring(len(content)) if head is None else head
    return FRAME_MAGIC + head + bytes(3 * empty_blocks) + (len(content) << 3 | 1).to_bytes(3, "little") + content


def zeros_frame(zeros: bytes) -> bytes:
    """A frame of run-length blocks, each of at most the 128 KiB that zstd allows."""
    blocks = b""
    for start in range(0, len(zeros), 1 << 17):
        size = min(1 << 17, len(zeros) - start)
        is_last = start + size == len(zeros)
        blocks += (size << 3 | _RUN_LENGTH << 1 | is_last).to_bytes(3, "little") + b"\0"
    return FRAME_MAGIC + declaring(len(zeros)) + blocks


def declaring(size: int) -> bytes:
    return struct.pack("<BI", 0xA0, size) if size < 2**32 else struct.pack("<BQ", 0xE0, size)
