"""METIS: a line of counts, then a line per node that lists its neighbours.

Edges are read as listed, so in both directions.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gformat._formats.arrow_arrays import as_numpy
from gformat._formats.graph_texts.declarations import first_line, narrow_weights, sizes, weights_of
from gformat._formats.guess.content import MetisShape, metis_counts
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Reading,
    RowBatch,
    Table,
    expect_count,
    matrix_input,
)
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import MAX_LINE_BYTES, NEWLINE, Head, Line, TextFile
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import InputError

_MAX_DIGITS = 16
_COMMENT = re.compile(rb"(?<=\n)[ \t]*%[^\n]*\n?")


def read_metis(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    options.refuse_columns(name, "a METIS file")
    line = first_line(head, "%", "its line of counts")
    shape = metis_counts(line.text)
    if shape is None:
        raise head.file.error(line.number, f"expected `NODES EDGES [FMT [NCON]]`, but found {line.text[:60]!r}")
    sizes(head, line, [str(shape.nodes), str(shape.edges)], ["nodes", "edges"])
    reader = _Reader(head.file, line, shape, weights_of(name, options))
    listed = expect_count(name, 2 * shape.edges, f"neighbours ({shape.edges} edges, each listed twice)")
    fields = head.file.source_fields()
    fields["reading"] = Reading("METIS")
    source = EdgeSource(pieces=[reader.edges], check_count=listed, narrow=narrow_weights(options), **fields)
    graph = matrix_input(source, shape.nodes, shape.nodes, bipartite=False)
    if shape.per_node:
        graph.nodes[DEFAULT_NODE_TYPE].tables.append(Table(pieces=[reader.node_data], **fields))
    return graph


class _Numbers(NamedTuple):
    values: Array
    nodes: Array
    positions: Array  # in each node's line


@dataclass(frozen=True)
class _Reader:
    file: TextFile
    counts: Line
    shape: MetisShape
    weights: Callable[[Array], Array | None]

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        shape = self.shape
        for numbers, nodes in self._groups(size, shape.per_node, None, shape.per_edge):
            neighbors = numbers[:, 0]
            bad = (neighbors < 1) | (neighbors > shape.nodes)
            if bad.any():
                raise self._error(int(nodes[bad][0]), f"the id {neighbors[bad][0]} is not from 1 to {shape.nodes}")
            yield EdgeBatch(nodes, neighbors - 1, self.weights(numbers[:, 1]) if shape.per_edge > 1 else None)

    def node_data(self, size: int) -> Iterator[RowBatch]:
        shape = self.shape
        done = 0
        for numbers, nodes in self._groups(size, 0, shape.per_node, shape.per_node):
            skipped = nodes != np.arange(done, done + len(nodes))
            if skipped.any():
                raise self._error(done + int(skipped.argmax()), "the line lacks the node's size or weights")
            data = {}
            if shape.sizes:
                data["size"] = numbers[:, 0].copy()
            if shape.weights == 1:
                data["weight"] = numbers[:, -1].copy()
            elif shape.weights:
                data["weight"] = numbers[:, shape.sizes :].copy()
            yield RowBatch(data)
            done += len(nodes)

    def _groups(self, size: int, start: int, stop: int | None, width: int) -> Iterator[tuple[Array, Array]]:
        """The numbers at these positions of each line, in rows of `width`, and each row's node."""
        rest_values = rest_nodes = np.zeros(0, np.int64)  # of a row that the block's end cut
        for numbers in self._numbers(size):
            beyond = numbers.nodes[numbers.nodes >= self.shape.nodes]
            if len(beyond):
                raise self._error(int(beyond[0]), f"there are more than the {self.shape.nodes} declared nodes")
            wanted = numbers.positions >= start
            if stop is not None:
                wanted &= numbers.positions < stop
            values = np.concatenate([rest_values, numbers.values[wanted]])
            nodes = np.concatenate([rest_nodes, numbers.nodes[wanted]])
            whole = len(values) - len(values) % width
            rest_values = values[whole:]
            rest_nodes = nodes[whole:]
            owners = nodes[:whole:width]
            broken = owners != nodes[width - 1 : whole : width]
            if broken.any():
                raise self._error(int(owners[broken][0]), "the line lacks a weight")
            yield values[:whole].reshape(-1, width), owners
        if len(rest_nodes):
            raise self._error(int(rest_nodes[0]), "the line lacks a weight")

    def _numbers(self, size: int) -> Iterator[_Numbers]:
        node = position = 0  # of the next number
        for block in self._blocks(max(size // 64, 64)):
            text = np.frombuffer(block, np.uint8)
            is_digit = text - np.uint8(ord("0")) < 10
            bounds = np.flatnonzero(np.diff(is_digit, prepend=False, append=False))
            starts, lengths = bounds[::2], bounds[1::2] - bounds[::2]
            line_ends = np.flatnonzero(text == NEWLINE)
            bad = [*np.flatnonzero(~is_digit & (text > ord(" ")))[:1], *starts[lengths > _MAX_DIGITS][:1]]
            if bad:
                message = f"expected whole numbers of up to {_MAX_DIGITS} digits"
                raise self._error(node + int(line_ends.searchsorted(min(bad))), message)
            digits = Strings(np.append(0, lengths.cumsum()), text[is_digit]).to_arrow()
            firsts = np.append(0, starts.searchsorted(line_ends))  # each line's first number
            lines = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(starts)))
            firsts[0] = -position
            yield _Numbers(as_numpy(digits.cast(pa.int64())), node + lines, np.arange(len(starts)) - firsts[lines])
            node += len(line_ends)
            position = len(starts) - int(firsts[-1])
        if node < self.shape.nodes:
            declared = f"{self.file.name} declares {self.shape.nodes} nodes"
            raise InputError(f"{declared}, but has lines for {node}; is it cut off?")

    def _blocks(self, size: int) -> Iterator[bytes]:
        """Text without comments, cut between words, since a line may span many blocks. The last one ends a line."""
        with self.file.open(self.counts.end) as file:
            at_line_start = True
            while block := file.read(size):
                for _ in range(_MAX_DIGITS + 1):
                    if not block[-1:].isdigit():
                        break
                    block += file.read(1) or b"\n"
                if b"%" in block:
                    block += file.readline(MAX_LINE_BYTES)
                    block = _COMMENT.sub(b"", (b"\n" if at_line_start else b" ") + block)[1:]
                if block.strip(b" \t\r"):
                    at_line_start = block.rstrip(b" \t\r").endswith(b"\n")
                yield block
        if not at_line_start:
            yield b"\n"

    def _error(self, node: int, message: str) -> InputError:
        """Finds the node's line by reading up to it, since comments may lie between."""
        line = self.counts.number
        rows = 0
        at_start = True
        for chunk in self.file.chunks(self.counts.end):
            for text in chunk.splitlines(keepends=True):
                if at_start:
                    line += 1
                    if not text.lstrip().startswith(b"%"):
                        rows += 1
                if rows > node:
                    return self.file.error(line, message)
                at_start = text.endswith(b"\n")
        return self.file.error(line, message)
