"""Cuts a text file into pieces, a piece into blocks of whole lines, and a block into rows of fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._formats.model import NotSplittableError
from gformat._formats.options import DOUBLE_COLON
from gformat._formats.text import small_files
from gformat._formats.text.files import MAX_LINE_BYTES, TextFile
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import InputError

PIECE_BYTES = 1 << 24
SPARE = 32  # bytes that kernels may read past the text
NEWLINE = ord("\n")
QUOTING_ADVICE = "if quote marks are plain text in this file, pass --no-quoting"
_WINDOW = 1 << 12
# The kernels know delimiters of one byte, so `::` becomes a control character and a blank, which they trim.
_COLONS_STAND_IN = b"\x1f "


class NumberMarks(NamedTuple):
    decimal: str = "."  # one character, or two if either may be used
    thousands: str = ""


@dataclass(frozen=True)
class Syntax:
    width: int  # fields per row
    delimiter: str = " "
    comments: str = "#%"
    doubt_comments: bool = False  # ids are text, so a line like `#a,#b` may be a row
    header: bytes = b""
    marks: NumberMarks = NumberMarks()  # noqa: RUF009 (it is immutable)
    quoting: bool = True
    advice: str = ""  # what else the file may be, for an error about a row

    def advised(self, message: str) -> str:
        return f"{message}; {self.advice}" if self.advice else message


class Spans(NamedTuple):
    """Fields as offsets into a text that has SPARE bytes after it."""

    text: Array
    starts: Array
    stops: Array

    @property
    def address(self) -> int:
        return self.text.ctypes.data

    def texts(self, items: Any = slice(None)) -> Strings:
        starts = self.starts[items]
        return Strings.gather(self.text, starts.astype(np.int64), self.stops[items] - starts)


@dataclass
class Rows:
    """One block's rows: integers by column where the fast way took it, else the place of each field."""

    syntax: Syntax
    count: int
    line_of: Callable[[int], int]
    file: TextFile
    integers: Array | None = None
    spans: Spans | None = None  # rows by columns

    def error(self, row: int, message: str) -> InputError:
        return self.file.error(self.line_of(row), self.syntax.advised(message))

    def fields(self, columns: Any) -> Spans:
        """Those of a column or a list of them, row after row."""
        assert self.spans is not None
        text, starts, stops = self.spans
        return Spans(text, starts[: self.count, columns].flatten(), stops[: self.count, columns].flatten())

    def plain_integers(self, columns: Any) -> Array:
        """The same, where the fast way took the block."""
        assert self.integers is not None
        return self.integers[columns, : self.count].T.ravel().astype(np.int64)

    def texts(self, columns: Any, items: Any = slice(None)) -> Strings:
        if self.integers is not None:
            return Strings.from_objects(self.plain_integers(columns)[items])
        return self.fields(columns).texts(items)


class _Split(NamedTuple):
    rows: Rows
    used_bytes: int
    used_lines: int


