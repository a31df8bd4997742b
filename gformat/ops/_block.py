"""A subgraph in the form that message-passing layers take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gformat._arrays import Array

if TYPE_CHECKING:
    from gformat.ops._subgraph import Subgraph


@dataclass(frozen=True, eq=False)
class Block:
    """A relabelled subgraph, as PyG's layers take it: `conv((x[src_nodes], x[dst_nodes]), edge_index, size=size)`.

    `edge_index` indexes into the two lists of nodes. Where both are of one type, `src_nodes` starts with `dst_nodes`.
    """

    src_nodes: Array
    dst_nodes: Array
    edge_index: Array
    _edges: Subgraph

    @property
    def size(self) -> tuple[int, int]:
        return len(self.src_nodes), len(self.dst_nodes)

    @property
    def edge_ids(self) -> Array | None:
        return self._edges.edge_ids

    @property
    def weights(self) -> Array | None:
        return self._edges.weights

    @property
    def edge_data(self) -> Mapping[str, Array]:
        return self._edges.edge_data
