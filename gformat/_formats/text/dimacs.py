"""DIMACS: `p sp` files of arcs, and `p edge` files of undirected edges."""

from __future__ import annotations

import re
from functools import partial

import numpy as np

from gformat._arrays import DType
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, matrix_input
from gformat._formats.options import ReadOptions
from gformat._formats.text.declarations import expect_count, first_line, numbered_edges, sizes, weight_dtype
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows, Syntax, TextRange


def is_dimacs(head: Head) -> bool:
    first = next((line.text for line in head.lines if line.text.strip() and line.text.lstrip()[0] != "c"), "")
    return re.fullmatch(r"\s*p\s+[a-z]+\s+\d+\s+\d+\s*", first) is not None


def read_dimacs(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "a DIMACS file")
    line = first_line(head, "c", "its `p` line")
    words = line.text.split()
    if words[:1] != ["p"] or words[1:2] not in (["sp"], ["edge"], ["col"]):
        raise head.file.error(
            line.number, f"expected `p sp NODES EDGES` or `p edge NODES EDGES`, but found {line.text[:60]!r}"
        )
    nodes, edges = sizes(head, line, words[2:], ["nodes", "edges"])
    arcs = words[1] == "sp"
    convert = partial(_batch, letter="a" if arcs else "e", nodes=nodes, weights=weight_dtype(options, arcs))
    fields = TextRange(head.file, Syntax(3 + arcs, comments="c"), line.end).source_fields(convert)
    source = EdgeSource(**fields, symmetric=not arcs, check_count=expect_count(head.file.name, edges, "edges"))
    return matrix_input(source, nodes, nodes, False)


def _batch(rows: Rows, letter: str, nodes: int, weights: DType | None) -> EdgeBatch:
    kinds = rows.texts(0)
    if kinds.data.tobytes() != letter.encode() * rows.count or not np.diff(kinds.offsets).all():
        row = int(kinds.matching(letter).argmin())
        raise rows.error(row, f"expected a line that starts with `{letter}`, but found {kinds.text(row)[:20]!r}")
    return numbered_edges(rows, 1, (nodes, nodes), weights)
