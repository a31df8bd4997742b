"""The thread pool that kernels run on. A forked child starts with a new one, since its parent's threads are gone."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from gformat._runtime.arguments import whole_number
from gformat._runtime.limits import usable_cores

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

MAX_THREADS = 1024
_PREFIX = "gformat-pool"
_pools: dict[int, ThreadPoolExecutor] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)


def thread_count(threads: int | None) -> int:
    """Checks a caller's `threads`. None stands for every core that this process may use."""
    if threads is None:
        return usable_cores()
    return whole_number("threads", threads, 1, MAX_THREADS)


def thread_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int | None = None
) -> Iterator[_Result]:
    """Yields `function(item)` in order, computed on the pool. Inside a pool thread it runs in place."""
    count = thread_count(threads)
    pool = _pool(count)
    if pool is None:
        return map(function, items)
    return ordered_map(pool, function, items, 2 * count)


def thread_each(
    function: Callable[[_Item], object], items: Iterable[_Item], threads: int | None = None, most: int = MAX_THREADS
) -> None:
    """Calls `function` on each item in any order, here and on the pool. It suits tasks too short for `thread_map`.

    Each thread takes its next item itself, so none sleeps between items, and one that wakes late is not waited for.
    A small job uses only `most` of the threads: a lower `threads` would start, and keep, a pool of that size.
    """
    count = thread_count(threads)
    source = iter(items)
    lock = threading.Lock()
    stop = threading.Event()

    def work() -> None:
        try:
            while not stop.is_set():
                with lock:
                    taken = list(islice(source, 1))
                if not taken:
                    return
                function(taken[0])
        finally:
            stop.set()

    pool = _pool(count)
    helpers = []
    if pool is not None:
        helpers = [pool.submit(work) for _ in range(min(count, most) - 1)]
    try:
        work()
    finally:
        started = _settle(helpers)
    for helper in started:
        helper.result()


def _settle(futures: Iterable[Future[_Result]]) -> list[Future[_Result]]:
    """Cancels the tasks that have not started, and waits for the others, which it returns."""
    started = [future for future in futures if not future.cancel()]
    try:
        wait(started)
    except KeyboardInterrupt:
        wait(started)  # a kernel may still write to an address that only the caller keeps alive
        raise
    return started


def _pool(count: int) -> ThreadPoolExecutor | None:
    if count == 1 or threading.current_thread().name.startswith(_PREFIX):
        return None
    if count not in _pools:
        _pools[count] = _started_pool(count)
    return _pools[count]


def _started_pool(count: int) -> ThreadPoolExecutor:
    """Ctrl-C can strike after a thread has started and before its pool has listed it.

    At exit, Python wakes the listed threads, and they wake the rest. If there is none, it waits for good.
    """
    pool = ThreadPoolExecutor(count, _PREFIX)
    try:
        pool.submit(lambda: None).result()
    except BaseException:
        pool.shutdown(wait=False)
        raise
    return pool


def ordered_map(
    executor: Executor, function: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int, settle: bool = True
) -> Iterator[_Result]:
    """Like `Executor.map`, but with at most `ahead` tasks submitted.

    After a failure or an early exit, the rest are cancelled or waited for. Without `settle`, the caller does that.
    """
    pending: deque[Future[_Result]] = deque()

    def oldest() -> _Result:
        pending[0].exception()  # an interrupt here leaves it among those to settle
        return pending.popleft().result()

    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= ahead:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        if settle:
            _settle(pending)
