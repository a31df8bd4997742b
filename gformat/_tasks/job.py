"""Starts and ends a job: its memory budget and its scratch files."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypedDict

from gformat._runtime.allocation import keep_freed_memory
from gformat._runtime.arguments import PathLike, Size, as_path, parse_size
from gformat._tasks.engines import Engine, EngineName
from gformat._tasks.memory import plan_memory
from gformat._tasks.progress import Progress
from gformat._tasks.scratch import Scratch
from gformat._tasks.workspace import Workspace
from gformat.errors import MissingFileError

_owns_process = False


def own_the_process() -> None:
    """Lets jobs tune the allocator, which lasts as long as the process. Only the command line may."""
    global _owns_process
    _owns_process = True


@dataclass(frozen=True)
class JobOptions:
    """How a job runs. None of these changes a byte of its output."""

    memory: Size | None = None
    temp_dir: PathLike | None = None
    threads: int | None = None
    engine: EngineName | Executor = "local"
    resume: bool = False
    force: bool = False
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.memory is not None:
            parse_size(self.memory)
        if self.temp_dir is not None and not os.path.isdir(self.temp_dir):
            raise MissingFileError(errno.ENOENT, f"the temporary folder {as_path(self.temp_dir)} does not exist")

    def spool_folder(self, output: str) -> str:
        """Where streams and downloads are copied to."""
        return os.path.abspath(as_path(self.temp_dir or os.path.dirname(output)))


class JobKeywords(TypedDict, total=False):
    """`JobOptions` as the keywords of a public function."""

    memory: Size | None
    temp_dir: PathLike | None
    threads: int | None
    engine: EngineName | Executor
    resume: bool
    force: bool
    progress: Progress | None


@contextlib.contextmanager
def start_job(
    engine: Engine,
    output: PathLike,
    job: JobOptions,
    *,
    input_bytes: int = 0,
    batch_memory: int = 0,
    fingerprint: str | None = None,
) -> Iterator[Workspace]:
    """Gives the workspace in which a job's steps run, and cleans up after them.

    `input_bytes` is a guess at what will be read, and `batch_memory` is what a reader holds however small its batches
    are. `fingerprint` stands for the inputs and options: only a job that has one can be resumed.
    """
    budget = plan_memory(job.memory, engine.threads, batch_memory, engine.sharers)
    if _owns_process:
        keep_freed_memory(budget.task_bytes)
    scratch = Scratch(os.path.realpath(as_path(output)), job.temp_dir)
    workspace = Workspace(engine, budget, scratch, job.progress)
    with workspace.cleaning_up():
        workspace.begin(fingerprint, job.resume, input_bytes)
        yield workspace
