"""Block codecs (spec.md, section 4).

Sorted ids differ by little, so after *delta* their upper bytes are mostly zero. *Shuffle* puts the first byte of every
item together, then the second, and so on, which gives zstd long runs of those zeros.

Each such *plane* has statistics of its own, so it is made a zstd block of its own within the frame: noise is then
stored as it is, and the rest gets a code that suits it. Short matches in a plane are chance, and cost more bytes and
more time to decode than they save.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from gformat._container.faults import broken
from gformat._runtime.arrays import Array

_RAGGED_BLOCK_BITS = 13
_RAW_BLOCK_BITS = range(16, 21)
COMPRESSED_BLOCK = 1 << 16
_MAX_WINDOW = 1 << 23
_MIN_PLANE_MATCH = 7  # the most that zstd allows
_FRAME_MAGIC = b"\x28\xb5\x2f\xfd"
_local = threading.local()  # a zstd context serves one thread at a time


@dataclass(frozen=True)
class RawCodec:
    """Stores the bytes as they are."""

    code: int
    name: str

    def check(self, stored: memoryview, plain_size: int) -> None:
        """Any bytes are a valid raw block."""

    def decode(self, stored: memoryview, width: int, out: Array, compiled: bool) -> None:
        out[:] = stored


@dataclass(frozen=True)
class ZstdCodec:
    """Stores each block as one zstd frame, after some filters. `width` is the size of an item."""

    code: int
    name: str
    shuffle: bool = False
    delta: bool = False

    def encode(self, plain: Array, width: int, level: int) -> list[bytes]:
        """The stored form of each block of some plain bytes."""
        import zstandard

        tuning = {}
        if self.shuffle:
            tuning["min_match"] = _MIN_PLANE_MATCH
        parameters = zstandard.ZstdCompressionParameters.from_level(level, source_size=COMPRESSED_BLOCK, **tuning)
        compressor = zstandard.ZstdCompressor(compression_params=parameters)
        blocks = []
        for start in range(0, len(plain), COMPRESSED_BLOCK):
            block = plain[start : start + COMPRESSED_BLOCK]
            *planes, last_plane = self._planes(block, width)
            frame = compressor.compressobj(len(block))
            pieces = []
            for plane in planes:
                pieces.append(frame.compress(plane.data))
                pieces.append(frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
            pieces.append(frame.compress(last_plane.data))
            pieces.append(frame.flush())
            blocks.append(b"".join(pieces))
        return blocks

    def _planes(self, block: Array, width: int) -> Array:
        """The filtered bytes, with a row for each plane."""
        if not self.shuffle:
            return block.reshape(1, -1)
        if self.delta:
            items = block.view(f"<u{width}")
            block = np.concatenate([items[:1], items[1:] - items[:-1]]).view(np.uint8)
        return np.ascontiguousarray(block.reshape(-1, width).T)

    def check(self, stored: memoryview, plain_size: int) -> None:
        """Raises unless the block decodes to that many bytes."""
        decompress(stored, plain_size)

    def decode(self, stored: memoryview, width: int, out: Array, compiled: bool) -> None:
        """Fills `out` with a block's plain bytes. The compiled way is several times as fast, but has to load Numba."""
        planes = np.frombuffer(decompress(stored, len(out)), np.uint8)
        if not self.shuffle:
            out[:] = planes
            return
        items = out.view(f"<u{width}")
        if compiled and width in (4, 8):
            from gformat._container.codec_kernels import unfilter_block

            unfilter_block(planes, items, self.delta)
            return
        for byte, plane in enumerate(planes.reshape(width, -1)):
            out[byte::width] = plane
        if self.delta:
            np.cumsum(items, dtype=items.dtype, out=items)


RAW = RawCodec(0, "raw")
ZSTD = ZstdCodec(1, "zstd")
SHUFFLE = ZstdCodec(2, "shuffle+zstd", shuffle=True)
DELTA = ZstdCodec(3, "delta+shuffle+zstd", shuffle=True, delta=True)
CODECS: tuple[RawCodec | ZstdCodec, ...] = (RAW, ZSTD, SHUFFLE, DELTA)  # each at the position of its code


def compressing_codec(width: int, rising: bool) -> ZstdCodec:
    """The codec that suits items of some size. `rising` says that they mostly ascend."""
    if width == 1:
        return ZSTD
    if rising:
        return DELTA
    return SHUFFLE


def decompress(stored: bytes | memoryview, plain_size: int) -> bytes:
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
        window = zstandard.get_frame_parameters(stored).window_size
        if window > _MAX_WINDOW:
            raise broken("C4", f"the block needs a window of {window} bytes, above the limit of {_MAX_WINDOW}")
        return _local.decompressor.decompress(stored, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise broken("C4", f"the block does not decode: {error}") from None


def raw_block_size(size: int, is_ragged: bool = False) -> int:
    """At most 1 MiB. Reading one row verifies a block and the table of all blocks, so both are kept small."""
    if is_ragged:  # texts are read a few at a time, so blocks are as small as a table of 2 MiB allows
        return 1 << min(max((size >> 17).bit_length(), _RAGGED_BLOCK_BITS), _RAW_BLOCK_BITS[-1])
    bits = (16 * size).bit_length() // 2
    return 1 << min(max(bits, _RAW_BLOCK_BITS[0]), _RAW_BLOCK_BITS[-1])
