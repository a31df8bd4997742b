"""Where a file's bytes come from: a memory map, plain reads, or (in `remote`) a URL."""

from __future__ import annotations

import contextlib
import errno
import mmap
import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from gformat._files.descriptors import BINARY, HAS_PREAD, read_at
from gformat._files.maps import advise_map, collapse_pages, is_resident, map_file
from gformat._files.urls import is_url
from gformat._runtime.allocation import HUGE_PAGE
from gformat._runtime.arguments import as_path, one_of
from gformat._runtime.arrays import Array, ceil_div
from gformat._runtime.messages import file_errors
from gformat.errors import FileError

ACCESS_MODES = ("auto", "mmap", "read", "direct")
_MAPPING_MODES = ("auto", "mmap")
_ADVICE = {"normal": "NORMAL", "random": "RANDOM", "sequential": "SEQUENTIAL", "prefetch": "WILLNEED"}
_READAHEAD = 1 << 17  # Linux cuts a longer request for prefetching down to the device's readahead size
_WARM_BYTES = 1 << 24
DIRECT = getattr(os, "O_DIRECT", 0)
_SECTORS = (512, 4096)
_NO_WAITING = getattr(os, "O_NONBLOCK", 0)  # without it, opening a pipe would wait for its writer


class ByteSource(Protocol):
    location: str  # an absolute path, or a URL
    size: int
    remote: bool
    map: Array | None  # all the bytes, where they can be viewed in place

    def read(self, offset: int, size: int) -> Array:
        """A copy of exactly those bytes, as uint8."""

    def stamp(self) -> Hashable:
        """Something that changes when the file is written to, where that can be told at no cost."""

    def advise(self, advice: str, offset: int, size: int) -> None:
        """Tells the system how the bytes will be used. It never changes a result."""

    def close(self) -> None: ...


def open_source(location: Any, access: str = "mmap", storage_options: dict[str, Any] | None = None) -> ByteSource:
    one_of("access", access, ACCESS_MODES)
    if isinstance(location, LocalSource):
        return location.again(access)
    if is_url(location):
        from gformat._files.remote import RemoteSource

        return RemoteSource(location, storage_options or {})
    return LocalSource(as_path(location), mapped=access in _MAPPING_MODES)


def direct_buffer(size: int) -> Array:
    """Memory that starts at a page. It is a shared map: a fork during a direct read can spoil private memory."""
    return np.frombuffer(mmap.mmap(-1, size), np.uint8)


class Descriptor:
    """Closed when its last user lets go, so that no thread reads from a number that another has closed."""

    def __init__(self, path: str, flags: int = 0) -> None:
        self.is_direct = bool(flags & DIRECT)
        self.sector = 1  # the offset and size of each read must be multiples of this
        self.number = -1
        self._close = os.close
        self.number = os.open(path, os.O_RDONLY | _NO_WAITING | BINARY | flags)

    def __del__(self) -> None:
        if self.number >= 0:
            self._close(self.number)


