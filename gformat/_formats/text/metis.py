"""METIS: a line of counts, then a line per node that lists its neighbours.

Edges are read as listed, so in both directions.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gformat._formats.guess.content import MetisShape, metis_counts
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Reading,
    RowBatch,
    Table,
    matrix_input,
)
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat._formats.rounding import warn_of_rounding
from gformat._formats.text.declarations import WEIGHT, expect_count, first_line, sizes, weight_dtype
from gformat._formats.text.files import Head, Line, TextFile
from gformat._formats.text.rows import NEWLINE, SPARE
from gformat._runtime.arrays import Array, DType
from gformat.errors import InputError

_LONGEST_WORD = 32  # a longer one is no number, so it need not be kept whole


def read_metis(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    options.refuse_columns(name, "a METIS file")
    line = first_line(head, "%", "its line of counts")
    shape = metis_counts(line.text)
    if shape is None:
        raise head.file.error(line.number, f"expected `NODES EDGES [FMT [NCON]]`, but found {line.text[:60]!r}")
    sizes(head, line, [str(shape.nodes), str(shape.edges)], ["nodes", "edges"])
    reader = _Reader(head.file, line, shape, weight_dtype(options, weighted=shape.per_edge > 1))
    listed = expect_count(name, 2 * shape.edges, f"neighbours ({shape.edges} edges, each listed twice)")
    fields = head.file.source_fields()
    fields["reading"] = Reading("METIS")
    source = EdgeSource(pieces=[reader.edges], check_count=listed, **fields)
    graph = matrix_input(source, shape.nodes, shape.nodes, bipartite=False)
    if shape.per_node:
        graph.nodes[DEFAULT_NODE_TYPE].tables.append(Table(pieces=[reader.node_data], **fields))
    return graph


class _Numbers(NamedTuple):
    values: Array
    nodes: Array
    places: Array  # in each node's line


@dataclass(frozen=True)
class _Reader:
    file: TextFile
    counts: Line
    shape: MetisShape
    weight_dtype: DType | None

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        shape = self.shape
        for numbers, nodes in self._groups(size, shape.per_node, None, shape.per_edge):
            neighbors = numbers[:, 0]
            bad = (neighbors < 1) | (neighbors > shape.nodes)
            if bad.any():
                raise self._error(int(nodes[bad][0]), f"the id {neighbors[bad][0]} is not from 1 to {shape.nodes}")
            weights = None
            if self.weight_dtype is not None:
                exact = numbers[:, 1]
                weights = cast_weights(exact, self.weight_dtype, self.file.name)
                warn_of_rounding(self.file.notes, self.file.name, WEIGHT.name, exact, weights, WEIGHT.if_rounded)
            yield EdgeBatch(nodes, neighbors - 1, weights)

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
        """The numbers at these places of each line, in rows of `width`, and each row's node."""
        rest_values = rest_nodes = np.zeros(0, np.int64)  # of a row that the block's end cut
        for numbers in self._numbers(size):
            beyond = numbers.nodes[numbers.nodes >= self.shape.nodes]
            if len(beyond):
                raise self._error(int(beyond[0]), f"there are more than the {self.shape.nodes} declared nodes")
            wanted = numbers.places >= start
            if stop is not None:
                wanted &= numbers.places < stop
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
        from gformat._formats.text.kernels import Cursor, scan_integers

        cursor = Cursor()
        for block in self._blocks(max(size // 16, 64)):
            text = np.frombuffer(block + bytes(SPARE), np.uint8)
            found = np.empty((3, len(block) // 2 + 1), np.int64)
            count, reached = scan_integers(text.ctypes.data, len(block), cursor, *found)
            cursor = Cursor(*reached)
            if count < 0:
                line = self.counts.number + cursor.line + 1
                raise self.file.error(line, "expected whole numbers of up to 16 digits")
            yield _Numbers(*found[:, :count])
        if cursor.row < self.shape.nodes:
            declared = f"{self.file.name} declares {self.shape.nodes} nodes"
            raise InputError(f"{declared}, but has lines for {cursor.row}; is it cut off?")

    def _blocks(self, size: int) -> Iterator[bytes]:
        """Text that is cut between words, since a line may span many blocks. The last one ends the last line."""
        kept = b""
        last_byte = NEWLINE
        for chunk in self.file.chunks(self.counts.end, size):
            last_byte = chunk[-1]
            block = kept + chunk
            end = len(block.rstrip(b"0123456789"))
            if len(block) - end >= _LONGEST_WORD:
                end = len(block)
            kept = block[end:]
            yield block[:end]
        yield kept if last_byte == NEWLINE else kept + b"\n"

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
