"""Takes some rows of anything that PyG keeps per node or per edge."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

from gformat._rows.rows import take_from_array
from gformat._runtime.arrays import as_numbers, expand_ranges, starts_of
from gformat.sampling._reader import Allocate

_BYTE = np.dtype(np.uint8)
_COPIED_BY_KERNEL = 1 << 16  # for fewer bytes, torch's own call is quicker


def select_rows(value: Any, index: torch.Tensor, dim: int, allocate: Allocate) -> Any:
    """`dim` is the one that counts the nodes or edges."""
    if not isinstance(value, torch.Tensor):
        return _of_other(value, index, dim)
    if value.layout != torch.strided:
        return _of_sparse(value, index, dim)
    is_small = index.shape[0] * value.nbytes <= _COPIED_BY_KERNEL * value.shape[dim]
    if is_small or not _is_plain(value) or dim % value.ndim != 0:
        return value.index_select(dim, index.to(value.device))
    if get_worker_info() is not None:
        from torch_geometric.loader.utils import index_select

        return index_select(value, index, dim)  # into shared memory, which the parent then need not copy
    return _of_plain(value, index, allocate)


def _of_other(value: Any, index: torch.Tensor, dim: int) -> Any:
    if isinstance(value, (list, tuple)):
        return [value[each] for each in index.tolist()]
    if not isinstance(value, np.ndarray):  # a TensorFrame
        return value[index.to(value.device)]
    rows = value.take(index.numpy(), dim)
    if rows.dtype.kind in "biufc":
        return torch.from_numpy(rows)
    return rows  # torch has no texts, dates or objects


def _is_plain(value: torch.Tensor) -> bool:
    """Whether a tensor is no more than its bytes, row after row."""
    lazy = value.is_conj() or value.is_neg() or value.is_quantized
    return type(value) is torch.Tensor and value.is_cpu and value.is_contiguous() and not (value.requires_grad or lazy)


def _of_plain(value: torch.Tensor, index: torch.Tensor, allocate: Allocate) -> torch.Tensor:
    row_shape = value.shape[1:]
    row_bytes = row_shape.numel() * value.element_size()
    rows = as_numbers(index, len(value), "row")  # the tensor may be shorter than the one that it replaced
    out = allocate((len(index), row_bytes), _BYTE)
    take_from_array(value.view(-1).view(torch.uint8).view(len(value), -1).numpy(), rows, out)
    return torch.from_numpy(out).view(value.dtype).reshape(len(index), *row_shape)


def _of_sparse(value: torch.Tensor, index: torch.Tensor, dim: int) -> torch.Tensor:
    if value.layout == torch.sparse_csr and dim % value.ndim == 0:
        return _of_compressed_rows(value, index)
    rows = value.to_sparse_coo().index_select(dim, index.to(value.device))
    if value.layout == torch.sparse_coo:
        return rows
    return rows.to_sparse(layout=value.layout)


def _of_compressed_rows(value: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """Reads only the rows that are asked for, where torch would go through all."""
    index = index.to(value.device)
    indptr = value.crow_indices()
    starts = indptr[index].cpu().numpy().astype(np.int64)
    sizes = indptr[index + 1].cpu().numpy() - starts
    entries = torch.from_numpy(expand_ranges(starts, sizes)).to(value.device)
    return torch.sparse_csr_tensor(
        torch.from_numpy(starts_of(sizes)).to(value.device),
        value.col_indices()[entries].long(),
        value.values()[entries],
        (len(index), *value.shape[1:]),
        check_invariants=False,
    )
