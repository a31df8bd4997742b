"""The memory budget, and how a job divides it."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gformat._arguments import parse_size
from gformat.errors import UsageError

MIB = 1 << 20
MAX_TASK_BYTES = 1 << 30
_MIN_TASK_BYTES = MIB
_COPIES = 8  # a task's peak, as a multiple of the data that it is given
# What the libraries will add once they are loaded and every kernel is compiled, and what streaming steps hold.
_LIBRARIES = {"numba": 138 * MIB, "pyarrow": 44 * MIB}
_FIXED = 24 * MIB


@dataclass(frozen=True)
class Budget:
    workers: int  # tasks that run at once in this process
    task_bytes: int  # the data that one task is given
    resident_bytes: int  # results that may stay in memory before all further ones spill to disk

    @property
    def working_bytes(self) -> int:
        return self.workers * _COPIES * self.task_bytes


def plan_memory(memory: Any, workers: int, batch_memory: int = 0, sharers: int = 1) -> Budget:
    """Divides a budget for the whole process. Without one, `sharers` processes split most of what is free."""
    used = resident_bytes() + _FIXED + sum(size for name, size in _LIBRARIES.items() if name not in sys.modules)
    least = _COPIES * _MIN_TASK_BYTES * 4 // 3 + batch_memory
    if memory is None:
        spare = max(free_bytes() * 3 // 4 // sharers - (used - resident_bytes()), least)
    elif (spare := parse_size(memory) - used) < least:
        minimum = -(-(used + least) // (4 * MIB)) * 4 + 4  # with room for the next run to differ a little
        raise UsageError(f"a memory budget of {memory} is too small: this job needs at least {minimum}M")
    workers = max(1, min(workers, spare // least))
    spare -= workers * batch_memory
    task_bytes = min(spare * 3 // 4 // (workers * _COPIES), MAX_TASK_BYTES)
    if spare > 1 << 30:  # with plenty, keeping results in memory gains more than larger tasks do
        task_bytes = min(task_bytes, max(spare // 3, 768 * MIB) // (workers * _COPIES))
    return Budget(workers, task_bytes, spare - workers * _COPIES * task_bytes)


def resident_bytes() -> int:
    with contextlib.suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(ImportError):
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return 64 * MIB


def free_bytes(root: Path = Path("/")) -> int:
    """The memory that the machine has free, or less where a container's limit says so."""
    free = _fields(root / "proc/meminfo").get("MemAvailable:", 0) * 1024
    with contextlib.suppress(AttributeError, ValueError, OSError):
        free = free or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return min([free or 2 << 30, *_cgroup_room(root)])


def _cgroup_room(root: Path) -> list[int]:
    """What each control group above this process still allows, in cgroup v2 and v1. Page cache counts as free."""
    rooms = []
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        top = root / "sys/fs/cgroup" / ("memory" if controllers else "")
        name, usage = ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        path = Path(group.lstrip("/"))
        for folder in (top / path, *(top / parent for parent in path.parents)):
            if (limit := _text(folder / name).strip()).isdigit():
                rooms.append(max(int(limit) - _fields(folder / "memory.stat").get(usage, 0), 0))
    return rooms


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _fields(path: Path) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, _text(path).splitlines()) if len(words) > 1}
