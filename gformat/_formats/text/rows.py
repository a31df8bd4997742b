"""Cuts delimited text into parts, a part into blocks of whole lines, and a block into columns of cells."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gformat._formats.batches import Batch, Wanted
from gformat._formats.model import NotSplittableError
from gformat._formats.text.files import MAX_LINE_BYTES, Block, TextFile
from gformat._formats.text.records import QUOTING_ADVICE, BadRecordError, Syntax, records, totals_remark
from gformat._formats.text.tokenizer import plain_numbers
from gformat._runtime.arrays import ceil_div

PIECE_BYTES = 1 << 24

_FEWEST_PIECES = 8  # so that threads share a file of middling size too
_BLOCK_BYTES = 1 << 21  # larger ones would take fresh memory for each step, which is slower
_WINDOW_BYTES = 1 << 16  # that one irregular line leaves to the slow reader


@dataclass(frozen=True)
class TextRange:
    """The lines of a file that start from the offset `start` up to `stop`."""

    file: TextFile
    syntax: Syntax
    start: int
    stop: int | None = None
    aligned: bool = True  # a line starts at `start`

    def parts(self) -> list[TextRange]:
        size = self.file.stream.size
        step = min(PIECE_BYTES, max(ceil_div(size, _FEWEST_PIECES), _BLOCK_BYTES))
        if not self.file.seekable or size - self.start <= step:
            return [self]
        starts = range(self.start, size, step)
        parts = [replace(self, start=at, stop=at + step, aligned=at == self.start) for at in starts]
        parts[-1] = replace(parts[-1], stop=None)
        return parts

    def batches(self, wanted: Wanted, size: int) -> Iterator[Batch]:
        """At least one."""
        is_empty = True
        for block, columns in self._split_blocks(min(max(size // 2, 64), _BLOCK_BYTES), wanted.decimals):
            if len(columns[0]):
                is_empty = False
                chosen = {index: columns[index] for index in wanted.indexes}
                yield Batch(chosen, len(columns[0]), self.file.name, partial(self._line, block), self.syntax.advice)
        if is_empty:
            yield Batch(dict.fromkeys(wanted.indexes, np.zeros(0, np.int32)), 0, self.file.name, self.locate)

    def locate(self, row: int) -> str:
        for block, columns in self._split_blocks(1 << 20):
            if row < len(columns[0]):
                return self._line(block, row)
            row -= len(columns[0])
        return "its end"

    def _line(self, block: Block, row: int) -> str:
        record = next(islice(records(block.data, self.syntax), row, None))
        return f"line {self.file.line_at(block.offset + record.offset)}{totals_remark(record.cells or [])}"

    def _first_line_start(self) -> int:
        if self.aligned:
            return self.start
        with self.file.open(self.start - 1) as file:
            return self.start - 1 + len(file.readline(MAX_LINE_BYTES + 1))  # an earlier part refuses a longer line

    def _split_blocks(self, size: int, decimals: Collection[int] = ()) -> Iterator[tuple[Block, Any]]:
        rest = Block(0, bytearray())  # a record whose quote was open at the end of the block before
        for block in self.file.blocks(self._first_line_start(), size, self.stop):
            if rest.data:
                block = Block(rest.offset, rest.data + block.data)
            columns, used = self._split(block, decimals)
            yield block, columns
            rest = Block(block.offset + used, block.data[used:])
            if len(rest.data) > MAX_LINE_BYTES:
                raise self.file.too_long(self.file.line_at(rest.offset))
        if rest.data and self.stop is not None:
            raise NotSplittableError
        if rest.data:
            message = f"a quote opens here, and is never closed; {QUOTING_ADVICE}"
            raise self.file.error(self.file.line_at(rest.offset), message)

    def _split(self, block: Block, decimals: Collection[int]) -> tuple[Any, int]:
        """The columns of a block's whole records, and the bytes that those take."""
        numbers = plain_numbers(block.data, self.syntax, decimals, self.file.stream.size)
        if numbers is not None:
            return numbers, len(block.data)
        from gformat._formats.text.arrow_csv import regular_columns

        return regular_columns(block.data, self.syntax) or self._split_in_windows(block)

    def _split_in_windows(self, block: Block) -> tuple[Any, int]:
        import pyarrow as pa

        from gformat._formats.text.arrow_csv import regular_columns

        offset, data = block
        windows = []
        start = stop = 0
        while stop < len(data):
            stop = data.find(b"\n", stop + _WINDOW_BYTES) + 1 or len(data)
            window = Block(offset + start, data[start:stop])
            columns, used = regular_columns(window.data, self.syntax) or self._split_slowly(window)
            windows.append(columns)
            start += used
        return [pa.concat_arrays(chunks) for chunks in zip(*windows)], start

    def _split_slowly(self, block: Block) -> tuple[Any, int]:
        from gformat._formats.arrow_arrays import from_bytes

        try:
            found = list(records(block.data, self.syntax))
        except BadRecordError as error:
            raise self.file.error(self.file.line_at(block.offset + error.offset), str(error)) from None
        rows = [cells for _, cells in found if cells is not None]
        columns = [from_bytes([cells[index].encode("latin-1") for cells in rows]) for index in range(self.syntax.width)]
        return columns, found[-1].offset if len(rows) < len(found) else len(block.data)
