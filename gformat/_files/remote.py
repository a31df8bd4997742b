"""Bytes from a URL, through fsspec: with retries, and with errors that hold no secret."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from gformat._files.urls import Url, is_http
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array
from gformat.errors import FileError, GFormatError, MissingExtraError, MissingFileError, UsageError

_Result = TypeVar("_Result")

_PAUSES = (0.1, 0.4, 1.6, 5.0)  # seconds before each retry
_LONGEST_PAUSE = 300  # that a server may ask for
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_PAST_THE_END = 416


class _ShortReadError(Exception):
    """A range came back with another size than was asked for."""


def file_system(url: str, storage_options: Mapping[str, Any]) -> tuple[Any, str]:
    """The fsspec file system for a URL, and the path within it."""
    fsspec = import_extra("fsspec", "remote")
    shown = Url(url)
    failure: GFormatError
    try:
        if not is_http(url):
            return fsspec.core.url_to_fs(url, **storage_options)
        from gformat._files.http import HttpSystem

        options = {"encoded": "%" in url, **storage_options}
        scheme, _, _ = url.partition(":")
        options.update(options.pop(scheme, {}))  # fsspec also takes options under the name of their protocol
        return HttpSystem(**options), shown
    except ImportError as error:
        hint = 'install gformat with its extra `remote`; in a clone: pip install ".[remote]"'
        if url.startswith("s3"):
            hint = "pip install s3fs"
        failure = MissingExtraError(f"cannot read {shown}: {error} ({hint})")
    except (ValueError, TypeError) as error:
        failure = UsageError(f"cannot read {shown}: {shown.scrubbed(str(error), storage_options)}")
    except Exception as error:  # some file systems, such as FTP's, connect at once
        failure = _file_error(shown, error, storage_options)
    raise failure  # outside the `except` blocks, so that it does not drag the library's error along


def with_retries(
    url: str, request: Callable[[], _Result], storage_options: Mapping[str, Any] | None = None, action: str = "read"
) -> _Result:
    """Makes a request, again after a fault that may pass, and turns what remains into a FileError."""
    tenacity = import_extra("tenacity", "remote")
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(len(_PAUSES) + 1),
        wait=_pause,
        sleep=time.sleep,
        reraise=True,
    )
    try:
        return retrying(request)
    except GFormatError:
        raise
    except Exception as error:  # each file system has errors of its own
        failure = _file_error(Url(url), error, storage_options or {}, action)
    raise failure  # outside the `except` block, so that it does not drag the library's error along


def _pause(state: Any) -> float:
    """Our own next pause, or the longer one that the server asked for."""
    own = (*_PAUSES, 0)[state.attempt_number - 1]
    return max(own, getattr(state.outcome.exception(), "retry_after", 0))


def download(url: str, target: str, storage_options: Mapping[str, Any]) -> None:
    """Copies a whole object to a local file."""
    system, path = file_system(url, storage_options)
    system.invalidate_cache(path)
    with_retries(url, lambda: system.get_file(path, target), storage_options)


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, Exception) or getattr(error, "retry_after", 0) > _LONGEST_PAUSE:
        return False
    if isinstance(error, (GFormatError, FileNotFoundError, PermissionError, IsADirectoryError, TypeError)):
        return False
    if "Credentials" in type(error).__name__:  # botocore's errors, which we cannot import
        return False
    return getattr(error, "status", None) in (None, *_PASSING_STATUSES)


def _file_error(url: Url, error: BaseException, storage_options: Mapping[str, Any], action: str = "read") -> FileError:
    """ERANGE marks a range that the object does not have, as after it was replaced by a shorter one."""
    status = getattr(error, "status", None)
    if status == 404 or isinstance(error, FileNotFoundError):
        return MissingFileError(f"cannot {action} {url}: no such object")
    reason = url.scrubbed(str(error), storage_options) or type(error).__name__
    if status:
        reason = f"HTTP status {status}"
    if status == _PAST_THE_END or isinstance(error, _ShortReadError):
        return FileError(errno.ERANGE, f"cannot {action} {url}: {reason}")
    return FileError(f"cannot {action} {url}: {reason}")


class RemoteSource:
    """An object at a URL, as a source of bytes."""

    remote = True
    map: Any = None

    def __init__(self, url: str, storage_options: dict[str, Any]) -> None:
        self.location = url
        self._options = storage_options
        self._process = 0
        self._connect()
        self._system.invalidate_cache(self._path)
        info = with_retries(url, lambda: self._system.info(self._path), storage_options)
        if info.get("type") == "directory":
            raise FileError(errno.EISDIR, f"cannot open {Url(url)}: it is a folder, not a file")
        if info.get("size") is None:
            raise FileError(f"the server does not tell the size of {Url(url)}; download the whole file")
        self.size = int(info["size"])

    def _connect(self) -> None:
        if self._process != os.getpid():  # a connection does not survive a fork
            self._system, self._path = file_system(self.location, self._options)
            self._process = os.getpid()

    def read(self, offset: int, size: int) -> Array:
        if not size:
            return np.zeros(0, np.uint8)
        self._connect()

        def request() -> bytes:
            data = self._system.cat_file(self._path, start=offset, end=offset + size)
            if len(data) != size:
                raise _ShortReadError(f"asked for {size} bytes at {offset}, but got {len(data)}")
            return data

        return np.frombuffer(with_retries(self.location, request, self._options), np.uint8)

    def stamp(self) -> None:
        """Asking would cost a request. A change shows in the blocks' checksums."""

    def advise(self, advice: str, offset: int, size: int) -> None:
        pass

    def close(self) -> None:
        pass
