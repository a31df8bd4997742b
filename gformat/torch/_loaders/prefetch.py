"""Works ahead of a training loop, on threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gformat._runtime.threads import ordered_map

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

THREAD_PREFIX = "gformat-loader"


def is_loader_thread() -> bool:
    return threading.current_thread().name.startswith(THREAD_PREFIX)


def may_wait() -> bool:
    """The garbage collector ends a dropped pass on any thread. A loader's own thread would then wait for itself."""
    return not is_loader_thread()


def on_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int
) -> Iterator[_Result]:
    """Yields the results in order, with `ahead` more tasks under way while the caller works on each.

    After an error or an early exit, the threads end with the tasks that they had begun.
    """
    pool = ThreadPoolExecutor(threads, THREAD_PREFIX)
    try:
        yield from ordered_map(pool, function, items, ahead + 1, settle=False)
    finally:
        pool.shutdown(wait=may_wait(), cancel_futures=True)
