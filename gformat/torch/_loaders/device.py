"""Moves batches to a device while the model works on the batch before."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

from gformat._runtime.arrays import Array, DType
from gformat.errors import UsageError
from gformat.torch._loaders.containers import shallow_copy, values_of
from gformat.torch._loaders.prefetch import on_threads

_LEAST_PINNED = 1 << 16  # bytes. The driver copies fewer at once.


def map_tensors(value: Any, function: Callable[[Any], Any]) -> Any:
    """A copy of a batch, or of what a transform made of one, with the function applied to each tensor.

    In a `Data`, what holds tensors and can move them counts as one: a `TensorFrame` or a `SparseTensor`.
    """
    if isinstance(value, torch.Tensor):
        return function(value)
    each = partial(map_tensors, function=function)
    if isinstance(value, dict):
        result = copy.copy(value)
        result.update({key: each(member) for key, member in value.items()})
        return result
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(each, value))
    if isinstance(value, (list, tuple)):
        return type(value)(map(each, value))
    if hasattr(value, "stores"):  # PyG's Data and HeteroData, whose `apply` would swallow some errors
        result = shallow_copy(value)
        for members in map(values_of, result.stores):
            members.update({name: _member_of_data(member, function) for name, member in members.items()})
        return result
    return value


def tensor_bytes(batch: Any) -> int:
    """Those of the dense tensors in a batch, or in a part of one."""
    if hasattr(type(batch), "stores"):
        return sum(tensor_bytes(values_of(part)) for part in batch.stores)
    if isinstance(batch, dict):
        return sum(map(tensor_bytes, batch.values()))
    return batch.nbytes if _is_dense(batch) else 0


def _member_of_data(member: Any, function: Callable[[Any], Any]) -> Any:
    if hasattr(member, "to") and not hasattr(member, "stores"):
        return function(member)
    return map_tensors(member, function)


def _is_dense(value: Any) -> bool:
    """Only the memory of such a tensor can be pinned, or be marked as in use by a stream."""
    return isinstance(value, torch.Tensor) and value.layout == torch.strided


def pinned(value: Any) -> Any:
    """The tensor in pinned memory, if it is of a kind that can be there."""
    if _is_dense(value) and value.is_cpu:
        return value.pin_memory()
    return value


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all passes. torch reuses freed memory only within a stream, so each new one would take more of it."""
    return torch.cuda.Stream(device)


def _existing_gpu(device: torch.device) -> torch.device:
    """With its number, since other threads have another current device."""
    if not torch.cuda.is_available():
        raise UsageError(f"device is '{device}', but torch finds no CUDA device")
    if device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    count = torch.cuda.device_count()
    if device.index >= count:
        raise UsageError(f"device is '{device}', but the last that torch finds is 'cuda:{count - 1}'")
    return device


class Transfer:
    """The way to one device."""

    def __init__(self, device: torch.device | str | int) -> None:
        try:
            self.device = torch.device(device)
        except (RuntimeError, TypeError) as error:
            raise UsageError(f"device must be one that torch knows, such as 'cuda', but is {device!r}") from error
        self.is_cuda = self.device.type == "cuda"
        if self.is_cuda:
            self.device = _existing_gpu(self.device)

    @property
    def _stream(self) -> torch.cuda.Stream:
        return _side_stream(self.device)

    def free_bytes(self) -> int:
        """The memory that is free for keeping features: none, unless the device is a GPU."""
        if not self.is_cuda:
            return 0
        return torch.cuda.mem_get_info(self.device)[0]

    @contextlib.contextmanager
    def on_side_stream(self) -> Iterator[None]:
        """Around work on the device that must not hold up the model's. `move_all` waits for it."""
        if not self.is_cuda:
            yield
            return
        with torch.cuda.device(self.device), torch.cuda.stream(self._stream):
            yield

    def pinned_empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """An array to gather into. torch keeps the pinned blocks that are freed, so later batches use them again."""
        size = math.prod(shape) * dtype.itemsize
        if size < _LEAST_PINNED or get_worker_info() is not None:
            return np.empty(shape, dtype)
        with torch.cuda.device(self.device):
            block = torch.empty(size, dtype=torch.uint8, pin_memory=True)
        return block.numpy().view(dtype).reshape(shape)

    def move_all(self, batches: Iterable[Any], are_copied: bool) -> Iterator[Any]:
        """are_copied: they have been through `copy_ahead`."""
        if self.is_cuda and not are_copied:
            batches = on_threads(self.copy_ahead, batches, threads=1, ahead=1)
        for batch in batches:
            stream = torch.cuda.current_stream(self.device) if self.is_cuda else None
            yield map_tensors(batch, partial(self._hand_over, stream))

    def copy_ahead(self, batch: Any) -> Any:
        """Copies the dense tensors. It returns when that is complete, so the host's memory may be used again."""
        with self.on_side_stream():
            moved = map_tensors(batch, self._start_copy)
            self._stream.synchronize()
        return moved

    def _start_copy(self, value: Any) -> Any:
        """Nothing is pinned for this. torch would do it on all cores, which takes them from the sampling threads."""
        if _is_dense(value) and value.is_cpu:
            return value.to(self.device, non_blocking=True)
        return value

    def _hand_over(self, stream: torch.cuda.Stream | None, value: Any) -> Any:
        """Moves what was not copied ahead, on the caller's stream."""
        if stream is None or not _is_dense(value) or value.device != self.device:
            return value.to(self.device)
        value.record_stream(stream)  # the side stream must not take the memory back while the caller's still reads it
        return value
