"""Runs the steps of a job as tasks, and keeps their results in memory or on disk.

A task is `function(item, spill)`: pure, so it can run anywhere and again. It passes each large array through `spill`,
and returns a tree of dicts, lists, numbers, texts, arrays and `task_result` classes. A job makes the same steps in the
same order whenever it has the same inputs and plan, and reads stored arrays only inside tasks or after its last step.
That is all that resuming needs: a finished task's result comes from the journal. So how a step is cut into tasks may
depend on `task_bytes` and `workers`, which the plan keeps, but never on the budget, the engine or what is in memory.
"""

from __future__ import annotations

import contextlib
import logging
import math
import pickle
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.messages import format_size
from gformat._runtime.threads import ordered_map, thread_map
from gformat._store.ragged import Ragged
from gformat._tasks import journal
from gformat._tasks.engines import Engine
from gformat._tasks.memory import MIB, TASK_SHARE, Budget
from gformat._tasks.progress import Progress, unreported
from gformat._tasks.scratch import JobPlan, Scratch, require_disk
from gformat.errors import FormatError, GFormatError, InputError, TaskError, UsageError

# Takes an array or `Ragged`. It gives that back while memory lasts, and then a stand-in that reads it from disk.
Spill = Callable[[Any], Any]
TaskFunction = Callable[[Any, Spill], Any]

_Result = TypeVar("_Result")

_log = logging.getLogger("gformat")
_RESUME_TOLERANCE = 1.125  # the same bound gives tasks of a slightly different size in each run
_SLACK_BYTES = 2 * MIB  # what the budget's margins cover
_LENT_SHARE = 0.75  # of the tasks' memory, which `reserve` may take by making them smaller
_MARGIN_MIB = 8  # on top of a budget that a message asks for, since the next run will differ a little
_TASKS_AHEAD = 4  # submitted to an executor, for each of its workers


class _Task(NamedTuple):
    function: TaskFunction
    item: Any
    path: str  # of its files in the scratch folder


def _spill_with(keep: Callable[[Array], Any], value: Any) -> Any:
    if isinstance(value, Ragged):
        return replace(value, offsets=_spill_with(keep, value.offsets), data=_spill_with(keep, value.data))
    if isinstance(value, np.ndarray) and value.nbytes:
        return keep(value)
    return value


class _InJournal:
    """Stands for a result that is to be loaded from the scratch folder."""


def _run_on_disk(task: _Task) -> type[_InJournal]:
    file = journal.TaskFile(task.path)
    with file.writing():
        result = task.function(task.item, partial(_spill_with, file.append))
    file.commit(result)
    return _InJournal


def _run_without_spilling(task: _Task) -> Any:
    return task.function(task.item, lambda value: value)


def _handed_over(function: TaskFunction, items: list[Any], paths: list[str], finished: set[str]) -> Iterator[_Task]:
    """The tasks that have to run. Each item leaves the list, so that it is freed once its task has run."""
    items.reverse()
    for path in paths:
        if path in finished:
            items.pop()
        else:
            yield _Task(function, items.pop(), path)


