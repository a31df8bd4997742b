"""A text file as UTF-8 with `\\n` line ends, however it was saved, and the first lines that tell its format."""

from __future__ import annotations

import codecs
import contextlib
import io
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat, takewhile
from typing import IO, Any, NamedTuple

from gformat._formats.find.streams import Stream
from gformat._runtime.threads import ordered_map
from gformat.errors import InputError

MAX_LINE_BYTES = 1 << 21
MAX_LIST_BYTES = 1 << 26  # of a line that lists a node's neighbours
NEWLINE = ord("\n")
NOT_UTF8 = "is not valid UTF-8; name the file's encoding with --encoding, such as cp1252"
ZERO_BYTE_ADVICE = "the file may be damaged; if not, `tr -d '\\000' < FILE > NEW` takes the zero bytes out"

_WIDE_ENCODINGS = ["utf_32", "utf_16", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]
_HEAD_BYTES = 1 << 18
_MAX_HEAD_BYTES = 1 << 23
_LEAST_ROWS = 4  # that a head needs among its last lines, to be past its comments
_FEW_QUOTES = 64
_LAST_LINES = 64
_LINE_ROOM = 1 << 12  # after a block, so that adding the rest of its last line does not move it
_READ_AHEAD_FROM = 1 << 20  # bytes of a compressed file


class Block(NamedTuple):
    offset: int
    data: bytearray  # whole lines, each with its line end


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

    def source_fields(self) -> dict[str, Any]:
        """What any `Source` says of its file."""
        return {"name": self.name, "files": self.stream.files, "batch_memory": self.stream.decoder_memory}

    @contextlib.contextmanager
    def open(self, offset: int = 0) -> Iterator[Any]:
        """A binary file, at an offset."""
        with self.stream.open() as file:
            if self.encoding != "utf-8" or self.lone_returns:
                file = io.BufferedReader(_Recoded(self, file))
            if self.seekable:
                file.seek(offset)
            else:
                file.read(offset)  # it is within the head
            yield file

    def chunks(self, offset: int = 0, size: int = 1 << 20) -> Iterator[bytes]:
        with self.open(offset) as file:
            while chunk := file.read(size):
                yield chunk

    def blocks(self, start: int, size: int, stop: int | None = None, longest: int = MAX_LINE_BYTES) -> Iterator[Block]:
        """The lines that start from the offset `start` up to `stop`, about `size` bytes at a time."""
        blocks = self._blocks(start, size, stop, longest)
        if self.stream.compression and self.stream.size > _READ_AHEAD_FROM:
            return _read_ahead(blocks)
        return blocks

    def _blocks(self, start: int, size: int, stop: int | None, longest: int) -> Generator[Block, None, None]:
        size = min(size, max(self.stream.size * (1 if self.seekable else 64), 1 << 12))
        with self.open(start) as file:
            while stop is None or start < stop:
                count = size if stop is None else min(size, stop - start)
                data = bytearray(count + _LINE_ROOM)
                count = file.readinto(memoryview(data)[:count])
                del data[count:]
                if not data:
                    return
                if data[-1] != NEWLINE:
                    data += file.readline(longest + 1).removesuffix(b"\n")
                    last_line = data.rfind(b"\n") + 1
                    if len(data) - last_line > longest:
                        raise self.too_long(self.line_at(start + last_line), longest)
                    data.append(NEWLINE)
                yield Block(start, data)
                start += len(data)

    def line_at(self, offset: int) -> int:
        """The number of the line that holds an offset. It reads all before that, so only messages call it."""
        number = 1
        for chunk in self.chunks():
            if offset <= 0:
                break
            number += chunk.count(b"\n", 0, offset)
            offset -= len(chunk)
        return number

    def decoded(self, data: bytes | bytearray, offset: int) -> str:
        """The text of the bytes at an offset."""
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise self.error(self.line_at(offset + error.start), f"the text {NOT_UTF8}") from None

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def too_long(self, line: int, longest: int = MAX_LINE_BYTES) -> InputError:
        return self.error(line, f"the line is longer than the limit of {longest} bytes, or a quote is not closed")


def _read_ahead(blocks: Generator[Block, None, None]) -> Iterator[Any]:
    """A compressed file cannot be read in pieces, so a thread unpacks its next block while this one is parsed."""
    with contextlib.closing(blocks), ThreadPoolExecutor(1) as helper:
        yield from takewhile(bool, ordered_map(helper, lambda _: next(blocks, None), repeat(None), ahead=2))


