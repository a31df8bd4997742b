"""Reads the lines that a cache lacks, in the way that suits how their column is stored."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gformat._container.reader import Container
from gformat._container.stored_array import StoredArray
from gformat._files.scattered import local
from gformat._files.scattered.requests import Arrived, Ranges
from gformat._files.sources import LocalSource
from gformat._rows import block_reads
from gformat._rows.cache import LineRanges
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn

_CHEAP_LOCAL_BYTES = 1 << 14
_LEAST_CHUNK = 4 << 20
_MOST_CHUNK = 64 << 20


class _Storage(NamedTuple):
    """Where a column's arrays lie. The last two have an entry for each partition."""

    arrays: dict[int, StoredArray]
    is_raw_file: bool
    files: list[Container]
    file_numbers: Array
    offsets: Array


def cheap_bytes(column: StoredColumn) -> int:
    """What can be read of a column for about the cost of one row."""
    storage = _storage(column)
    if storage.is_raw_file:
        return _CHEAP_LOCAL_BYTES
    return max(array.read_unit for array in storage.arrays.values())


def fetch(column: StoredColumn, lines: LineRanges, cache_bytes: int) -> Iterator[Arrived]:
    """Reads some lines, given in rising order, of partitions that are at hand."""
    storage = _storage(column)
    if storage.is_raw_file:
        # Reads through the page cache would evict the columns that are mapped.
        is_direct = column.mappable or column.parts.options.access == "direct"
        return _fetch_raw(storage, lines, is_direct)
    partitions, array_numbers = np.unique(lines.partitions, return_inverse=True)
    arrays = [storage.arrays[partition] for partition in partitions.tolist()]
    chunk_bytes = min(max(cache_bytes // 4, _LEAST_CHUNK), _MOST_CHUNK)
    return block_reads.read_ranges(arrays, array_numbers, Ranges(lines.starts, lines.sizes), chunk_bytes)


def _fetch_raw(storage: _Storage, lines: LineRanges, is_direct: bool) -> Iterator[Arrived]:
    starts = storage.offsets[lines.partitions] + lines.starts
    file_numbers = storage.file_numbers[lines.partitions]
    # A run ends where the next line lies in another file, or earlier in the same one.
    ends_run = (file_numbers[1:] != file_numbers[:-1]) | (starts[1:] < starts[:-1])
    bounds = [0, *(np.flatnonzero(ends_run) + 1).tolist(), len(starts)]
    for first, stop in pairwise(bounds):
        wanted = Ranges(starts[first:stop], lines.sizes[first:stop])
        file = storage.files[file_numbers[first]]
        assert isinstance(file.source, LocalSource)
        for arrived in local.read_ranges(file.source, wanted, is_direct):
            file.check_not_overwritten()
            yield arrived._replace(ranges=slice(first + arrived.ranges.start, first + arrived.ranges.stop))


def _storage(column: StoredColumn) -> _Storage:
    return column.parts.kept((column.key, "storage"), partial(_find_storage, column))


def _find_storage(column: StoredColumn) -> _Storage:
    arrays = column.arrays()
    numbers: dict[Container, int] = {}
    file_numbers = np.zeros(len(column.available), np.int64)
    offsets = np.zeros(len(column.available), np.int64)
    for partition, array in arrays.items():
        file_numbers[partition] = numbers.setdefault(array.container, len(numbers))
        if array.segment is not None:
            offsets[partition] = array.segment.offset
    is_raw = all(array.raw for array in arrays.values())
    is_local = all(isinstance(container.source, LocalSource) for container in numbers)
    return _Storage(arrays, is_raw and is_local, list(numbers), file_numbers, offsets)
