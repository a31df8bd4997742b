"""Arrays sent between all ranks of a `torch.distributed` group, such that one rank's error ends the call on all."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.distributed as dist

from gformat._runtime.arrays import Array, as_bytes
from gformat.errors import TaskError, UsageError

_FAILED = -1
_WORD = 8


class _PeerError(TaskError):
    pass


def require_ranks() -> None:
    if not dist.is_available() or not dist.is_initialized():
        raise UsageError("call torch.distributed.init_process_group first, with a backend for the CPU such as gloo")


class Exchange:
    """Every round starts by swapping sizes. A rank that has failed sends -1, so the others notice in any round."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        require_ranks()
        self._group = group
        self._depth = 0
        self.rank = dist.get_rank(group)
        self.size = dist.get_world_size(group)

    def _swap_sizes(self, sizes: list[int]) -> list[int]:
        received = torch.empty(self.size, dtype=torch.int64)
        dist.all_to_all_single(received, torch.tensor(sizes), group=self._group)
        return received.tolist()

    def _agree(self, sizes: list[int]) -> list[int]:
        received = self._swap_sizes(sizes)
        if _FAILED in received:
            raise _PeerError(f"rank {received.index(_FAILED)} failed; its own error names the cause")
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
                    self._swap_sizes([_FAILED] * self.size)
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

    def share(self, values: Array) -> list[Array]:
        """Every rank's array. All have one dtype and one dimension."""
        return [message[0].view(values.dtype) for message in self.swap([[values]] * self.size)]


def _pack(arrays: Sequence[Array]) -> Array:
    """The count, the sizes, and then the arrays, each padded to whole words."""
    contents = [as_bytes(array) for array in arrays]
    sizes = [len(each) for each in contents]
    pieces = [as_bytes(np.array([len(contents), *sizes], np.int64))]
    for each in contents:
        pieces += [each, np.zeros(-len(each) % _WORD, np.uint8)]
    return np.concatenate(pieces)


def _unpack(data: Array) -> list[Array]:
    words = data.view(np.int64)
    count = int(words[0])
    start = (1 + count) * _WORD
    arrays = []
    for size in words[1 : 1 + count].tolist():
        arrays.append(data[start : start + size])
        start += size + -size % _WORD
    return arrays
