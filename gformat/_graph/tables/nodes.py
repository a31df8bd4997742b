"""The table of one node type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gformat._graph.tables.values import (
    Cells,
    bounded_ranges,
    cell_bytes,
    chosen_data,
    decoded,
    free_names,
)
from gformat._runtime.arrays import Array
from gformat._store.graphs import GRAPH_ID, GraphTable
from gformat._store.ids import mean_id_bytes
from gformat._store.nodes import NodeTypeStore
from gformat._store.ragged import take_rows
from gformat._store.retired import is_among


class NodeTable:
    """`id`, maybe `node` or with `graphs` `graph_id`, and then the data, in node order. Retired nodes have no row."""

    def __init__(
        self,
        node_type: NodeTypeStore,
        columns: Sequence[str] | None = None,
        numbers: bool = False,
        graphs: GraphTable | None = None,
    ) -> None:
        self._graphs = graphs
        self.node_type = node_type
        self.data = chosen_data(node_type.data, columns, "node data")
        self.num_rows = node_type.num_nodes - len(node_type.retired)
        # Reading a text takes a position for each of its bytes.
        self.row_bytes = 8 * mean_id_bytes(node_type.ids) + sum(map(cell_bytes, self.data.values()))
        self._numbers = numbers
        self._names = free_names(self.data, ["id", *["node"] * numbers, *[GRAPH_ID] * bool(graphs)])

    def windows(self, step: int) -> Iterator[dict[str, Cells]]:
        for start, stop in self.ranges(step):
            window = {"id": self.ids(start, stop)}
            if self._graphs is not None:
                window[GRAPH_ID] = self._graphs.ids_of_nodes(self.node_type, self.nodes(start, stop))
            if self._numbers:
                window["node"] = self.nodes(start, stop)
            for name, shown_name in self._names.items():
                window[shown_name] = self.cells(name, start, stop)
            yield window

    def ranges(self, step: int) -> Iterator[tuple[int, int]]:
        """Windows of at most `step` nodes, and fewer where rows are longer than usual."""
        return bounded_ranges(list(self.data.values()), self.node_type.num_nodes, step, step * self.row_bytes)

    def nodes(self, start: int, stop: int) -> Array:
        """The numbers in a range that are not retired."""
        nodes = np.arange(start, stop)
        return nodes[~is_among(self.node_type.retired, nodes)]

    def ids(self, start: int, stop: int) -> Cells:
        return self.node_type.ids.take(self.nodes(start, stop))

    def cells(self, name: str, start: int, stop: int) -> Cells:
        values = self.data[name].read(start, stop)
        if len(self.node_type.retired):
            values = take_rows(values, self.nodes(start, stop) - start)
        return decoded(self.data[name], values)
