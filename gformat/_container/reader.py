"""An open file: its checked header, and the blocks of its segments."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gformat._container import codecs, preamble
from gformat._container.block_cache import BlockCache
from gformat._container.faults import BrokenRuleError, any_true, broken
from gformat._container.header_decoding import decode_header
from gformat._container.name_structure import check_names
from gformat._container.preamble import Slot, checksum
from gformat._container.segment_structure import check_segments
from gformat._files.sources import ByteSource, LocalSource, open_source
from gformat._files.urls import is_url, without_secrets
from gformat._runtime.allocation import empty_in_huge_pages, without_collecting
from gformat._runtime.arguments import as_path
from gformat._runtime.arrays import Array
from gformat._runtime.messages import invalid_file
from gformat.errors import FileError, FormatError, UsageError

BLOCK_ENTRY = np.dtype([("end", "<u8"), ("checksum", "<u8")])


class Segment(NamedTuple):
    offset: int
    size: int
    plain_size: int
    table_offset: int
    checksum: int
    alignment: int
    block_size: int
    codec: int
    width: int

    @property
    def num_blocks(self) -> int:
        return -(-self.plain_size // self.block_size)


def suits_segment(table: Array, segment: Segment) -> bool:
    """Whether the ends in a block table keep rule C2."""
    ends = table["end"]
    if int(ends[-1]) != segment.size:
        return False
    if segment.codec == codecs.RAW.code:
        step = segment.block_size
        return not any_true(ends[:-1] != np.arange(step, len(ends) * step, step, dtype=np.uint64))
    starts = np.concatenate([np.zeros(1, np.uint64), ends[:-1]])
    return not ((ends <= starts) | (ends - starts > 2 * segment.block_size + 64)).any()


def _damaged_block(size: int, offset: int) -> BrokenRuleError:
    return broken("C3", f"the block of {size} bytes is damaged: its checksum is wrong", offset)


class Container:
    """One generation of a file: the current one, or that of `slot`. `location` is a path, a URL or an open source.

    Compressed and remote blocks are verified whenever they are decoded. With `verify`, raw ones of a local file are
    verified once each, by whoever reads them first.
    """

    def __init__(
        self,
        location: Any,
        access: str = "mmap",
        storage_options: dict[str, Any] | None = None,
        slot: Slot | None = None,
        cache: BlockCache | None = None,
        verify: bool = True,
    ) -> None:
        self._source: ByteSource | None = open_source(location, access, storage_options)
        self.location = self._source.location
        if isinstance(location, LocalSource):
            location = location.location
        self.name = as_path(location)
        if is_url(location):
            self.name = without_secrets(location)
        self.cache = cache or BlockCache()
        self.verifies = verify
        self.verified: dict[int, bytearray] = {}  # by the offset of a segment: for each block, 1 once it was
        self._stamp: Hashable = None
        if isinstance(self._source, LocalSource):
            self._stamp = self._source.opening_stamp()
        with self.reporting():
            self.preamble = self.source.read(0, min(preamble.SIZE, self.source.size)).tobytes()
            self.slot = slot or preamble.current_slot(self.preamble)
            if self.slot.length > self.source.size and not self.source.remote:
                self._source = open_source(location, access)  # an update may have committed since the size was taken
            try:
                self.header_bytes = self._read_header()
            except BrokenRuleError:
                if slot is None:
                    raise
                raise FileError(f"{self.name} was replaced after this graph was opened; open it again") from None
            with without_collecting():
                self.header = decode_header(self.header_bytes)
            check_segments(self.header, self.slot)
            check_names(self.header)

    def _read_header(self) -> memoryview:
        slot = self.slot
        preamble.check_slot(slot, self.source.size)
        if isinstance(self.source, LocalSource):
            stored = self.source.read_into(empty_in_huge_pages(slot.header_size), slot.header_offset)
        else:
            stored = self.source.read(slot.header_offset, slot.header_size)
        data = stored.data.toreadonly()
        if checksum(data) != slot.header_checksum:
            raise broken("H1", "the header is damaged: its checksum is wrong", slot.header_offset)
        return data

    @property
    def source(self) -> ByteSource:
        if self._source is None:
            raise UsageError(f"{self.name} is closed")
        return self._source

    def close(self) -> None:
        if self._source is not None:
            self._source.close()
            self._source = None
            self.cache.reset()

    @contextlib.contextmanager
    def reporting(self, **where: Any) -> Iterator[None]:
        """Turns a broken rule into a FormatError that names this file and `where`."""
        try:
            yield
        except BrokenRuleError as error:
            raise invalid_file(self.name, *(replace(fault, **where) for fault in error.faults)) from None

    def segment(self, number: int) -> Segment:
        return Segment(*self.header.segments[number].item())

    def block_table(self, segment: Segment) -> Array:
        """The checked table of a segment's blocks (rules C1 and C2)."""
        return self.cache.get((self.location, segment.table_offset), lambda: self._load_table(segment))

    def _load_table(self, segment: Segment) -> Array:
        data = self.read(segment.table_offset, 16 * segment.num_blocks)
        if checksum(data.data) != segment.checksum:
            self._check_unchanged()
            raise broken("C1", "the block table is damaged: its checksum is wrong", segment.table_offset)
        table = data.view(BLOCK_ENTRY)
        if not suits_segment(table, segment):
            raise broken("C2", "the block table has ends that do not suit its segment", segment.table_offset)
        return table

    def stored_blocks(self, segment: Segment, first: int, stop: int) -> Iterator[tuple[int, memoryview]]:
        """The offset and stored bytes of some consecutive blocks, from one read, each checked (rule C3)."""
        table = self.block_table(segment)
        base = 0
        if first:
            base = int(table["end"][first - 1])
        start = base
        data = self.read(segment.offset + base, int(table["end"][stop - 1]) - base).data
        for end, expected in table[first:stop].tolist():
            block = data[start - base : end - base]
            if checksum(block) != expected and self.source.remote:  # it may have been spoilt on the way
                self._check_unchanged()
                block = self.source.read(segment.offset + start, end - start).data
            if checksum(block) != expected:
                raise _damaged_block(end - start, segment.offset + start)
            yield segment.offset + start, block
            start = end

    def is_verified(self, segment: Segment, first: int, stop: int) -> bool:
        """Whether some blocks of a raw segment need no more verifying."""
        if not self.verifies:
            return True
        flags = self.verified.get(segment.offset)
        return flags is not None and flags.find(0, first, stop) < 0

    def verify_blocks(self, segment: Segment, numbers: Sequence[int], blocks: Iterable[bytes | memoryview]) -> None:
        """Checks the bytes of some blocks of a raw segment, which count as verified from now on."""
        expected = self.block_table(segment)["checksum"][numbers].tolist()
        flags = self.verified.get(segment.offset)
        if flags is None:
            flags = self.verified.setdefault(segment.offset, bytearray(segment.num_blocks))  # another thread may win
        for number, wanted, block in zip(numbers, expected, blocks):
            if checksum(block) != wanted:
                self.check_not_overwritten()
                raise _damaged_block(len(block), segment.offset + number * segment.block_size)
            flags[number] = 1

    def verify_run(self, segment: Segment, first: int, data: Array) -> None:
        """Like `verify_blocks`, for the bytes of consecutive blocks."""
        size = segment.block_size
        view = data.data
        blocks = [view[start : start + size] for start in range(0, len(data), size)]
        self.verify_blocks(segment, range(first, first + len(blocks)), blocks)

    def decode_blocks(self, segment: Segment, first: int, out: Array, compiled: bool = False) -> Array:
        """Fills `out` with the plain bytes of whole blocks, from block `first` on."""
        size = segment.block_size
        for i, (offset, block) in enumerate(self.stored_blocks(segment, first, first + -(-len(out) // size))):
            target = out[i * size : (i + 1) * size]
            try:
                codecs.CODECS[segment.codec].decode(block, segment.width, target, compiled)
            except BrokenRuleError as error:
                raise BrokenRuleError(replace(error.faults[0], offset=offset)) from None
        return out

    def read(self, offset: int, size: int) -> Array:
        """Some bytes, without their checksums. Raises if the file has been overwritten since it was opened."""
        try:
            data = self.source.read(offset, size)
        except FileError as error:
            if error.errno == errno.ERANGE:  # the object may have been replaced by a shorter one
                self._check_unchanged()
            raise
        self.check_not_overwritten()
        return data

    def check_not_overwritten(self) -> None:
        """An update only appends. Once another file is written over this one, the header is gone."""
        stamp = self.source.stamp()
        if stamp == self._stamp:
            return
        header = self.source.read(self.slot.header_offset, self.slot.header_size)
        if checksum(header.data) != self.slot.header_checksum:
            raise FileError(f"{self.name} changed after this graph was opened; open it again")
        self._stamp = stamp

    def _check_unchanged(self) -> None:
        """Tells an object that was replaced on its server from one that is damaged."""
        if self.source.remote and self.source.read(0, preamble.SIZE).tobytes() != self.preamble:
            raise FileError(f"{self.name} changed on the server while it was being read; start again")

    def unknown(self, what: str) -> FormatError:
        return FormatError(f"{self.name}: {what}, which this release does not know; upgrade gformat")
