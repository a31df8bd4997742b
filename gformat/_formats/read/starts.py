"""Gets only the start of a long URL or of standard input, which is all that a dry run reads of a table."""

from __future__ import annotations

import io
import sys
from dataclasses import replace

from gformat._files.remote import RemoteSource
from gformat._files.urls import is_url, without_secrets
from gformat._formats.find.streams import Spool, Stream, compression_of
from gformat._formats.guess.content import START_BYTES, binary_format, text_format
from gformat._formats.text.files import read_head
from gformat.errors import GFormatError

_FETCHED_BYTES = 4 << 20
_PLAIN_BYTES = 2 << 20  # which the bytes above give in any compression
_READ_WHOLE = ("toml", "json", "graphml", "gexf", "gml", "pajek")


class StartSpool(Spool):
    def stream(self, location: str) -> Stream:
        if location == "-":
            return self._standard_input()
        if is_url(location) and (start := self._remote_start(location)):
            return self._start_of_table(without_secrets(location), location, start) or super().stream(location)
        return super().stream(location)

    def _standard_input(self) -> Stream:
        name = "standard input"
        start = sys.stdin.buffer.read(_FETCHED_BYTES)
        if len(start) == _FETCHED_BYTES and (stream := self._start_of_table(name, None, start)):
            return stream
        path = self.copy(io.BytesIO(start))
        with open(path, "ab") as file:
            file.writelines(iter(lambda: sys.stdin.buffer.read(_FETCHED_BYTES), b""))
        return replace(super().stream(path), name=name, origin=None)

    def _remote_start(self, url: str) -> bytes:
        """Nothing for a short file, and where the server has no ranges. Any other error comes again in the download."""
        try:
            source = RemoteSource(url, self.storage_options or {})
            return source.read(0, _FETCHED_BYTES).tobytes() if source.size > _FETCHED_BYTES else b""
        except GFormatError:
            return b""

    def _start_of_table(self, name: str, origin: str | None, start: bytes) -> Stream | None:
        """None for a format that cannot be read from its start alone."""
        fetched = Stream(name, self.copy(io.BytesIO(start)), origin, compression_of(start))
        plain = fetched.head(_PLAIN_BYTES)
        if binary_format(name, plain[:START_BYTES]):
            return None
        stream = Stream(name, self.copy(io.BytesIO(plain)), origin)
        return None if text_format(read_head(stream)) in _READ_WHOLE else stream
