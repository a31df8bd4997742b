"""Whole-file operations that work alike on a local path and on an object at a URL."""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

from gformat._files.remote import file_system, with_retries
from gformat._files.urls import Url, is_http, is_url
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.messages import file_errors
from gformat.errors import FileError, MissingFileError, OutputExistsError, UsageError

_Result = TypeVar("_Result")


class RemotePath(Url):
    """A URL with what it takes to reach it. Only a pickle has its secrets, so send that to workers alone."""

    options: Mapping[str, Any]
    staged: str | None = None  # the local file that holds its bytes until they are uploaded

    def __new__(cls, whole: str, options: Mapping[str, Any] | None = None) -> RemotePath:
        path: Any = super().__new__(cls, whole)
        path.options = options or {}
        return path

    def __add__(self, suffix: str) -> RemotePath:
        return RemotePath(self.whole + suffix, self.options)

    def request(self, action: str, call: Callable[[Any, str], _Result]) -> _Result:
        """Calls a function with the file system and the path within it."""
        system, path = file_system(self.whole, self.options)
        return with_retries(self.whole, lambda: call(system, path), self.options, action)

    def info(self) -> dict[str, Any]:
        return self.request("read", lambda system, path: _fresh(system).info(path))

    def read(self, start: int, stop: int) -> bytes:
        return self.request("read", lambda system, path: system.cat_file(path, start=start, end=stop))

    def upload(self, local: str) -> None:
        self.request("write", lambda system, path: _with_folder(system, path).put_file(local, path))


def _fresh(system: Any) -> Any:
    system.invalidate_cache()  # other machines write here too
    return system


def _with_folder(system: Any, path: str) -> Any:
    if not system.async_impl:  # the others are object stores, which have no folders, and would make a bucket
        system.makedirs(path.rpartition("/")[0], exist_ok=True)
    return system


def writable(location: PathLike, storage_options: Mapping[str, Any] | None) -> str:
    """A caller's output or folder, as the functions below take it."""
    name = as_path(location)
    if not is_url(name) or isinstance(name, RemotePath):
        return name
    path = RemotePath(name.rstrip("/"), storage_options)
    if is_http(name) or "::" in path or "?" in name or glob.has_magic(path):  # fsspec removes by glob
        raise UsageError(f"cannot write to the URL {path}; name a plain path in a store, such as s3://bucket/name")
    return path


def child(folder: str, name: str) -> str:
    return folder + f"/{name}" if isinstance(folder, RemotePath) else os.path.join(folder, name)


def exists(path: str) -> bool:
    """Whether there is such a file."""
    if not isinstance(path, RemotePath):
        return os.path.isfile(path)
    try:
        return bool(path.info()["type"] == "file")
    except MissingFileError:
        return False


def names_in(folder: str) -> list[str]:
    """Those of its files and folders. A folder that does not exist has none."""
    with contextlib.suppress(FileNotFoundError):
        if isinstance(folder, RemotePath):
            found = folder.request("list", lambda system, path: _fresh(system).ls(path, detail=False))
            return [name.rstrip("/").rpartition("/")[2] for name in found]
        with file_errors("list", folder):
            return os.listdir(folder)
    return []


def open_file(path: str) -> IO[bytes]:
    """At a URL, each read is one request for just those bytes."""
    if isinstance(path, RemotePath):
        return path.request("read", lambda system, own: _fresh(system).open(own, "rb", cache_type="none"))
    return open(path, "rb")


def read_file(path: str) -> bytes:
    if isinstance(path, RemotePath):
        return path.request("read", lambda system, own: system.cat_file(own, start=0))
    with open(path, "rb") as file:
        return file.read()


def write_file(path: str, data: bytes) -> None:
    """It appears whole or not at all, but is not synced."""
    if isinstance(path, RemotePath):
        path.request("write", lambda system, own: _with_folder(system, own).pipe_file(own, data))
        return
    temporary = f"{path}.{secrets.token_hex(4)}.tmp"
    with file_errors("write", path):
        with open(temporary, "wb") as file:
            file.write(data)
        os.replace(temporary, path)


def rename(path: str, other: str) -> None:
    """Within one folder. A file that does not exist is no error."""
    with contextlib.suppress(FileNotFoundError):
        if isinstance(path, RemotePath):
            name = other.rpartition("/")[2]
            path.request("rename", lambda system, own: system.cp_file(own, f"{own.rpartition('/')[0]}/{name}"))
            remove(path)
        else:
            os.replace(path, other)


def remove(path: str) -> None:
    """A file that does not exist is no error."""
    with contextlib.suppress(FileNotFoundError):
        if isinstance(path, RemotePath):
            path.request("remove", lambda system, own: system.rm_file(own))
        else:
            with file_errors("remove", path):
                os.unlink(path)


def remove_folder(folder: str) -> None:
    """Removes what it can of a folder and all that is in it."""
    if isinstance(folder, RemotePath):
        with contextlib.suppress(FileError):
            folder.request("remove", lambda system, path: _fresh(system).rm(path, recursive=True))
    else:
        shutil.rmtree(folder, ignore_errors=True)


def refuse_existing(name: str) -> OutputExistsError:
    return OutputExistsError(errno.EEXIST, f"{name} exists; pass --force (force=True in Python) to replace it")
