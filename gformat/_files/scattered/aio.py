"""Linux's native asynchronous I/O. Unlike io_uring, containers seldom block it."""

from __future__ import annotations

import ctypes
import os
import platform
import sys

import numpy as np

from gformat._files.scattered import kernels
from gformat._files.scattered.requests import Ranges
from gformat._runtime.arrays import Array

DEPTH = 256  # reads in flight

_CALLS_BY_MACHINE = {
    "x86_64": kernels.Calls(setup=206, destroy=207, submit=209, get_events=208),
    "aarch64": kernels.Calls(setup=0, destroy=1, submit=2, get_events=4),
}
CALLS: kernels.Calls | None = None
if sys.platform == "linux" and sys.maxsize > 1 << 32:
    CALLS = _CALLS_BY_MACHINE.get(platform.machine())

# The fields of `struct iocb` that a read needs. Its other fields are 0, which is also the code for reading.
_CONTROL_BLOCK = np.dtype(
    {
        "names": ["data", "descriptor", "address", "size", "offset"],
        "formats": ["<i8", "<u4", "<i8", "<i8", "<i8"],
        "offsets": [0, 20, 24, 32, 40],
        "itemsize": 64,
    }
)

# Destroying a context takes tens of milliseconds, so the process keeps one for each thread that has read at once.
_idle_contexts: list[int] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_contexts.clear)  # a child does not inherit them


def read(descriptor: int, requests: Ranges, targets: Array, counts: Array) -> None:
    """Reads to the addresses `targets`, and notes each count of bytes. A request that was not made keeps its count."""
    if CALLS is None:
        return
    blocks = np.zeros(len(targets), _CONTROL_BLOCK)
    blocks["data"] = np.arange(len(targets))
    blocks["descriptor"] = descriptor
    blocks["address"] = targets
    blocks["size"] = requests.sizes
    blocks["offset"] = requests.starts
    addresses = blocks.ctypes.data + _CONTROL_BLOCK.itemsize * np.arange(len(targets))
    events = np.empty((DEPTH, kernels.EVENT_WORDS), np.int64)
    try:
        context = _idle_contexts.pop()
    except IndexError:
        context = _new_context(CALLS)
    if context and kernels.read_queued(CALLS, context, addresses, events, counts):
        _idle_contexts.append(context)


def _new_context(calls: kernels.Calls) -> int:
    """0 where the system refuses."""
    context = ctypes.c_ulong(0)
    ctypes.CDLL(None).syscall(ctypes.c_long(calls.setup), ctypes.c_long(DEPTH), ctypes.byref(context))
    return context.value
