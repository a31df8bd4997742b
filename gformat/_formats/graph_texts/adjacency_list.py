"""Adjacency lists: each line is a node, and then the nodes that its edges go to.

Lines differ in length, so `pyarrow.csv` cannot take them. They are split by Arrow's functions on text, since a
conversion through `records` took 2.5 times the CPU time.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import take_texts
from gformat._formats.guess.matrices import WHOLE_ID, ListLayout, list_layout
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, NodeInput, Reading, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import MAX_LIST_BYTES, Block, Head, TextFile
from gformat._formats.text.records import QUOTING_ADVICE
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_MARK = "\x1f"
_QUOTED = r'\A"((?:[^"]|"")*)"\z'


def read_adjacency_list(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "an adjacency list")
    reader = _Reader(head.file, list_layout(head, options))
    fields = head.file.source_fields()
    reading = Reading(f"an adjacency list in {head.file.encoding}", settings=["--format", "adjlist"])
    source = EdgeSource(pieces=[reader.edges], relation=options.relation_key, reading=reading, **fields)
    src_type, _, _ = source.relation
    return GraphInput([source], {src_type: NodeInput(listed=Table(pieces=[reader.nodes], **fields))})


class _Lists(NamedTuple):
    ids: Any  # of all lines in turn
    firsts: Array  # the index of each line's first id


@dataclass(frozen=True)
class _Reader:
    file: TextFile
    layout: ListLayout

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        for ids, firsts in self._lists(size):
            degrees = np.diff(firsts, append=len(ids)) - 1
            yield EdgeBatch(
                take_texts(ids, np.repeat(firsts, degrees)), take_texts(ids, np.delete(np.arange(len(ids)), firsts))
            )

    def nodes(self, size: int) -> Iterator[RowBatch]:
        for ids, firsts in self._lists(size):
            yield RowBatch({}, take_texts(ids, firsts))

    def _lists(self, size: int) -> Iterator[_Lists]:
        if self.layout.first is not None:
            for block in self.file.blocks(self.layout.first.start, max(size // 32, 64), longest=MAX_LIST_BYTES):
                yield self._split(block)

    def _split(self, block: Block) -> _Lists:
        layout = self.layout
        lines = pc.split_pattern(
            pa.array([self.file.decoded(block.data, block.offset)], pa.large_string()), "\n"
        ).flatten()
        if layout.comment_pattern:
            lines = pc.replace_substring_regex(lines, layout.comment_pattern, "")
        if layout.has_colons:
            lines = pc.replace_substring_regex(lines, r"\A(\s*[^\s:]+):", rf"\1{layout.delimiter}")
        has_quotes = layout.quoting and b'"' in block.data
        if has_quotes:
            lists = self._split_outside_quotes(lines)
        elif layout.delimiter == " ":
            lists = pc.ascii_split_whitespace(lines)
        else:
            lists = pc.split_pattern(lines, layout.delimiter)
        cells = pc.ascii_trim_whitespace(lists.flatten())
        owners = np.asarray(pc.list_parent_indices(lists))
        if has_quotes:
            cells = self._unquoted(cells, owners, block)
        if layout.has_whole_floats:
            cells = pc.replace_substring_regex(cells, rf"\A{WHOLE_ID}\z", r"\1")
        is_filled = np.asarray(pc.binary_length(cells)) > 0
        line_starts = np.flatnonzero(np.diff(owners, prepend=-1))
        if layout.delimiter != " ":
            lacks_node = np.isin(owners[line_starts], owners[is_filled]) & ~is_filled[line_starts]
            if lacks_node.any():
                line = int(owners[line_starts][lacks_node][0])
                raise self._error(block, line, "the line lists neighbours, but its first field, the node, is empty")
        firsts = np.flatnonzero(np.diff(owners[is_filled], prepend=-1))
        return _Lists(cells.filter(is_filled), firsts)

    def _split_outside_quotes(self, lines: pa.Array) -> pa.Array:
        """Each field and the delimiter after it become the field and a mark, which no text has."""
        delimiter = self.layout.delimiter
        ended = pc.replace_substring_regex(lines, r"\A(.*)\z", rf"\1{delimiter}")
        between = r"\s" if delimiter == " " else re.escape(delimiter)
        field = rf'( *"(?:[^"]|"")*"[ \r]*?|.*?){between}'
        return pc.split_pattern(pc.replace_substring_regex(ended, field, rf"\1{_MARK}"), _MARK)

    def _error(self, block: Block, line: int, message: str) -> InputError:
        return self.file.error(self.file.line_at(block.offset) + line, message)

    def _unquoted(self, cells: pa.Array, lines: Array, block: Block) -> pa.Array:
        is_quoted = pc.match_substring_regex(cells, _QUOTED)
        is_cut = pc.and_not(pc.starts_with(cells, '"'), is_quoted).to_numpy(zero_copy_only=False)
        if is_cut.any():
            message = f"a quote is not closed on its line; {QUOTING_ADVICE}"
            raise self._error(block, int(lines[is_cut][0]), message)
        inner = pc.replace_substring(pc.replace_substring_regex(cells, _QUOTED, r"\1"), '""', '"')
        return pc.if_else(is_quoted, inner, cells)
