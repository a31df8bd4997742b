"""Works ahead of a training loop, on threads."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

THREAD_PREFIX = "gformat-loader"


def may_wait() -> bool:
    """The garbage collector ends a dropped pass on any thread. A loader's own thread would then wait for itself."""
    return not threading.current_thread().name.startswith(THREAD_PREFIX)


def in_order(
    executor: Executor, function: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int
) -> Iterator[_Result]:
    """Yields the results in order, with `ahead` more tasks under way while the caller works on each."""
    pending: deque[Future[_Result]] = deque()
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def on_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int
) -> Iterator[_Result]:
    """Likewise, on threads of its own. After an error or an early exit, they end with the tasks that they had begun."""
    pool = ThreadPoolExecutor(threads, THREAD_PREFIX)
    try:
        yield from in_order(pool, function, items, ahead)
    finally:
        pool.shutdown(wait=may_wait(), cancel_futures=True)
