"""URLs, and keeping their passwords and signatures out of all that is shown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_URL_IN_TEXT = re.compile(_URL.pattern + r"[^\s'\"]*")
# Up to the last `@` before the path. A password may also hold a bare slash, as keys of S3 do; a port is no password.
_USER = re.compile(r"(?<=//)(?:[^/?#]*|[^/?#:@\[]*:(?!:|\d*[/?#])[^@]*)@")
_SECRET_OPTION = re.compile(r"key|secret|token|passw|sig|auth|credential|cookie|connection_string", re.IGNORECASE)
_SHORTEST_SECRET = 4  # hiding every shorter text would garble a message


class Url(str):
    """A URL whose text, however it is printed or logged, has no secrets. `whole` is the URL as it was given."""

    whole: str

    def __new__(cls, whole: str) -> Url:
        url = super().__new__(cls, without_secrets(whole))
        url.whole = whole
        return url

    def scrubbed(self, message: str, storage_options: Mapping[str, object]) -> str:
        """A library's message without the secrets of this URL, of its options, or of a URL that it redirected to."""
        message = _URL_IN_TEXT.sub(lambda found: without_secrets(found[0]), message)
        secrets = list(_secret_options(storage_options))
        for user in _USER.findall(self.whole):
            secrets += user.removesuffix("@").split(":", 1)
        secrets.append(_query(self.whole))
        secrets += [unquote(secret) for secret in secrets]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                message = message.replace(secret, "***")
        return message


def is_url(location: object) -> bool:
    return isinstance(location, str) and _URL.match(location) is not None


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def without_secrets(location: str) -> str:
    """A location for messages. A URL loses its user and password, and a query that may hold a signature."""
    if not is_url(location):
        return location
    return _USER.sub("", location).removesuffix(_query(location))


def options_without_secrets(options: Mapping[str, Any]) -> dict[str, Any]:
    """The storage options that are plain settings. Headers, and objects such as sessions, may hold anything."""
    kept: dict[str, Any] = {}
    for name, value in options.items():
        if name == "headers" or _SECRET_OPTION.search(str(name)):
            continue
        if isinstance(value, Mapping):
            kept[name] = options_without_secrets(value)
        elif isinstance(value, str):
            kept[name] = without_secrets(value)
        elif isinstance(value, (bool, int, float)):
            kept[name] = value
    return kept


def _query(url: str) -> str:
    _, mark, query = _USER.sub("", url).partition("?")
    if is_http(url) or "=" in query:
        return mark + query
    return ""  # in other stores, a lone question mark is a glob's


def _secret_options(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secret_options(value)
        elif isinstance(value, str) and _SECRET_OPTION.search(str(name)):
            yield value
