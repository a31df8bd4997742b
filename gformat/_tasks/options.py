"""How a job runs. The commands that only read a file share these flags, so this imports little."""

from __future__ import annotations

import errno
import os
import tempfile
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from gformat._files.locations import RemotePath, writable
from gformat._files.urls import without_secrets
from gformat._runtime.arguments import PathLike, Size, as_path, parse_size
from gformat._runtime.options import Section, option, python_option, take_options
from gformat._tasks.engines import DaskClient, EngineName
from gformat._tasks.progress import Progress
from gformat.errors import MissingFileError


@dataclass(frozen=True)
class JobOptions:
    """None of these changes a byte of the job's output."""

    memory: Size | None = option(
        Section.MOST_USED, "Bound on the process's peak memory, such as 512M.  [default: from what is free]", "SIZE"
    )
    temp_dir: PathLike | None = option(Section.JOB, "Where scratch files go.  [default: beside the output]", "FOLDER")
    threads: int | None = option(Section.JOB, "Threads to use.  [default: all cores]", "N")
    resume: bool = option(Section.JOB, "Skip the tasks that an interrupted run finished.", default=False)
    engine: EngineName | Executor | DaskClient = option(
        Section.JOB, "Run tasks on threads, on MPI ranks, or on Dask.", default="local"
    )
    scheduler: str | None = option(Section.JOB, "Dask's scheduler.  [default: from Dask's configuration]", "ADDRESS")
    force: bool = option(Section.MOST_USED, "Replace the output if it exists.", default=False)
    progress: Progress | None = python_option()

    def __post_init__(self) -> None:
        if self.memory is not None:
            parse_size(self.memory)
        if self.temp_dir is not None and not isinstance(self.temp_dir, RemotePath) and not os.path.isdir(self.temp_dir):
            raise MissingFileError(
                errno.ENOENT, f"the temporary folder {without_secrets(as_path(self.temp_dir))} does not exist"
            )

    def spool_folder(self, output: str) -> str:
        """Where streams and downloads are copied to."""
        if isinstance(self.temp_dir or output, RemotePath):
            return tempfile.gettempdir()
        return os.path.abspath(as_path(self.temp_dir or os.path.dirname(output)))


def take_job(given: dict[str, Any]) -> JobOptions:
    """Takes a job's options out of a caller's, for a command whose scratch files may be at a URL."""
    if given.get("temp_dir") is not None:
        given["temp_dir"] = writable(given["temp_dir"], given.get("storage_options"))
    return take_options(JobOptions, given)
