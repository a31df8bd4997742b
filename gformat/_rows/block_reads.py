"""Scattered reads of compressed and remote arrays. They come in whole blocks, since those have the checksums."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from gformat._container.stored_array import StoredArray
from gformat._files.scattered.requests import Arrived, Ranges, chunks
from gformat._runtime.arrays import Array
from gformat._runtime.threads import ordered_map, thread_map

_LONGEST = 1 << 20
_REMOTE_REQUESTS = 32  # in flight at once


class _Request(NamedTuple):
    array: StoredArray
    start: int
    stop: int


def read_ranges(
    arrays: Sequence[StoredArray], array_numbers: Array, wanted: Ranges, chunk_bytes: int
) -> Iterator[Arrived]:
    """Reads range i of the plain bytes of `arrays[array_numbers[i]]`, holding about `chunk_bytes` at a time."""
    # Laid end to end, and far enough apart that no request spans two, the arrays are read at once.
    unit = max(array.read_unit for array in arrays)
    stride = unit * (max(array.num_bytes for array in arrays) // unit + 2)
    joined = Ranges(array_numbers * stride + wanted.starts, wanted.sizes)
    is_remote = arrays[0].container.source.remote
    longest = max(_LONGEST, chunk_bytes // _REMOTE_REQUESTS)
    for chunk in chunks(joined, unit, 0, longest, chunk_bytes):
        requests = []
        for start, size in zip(chunk.requests.starts.tolist(), chunk.requests.sizes.tolist()):
            array = arrays[start // stride]
            first = start % stride
            requests.append(_Request(array, first, min(first + size, array.num_bytes)))
        pieces = _read_all(requests, is_remote)
        targets = np.array([data.ctypes.data for data, _ in pieces])
        bytes_read = sum(stored_size for _, stored_size in pieces)
        yield Arrived(chunk.ranges, targets[chunk.request_numbers] + chunk.skipped, bytes_read, len(requests))
        del pieces  # before the next ones take their memory


def _read_all(requests: list[_Request], is_remote: bool) -> list[tuple[Array, int]]:
    if len(requests) == 1:
        return [_read(requests[0])]
    if not is_remote:
        return list(thread_map(_read, requests))
    with ThreadPoolExecutor(_REMOTE_REQUESTS, "gformat-remote") as pool:
        return list(ordered_map(pool, _read, requests, len(requests)))


def _read(request: _Request) -> tuple[Array, int]:
    return request.array.read_units(request.start, request.stop)
