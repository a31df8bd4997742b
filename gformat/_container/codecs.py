"""Block codecs (spec.md, section 4).

Sorted ids differ by little, so after *delta* their upper bytes are mostly zero. *Shuffle* puts the first byte of every
item together, then the second, and so on, which gives zstd long runs of those zeros.

Each such *plane* has statistics of its own, so it is made a zstd block of its own within the frame: noise is then
stored as it is, and the rest gets a code that suits it. Short matches in a plane are chance, and cost more bytes and
more time to decode than they save.
"""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._container.faults import broken

CODECS = ("raw", "zstd", "shuffle+zstd", "delta+shuffle+zstd")
RAW, ZSTD, SHUFFLE, DELTA = range(4)
RAW_BLOCK, COMPRESSED_BLOCK = 1 << 20, 1 << 16
_MAX_WINDOW = 1 << 23
_MIN_PLANE_MATCH = 7  # the most that zstd allows
_FRAME_MAGIC = b"\x28\xb5\x2f\xfd"
_local = threading.local()  # a zstd context serves one thread at a time


def encode_blocks(plain: Array, codec: int, width: int, level: int) -> list[bytes]:
    """The stored form of each block of some plain bytes."""
    import zstandard

    tuning = {"min_match": _MIN_PLANE_MATCH} if codec != ZSTD else {}
    parameters = zstandard.ZstdCompressionParameters.from_level(level, source_size=COMPRESSED_BLOCK, **tuning)
    compressor, blocks = zstandard.ZstdCompressor(compression_params=parameters), []
    for start in range(0, len(plain), COMPRESSED_BLOCK):
        block = plain[start : start + COMPRESSED_BLOCK]
        if codec == DELTA:
            items = block.view(f"<u{width}")
            block = np.concatenate([items[:1], items[1:] - items[:-1]]).view(np.uint8)
        *planes, last = [block] if codec == ZSTD else np.ascontiguousarray(block.reshape(-1, width).T)
        frame = compressor.compressobj(len(block))
        parts = [frame.compress(plane.data) + frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for plane in planes]
        blocks.append(b"".join([*parts, frame.compress(last.data), frame.flush()]))
    return blocks


def decompress(stored: Any, plain_size: int) -> bytes:
    """One zstd frame's content, whose declared size is checked before anything is allocated (rule C4)."""
    import zstandard

    if not hasattr(_local, "decompressor"):
        _local.decompressor = zstandard.ZstdDecompressor()
    if stored[:4] != _FRAME_MAGIC:
        raise broken("C4", "the block is not a zstd frame")
    try:
        declared = zstandard.frame_content_size(stored)
        if declared != plain_size:
            raise broken("C4", f"the block declares {declared} bytes, but must hold {plain_size}")
        if (window := zstandard.get_frame_parameters(stored).window_size) > _MAX_WINDOW:
            raise broken("C4", f"the block needs a window of {window} bytes, above the limit of {_MAX_WINDOW}")
        return _local.decompressor.decompress(stored, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise broken("C4", f"the block does not decode: {error}") from None


def unfilter(filtered: bytes, codec: int, width: int, out: Array, compiled: bool) -> None:
    """Undoes shuffle and delta. The compiled way is several times as fast, but has to load Numba."""
    planes = np.frombuffer(filtered, np.uint8)
    if codec == ZSTD:
        out[:] = planes
    elif compiled and width in (4, 8):
        from gformat._container.codec_kernels import unfilter_block

        unfilter_block(planes, out.view(f"<u{width}"), codec == DELTA)
    else:
        for byte, plane in enumerate(planes.reshape(width, -1)):
            out[byte::width] = plane
        if codec == DELTA:
            items = out.view(f"<u{width}")
            np.cumsum(items, dtype=items.dtype, out=items)
