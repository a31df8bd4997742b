"""How gformat speaks HTTP: fsspec's client, with the defaults changed that do not suit ranges of large files."""

from __future__ import annotations

import contextlib
import email.utils
import functools
import re
import time
from collections.abc import Mapping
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

    @functools.cached_property
    def _targets(self) -> dict[str, Url]:
        """Where each URL was last redirected to."""
        return {}

    def encode_url(self, url: str) -> yarl.URL:
        if isinstance(url, Url):
            url = url.whole
        return yarl.URL(url, encoded=self.encoded)

    async def _cat_file(self, url: str, start: int | None = None, end: int | None = None, **options: Any) -> bytes:
        """A range. It asks the target of an earlier redirect, such as a signed URL, until that expires."""
        wanted = {"Range": await self._process_limits(url, start, end)}
        whole = str(self.encode_url(url))
        if target := self._targets.get(whole):
            with contextlib.suppress(StatusError):
                return await self._get(yarl.URL(target.whole, encoded=True), whole, wanted)
            self._targets.pop(whole, None)
        return await self._get(self.encode_url(url), whole, wanted)

    async def _get(self, asked: yarl.URL, first: str, headers: dict[str, str]) -> bytes:
        session = await self.set_session()
        options = self._uncompressed(headers)
        if asked.origin() != yarl.URL(first, encoded=True).origin():  # as in a redirect, credentials stay behind
            options = {**options, "auth": None, "headers": {**headers, "Accept-Encoding": "identity"}}
        async with session.get(asked, **options) as response:
            if response.history and not self._has_credentials_for_all_hosts():
                self._targets[first] = Url(str(response.url))
            return await response.read()

    def _has_credentials_for_all_hosts(self) -> bool:
        """The session would send these to a target that is asked directly, where a redirect drops them."""
        return bool({"auth", "headers", "cookies"} & set(self.client_kwargs))

    async def _get_file(self, rpath: str, lpath: str, **options: Any) -> None:
        """A download. After a dropped connection it goes on where it was, for as long as each try brings more."""
        session = await self.set_session()
        resuming: dict[str, str] = {}
        version = None
        with open(lpath, "wb") as file:
            while True:
                done = file.tell()
                try:
                    async with session.get(self.encode_url(rpath), **self._uncompressed(resuming)) as response:
                        if done and _version(response) != version:
                            raise FileError(f"{rpath} changed on the server while it was being read; start again")
                        version = _version(response)
                        can_resume = done or _serves_ranges(response)
                        async for chunk in response.content.iter_any():
                            file.write(chunk)
                    return
                except aiohttp.ClientPayloadError:
                    if file.tell() == done or not can_resume:
                        raise
                resuming = {"Range": f"bytes={file.tell()}-"}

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

    def _uncompressed(self, more_headers: dict[str, str] | None = None) -> dict[str, Any]:
        """The options of a request. A server that compresses its reply gives another size, and ignores ranges."""
        headers = {**self.kwargs.get("headers", {}), **(more_headers or {}), "Accept-Encoding": "identity"}
        return {**self.kwargs, "headers": headers}


def _version(response: aiohttp.ClientResponse) -> list[str | None]:
    """What tells an object from one that replaced it, in a reply with all of it or with a range."""
    size = response.headers.get("Content-Range", "").rpartition("/")[2] or response.headers.get("Content-Length")
    return [size, response.headers.get("ETag"), response.headers.get("Last-Modified")]


def _serves_ranges(response: aiohttp.ClientResponse) -> bool:
    return response.headers.get("Accept-Ranges") == "bytes" and "Content-Encoding" not in response.headers


async def _check_response(response: aiohttp.ClientResponse) -> None:
    """Stops at the head of a reply that is an error, or a whole object in place of a range."""
    if response.status >= 400:
        response.close()
        raise StatusError(response.status, _asked_pause(response.headers))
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


def _asked_pause(headers: Mapping[str, str]) -> float:
    """`Retry-After` gives either seconds or a date. `RateLimit` gives the seconds until its quota is renewed."""
    retry_after = headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    if renewal := re.search(r"\b(?:t|reset)=(\d+)", headers.get("RateLimit", "")):
        return float(renewal[1])
    return 0
