"""A dense matrix in delimited text: a cell that is neither zero nor empty is the edge from its row to its column."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gformat._formats.arrow_arrays import as_numpy, from_bytes, take_texts
from gformat._formats.batches import Batch
from gformat._formats.graph_texts.declarations import narrow_weights, weights_of
from gformat._formats.guess.matrices import matrix_layout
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
from gformat._formats.text.rows import TextRange
from gformat._formats.types import choice
from gformat._formats.types.column import Column, wanted
from gformat._formats.types.values import values_of
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import InputError

_NAMES_BYTES = 1 << 22


def read_matrix(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "a matrix")
    layout = matrix_layout(head, options)
    table = replace(text_table(layout.rows, "a matrix", layout.sample), header=layout.names)
    left_out = {layout.name_column, *table.excluded(options)}
    indexes = [index for index in table.columns if index not in left_out]
    entries = Column(table.name, indexes, list(map(table.data_name, indexes)), "number", is_matrix=True)
    if layout.names is None:
        entries = replace(entries, subject="an entry", way_out="--header if the first line names the columns")
    entries = replace(entries, dtype=np.dtype(np.float64))
    (entries,) = choice.with_number_marks(table, {"entries": entries}, options).values()
    row_names = None
    if layout.name_column is not None:
        row_names = Column(table.name, [layout.name_column], [""], "category", subject="the name of a row", way_out="")
    names = layout.names and [layout.names[index] for index in indexes]
    if names and row_names and not options.bipartite and not set(names).issuperset(table.sample(*row_names.indexes)):
        names = _as_the_rows_spell(names, layout.rows, row_names)
    reader = _Reader(layout.rows, entries, row_names, names, weights_of(table.name, options), bool(options.bipartite))
    fields = head.file.source_fields()
    relation = BIPARTITE if options.bipartite else HOMOGENEOUS
    reading = Reading(
        f"a matrix of {len(indexes)} columns", table.uses(dict.fromkeys(indexes, "weight")), ["--format", "matrix"]
    )
    narrow = narrow_weights(options)
    graph = GraphInput([EdgeSource(pieces=[reader.edges], relation=relation, reading=reading, narrow=narrow, **fields)])
    src_type, dst_type = endpoint_types(relation)
    if options.bipartite:
        graph.nodes[src_type] = NodeInput(listed=Table(pieces=[reader.row_nodes], **fields))
    if layout.names is None:
        graph.nodes[dst_type] = NodeInput(len(indexes), numbered=True)
    else:
        graph.nodes[dst_type] = NodeInput(listed=Table(pieces=[reader.column_nodes], **fields))
    return graph


def _as_the_rows_spell(names: list[str], rows: TextRange, row_names: Column) -> list[str]:
    """A header may have the names in another letter case, or with another encoding of their accents."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold()

    batches = rows.batches(wanted([row_names]), _NAMES_BYTES)
    spelled = {name for batch in batches for name in values_of(row_names, batch).to_arrow().to_pylist()}
    by_folded = {folded(name): name for name in sorted(spelled.difference(names))}
    return [name if name in spelled else by_folded.pop(folded(name), name) for name in names]


@dataclass(frozen=True)
class _Reader:
    rows: TextRange
    entries: Column
    row_names: Column | None
    names: list[str] | None  # of the columns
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
        yield RowBatch({}, self._column_ids(np.arange(len(self.entries.indexes))))

    def _column_ids(self, columns: Array) -> Ids:
        if self.names is None:
            return columns
        return take_texts(self._column_names(), columns)

    def _column_names(self) -> Any:
        return from_bytes([name.encode() for name in self.names or ()])

    def _blocks(self, size: int) -> Iterator[tuple[Batch, Ids]]:
        """Each block with the ids of its rows."""
        width = len(self.entries.indexes)
        done = 0
        for rows in self.rows.batches(wanted([self.entries, *filter(None, [self.row_names])]), size // 16):
            ids: Ids = np.arange(done, done + rows.num_rows)
            done += rows.num_rows
            if self.row_names:
                ids = values_of(self.row_names, rows)
            if isinstance(ids, Strings) and not self.is_bipartite:
                self._require_known(ids, rows)
            if done > width and not self.is_bipartite:
                raise self._not_square("more rows")
            yield rows, ids if self.is_bipartite or isinstance(ids, Strings) else self._column_ids(ids)
        if done < width and not self.is_bipartite:
            raise self._not_square(f"only {done} rows")

    def _require_known(self, names: Strings, rows: Batch) -> None:
        """Rows are matched to columns by their names, so they may come in another order."""
        known = as_numpy(pc.is_in(names.to_arrow(), self._column_names()))
        if not known.all():
            row = int(known.argmin())
            advice = "for two kinds of nodes, pass --bipartite"
            raise rows.error(row, f"no column is named {names.text(row)!r}; {advice}")

    def _not_square(self, height: str) -> InputError:
        advice = "pass --bipartite if rows and columns are two kinds of nodes"
        if self.names is None:
            advice += ", or --header if the first line names the columns"
        return InputError(f"{self.rows.file.name} has {len(self.entries.indexes)} columns, but {height}; {advice}")
