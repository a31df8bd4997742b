"""The memory and the cores that this process may use. psutil tells of the machine, but not of a container's limits."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def free_bytes(root: Path = _ROOT) -> int:
    """The memory that this process can still use: the machine's, or less under a container's limit or `ulimit`.

    Page cache counts as free, since the system gives it up. Shared memory does not.
    """
    import psutil

    return min([psutil.virtual_memory().available, *_cgroup_rooms(root), *_ulimit_rooms()])


def resident_bytes() -> int:
    """The memory that this process holds now."""
    import psutil

    return psutil.Process().memory_info().rss


def usable_cores(root: Path = _ROOT) -> int:
    """The cores that this process may run on, or fewer where a container rations its CPU time."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    return min([cores, *_core_quotas(root)])


def _cgroup_rooms(root: Path) -> Iterator[int]:
    for folder in _cgroup_folders(root, "memory"):
        usage = _fields(folder / "memory.stat")
        # The first two names are those of cgroup v2, and the others those of v1.
        used = sum(usage.get(name, 0) for name in ("anon", "shmem", "total_rss", "total_shmem"))
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limit = _text(folder / name)
            if limit.isdigit():
                yield max(int(limit) - used, 0)


def _ulimit_rooms() -> Iterator[int]:
    if sys.platform != "linux":  # elsewhere these limits are not enforced
        return
    import psutil

    process = psutil.Process()
    memory = process.memory_info()
    for kind, used in ((psutil.RLIMIT_AS, memory.vms), (psutil.RLIMIT_DATA, memory.data)):
        limit, _ = process.rlimit(kind)
        if limit != psutil.RLIM_INFINITY:
            yield max(limit - used, 0)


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
