"""The edges from one node type to another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import Array, as_numbers, without_half_floats
from gformat._container.stored_array import WINDOW
from gformat._graph.layouts import Layout
from gformat._graph.nodes import NodeType
from gformat._graph.parts import Parts
from gformat._messages import counted
from gformat.errors import UsageError

RelationKey = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class Edges:
    """Aligned arrays with one row per edge."""

    src: Array
    dst: Array
    edge_ids: Array | None = None
    weights: Array | None = None
    edge_data: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.src)


class Relation:
    """The edges of one relation, whose `key` is (source type, name, destination type)."""

    def __init__(self, parts: Parts, number: int) -> None:
        self._parts, self._number, self._header = parts, number, parts.header.relations[number]
        self._src, self._dst = NodeType(parts, self._header.src_type), NodeType(parts, self._header.dst_type)
        self._layouts: dict[str, Layout] = {}
        self.key: RelationKey = (self._src.name, self._header.name, self._dst.name)
        self.num_edges: int = self._header.num_edges
        self.layouts: tuple[str, ...] = tuple(self._header.layouts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Relation, (self._parts, self._number)

    def __repr__(self) -> str:
        return f"<Relation {self.key}: {counted(self.num_edges, 'edge')} in {' and '.join(self.layouts)}>"

    def _layout(self, name: str, need: str) -> Layout:
        if name not in self.layouts:
            raise UsageError(
                f"{need} needs the {name} layout, but {self._parts.name} stores only {self.layouts[0]}; "
                "add it with: gformat convert FILE NEW --layout both"
            )
        if name not in self._layouts:
            self._layouts[name] = Layout(self, name)
        return self._layouts[name]

    @property
    def csc(self) -> Layout:
        """The partitions whose rows hold in-edges."""
        return self._layout("csc", "`csc`")

    @property
    def csr(self) -> Layout:
        """The partitions whose rows hold out-edges."""
        return self._layout("csr", "`csr`")

    @property
    def partitions(self) -> Layout:
        """Those of CSC where it is stored, else of CSR."""
        return self._layout(self.layouts[0], "")

    @property
    def edge_labels(self) -> Mapping[str, tuple[str, ...]]:
        """For each column of edge data that holds codes, the text that each code stands for."""
        return {name: column.labels for name, column in self.partitions._data.items() if column.labels is not None}

    def in_neighbors(self, node: int) -> Array:
        return self._layout("csc", "in_neighbors")._row(node)

    def out_neighbors(self, node: int) -> Array:
        return self._layout("csr", "out_neighbors")._row(node)

    def in_degrees(self, nodes: Any = None) -> Array:
        """Of some nodes, or all. Without CSC this takes a pass over the edges."""
        return self._degrees("csc", self._dst, nodes)

    def out_degrees(self, nodes: Any = None) -> Array:
        """Of some nodes, or all. Without CSR this takes a pass over the edges."""
        return self._degrees("csr", self._src, nodes)

    def _degrees(self, name: str, node_type: NodeType, nodes: Any) -> Array:
        numbers = None if nodes is None else as_numbers(nodes, node_type.num_nodes)
        if name in self.layouts:
            layout = self._layout(name, "")
            return layout._degrees() if numbers is None else layout._ranges(numbers.ravel())[1].reshape(numbers.shape)
        layout = self.partitions
        wanted = None if numbers is None else np.unique(numbers)
        degrees = np.zeros(node_type.num_nodes if wanted is None else len(wanted), np.int64)
        for start in range(0, self.num_edges if len(degrees) else 0, WINDOW):
            found = layout._checked_indices(layout._indices.read(start, min(start + WINDOW, self.num_edges)))
            if wanted is not None:
                places = wanted.searchsorted(found)
                found = places[wanted.take(places, mode="clip") == found]
            np.add.at(degrees, found, 1)
        return degrees if wanted is None or numbers is None else degrees[wanted.searchsorted(numbers)]

    def to_coo(self) -> tuple[Array, Array]:
        """The sources and destinations, in the order of `partitions`."""
        return self.partitions._coo(0, self.num_edges)

    def edges(self) -> Edges:
        """Copies of all that is stored per edge, in the order of `to_coo`."""
        layout, count = self.partitions, self.num_edges
        return Edges(
            *self.to_coo(),
            edge_ids=None if layout._edge_ids is None else layout._edge_ids.read(0, count).astype(np.int64, copy=False),
            weights=None if layout._weights is None else layout._weights.read(0, count),
            edge_data={name: column.read(0, count) for name, column in layout._data.items()},
        )

    def to_scipy(self) -> Any:
        """A COO array `A[src, dst]` of the weights, or of ones. Parallel edges stay separate entries."""
        sparse = import_extra("scipy.sparse", "scipy")
        weights = self.partitions._weights
        data = np.ones(self.num_edges, np.float32) if weights is None else weights.read(0, self.num_edges)
        return sparse.coo_array((without_half_floats(data), self.to_coo()), (self._src.num_nodes, self._dst.num_nodes))
