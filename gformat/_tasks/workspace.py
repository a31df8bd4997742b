"""Runs the steps of a job as tasks, and keeps their results in memory or on disk.

A task is `function(item, store)`: pure, so it can run anywhere and again. It passes each large array through `store`,
and returns a tree of dicts, lists, numbers, texts and arrays. A job makes the same steps in the same order whenever it
has the same inputs and plan, and reads stored arrays only inside tasks or after its last step. That is all that
resuming needs: a finished task's result comes from the journal. So how a step is cut into tasks may depend on
`task_bytes` and `workers`, which the plan keeps, but never on the budget, the engine or what is in memory.
"""

from __future__ import annotations

import contextlib
import logging
import pickle
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

import numpy as np

from gformat._jit.threads import ordered_map, thread_map
from gformat._messages import format_size
from gformat._store.strings import Strings
from gformat._tasks.engines import Engine
from gformat._tasks.memory import Budget
from gformat._tasks.progress import Progress, unreported
from gformat._tasks.scratch import Scratch, TaskFile, require_disk
from gformat.errors import FormatError, GFormatError, InputError, TaskError, UsageError

Store = Callable[[Any], Any]
Task = Callable[[Any, Store], Any]


_log = logging.getLogger("gformat")


def _store(keep: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Strings):
        return Strings(_store(keep, value.offsets), _store(keep, value.data))
    return keep(value) if isinstance(value, np.ndarray) and value.nbytes else value


def _run_on_disk(task: tuple[Task, Any, str]) -> None:
    function, item, path = task
    file = TaskFile(path)
    file.commit(function(item, partial(_store, file.append)))


