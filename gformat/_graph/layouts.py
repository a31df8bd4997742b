"""One layout of a relation, and its partitions."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from gformat._graph.ragged_values import public_rows
from gformat._graph.views import LazyMapping, View
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, without_half_floats
from gformat._runtime.messages import counted
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import PartitionStore, RelationStore
from gformat.errors import OutOfRangeError


class Layout(View[LayoutStore], Sequence["Partition"]):
    """The partitions of a relation in one layout, by their numbers in the whole graph."""

    def __init__(self, relation: RelationStore, name: str) -> None:
        super().__init__(relation.layout(name, f"`{name}`"))
        self._relation = relation

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self._relation, self._store.name)

    def __repr__(self) -> str:
        return f"<{counted(len(self), self._store.name + ' partition')} of {self._relation.key}>"

    def __len__(self) -> int:
        return len(self._store.partition_edges)

    def __iter__(self) -> Iterator[Partition]:
        return (self[number] for number in range(len(self)))

    @overload
    def __getitem__(self, number: int) -> Partition: ...
    @overload
    def __getitem__(self, number: slice) -> list[Partition]: ...
    def __getitem__(self, number: int | slice) -> Partition | list[Partition]:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        if not -len(self) <= operator.index(number) < len(self):
            raise OutOfRangeError(f"there is no partition {number}: they are numbered 0 to {len(self) - 1}")
        return Partition(PartitionStore(self._relation, self._store.name, int(number) % len(self)))


class Partition(View[PartitionStore]):
    """The rows `offset` to `offset + num_nodes - 1` of one layout. Only `indptr` is local; all ids are global.

    `number` is its index among the graph's partitions, and `layout` is "csc" or "csr". Its arrays are read-only. Those
    of a mapped, uncompressed file are views, which no checksum guards; others are read and verified at their first use.
    """

    def __init__(self, store: PartitionStore) -> None:
        super().__init__(store)
        self.number: int = store.number
        self.layout: str = store.layout.name
        self.offset: int = store.offset
        self.num_nodes: int = store.num_nodes
        self.num_edges: int = store.num_edges

    def __repr__(self) -> str:
        nodes = f"nodes {self.offset} up to {self.offset + self.num_nodes}"
        return f"<Partition {self.number} ({self.layout}): {nodes}, {counted(self.num_edges, 'edge')}>"

    @property
    def indptr(self) -> Array:
        """`num_nodes + 1` entries: the edges of node `offset + i` are those from `indptr[i]` up to `indptr[i + 1]`.

        Where the file has sparse rows, this array is made at its first use.
        """
        return self._store.indptr(verify=False)

    @property
    def indices(self) -> Array:
        """The global number of each edge's other endpoint."""
        return self._store.view(self._store.layout.indices)

    @property
    def weights(self) -> Array | None:
        """The weight of each edge, or None where none are stored."""
        return self._optional(self._store.layout.weights)

    @property
    def edge_ids(self) -> Array | None:
        """The id of each edge, which is its position in the input, or None where none are stored."""
        return self._optional(self._store.layout.edge_ids)

    def _optional(self, column: StoredColumn | None) -> Array | None:
        if column is None:
            return None
        return self._store.view(column)

    @property
    def edge_data(self) -> Mapping[str, Array]:
        """The data of its edges by name, each with a row for each of `indices`."""
        return self._mapping("edge data", self._store.layout.data)

    @property
    def node_data(self) -> Mapping[str, Array]:
        """The data of the nodes that are this partition's rows."""
        return self._mapping("node data", self._store.layout.rows.data)

    def _mapping(self, what: str, columns: dict[str, StoredColumn]) -> Mapping[str, Array]:
        return LazyMapping(what, columns, lambda name: public_rows(columns[name], columns[name].view(self.number)))

    def to_coo(self) -> tuple[Array, Array]:
        """The global sources and destinations of its edges."""
        return self._store.coo()

    def to_scipy(self) -> Any:
        """A sparse array `A[src, dst]` whose compressed axis is local. Changing it does not change the file."""
        sparse = import_extra("scipy.sparse", "scipy")
        layout = self._store.layout
        indptr, indices = self._store.private_topology()
        if layout.weights is None:
            data = np.ones(self.num_edges, np.float32)
        else:
            data = without_half_floats(layout.weights.writable(self.number))
        if self.layout == "csc":
            return sparse.csc_array((data, indices, indptr), (layout.neighbors.num_nodes, self.num_nodes))
        return sparse.csr_array((data, indices, indptr), (self.num_nodes, layout.neighbors.num_nodes))

    def prefetch(self) -> None:
        """Asks the system to start reading this partition's arrays, node data included, into its page cache."""
        layout = self._store.layout
        topology = (layout.sparse_rows, layout.indptr, layout.indices, layout.weights, layout.edge_ids)
        data = [piece for column in (*layout.data.values(), *layout.rows.data.values()) for piece in column.pieces]
        for column in (*topology, *data):
            if column is not None and column.available[self.number]:
                column.filled(self.number).advise("prefetch")
