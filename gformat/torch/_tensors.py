"""Tensors over a partition's arrays."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from gformat._graph.layouts import Partition
from gformat._graph.views import LazyMapping, store_of
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError

_log = logging.getLogger("gformat")


def as_tensor(array: Array) -> torch.Tensor:
    """A tensor that shares a writable array."""
    if array.itemsize == 2 and array.dtype.name == "bfloat16":  # NumPy is slow to give the name
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def tensor_if_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return as_tensor(value)
    return value


class PartitionTensors:
    """A partition's arrays as tensors. Each has a private map, so a write changes neither the file nor another tensor.

    copy: what to do where an array cannot be mapped as it is: None logs a warning, False raises, True says nothing.

    It pickles by path, and a worker then maps the file again.
    """

    def __init__(self, partition: Partition, *, copy: bool | None = None) -> None:
        if not isinstance(partition, Partition):
            raise UsageError(f"expected a partition, such as g.partitions[0], but got a {type(partition).__name__}")
        self._partition = partition
        self._layout = store_of(partition).layout
        self._copy = copy
        self.layout: str = partition.layout
        self.offset: int = partition.offset
        self.num_nodes: int = partition.num_nodes

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), copy=self._copy), (self._partition,)

    def _announce_copy(self, name: str, why: str) -> None:
        message = f"{self._layout.parts.name}: {name} of partition {self._partition.number} must be copied: {why}"
        if self._copy is False:
            raise UsageError(message)
        if self._copy is None:
            _log.warning("%s", message)

    def _check_mapped(self, name: str, column: StoredColumn) -> None:
        array = column.array(self._partition.number)
        if array is not None and not array.mapped:
            self._announce_copy(name, "it is compressed, or the file is not mapped")

    def _tensor(self, name: str, column: StoredColumn) -> torch.Tensor:
        self._check_mapped(name, column)
        return as_tensor(column.writable(self._partition.number, verify=False))

    def _cast(self, name: str, tensor: torch.Tensor, dtype: torch.dtype, option: str) -> torch.Tensor:
        if tensor.dtype != dtype and self._partition.num_edges:
            self._announce_copy(name, f"it is {tensor.dtype}, and {dtype} is needed; convert with {option}")
        return tensor.to(dtype)

    def _topology(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Checked, since native code trusts them."""
        self._check_mapped("indptr", self._layout.indptr)
        self._check_mapped("indices", self._layout.indices)
        indptr, indices = store_of(self._partition).private_topology()
        return as_tensor(indptr), as_tensor(indices)

    @cached_property
    def _own_topology(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self._topology()

    @property
    def indptr(self) -> torch.Tensor:
        """`num_nodes + 1` entries: where the edges of each of the partition's nodes start, and where the last end."""
        indptr, _ = self._own_topology
        return indptr

    @property
    def indices(self) -> torch.Tensor:
        """The global number of each edge's other endpoint."""
        _, indices = self._own_topology
        return indices

    @cached_property
    def weights(self) -> torch.Tensor | None:
        """The weight of each edge, or None where none are stored."""
        if self._layout.weights is None:
            return None
        return self._tensor("weights", self._layout.weights)

    @cached_property
    def edge_ids(self) -> torch.Tensor | None:
        """The id of each edge, or None where none are stored."""
        if self._layout.edge_ids is None:
            return None
        return self._tensor("edge_ids", self._layout.edge_ids)

    @property
    def edge_data(self) -> Mapping[str, torch.Tensor]:
        """The data of its edges by name. Each lookup gives a new map."""
        return self._mapping("edge data", self._layout.data)

    @property
    def node_data(self) -> Mapping[str, torch.Tensor]:
        """The data of its nodes by name. Each lookup gives a new map."""
        return self._mapping("node data", self._layout.rows.data)

    def _mapping(self, what: str, columns: dict[str, StoredColumn]) -> Mapping[str, torch.Tensor]:
        return LazyMapping(what, columns, lambda name: self._tensor(name, columns[name]))

    def to_sparse(self) -> torch.Tensor:
        """`A[src, dst]` as a sparse CSC or CSR tensor whose compressed axis is local.

        Its values are the weights, or 1.
        """
        indptr, indices = self._topology()
        common = torch.promote_types(indptr.dtype, indices.dtype)  # torch takes a mix, and then fails in its operations
        indptr = self._cast("indptr", indptr, common, "--index-dtype int64")
        indices = self._cast("indices", indices, common, "--index-dtype int64")
        if self._layout.weights is None:
            values = torch.ones(len(indices))
        else:
            values = self._tensor("weights", self._layout.weights)
        shape = (self._layout.neighbors.num_nodes, self.num_nodes)
        if self.layout == "csc":
            return torch.sparse_csc_tensor(indptr, indices, values, shape, check_invariants=False)
        return torch.sparse_csr_tensor(indptr, indices, values, shape[::-1], check_invariants=False)
