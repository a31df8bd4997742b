"""Matrix Market: entry (i, j) is the edge from i - 1 to j - 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gformat._formats.graph_texts.declarations import first_line, narrow_weights, numbered_edges, sizes, weights_of
from gformat._formats.guess.content import BIPARTITE_COMMENT
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, Reading, expect_count, matrix_input
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import text_table
from gformat._formats.roles.edges import Roles
from gformat._formats.text.files import Head, Line
from gformat._formats.text.records import Syntax
from gformat._formats.text.rows import TextRange
from gformat._formats.types.column import Column, wanted
from gformat._formats.types.values import values_of
from gformat._runtime.arrays import Array

_WORDS = (
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric", "skew-symmetric", "hermitian"),
)


def read_matrix_market(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    options.refuse_columns(name, "a Matrix Market file")
    banner = first_line(head, "", "its banner")
    _, storage, field, symmetry = _banner_words(head, banner)
    line = first_line(head, "%", "its size line", after=banner.number)
    counted = ["rows", "columns"] if storage == "array" else ["rows", "columns", "entries"]
    height, width, *entries = sizes(head, line, line.text.split(), counted)
    if symmetry != "general" and height != width:
        raise head.file.error(line.number, f"a {symmetry} matrix must be square, but this is {height} x {width}")
    if storage == "array":
        text = TextRange(head.file, Syntax(1, comments="%"), line.end)
        dense = _Dense(text, height, width, symmetry, weights_of(name, options))
        source = EdgeSource(**head.file.source_fields(), pieces=[dense.batches], reading=Reading("Matrix Market"))
        source = replace(source, narrow=narrow_weights(options))
    else:
        text = TextRange(head.file, Syntax(2 if field == "pattern" else 3, comments="%"), line.end)
        roles = Roles(0, 1, None if field == "pattern" else 2)
        source = numbered_edges(text_table(text, "Matrix Market"), roles, (height, width), options)
        source = replace(source, check_count=expect_count(name, entries[0], "entries"))
    source = replace(source, symmetric=symmetry != "general", negate_mirror=symmetry == "skew-symmetric")
    is_declared = any(each.text == BIPARTITE_COMMENT for each in islice(head.lines(), 2))
    return matrix_input(source, height, width, is_declared if options.bipartite is None else options.bipartite)


def _banner_words(head: Head, banner: Line) -> list[str]:
    words = banner.text.lower().lstrip("% ").split()[1:]
    are_known = len(words) == len(_WORDS) and all(word in known for word, known in zip(words, _WORDS))
    if not are_known or {"array", "pattern"} <= set(words):
        expected = " ".join("|".join(known) for known in _WORDS)
        message = f"expected %%MatrixMarket {expected}, but found {banner.text[:80]!r}"
        if "complex" in words:
            message = f"complex values cannot be weights; {message}"
        raise head.file.error(banner.number, message)
    if {"pattern", "skew-symmetric"} <= set(words):
        raise head.file.error(banner.number, "a pattern has no values to negate, so it cannot be skew-symmetric")
    return words


@dataclass(frozen=True)
class _Dense:
    """Entries come column by column. A symmetric matrix lists its lower triangle."""

    text: TextRange
    height: int
    width: int
    symmetry: str
    weights: Callable[[Array], Array | None]

    @property
    def below_diagonal(self) -> int:
        """How far below it a triangle starts."""
        return 1 if self.symmetry == "skew-symmetric" else 0

    @property
    def num_entries(self) -> int:
        if self.symmetry == "general":
            return self.height * self.width
        side = self.height - self.below_diagonal
        return side * (side + 1) // 2

    def batches(self, size: int) -> Iterator[EdgeBatch]:
        """The entries that are not zero."""
        done = 0
        column = Column(self.text.file.name, [0], ["entry"], "number", subject="an entry", way_out="", is_required=True)
        for batch in self.text.batches(wanted([column]), size // 8):
            entries = values_of(column, batch)
            found = np.flatnonzero(entries)  # before the dtype may round a tiny entry to zero
            if done + batch.num_rows > self.num_entries:
                message = f"there are more than the {self.num_entries} entries that are declared"
                raise batch.error(self.num_entries - done, message)
            src, dst = self._positions(found + done, done + batch.num_rows)
            yield EdgeBatch(src, dst, self.weights(entries[found]))
            done += batch.num_rows
        expect_count(self.text.file.name, self.num_entries, "entries")(done)

    def _positions(self, entries: Array, stop: int) -> tuple[Array, Array]:
        """The row and column of some entries, which are all below `stop`."""
        if self.symmetry == "general":
            columns, rows = np.divmod(entries, max(self.height, 1))
            return rows, columns
        reached = np.arange(min(self.width, stop + 1))
        starts = reached * (self.height - self.below_diagonal) - reached * (reached - 1) // 2
        columns = starts.searchsorted(entries, "right") - 1
        return entries - starts[columns] + columns + self.below_diagonal, columns
