"""A subgraph in the form that message-passing layers take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gformat._draws.numbering import Numbering
from gformat._runtime.allocation import join_int64
from gformat._runtime.arrays import Array, as_int64
from gformat.ops._edge_sets import EdgeSet


@dataclass(frozen=True, eq=False)
class Block:
    """A relabelled subgraph, as PyG's layers take it: `conv((x[src_nodes], x[dst_nodes]), edge_index, size=size)`.

    `edge_index` indexes into the two lists of nodes. Where both are of one type, `src_nodes` starts with `dst_nodes`.
    """

    src_nodes: Array
    dst_nodes: Array
    edge_index: Array
    _edges: EdgeSet = field(repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """The numbers of sources and of destinations."""
        return len(self.src_nodes), len(self.dst_nodes)

    @property
    def edge_ids(self) -> Array | None:
        """The id of each column of `edge_index`, or None where the file has none."""
        return self._edges.edge_ids

    @property
    def weights(self) -> Array | None:
        """The weight of each edge, or None where there are none."""
        return self._edges.weights

    @property
    def edge_data(self) -> Mapping[str, Array]:
        """The data by name, with a row for each edge, read when it is asked for."""
        return self._edges.edge_data


def relabel(first: Array, endpoints: Array, out: Array) -> Array:
    """The distinct nodes of `first`, and then those of `endpoints`. `out` gets the index of each endpoint there."""
    numbering = Numbering.with_room_for(first, endpoints)
    numbering.insert(as_int64(first))
    numbering.insert(as_int64(endpoints), out)
    return join_int64([numbering.keys])  # a copy, so that the table's spare room is not held
