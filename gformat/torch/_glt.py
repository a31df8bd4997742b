"""One partition as graphlearn-torch (GLT) takes it. Nothing here imports GLT."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import torch

from gformat._graph.graph import Graph
from gformat._graph.layouts import Partition
from gformat._graph.nodes import NodeType
from gformat.errors import OutOfRangeError, UsageError
from gformat.torch._tensors import PartitionTensors

_INT64 = "--index-dtype int64"

GltEdges = tuple[torch.Tensor, torch.Tensor, torch.Tensor | None, torch.Tensor | None]


class RangeBook(Protocol):
    """What is needed of GLT's `RangePartitionBook`."""

    @property
    def partition_bounds(self) -> torch.Tensor: ...


class GltTopology(PartitionTensors):
    """A topology for `graphlearn_torch.data.Graph(topology, mode="CPU")`.

    global_rows: False makes row i node `offset + i`, which goes with `glt_id_select`. True makes row i node i, as in
        GLT's own partitions, and costs a copy of `indptr`. GLT's negative and subgraph samplers take a row for a node,
        so they need True unless the offset is 0. Where it is not, one of the two must be given.
    copy: as in `PartitionTensors`. No edges are copied from a raw file with int64 indices and float32 weights.
    """

    def __init__(self, partition: Partition, *, copy: bool | None = None, global_rows: bool | None = None) -> None:
        super().__init__(partition, copy=copy)
        self.layout = partition.layout.upper()
        self._global_rows = bool(global_rows)
        self._empty_rows = partition.offset if global_rows else 0
        self.row_count = self._empty_rows + partition.num_nodes
        self.edge_count = partition.num_edges
        if global_rows is None and partition.offset:
            raise UsageError(
                f"the rows of partition {partition.number} start at node {partition.offset}; pass global_rows=True for "
                "GLT's negative and subgraph samplers, or global_rows=False for neighbour sampling with glt_id_select"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), copy=self._copy, global_rows=self._global_rows), (self._partition,)

    def _topology(self) -> tuple[torch.Tensor, torch.Tensor]:
        indptr, indices = super()._topology()
        indices = self._cast("indices", indices, torch.int64, _INT64)
        if not self._empty_rows:
            return self._cast("indptr", indptr, torch.int64, _INT64), indices
        padded = np.zeros(self.row_count + 1, np.int64)  # NumPy's zeros take no memory until they are written
        padded[self._empty_rows :] = indptr.numpy()
        return torch.from_numpy(padded), indices

    @cached_property
    def edge_ids(self) -> torch.Tensor | None:
        """The edge ids as int64, if the file has them."""
        ids = super().edge_ids
        if ids is None:
            return None
        return self._cast("edge_ids", ids, torch.int64, _INT64)

    @cached_property
    def edge_weights(self) -> torch.Tensor | None:
        """The weights as float32, if the file has them."""
        if self.weights is None:
            return None
        return self._cast("weights", self.weights, torch.float32, "--weight-dtype float32")

    @property
    def degrees(self) -> torch.Tensor:
        """The number of edges in each row."""
        return self.indptr.diff()

    def share_memory_(self) -> None:
        """Does nothing: processes share the file's pages already, and torch would copy them."""

    def to_sparse(self) -> torch.Tensor:
        """As in `PartitionTensors`: the compressed axis is local."""
        return PartitionTensors(self._partition, copy=self._copy).to_sparse()

    def to_coo(self) -> GltEdges:
        """The sources, destinations, edge ids and weights. Both endpoints are global node numbers."""
        nodes = torch.arange(self.offset, self.offset + self.num_nodes)
        row_nodes = nodes.repeat_interleave(self.indptr[self._empty_rows :].diff())
        if self.layout == "CSC":
            return self.indices, row_nodes, self.edge_ids, self.edge_weights
        return row_nodes, self.indices, self.edge_ids, self.edge_weights

    def to_csc(self) -> GltEdges:
        """`indices`, `indptr`, the edge ids and the weights of a CSC partition."""
        self._require_layout("CSC")
        return self.indices, self.indptr, self.edge_ids, self.edge_weights

    def to_csr(self) -> GltEdges:
        """`indptr`, `indices`, the edge ids and the weights of a CSR partition."""
        self._require_layout("CSR")
        return self.indptr, self.indices, self.edge_ids, self.edge_weights

    def _require_layout(self, layout: str) -> None:
        if layout != self.layout:
            raise UsageError(
                f"this partition is {self.layout}; for {layout}, convert with --layout both and use g.{layout.lower()}"
            )


def glt_ranges(nodes: Graph | NodeType) -> list[tuple[int, int]]:
    """The range of each partition of a graph or node type, as GLT's `RangePartitionBook` takes them."""
    empty = np.flatnonzero(np.diff(nodes.bounds) == 0)
    if len(empty):
        raise UsageError(
            f"GLT refuses empty ranges, and partition {empty[0]} has no nodes; convert with fewer partitions"
        )
    return list(zip(nodes.bounds[:-1].tolist(), nodes.bounds[1:].tolist()))


def glt_id_select(ids: torch.Tensor, mask: torch.Tensor, partition_book: RangeBook) -> torch.Tensor:
    """GLT's `id_select`, for a `RangePartitionBook`: the row of each masked id within its own partition."""
    chosen = torch.masked_select(ids, mask)
    stops = partition_book.partition_bounds.to(ids.device)
    if len(chosen) and not 0 <= chosen.min() <= chosen.max() < stops[-1]:  # GLT checks the upper end alone
        raise OutOfRangeError(f"a node is out of range: there are {int(stops[-1])}, numbered from 0")
    starts = torch.cat([stops.new_zeros(1), stops])
    return chosen - starts[torch.searchsorted(stops, chosen, right=True)]
