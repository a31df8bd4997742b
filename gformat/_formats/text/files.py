"""A text file as UTF-8 with `\\n` line ends, however it was saved, and the first lines that tell its format."""

from __future__ import annotations

import codecs
import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO

from gformat._formats.streams import Stream
from gformat.errors import InputError

MAX_LINE_BYTES = 1 << 21
_HEAD_BYTES = 1 << 18
_MAX_HEAD_BYTES = 1 << 23
_SPREADSHEET_BYTES = 64 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_log = logging.getLogger("gformat")


@dataclass(frozen=True)
class TextFile:
    """Offsets count the bytes after decoding."""

    stream: Stream
    encoding: str = "utf-8"
    lone_returns: bool = False  # lines end with `\r` alone

    @property
    def name(self) -> str:
        return self.stream.name

    @property
    def seekable(self) -> bool:
        return self.encoding == "utf-8" and not self.lone_returns and not self.stream.compression

    @contextlib.contextmanager
    def open(self, offset: int = 0) -> Iterator[Callable[[memoryview], int]]:
        """Gives a function that fills a buffer, but for the end of the file, and returns the count."""
        with self.stream.open() as file:
            if self.seekable:
                file.seek(offset)
                yield file.readinto  # type: ignore[attr-defined]
                return
            reader = _Decoder(self, file)
            while offset and (count := reader.read_into(memoryview(bytearray(min(offset, _HEAD_BYTES))))):
                offset -= count
            yield reader.read_into

    def lines_before(self, offset: int) -> int:
        count, buffer = 0, bytearray(1 << 20)
        with self.open() as read_into:
            while offset and (size := read_into(memoryview(buffer)[:offset])):
                count, offset = count + buffer.count(b"\n", 0, size), offset - size
        return count

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def too_long(self, line: int) -> InputError:
        return self.error(
            line, f"the line is longer than the limit of {MAX_LINE_BYTES} bytes, or a quote is not closed"
        )


class _Decoder:
    def __init__(self, text: TextFile, file: IO[bytes]) -> None:
        self._text, self._file, self._lines = text, file, 0
        self._decoder = None if text.encoding == "utf-8" else codecs.getincrementaldecoder(text.encoding)()
        self._ready = memoryview(b"")

    def read_into(self, out: memoryview) -> int:
        done = 0
        while done < len(out) and (len(self._ready) or self._refill()):
            count = min(len(out) - done, len(self._ready))
            out[done : done + count], self._ready = self._ready[:count], self._ready[count:]
            done += count
        return done

    def _refill(self) -> bool:
        data = raw = self._file.read(_HEAD_BYTES)
        if self._decoder:
            try:
                data = self._decoder.decode(raw, not raw).encode()
            except UnicodeError as error:
                before = raw[: getattr(error, "start", 0)].count(b"\n")
                message = f"the text is not valid {self._text.encoding}; name the right one with --encoding"
                raise self._text.error(self._lines + before + 1, message) from None
            self._lines += data.count(b"\n")
        self._ready = memoryview(data.replace(b"\r", b"\n") if self._text.lone_returns else data)
        return bool(raw)


@dataclass(frozen=True)
class Line:
    number: int  # from 1
    start: int
    end: int  # after its line end
    text: str


@dataclass
class Shards:
    """What the files of one input have shown of their first lines, since one alone may be too short to tell."""

    headers: set[tuple[str, ...]] = field(default_factory=set)
    first_rows: set[tuple[str, ...]] = field(default_factory=set)  # of the files that seemed to have no header
    names: list[str] | None = None  # the latest header


@dataclass(frozen=True)
class Head:
    file: TextFile
    lines: list[Line]
    whole: bool  # the file has no more lines
    shards: Shards

    @property
    def end(self) -> int:
        return self.lines[-1].end if self.lines else 0


def read_head(stream: Stream, encoding: str | None, shards: Shards | None = None) -> Head:
    """Enough lines to get past any comments. A line that is too long for a table is cut short."""
    file = _recognise(stream, encoding)
    size = _HEAD_BYTES
    while True:
        buffer = bytearray(size)
        with file.open() as read_into:
            data = bytes(buffer[: read_into(memoryview(buffer))])
        texts = data.split(b"\n")
        whole = len(data) < size
        if not texts[-1] or not (whole or size == _MAX_HEAD_BYTES):
            texts.pop()
        plain = sum(1 for text in texts[-64:] if text.strip() and text.lstrip()[:1] not in b"#%")
        if whole or plain >= 4 or size == _MAX_HEAD_BYTES:
            break
        size = min(size * 8, _MAX_HEAD_BYTES)
    lines, start = [], 0
    for number, text in enumerate(texts, 1):
        end = min(start + len(text) + 1, len(data))
        marked = 3 * (number == 1 and text.startswith(codecs.BOM_UTF8))
        lines.append(Line(number, start + marked, end, text[marked:].rstrip(b"\r").decode(errors="replace")))
        start = end
    return Head(file, lines, whole, shards or Shards())


def _recognise(stream: Stream, encoding: str | None) -> TextFile:
    start = stream.head(_HEAD_BYTES * 4)
    encoding = codecs.lookup(encoding).name.removesuffix("-sig") if encoding else _guess_encoding(stream, start)
    text = start.decode(encoding, errors="replace")
    if "\0" in text:
        raise InputError(
            f"{stream.name} is neither text nor a format that gformat reads: it starts with {start[:12]!r}"
        )
    return TextFile(stream, encoding, "\n" not in text and "\r" in text[:-1])


def _first_accents(stream: Stream) -> bytes:
    """The first stretch of lines that is not plain ASCII, if there is one as early as a spreadsheet could have it."""
    with stream.open() as file:
        for _ in range(_SPREADSHEET_BYTES // _HEAD_BYTES):
            if not (data := file.read(_HEAD_BYTES)).isascii() or not data:
                return data + file.read(3 * _HEAD_BYTES)
    return b""


def _guess_encoding(stream: Stream, start: bytes) -> str:
    name = stream.name
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    for encoding, zeros, others in (("utf-16-le", start[1::2], start[::2]), ("utf-16-be", start[::2], start[1::2])):
        if zeros.count(0) > len(zeros) * 0.6 and 0 not in others and len(start) > 3:
            _log.info("%s: read as %s", name, encoding.upper())
            return encoding
    if len(start) == _HEAD_BYTES * 4 and start.isascii() and re.search(rb"[A-Za-z]{2}", start[-4096:]):
        start = _first_accents(stream)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start, len(start) < _HEAD_BYTES * 4)
    except UnicodeDecodeError:
        if not start.decode(errors="ignore").isascii() or 0 in start:
            return "utf-8"  # some of it is UTF-8, so the bad bytes get an error where they matter
        _log.warning("%s is not UTF-8, so it is read as Windows-1252; --encoding names another", name)
        return "cp1252"
    return "utf-8"