@dataclass(frozen=True)
class TextRange:
    """The lines of a file that start from `start` up to `stop`."""

    file: TextFile
    syntax: Syntax
    start: int
    stop: int | None = None
    aligned: bool = True  # a line starts at `start`

    def source_fields(self, convert: Callable[[Rows], Any]) -> dict[str, Any]:
        """The fields of a `Source` that yields `convert` of each block."""
        stream = self.file.stream
        return self.file.source_fields() | {
            "pieces": [partial(_converted, part, convert) for part in self._parts()],
            "unsplit": partial(_converted, self, convert),
            "locate": self.locate,
            "size": stream.size if stream.compression else stream.size // 2,
        }

    def _parts(self) -> list[TextRange]:
        size = self.file.stream.size
        if not self.file.seekable or size - self.start <= PIECE_BYTES:
            return [self]
        starts = range(self.start, size, PIECE_BYTES)
        parts = [replace(self, start=at, stop=at + PIECE_BYTES, aligned=at == self.start) for at in starts]
        parts[-1] = replace(parts[-1], stop=None)
        return parts

    def locate(self, record: int) -> str:
        for rows in self.blocks(1 << 20):
            if record < rows.count:
                return f"line {rows.line_of(record)}"
            record -= rows.count
        return "its end"

    def blocks(self, size: int) -> Iterator[Rows]:
        """Yields at least one block. A block's text is gone once the next is asked for."""
        origin = self._first_line_start()
        position = origin
        lines_done = 0
        kept = 0  # bytes of an unfinished row, at the start of the buffer
        buffer = np.empty(self._useful_size(origin, size) + SPARE, np.uint8)
        with self.file.open(origin) as read_into:
            while True:
                filled = kept + read_into(buffer[kept:-SPARE].data)
                is_last = filled < len(buffer) - SPARE
                if is_last and (not filled or buffer[filled - 1] != NEWLINE):
                    buffer[filled] = NEWLINE
                    filled += 1
                end = _after_last_line(buffer, filled)
                if self.stop is not None and position + end >= self.stop:
                    end = _after_line_at(buffer, self.stop - position - 1, end)
                    is_last = True
                line_at = partial(self._line_number, origin, lines_done)
                rows, used_bytes, used_lines = self._split(buffer, end, line_at)
                if is_last and used_bytes < end:
                    if self.stop is not None:
                        raise NotSplittableError
                    message = f"a quote opens here, and is never closed; {QUOTING_ADVICE}"
                    raise self.file.error(line_at(used_lines), message)
                if rows.count or is_last:
                    yield rows
                if is_last:
                    return
                position += used_bytes
                lines_done += used_lines
                kept = filled - used_bytes
                if kept > MAX_LINE_BYTES:
                    raise self.file.too_long(line_at(used_lines))
                buffer = _moved_to_front(buffer, used_bytes, filled)

    def _useful_size(self, start: int, size: int) -> int:
        if self.stop is not None:
            return min(size, max(self.stop - start, 0) + _WINDOW)
        if self.file.seekable:
            return min(size, max(self.file.stream.size - start, 0) + 1)
        return size

    def _line_number(self, origin: int, lines_done: int, line: int) -> int:
        """It counts the lines of all earlier pieces, so only messages call it."""
        return self.file.lines_before(origin) + lines_done + line + 1

    def _first_line_start(self) -> int:
        if self.aligned:
            return self.start
        with self.file.stream.open() as file:
            file.seek(self.start - 1)
            return self.start - 1 + len(file.readline(MAX_LINE_BYTES + 1))  # an earlier piece refuses a longer line

    def _split(self, buffer: Array, size: int, line_at: Callable[[int], int]) -> _Split:
        """The rows in the first `size` bytes."""
        if size and self._may_be_plain(chr(buffer[0])) and small_files.is_worth_trying(size):
            columns = small_files.plain_integers(buffer[:size].tobytes(), self.syntax.width, self.syntax.delimiter)
            if columns is not None:
                _, count = columns.shape
                return _Split(Rows(self.syntax, count, line_at, self.file, columns), size, count)
        return self._split_by_kernel(buffer, size, line_at)

    def _split_by_kernel(self, buffer: Array, size: int, line_at: Callable[[int], int]) -> _Split:
        from gformat._formats.text import kernels

        syntax = self.syntax
        capacity = min(_count_lines(buffer[:size]), size // syntax.width) + 1
        if size and self._may_be_plain(chr(buffer[0])):
            delimiter = ord(syntax.delimiter)
            other = kernels.TAB if delimiter == kernels.SPACE else delimiter
            integers = np.empty((syntax.width, capacity), np.int32)
            count = kernels.parse_plain(buffer.ctypes.data, size, delimiter, other, integers)
            if count >= 0:
                return _Split(Rows(syntax, count, line_at, self.file, integers), size, count)

        if syntax.delimiter == DOUBLE_COLON:
            buffer[:size] = np.frombuffer(_without_colons(buffer[:size].tobytes()), np.uint8)
        starts, stops = np.empty((2, capacity, syntax.width), np.int32)
        lines = np.empty(capacity, np.int32)
        count, used_bytes, used_lines, status, found = kernels.split_fields(
            buffer.ctypes.data, size, _tokens(syntax), kernels.Fields(starts, stops, lines)
        )
        if status in (kernels.WRONG_COUNT, kernels.DOUBTFUL_COMMENT):
            rest = buffer[used_bytes:size][:80].tobytes().replace(_COLONS_STAND_IN, DOUBLE_COLON.encode())
            shown = rest.splitlines()[0].decode(errors="replace")
            message = syntax.advised(f"expected {syntax.width} fields, but found {found}: {shown!r}")
            if status == kernels.DOUBTFUL_COMMENT:
                message = doubtful_comment(shown)
            raise self.file.error(line_at(used_lines), message)
        rows = Rows(syntax, count, lambda row: line_at(int(lines[row])), self.file, spans=Spans(buffer, starts, stops))
        return _Split(rows, used_bytes, used_lines)

    def _may_be_plain(self, first: str) -> bool:
        """The fast way skips no lines, so neither a header nor a comment may look like integers."""
        syntax = self.syntax
        has_look_alikes = syntax.header[:1].isdigit() or any(map(str.isdigit, syntax.comments))
        return first.isdecimal() and not has_look_alikes and syntax.delimiter != DOUBLE_COLON


def _tokens(syntax: Syntax) -> Any:
    from gformat._formats.text import kernels

    delimiter = syntax.delimiter.encode()
    header = syntax.header
    if syntax.delimiter == DOUBLE_COLON:
        delimiter = _COLONS_STAND_IN
        header = _without_colons(header)
    comments = np.full(256, kernels.NO_COMMENT, np.uint8)
    comments[list(syntax.comments.encode())] = kernels.COMMENT_OR_ROW if syntax.doubt_comments else kernels.COMMENT
    quote = kernels.QUOTE if syntax.quoting else kernels.NO_BYTE
    return kernels.Tokens(delimiter[0], quote, comments, np.frombuffer(bytearray(header), np.uint8))


def _without_colons(text: bytes) -> bytes:
    return text.replace(DOUBLE_COLON.encode(), _COLONS_STAND_IN)


def doubtful_comment(line: str) -> str:
    marker = line.lstrip()[0]
    return f"{line!r} may be a comment or a row; pass --comment '{marker}' if it is a comment, and else --comment none"


def _converted(part: TextRange, convert: Callable[[Rows], Any], size: int) -> Iterator[Any]:
    if size >= PIECE_BYTES:  # then a piece is one block, with the line that crosses its end
        return map(convert, part.blocks(size + _WINDOW))
    return map(convert, part.blocks(max(size // 2, 64)))


def _count_lines(text: Array) -> int:
    step = 1 << 18  # so that the comparison's result stays in the cache
    return sum(int(np.count_nonzero(text[at : at + step] == NEWLINE)) for at in range(0, len(text), step))


def _after_last_line(buffer: Array, size: int) -> int:
    """0 where no line ends."""
    for stop in range(size, 0, -_WINDOW):
        start = max(stop - _WINDOW, 0)
        found = buffer[start:stop].tobytes().rfind(b"\n")
        if found >= 0:
            return start + found + 1
    return 0


def _after_line_at(buffer: Array, place: int, size: int) -> int:
    """The end of the line that holds a place; 0 for a place before the buffer."""
    if place < 0:
        return 0
    for start in range(place, size, _WINDOW):
        found = buffer[start : min(start + _WINDOW, size)].tobytes().find(b"\n")
        if found >= 0:
            return start + found + 1
    return 0


def _moved_to_front(buffer: Array, start: int, stop: int) -> Array:
    """The buffer, or a larger one if these bytes would take more than half of it."""
    rest = buffer[start:stop].copy()
    if 2 * len(rest) > len(buffer) - SPARE:
        buffer = np.empty(2 * len(rest) + SPARE, np.uint8)
    buffer[: len(rest)] = rest
    return buffer
