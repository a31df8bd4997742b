"""Runs a loader's tasks in torch's worker processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset


class _Steps(Dataset[Any]):
    """A data set whose keys are the tasks themselves, so that no worker needs the list of all inputs."""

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


class Workers:
    """The processes of one loader. A copy or a pickle of it has none yet."""

    def __init__(self) -> None:
        self._persistent: DataLoader[Any] | None = None
        self._feed = _Feed()
        self._warm = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def warmed(self, run: Callable[[Any], Any], tasks: Iterator[Any]) -> Iterator[Any]:
        """Tries the very first task here, so that workers inherit the compiled kernels or find them cached."""
        if self._warm:
            return tasks
        first = list(islice(tasks, 1))
        for task in first:
            run(task)
            self._warm = True
        return chain(first, tasks)

    def map(self, run: Callable[[Any], Any], tasks: Iterable[Any], like: DataLoader[Any], seed: int) -> Iterator[Any]:
        """`like` has the workers' settings. `seed` seeds their generators, and spares the one that the model uses."""
        if self._persistent is None:
            self._feed = _Feed()
        self._feed.tasks = tasks
        if self._persistent is not None:
            return iter(self._persistent)
        loader = DataLoader(
            _Steps(run),
            batch_size=None,
            sampler=self._feed,
            collate_fn=_unchanged,
            generator=torch.Generator().manual_seed(seed),
            num_workers=like.num_workers,
            pin_memory=like.pin_memory and torch.cuda.is_available(),
            prefetch_factor=like.prefetch_factor,
            persistent_workers=like.persistent_workers,
            multiprocessing_context=like.multiprocessing_context,
            timeout=like.timeout,
            worker_init_fn=like.worker_init_fn,
        )
        if like.persistent_workers:
            self._persistent = loader
        return iter(loader)
