"""Bytes from a URL, through fsspec."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import Array
from gformat.errors import FileError, GFormatError, MissingExtraError, MissingFileError, UsageError

_PAUSES = (0.1, 0.4, 1.6, 5.0)  # seconds before each retry
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)


def without_secrets(url: str) -> str:
    """A URL for messages: without its password, or a query that may hold a signature."""
    return re.sub(r"(?<=//)[^/@]*@", "", url).split("?")[0]


def file_system(url: str, storage_options: dict[str, Any]) -> tuple[Any, str]:
    """The fsspec file system for a URL, and the path within it."""
    fsspec = import_extra("fsspec", "remote")
    if url.lower().startswith(("http://", "https://")):
        client = {"raise_for_status": _check_response, "trust_env": True, **storage_options.get("client_kwargs", {})}
        storage_options = {"encoded": "%" in url, **storage_options, "client_kwargs": client}
    try:
        return fsspec.core.url_to_fs(url, **storage_options)
    except ImportError as error:
        hint = "pip install s3fs" if url.startswith("s3") else 'in the gformat checkout, pip install ".[remote]"'
        raise MissingExtraError(f"cannot read {without_secrets(url)}: {error} ({hint})") from error
    except ValueError as error:
        raise UsageError(f"cannot read {without_secrets(url)}: {error}") from error


async def _check_response(response: Any) -> None:
    """Stops at the reply's head where fsspec would download a whole object in place of a range."""
    wanted = response.request_info.headers.get("Range")
    if wanted and response.status < 300:
        given = response.headers.get("Content-Range", "")
        if response.status != 206 or not given.startswith(wanted.replace("=", " ").split("-")[0] + "-"):
            response.close()
            raise FileError(
                f"the server of {without_secrets(str(response.url))} ignores range requests; "
                "download the whole file, and open that"
            )


def with_retries(url: str, request: Callable[[], Any]) -> Any:
    """Makes a request, again after a fault that may pass, and turns what remains into a FileError."""
    for pause in (*_PAUSES, None):
        try:
            return request()
        except GFormatError:
            raise
        except Exception as error:  # each file system has errors of its own
            # fsspec reports any failure to learn the size of an HTTP object as FileNotFoundError, with the true cause.
            cause = error.__cause__ if isinstance(error, FileNotFoundError) and is_http(url) else None
            cause = cause or error
            status = getattr(cause, "status", None)
            if status == 404 or isinstance(cause, FileNotFoundError):
                raise MissingFileError(f"cannot read {without_secrets(url)}: no such object") from error
            lasting = isinstance(cause, (PermissionError, TypeError)) or "Credentials" in type(cause).__name__
            if pause is None or lasting or status not in (None, *_PASSING_STATUSES):
                reason = f"HTTP status {status}" if status else str(cause) or type(cause).__name__
                raise FileError(f"cannot read {without_secrets(url)}: {reason}") from error
            time.sleep(pause)


def is_http(url: str) -> bool:
    return url.lower().startswith("http")


class RemoteSource:
    remote = True
    map: Any = None

    def __init__(self, url: str, storage_options: dict[str, Any]) -> None:
        self.location = url
        self._options, self._process = storage_options, 0
        self._connect()
        self._system.invalidate_cache(self._path)
        size = with_retries(url, lambda: self._system.info(self._path)).get("size")
        if size is None:
            raise FileError(f"the server does not tell the size of {without_secrets(url)}; download the whole file")
        self.size = int(size)

    def _connect(self) -> None:
        if self._process != os.getpid():  # a connection does not survive a fork
            self._system, self._path = file_system(self.location, self._options)
            self._process = os.getpid()

    def read(self, offset: int, size: int) -> Array:
        self._connect()

        def request() -> bytes:
            data = self._system.cat_file(self._path, start=offset, end=offset + size)
            if len(data) != size:
                raise ConnectionError(f"asked for {size} bytes at {offset}, but got {len(data)}")
            return data

        return np.frombuffer(with_retries(self.location, request) if size else b"", np.uint8)

    def advise(self, advice: str, offset: int, size: int) -> None:
        pass

    def close(self) -> None:
        pass
