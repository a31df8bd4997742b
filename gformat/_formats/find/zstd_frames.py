"""What the frames of a zstd file declare (RFC 8878), without decoding them.

zstandard's reader takes a frame that is cut off for the end of the stream, and cannot tell beforehand how much memory
the frames need, which `--memory` has to count. `test_streams.py` shows both.
"""

from __future__ import annotations

import os
from typing import IO

import zstandard

_LONGEST_FRAME_HEADER = 18
_BLOCK_HEADER = 3
_CHECKSUM = 4
_RUN_BLOCK = 1  # it stores one byte, and its size says how often that repeats
_SKIPPABLE_MAGICS = range(0x184D2A50, 0x184D2A60)


def largest_window(file: IO[bytes]) -> int:
    """The most decoded bytes that a decoder must hold at once. A file that ends inside a frame raises EOFError."""
    size = os.fstat(file.fileno()).st_size
    largest = 0
    offset = 0
    while offset < size:
        if _number_at(file, offset, 4) in _SKIPPABLE_MAGICS:
            offset += 8 + _number_at(file, offset + 4, 4)
            continue
        file.seek(offset)
        header = file.read(_LONGEST_FRAME_HEADER)
        frame = zstandard.get_frame_parameters(header)
        offset, num_blocks = _skip_blocks(file, offset + zstandard.frame_header_size(header))
        if frame.has_checksum:
            offset += _CHECKSUM
        # From a pipe, `zstd --long` declares its whole window, however little it then writes.
        largest = max(largest, min(frame.window_size, num_blocks * zstandard.BLOCKSIZE_MAX))
    if offset > size:
        raise EOFError("it ends inside a frame")
    return largest


def _skip_blocks(file: IO[bytes], offset: int) -> tuple[int, int]:
    """The offset after a frame's blocks, and their number."""
    count = 0
    is_last = False
    while not is_last:
        header = _number_at(file, offset, _BLOCK_HEADER)
        is_last = bool(header & 1)
        stored = header >> 3
        if (header >> 1) & 3 == _RUN_BLOCK:
            stored = 1
        offset += _BLOCK_HEADER + stored
        count += 1
    return offset, count


def _number_at(file: IO[bytes], offset: int, size: int) -> int:
    file.seek(offset)
    data = file.read(size)
    if len(data) < size:
        raise EOFError("it ends inside a frame")
    return int.from_bytes(data, "little")
