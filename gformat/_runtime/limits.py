"""The memory and the cores that this process may use."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

resource: Any = None
if sys.platform != "win32":
    import resource

_ROOT = Path("/")
_GUESSED_FREE_BYTES = 2 << 30
_GUESSED_RESIDENT_BYTES = 64 << 20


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
