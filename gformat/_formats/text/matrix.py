"""A dense matrix in delimited text: a cell that is neither zero nor empty is the edge from its row to its column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from gformat._formats.guess.layouts import MatrixLayout, matrix_layout
from gformat._formats.model import (
    BIPARTITE,
    HOMOGENEOUS,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Ids,
    NodeInput,
    Reading,
    RowBatch,
    Table,
    end_types,
)
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat._formats.rounding import warn_of_rounding
from gformat._formats.text import values
from gformat._formats.text.declarations import WEIGHT, weight_dtype
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat._runtime.arrays import Array, DType
from gformat._store.strings import Strings
from gformat.errors import InputError

_ENTRY = values.Subject("an entry", "--header if the first line names the columns")


def read_matrix(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "a matrix")
    layout = matrix_layout(head, options)
    reader = _Reader(layout, weight_dtype(options), options.bipartite)
    fields = head.file.source_fields()
    relation = BIPARTITE if options.bipartite else HOMOGENEOUS
    reading = Reading(f"a matrix of {layout.width} columns", settings=["--format", "matrix"])
    graph = GraphInput([EdgeSource(pieces=[reader.edges], relation=relation, reading=reading, **fields)])
    src_type, dst_type = end_types(relation)
    if options.bipartite:
        graph.nodes[src_type] = NodeInput(listed=Table(pieces=[reader.row_nodes], **fields))
    if layout.labels is None:
        graph.nodes[dst_type] = NodeInput(layout.width, numbered=True)
    else:
        graph.nodes[dst_type] = NodeInput(listed=Table(pieces=[reader.column_nodes], **fields))
    return graph


@dataclass(frozen=True)
class _Reader:
    layout: MatrixLayout
    dtype: DType | None
    is_bipartite: bool

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        first = 1 if self.layout.has_row_labels else 0
        columns = list(range(first, first + self.layout.width))
        file = self.layout.rows.file
        for rows, ids in self._blocks(size):
            entries = values.numbers(rows, columns, _ENTRY, np.dtype(np.float64), missing=True)
            in_rows, in_columns = np.nonzero((entries != 0) & ~np.isnan(entries))
            weights = None
            if self.dtype is not None:
                exact = entries[in_rows, in_columns]
                weights = cast_weights(exact, self.dtype, file.name)
                warn_of_rounding(file.notes, file.name, WEIGHT.name, exact, weights, WEIGHT.if_rounded)
            yield EdgeBatch(ids.take(in_rows), self._column_ids(in_columns), weights)

    def row_nodes(self, size: int) -> Iterator[RowBatch]:
        return (RowBatch({}, ids) for _, ids in self._blocks(size))

    def column_nodes(self, size: int) -> Iterator[RowBatch]:
        yield RowBatch({}, self._column_ids(np.arange(self.layout.width)))

    def _column_ids(self, columns: Array) -> Ids:
        if self.layout.labels is None:
            return columns
        return Strings.from_objects(self.layout.labels).take(columns)

    def _blocks(self, size: int) -> Iterator[tuple[Rows, Ids]]:
        """Each block with the ids of its rows."""
        layout = self.layout
        done = 0
        for rows in layout.rows.blocks(max(size // 32, 64)):
            places = np.arange(done, done + rows.count)
            done += rows.count
            if self.is_bipartite:
                yield rows, rows.texts(0) if layout.has_row_labels else places
            elif done > layout.width:
                raise self._not_square("more rows")
            elif layout.has_row_labels:
                yield rows, self._known_labels(rows)
            else:
                yield rows, self._column_ids(places)
        if done < layout.width and not self.is_bipartite:
            raise self._not_square(f"only {done} rows")

    def _known_labels(self, rows: Rows) -> Strings:
        """Rows are matched to columns by their labels, so they may come in another order."""
        labels = rows.texts(0)
        columns = Strings.from_objects(self.layout.labels)
        known = np.asarray(pc.is_in(labels.to_arrow(), columns.to_arrow()))
        if not known.all():
            row = int(known.argmin())
            raise rows.error(row, f"no column is named {labels.text(row)!r}; for two kinds of nodes, pass --bipartite")
        return labels

    def _not_square(self, height: str) -> InputError:
        advice = "pass --bipartite if rows and columns are two kinds of nodes"
        if self.layout.labels is None:
            advice += ", or --header if the first line names the columns"
        return InputError(f"{self.layout.rows.file.name} has {self.layout.width} columns, but {height}; {advice}")
