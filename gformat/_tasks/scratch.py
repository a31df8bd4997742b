"""The folder that tasks spill to. It holds a lock, the job's plan, and each task's files (see `journal`).

At a URL there is no lock. A second job for the same output makes the first one fail, since it removes its files.
"""

from __future__ import annotations

import dataclasses
import errno
import json
import os
import re
import secrets
import shutil
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import xxhash

from gformat._files.locations import RemotePath, child, names_in, remove, remove_folder, write_file
from gformat._files.locks import LockableFile
from gformat._files.output import sibling
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.messages import file_errors, format_size
from gformat._runtime.threads import thread_each
from gformat._tasks import journal
from gformat.errors import FileError, UsageError

_TASK_NAME = re.compile(r"(?P<step>\d+)-\d+-of-(?P<count>\d+)-(?P<token>\w+)\.")
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class JobPlan:
    """What a resumed job must share with the interrupted one."""

    fingerprint: str | None  # stands for the inputs and options; without one, the job cannot be resumed
    task_bytes: int
    workers: int
    # Part of each task's name, so that a worker left over from another job cannot write this one's files.
    token: str = field(default_factory=lambda: secrets.token_hex(4))


class _Lease:
    """Lives as long as something refers to a scratch file."""


def require_disk(folder: str, size: int, what: str) -> None:
    if isinstance(folder, RemotePath):
        return
    with file_errors("use", folder):
        free = shutil.disk_usage(folder).free
    if free < size:
        raise FileError(
            errno.ENOSPC, f"{what} needs {format_size(size)} in {folder}, which has {format_size(free)} free"
        )


def _folder_for(output: str, temp_dir: PathLike | None) -> str:
    if temp_dir is None and isinstance(output, RemotePath):
        is_bucket = "/" not in output.partition("://")[2]  # beside it would be another bucket
        return output + ("/.scratch" if is_bucket else ".scratch")
    if temp_dir is None:
        digest = xxhash.xxh32_hexdigest(os.fsencode(os.path.basename(output)))
        return sibling(output, f"{digest}.scratch")
    digest = xxhash.xxh64_hexdigest(os.fsencode(output))
    return child(
        temp_dir if isinstance(temp_dir, RemotePath) else os.path.realpath(as_path(temp_dir)),
        f"gformat-{digest}.scratch",
    )


class Scratch:
    """The folder is made at first use. Its name follows from the output's, so that a rerun finds it."""

    def __init__(self, output: str, temp_dir: PathLike | None) -> None:
        self.folder = _folder_for(output, temp_dir)
        self.is_remote = isinstance(self.folder, RemotePath)
        self._plan_path = child(self.folder, "plan")
        self._lock: LockableFile | None = None
        self._unused: list[str] = []  # tasks whose arrays nothing refers to any more
        self._task_counts: dict[int, int] = {}  # by step, of the job that is resumed

    def _acquire(self) -> None:
        if self._lock is not None or self.is_remote:
            return
        with file_errors("create", self.folder):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            foreign = hasattr(os, "getuid") and os.lstat(self.folder).st_uid != os.getuid()
            if os.path.islink(self.folder) or (foreign and os.listdir(self.folder)):
                raise OSError(errno.EACCES, "it is a link, or another user's; name another --temp-dir")
            lock = LockableFile(os.path.join(self.folder, "lock"), os.O_CREAT, 0o600)
            if not lock.lock():
                lock.close()
                raise UsageError(f"another job is writing the same output, with scratch files in {self.folder}")
        self._lock = lock

    def previous_plan(self) -> JobPlan | None:
        if not self.is_remote and not os.path.isdir(self.folder):
            return None
        self._acquire()
        fields = journal.read_json(self._plan_path)
        if not fields:
            return None
        return JobPlan(**fields)

    def start(self, plan: JobPlan) -> None:
        """Forgets any earlier job."""
        self._acquire()
        # The plan goes first: after a kill in between, nobody must resume a job that has lost some of its files.
        remove(self._plan_path)
        self._each(remove, [child(self.folder, name) for name in names_in(self.folder) if name != "lock"])
        write_file(self._plan_path, json.dumps(dataclasses.asdict(plan)).encode())

    def _each(self, function: Callable[[str], None], paths: list[str]) -> None:
        thread_each(function, paths, _REQUESTS_AT_ONCE if self.is_remote else 1)

    def resume(self, plan: JobPlan) -> None:
        """Goes on with the earlier job."""
        for name in names_in(self.folder):
            match = _TASK_NAME.match(name)
            if match and match["token"] == plan.token:
                self._task_counts[int(match["step"])] = int(match["count"])

    def task_paths(self, plan: JobPlan, step: int, count: int) -> list[str]:
        """Where the files of a step's tasks go, without their extensions."""
        if self._task_counts.get(step, count) != count:
            raise UsageError(
                "the interrupted run cut its work into other tasks, so it cannot be resumed; "
                "the same command now starts afresh"
            )
        names = (f"{step:04}-{number:06}-of-{count}-{plan.token}" for number in range(count))
        return [child(self.folder, name) for name in names]

    def load(self, path: str) -> Any:
        """A finished task's result. Its file stays until nothing refers to its arrays."""
        lease = _Lease()
        weakref.finalize(lease, self._unused.append, path).atexit = False
        return journal.load_result(self.folder, path, lease)

    def sweep(self) -> None:
        """Deletes the arrays that nothing refers to any more. Call it between steps only."""
        while self._unused:
            self._each(journal.retire, [self._unused.pop() for _ in range(len(self._unused))])

    def release(self, remove: bool) -> None:
        if self._lock is not None:
            if remove:
                remove_folder(self.folder)
            self._lock.close()
            self._lock = None
        elif not self.is_remote:
            return
        if remove:
            remove_folder(self.folder)  # NFS keeps a deleted file while it is open