class Workspace:
    """One job's steps. Results stay in memory until the budget is used up; from then on all go to disk."""

    def __init__(self, engine: Engine, budget: Budget, scratch: Scratch, progress: Progress | None) -> None:
        self.budget = budget
        self.progress: Progress = progress or unreported
        self.task_bytes = budget.task_bytes
        self.workers = engine.workers
        self.is_remote = scratch.is_remote  # so each read of a stored array is a request
        self.skipped = 0  # tasks that an interrupted run had finished
        self._engine = engine
        self._scratch = scratch
        self._plan = JobPlan(None, self.task_bytes, self.workers)
        self._spilling = False
        self._resuming = False
        self._retaining = False
        self._tasks_shrunk = False
        self._steps = 0
        self._resident = 0  # bytes of results in memory
        self._lock = threading.RLock()  # reentrant, since a finalizer that takes it can run inside any allocation

    def begin(self, fingerprint: str | None, resume: bool, input_bytes: int) -> None:
        self._plan = JobPlan(fingerprint, self.task_bytes, self.workers)
        previous = self._scratch.previous_plan()
        if resume and previous and self._can_resume(previous):
            self._plan = previous
            self._scratch.resume(previous)
            self._spilling = True
            self._resuming = True
            self.task_bytes = previous.task_bytes
            self.workers = previous.workers
        elif resume or self._engine.executor or self.is_remote or input_bytes > self.budget.resident_bytes:
            self._spill()

    def _can_resume(self, previous: JobPlan) -> bool:
        if previous.fingerprint != self._plan.fingerprint:
            _log.warning("the inputs or options have changed since the interrupted run, so this one starts afresh")
            return False
        if previous.task_bytes > self.task_bytes * _RESUME_TOLERANCE:
            _log.warning("there is less memory per task than in the interrupted run, so this one starts afresh")
            return False
        return True

    @contextlib.contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """Removes the scratch files, unless a job that could be resumed fails for a cause other than its input."""
        try:
            yield
        except BaseException as error:
            refused = isinstance(error, (InputError, UsageError, FormatError))
            resumable = self._spilling and self._plan.fingerprint is not None and not refused
            self._scratch.release(remove=not resumable)
            if resumable:
                _log.warning("the scratch files are in %s; --resume goes on from them", self._scratch.folder)
            raise
        self._scratch.release(remove=True)

    @property
    def runs_on_threads(self) -> bool:
        """Whether tasks run on several threads of this process."""
        return self._engine.executor is None and self.budget.workers > 1

    def rows_per_task(self, row_bytes: int) -> int:
        return max(1, self.task_bytes // max(row_bytes, 8))

    def run(self, step: str, function: TaskFunction, item: Any) -> Any:
        """A step of one task. It stays in this process, unless that would draw remote arrays through it."""
        (result,) = self.stream(step, function, [item], local=not self._sends_all)
        return result

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Reads stored arrays after the last step, where `run` would. The result must pickle, and is not kept."""
        if not self._sends_all:
            return function(*arguments)
        (result,) = self.perform("plan", lambda own: function(*own), [arguments], 1)
        return result

    @property
    def _sends_all(self) -> bool:
        return self.is_remote and self._engine.takes_closures and not self._retaining

    def perform(
        self, step: str, function: Callable[[Any], _Result], items: Iterable[Any], count: int
    ) -> Iterator[_Result]:
        """Runs `count` tasks on the engine, past the journal: a resumed job runs them again."""
        self.progress(step, 0, count)
        results = self._run_anywhere(step, function, items)
        with contextlib.closing(results):
            for done, result in enumerate(results, 1):
                if done < count:
                    self.progress(step, done, count)
                yield result

    def _run_anywhere(
        self, step: str, function: Callable[[Any], Any], items: Iterable[Any]
    ) -> Generator[Any, None, None]:
        if self._engine.executor:
            yield from self._run_on_executor(self._engine.executor, step, function, items)
        else:
            yield from thread_map(function, items, self.budget.workers)

    def map(self, step: str, function: TaskFunction, items: list[Any], local: bool = False) -> list[Any]:
        """A step of one task for each item. It empties `items`. With `local`, the tasks stay in this process."""
        return list(self.stream(step, function, items, local))

    def stream(
        self, step: str, function: TaskFunction, items: list[Any], local: bool = False, keep: bool = True
    ) -> Generator[Any, None, None]:
        """Like `map`, but yields the results as they come, in order.

        Without `keep`, the caller uses each result at once, so those of this process need not be stored.
        """
        self._sweep()
        self._steps += 1
        paths = self._scratch.task_paths(self._plan, self._steps, len(items))
        finished = self._finished(step, paths)
        self.skipped += len(finished)
        tasks = _handed_over(function, items, paths, finished)
        if self._engine.executor and not local:
            results = self._run_on_executor(self._engine.executor, step, _run_on_disk, tasks)
        else:
            results = self._run_on_threads(tasks, len(paths), keep)
        try:
            for number, path in enumerate(paths):
                self.progress(step, number, len(paths))
                result = _InJournal if path in finished else next(results)
                if result is _InJournal:
                    result = self._scratch.load(path)
                yield result
        finally:
            items.clear()
            results.close()

    def _finished(self, step: str, paths: list[str]) -> set[str]:
        if not self._resuming:
            return set()
        checks: Iterator[bool] = map(journal.is_finished, paths)
        if self.is_remote:
            checks = self.perform(step, journal.is_finished, paths, len(paths))
        return {path for is_finished, path in zip(checks, paths) if is_finished}

    def _run_on_executor(
        self, executor: Executor, step: str, function: Callable[[Any], Any], tasks: Iterable[Any]
    ) -> Generator[Any, None, None]:
        try:
            yield from ordered_map(executor, function, tasks, _TASKS_AHEAD * self._engine.workers)
        except GFormatError:
            raise
        except (BrokenExecutor, pickle.PickleError, MemoryError, OSError) as error:
            raise TaskError(f"a worker failed in the step {step!r}: {type(error).__name__}: {error}") from error

    def _run_on_threads(self, tasks: Iterable[_Task], count: int, keep: bool) -> Generator[Any, None, None]:
        threads = self.budget.workers if count > 1 else 1
        run = self._run_and_keep if keep else _run_without_spilling
        yield from thread_map(run, tasks, threads)

    def _run_and_keep(self, task: _Task) -> Any:
        if self._spilling:
            return _run_on_disk(task)
        # If spilling starts while this task runs, its later arrays go to its file, but it gets no entry in the journal.
        keep = partial(self._keep, journal.TaskFile(task.path))
        return task.function(task.item, partial(_spill_with, keep))

    def _keep(self, file: journal.TaskFile, array: Array) -> Any:
        with self._lock:
            if not self._spilling and array.nbytes <= self._room():
                owner = array.base if isinstance(array.base, np.ndarray) else array
                self._resident += array.nbytes
                weakref.finalize(owner, self._forget, array.nbytes).atexit = False
                return array
        self._spill()
        return file.append(array)

    def _forget(self, size: int) -> None:
        with self._lock:
            self._resident -= size

    def _room(self) -> int:
        """How many more bytes of results may stay in memory."""
        return max(self.budget.resident_bytes - self._resident, 0)

    def _spill(self) -> None:
        with self._lock:
            if not self._spilling:
                self._scratch.start(self._plan)
                self._spilling = True

    def expect(self, size: int) -> None:
        """Says that the next step will store about that many bytes, so that a full disk is noticed before the work."""
        if size > self._room():
            self._spill()
        if self._spilling and not self._resuming:
            self._sweep()
            require_disk(self._scratch.folder, size, "the next step")

    def expect_output(self, folder: str, size: int, name: str) -> None:
        self._sweep()
        require_disk(folder, size, name)

    def reserve(self, size: int, what: str, after_tasks: int = 0) -> None:
        """Sets memory aside, for the rest of the job, for what cannot be streamed.

        It comes from the room for results, and from three quarters of the tasks' memory. `after_tasks` is more, which
        is needed only once the last task is done. It changes no task, so a resumed job may give another amount.
        """
        self.require_room(size + after_tasks, what)
        if size + after_tasks > max(self._room(), _SLACK_BYTES):
            self._spill()
        self._resident += size + after_tasks
        if size > _SLACK_BYTES and not self._tasks_shrunk:
            self._tasks_shrunk = True
            # Tasks shrink even where there is room, since a resumed job must cut the same tasks with less memory.
            self.task_bytes = int(self.task_bytes * (1 - _LENT_SHARE))

    def require_room(self, size: int, what: str) -> None:
        """Refuses what `reserve` would."""
        lacking = size + self._resident - self.budget.resident_bytes
        lacking -= int(self.budget.working_bytes * _LENT_SHARE)
        if lacking <= _SLACK_BYTES:
            return
        # Of each byte that the user adds, only a part would be free for this. Tasks keep some of their share, and
        # results that are on disk now would stay in memory and fill theirs.
        free_share = TASK_SHARE * _LENT_SHARE
        if not self._spilling:
            free_share += 1 - TASK_SHARE
        more = math.ceil(lacking / free_share / MIB) + _MARGIN_MIB
        raise UsageError(f"{what} holds {format_size(size)} in memory; raise the budget by {more}M or more")

    def retain(self) -> None:
        """Keeps all scratch files from here on, until the job ends."""
        self._retaining = True

    def _sweep(self) -> None:
        if not self._retaining:
            self._scratch.sweep()
