"""A text file as UTF-8 with `\\n` line ends, however it was saved, and the first lines that tell its format."""

from __future__ import annotations

import codecs
import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from gformat._formats import notes
from gformat._formats.guess.encoding import SAMPLE_BYTES, guess_encoding
from gformat._formats.guess.shards import Shards
from gformat._formats.streams import Stream
from gformat.errors import InputError

MAX_LINE_BYTES = 1 << 21
MAX_LIST_BYTES = 1 << 26  # of a line that lists a node's neighbours
_HEAD_BYTES = 1 << 18
_MAX_HEAD_BYTES = 1 << 23
_LEAST_ROWS = 4  # that a head needs among its last lines, to be past its comments
_LAST_LINES = 64


class LineBlock(NamedTuple):
    first_line: int  # from 1
    data: bytes  # whole lines


@dataclass(frozen=True)
class TextFile:
    """Offsets count the bytes after decoding."""

    stream: Stream
    encoding: str = "utf-8"
    lone_returns: bool = False  # lines end with `\r` alone
    notes: notes.Notes = field(default_factory=notes.current)

    @property
    def name(self) -> str:
        return self.stream.name

    @property
    def seekable(self) -> bool:
        return self.encoding == "utf-8" and not self.lone_returns and not self.stream.compression

    def source_fields(self) -> dict[str, Any]:
        """What any `Source` says of its file."""
        return {"name": self.name, "files": self.stream.files, "batch_memory": self.stream.decoder_memory}

    @contextlib.contextmanager
    def open(self, offset: int = 0) -> Iterator[Callable[[memoryview], int]]:
        """Gives a function that fills a buffer, but for the end of the file, and returns the count."""
        with self.stream.open() as file:
            if self.seekable:
                file.seek(offset)
                yield file.readinto  # type: ignore[attr-defined]
                return
            reader = _Decoder(self, file)
            reader.skip(offset)
            yield reader.read_into

    def chunks(self, offset: int = 0, size: int = 1 << 20) -> Iterator[bytes]:
        buffer = memoryview(bytearray(size))
        with self.open(offset) as read_into:
            while count := read_into(buffer):
                yield bytes(buffer[:count])

    def line_blocks(self, first: Line, size: int, longest: int = MAX_LINE_BYTES) -> Iterator[LineBlock]:
        """The lines from `first` on, about `size` bytes at a time."""
        number = first.number
        kept = bytearray()
        for chunk in self.chunks(first.start, min(size, longest)):
            if len(kept) + max(chunk.find(b"\n"), 0) > longest:
                raise self.error(number, f"the line is longer than the limit of {longest} bytes")
            end = chunk.rfind(b"\n") + 1
            if end:
                yield LineBlock(number, bytes(kept + chunk[:end]))
                number += chunk.count(b"\n")
                kept.clear()
            kept += chunk[end:]
        if kept:
            yield LineBlock(number, bytes(kept + b"\n"))

    def lines_before(self, offset: int) -> int:
        count = 0
        for chunk in self.chunks():
            if offset <= 0:
                break
            count += chunk.count(b"\n", 0, offset)
            offset -= len(chunk)
        return count

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def too_long(self, line: int) -> InputError:
        message = f"the line is longer than the limit of {MAX_LINE_BYTES} bytes, or a quote is not closed"
        return self.error(line, message)


