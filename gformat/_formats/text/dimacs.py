"""DIMACS: `p sp` files of arcs, and `p edge` files of undirected edges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, Reading, matrix_input
from gformat._formats.options import ReadOptions
from gformat._formats.text.declarations import expect_count, first_line, numbered_edges, sizes, weight_dtype
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows, Syntax, TextRange
from gformat._runtime.arrays import DType

_COMPARED_EDGES = 1 << 16  # of each block, in the search for edges that are listed in both directions


def read_dimacs(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    options.refuse_columns(name, "a DIMACS file")
    line = first_line(head, "c", "its `p` line")
    words = line.text.split()
    if words[:2] not in (["p", "sp"], ["p", "edge"], ["p", "col"]):
        message = f"expected `p sp NODES EDGES` or `p edge NODES EDGES`, but found {line.text[:60]!r}"
        raise head.file.error(line.number, message)
    nodes, edges = sizes(head, line, words[2:], ["nodes", "edges"])
    has_arcs = words[1] == "sp"
    if has_arcs:
        syntax = Syntax(4, comments="c")
        convert = _Batch("a", nodes, weight_dtype(options))
    else:
        syntax = Syntax(3, comments="c")
        convert = _Batch("e", nodes, warn_of_reverses=options.merge is None)
    source = EdgeSource(
        **TextRange(head.file, syntax, line.end).source_fields(convert),
        symmetric=not has_arcs,
        check_count=expect_count(name, edges, "edges"),
        reading=Reading("DIMACS"),
    )
    return matrix_input(source, nodes, nodes, bipartite=False)


@dataclass(frozen=True)
class _Batch:
    letter: str  # that starts each line
    nodes: int
    weights: DType | None = None
    warn_of_reverses: bool = False

    def __call__(self, rows: Rows) -> EdgeBatch:
        kinds = rows.texts(0)
        if kinds.data.tobytes() != self.letter.encode() * rows.count or not np.diff(kinds.offsets).all():
            row = int(kinds.matching(self.letter).argmin())
            message = f"expected a line that starts with `{self.letter}`, but found {kinds.text(row)[:20]!r}"
            raise rows.error(row, message)
        batch = numbered_edges(rows, 1, (self.nodes, self.nodes), self.weights)
        if self.warn_of_reverses and self._has_reverses(batch):
            message = "it lists undirected edges in both directions, so each is stored twice; --merge first keeps one"
            rows.file.notes.warn(rows.file.name, message)
        return batch

    def _has_reverses(self, batch: EdgeBatch) -> bool:
        src = np.asarray(batch.src[:_COMPARED_EDGES], np.int64)
        dst = np.asarray(batch.dst[:_COMPARED_EDGES], np.int64)
        pairs = np.minimum(src, dst) * self.nodes + np.maximum(src, dst)
        return bool(np.isin(pairs[src < dst], pairs[src > dst]).any())
