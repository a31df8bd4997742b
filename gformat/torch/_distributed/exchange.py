"""Arrays sent between all ranks of a `torch.distributed` group, such that one rank's error ends the call on all."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from gformat._arrays import Array, as_bytes
from gformat.errors import TaskError, UsageError


class _PeerError(TaskError):
    pass


class Exchange:
    """Every round starts by swapping sizes. A rank that failed sends -1 for them, wherever the others then stand."""

    def __init__(self, group: Any) -> None:
        if not dist.is_available() or not dist.is_initialized():
            raise UsageError("call torch.distributed.init_process_group first, with a backend for the CPU such as gloo")
        self._group, self._depth = group, 0
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)

    def _swap_sizes(self, sizes: list[int]) -> list[int]:
        received = torch.empty(self.size, dtype=torch.int64)
        dist.all_to_all_single(received, torch.tensor(sizes), group=self._group)
        return received.tolist()

    def _agree(self, sizes: list[int]) -> list[int]:
        if -1 in (received := self._swap_sizes(sizes)):
            raise _PeerError(f"rank {received.index(-1)} failed; its own error names the cause")
        return received

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Around work that every rank does at the same time."""
        self._depth += 1
        try:
            yield
        except Exception as error:
            if self._depth == 1 and not isinstance(error, _PeerError):
                with contextlib.suppress(RuntimeError):  # the group itself may be what failed
                    self._swap_sizes([-1] * self.size)
            raise
        finally:
            self._depth -= 1
        if not self._depth:
            self._agree([0] * self.size)

    def swap(self, messages: Sequence[Sequence[Array]]) -> list[list[Array]]:
        """Sends `messages[r]` to rank r, and gives what each rank sent here, as arrays of bytes."""
        packed = [_pack(arrays) for arrays in messages]
        sizes = [len(each) for each in packed]
        expected = self._agree(sizes)
        received = torch.empty(sum(expected), dtype=torch.uint8)
        dist.all_to_all_single(received, torch.from_numpy(np.concatenate(packed)), expected, sizes, group=self._group)
        return [_unpack(each.numpy()) for each in received.split(expected)]


def _pack(arrays: Sequence[Array]) -> Array:
    """The count, the sizes, and then the arrays, each padded to 8 bytes."""
    pieces = [as_bytes(array) for array in arrays]
    pieces.insert(0, as_bytes(np.array([len(pieces), *map(len, pieces)], np.int64)))
    return np.concatenate([part for piece in pieces for part in (piece, np.zeros(-len(piece) % 8, np.uint8))])


def _unpack(data: Array) -> list[Array]:
    words = data.view(np.int64)
    sizes = words[1 : 1 + words[0]]
    starts = 8 * (1 + len(sizes) + np.append(0, np.cumsum(-(-sizes // 8))))
    return [data[start : start + size] for start, size in zip(starts, sizes)]
