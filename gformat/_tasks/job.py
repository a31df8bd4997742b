"""Starts and ends a job: its memory budget and its scratch files."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator

from gformat._files.locations import RemotePath
from gformat._runtime.allocation import keep_freed_memory
from gformat._runtime.arguments import PathLike, as_path
from gformat._tasks.engines import Engine
from gformat._tasks.memory import fit_to_workers, plan_memory
from gformat._tasks.options import JobOptions
from gformat._tasks.scratch import Scratch
from gformat._tasks.workspace import Workspace

_REUSED_BYTES = 1 << 24  # covers the arrays of a block of text, and those of a bucket


def has_remote_scratch(engine: Engine, output: PathLike, job: JobOptions) -> bool:
    """Scratch files lie beside an output at a URL only where other machines may need them."""
    if job.temp_dir is None:
        return engine.executor is not None and isinstance(output, RemotePath)
    return isinstance(job.temp_dir, RemotePath)


@contextlib.contextmanager
def start_job(
    engine: Engine,
    output: PathLike,
    job: JobOptions,
    *,
    input_bytes: int = 0,
    batch_memory: int = 0,
    value_memory: int = 0,
    fingerprint: str | None = None,
) -> Iterator[Workspace]:
    """Gives the workspace in which a job's steps run, and cleans up after them.

    `input_bytes` is a guess at what will be read, and the next two are as in `plan_memory`. `fingerprint`
    stands for the inputs and options: only a job that has one can be resumed.
    """
    budget = plan_memory(job.memory, engine.threads, batch_memory, engine.sharers, value_memory)
    budget = fit_to_workers(budget, engine.worker_limits, batch_memory)
    keep_freed_memory(min(budget.task_bytes, _REUSED_BYTES))
    target = output if isinstance(output, RemotePath) else os.path.realpath(as_path(output))
    temp_dir = job.temp_dir
    if temp_dir is None and isinstance(output, RemotePath) and not has_remote_scratch(engine, output, job):
        temp_dir = tempfile.gettempdir()
    scratch = Scratch(target, temp_dir)
    workspace = Workspace(engine, budget, scratch, job.progress)
    with workspace.cleaning_up():
        workspace.begin(fingerprint, job.resume, input_bytes)
        yield workspace
