"""Cuts a text file into pieces, a piece into blocks of whole lines, and a block into rows of fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._formats.model import NotSplittableError
from gformat._formats.text.files import MAX_LINE_BYTES, TextFile
from gformat._store.strings import Strings
from gformat.errors import InputError

PIECE_BYTES = 1 << 24
SPARE = 32  # bytes that kernels may read past the text


@dataclass(frozen=True)
class Syntax:
    width: int  # fields per row
    delimiter: str = " "
    comments: str = "#%"
    doubt_comments: bool = False  # ids are text, so a line like `#a,#b` may be a row
    header: bytes = b""
    decimal: str = ".."  # two decimal marks, and maybe a thousands mark


@dataclass
class Rows:
    """One block's rows: integers by column where the fast way took it, else the place of each field."""

    syntax: Syntax
    count: int
    line_of: Callable[[int], int]
    file: TextFile
    integers: Array | None = None
    text: Array | None = None
    starts: Array | None = None
    stops: Array | None = None

    def error(self, row: int, message: str) -> InputError:
        return self.file.error(self.line_of(row), message)

    def fields(self, columns: Any) -> tuple[int, Array, Array]:
        """The text's address, and the flat starts and stops of a column or a list of them."""
        assert self.text is not None and self.starts is not None and self.stops is not None
        return (
            self.text.ctypes.data,
            self.starts[: self.count, columns].flatten(),
            self.stops[: self.count, columns].flatten(),
        )

    def texts(self, columns: Any, items: Any = slice(None)) -> Strings:
        if self.integers is not None:
            return Strings.from_objects(self.integers[columns, : self.count].T.ravel()[items].astype(np.int64))
        assert self.text is not None
        _, starts, stops = self.fields(columns)
        return Strings.gather(self.text, starts[items].astype(np.int64), stops[items] - starts[items])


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
        stream, parts = self.file.stream, [self]
        if self.file.seekable and stream.size - self.start > PIECE_BYTES:
            starts = range(self.start, stream.size, PIECE_BYTES)
            parts = [replace(self, start=at, stop=at + PIECE_BYTES, aligned=at == self.start) for at in starts]
            parts[-1] = replace(parts[-1], stop=None)
        return {
            "name": stream.name,
            "pieces": [partial(_converted, part, convert) for part in parts],
            "unsplit": partial(_converted, self, convert),
            "locate": self.locate,
            "files": stream.files,
            "size": stream.size * (2 if stream.compression else 1) // 2,
            "batch_memory": stream.decoder_memory,
        }

    def locate(self, record: int) -> str:
        for rows in self.blocks(1 << 20):
            if record < rows.count:
                return f"line {rows.line_of(record)}"
            record -= rows.count
        return "its end"

    def blocks(self, size: int) -> Iterator[Rows]:
        """Yields at least one block. A block's text is gone once the next is asked for."""
        position, line = self._first_line_start(), 0
        origin = position
        if self.stop is not None:
            size = min(size, max(self.stop - position, 0) + (1 << 12))
        elif self.file.seekable:
            size = min(size, max(self.file.stream.size - position, 0) + 1)
        buffer, kept = np.empty(size + SPARE, np.uint8), 0

        def line_at(local: int) -> int:
            return self.file.lines_before(origin) + local + 1

        with self.file.open(position) as read_into:
            while True:
                filled = kept + read_into(buffer[kept:-SPARE].data)
                last = filled < len(buffer) - SPARE
                if last and (not filled or buffer[filled - 1] != 10):
                    buffer[filled], filled = 10, filled + 1
                end = filled if last else _line_end(buffer, 0, filled, backwards=True)
                if self.stop is not None and position + end >= self.stop:
                    end = _line_end(buffer, self.stop - position - 1, end) if self.stop > position else 0
                    last = True
                rows, used, lines = self._split(buffer, end, partial(_shifted, line_at, line))
                if last and used < end:
                    if self.stop is not None:
                        raise NotSplittableError
                    raise self.file.error(line_at(line + lines), "a quote opens here, and is never closed")
                if rows.count or last:
                    yield rows
                if last:
                    return
                position, line, kept = position + used, line + lines, filled - used
                if kept > MAX_LINE_BYTES:
                    raise self.file.too_long(line_at(line))
                rest = buffer[used:filled].copy()
                if 2 * kept > len(buffer) - SPARE:
                    buffer = np.empty(2 * kept + SPARE, np.uint8)
                buffer[:kept] = rest

    def _first_line_start(self) -> int:
        if self.aligned:
            return self.start
        with self.file.stream.open() as file:
            file.seek(self.start - 1)
            return self.start - 1 + len(file.readline(MAX_LINE_BYTES + 1))  # an earlier piece refuses a longer line

    def _split(self, buffer: Array, size: int, line_at: Callable[[int], int]) -> tuple[Rows, int, int]:
        """The rows in the first `size` bytes, and the bytes and lines that they take."""
        from gformat._formats.text import kernels

        syntax, text = self.syntax, buffer.ctypes.data
        delimiter = ord(syntax.delimiter)
        capacity = min(_count_lines(buffer[:size]), size // syntax.width) + 1
        if (
            size
            and 48 <= buffer[0] <= 57
            and not (syntax.header[:1].isdigit() or set(syntax.comments) & set("0123456789"))
        ):
            integers = np.empty((syntax.width, capacity), np.int32)
            count = kernels.parse_plain(text, size, delimiter, 9 if delimiter == 32 else delimiter, integers)
            if count >= 0:
                return Rows(syntax, count, line_at, self.file, integers), size, count
        starts, stops = np.empty((2, capacity, syntax.width), np.int32)
        lines, comments = np.empty(capacity, np.int32), np.zeros(256, np.uint8)
        comments[list(syntax.comments.encode())] = 1 + syntax.doubt_comments
        header = np.frombuffer(bytearray(syntax.header), np.uint8)
        count, used, num_lines, status, found = kernels.split_fields(
            text, size, delimiter, comments, header, starts, stops, lines
        )
        if status >= kernels.WRONG_COUNT:
            shown = buffer[used : min(used + 80, size)].tobytes().splitlines()[0].decode(errors="replace")
            message = f"expected {syntax.width} fields, but found {found}: {shown!r}"
            if status == kernels.DOUBTFUL_COMMENT:
                message = doubtful_comment(shown)
            raise self.file.error(line_at(num_lines), message)
        rows = Rows(syntax, count, lambda row: line_at(int(lines[row])), self.file, None, buffer, starts, stops)
        return rows, used, num_lines


def doubtful_comment(line: str) -> str:
    marker = line.lstrip()[0]
    return f"{line!r} may be a comment or a row; pass --comment '{marker}' if it is a comment, and else --comment none"


def _shifted(line_at: Callable[[int], int], lines: int, line: int) -> int:
    return line_at(lines + line)


def _converted(part: TextRange, convert: Callable[[Rows], Any], size: int) -> Iterator[Any]:
    return map(convert, part.blocks(max(size // 2, 64) if size < PIECE_BYTES else size + (1 << 12)))


def _count_lines(text: Array) -> int:
    return sum(int(np.count_nonzero(text[i : i + (1 << 18)] == 10)) for i in range(0, len(text), 1 << 18))


def _line_end(buffer: Array, start: int, stop: int, backwards: bool = False) -> int:
    """The place after the first, or last, newline in a range; 0 without one."""
    windows = range(start, stop, 1 << 12)
    for first in reversed(windows) if backwards else windows:
        window = buffer[first : min(first + (1 << 12), stop)].tobytes()
        if (found := window.rfind(b"\n") if backwards else window.find(b"\n")) >= 0:
            return first + found + 1
    return 0
