"""The lock that gives a file one writer.

It is taken on the file itself, as section 9 of spec.md asks. filelock does not suit that: on Windows it locks the first
byte, which would keep readers from the preamble during an update. Its import also adds 18 ms to every command.
"""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import time
from typing import Any

from gformat._files.descriptors import BINARY, unless_unsupported

fcntl: Any = None
msvcrt: Any = None
if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# A Windows lock keeps readers out of its bytes, so it lies near the largest size of a file, which is 16 TiB at least.
_WINDOWS_LOCK_OFFSET = 15 << 40
_LOCK_POLL_SECONDS = 0.05

_log = logging.getLogger("gformat")


class LockableFile:
    """A file open for reading and writing, whose lock ends when it is closed or its process dies.

    A forked child would share the lock, and keep it after its parent is gone. So a child closes all of these at once.
    """

    def __init__(self, path: str, flags: int = 0, mode: int = 0o666, access: int = os.O_RDWR) -> None:
        self.path = path
        self.descriptor = os.open(path, access | BINARY | flags, mode)
        _lockable_files.add(self)

    def lock(self, wait: bool = False) -> bool:
        """Takes the exclusive lock, or returns False if someone else has it. Without locks, it warns and goes on."""
        with unless_unsupported():
            if fcntl is None:
                return self._lock_on_windows(wait)
            return self._flock(wait)
        _log.warning("the file system of %s has no locks; see that no other job writes there meanwhile", self.path)
        return True

    def _flock(self, wait: bool) -> bool:
        operation = fcntl.LOCK_EX
        if not wait:
            operation |= fcntl.LOCK_NB
        try:
            fcntl.flock(self.descriptor, operation)
        except BlockingIOError:
            return False
        return True

    def _lock_on_windows(self, wait: bool) -> bool:
        os.lseek(self.descriptor, _WINDOWS_LOCK_OFFSET, os.SEEK_SET)
        while True:  # Windows' own waiting gives up after 10 seconds
            with contextlib.suppress(PermissionError):
                msvcrt.locking(self.descriptor, msvcrt.LK_NBLCK, 1)
                return True
            if not wait:
                return False
            time.sleep(_LOCK_POLL_SECONDS)

    def has_its_name(self) -> bool:
        """Whether the path still leads to this file. The lock's last holder may have replaced or removed it."""
        try:
            return os.path.samestat(os.fstat(self.descriptor), os.stat(self.path))
        except FileNotFoundError:
            return False

    def close(self) -> None:
        if self in _lockable_files:
            _lockable_files.remove(self)
            os.close(self.descriptor)
            self.descriptor = -1


_lockable_files: set[LockableFile] = set()


def _close_lockable_files() -> None:
    for file in list(_lockable_files):
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_lockable_files)
