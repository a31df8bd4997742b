"""One relation of an open graph, and one partition of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._container.header import NONE
from gformat._container.stored_array import WINDOW
from gformat._runtime.arrays import Array, read_only
from gformat._store.columns import StoredColumn, Take
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat.errors import UsageError

RelationKey = tuple[str, str, str]


class RelationStore:
    """The edges from the nodes of `src` to those of `dst`, in the layouts that `layouts` names."""

    def __init__(self, parts: Parts, number: int, src: NodeTypeStore, dst: NodeTypeStore) -> None:
        self.parts = parts
        self.number = number
        self.src = src
        self.dst = dst
        self.header = parts.header.relations[number]
        self.key: RelationKey = (src.name, self.header.name, dst.name)
        self.num_edges = self.header.num_edges
        self.layouts = tuple(self.header.layouts)
        self._layouts: dict[str, LayoutStore] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return RelationStore, (self.parts, self.number, self.src, self.dst)

    @property
    def reverse(self) -> RelationKey | None:
        """The relation that the header declares as this one's reverse."""
        if self.header.reverse == NONE:
            return None
        return self.dst.name, self.parts.header.relations[self.header.reverse].name, self.src.name

    def layout(self, name: str, need: str = "this") -> LayoutStore:
        """The "csc" or "csr" layout. `need` says in an error what asked for it."""
        if name in self._layouts:
            return self._layouts[name]
        if name not in self.layouts:
            raise UsageError(
                f"{need} needs the {name} layout, but {self.parts.name} stores only {self.layouts[0]}; "
                "add it with: gformat convert FILE NEW --layout both"
            )
        if name == "csc":
            layout = LayoutStore(self.parts, self.number, name, rows=self.dst, neighbors=self.src)
        else:
            layout = LayoutStore(self.parts, self.number, name, rows=self.src, neighbors=self.dst)
        return self._layouts.setdefault(name, layout)

    @property
    def primary(self) -> LayoutStore:
        """CSC where it is stored, else CSR."""
        return self.layout(self.layouts[0])

    def degrees(self, layout: str) -> Array:
        """The length that every row has in a layout. Where that is not stored, this takes a pass over the edges."""
        if layout in self.layouts:
            return self.layout(layout).degrees()
        return self._count_neighbors(None)

    def degrees_of(self, layout: str, nodes: Array, take: Take = StoredColumn.take) -> Array:
        """Like `degrees`, for a flat list of checked nodes."""
        if layout in self.layouts:
            return self.layout(layout).extents(nodes, take).degrees
        distinct, inverse = np.unique(nodes, return_inverse=True)
        return self._count_neighbors(distinct)[inverse]

    def _count_neighbors(self, wanted: Array | None) -> Array:
        """How often each of some sorted nodes, or each of all, is a neighbour in the stored layout."""
        layout = self.primary
        size = layout.neighbors.num_nodes
        if wanted is not None:
            size = len(wanted)
        counts = np.zeros(size, np.int64)
        if not size:
            return counts
        for start in range(0, self.num_edges, WINDOW):
            found = layout.checked_indices(layout.indices.read(start, min(start + WINDOW, self.num_edges)))
            if wanted is not None:
                indexes = wanted.searchsorted(found)
                found = indexes[wanted.take(indexes, mode="clip") == found]
            np.add.at(counts, found, 1)
        return counts


class PartitionStore:
    """The rows `offset` up to `offset + num_nodes` of one layout."""

    def __init__(self, relation: RelationStore, layout: str, number: int) -> None:
        relation.parts.require(number)
        self.relation = relation
        self.layout = relation.layout(layout)
        self.number = number
        self.offset, end = self.layout.rows.bounds[number : number + 2].tolist()
        self.num_nodes = end - self.offset
        self.num_edges = int(self.layout.partition_edges[number])
        self._copies: dict[StoredColumn, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PartitionStore, (self.relation, self.layout.name, self.number)

    def whole(self, column: StoredColumn) -> Array:
        """Like `view`, for whatever computes from it."""
        if array := column.array(self.number):
            array.verify()
        return self.view(column)

    def view(self, column: StoredColumn) -> Array:
        """Its rows of a column, read-only. A copy lives as long as this record; a view goes when the file is closed."""
        if column in self._copies:
            return self._copies[column]
        array = column.array(self.number)
        if array is not None and array.mapped:
            return column.parts.kept((column.key, self.number), array.view)
        return self._copies.setdefault(column, column.whole(self.number))

    def indptr(self, verify: bool = True) -> Array:
        """Read-only, with an entry for each row and one more."""
        if self.layout.is_sparse(self.number):
            if self.layout.indptr not in self._copies:
                self._copies[self.layout.indptr] = read_only(self.layout.expanded_indptr(self.number))
            return self._copies[self.layout.indptr]
        if self.num_edges and verify:
            return self.whole(self.layout.indptr)
        if self.num_edges:
            return self.view(self.layout.indptr)
        dtype = self.layout.indptr.dtype
        if (self.num_nodes + 1) * dtype.itemsize >= 1 << 63:  # NumPy's limit holds for a broadcast array too
            dtype = np.dtype(np.int8)
        return np.broadcast_to(read_only(np.zeros(1, dtype)), (self.num_nodes + 1,))

    def private_topology(self) -> tuple[Array, Array]:
        """Writable `indptr` and `indices`, checked, for libraries whose native code trusts them."""
        layout = self.layout
        indices = layout.checked_indices(layout.indices.writable(self.number), self.number)
        if not self.num_edges:
            return np.zeros(self.num_nodes + 1, layout.indptr.dtype), indices
        if layout.is_sparse(self.number):
            return layout.expanded_indptr(self.number), indices
        return layout.checked_indptr(self.number).writable(), indices

    def coo(self) -> tuple[Array, Array]:
        """The global sources and destinations of its edges."""
        start = int(self.layout.starts[self.number])
        return self.layout.coo(start, start + self.num_edges)
