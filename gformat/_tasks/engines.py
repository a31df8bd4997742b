"""Where tasks run: on this process's threads, on MPI ranks, or on a caller's executor."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal, get_args

from gformat._runtime.arguments import import_extra, one_of
from gformat._runtime.threads import thread_count
from gformat.errors import MissingExtraError

EngineName = Literal["local", "mpi"]
ENGINES = get_args(EngineName)


@dataclass(frozen=True)
class Engine:
    threads: int  # tasks at once in one process
    executor: Executor | None = None  # None stands for our own threads
    workers: int = 1  # tasks at once on the executor
    sharers: int = 1  # processes on this machine


@contextlib.contextmanager
def start_engine(engine: EngineName | Executor, threads: int | None) -> Iterator[Engine | None]:
    """Yields None on an MPI rank other than 0, after that rank has run its share of the tasks."""
    if isinstance(engine, Executor):
        # No executor tells its size in public, but the standard ones all keep it under this name.
        workers = getattr(engine, "_max_workers", None) or thread_count(threads)
        yield Engine(threads=workers, executor=engine, workers=workers)
    elif one_of("engine", engine, ENGINES) == "local":
        yield Engine(thread_count(threads))
    else:
        yield from _on_mpi_ranks()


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
