"""The edges of a PyG store, which has them as `edge_index` or as a sparse matrix."""

from __future__ import annotations

from typing import Any

import torch

from gformat.errors import UsageError

MATRICES = ("adj", "adj_t")  # in `adj_t`, a row is a destination


def endpoints_of(store: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The sources and the destinations. An edge's index in them is its id."""
    if "edge_index" in store:
        edge_index = store["edge_index"]
        if len(edge_index) != 2:
            raise UsageError(
                f"edge_index must have two rows, the sources and the destinations, but has {len(edge_index)}"
            )
        return edge_index[0], edge_index[1]
    if "adj" in store:
        rows, columns, _ = _entries(store["adj"])
        return rows, columns
    if "adj_t" in store:
        rows, columns, _ = _entries(store["adj_t"])
        return columns, rows
    return torch.zeros(0, dtype=torch.int64), torch.zeros(0, dtype=torch.int64)


def _entries(matrix: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
    if not isinstance(matrix, torch.Tensor):  # torch-sparse's SparseTensor
        return matrix.coo()
    matrix = matrix.to_sparse_coo().coalesce()
    return matrix.indices()[0], matrix.indices()[1], matrix.values()


def _values(matrix: Any) -> torch.Tensor | None:
    if isinstance(matrix, torch.Tensor) and matrix.layout == torch.sparse_csr:
        return matrix.values()  # already in the order of `_entries`, which would convert the whole matrix
    return _entries(matrix)[2]


def sampled_matrix(
    name: str, matrix: Any, edge_index: torch.Tensor, ids: torch.Tensor | None, size: tuple[int, int]
) -> Any:
    """A batch's edges as a matrix of the same kind. `size` counts its sources and destinations."""
    if name == "adj_t":
        edge_index = edge_index.flip(0)
        size = size[1], size[0]
    values = None if ids is None else _values(matrix)
    if values is not None:
        values = values[ids]
    if not isinstance(matrix, torch.Tensor):
        rows, columns = edge_index
        sampled = type(matrix)(row=rows, col=columns, value=values, sparse_sizes=size, trust_data=True)
        return sampled.to(matrix.device())
    if values is None:
        values = torch.ones(edge_index.shape[1], dtype=matrix.dtype, device=matrix.device)
    shape = (*size, *values.shape[1:])
    sampled = torch.sparse_coo_tensor(edge_index.to(matrix.device), values, shape, check_invariants=False).coalesce()
    return sampled.to_sparse(layout=matrix.layout)
