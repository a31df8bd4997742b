"""Runs a loader's steps in order: in place, on threads, or in torch's worker processes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

from gformat._arguments import whole_number
from gformat._jit.threads import MAX_THREADS, ordered_map
from gformat.errors import UsageError

_WORKER_OPTIONS = ("persistent_workers", "multiprocessing_context", "timeout", "worker_init_fn")
_INSTEAD = {
    "directed": "; see subgraph_type",
    "generator": "; see seed",
    "sampler": "; see shuffle, rank and world_size",
    "collate_fn": "; see transform",
}


class _Steps(Dataset[Any]):
    """A data set whose keys are the tasks themselves."""

    def __init__(self, run: Callable[[Any], Any]) -> None:
        self._run = run

    def __getitem__(self, task: Any) -> Any:
        return self._run(task)


class _Feed:
    """The sampler of a `DataLoader` that outlives its epochs."""

    tasks: Iterable[Any] = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tasks)


def _unchanged(value: Any) -> Any:
    return value


class Prefetcher:
    def __init__(
        self,
        run: Callable[[Any], Any],
        *,
        num_workers: int = 0,
        threads: int = 0,
        prefetch_factor: int | None = None,
        pin_memory: bool = False,
        **options: Any,
    ) -> None:
        options = {name: value for name, value in options.items() if name not in _INSTEAD or value is not None}
        if unknown := [name for name in options if name not in _WORKER_OPTIONS]:
            raise UsageError(f"the loader has no option {unknown[0]!r}{_INSTEAD.get(unknown[0], '')}")
        self.num_workers = whole_number("num_workers", num_workers, 0, MAX_THREADS)
        self.threads = whole_number("threads", threads, 0, MAX_THREADS)
        if num_workers and threads:
            raise UsageError("give num_workers, for processes, or threads, but not both")
        self._ahead = whole_number("prefetch_factor", 2 if prefetch_factor is None else prefetch_factor, 1, 1 << 16)
        self._run, self._pin, self._feed = run, pin_memory and torch.cuda.is_available(), _Feed()
        if pin_memory and not self._pin:
            warnings.warn("pin_memory has no effect, since there is no CUDA device", stacklevel=4)
        if num_workers:
            self._workers = DataLoader(
                _Steps(run),
                batch_size=None,
                sampler=self._feed,
                num_workers=num_workers,
                collate_fn=_unchanged,
                pin_memory=self._pin,
                prefetch_factor=self._ahead,
                generator=torch.Generator(),  # otherwise it would draw from the stream that the model uses
                **options,
            )

    def _step(self, task: Any) -> Any:
        result = self._run(task)
        return _pinned(result) if self._pin else result

    def __call__(self, tasks: Iterable[Any]) -> Iterator[Any]:
        if self.num_workers:
            self._feed.tasks = tasks
            yield from self._workers
        elif self.threads:
            with ThreadPoolExecutor(self.threads) as pool:
                yield from ordered_map(pool, self._step, tasks, self._ahead * self.threads + 1)
        else:
            yield from map(self._step, tasks)


def _pinned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pinned(each) for key, each in value.items()}
    return value.pin_memory() if isinstance(value, torch.Tensor) else value
