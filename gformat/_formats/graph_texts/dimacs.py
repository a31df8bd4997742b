"""DIMACS: `p sp` files of arcs, and `p edge` files of undirected edges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._formats.batches import Batch, Part, Wanted
from gformat._formats.graph_texts.declarations import first_line, numbered_edges, sizes
from gformat._formats.model import GraphInput, expect_count, matrix_input
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import text_table
from gformat._formats.roles.edges import Roles
from gformat._formats.text.files import Head
from gformat._formats.text.records import Syntax
from gformat._formats.text.rows import TextRange
from gformat._formats.types.column import Column
from gformat._formats.types.values import values_of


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
    table = text_table(TextRange(head.file, Syntax(4 if has_arcs else 3, comments="c"), line.end), "DIMACS")
    checked = partial(_with_letter, Column(name, [0], ["letter"], "category"), "a" if has_arcs else "e")
    table = replace(table, parts=[partial(checked, part) for part in table.parts], unsplit=None)
    source = numbered_edges(table, Roles(1, 2, 3 if has_arcs else None), (nodes, nodes), options)
    source = replace(source, symmetric=not has_arcs, check_count=expect_count(name, edges, "edges"))
    return matrix_input(source, nodes, nodes, bipartite=False)


def _with_letter(column: Column, letter: str, part: Part, wanted: Wanted, size: int) -> Iterator[Batch]:
    """Checks the letter that starts each line."""
    for batch in part(Wanted([0, *wanted.indexes]), size):
        letters = values_of(column, batch)
        if letters.data.tobytes() != letter.encode() * batch.num_rows or not np.diff(letters.offsets).all():
            row = int(letters.matching(letter).argmin())
            raise batch.error(row, f"expected a line that starts with `{letter}`, but found {letters.text(row)[:20]!r}")
        yield batch
