"""The graphs of a collection (spec.md, "Collections")."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat._runtime.messages import invalid_file
from gformat._store.columns import ColumnKey, Owner, StoredColumn, Take, joined_column, last_at_most
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.parts import Parts
from gformat._store.strings import Strings
from gformat.errors import Fault, FormatError

GRAPH_ID = "graph_id"  # the name of a table's column of graph ids


class GraphTable(NodeTypeStore):
    """Graphs have numbers, bounds, ids and data as the nodes of a type do, so `num_nodes` counts graphs here."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, len(parts.header.node_types))

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphTable, (self.parts,)

    @cached_property
    def starts(self) -> list[StoredColumn]:
        """By the number of a node type. Like an `indptr`, each is local, and has an entry more in each partition."""
        counts = np.diff(self.bounds)
        entries = starts_of(counts + (counts > 0))
        columns = []
        for number in range(len(self.header.starts)):
            listed = [container.header.tables[self.number].starts[number] for container in self.parts.containers]
            key = ColumnKey(Owner(self.number), "starts", str(number))
            columns.append(joined_column(self.parts, key, listed, entries))
        return columns

    def node_ranges(
        self, node_type: NodeTypeStore, graphs: Array, take: Take = StoredColumn.take
    ) -> tuple[Array, Array]:
        """The first node of each of a flat list of checked graphs, and the end of its nodes."""
        column = self.starts[node_type.number]
        partitions = partition_of(self.bounds, graphs)
        entries = column.starts[partitions] + graphs - self.bounds[partitions]
        firsts, ends = take(column, np.concatenate([entries, entries + 1])).reshape(2, -1)
        offsets = node_type.bounds[partitions]
        if ((firsts < 0) | (ends < firsts) | (ends > node_type.bounds[partitions + 1] - offsets)).any():
            raise self.damaged("I18", f"the graphs' starts do not rise within the nodes of {node_type.name!r}")
        return firsts + offsets, ends + offsets

    def all_starts(self, node_type: NodeTypeStore) -> Array:
        """The first node of every graph, and then the number of nodes."""
        column = self.starts[node_type.number]
        starts = np.zeros(self.num_nodes + 1, np.int64)
        for partition in np.flatnonzero(np.diff(self.bounds)).tolist():
            first, end = node_type.bounds[partition : partition + 2]
            own = starts[self.bounds[partition] : self.bounds[partition + 1] + 1]
            np.add(column.read(*column.starts[partition : partition + 2].tolist()), first, out=own)
            if own[0] != first or own[-1] != end or (own[1:] < own[:-1]).any():
                raise self.damaged("I18", f"the graphs' starts do not rise within the nodes of {node_type.name!r}")
        return starts

    def graphs_of(self, node_type: NodeTypeStore, nodes: Array, take: Take = StoredColumn.take) -> Array:
        """The graph of each of a flat list of checked nodes, by one bisection for all."""
        partitions = partition_of(node_type.bounds, nodes)
        column = self.starts[node_type.number]
        rows = nodes - node_type.bounds[partitions]
        firsts = column.starts[partitions]
        entries = last_at_most(column, firsts, column.starts[partitions + 1] - 1, rows, take)
        return self.bounds[partitions] + entries - firsts

    def ids_of_nodes(self, node_type: NodeTypeStore, nodes: Array) -> Array | Strings:
        """The id of each node's graph."""
        distinct, indices = np.unique(nodes.astype(np.int64), return_inverse=True)
        return self.ids.take(self.graphs_of(node_type, distinct)).take(indices)

    def damaged(self, rule: str, message: str) -> FormatError:
        return invalid_file(self.parts.name, Fault(rule, message))


def edge_range(layout: LayoutStore, first: int, end: int) -> tuple[int, int]:
    """The positions of the edges in the rows of one graph's nodes."""
    extents = layout.extents(np.arange(first, end))
    filled = np.flatnonzero(extents.degrees)
    if not len(filled):
        return 0, 0
    start = int(layout.starts[extents.partitions[0]] + extents.starts[filled[0]])
    stop = start + int(extents.degrees.sum())
    if stop > layout.starts[extents.partitions[0] + 1]:
        raise layout.damaged_at("I1", first)
    return start, stop
