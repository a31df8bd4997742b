"""The flags and arguments that several commands share."""

from __future__ import annotations

from typing import Any

from gformat._cli.flags import flags
from gformat._files.options import RemoteOptions
from gformat._tasks.options import JobOptions
from gformat.errors import UsageError

force = flags(JobOptions, "force")
threads = flags(JobOptions, "threads")
resources = flags(JobOptions, "memory", "temp_dir", "threads")
storage_options = flags(RemoteOptions)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def inputs_and_output(paths: tuple[str, ...], needs_input: bool = True) -> tuple[list[str], str]:
    if len(paths) < (2 if needs_input else 1) or paths[-1] == "-":
        raise UsageError("name one or more inputs, and then the file to write")
    return list(paths[:-1]), paths[-1]


def is_worker(engine: str | None) -> bool:
    """Whether this process is an MPI rank that only ran tasks, and so has nothing to report."""
    if engine != "mpi":
        return False
    from mpi4py import MPI

    return MPI.COMM_WORLD.rank != 0
