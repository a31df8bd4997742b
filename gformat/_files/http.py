"""How gformat speaks HTTP: fsspec's client, with the defaults changed that do not suit ranges of large files."""

from __future__ import annotations

import contextlib
import email.utils
import time
from typing import Any

import aiohttp
import yarl
from fsspec.implementations.http import HTTPFileSystem

from gformat._files.urls import Url, without_secrets
from gformat.errors import FileError

_CONNECT_SECONDS = 30
_STALL_SECONDS = 60
_VERSION_HEADERS = ("ETag", "Content-MD5", "Digest", "Last-Modified")


class StatusError(Exception):
    """A reply with an error status. Unlike aiohttp's error, it holds no URL."""

    def __init__(self, status: int, retry_after: float) -> None:
        super().__init__(f"HTTP status {status}")
        self.status = status
        self.retry_after = retry_after


class HttpSystem(HTTPFileSystem):
    """Its paths are `Url`s, since fsspec logs them and puts them into its errors."""

    def __init__(self, client_kwargs: dict[str, Any] | None = None, **options: Any) -> None:
        policy = {
            "raise_for_status": _check_response,
            "trust_env": True,  # heed the proxy variables
            # A large download takes as long as it takes. Only a stall ends it.
            "timeout": aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=_STALL_SECONDS),
            "requote_redirect_url": False,  # a signature covers the URL as the server spelt it
        }
        super().__init__(client_kwargs=policy | (client_kwargs or {}), **options)

    def encode_url(self, url: str) -> yarl.URL:
        if isinstance(url, Url):
            url = url.whole
        return yarl.URL(url, encoded=self.encoded)

    async def _cat_file(self, url: str, start: int | None = None, end: int | None = None, **options: Any) -> bytes:
        return await super()._cat_file(url, start, end, **self._uncompressed(), **options)

    async def _info(self, url: str, **options: Any) -> dict[str, Any]:
        """An object's size and version. fsspec's own logs the whole URL, and calls every failure a missing file."""
        with contextlib.suppress(StatusError, aiohttp.ClientError):  # a signed URL may allow GET alone
            info = await self._info_by("HEAD", url)
            if info["size"] is not None:
                return info
        return await self._info_by("GET", url)

    async def _info_by(self, method: str, url: str) -> dict[str, Any]:
        session = await self.set_session()
        async with session.request(method, self.encode_url(url), **self._uncompressed()) as response:
            headers = response.headers
        info: dict[str, Any] = {"name": str(url), "type": "file", "size": None}
        if headers.get("Content-Encoding", "") in ("", "identity"):
            info["size"] = response.content_length
        return info | {name: headers[name] for name in _VERSION_HEADERS if name in headers}

    def _uncompressed(self) -> dict[str, Any]:
        """The options of a request. A server that compresses its reply gives another size, and ignores ranges."""
        headers = {**self.kwargs.get("headers", {}), "Accept-Encoding": "identity"}
        return {**self.kwargs, "headers": headers}


async def _check_response(response: aiohttp.ClientResponse) -> None:
    """Stops at the head of a reply that is an error, or a whole object in place of a range."""
    if response.status >= 400:
        response.close()
        raise StatusError(response.status, _seconds_until(response.headers.get("Retry-After", "")))
    wanted = response.request_info.headers.get("Range")
    if not wanted or response.status >= 300:
        return
    first_byte, _, _ = wanted.removeprefix("bytes=").partition("-")
    if response.status != 206 or not response.headers.get("Content-Range", "").startswith(f"bytes {first_byte}-"):
        response.close()
        raise FileError(
            f"the server of {without_secrets(str(response.url))} ignores range requests; "
            "download the whole file, and open that"
        )


def _seconds_until(retry_after: str) -> float:
    """The header gives either seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