class _Decoder:
    def __init__(self, text: TextFile, file: IO[bytes]) -> None:
        self._text = text
        self._file = file
        self._lines = 0
        self._decoder = codecs.getincrementaldecoder(text.encoding)()
        self._ready = memoryview(b"")

    def read_into(self, out: memoryview) -> int:
        done = 0
        while done < len(out) and (len(self._ready) or self._refill()):
            count = min(len(out) - done, len(self._ready))
            out[done : done + count] = self._ready[:count]
            self._ready = self._ready[count:]
            done += count
        return done

    def skip(self, count: int) -> None:
        while count and (len(self._ready) or self._refill()):
            skipped = min(count, len(self._ready))
            self._ready = self._ready[skipped:]
            count -= skipped

    def _refill(self) -> bool:
        raw = self._file.read(_HEAD_BYTES)
        data = raw
        if self._text.encoding != "utf-8":
            data = self._as_utf8(raw)
        if self._text.lone_returns:
            data = data.replace(b"\r", b"\n")
        self._ready = memoryview(data)
        return bool(raw)

    def _as_utf8(self, raw: bytes) -> bytes:
        try:
            data = self._decoder.decode(raw, final=not raw).encode()
        except UnicodeError as error:
            before = raw[: getattr(error, "start", 0)].count(b"\n")
            message = f"the text is not valid {self._text.encoding}; name the right one with --encoding"
            raise self._text.error(self._lines + before + 1, message) from None
        self._lines += data.count(b"\n")
        return data


@dataclass(frozen=True)
class Line:
    number: int  # from 1
    start: int
    end: int  # after its line end
    text: str


@dataclass(frozen=True)
class Head:
    file: TextFile
    data: bytes  # whole lines, without a byte order mark and the lines that the user skips
    start: int
    first_number: int
    whole: bool  # the file has no more lines
    shards: Shards

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def lines(self) -> Iterator[Line]:
        """They are made as they are asked for, since most rules look at a few, and an input may have many files."""
        start = self.start
        for number, text in enumerate(io.BytesIO(self.data), self.first_number):
            yield Line(number, start, start + len(text), text.rstrip(b"\r\n").decode(errors="replace"))
            start += len(text)

    def filled(self, comments: str = "") -> Iterator[Line]:
        """The lines that are neither blank nor start with one of these characters."""
        markers = tuple(comments)
        for line in self.lines():
            text = line.text.lstrip()
            if text and not text.startswith(markers):
                yield line

    def first_text(self, comments: str = "") -> str:
        return next((line.text for line in self.filled(comments)), "")


def read_head(stream: Stream, encoding: str | None = None, shards: Shards | None = None, skipped: int = 0) -> Head:
    """Enough lines to get past any comments. A line that is too long for a table is cut short."""
    file = _recognise(stream, encoding)
    size = _HEAD_BYTES
    while True:
        data = next(file.chunks(size=size), b"")
        whole = len(data) < size
        is_final = whole or size == _MAX_HEAD_BYTES
        if not is_final:
            data = data[: data.rfind(b"\n") + 1]
        start = _after_lines(data, skipped)
        last_lines = data[start:].rsplit(b"\n", _LAST_LINES)[-_LAST_LINES:]
        last_rows = [text for text in last_lines if text.strip() and text.lstrip()[:1] not in b"#%"]
        if is_final or len(last_rows) >= _LEAST_ROWS:
            break
        size = min(size * 8, _MAX_HEAD_BYTES)
    if not whole and start == len(data):
        raise InputError(f"{file.name}: the {skipped} lines to skip are longer than {_MAX_HEAD_BYTES} bytes")
    return Head(file, data[start:], start, skipped + 1, whole, shards or Shards())


def _after_lines(data: bytes, count: int) -> int:
    """The place after any byte order mark and this many lines."""
    file = io.BytesIO(data)
    if data.startswith(codecs.BOM_UTF8):
        file.seek(len(codecs.BOM_UTF8))
    for _ in range(count):
        file.readline()
    return file.tell()


def _recognise(stream: Stream, encoding: str | None) -> TextFile:
    start = stream.head(SAMPLE_BYTES)
    if encoding:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    else:
        encoding = guess_encoding(stream, start)
    text = start.decode(encoding, errors="replace")
    if "\0" in text:
        cause = f"it starts with {start[:12]!r}"
        raise InputError(f"{stream.name} is neither text nor a format that gformat reads: {cause}")
    return TextFile(stream, encoding, lone_returns="\n" not in text and "\r" in text[:-1])