class Workspace:
    def __init__(self, engine: Engine, budget: Budget, scratch: Scratch, progress: Progress | None) -> None:
        self.engine, self.budget, self.scratch = engine, budget, scratch
        self.task_bytes, self.workers = budget.task_bytes, engine.workers
        self.progress: Progress = progress or unreported
        self.spilling = self.resuming = self._retaining = False
        self.skipped = 0
        self._plan: dict[str, Any] = {"fingerprint": None, "task_bytes": self.task_bytes, "workers": self.workers}
        self._steps = self._resident = 0
        self._lock = threading.RLock()  # a finalizer can run inside any allocation

    def begin(self, fingerprint: str | None, resume: bool, size: int) -> None:
        """`fingerprint` stands for the inputs and options, and `size` is a guess at the bytes that will be read."""
        self._plan["fingerprint"] = fingerprint
        plan = self.scratch.previous_plan()
        if resume and plan and plan["fingerprint"] != fingerprint:
            _log.warning("the inputs or options have changed since the interrupted run, so this one starts afresh")
        elif resume and plan and plan["task_bytes"] > self.task_bytes * 9 // 8:
            _log.warning("there is less memory per task than in the interrupted run, so this one starts afresh")
        elif resume and plan:
            self.scratch.resume()
            self.spilling = self.resuming = True
            self.task_bytes, self.workers = plan["task_bytes"], plan["workers"]
        if not self.resuming and (resume or self.engine.executor or size > self.budget.resident_bytes):
            self._spill()

    def _spill(self) -> None:
        with self._lock:
            if not self.spilling:
                self.scratch.start(self._plan)
                self.spilling = True

    def expect_output(self, folder: str, size: int, name: str) -> None:
        self._sweep()
        require_disk(folder, size, name)

    def expect(self, size: int) -> None:
        """Says that the next step will store about that many bytes."""
        if self._resident + size > self.budget.resident_bytes:
            self._spill()
        if self.spilling and not self.resuming:
            self._sweep()
            require_disk(self.scratch.folder, size, "the next step")

    def reserve(self, size: int, what: str) -> None:
        """Sets memory aside, for the rest of the job, for what cannot be streamed."""
        if size > self.budget.resident_bytes - self._resident:
            self._spill()
        working = self.budget.working_bytes - max(size - max(self.budget.resident_bytes - self._resident, 0), 0)
        if working < self.budget.working_bytes // 4:
            more = format_size(
                4 * size / 3 - self.budget.working_bytes - self.budget.resident_bytes + self._resident + (8 << 20)
            )
            raise UsageError(f"{what} holds {format_size(size)} in memory; raise the budget by {more} or more")
        self._resident += size
        self.task_bytes //= 4  # even where there is room, since a resumed job may have less

    def retain(self) -> None:
        """Keeps all scratch files from here on, until the job ends."""
        self._retaining = True

    def _sweep(self) -> None:
        if not self._retaining:
            self.scratch.sweep()

    def rows_per_task(self, row_bytes: int) -> int:
        return max(1, self.task_bytes // max(row_bytes, 8))

    def map(self, step: str, function: Task, items: list[Any], local: bool = False) -> list[Any]:
        return list(self.stream(step, function, items, local))

    def run(self, step: str, function: Task, item: Any) -> Any:
        """A step of one task, in this process."""
        return self.map(step, function, [item], local=True)[0]

    def stream(
        self, step: str, function: Task, items: list[Any], local: bool = False, keep: bool = True
    ) -> Generator[Any, None, None]:
        """Yields the results in order. It empties `items`, so that each task's input is freed once it has run.

        Without `keep`, the caller uses each result at once, so this process's own need not be stored.
        """
        self._sweep()
        self._steps += 1
        names = self.scratch.task_names(self._steps, len(items))
        done = {name for name in names if self.resuming and self.scratch.finished(name)}
        self.skipped += len(done)
        items.reverse()
        pending = ((name, item) for name in names for item in [items.pop()] if name not in done)
        results: Iterator[Any]
        if self.engine.executor and not local:
            tasks = ((function, item, self.scratch.path(name)) for name, item in pending)
            results = self._remote(step, tasks)
        else:
            threads = self.budget.workers if len(names) > 1 else 1
            run = partial(self._run_here, function) if keep else lambda task: (function(task[1], lambda value: value),)
            results = thread_map(run, pending, threads)
        try:
            for number, name in enumerate(names):
                self.progress(step, number, len(names))
                result = None if name in done else next(results)
                yield self.scratch.load(name) if result is None else result[0]
        finally:
            items.clear()
            getattr(results, "close", lambda: None)()

    def _remote(self, step: str, tasks: Iterable[tuple[Task, Any, str]]) -> Iterator[None]:
        assert self.engine.executor is not None
        try:
            yield from ordered_map(self.engine.executor, _run_on_disk, tasks, 4 * self.engine.workers)
        except GFormatError:
            raise
        except (BrokenExecutor, pickle.PickleError, MemoryError, OSError) as error:
            raise TaskError(f"a worker failed in the step {step!r}: {type(error).__name__}: {error}") from error

    def _run_here(self, function: Task, task: tuple[str, Any]) -> tuple[Any] | None:
        """The result in a tuple, or None where it went to the journal."""
        name, item = task
        if self.spilling:
            _run_on_disk((function, item, self.scratch.path(name)))
            return None
        file = TaskFile(self.scratch.path(name))  # a task that is under way when spilling starts is not journalled

        def keep(array: Any) -> Any:
            with self._lock:
                if not self.spilling and self._resident + array.nbytes <= self.budget.resident_bytes:
                    owner = array.base if isinstance(array.base, np.ndarray) else array
                    self._resident += array.nbytes
                    weakref.finalize(owner, self._forget, array.nbytes).atexit = False
                    return array
            self._spill()
            return file.append(array)

        return (function(item, partial(_store, keep)),)

    def _forget(self, size: int) -> None:
        with self._lock:
            self._resident -= size

    @contextlib.contextmanager
    def cleaning_up(self) -> Iterator[Workspace]:
        """Removes the scratch files, unless a job that could be resumed fails for a cause other than its input."""
        try:
            yield self
        except BaseException as error:
            refused = isinstance(error, (InputError, UsageError, FormatError))
            keep = self.spilling and self._plan["fingerprint"] and not refused
            self.scratch.release(remove=not keep)
            if keep:
                _log.warning("the scratch files are in %s; --resume goes on from them", self.scratch.folder)
            raise
        self.scratch.release(remove=True)
