"""One partition as graphlearn-torch (GLT) takes it. Nothing here imports GLT."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Any

import numpy as np
import torch

from gformat._graph.layouts import Partition
from gformat.errors import OutOfRangeError, UsageError
from gformat.torch._tensors import PartitionTensors

_INT64 = "--index-dtype int64"


class GltTopology(PartitionTensors):
    """A topology for `graphlearn_torch.data.Graph(topology, mode="CPU")`.

    Its rows are local: row i is node `offset + i`.

    Nothing is copied from a raw file with int64 indices and float32 weights.
    """

    def __init__(self, partition: Partition, *, copy: bool | None = None) -> None:
        super().__init__(partition, copy=copy)
        self.layout = partition.layout.upper()
        self.row_count, self.edge_count = partition.num_nodes, partition.num_edges

    def _topology(self) -> tuple[torch.Tensor, torch.Tensor]:
        indptr, indices = super()._topology()
        return self._cast("indptr", indptr, torch.int64, _INT64), self._cast("indices", indices, torch.int64, _INT64)

    @property
    def indptr(self) -> torch.Tensor:
        if self.offset:
            _guard_subgraph_sampling()
        return super().indptr

    @cached_property
    def edge_ids(self) -> torch.Tensor | None:
        ids = super().edge_ids
        return None if ids is None else self._cast("edge_ids", ids, torch.int64, _INT64)

    @cached_property
    def edge_weights(self) -> torch.Tensor | None:
        weights = self.weights
        return None if weights is None else self._cast("weights", weights, torch.float32, "--weight-dtype float32")

    @property
    def degrees(self) -> torch.Tensor:
        return self.indptr.diff()

    def share_memory_(self) -> None:
        """Does nothing: processes share the file's pages already, and torch would copy them."""

    def to_sparse(self) -> torch.Tensor:
        return PartitionTensors(self._partition, copy=self._copy).to_sparse()


def _guard_subgraph_sampling() -> None:
    """GLT's subgraph path takes global ids for rows, and offers no hook. So wrap the step that sets it up."""
    sampler: Any = getattr(sys.modules.get("graphlearn_torch.sampler"), "NeighborSampler", None)
    if sampler is None or hasattr(sampler.lazy_init_subgraph_op, "guarded"):
        return
    original = sampler.lazy_init_subgraph_op

    def guarded(self: Any) -> None:
        for graph in self.graph.values() if isinstance(self.graph, dict) else [self.graph]:
            if isinstance(graph.topo, GltTopology) and graph.topo.offset:
                raise UsageError(
                    "GLT's subgraph sampling ignores a partition's offset, so its result would be wrong; "
                    "use gformat.torch.DistributedNeighborSampler(..., induced=True)"
                )
        original(self)

    guarded.guarded = True  # type: ignore[attr-defined]
    sampler.lazy_init_subgraph_op = guarded


def glt_ranges(nodes: Any) -> list[tuple[int, int]]:
    """The range of each partition of a graph or node type, as GLT's `RangePartitionBook` takes them."""
    if len(empty := np.flatnonzero(np.diff(nodes.bounds) == 0)):
        raise UsageError(
            f"GLT refuses empty ranges, and partition {empty[0]} has no nodes; convert with fewer partitions"
        )
    return list(zip(nodes.bounds[:-1].tolist(), nodes.bounds[1:].tolist()))


def glt_id_select(ids: torch.Tensor, mask: torch.Tensor, partition_book: Any) -> torch.Tensor:
    """GLT's `id_select`, for a `RangePartitionBook`: the row of each masked id within its own partition."""
    chosen, ends = torch.masked_select(ids, mask), partition_book.partition_bounds.to(ids.device)
    if len(chosen) and not 0 <= chosen.min() <= chosen.max() < ends[-1]:  # GLT checks the upper end alone
        raise OutOfRangeError(f"a node is out of range: there are {int(ends[-1])}, numbered from 0")
    return chosen - torch.cat([ends.new_zeros(1), ends])[torch.searchsorted(ends, chosen, right=True)]
