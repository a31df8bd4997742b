"""Appends segments to a file, and commits a header that names them."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import xxhash

from gformat._container import codecs, dtypes
from gformat._container.commit import commit, round_up
from gformat._container.header import MAX_DIMS, MAX_KEY_SIZE, NAME, NONE, SEGMENT, Header
from gformat._container.header_encoding import encode_header
from gformat._container.preamble import Slot, checksum
from gformat._container.reader import BLOCK_ENTRY, Container, Segment
from gformat._container.storage import Storage, placement
from gformat._files.output import Output
from gformat._runtime.arrays import Array, DType, as_bytes
from gformat._runtime.threads import thread_map
from gformat.errors import UsageError

_log = logging.getLogger("gformat")
_TASK_BYTES = 1 << 20
_NEAR_BYTES = 8192  # a table stays this near its segment, so that one request can fetch both
_PADDING_ROOM = 64  # for aligning the header's tables
_LABELS_ROOM = 40  # a data column may yet gain its `labels` field, and a vtable for that


def header_space(header: Header, arrays: Iterable[tuple[str, int]]) -> int:
    """Room for a header once it also names some arrays, each given by its key and number of dimensions."""
    room = len(encode_header(header)) + _PADDING_ROOM
    for key, num_dims in arrays:
        room += SEGMENT.itemsize + NAME.itemsize + len(key.encode()) + 8 * num_dims
    return room + _LABELS_ROOM * len(header.data_columns())


class _Name(NamedTuple):
    key: str
    dtype: int
    shape: tuple[int, ...]
    segment: int


class ContainerWriter:
    """Names are numbered as they are added. `finish` sorts them, and renumbers the header's columns to match.

    Segments go from `start` on. In a new file, the room between the preamble and `start` is for the header.

    A block table follows its segment, and pushes the next one to the next multiple of its alignment. Later tables
    fill that gap, which matters where there are thousands of small arrays.
    """

    def __init__(self, output: Output, storage: Storage, start: int, threads: int | None = None) -> None:
        self.output = output
        self.storage = storage
        self.end = start
        self._start = start
        self._threads = threads
        self._gap = range(0)  # the bytes after the latest table that no segment can use
        self._segments: list[Segment] = []
        self._names: list[_Name] = []

    def add_name(self, key: str, dtype: int, shape: tuple[int, ...], segment: int) -> int:
        if len(key.encode()) > MAX_KEY_SIZE:
            raise UsageError(f"the name {key[:60]!r}... is too long: an array's key has at most {MAX_KEY_SIZE} bytes")
        if len(shape) > MAX_DIMS:
            raise UsageError(f"{key!r} has {len(shape)} dimensions, above the limit of {MAX_DIMS}")
        self._names.append(_Name(key, dtype, shape, segment))
        return len(self._names) - 1

    def add_array(
        self,
        key: str,
        dtype: DType,
        shape: tuple[int, ...],
        chunks: Iterable[Array],
        rising: bool = False,
        is_ragged: bool = False,
    ) -> int:
        """Writes an array that comes in chunks of any size. `rising` says that its items mostly ascend."""
        size = math.prod(shape) * dtype.itemsize
        alignment = self.storage.alignment(key, dtype.itemsize)
        level = self.storage.level(key)
        if not level:
            self.skip_padding(key, alignment, size)
        segment = self.add_segment(chunks, size, alignment, level, dtype.itemsize, rising, is_ragged)
        return self.add_name(key, dtypes.CODES[dtype.name], shape, segment)

    def add_segment(
        self,
        chunks: Iterable[Array],
        size: int,
        alignment: int,
        level: int,
        width: int,
        rising: bool = False,
        is_ragged: bool = False,
    ) -> int:
        """Writes bytes that come in chunks, raw if `level` is 0. `width` is the size of an item."""
        if not size:
            return NONE
        offset = round_up(self.end, alignment)
        plain = _exactly(map(as_bytes, chunks), size)
        if level:
            codec = codecs.compressing_codec(width, rising)
            code = codec.code
            block_size = codecs.COMPRESSED_BLOCK
            entries = self._write_compressed(offset, plain, partial(codec.encode, width=width, level=level))
        else:
            code = codecs.RAW.code
            block_size = codecs.raw_block_size(size, is_ragged)
            entries = self._write_raw(offset, plain, block_size)
        table = np.fromiter(entries, BLOCK_ENTRY)
        segment = Segment(
            offset=0,
            size=int(table["end"][-1]),
            plain_size=size,
            table_offset=0,
            checksum=checksum(table.tobytes()),
            alignment=alignment,
            block_size=block_size,
            codec=code,
            width=width,
        )
        segment = self.place(segment)
        self.output.write(segment.table_offset, table.tobytes())
        return self.keep(segment)

    def skip_padding(self, key: str, alignment: int, size: int) -> None:
        """Goes to where the raw array of a key is best put."""
        if size:
            self.end = round_up(self.end, placement(key, alignment, size))

    def place(self, segment: Segment) -> Segment:
        """Sets aside room for a segment and its block table, and returns it with their offsets."""
        offset = round_up(self.end, segment.alignment)
        self.end = offset + round_up(segment.size, segment.alignment)
        table_offset = self._place_table(BLOCK_ENTRY.itemsize * segment.num_blocks)
        return segment._replace(offset=offset, table_offset=table_offset)

    def _place_table(self, size: int) -> int:
        is_near = self.end - self._gap.start <= _NEAR_BYTES
        if is_near and size <= len(self._gap):
            offset = self._gap.start
            self._gap = self._gap[size:]
            return offset
        offset = round_up(self.end, 8)
        self.end = offset + size
        self._gap = range(self.end, round_up(self.end, self.storage.segment_alignment))
        return offset

    def keep(self, segment: Segment) -> int:
        """Lists a segment that has its place in the file."""
        self._segments.append(segment)
        return len(self._segments) - 1

    def _write_raw(self, offset: int, chunks: Iterable[Array], block_size: int) -> Iterator[tuple[int, int]]:
        """Yields the end and the checksum of each block."""
        done = 0
        hasher = xxhash.xxh3_64()
        for chunk in chunks:
            self.output.write(offset + done, chunk.data)
            while len(chunk):
                part = chunk[: block_size - done % block_size]
                hasher.update(part.data)
                done += len(part)
                chunk = chunk[len(part) :]
                if done % block_size == 0:
                    yield done, hasher.intdigest()
                    hasher.reset()
        if done % block_size:
            yield done, hasher.intdigest()

    def _write_compressed(
        self, offset: int, chunks: Iterable[Array], encode: Callable[[Array], list[bytes]]
    ) -> Iterator[tuple[int, int]]:
        """Yields the end and the checksum of each block."""
        done = 0
        for blocks in thread_map(encode, _regrouped(chunks, _TASK_BYTES), self._threads):
            self.output.write(offset + done, b"".join(blocks))
            for block in blocks:
                done += len(block)
                yield done, checksum(block)

    def finish(self, header: Header, previous: Container | None = None) -> Slot:
        """Completes a header with the names and segments, and commits it. An update gives the file as it was."""
        self._fill(header)
        return commit(self.output, encode_header(header), range(self._start, self.end), previous)

    def _fill(self, header: Header) -> None:
        order = sorted(range(len(self._names)), key=lambda number: self._names[number].key)
        names = [self._names[number] for number in order]
        for pattern in self.storage.unmatched([name.key for name in names]):
            _log.warning("the pattern %r matches no array; `gformat inspect --segments` lists their keys", pattern)
        header.segment_alignment = self.storage.segment_alignment
        header.names = _name_table(names)
        header.keys = np.frombuffer("".join(name.key for name in names).encode(), np.uint8)
        header.dims = np.array([dim for name in names for dim in name.shape], "<u8")
        header.segments = _segment_table(self._segments)
        header.renumber_names(np.argsort(order))


def _name_table(names: Sequence[_Name]) -> Array:
    key_sizes = np.array([len(name.key.encode()) for name in names], np.int64)
    num_dims = np.array([len(name.shape) for name in names], np.int64)
    table = np.zeros(len(names), NAME)
    table["key_size"] = key_sizes
    table["key_offset"] = key_sizes.cumsum() - key_sizes
    table["num_dims"] = num_dims
    table["dim_offset"] = num_dims.cumsum() - num_dims
    table["dtype"] = [name.dtype for name in names]
    table["segment"] = [name.segment for name in names]
    return table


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
    group = np.empty(size, np.uint8)
    filled = 0
    for chunk in chunks:
        while len(chunk):
            count = min(len(chunk), size - filled)
            group[filled : filled + count] = chunk[:count]
            filled += count
            chunk = chunk[count:]
            if filled == size:
                yield group
                group = np.empty(size, np.uint8)
                filled = 0
    if filled:
        yield group[:filled]
