"""One named array of a file, read whole, by range or by row, whatever its codec and byte source."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gformat._container import codecs, dtypes
from gformat._container.faults import BrokenRuleError
from gformat._container.header import NONE
from gformat._container.reader import Container, Segment
from gformat._files.sources import LocalSource
from gformat._runtime.arrays import Array, as_bytes, ceil_div, expand_ranges, groups, read_only
from gformat._runtime.threads import thread_each, thread_map
from gformat.errors import GFormatError

WINDOW = 1 << 18  # the rows that a streaming pass holds at a time
WINDOW_BYTES = 1 << 22  # and their bytes, at most
_VERIFIED_AT_ONCE = 1 << 20  # bytes, which are still in the processor's cache when they are hashed
_COMPILE_FROM = 1 << 25  # plain bytes of an array for which loading Numba pays


class StoredArray:
    """Rows run along the first axis. Callers check their row numbers.

    Every read verifies the blocks that it touches, but for `view`.
    """

    def __init__(self, container: Container, name: int, partition: int | None = None) -> None:
        header = container.header
        entry = header.entry(name)
        self.container = container
        self.name = name
        self.partition = partition
        if entry.dtype >= len(dtypes.NAMES):
            raise container.unknown(f"the array {self.key!r} has the dtype {entry.dtype}")
        self.dtype = dtypes.dtype_named(dtypes.NAMES[entry.dtype])
        self.shape = header.shape(name)
        self.row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.segment: Segment | None = None
        if entry.segment != NONE:
            self.segment = container.segment(entry.segment)
        if self.segment and self.segment.codec >= len(codecs.CODECS):
            raise container.unknown(f"the array {self.key!r} has the codec {self.segment.codec}")

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def key(self) -> str:
        return self.container.header.key(self.name)

    @property
    def raw(self) -> bool:
        """Whether the items lie as they are in a local file."""
        return self.segment is None or (self.segment.codec == codecs.RAW.code and not self.container.source.remote)

    @property
    def mapped(self) -> bool:
        return self.raw and self.container.source.map is not None

    @property
    def num_bytes(self) -> int:
        return len(self) * self.row_bytes

    @property
    def read_unit(self) -> int:
        """The bytes that are worth reading together: a block, where it must be read whole to be decoded or checked."""
        if self.segment is None or self.raw:
            return codecs.COMPRESSED_BLOCK  # a raw segment's blocks are large, and only its checksums need them
        return self.segment.block_size

    def verify(self, start: int = 0, stop: int | None = None, threads: int | None = None) -> None:
        """Verifies the blocks that some bytes of a raw local array lie in, or all. Other arrays are as they decode."""
        segment = self.segment
        if segment is None or not self.raw:
            return
        if stop is None:
            stop = segment.size
        first = start // segment.block_size
        end = ceil_div(stop, segment.block_size)
        if start >= stop or self.container.is_verified(segment, first, end):
            return
        step = _VERIFIED_AT_ONCE // segment.block_size
        if end - first <= step:
            self._read_blocks(segment, first, end)
            return

        def verify_window(block: int) -> None:
            if not self.container.is_verified(segment, block, min(block + step, end)):
                self._read_blocks(segment, block, min(block + step, end))

        thread_each(verify_window, range(first, end, step), threads)

    def verify_ranges(self, starts: Array, stops: Array) -> None:
        """Like `verify`, for many ranges of rows, none of them empty."""
        segment = self.segment
        if segment is None or not self.raw or self.container.is_verified(segment, 0, segment.num_blocks):
            return
        firsts = starts * self.row_bytes // segment.block_size
        counts = (stops * self.row_bytes - 1) // segment.block_size - firsts + 1
        is_wanted = np.zeros(segment.num_blocks, bool)
        is_wanted[expand_ranges(firsts, counts)] = True
        if segment.offset in self.container.verified:
            is_wanted &= ~np.frombuffer(self.container.verified[segment.offset], bool)
        numbers = np.flatnonzero(is_wanted)
        if not len(numbers):
            return
        offsets = numbers * segment.block_size
        blocks = self._read_each(offsets, np.minimum(segment.size - offsets, segment.block_size))
        with self.reporting():
            self.container.verify_blocks(segment, numbers.tolist(), blocks)

    def _read_each(self, starts: Array, sizes: Array) -> Iterator[bytes]:
        """Ranges of a raw array's bytes. Through the map, each would add 64 KiB to the memory of the process."""
        source = self.container.source
        assert self.segment is not None and isinstance(source, LocalSource)
        return source.read_each((self.segment.offset + starts).tolist(), sizes.tolist())

    def _read_blocks(self, segment: Segment, first: int, stop: int) -> Array:
        """Some blocks of a raw segment, verified."""
        start = first * segment.block_size
        data = self.container.read(segment.offset + start, min(stop * segment.block_size, segment.size) - start)
        with self.reporting():
            self.container.verify_run(segment, first, data)
        return data

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a broken rule into a FormatError that names this array."""
        try:
            yield
        except BrokenRuleError:
            with self.container.reporting(array=self.key, partition=self.partition):
                raise

    def whole(self, threads: int | None = None) -> Array:
        """Read-only: a view of the map where there is one."""
        if self.mapped:
            self.verify(threads=threads)
        return self.view(threads)

    def view(self, threads: int | None = None) -> Array:
        """Like `whole`, but a view of the map is not verified, and so costs nothing until it is used."""
        mapped = self.container.source.map
        if self.segment is None:
            data = np.empty(0, np.uint8)
        elif self.raw and mapped is not None:
            data = mapped[self.segment.offset : self.segment.offset + self.segment.size]
        else:
            data = self.read_bytes(0, self.segment.plain_size, threads)
        return read_only(data).view(self.dtype).reshape(self.shape)

    def writable(self, verify: bool = True) -> Array:
        """An array that can be changed without changing the file or any other array, and uncopied if it is mapped."""
        source = self.container.source
        if not (self.segment and self.mapped and isinstance(source, LocalSource)):
            return self.whole().copy()
        if verify:
            self.verify()
        return source.private_view(self.segment.offset, self.segment.size).view(self.dtype).reshape(self.shape)

    def rows(self, start: int, stop: int) -> Array:
        """Read-only: a view of the map where there is one."""
        if self.mapped:
            self.verify(start * self.row_bytes, stop * self.row_bytes)
            return self.view()[start:stop]
        return read_only(self.read(start, stop))

    def read(self, start: int, stop: int) -> Array:
        """Some rows, read without the map."""
        data = self.read_bytes(start * self.row_bytes, stop * self.row_bytes)
        return data.view(self.dtype).reshape(stop - start, *self.shape[1:])

    def windows(self, overlap: int = 0) -> Iterator[tuple[int, Array]]:
        """Piece by piece, each with its first row. A piece also has the first `overlap` rows of the next."""
        if not self.row_bytes:
            return
        step = max(1, min(WINDOW, WINDOW_BYTES // self.row_bytes))
        for start in range(0, len(self) - overlap, step):
            yield start, self.read(start, min(start + step + overlap, len(self)))

    def read_bytes(self, start: int, stop: int, threads: int | None = 1) -> Array:
        segment = self.segment
        if segment is None or start >= stop:
            return np.empty(0, np.uint8)
        size = segment.block_size
        first = start // size
        last = (stop - 1) // size
        if self.raw and self.container.is_verified(segment, first, last + 1):
            return self.container.read(segment.offset + start, stop - start)
        if self.raw:
            data = self._read_blocks(segment, first, last + 1)
            if 2 * (stop - start) < len(data):  # a view would keep all of the blocks alive
                return data[start - first * size : stop - first * size].copy()
        elif last - first < 2:
            data = np.concatenate([self._block(number) for number in range(first, last + 1)])
        else:
            with self.reporting():
                self.container.block_table(segment)  # bounds the plain size by the file's, before allocating
                data = np.empty(min((last + 1) * size, segment.plain_size) - first * size, np.uint8)
                compiled = segment.plain_size >= _COMPILE_FROM or len(data) >= _COMPILE_FROM // 8 + 2 * size

                def decode(skipped: int) -> None:
                    window = data[skipped : skipped + WINDOW_BYTES]
                    self.container.decode_blocks(segment, first + skipped // size, window, compiled)

                list(thread_map(decode, range(0, len(data), WINDOW_BYTES), threads))
        return data[start - first * size : stop - first * size]

    def read_units(self, start: int, stop: int) -> tuple[Array, int]:
        """The plain bytes of whole `read_unit`s, past the cache of blocks, and the count of their stored bytes."""
        segment = self.segment
        assert segment is not None
        if self.raw:
            return self.container.read(segment.offset + start, stop - start), stop - start
        first = start // segment.block_size
        last = (stop - 1) // segment.block_size
        with self.reporting():
            ends = self.container.block_table(segment)["end"]
            data = self.container.decode_blocks(segment, first, np.empty(stop - start, np.uint8), compiled=True)
        stored_size = int(ends[last])
        if first:
            stored_size -= int(ends[first - 1])
        return data, stored_size

    def _block(self, number: int) -> Array:
        segment = self.segment
        assert segment is not None

        def load() -> Array:
            out = np.empty(min(segment.block_size, segment.plain_size - number * segment.block_size), np.uint8)
            with self.reporting():
                return self.container.decode_blocks(segment, number, out)

        return self.container.cache.get((self.container.location, segment.offset, number), load)

    def take(self, rows: Array) -> Array:
        """A copy of the rows at some positions, which reads or decodes only the blocks that they lie in."""
        if self.segment is None or self.mapped:
            self.verify_ranges(rows, rows + 1)
            return self.view().take(rows, axis=0)
        out = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for _, positions in groups(rows * self.row_bytes // self.read_unit):
            wanted = rows[positions]
            first = int(wanted.min())
            out[positions] = self.read(first, int(wanted.max()) + 1).take(wanted - first, axis=0)
        return out

    def read_runs(self, starts: Array, stops: Array) -> list[Any]:
        """The bytes of some runs of rows, none of them empty."""
        if self.segment is None or not self.raw or not isinstance(self.container.source, LocalSource):
            return [as_bytes(self.read(start, stop)).data for start, stop in zip(starts.tolist(), stops.tolist())]
        self.verify_ranges(starts, stops)
        runs = list(self._read_each(starts * self.row_bytes, (stops - starts) * self.row_bytes))
        self.container.check_not_overwritten()
        return runs

    def warm(self) -> None:
        """Has the system read it into its page cache. Closing the file ends this quietly."""
        with contextlib.suppress(GFormatError):
            source = self.container.source
            if self.segment is not None and isinstance(source, LocalSource):
                source.warm(self.segment.offset, self.segment.size)

    def use_huge_pages(self) -> None:
        """Has the system map it in huge pages, where it can. Closing the file ends this quietly."""
        with contextlib.suppress(GFormatError):
            source = self.container.source
            if self.segment is not None and isinstance(source, LocalSource):
                source.use_huge_pages(self.segment.offset, self.segment.size)

    def advise(self, advice: str) -> None:
        if self.segment:
            self.container.source.advise(advice, self.segment.offset, self.segment.size)
