"""The memory budget, and how a job divides it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gformat._runtime.arguments import Size, parse_size
from gformat._runtime.arrays import ceil_div
from gformat._runtime.limits import free_bytes, resident_bytes
from gformat.errors import UsageError

MIB = 1 << 20
MAX_TASK_BYTES = 1 << 30
TASK_SHARE = 0.75  # of the spare memory, for running tasks; their results get the rest
_MIN_TASK_BYTES = MIB
_COPIES = 8  # a task's peak, as a multiple of the data that it is given
_LIBRARIES = {"numba": 138 * MIB, "pyarrow": 44 * MIB}  # once they are loaded, and every kernel is compiled
_STREAMING = 24 * MIB  # the windows of steps that stream, and the writer's buffers
_PLENTY = 1 << 30
_WORKER_SHARE = 0.8  # of its limit, above which a Dask worker pauses
_WORKER_BYTES = 120 * MIB  # Python, NumPy, Dask and a store's client


@dataclass(frozen=True)
class Budget:
    workers: int  # tasks that run at once in this process
    task_bytes: int  # the data that one task is given
    resident_bytes: int  # results that may stay in memory before all further ones spill to disk

    @property
    def working_bytes(self) -> int:
        return self.workers * _COPIES * self.task_bytes


def release_arrow_memory() -> None:
    """Arrow's allocator keeps what was freed, which NumPy then cannot use."""
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()


def plan_memory(
    memory: Size | None, workers: int, batch_memory: int = 0, sharers: int = 1, value_memory: int = 0
) -> Budget:
    """Divides a bound on the whole process. Without one, `sharers` processes split most of what is free.

    `batch_memory` is what a task that reads holds, however small its batches are. `value_memory` is more that it may
    need for one long value. The first task finds that in its own share, and in that of Numba, which is not loaded yet.
    """
    release_arrow_memory()
    still_to_come = _STREAMING + sum(size for name, size in _LIBRARIES.items() if name not in sys.modules)
    one_worker = int(_COPIES * _MIN_TASK_BYTES / TASK_SHARE) + batch_memory
    if memory is None:
        spare = max(free_bytes() * 3 // 4 // sharers - still_to_come, one_worker)
    else:
        taken = resident_bytes() + still_to_come
        spare = parse_size(memory) - taken
        if spare < one_worker:
            raise UsageError(
                f"a memory budget of {memory} is too small: this job needs at least {_as_bound(taken + one_worker)}"
            )
    workers = max(1, min(workers, spare // (one_worker + value_memory)))
    spare -= workers * batch_memory + (workers - 1) * value_memory
    for_tasks = int(spare * TASK_SHARE)
    if spare > _PLENTY:  # then keeping results in memory gains more than larger tasks do
        for_tasks = max(spare // 3, int(_PLENTY * TASK_SHARE))
    task_bytes = min(for_tasks // (workers * _COPIES), MAX_TASK_BYTES)
    return Budget(workers, task_bytes, spare - workers * _COPIES * task_bytes)


def fit_to_workers(budget: Budget, limits: Iterable[tuple[int, int]], batch_memory: int) -> Budget:
    """Makes tasks small enough for every worker. Each is given by its bytes of memory, and its tasks at once."""
    taken = _WORKER_BYTES + sum(_LIBRARIES.values())
    for memory, slots in limits:
        task_bytes = (int(memory * _WORKER_SHARE - taken) // slots - _STREAMING - batch_memory) // _COPIES
        if task_bytes < _MIN_TASK_BYTES:
            least = (taken + slots * (_STREAMING + batch_memory + _COPIES * _MIN_TASK_BYTES)) / _WORKER_SHARE
            raise UsageError(
                f"a worker has {memory // MIB}M of memory for {slots} tasks at once, "
                f"but this job needs at least {_as_bound(int(least))} for that many"
            )
        budget = replace(budget, task_bytes=min(budget.task_bytes, task_bytes))
    return budget


def _as_bound(size: int) -> str:
    """A value for `--memory`, with room for the next run to differ a little."""
    return f"{ceil_div(size, 4 * MIB) * 4 + 4}M"
