"""All that gformat asks of the operating system: limits, locks, syncs and positioned reads, each with a fallback."""

from __future__ import annotations

import contextlib
import errno
import functools
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

fcntl: Any = None
msvcrt: Any = None
resource: Any = None
if sys.platform == "win32":
    import msvcrt
else:
    import fcntl
    import resource

BINARY = getattr(os, "O_BINARY", 0)  # without it, Windows translates line ends
MAX_READ_BYTES = 1 << 30  # macOS refuses a read of 2 GiB or more

_ROOT = Path("/")
_GUESSED_FREE_BYTES = 2 << 30
_GUESSED_RESIDENT_BYTES = 64 << 20
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)
# A Windows lock keeps readers out of its bytes, so it lies near the largest size of a file, which is 16 TiB at least.
_WINDOWS_LOCK_OFFSET = 15 << 40
_LOCK_POLL_SECONDS = 0.05

_log = logging.getLogger("gformat")
_seeking = threading.Lock()


def free_bytes(root: Path = _ROOT) -> int:
    """The memory that this process can still use: the machine's, or less under a container's limit or `ulimit`.

    Page cache counts as free, since the system gives it up. Shared memory does not.
    """
    return min([_machine_room(root), *_cgroup_rooms(root), *_ulimit_rooms(root)])


def resident_bytes(root: Path = _ROOT) -> int:
    """The memory that this process holds now or, where the system does not tell, the most that it has held."""
    status = _fields(root / "proc/self/status")
    if "VmRSS:" in status:
        return status["VmRSS:"] * 1024
    if resource is None:
        return _GUESSED_RESIDENT_BYTES
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":
        return peak
    return peak * 1024


def usable_cores(root: Path = _ROOT) -> int:
    """The cores that this process may run on, or fewer where a container rations its CPU time."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    return min([cores, *_core_quotas(root)])


def _machine_room(root: Path) -> int:
    memory = _fields(root / "proc/meminfo")
    if "MemAvailable:" in memory:
        return memory["MemAvailable:"] * 1024
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    except (AttributeError, ValueError, OSError):
        return _GUESSED_FREE_BYTES


def _cgroup_rooms(root: Path) -> Iterator[int]:
    for folder in _cgroup_folders(root, "memory"):
        usage = _fields(folder / "memory.stat")
        # The first two names are those of cgroup v2, and the others those of v1.
        used = sum(usage.get(name, 0) for name in ("anon", "shmem", "total_rss", "total_shmem"))
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limit = _text(folder / name)
            if limit.isdigit():
                yield max(int(limit) - used, 0)


def _ulimit_rooms(root: Path) -> Iterator[int]:
    if resource is None:
        return
    status = _fields(root / "proc/self/status")
    for kind, usage in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            yield max(limit - status.get(usage, 0) * 1024, 0)


@functools.cache  # every call of a kernel may ask
def _core_quotas(root: Path) -> list[int]:
    quotas = []
    for folder in _cgroup_folders(root, "cpu"):
        quota, _, period = _text(folder / "cpu.max").partition(" ")
        if not quota:  # cgroup v1
            quota = _text(folder / "cpu.cfs_quota_us")
            period = _text(folder / "cpu.cfs_period_us")
        if quota.isdigit() and period.isdigit():
            quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of all above it, since the limits of each apply."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # cgroup v2 has one tree for all controllers
            top = root / "sys/fs/cgroup"
        elif controller in controllers.split(","):
            top = root / "sys/fs/cgroup" / controller
        else:
            continue
        path = Path(group.lstrip("/"))
        for level in (path, *path.parents):
            yield top / level


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _fields(path: Path) -> dict[str, int]:
    """The lines of a file that give a name and a number."""
    fields = {}
    for line in _text(path).splitlines():
        words = line.split()
        if len(words) > 1 and words[1].isdigit():
            fields[words[0]] = int(words[1])
    return fields


def is_mapped_from(address: int, path: str) -> bool:
    """Whether memory maps the file that a path names now. Where the system does not tell, the answer is no."""
    for line in _text(_ROOT / "proc/self/maps").splitlines():
        span, *details = line.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= address < end:
            return details[-1] == os.path.realpath(path)  # Linux follows a rename, and adds "(deleted)"
    return False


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
        with _unless_unsupported():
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
        with _unless_unsupported():
            sync_file(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _unless_unsupported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


class LockableFile:
    """A file open for reading and writing, whose lock ends when it is closed or its process dies.

    A forked child would share the lock, and keep it after its parent is gone. So a child closes all of these at once.
    """

    def __init__(self, path: str, flags: int = 0, mode: int = 0o666) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDWR | BINARY | flags, mode)
        _lockable_files.add(self)

    def lock(self, wait: bool = False) -> bool:
        """Takes the exclusive lock, or returns False if someone else has it. Without locks, it warns and goes on."""
        with _unless_unsupported():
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
