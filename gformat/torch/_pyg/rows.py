"""Takes some rows of anything that PyG keeps per node or per edge."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

from gformat._rows.mapped_kernels import STREAM_FROM
from gformat._rows.rows import take_from_memory
from gformat._runtime.arrays import expand_ranges, starts_of
from gformat._runtime.threads import thread_each
from gformat.sampling._reader import Allocate
from gformat.torch._loaders.prefetch import is_loader_thread

_BYTE = np.dtype(np.uint8)
_SMALL_BYTES = 1 << 15  # of a result for which torch's own call is quicker
_LARGE_BYTES = 1 << 17  # from which it matters where the memory of a result comes from


def select_rows(value: Any, index: torch.Tensor, dim: int, allocate: Allocate) -> Any:
    """`dim` is the one that counts the nodes or edges."""
    if not isinstance(value, torch.Tensor):
        return _of_other(value, index, dim)
    if value.layout != torch.strided:
        return _of_sparse(value, index, dim)
    is_small = index.numel() * value.nbytes <= _SMALL_BYTES * value.shape[dim]
    if is_small or not _is_plain(value) or dim % value.ndim != 0:
        return value.index_select(dim, index if value.is_cpu else index.to(value.device))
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
    """Whether a tensor is no more than some bytes, row after row."""
    lazy = value.is_conj() or value.is_neg() or value.is_quantized or not value.numel()
    return type(value) is torch.Tensor and value.is_cpu and value.is_contiguous() and not (value.requires_grad or lazy)


def _of_plain(value: torch.Tensor, index: torch.Tensor, allocate: Allocate) -> torch.Tensor:
    rows = index.numpy()
    num_rows, *row_shape = value.shape
    row_bytes = value.nbytes // num_rows
    size = len(rows) * row_bytes
    if size < _LARGE_BYTES:
        out = value.new_empty((len(rows), *row_shape))
    elif get_worker_info() is not None:  # in shared memory, which the parent then need not copy
        out = value.new_empty(0).set_(torch.UntypedStorage._new_shared(size)).view(len(rows), *row_shape)  # noqa: SLF001
    else:
        out = torch.from_numpy(allocate((size,), _BYTE)).view(value.dtype).view(len(rows), *row_shape)
    source, target = value.data_ptr(), out.data_ptr()
    step = STREAM_FROM // row_bytes + 1
    if len(rows) < 2 * step or torch.get_num_threads() == 1 or is_loader_thread():
        take_from_memory(source, num_rows, row_bytes, rows, target)
        return out

    def copy(start: int) -> None:
        take_from_memory(source, num_rows, row_bytes, rows[start : start + step], target + start * row_bytes)

    thread_each(copy, range(0, len(rows), step), most=torch.get_num_threads())  # as torch's own call would
    return out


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