class LocalSource:
    """A local file. `read` never goes through the map, so what it streams does not count as the process's memory."""

    remote = False

    def __init__(self, path: str, mapped: bool, held: Descriptor | None = None) -> None:
        """`held` is a descriptor of the file, where the path may by now name another."""
        self.location = os.path.abspath(path)
        self.map: Array | None = None
        with file_errors("open", path):
            held = held or Descriptor(path)
            self._status = os.fstat(held.number)
            if not stat.S_ISREG(self._status.st_mode):
                raise OSError(errno.EINVAL, "it is a folder, pipe or device, not a file")
        self._held: Descriptor | None = held
        self._direct: Descriptor | None = None
        self.size = self._status.st_size
        if mapped and self.size:
            try:
                self.map = map_file(held.number, 0, self.size)
            except OSError as error:
                raise FileError(error.errno, f"cannot map {path}: {error.strerror}; try access='read'") from error

    def again(self, access: str) -> LocalSource:
        """A source of its own for the same file, even if that has been replaced or removed."""
        with file_errors("open", self.location):
            return LocalSource(self.location, access in _MAPPING_MODES, self._held or self._open_again())

    def require_its_name(self) -> None:
        """Raises unless another process would find this file by its path."""
        with file_errors("open", self.location):
            self._open_again()

    def release_descriptor(self) -> None:
        """From now on, each read opens the file by its path."""
        self._held = None

    @contextlib.contextmanager
    def descriptor(self, action: str = "read") -> Iterator[int]:
        """A descriptor of the file. Errors of the system inside the block are reported as those of `action`."""
        with file_errors(action, self.location):
            held = self._held or self._open_again()
            yield held.number

    def scattered_descriptor(self, direct: bool) -> Descriptor:
        """A descriptor for many small reads. It is direct if asked to be, unless that cannot be had."""
        descriptor = None
        if direct:
            descriptor = self._direct or self._open_direct()
        if descriptor is None:
            with file_errors("read", self.location):
                return self._held or self._open_again()
        if self._held:
            self._direct = descriptor
        return descriptor

    def _open_direct(self) -> Descriptor | None:
        """None where the system or the file system refuses, or where the path now names another file."""
        if not DIRECT:
            return None
        try:
            descriptor = self._open_again(DIRECT)
        except OSError:
            return None
        page = direct_buffer(max(_SECTORS)).data
        for sector in _SECTORS:
            with contextlib.suppress(OSError):
                read_at(descriptor.number, page[:sector], sector)
                descriptor.sector = sector
                return descriptor
        return None

    def _open_again(self, flags: int = 0) -> Descriptor:
        descriptor = Descriptor(self.location, flags)
        if not os.path.samestat(os.fstat(descriptor.number), self._status):
            raise FileError(f"{self.location} was replaced after this graph was opened; open it again")
        return descriptor

    def read(self, offset: int, size: int) -> Array:
        return self.read_into(np.empty(size, np.uint8), offset)

    def read_past_cache(self, offset: int, size: int, buffer: Array) -> Array:
        """Reads through a `direct_buffer`, and leaves the page cache as it is, where the file system allows that."""
        descriptor = self.scattered_descriptor(direct=True)
        skipped = offset % descriptor.sector
        buffer = buffer[: ceil_div(skipped + size, descriptor.sector) * descriptor.sector]
        with contextlib.suppress(OSError):
            if read_at(descriptor.number, buffer.data, offset - skipped) >= skipped + size:
                return buffer[skipped : skipped + size]
        return self.read(offset, size)  # which says what is wrong, if anything is

    def read_each(self, offsets: Iterable[int], sizes: Iterable[int]) -> Iterator[bytes]:
        """Many small reads, without the cost of a `read` for each."""
        with self.descriptor() as descriptor:
            for offset, size in zip(offsets, sizes):
                data = os.pread(descriptor, size, offset) if HAS_PREAD else b""
                yield data if len(data) == size else self.read(offset, size).tobytes()

    def read_into(self, out: Array, offset: int) -> Array:
        size = len(out)
        done = 0
        with self.descriptor() as descriptor:
            while done < size:
                count = read_at(descriptor, out[done:].data, offset + done)
                if not count:
                    raise FileError(f"{self.location} ends before byte {offset + size}: it was cut off while open")
                done += count
        return out

    def stamp(self) -> Hashable:
        with self.descriptor() as descriptor:
            status = os.fstat(descriptor)
        return status.st_mtime_ns, status.st_size

    def opening_stamp(self) -> Hashable:
        """What `stamp` gave when the file was opened."""
        return self._status.st_mtime_ns, self._status.st_size

    def private_view(self, offset: int, size: int) -> Array:
        """Those bytes in a copy-on-write map of their own: writable, and shared with the file until written."""
        with self.descriptor("map") as descriptor:
            return map_file(descriptor, offset, size, writable=True)

    def advise(self, advice: str, offset: int, size: int) -> None:
        name = _ADVICE[one_of("advice", advice, tuple(_ADVICE))]
        first = offset - offset % mmap.PAGESIZE
        end = min(offset + size, self.size)
        if self.map is not None and advice != "prefetch":
            advise_map(self.map[first:end], name)
            return
        step = max(end - first, 1)
        if advice == "prefetch":
            step = _READAHEAD
        # The platform or the file system may take no advice.
        with contextlib.suppress(AttributeError, OSError), self.descriptor() as descriptor:
            for start in range(first, end, step):
                os.posix_fadvise(descriptor, start, min(step, end - start), getattr(os, f"POSIX_FADV_{name}"))

    def warm(self, offset: int, size: int) -> None:
        """Prefetches a range, until the file is closed.

        It does not ask what is cached already: for a file that another user owns, Linux answers that all of it is.
        """
        for start in range(offset, offset + size, _WARM_BYTES):
            if self.map is None:
                return
            self.advise("prefetch", start, min(_WARM_BYTES, offset + size - start))

    def use_huge_pages(self, offset: int, size: int) -> None:
        """For what is in the page cache of a range, until the file is closed. It reads nothing from the disk."""
        for start in range(offset - offset % HUGE_PAGE, offset + size, HUGE_PAGE):
            mapped = self.map
            if mapped is None:
                return
            page = mapped[start : start + HUGE_PAGE]
            if is_resident(page):
                collapse_pages(page)

    def close(self) -> None:
        self.map = None  # arrays keep the map alive, and the last of them unmaps it
        self._held = None
        self._direct = None


class MemorySource:
    """Bytes that are in memory already."""

    remote = False

    def __init__(self, name: str, data: Array) -> None:
        self.location = name
        self.size = len(data)
        self.map: Array | None = data

    def read(self, offset: int, size: int) -> Array:
        assert self.map is not None
        return self.map[offset : offset + size].copy()

    def stamp(self) -> Hashable:
        return None

    def advise(self, advice: str, offset: int, size: int) -> None:
        one_of("advice", advice, tuple(_ADVICE))

    def close(self) -> None:
        self.map = None
