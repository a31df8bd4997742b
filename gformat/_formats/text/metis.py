"""METIS: a line of counts, then a line per node that lists its neighbours.

Edges are read as listed, so in both directions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gformat._arrays import Array, DType
from gformat._formats.model import DEFAULT_NODE_TYPE, EdgeBatch, EdgeSource, GraphInput, RowBatch, Table, matrix_input
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat._formats.text.declarations import expect_count, first_line, sizes, weight_dtype
from gformat._formats.text.files import Head, Line, TextFile
from gformat._formats.text.rows import SPARE
from gformat.errors import InputError

_COUNTS = re.compile(r"\s*(\d{1,19})\s+(\d{1,19})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?\s*", re.ASCII)
_SUFFIX = re.compile(r"\.(?:m?graph|metis)(?:\.\w{2,3})?$", re.I)


def _shape(counts: re.Match[str]) -> tuple[int, int, int]:
    """Whether nodes have a size, how many weights they have, and the numbers per edge."""
    sized, weighted, edge_weights = (digit == "1" for digit in (counts[3] or "").zfill(3))
    return sized, weighted * int(counts[4] or 1), 1 + edge_weights


def is_metis(head: Head) -> bool:
    """METIS has no banner, so its counts have to agree with the lines that follow."""
    texts = [line.text for line in head.lines if not line.text.lstrip().startswith("%")]
    start = next((i for i, text in enumerate(texts) if text.strip()), 0)
    if not texts or not (counts := _COUNTS.fullmatch(texts[start])):
        return False
    widths = {len(text.split()) for text in texts[start:][:2000] if text.strip()}
    named = _SUFFIX.search(head.file.name) is not None
    if len(widths) > 1 and named:
        return True
    unseen = len(widths) == 1 and not head.whole  # so the number of edges cannot tell
    if (unseen and not named) or any(re.search(r"[^0-9\s]", text) for text in texts[start:]):
        return False
    nodes, (sized, weights, step) = int(counts[1]), _shape(counts)
    rows = [[int(word[:20]) for word in text.split()][sized + weights :: step] for text in texts[start + 1 :]]
    edges = {(node, other) for node, row in enumerate(rows, 1) for other in row}
    if not edges or any(max(edge) > nodes or not edge[1] or edge[0] == edge[1] for edge in edges):
        return False
    if any(other < len(rows) and (other, node) not in edges for node, other in edges):
        return False
    if len(widths) == 1 and not unseen and len(edges) != 2 * int(counts[2]):
        return False
    if unseen or (len(widths) == 1 and not named):
        raise InputError(
            f"{head.file.name} is valid both as METIS and as an edge list; pass --format metis or --format text"
        )
    return True


def read_metis(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    options.refuse_columns(name, "a METIS file")
    line = first_line(head, "%", "its line of counts")
    if not (counts := _COUNTS.fullmatch(line.text)):
        raise head.file.error(line.number, f"expected `NODES EDGES [FMT [NCON]]`, but found {line.text[:60]!r}")
    nodes, edges = sizes(head, line, [counts[1], counts[2]], ["nodes", "edges"])
    sized, weights, step = _shape(counts)
    reader = _Reader(head.file, line, nodes, sized, weights, step, weight_dtype(options, step == 2))
    shared = {"name": name, "files": head.file.stream.files, "batch_memory": head.file.stream.decoder_memory}
    listed = expect_count(name, 2 * edges, f"neighbours ({edges} edges, each listed twice)")
    graph = matrix_input(EdgeSource(pieces=[reader.edges], check_count=listed, **shared), nodes, nodes, False)  # type: ignore[arg-type]
    if sized or weights:
        graph.nodes[DEFAULT_NODE_TYPE].tables.append(Table(pieces=[reader.node_data], **shared))  # type: ignore[arg-type]
    return graph


@dataclass(frozen=True)
class _Reader:
    file: TextFile
    counts: Line
    nodes: int
    sized: int
    weights: int
    step: int
    weight_dtype: DType | None

    def _numbers(self, size: int) -> Iterator[tuple[Array, Array, Array]]:
        """Each number with its node and its place in that node's line. A line may span many blocks."""
        from gformat._formats.text.kernels import scan_integers

        size = max(size // 16, 64)
        buffer, kept, state = np.zeros(size + SPARE, np.uint8), 0, np.zeros(4, np.int64)
        with self.file.open(self.counts.end) as read_into:
            last, open_line = False, False
            while not last:
                filled = kept + read_into(buffer[kept:size].data)
                last = filled < size
                open_line = buffer[filled - 1] != 10 if filled else open_line
                if last and open_line:
                    buffer[filled], filled = 10, filled + 1
                blanks = np.flatnonzero(buffer[:filled] <= 32)
                end = int(blanks[-1]) + 1 if len(blanks) and filled - blanks[-1] < 32 else filled
                found = np.empty((3, end // 2 + 1), np.int64)
                count = scan_integers(buffer.ctypes.data, end, state, *found)
                if count < 0:
                    raise self.file.error(
                        self.counts.number + int(state[2]) + 1, "expected whole numbers of up to 16 digits"
                    )
                yield found[0, :count], found[1, :count], found[2, :count]
                kept = filled - end
                buffer[:kept] = buffer[end:filled].copy()
        if state[0] < self.nodes:
            raise InputError(
                f"{self.file.name} declares {self.nodes} nodes, but has lines for {state[0]}; is it cut off?"
            )

    def _error(self, node: int, message: str) -> InputError:
        """Finds the node's line by reading up to it, since comments may lie between."""
        line, rows, buffer, at_start = self.counts.number, -1, bytearray(1 << 20), True
        with self.file.open(self.counts.end) as read_into:
            while rows < node and (size := read_into(memoryview(buffer))):
                for text in buffer[:size].splitlines(keepends=True):
                    if at_start and rows < node:
                        line, rows = line + 1, rows + (not text.lstrip().startswith(b"%"))
                    at_start = text.endswith(b"\n")
        return self.file.error(line, message)

    def _groups(self, size: int, first: int, width: int, once: bool) -> Iterator[tuple[Array, Array]]:
        """The numbers from place `first` of each line on, in rows of `width`, each with its node."""
        rest = np.zeros((2, 0), np.int64)
        for numbers, nodes, places in self._numbers(size):
            if len(nodes) and nodes[-1] >= self.nodes:
                raise self._error(
                    int(nodes[nodes >= self.nodes][0]), f"there are more than the {self.nodes} declared nodes"
                )
            wanted = (places >= first) & (places < first + width) if once else places >= first
            pairs = np.concatenate([rest, [numbers[wanted], nodes[wanted]]], axis=1)
            whole = pairs.shape[1] // width * width
            (numbers, nodes), rest = pairs[:, :whole].reshape(2, -1, width), pairs[:, whole:]
            if len(bad := np.flatnonzero(nodes[:, 0] != nodes[:, -1])):
                raise self._error(int(nodes[bad[0], 0]), "the line lacks a weight")
            yield numbers, nodes[:, 0]
        if rest.size:
            raise self._error(int(rest[1, 0]), "the line lacks a weight")

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        for numbers, nodes in self._groups(size, self.sized + self.weights, self.step, False):
            if len(bad := np.flatnonzero((numbers[:, 0] < 1) | (numbers[:, 0] > self.nodes))):
                raise self._error(int(nodes[bad[0]]), f"the id {numbers[bad[0], 0]} is not from 1 to {self.nodes}")
            weights = (
                None if self.weight_dtype is None else cast_weights(numbers[:, 1], self.weight_dtype, self.file.name)
            )
            yield EdgeBatch(nodes, numbers[:, 0] - 1, weights)

    def node_data(self, size: int) -> Iterator[RowBatch]:
        done = 0
        for numbers, nodes in self._groups(size, 0, self.sized + self.weights, True):
            if len(bad := np.flatnonzero(nodes != np.arange(done, done + len(nodes)))):
                raise self._error(done + int(bad[0]), "the line lacks the node's size or weights")
            data = {"size": numbers[:, 0].copy()} if self.sized else {}
            if self.weights:
                data["weight"] = numbers[:, self.sized :].copy() if self.weights > 1 else numbers[:, -1].copy()
            yield RowBatch(data)
            done += len(nodes)
