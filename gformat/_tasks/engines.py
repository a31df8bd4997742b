"""Where tasks run: on this process's threads, on MPI ranks, on a Dask cluster, or on a caller's executor."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Literal, Protocol, get_args, runtime_checkable

from gformat._runtime.arguments import import_extra, one_of
from gformat._runtime.threads import thread_count
from gformat.errors import MissingExtraError, TaskError, UsageError

EngineName = Literal["local", "mpi", "dask"]
ENGINES = get_args(EngineName)


@runtime_checkable
class DaskClient(Protocol):
    """A `dask.distributed.Client`, told apart without importing Dask."""

    def scheduler_info(self) -> Any: ...


@dataclass(frozen=True)
class Engine:
    threads: int  # tasks at once in one process
    executor: Executor | None = None  # None stands for our own threads
    workers: int = 1  # tasks at once on the executor
    sharers: int = 1  # processes on this machine
    worker_limits: tuple[tuple[int, int], ...] = ()  # the memory and the tasks at once of each kind of worker
    takes_closures: bool = False  # the executor pickles any function, and not only those with a name


@contextlib.contextmanager
def start_engine(
    engine: EngineName | Executor | DaskClient, threads: int | None, scheduler: str | None = None
) -> Iterator[Engine | None]:
    """Yields None on an MPI rank other than 0, after that rank has run its share of the tasks."""
    if scheduler is not None and engine != "dask":
        raise UsageError("--scheduler is the address of a Dask cluster, so it needs --engine dask")
    if engine == "dask":
        with _connect(scheduler) as client:
            yield from _on_dask(client, threads)
    elif isinstance(engine, DaskClient):
        yield from _on_dask(engine, threads)
    elif isinstance(engine, Executor):
        # No executor tells its size in public, but the standard ones all keep it under this name.
        workers = getattr(engine, "_max_workers", None) or thread_count(threads)
        yield Engine(threads=workers, executor=engine, workers=workers)
    elif one_of("engine", engine, ENGINES) == "local":
        yield Engine(thread_count(threads))
    else:
        yield from _on_mpi_ranks()


def _connect(scheduler: str | None) -> Any:
    distributed = import_extra("distributed", "dask")
    address = scheduler or import_extra("dask", "dask").config.get("scheduler-address", None)
    if not address:  # Dask would start a cluster of its own
        raise UsageError("--engine dask needs the address of a running cluster; pass --scheduler tcp://HOST:8786")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TaskError(f"cannot reach the Dask scheduler: {error}") from None


def _on_dask(client: DaskClient, threads: int | None) -> Iterator[Engine]:
    from gformat._tasks.dask_executor import DaskExecutor

    with DaskExecutor(client) as executor:
        limits = tuple(executor.limits)
        yield Engine(thread_count(threads or 1), executor, executor.slots, worker_limits=limits, takes_closures=True)


def _on_mpi_ranks() -> Iterator[Engine | None]:
    try:
        mpi = import_extra("mpi4py.MPI", "mpi")
        futures = import_extra("mpi4py.futures", "mpi")
    except RuntimeError as error:
        raise MissingExtraError("mpi4py finds no MPI library; load your cluster's, or: pip install mpich") from error
    world = mpi.COMM_WORLD
    machine = world.Split_type(mpi.COMM_TYPE_SHARED)
    sharers = machine.size
    machine.Free()
    with futures.MPICommExecutor(world, root=0) as executor:
        if executor is None:
            yield None
        else:
            yield Engine(threads=1, executor=executor, workers=max(world.size - 1, 1), sharers=sharers)
