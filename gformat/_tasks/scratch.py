"""The folder that tasks spill to, and the journal that lets a killed job resume.

A finished task leaves `NAME.bin`, its arrays end to end, and then `NAME.json`, its result and that file's checksum.
Once nothing needs the arrays, the first is deleted and the second becomes `NAME.retired`.
Nothing here is ever unpickled.
"""

from __future__ import annotations

import contextlib
import errno
import json
import logging
import os
import re
import shutil
import weakref
from typing import Any

import numpy as np
import xxhash

from gformat._arrays import Array, as_bytes
from gformat._container.dtypes import dtype_named
from gformat._container.output import sibling
from gformat._container.stored_array import WINDOW_BYTES
from gformat._messages import file_errors, format_size
from gformat._store.strings import Strings
from gformat._system import LockableFile
from gformat._tasks.file_array import FileArray
from gformat.errors import FileError, UsageError

_log = logging.getLogger("gformat")


class TaskFile:
    """Where one task writes its arrays, on whichever machine it runs."""

    def __init__(self, path: str) -> None:
        self.path, self._size, self._hasher = path, 0, xxhash.xxh3_64()

    def append(self, array: Array) -> FileArray:
        data, offset = as_bytes(array).data, self._size
        with file_errors("write", self.path + ".bin"), open(self.path + ".bin", "ab" if offset else "wb") as file:
            file.write(data)
        self._hasher.update(data)
        self._size += len(data)
        return FileArray(self.path + ".bin", offset, array.dtype, array.shape)

    def commit(self, result: Any) -> None:
        entry = {"size": self._size, "checksum": self._hasher.hexdigest(), "result": result}
        with file_errors("write", self.path + ".json"):
            with open(self.path + ".tmp", "w") as file:
                file.write(json.dumps(entry, default=_encode))
            os.replace(self.path + ".tmp", self.path + ".json")


def _encode(value: Any) -> Any:
    if isinstance(value, FileArray):
        return {"@file": [value.path, value.offset, value.dtype.name, value.shape]}
    if isinstance(value, Strings):
        return {"@strings": [value.offsets, value.data]}
    if isinstance(value, np.ndarray):
        return {"@array": [as_bytes(value).tobytes().hex(), value.dtype.name, value.shape]}
    return value.item()


class _Lease:
    """Lives as long as something refers to a scratch file."""


def require_disk(folder: str, size: int, what: str) -> None:
    with file_errors("use", folder):
        free = shutil.disk_usage(folder).free
    if free < size:
        raise FileError(
            errno.ENOSPC, f"{what} needs {format_size(size)} in {folder}, which has {format_size(free)} free"
        )


class Scratch:
    """The folder is made at first use. Its name follows from the output's, so that a rerun finds it."""

    def __init__(self, output: str, temp_dir: Any) -> None:
        self.folder = sibling(output, f"{xxhash.xxh32_hexdigest(os.fsencode(os.path.basename(output)))}.scratch")
        if temp_dir is not None:
            name = f"gformat-{xxhash.xxh64_hexdigest(os.fsencode(output))}.scratch"
            self.folder = os.path.join(os.path.realpath(temp_dir), name)
        self._lock: LockableFile | None = None
        self._leases: dict[str, weakref.ref[_Lease]] = {}
        self._task_counts: dict[int, int] = {}  # by step, of the job that is resumed

    def acquire(self) -> None:
        if self._lock is not None:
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

    def previous_plan(self) -> dict[str, Any] | None:
        if not os.path.isdir(self.folder):
            return None
        self.acquire()
        return _read_json(os.path.join(self.folder, "plan"))

    def start(self, plan: dict[str, Any]) -> None:
        """Forgets any earlier job."""
        self.acquire()
        with file_errors("write", self.folder):
            for name in sorted(set(os.listdir(self.folder)) - {"lock"}, key="plan".__ne__):
                os.unlink(os.path.join(self.folder, name))
            with open(os.path.join(self.folder, "plan"), "w") as file:
                json.dump(plan, file)

    def resume(self) -> None:
        """Goes on with the earlier job."""
        with file_errors("read", self.folder):
            names = filter(None, map(re.compile(r"(\d+)-\d+-of-(\d+)\.").match, os.listdir(self.folder)))
        self._task_counts = {int(name[1]): int(name[2]) for name in names}

    def task_names(self, step: int, count: int) -> list[str]:
        if self._task_counts.get(step, count) != count:
            raise UsageError(
                "the interrupted run cut its work into other tasks, so it cannot be resumed; "
                "the same command now starts afresh"
            )
        return [f"{step:04}-{number:06}-of-{count}" for number in range(count)]

    def path(self, task: str) -> str:
        return os.path.join(self.folder, task)

    def finished(self, task: str) -> bool:
        """Whether an earlier run finished a task, and left its file whole or no longer needed it."""
        path = self.path(task)
        if _read_json(path + ".retired"):
            return True
        if not (entry := _read_json(path + ".json")):
            return False
        hasher = xxhash.xxh3_64()
        with contextlib.suppress(FileNotFoundError), open(path + ".bin", "rb") as file:
            while block := file.read(WINDOW_BYTES):
                hasher.update(block)
        if hasher.hexdigest() != entry["checksum"]:
            _log.warning("the scratch file %s.bin is damaged, so its task runs again", path)
        return hasher.hexdigest() == entry["checksum"]

    def load(self, task: str) -> Any:
        """A finished task's result, with its arrays left on disk."""
        path, lease = self.path(task), _Lease()
        self._leases[path] = weakref.ref(lease)

        def decode(value: dict[str, Any]) -> Any:
            if "@file" in value:
                file, offset, dtype, shape = value["@file"]
                return FileArray(file, offset, dtype_named(dtype), tuple(shape), lease)
            if "@array" in value:
                data, dtype, shape = value["@array"]
                return np.frombuffer(bytearray.fromhex(data), dtype_named(dtype)).reshape(shape)
            return Strings(*value["@strings"]) if "@strings" in value else value

        name = path + (".retired" if os.path.exists(path + ".retired") else ".json")
        with (
            file_errors("read the result of a task (do all workers share this folder?) from", name),
            open(name) as file,
        ):
            return json.load(file, object_hook=decode)["result"]

    def sweep(self) -> None:
        """Deletes the arrays that nothing refers to any more. Call it between steps only."""
        for path in [path for path, lease in self._leases.items() if lease() is None]:
            del self._leases[path]
            with contextlib.suppress(FileNotFoundError):
                os.replace(path + ".json", path + ".retired")
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path + ".bin")

    def release(self, remove: bool) -> None:
        if self._lock is not None:
            if remove:
                shutil.rmtree(self.folder, ignore_errors=True)
            self._lock.close()
            self._lock = None
            if remove:
                shutil.rmtree(self.folder, ignore_errors=True)  # NFS keeps a deleted file while it is open


def _read_json(path: str) -> Any:
    try:
        with open(path) as file:
            return json.load(file)
    except (OSError, ValueError):
        return None
