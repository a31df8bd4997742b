"""A task's result on disk.

A finished task leaves `NAME.bin`, its arrays end to end, and then `NAME.json`, its result and that file's checksum.
Once nothing needs the arrays, the first is deleted and the second becomes `NAME.retired`.
Nothing here is ever unpickled.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import logging
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xxhash

from gformat._container.dtypes import dtype_named
from gformat._container.stored_array import WINDOW_BYTES
from gformat._files.descriptors import BINARY
from gformat._files.locations import RemotePath, child, open_file, read_file, remove, rename, write_file
from gformat._files.urls import is_url
from gformat._runtime.arrays import Array, as_bytes
from gformat._runtime.messages import file_errors
from gformat._store.ragged import Ragged
from gformat._store.strings import Strings
from gformat._tasks.file_array import FileArray

_log = logging.getLogger("gformat")
_Class = TypeVar("_Class", bound=type)
_RESULT_CLASSES: dict[str, type] = {"Ragged": Ragged, "Strings": Strings}


def task_result(cls: _Class) -> _Class:
    """Lets tasks return a dataclass. The journal makes objects of no other classes."""
    assert cls.__name__ not in _RESULT_CLASSES
    _RESULT_CLASSES[cls.__name__] = cls
    return cls


class TaskFile:
    """Where one task writes its arrays, on whichever machine it runs."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._arrays = path + ".bin"
        self._size = 0
        self._hasher = xxhash.xxh3_64()

    def append(self, array: Array) -> FileArray:
        name = getattr(self._arrays, "staged", self._arrays)
        offset = self._size
        data = as_bytes(array).data
        # A worker that outlived a killed run may be writing this task too. Both put the same bytes at the same
        # offsets, which is harmless as long as neither truncates or appends.
        with file_errors("write", name), open(os.open(name, os.O_WRONLY | os.O_CREAT | BINARY, 0o666), "wb") as file:
            file.seek(offset)
            file.write(data)
        self._hasher.update(data)
        self._size += len(data)
        return FileArray(self._arrays, offset, array.dtype, array.shape)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Arrays for a URL are collected in a local file, where the task can read them, and then go up as one."""
        if not isinstance(self._arrays, RemotePath):
            yield
            return
        with tempfile.TemporaryDirectory(prefix="gformat-") as folder:
            self._arrays.staged = os.path.join(folder, "arrays")
            yield
            if self._size:
                self._arrays.upload(self._arrays.staged)

    def commit(self, result: Any) -> None:
        entry = {"checksum": self._hasher.hexdigest(), "result": result}
        write_file(self._path + ".json", json.dumps(entry, default=partial(_encode, self._arrays)).encode())


def is_finished(path: str) -> bool:
    """Whether an earlier run finished a task, and left its arrays whole or no longer needed them."""
    if read_json(path + ".retired"):
        return True
    entry = read_json(path + ".json")
    if not entry:
        return False
    hasher = xxhash.xxh3_64()
    with contextlib.suppress(FileNotFoundError), open_file(path + ".bin") as file:
        while block := file.read(WINDOW_BYTES):
            hasher.update(block)
    if hasher.hexdigest() != entry["checksum"]:
        _log.warning("the scratch file %s.bin is damaged, so its task runs again", path)
        return False
    return True


def load_result(folder: str, path: str, lease: object) -> Any:
    """A finished task's result. Its arrays stay on disk, and each refers to `lease`."""
    action = "read the result of a task (do all workers share this folder?) from"
    with file_errors(action, path + ".json"):
        try:
            text = read_file(path + ".json")
        except FileNotFoundError:
            text = read_file(path + ".retired")
    return json.loads(text, object_hook=partial(_decode, folder, path + ".bin", lease))["result"]


def retire(path: str) -> None:
    """Deletes a task's arrays, and remembers that it was finished."""
    rename(path + ".json", path + ".retired")
    remove(path + ".bin")


def read_json(path: str) -> Any:
    """None for a file that is missing, or that a kill cut off."""
    try:
        with file_errors("read", path):
            return json.loads(read_file(path))
    except (FileNotFoundError, ValueError):
        return None


def _encode(own_file: str, value: Any) -> Any:
    if isinstance(value, FileArray):
        path = None if value.path == own_file else value.path
        return {"@file": [path, value.offset, value.dtype.name, value.shape]}
    if isinstance(value, np.ndarray):
        return {"@array": [as_bytes(value).tobytes().hex(), value.dtype.name, value.shape]}
    if isinstance(value, np.generic):
        return value.item()
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"@class": [type(value).__name__, fields]}


def _decode(folder: str, own_file: str, lease: object, value: dict[str, Any]) -> Any:
    if "@file" in value:
        path, offset, dtype, shape = value["@file"]
        if path is None:
            path = own_file
        elif is_url(path):  # another task's file, whose secrets were not written
            path = child(folder, path.rpartition("/")[2])
        return FileArray(path, offset, dtype_named(dtype), tuple(shape), lease)
    if "@array" in value:
        data, dtype, shape = value["@array"]
        return np.frombuffer(bytearray.fromhex(data), dtype_named(dtype)).reshape(shape)
    if "@class" in value:
        name, fields = value["@class"]
        return _RESULT_CLASSES[name](**fields)
    return value
