"""The edges from one node type to another."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._graph.descriptions import describe_relation
from gformat._graph.layouts import Layout
from gformat._graph.ragged_values import public_rows
from gformat._graph.views import LazyMapping, View
from gformat._rows.lookups import look_up
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, ArrayLike, as_numbers, without_half_floats
from gformat._store.data_columns import declared_time
from gformat._store.edge_order import by_edge_id
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey as RelationKey
from gformat._store.relations import RelationStore

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True, eq=False)
class Edges:
    """Aligned arrays with one row per edge."""

    src: Array
    dst: Array
    edge_ids: Array | None = None
    weights: Array | None = None
    edge_data: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        """The number of edges."""
        return len(self.src)


class Relation(View[RelationStore]):
    """The edges of one relation, whose `key` is (source type, name, destination type).

    `layouts` names what is stored: "csc", whose rows hold in-edges, "csr", whose rows hold out-edges, or both.
    """

    def __init__(self, store: RelationStore) -> None:
        super().__init__(store)
        self.key: RelationKey = store.key
        self.num_edges: int = store.num_edges
        self.layouts: tuple[str, ...] = store.layouts

    def __repr__(self) -> str:
        return f"<Relation {describe_relation(self._store)}>"

    @cached_property
    def csc(self) -> Layout:
        """The partitions whose rows hold in-edges. Raises UsageError where only CSR is stored."""
        return Layout(self._store, "csc")

    @cached_property
    def csr(self) -> Layout:
        """The partitions whose rows hold out-edges. Raises UsageError where only CSC is stored."""
        return Layout(self._store, "csr")

    @property
    def partitions(self) -> Layout:
        """Those of CSC where it is stored, else of CSR."""
        if "csc" in self.layouts:
            return self.csc
        return self.csr

    @property
    def edge_labels(self) -> Mapping[str, tuple[str, ...]]:
        """For each column of edge data that holds codes, the text that each code stands for."""
        columns = self._store.primary.data
        return {name: column.labels for name, column in columns.items() if column.labels is not None}

    @property
    def edge_data(self) -> Mapping[str, Any]:
        """The data of all edges by name, in the order of the edge ids, which is the order that `update` takes.

        Row i belongs to the edge with the id i, so an undirected relation has its input's rows and then those of
        their mirrors. A record that became no edge has a missing value, or zeros. Each lookup reads a whole column.

        Raises:
            UsageError: The file was written without edge ids.

        Example:
            >>> import gformat
            >>> gformat.write("g.gf", [2, 0, 1], [2, 1, 0], edge_data={"time": [10, 20, 30]})
            >>> gformat.update("g.gf", edge_data={"train": gformat.open("g.gf").edge_data["time"] < 25})
            >>> gformat.open("g.gf").edge_data["train"].tolist()
            [True, True, False]
        """
        layout = self._store.primary
        columns = layout.data
        return LazyMapping(
            "edge data", columns, lambda name: public_rows(columns[name], by_edge_id(layout, columns[name]))
        )

    @property
    def time_attr(self) -> str | None:
        """The name of the edge data that the file declares as each edge's time, if it does."""
        return declared_time(self._store.primary.data)

    @property
    def reverse(self) -> RelationKey | None:
        """The relation that the file names as holding these edges the other way round: this one, if it is symmetric."""
        return self._store.reverse

    def in_neighbors(self, node: int) -> Array:
        """The source of each edge into a node, read-only. It needs CSC."""
        return _row(self._store.layout("csc", "in_neighbors"), node)

    def out_neighbors(self, node: int) -> Array:
        """The destination of each edge from a node, read-only. It needs CSR."""
        return _row(self._store.layout("csr", "out_neighbors"), node)

    def in_degrees(self, nodes: ArrayLike | None = None) -> Array:
        """The number of edges into each of some nodes, or all. Without CSC this takes a pass over the edges."""
        return self._degrees("csc", self._store.dst.num_nodes, nodes)

    def out_degrees(self, nodes: ArrayLike | None = None) -> Array:
        """The number of edges from each of some nodes, or all. Without CSR this takes a pass over the edges."""
        return self._degrees("csr", self._store.src.num_nodes, nodes)

    def _degrees(self, layout: str, num_nodes: int, nodes: ArrayLike | None) -> Array:
        if nodes is None:
            return self._store.degrees(layout)
        numbers = as_numbers(nodes, num_nodes)
        return self._store.degrees_of(layout, numbers.ravel(), look_up).reshape(numbers.shape)

    def to_coo(self) -> tuple[Array, Array]:
        """The sources and destinations, in the order of `partitions`."""
        return self._store.primary.coo(0, self.num_edges)

    def edges(self) -> Edges:
        """Copies of all that is stored per edge, in the order of `to_coo`.

        That is not the order that `update` takes: for that, use `edge_data`.
        """
        layout = self._store.primary
        src, dst = self.to_coo()
        edge_ids = None
        if layout.edge_ids is not None:
            edge_ids = layout.edge_ids.read(0, self.num_edges).astype(np.int64, copy=False)
        weights = None
        if layout.weights is not None:
            weights = layout.weights.read(0, self.num_edges)
        edge_data = {name: public_rows(column, column.read(0, self.num_edges)) for name, column in layout.data.items()}
        return Edges(src, dst, edge_ids, weights, edge_data)

    def to_scipy(self) -> Any:
        """A COO array `A[src, dst]` of the weights, or of ones. Parallel edges stay separate entries."""
        sparse = import_extra("scipy.sparse", "scipy")
        weights = self._store.primary.weights
        if weights is None:
            data = np.ones(self.num_edges, np.float32)
        else:
            data = without_half_floats(weights.read(0, self.num_edges))
        return sparse.coo_array((data, self.to_coo()), (self._store.src.num_nodes, self._store.dst.num_nodes))

    def to_arrow(self, columns: Sequence[str] | None = None, *, numbers: bool = False) -> pyarrow.Table:
        """The edges as a table that DuckDB, polars and pandas take, in input order.

        Its columns are `src` and `dst` as original ids, any `weight`, and then the data: codes as their label texts,
        times as timestamps in UTC, and rows of several values as lists.

        Args:
            columns: The names of the edge data to give; by default, all.
            numbers: Add the column `edge_id`.

        Raises:
            NotFoundError: A name is not that of edge data.

        Example:
            >>> import gformat
            >>> gformat.convert([("bo", "cy"), ("ann", "bo")], "friends.gf")
            >>> gformat.open("friends.gf").to_arrow().to_pydict()
            {'src': ['bo', 'ann'], 'dst': ['cy', 'bo']}
        """
        from gformat._graph.tables.arrow import edge_table

        return edge_table([self._store], columns, numbers)

    def to_arrow_reader(
        self, columns: Sequence[str] | None = None, *, numbers: bool = False, batch_size: int | None = None
    ) -> pyarrow.RecordBatchReader:
        """The rows of `to_arrow` as a stream, for a graph larger than memory. They come in the order of `to_coo`.

        A batch has at most `batch_size` rows; by default, some tens of MiB. Keep the graph open until the last one.
        """
        from gformat._graph.tables.arrow import edge_reader

        return edge_reader([self._store], columns, numbers, batch_size)


def _row(layout: LayoutStore, node: int) -> Array:
    if isinstance(node, (int, np.integer)) and not isinstance(node, bool) and 0 <= node < layout.rows.num_nodes:
        return layout.row(int(node))  # the usual case needs no array
    if np.ndim(node):
        node = operator.index(node)  # a tensor of one number passes, and a list is a TypeError
    return layout.row(int(as_numbers(node, layout.rows.num_nodes)))
