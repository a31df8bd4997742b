"""Positioned reads and durable writes on a file descriptor, as each system offers them."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

fcntl: Any = None
if sys.platform != "win32":
    import fcntl

BINARY = getattr(os, "O_BINARY", 0)  # without it, Windows translates line ends
HAS_PREAD = hasattr(os, "pread")
MAX_READ_BYTES = 1 << 30  # macOS refuses a read of 2 GiB or more

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)

_seeking = threading.Lock()


def read_at(descriptor: int, out: memoryview, offset: int) -> int:
    """Reads bytes from an offset into `out`, on any thread. Returns their count, which may be short; 0 at the end."""
    out = out[:MAX_READ_BYTES]
    if hasattr(os, "preadv"):
        return os.preadv(descriptor, [out], offset)
    with _seeking, open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(offset)
        return file.readinto(out)


def sync_file(descriptor: int) -> None:
    """Returns once what was written would survive a loss of power."""
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, `fsync` leaves the data in the drive's cache
        with unless_unsupported():
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Makes the names in a folder durable, where the system can."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and Unix none that may only be written
        return
    try:
        with unless_unsupported():
            sync_file(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def unless_unsupported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
