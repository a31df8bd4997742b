"""A Dask cluster as an executor.

Dask schedules the tasks, and runs those of a lost worker again. Its own `get_executor` waits for good once no worker is
left, and does not wait for running tasks after a failure, which would then write to a removed scratch folder.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import dask
import distributed

from gformat.errors import TaskError

_POLL_SECONDS = 2
_IN_FLIGHT = 2  # for each slot, so that none waits for the driver


class _Call:
    """Dask logs a failed task with its arguments, and searches them for its own objects. This shows it neither."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call


def _gformat_task(task: _Call) -> Any:
    return task.call()


class DaskExecutor(ThreadPoolExecutor):
    """Each of its threads waits for one task on the cluster."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._patience = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._worker_seen = time.monotonic()
        try:
            client.wait_for_workers(1, timeout=self._patience)
        except distributed.TimeoutError:
            raise TaskError(f"the Dask cluster has had no worker for {self._patience:g} s") from None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.slots = sum(worker["nthreads"] for worker in workers)
        self.limits = {(worker["memory_limit"], worker["nthreads"]) for worker in workers if worker["memory_limit"]}
        super().__init__(_IN_FLIGHT * self.slots, "gformat-dask")

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(self._run, _Call(partial(function, *arguments, **keywords)))

    def _run(self, task: _Call) -> Any:
        self._require_scheduler()
        future = self._client.submit(_gformat_task, task, pure=False)
        # Dask's own `result(timeout)` fails with an UnboundLocalError if it is ready just as the time runs out.
        outcome = asyncio.run_coroutine_threadsafe(self._gather(future), self._client.loop.asyncio_loop)
        try:
            self._wait_for(outcome)
            return outcome.result()
        except (distributed.KilledWorker, CancelledError) as error:
            raise TaskError(f"Dask gave up on a task: {error}") from None
        finally:
            outcome.cancel()
            future.release()

    async def _gather(self, future: Any) -> Any:
        return await self._client.gather(future, asynchronous=True)

    def _wait_for(self, outcome: Future[Any]) -> None:
        started = time.monotonic()
        while not wait([outcome], _POLL_SECONDS).done:
            self._require_scheduler()
            if time.monotonic() - self._worker_seen < _POLL_SECONDS:
                continue  # another thread has just asked
            if self._client.nthreads():
                self._worker_seen = time.monotonic()
            elif time.monotonic() - max(self._worker_seen, started) > self._patience:
                raise TaskError(f"the Dask cluster has had no worker for {self._patience:g} s")

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise TaskError("the connection to the Dask scheduler is lost")
