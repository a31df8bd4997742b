"""How a job runs. The commands that only read a file share these flags, so this imports little."""

from __future__ import annotations

import errno
import os
from concurrent.futures import Executor
from dataclasses import dataclass

from gformat._runtime.arguments import PathLike, Size, as_path, parse_size
from gformat._runtime.options import Section, option, python_option
from gformat._tasks.engines import EngineName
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
    engine: EngineName | Executor = option(Section.JOB, "Run tasks on threads, or on MPI ranks.", default="local")
    force: bool = option(Section.MOST_USED, "Replace the output if it exists.", default=False)
    progress: Progress | None = python_option()

    def __post_init__(self) -> None:
        if self.memory is not None:
            parse_size(self.memory)
        if self.temp_dir is not None and not os.path.isdir(self.temp_dir):
            raise MissingFileError(errno.ENOENT, f"the temporary folder {as_path(self.temp_dir)} does not exist")

    def spool_folder(self, output: str) -> str:
        """Where streams and downloads are copied to."""
        return os.path.abspath(as_path(self.temp_dir or os.path.dirname(output)))
