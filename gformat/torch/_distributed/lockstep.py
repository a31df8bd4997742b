"""Runs the loaders' exchanges on a thread and a group of their own, so that they overlap the training step."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch.distributed as dist

from gformat._runtime.threads import ordered_map
from gformat.torch._distributed.exchange import require_ranks
from gformat.torch._loaders.prefetch import THREAD_PREFIX, may_wait

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Lockstep:
    """One thread, which runs tasks in the order that they are given. Every rank gives the same tasks in the same order.

    Its group is a twin of the user's: on that one, its exchanges would mix with those of the gradients.
    """

    def __init__(self, group: dist.ProcessGroup) -> None:
        ranks = dist.get_process_group_ranks(group)
        only_some = len(ranks) < dist.get_world_size()
        self.group = dist.new_group(ranks, backend="gloo", use_local_synchronization=only_some)
        self._thread = ThreadPoolExecutor(1, THREAD_PREFIX)

    def settle(self) -> None:
        """Waits for all tasks so far, unless the caller is one. It may then use the group itself."""
        if may_wait():
            self._thread.submit(lambda: None).result()

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int) -> Iterator[_Result]:
        """Yields the results in order. No task is ever cancelled, since another rank may have started its twin."""
        try:
            yield from ordered_map(self._thread, function, items, ahead + 1, settle=False)
        finally:
            with contextlib.suppress(RuntimeError):  # Python is shutting down, and has waited for the tasks
                self.settle()


_by_group: weakref.WeakKeyDictionary[dist.ProcessGroup, Lockstep] = weakref.WeakKeyDictionary()


def lockstep_of(group: dist.ProcessGroup) -> Lockstep:
    """All loaders of a group share one, so making a loader for each epoch opens no more connections."""
    require_ranks()
    if group not in _by_group:
        _by_group[group] = Lockstep(group)
    return _by_group[group]
