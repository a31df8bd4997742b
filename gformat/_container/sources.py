"""Where a file's bytes come from: a memory map, plain reads, or (in `remote`) a URL."""

from __future__ import annotations

import contextlib
import errno
import mmap
import os
import stat
import sys
import threading
from typing import Any, Protocol

import numpy as np

from gformat._arguments import as_path, one_of
from gformat._arrays import Array
from gformat._container.urls import is_url as is_url
from gformat._messages import file_errors
from gformat.errors import FileError

ACCESS_MODES = ("mmap", "read")
_ADVICE = {"normal": "NORMAL", "random": "RANDOM", "sequential": "SEQUENTIAL", "prefetch": "WILLNEED"}
_READAHEAD = 1 << 17  # Linux cuts a longer request for prefetching down to the device's readahead size


class ByteSource(Protocol):
    location: str  # an absolute path, or a URL
    size: int
    remote: bool
    map: mmap.mmap | None  # all the bytes, where they can be viewed in place

    def read(self, offset: int, size: int) -> Array:
        """A copy of exactly those bytes, as uint8."""

    def advise(self, advice: str, offset: int, size: int) -> None:
        """Tells the system how the bytes will be used. It never changes a result."""

    def close(self) -> None: ...


def open_source(location: Any, access: str = "mmap", storage_options: dict[str, Any] | None = None) -> ByteSource:
    one_of("access", access, ACCESS_MODES)
    if is_url(location):
        from gformat._container.remote import RemoteSource

        return RemoteSource(location, storage_options or {})
    return LocalSource(as_path(location), mapped=access == "mmap")


class LocalSource:
    """A local file. `read` never goes through the map, so what it streams does not count as the process's memory."""

    remote = False
    _descriptor = -1

    def __init__(self, path: str, mapped: bool) -> None:
        self.location = os.path.abspath(path)
        self.map: mmap.mmap | None = None
        self._lock = threading.Lock()
        with file_errors("open", path):
            # Without O_NONBLOCK, opening a pipe would wait for its writer.
            self._descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
            status = os.fstat(self._descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "it is a folder, pipe or device, not a file")
        self.size = status.st_size
        if mapped and self.size:
            try:
                self.map = mmap.mmap(self._descriptor, self.size, access=mmap.ACCESS_READ)
            except OSError as error:
                raise FileError(error.errno, f"cannot map {path}: {error.strerror}; try access='read'") from error

    def read(self, offset: int, size: int) -> Array:
        out = np.empty(size, np.uint8)
        done = 0
        with file_errors("read", self.location):
            while done < size:
                count = self._read_into(out[done:].data, offset + done)
                if not count:
                    raise FileError(f"{self.location} ends before byte {offset + size}: it was cut off while open")
                done += count
        return out

    def _read_into(self, out: memoryview, offset: int) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self._descriptor, [out], offset)
        with self._lock, open(self._descriptor, "rb", buffering=0, closefd=False) as file:
            file.seek(offset)
            return file.readinto(out)

    def private_view(self, offset: int, size: int) -> Array:
        """Those bytes in a copy-on-write map of their own: writable, and shared with the file until written."""
        skipped = offset % mmap.ALLOCATIONGRANULARITY
        options: dict[str, int] = {"access": mmap.ACCESS_COPY}
        if sys.platform == "linux":  # without MAP_NORESERVE, a map larger than memory is refused
            options = {"flags": mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000)}
        with file_errors("map", self.location):
            private = mmap.mmap(self._descriptor, skipped + size, offset=offset - skipped, **options)
        return np.frombuffer(private, np.uint8, size, skipped)

    def advise(self, advice: str, offset: int, size: int) -> None:
        name = _ADVICE[one_of("advice", advice, tuple(_ADVICE))]
        first, end = offset - offset % mmap.PAGESIZE, min(offset + size, self.size)
        step = _READAHEAD if advice == "prefetch" else max(end - first, 1)
        with contextlib.suppress(AttributeError, OSError):  # the platform or file system takes no advice
            for start in range(first, end, step):
                if self.map is not None and advice != "prefetch":
                    self.map.madvise(getattr(mmap, f"MADV_{name}"), start, min(step, end - start))
                else:
                    os.posix_fadvise(self._descriptor, start, min(step, end - start), getattr(os, f"POSIX_FADV_{name}"))

    def close(self) -> None:
        self.map = None  # arrays keep the map alive, and the last of them unmaps it
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close