class _Recoded(io.RawIOBase):
    """The UTF-8 of a file that `TextIOWrapper` reads."""

    def __init__(self, text: TextFile, file: IO[bytes]) -> None:
        self._text = text
        self._errors = "surrogateescape" if text.encoding == "utf-8" else "strict"  # UTF-8 is checked cell by cell
        self._reader = io.TextIOWrapper(file, text.encoding, self._errors, newline=None if text.lone_returns else "")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            # A character takes up to four bytes, and BufferedReader asks for no less than its buffer holds.
            data = self._reader.read(len(buffer) // 4).encode(errors=self._errors)
        except UnicodeError as error:
            advice = "name the right one with --encoding"
            raise InputError(f"{self._text.name} is not valid {self._text.encoding} ({error}); {advice}") from None
        buffer[: len(data)] = data
        return len(data)


@dataclass(frozen=True)
class Line:
    number: int  # from 1
    start: int
    end: int  # after its line end
    text: str


@dataclass
class ShardHeaders:
    """The first lines of the files of one input, since one file alone may be too short to tell a header."""

    headers: set[tuple[str, ...]] = field(default_factory=set)
    first_rows: set[tuple[str, ...]] = field(default_factory=set)  # of the files that seemed to have no header
    names: list[str] | None = None  # the latest header
    doubt: InputError | None = None  # about a first line, which a later shard may still settle


@dataclass(frozen=True)
class Head:
    file: TextFile
    data: bytes  # whole lines, without a byte order mark and the lines that the user skips
    start: int
    first_number: int
    whole: bool  # the file has no more lines
    shards: ShardHeaders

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

    def check_utf8(self, line: Line) -> None:
        """For a line whose text is stored, as a header's names are."""
        self.file.decoded(self.data[line.start - self.start : line.end - self.start], line.start)


def read_head(
    stream: Stream, encoding: str | None = None, shards: ShardHeaders | None = None, skipped: int = 0
) -> Head:
    """Enough lines to get past any comments. A line that is too long for a table is cut short."""
    file = _text_file(stream, encoding)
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
        if is_final or (len(last_rows) >= _LEAST_ROWS and not _ends_in_a_long_text(data)):
            break
        size = min(size * 8, _MAX_HEAD_BYTES)
    if not whole and start == len(data):
        raise InputError(f"{file.name}: the {skipped} lines to skip are longer than {_MAX_HEAD_BYTES} bytes")
    return Head(file, data[start:], start, skipped + 1, whole, shards or ShardHeaders())


def _ends_in_a_long_text(data: bytes) -> bool:
    """Whether a quote is open after only a few others, so that the lines so far may be those of one row."""
    quotes = data.count(b'"') - 2 * data.count(b'""')
    return quotes % 2 == 1 and quotes < _FEW_QUOTES


def _after_lines(data: bytes, count: int) -> int:
    """The offset after any byte order mark and this many lines."""
    file = io.BytesIO(data)
    if data.startswith(codecs.BOM_UTF8):
        file.seek(len(codecs.BOM_UTF8))
    for _ in range(count):
        file.readline()
    return file.tell()


def _text_file(stream: Stream, encoding: str | None) -> TextFile:
    start = stream.head(_HEAD_BYTES)
    encoding = codecs.lookup(encoding or _unicode_encoding(start)).name.removesuffix("-sig")
    text = start.decode(encoding, errors="replace")
    if "\0" in text:
        before = text.partition("\0")[0]
        if "\n" in before and "".join(before.split()).isprintable() and "\ufffd" not in before:
            line = before.count("\n") + 1
            raise InputError(f"{stream.name}, line {line}: the text has a zero byte; {ZERO_BYTE_ADVICE}")
        raise InputError(
            f"{stream.name} is neither text nor a format that gformat reads: it starts with {start[:12]!r}"
        )
    return TextFile(stream, encoding, lone_returns="\n" not in text and "\r" in text[:-1])


def _unicode_encoding(start: bytes) -> str:
    """Text in UTF-16 and UTF-32 has zero bytes, and UTF-8 has none. A legacy code page cannot be told from another."""
    if start.count(0) < 2:  # a lone one is damage, which the reader names
        return "utf-8"
    from charset_normalizer import from_bytes

    if len(start) == _HEAD_BYTES:  # it is cut at a line end, so as not to part the two halves of a character
        unit = 4 if b"\0\0" in start[:4] else 2
        start = start[: start.rfind(b"\n") // unit * unit]
    # Its measure of noise is made for prose, and would reject tables of ids, so the threshold lets all pass.
    matches = from_bytes(start, steps=1, threshold=100, cp_isolation=_WIDE_ENCODINGS, preemptive_behaviour=False)
    return next((match.encoding for match in matches if "\n" in str(match) or str(match).isascii()), "utf-8")
