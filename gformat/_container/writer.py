"""Appends segments to a file, and commits a header that names them."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import xxhash

from gformat._arrays import Array, DType, as_bytes
from gformat._container import codecs, dtypes, preamble
from gformat._container.header import MAX_DIMS, MAX_KEY_SIZE, NAME, NONE, SEGMENT, Header
from gformat._container.header_encoding import encode_header
from gformat._container.output import Output
from gformat._container.preamble import Slot, checksum
from gformat._container.reader import BLOCK_ENTRY, Segment
from gformat._container.storage import Storage
from gformat._jit.threads import thread_map
from gformat.errors import UsageError

_log = logging.getLogger("gformat")
_TASK_BYTES = 1 << 20


def header_space(header: Header, arrays: Iterable[tuple[str, int]]) -> int:
    """Room for a header once it also names some arrays, each given by its key and number of dimensions."""
    named = sum(SEGMENT.itemsize + NAME.itemsize + len(key.encode()) + 8 * num_dims for key, num_dims in arrays)
    return len(encode_header(header)) + named + 64 + 40 * sum(1 for column in header.columns() if column.name)


def _round_up(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


class ContainerWriter:
    """Names are numbered as they are added. `finish` sorts them, and renumbers the header's columns to match."""

    def __init__(self, output: Output, storage: Storage, start: int, threads: int | None = None) -> None:
        self.output, self.storage, self.threads = output, storage, threads
        self.start = self.end = start
        self.segments: list[Segment] = []
        self._names: list[tuple[str, int, tuple[int, ...], int]] = []

    def add_name(self, key: str, dtype: int, shape: tuple[int, ...], segment: int) -> int:
        if len(key.encode()) > MAX_KEY_SIZE:
            raise UsageError(f"the name {key[:60]!r}... is too long: an array's key has at most {MAX_KEY_SIZE} bytes")
        if len(shape) > MAX_DIMS:
            raise UsageError(f"{key!r} has {len(shape)} dimensions, above the limit of {MAX_DIMS}")
        self._names.append((key, dtype, shape, segment))
        return len(self._names) - 1

    def add_array(
        self, key: str, dtype: DType, shape: tuple[int, ...], chunks: Iterable[Array], rising: bool = False
    ) -> int:
        """Writes an array that comes in chunks of any size. `rising` says that its items mostly ascend."""
        size = math.prod(shape) * dtype.itemsize
        alignment = self.storage.alignment(key, dtype.itemsize)
        segment = self.add_segment(chunks, size, alignment, self.storage.level(key), dtype.itemsize, rising)
        return self.add_name(key, dtypes.CODES[dtype.name], shape, segment)

    def add_segment(
        self, chunks: Iterable[Array], size: int, alignment: int, level: int, width: int, rising: bool = False
    ) -> int:
        if not size:
            return NONE
        offset = self.next_offset(alignment)
        plain = _exactly(map(as_bytes, chunks), size)
        if level:
            compressing = codecs.compressing_codec(width, rising)
            codec = compressing.code
            entries, block_size = (
                self._write_compressed(offset, plain, compressing, width, level),
                codecs.COMPRESSED_BLOCK,
            )
        else:
            codec, entries, block_size = codecs.RAW.code, self._write_raw(offset, plain), codecs.RAW_BLOCK
        table = np.fromiter(entries, BLOCK_ENTRY)
        return self.close_segment(
            Segment(offset, int(table["end"][-1]), size, 0, 0, alignment, block_size, codec, width), table
        )

    def next_offset(self, alignment: int) -> int:
        return _round_up(self.end, alignment)

    def close_segment(self, segment: Segment, table: Array) -> int:
        """Writes the block table of a segment whose stored bytes are in place."""
        table_offset = _round_up(segment.offset + _round_up(segment.size, segment.alignment), 8)
        self.end = self.output.write(table_offset, table.tobytes())
        return self.keep(segment._replace(table_offset=table_offset, checksum=checksum(table.tobytes())))

    def keep(self, segment: Segment) -> int:
        """Lists a segment that is in the file already."""
        self.segments.append(segment)
        return len(self.segments) - 1

    def _write_raw(self, offset: int, chunks: Iterable[Array]) -> Iterator[tuple[int, int]]:
        done, hasher = 0, xxhash.xxh3_64()
        for chunk in chunks:
            self.output.write(offset + done, chunk.data)
            while len(chunk):
                part = chunk[: codecs.RAW_BLOCK - done % codecs.RAW_BLOCK]
                hasher.update(part.data)
                done, chunk = done + len(part), chunk[len(part) :]
                if done % codecs.RAW_BLOCK == 0:
                    yield done, hasher.intdigest()
                    hasher.reset()
        if done % codecs.RAW_BLOCK:
            yield done, hasher.intdigest()

    def _write_compressed(
        self, offset: int, chunks: Iterable[Array], codec: codecs.ZstdCodec, width: int, level: int
    ) -> Iterator[tuple[int, int]]:
        done = 0
        encode = partial(codec.encode, width=width, level=level)
        for blocks in thread_map(encode, _regrouped(chunks, _TASK_BYTES), self.threads):
            self.output.write(offset + done, b"".join(blocks))
            for block in blocks:
                done += len(block)
                yield done, checksum(block)

    def finish(self, header: Header, generation: int = 1) -> Slot:
        """Writes the header: behind the preamble of a new file if the room left there is enough, else at the end."""
        self._fill(header)
        data = encode_header(header)
        fits = generation == 1 and preamble.SIZE + len(data) <= self.start
        offset = preamble.SIZE if fits else _round_up(self.end, 8)
        self.end = max(self.end, self.output.write(offset, data))
        self.output.resize(self.end)
        slot = Slot(generation, offset, len(data), checksum(data), self.end)
        if generation == 1:
            self.output.write(0, preamble.encode_preamble(slot))
        return slot

    def _fill(self, header: Header) -> None:
        order = sorted(range(len(self._names)), key=lambda name: self._names[name][0])
        keys, codes, shapes, segments = zip(*(self._names[name] for name in order)) if order else ((), (), (), ())
        for pattern in self.storage.unmatched(keys):
            _log.warning("the pattern %r matches no array; `gformat inspect --segments` lists their keys", pattern)
        encoded = [key.encode() for key in keys]
        names = np.zeros(len(order), NAME)
        names["dtype"], names["segment"] = codes, segments
        for offsets, sizes, items in (("key_offset", "key_size", encoded), ("dim_offset", "num_dims", shapes)):
            lengths = np.array([len(item) for item in items], np.int64)
            names[sizes], names[offsets] = lengths, lengths.cumsum() - lengths
        header.segment_alignment = self.storage.segment_alignment
        header.names, header.keys = names, np.frombuffer(b"".join(encoded), np.uint8)
        header.dims = np.array([dim for shape in shapes for dim in shape], "<u8")
        header.segments = _segment_table(self.segments)
        header.renumber_names(np.argsort(order))


def _segment_table(segments: Sequence[Segment]) -> Array:
    table = np.zeros(len(segments), SEGMENT)  # filled by field, so that the structs' padding stays zero
    for field, values in zip(Segment._fields, zip(*segments)):
        table[field] = np.array(values, np.uint64)
    return table


def _exactly(chunks: Iterable[Array], size: int) -> Iterator[Array]:
    done = 0
    for chunk in chunks:
        done += len(chunk)
        yield chunk
    assert done == size, f"an array of {size} bytes came with {done}"


def _regrouped(chunks: Iterable[Array], size: int) -> Iterator[Array]:
    """The same bytes in new arrays of `size`, but for the last."""
    group, filled = np.empty(size, np.uint8), 0
    for chunk in chunks:
        while len(chunk):
            count = min(len(chunk), size - filled)
            group[filled : filled + count] = chunk[:count]
            filled, chunk = filled + count, chunk[count:]
            if filled == size:
                yield group
                group, filled = np.empty(size, np.uint8), 0
    if filled:
        yield group[:filled]
