"""The nodes that a `NeighborLoader` goes through."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._graph.nodes import NodeData
from gformat._graph.views import store_of
from gformat._runtime.arrays import Array, as_array, as_numbers, as_selection
from gformat._store.nodes import NodeTypeStore
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._nodes import NodeSeeds
from gformat.sampling._reader import Reader
from gformat.sampling._times import as_times
from gformat.torch._loaders.stored import marked_rows, named_column, per_input, require_whole, times_at


def split_input_nodes(store: Store, given: Any) -> tuple[NodeTypeStore, Any]:
    """The node type that `input_nodes` names, and the rest: nodes, a mask, the name of a mask, or None."""
    if isinstance(given, str) and (given in store.node_types or len(store.node_types) > 1):
        return store.node_type(given), None
    if isinstance(given, (tuple, list)) and len(given) == 2 and isinstance(given[0], str):
        return store.node_type(given[0]), given[1]
    if len(store.node_types) > 1:
        raise UsageError(f"input_nodes needs a node type, as in ({next(iter(store.node_types))!r}, nodes)")
    return store.node_type(), given


class NodeInputs:
    """`nodes` is as `split_input_nodes` gives it, and `times` may name node data."""

    def __init__(self, node_type: NodeTypeStore, nodes: Any, times: Any, input_id: Any, reader: Reader) -> None:
        self._node_type = node_type
        self._reader = reader
        self._nodes: Array | None = None
        self._ids_are_nodes = True
        if isinstance(nodes, NodeData):
            nodes = self._name_or_values(nodes)
        if isinstance(nodes, str):
            require_whole(reader, node_type.parts, f"{nodes!r} is not whole", "list the input nodes")
            self._nodes = marked_rows(reader, named_column("input_nodes", nodes, node_type.data), "input_nodes")
        elif nodes is not None:
            self._take_given(as_array(nodes))
        if self._nodes is None:
            # For each retired node, how many live ones come before it.
            self._live_before = node_type.retired - np.arange(len(node_type.retired))
            self.count = node_type.num_nodes - len(node_type.retired)
        else:
            self.count = len(self._nodes)
        self._ids = None
        if input_id is not None:
            self._ids = per_input("input_id", as_array(input_id), self.count)
        self._times = None
        self._time_name = None
        if isinstance(times, str):
            named_column("input_time", times, node_type.data)
            self._time_name = times
        elif times is not None:
            self._times = per_input("input_time", as_times(times, "input_time"), self.count)

    def _name_or_values(self, data: NodeData) -> str | Array:
        """Node data may be of another graph or type with as many nodes."""
        column = store_of(data)
        if self._node_type.data.get(column.name) is column:
            return column.name
        mask = np.zeros(len(column), bool)
        require_whole(Reader(), column.parts, f"{column.name!r} is not whole", "list the input nodes")
        mask[marked_rows(Reader(), column, "input_nodes")] = True
        return mask

    def _take_given(self, given: Array) -> None:
        num_nodes = self._node_type.num_nodes
        self._ids_are_nodes = given.dtype == bool
        if given.dtype.kind in "iuf" and given.size == num_nodes > 2 and given.max() <= 1:
            raise UsageError(
                "input_nodes has a 0 or 1 for each node, which would list the nodes 0 and 1 over and over; "
                "make it bool, by .bool() or .astype(bool)"
            )
        self._nodes = as_selection(given, num_nodes).ravel()

    def first(self, count: int) -> Array:
        """Enough to tell these inputs from another rank's."""
        return self._nodes_at(np.arange(min(count, self.count)))

    def _nodes_at(self, indices: Array) -> Array:
        if self._nodes is None:
            return indices + self._live_before.searchsorted(indices, "right")
        # They may be the user's own array, changed since it was checked, and kernels trust them.
        return as_numbers(self._nodes[indices], self._node_type.num_nodes)

    def take(self, indices: Array) -> NodeSeeds:
        nodes = self._nodes_at(indices)
        input_id = indices
        if self._ids is not None:
            input_id = self._ids[indices]
        elif self._ids_are_nodes:
            input_id = nodes.copy()
        times = None
        if self._times is not None:
            times = self._times[indices]
        if self._time_name is not None:
            column = self._node_type.data[self._time_name]
            (times,) = self._reader.ask(column.starts, nodes, lambda asked: [times_at(column, asked)])
        return NodeSeeds(nodes, input_id, times)
