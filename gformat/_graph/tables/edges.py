"""The table of the edges of one relation, or of several between the same node types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._graph.tables.values import (
    Cells,
    IdReader,
    bounded_ranges,
    cell_bytes,
    chosen_data,
    decoded,
    free_names,
    repeated,
)
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.graphs import GRAPH_ID, GraphTable
from gformat._store.ids import mean_id_bytes
from gformat._store.relations import RelationStore
from gformat.errors import UsageError

EDGE_ID = "edge_id"
_RESERVED = ("src", "dst", "relation", "weight")
_DATA = "data/"  # before the name of data, among the stored arrays


class Field(NamedTuple):
    """One column of the table."""

    stored: str  # the array of `EdgeTable.read` that it is made from
    decode: Callable[[RelationStore, Array], Cells]
    data_name: str | None = None


class EdgeTable:
    """`src`, `dst`, maybe `relation`, `edge_id` and `weight`, and then the data.

    `id_room` is the memory that a node type's ids may take. With `numbers`, there is a column of edge ids, and with
    `graphs` one of graph ids.
    """

    def __init__(
        self,
        relations: Sequence[RelationStore],
        columns: Sequence[str] | None,
        id_room: int,
        numbers: bool = False,
        graphs: GraphTable | None = None,
    ) -> None:
        self._graphs = graphs
        first = relations[0]
        self.relations = relations
        self.num_rows = sum(relation.num_edges for relation in relations)
        self._columns = columns
        self._ids = {end.name: IdReader(end.ids, id_room) for end in (first.src, first.dst)}
        if any(self._outline(relation) != self._outline(first) for relation in relations):
            raise UsageError(
                "the relations have different columns, so they make no one table; take them one by one: "
                "with --relation, or as g[src_type, name, dst_type]"
            )
        self.fields = self._fields(first, numbers)
        id_bytes = mean_id_bytes(first.src.ids) + mean_id_bytes(first.dst.ids)
        self.row_bytes = 8 * id_bytes + sum(map(cell_bytes, self._stored_columns(first).values()))

    def _data(self, relation: RelationStore) -> dict[str, StoredColumn]:
        return chosen_data(relation.primary.data, self._columns, "edge data")

    def _stored_columns(self, relation: RelationStore) -> dict[str, StoredColumn]:
        layout = relation.primary
        columns = {EDGE_ID: layout.edge_ids, "weight": layout.weights}
        columns |= {_DATA + name: column for name, column in self._data(relation).items()}
        return {name: column for name, column in columns.items() if column is not None}

    def _outline(self, relation: RelationStore) -> dict[str, object]:
        """What the relations of one table must agree on."""
        return {
            name: (column.kind, column.dtype, column.row_shape, column.time_unit, column.category_array is None)
            for name, column in self._stored_columns(relation).items()
            if name != EDGE_ID
        }

    def _fields(self, first: RelationStore, numbers: bool) -> dict[str, Field]:
        fields = {"src": Field("src", self._source_ids), "dst": Field("dst", self._destination_ids)}
        if (graphs := self._graphs) is not None:
            fields[GRAPH_ID] = Field("src", lambda relation, nodes: graphs.ids_of_nodes(relation.src, nodes))
        if len(self.relations) > 1:
            fields["relation"] = Field("src", lambda relation, rows: repeated(relation.header.name, len(rows)))
        if numbers:
            if any(relation.primary.edge_ids is None for relation in self.relations):
                raise UsageError(f"{first.parts.name} was written without edge ids")
            fields[EDGE_ID] = Field(EDGE_ID, lambda _, edge_ids: edge_ids.astype(np.int64))
        if first.primary.weights is not None:
            fields["weight"] = Field("weight", lambda _, weights: weights)
        for name, shown_name in free_names(self._data(first), {*_RESERVED, *fields}).items():
            fields[shown_name] = Field(_DATA + name, partial(_decoded_data, name), name)
        return fields

    def _source_ids(self, relation: RelationStore, nodes: Array) -> Cells:
        return self._ids[relation.src.name].read(nodes)

    def _destination_ids(self, relation: RelationStore, nodes: Array) -> Cells:
        return self._ids[relation.dst.name].read(nodes)

    def ranges(self, relation: RelationStore, step: int) -> Iterator[tuple[int, int]]:
        """Windows of at most `step` stored edges, and fewer where rows are longer than usual."""
        return bounded_ranges(list(self._data(relation).values()), relation.num_edges, step, step * self.row_bytes)

    def ragged(self, relation: RelationStore) -> dict[str, RaggedColumn]:
        """By their names among the stored arrays."""
        return {
            name: column for name, column in self._stored_columns(relation).items() if isinstance(column, RaggedColumn)
        }

    def read(self, relation: RelationStore, start: int, stop: int, runs: bool = False) -> dict[str, Array]:
        """Some consecutive edges as they are stored, with their ids under `EDGE_ID` where they have any.

        With `runs`, a ragged column gives only where its rows lie.
        """
        src, dst = relation.primary.coo(start, stop)
        readers = {name: column.read for name, column in self._stored_columns(relation).items()}
        if runs:
            readers |= {name: column.runs for name, column in self.ragged(relation).items()}
        stored = {name: read(start, stop) for name, read in readers.items()}
        return {"src": src, "dst": dst, **stored}

    def decode(self, relation: RelationStore, stored: Mapping[str, Array]) -> dict[str, Cells]:
        return {name: field.decode(relation, stored[field.stored]) for name, field in self.fields.items()}


def _decoded_data(name: str, relation: RelationStore, values: Array) -> Cells:
    return decoded(relation.primary.data[name], values)
