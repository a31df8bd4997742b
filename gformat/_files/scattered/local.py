"""Scattered reads of a local file: in a queue, else on threads, else one by one.

Each way leaves the requests that failed or came short to the next. The last raises, and says what is wrong.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Iterator

import numpy as np

from gformat._files.descriptors import HAS_PREAD
from gformat._files.scattered import aio, kernels
from gformat._files.scattered.requests import Arrived, Ranges, chunks
from gformat._files.sources import Descriptor, LocalSource, direct_buffer
from gformat._runtime.arrays import Array, starts_of
from gformat._runtime.threads import thread_each

_MAX_GAP = 8192  # unwanted bytes that are read to save a request: a fast disk takes as long for either
_LONGEST = 1 << 17
_CHUNK_BYTES = 1 << 22
_BUFFER_BYTES = 2 * _CHUNK_BYTES
_THREADS = 32  # they wait for the disk, so they are more than the cores
_READS_PER_TASK = 64

_idle_buffers: list[Array] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_buffers.clear)  # they are shared with the parent


def read_ranges(source: LocalSource, wanted: Ranges, direct: bool) -> Iterator[Arrived]:
    """Reads ranges of a local file. `direct` reads them past the page cache, where the file system allows it."""
    descriptor = source.scattered_descriptor(direct)
    for chunk in chunks(wanted, descriptor.sector, _MAX_GAP, _LONGEST, _CHUNK_BYTES):
        offsets = starts_of(chunk.requests.sizes)
        size = int(offsets[-1])
        with _buffer(size) as buffer:
            targets = buffer.ctypes.data + offsets[:-1]
            _read(source, descriptor, chunk.requests, targets)
            yield Arrived(chunk.ranges, targets[chunk.request_numbers] + chunk.skipped, size, len(targets))


@contextlib.contextmanager
def _buffer(size: int) -> Iterator[Array]:
    if size > _BUFFER_BYTES:
        yield direct_buffer(size)
        return
    try:
        buffer = _idle_buffers.pop()
    except IndexError:
        buffer = direct_buffer(_BUFFER_BYTES)
    yield buffer
    _idle_buffers.append(buffer)


def _read(source: LocalSource, descriptor: Descriptor, requests: Ranges, targets: Array) -> None:
    needed = np.minimum(requests.sizes, source.size - requests.starts)  # the last sector may be partial
    counts = np.zeros(len(targets), np.int64)
    if descriptor.is_direct:
        aio.read(descriptor.number, requests, targets, counts)
    if HAS_PREAD:
        _read_on_threads(descriptor, requests, targets, np.flatnonzero(counts < needed), counts)
    for number in np.flatnonzero(counts < needed).tolist():
        data = source.read(int(requests.starts[number]), int(needed[number]))
        ctypes.memmove(int(targets[number]), data.ctypes.data, len(data))


def _read_on_threads(descriptor: Descriptor, requests: Ranges, targets: Array, chosen: Array, counts: Array) -> None:
    def read(first: int) -> None:
        some = chosen[first : first + _READS_PER_TASK]
        kernels.read_in_turn(descriptor.number, requests.starts, requests.sizes, targets, some, counts)

    if len(chosen):
        tasks = range(0, len(chosen), _READS_PER_TASK)
        thread_each(read, tasks, _THREADS, most=len(tasks))
