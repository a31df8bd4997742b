"""A dense matrix in delimited text: a cell that is neither zero nor empty is the edge from its row to its column."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import as_numpy, from_bytes, take_texts
from gformat._formats.batches import Batch
from gformat._formats.graph_texts.declarations import narrow_weights, weights_of
from gformat._formats.guess.matrices import MatrixLayout, matrix_layout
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
    endpoint_types,
)
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import text_table
from gformat._formats.text.files import Head
from gformat._formats.types import choice
from gformat._formats.types.column import Column, wanted
from gformat._formats.types.values import values_of
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import InputError


def read_matrix(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "a matrix")
    layout = matrix_layout(head, options)
    table = text_table(layout.rows, "a matrix", layout.sample)
    indexes = table.columns[-layout.width :]
    advice = "--header if the first line names the columns"
    entries = Column(table.name, indexes, [""] * layout.width, "number", is_matrix=True)
    entries = replace(entries, subject="an entry", way_out=advice, dtype=np.dtype(np.float64))
    (entries,) = choice.with_number_marks(table, {"entries": entries}, options).values()
    names = Column(table.name, [0], [""], "category", subject="the name of a row", way_out="")
    reader = _Reader(layout, entries, names, weights_of(table.name, options), bool(options.bipartite))
    fields = head.file.source_fields()
    relation = BIPARTITE if options.bipartite else HOMOGENEOUS
    reading = Reading(f"a matrix of {layout.width} columns", settings=["--format", "matrix"])
    narrow = narrow_weights(options)
    graph = GraphInput([EdgeSource(pieces=[reader.edges], relation=relation, reading=reading, narrow=narrow, **fields)])
    src_type, dst_type = endpoint_types(relation)
    if options.bipartite:
        graph.nodes[src_type] = NodeInput(listed=Table(pieces=[reader.row_nodes], **fields))
    if layout.names is None:
        graph.nodes[dst_type] = NodeInput(layout.width, numbered=True)
    else:
        graph.nodes[dst_type] = NodeInput(listed=Table(pieces=[reader.column_nodes], **fields))
    return graph


@dataclass(frozen=True)
class _Reader:
    layout: MatrixLayout
    entries: Column
    row_names: Column
    weights: Callable[[Array], Array | None]
    is_bipartite: bool

    def edges(self, size: int) -> Iterator[EdgeBatch]:
        for batch, ids in self._blocks(size):
            entries = values_of(self.entries, batch)
            rows, columns = np.nonzero((entries != 0) & ~np.isnan(entries))
            src = take_texts(ids.to_arrow(), rows) if isinstance(ids, Strings) else ids[rows]
            yield EdgeBatch(src, self._column_ids(columns), self.weights(entries[rows, columns]))

    def row_nodes(self, size: int) -> Iterator[RowBatch]:
        return (RowBatch({}, ids) for _, ids in self._blocks(size))

    def column_nodes(self, size: int) -> Iterator[RowBatch]:
        yield RowBatch({}, self._column_ids(np.arange(self.layout.width)))

    def _column_ids(self, columns: Array) -> Ids:
        if self.layout.names is None:
            return columns
        return take_texts(self._column_names(), columns)

    def _column_names(self) -> Any:
        return from_bytes([name.encode() for name in self.layout.names or ()])

    def _blocks(self, size: int) -> Iterator[tuple[Batch, Ids]]:
        """Each block with the ids of its rows."""
        layout = self.layout
        done = 0
        for rows in layout.rows.batches(
            wanted([self.entries, self.row_names] if layout.has_row_names else [self.entries]), size // 16
        ):
            numbers = np.arange(done, done + rows.num_rows)
            done += rows.num_rows
            if self.is_bipartite:
                yield rows, values_of(self.row_names, rows) if layout.has_row_names else numbers
            elif done > layout.width:
                raise self._not_square("more rows")
            elif layout.has_row_names:
                yield rows, self._known_names(rows)
            else:
                yield rows, self._column_ids(numbers)
        if done < layout.width and not self.is_bipartite:
            raise self._not_square(f"only {done} rows")

    def _known_names(self, rows: Batch) -> Strings:
        """Rows are matched to columns by their names, so they may come in another order."""
        names = values_of(self.row_names, rows)
        known = as_numpy(pc.is_in(names.to_arrow(), self._column_names()))
        if not known.all():
            row = int(known.argmin())
            raise rows.error(row, f"no column is named {names.text(row)!r}; for two kinds of nodes, pass --bipartite")
        return names

    def _not_square(self, height: str) -> InputError:
        advice = "pass --bipartite if rows and columns are two kinds of nodes"
        if self.layout.names is None:
            advice += ", or --header if the first line names the columns"
        return InputError(f"{self.layout.rows.file.name} has {self.layout.width} columns, but {height}; {advice}")
