"""The memory budget, and how a job divides it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

from gformat._arguments import parse_size
from gformat._system import free_bytes, resident_bytes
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
