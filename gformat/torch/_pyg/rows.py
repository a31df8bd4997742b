"""Takes some rows of anything that PyG keeps per node or per edge."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

from gformat._container.dtypes import NAMES
from gformat._rows.mapped_kernels import STREAM_FROM
from gformat._rows.rows import take_from_memory
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._runtime.threads import thread_each
from gformat.sampling._reader import Allocate
from gformat.torch._loaders.prefetch import is_loader_thread

_SHARED_FROM = 1 << 17  # bytes of a worker's result
_DTYPES = {getattr(torch, name): np.dtype(name) for name in NAMES if name != "bfloat16"}


def select_rows(value: Any, rows: Array, dim: int, allocate: Allocate) -> Any:
    """`dim` is the one that counts the nodes or edges."""
    if type(value) is torch.Tensor and _is_plain(value) and dim in (0, -value.ndim):
        return _of_plain(value, rows, allocate)
    index = torch.from_numpy(rows)
    if not isinstance(value, torch.Tensor):
        return _of_other(value, index, dim)
    if value.layout != torch.strided:
        return _of_sparse(value, index, dim)
    return value.index_select(dim, index.to(value.device))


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
    if value.layout is not torch.strided or not value.is_cpu or not value.is_contiguous() or not value.numel():
        return False
    return not (value.requires_grad or value.is_conj() or value.is_neg() or value.is_quantized)


def _of_plain(value: torch.Tensor, rows: Array, allocate: Allocate) -> torch.Tensor:
    num_rows, *row_shape = value.shape
    row_bytes = value.nbytes // num_rows
    shape = len(rows), *row_shape
    size = len(rows) * row_bytes
    if size >= _SHARED_FROM and get_worker_info() is not None:  # in shared memory, which the parent then need not copy
        out = value.new_empty(0).set_(torch.UntypedStorage._new_shared(size)).view(shape)  # noqa: SLF001
    elif value.dtype in _DTYPES:
        out = torch.from_numpy(allocate(shape, _DTYPES[value.dtype]))
    elif value.itemsize == 2:
        out = torch.from_numpy(allocate(shape, _DTYPES[torch.int16])).view(value.dtype)
    else:
        out = value.new_empty(shape)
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
