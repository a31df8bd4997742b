"""Moves batches to a device while the model works on the batch before."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import torch

from gformat._arrays import Array, DType
from gformat.errors import UsageError
from gformat.torch._loaders.prefetch import on_threads


def map_tensors(value: Any, function: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """A copy of a batch, or of what a transform made of one, with the function applied to each tensor."""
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
        result = copy.copy(value)
        for store in result.stores:
            for name, member in list(store.items()):
                store[name] = _member_of_data(member, function)
        return result
    return value


def _member_of_data(member: Any, function: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """A `TensorFrame` or a `SparseTensor` hides its tensors, so it follows a plain one to wherever that goes."""
    if isinstance(member, torch.Tensor) or not hasattr(member, "to"):
        return map_tensors(member, function)
    return member.to(function(torch.empty(0)).device)


def pinned(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor in pinned memory, if it is of a kind that can be there."""
    if tensor.is_cpu and tensor.layout == torch.strided:
        return tensor.pin_memory()
    return tensor


class Transfer:
    """The way to one device."""

    def __init__(self, device: torch.device | str | int) -> None:
        try:
            self.device = torch.device(device)
        except (RuntimeError, TypeError) as error:
            raise UsageError(f"device must be one that torch knows, such as 'cuda', but is {device!r}") from error
        self.is_cuda = self.device.type == "cuda"
        if self.is_cuda and not torch.cuda.is_available():
            raise UsageError(f"device is {device!r}, but torch finds no CUDA device")
        if self.is_cuda and self.device.index is None:  # other threads have another current device
            self.device = torch.device("cuda", torch.cuda.current_device())

    def pinned_empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """An array to gather into. torch keeps the pinned blocks that are freed, so later batches use them again."""
        with torch.cuda.device(self.device):
            block = torch.empty(math.prod(shape) * dtype.itemsize, dtype=torch.uint8, pin_memory=True)
        return block.numpy().view(dtype).reshape(shape)

    def move(self, batch: Any) -> Any:
        return map_tensors(batch, lambda tensor: tensor.to(self.device))

    def move_all(self, batches: Iterable[Any]) -> Iterator[Any]:
        if not self.is_cuda:
            yield from map(self.move, batches)
            return
        copy_on_stream = partial(self._copy, torch.cuda.Stream(self.device))
        for batch in on_threads(copy_on_stream, batches, threads=1, ahead=1):
            yield map_tensors(batch, self._hand_over)

    def _copy(self, stream: torch.cuda.Stream, batch: Any) -> Any:
        """Returns when the copy is complete, so the host's memory is free to be used again."""
        with torch.cuda.device(self.device), torch.cuda.stream(stream):
            on_host = map_tensors(batch, pinned)
            moved = map_tensors(on_host, lambda tensor: tensor.to(self.device, non_blocking=True))
            stream.synchronize()
        return moved

    def _hand_over(self, tensor: torch.Tensor) -> torch.Tensor:
        """Keeps the side stream from taking a tensor's memory back while the caller's stream still reads it."""
        if tensor.is_cuda:
            tensor.record_stream(torch.cuda.current_stream(self.device))
        return tensor
