"""The external part of every sort: chunks of rows are scattered to buckets, which are then ordered one at a time.

Edges, ids and the lines of a shuffle all go this way. They differ only in how a row's bucket is chosen, and in how a
bucket is ordered once it is in memory. Scratch files are cut up and collected again here alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._store.ragged import Ragged, concatenate
from gformat._tasks.chain import Chain
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Spill, Workspace

Columns = dict[str, Any]  # arrays or `Ragged`, of equal length

# A chunk has its own arrays for each band of buckets, so that the memory of a band is free once its buckets are done.
_BANDS = 4
_KERNEL_FROM = 1 << 17  # rows of a chunk; NumPy groups fewer in far less time than Numba takes to load


@task_result
@dataclass(frozen=True)
class GroupedChunk:
    """A chunk's rows in the order of their buckets. Those of one bucket keep their order."""

    bands: list[Columns]  # each has equally many buckets, but for the last
    starts: Array  # of each bucket, in the arrays of its band
    stops: Array
    counts: Array  # the rows of each bucket: `stops - starts`, unless rows of several items are packed in one array


@dataclass(frozen=True)
class Bucket:
    """One bucket's share of every chunk. It is cut out only when its task runs."""

    first_row: int  # among the rows of all buckets in turn
    counts: Array  # its rows from each chunk
    chunks: list[Columns]  # the bucket's band, in each chunk
    starts: Array
    stops: Array

    def __len__(self) -> int:
        return int(self.counts.sum())

    def parts(self, name: str) -> list[Any]:
        """A column's rows from each chunk."""
        shares = zip(self.chunks, self.starts.tolist(), self.stops.tolist())
        return [chunk[name][start:stop] for chunk, start, stop in shares if start < stop]

    def read(self) -> Columns:
        """The rows in the order in which they came."""
        columns: Columns = {}
        for name, model in self.chunks[0].items():
            if isinstance(model, Ragged):
                columns[name] = concatenate(self.parts(name) or [model[:0]])
            else:
                columns[name] = Chain(self.parts(name), model.dtype, model.shape[1:]).read()
        return columns


def scatter(workspace: Workspace, group: Callable[[Any], GroupedChunk], chunks: list[Any]) -> list[Bucket]:
    """All buckets, empty ones too. `group` reads a chunk and must pickle. It empties `chunks`."""
    grouped = workspace.map("scatter", partial(_group_and_spill, group), chunks)
    if not grouped:
        return []
    starts = np.stack([chunk.starts for chunk in grouped], axis=1)  # by bucket, and then by chunk
    stops = np.stack([chunk.stops for chunk in grouped], axis=1)
    counts = np.stack([chunk.counts for chunk in grouped], axis=1)
    first_rows = starts_of(counts.sum(axis=1)).tolist()
    buckets = []
    for number, band in enumerate(_bands(len(counts), len(grouped[0].bands))):
        columns = [chunk.bands[number] for chunk in grouped]
        buckets += [Bucket(first_rows[each], counts[each], columns, starts[each], stops[each]) for each in band]
    return buckets


def _group_and_spill(group: Callable[[Any], GroupedChunk], chunk: Any, spill: Spill) -> GroupedChunk:
    grouped = group(chunk)
    return replace(grouped, bands=[{name: spill(column) for name, column in band.items()} for band in grouped.bands])


def _bands(num_buckets: int, most: int) -> list[range]:
    step = ceil_div(num_buckets, most)
    return [range(first, min(first + step, num_buckets)) for first in range(0, num_buckets, step)]


def group_rows(columns: Columns, buckets: Array, counts: Array) -> GroupedChunk:
    """`buckets` has each row's bucket as uint32, and `counts` the rows of each bucket. It empties `columns`."""
    bands = _bands(len(counts), _BANDS)
    cuts = [starts_of(counts[band.start : band.stop]) for band in bands]
    grouped: list[Columns] = [{} for _ in bands]
    for name in list(columns):
        column = columns.pop(name)
        if isinstance(column, Ragged):
            by_band = [column.take(rows) for rows in _by_band(np.arange(len(column)), buckets, cuts)]
        else:
            by_band = _by_band(column, buckets, cuts)
        for band, rows in zip(grouped, by_band):
            band[name] = rows
    starts = np.concatenate([own[:-1] for own in cuts])
    return GroupedChunk(grouped, starts, starts + counts, counts)


def _by_band(column: Array, buckets: Array, cuts: list[Array]) -> list[Any]:
    """`cuts` has, for each band, where its buckets start and where the last one ends."""
    if len(column) < _KERNEL_FROM:
        ends = np.cumsum([own[-1] for own in cuts])
        return [column.take(rows, axis=0) for rows in np.split(buckets.argsort(kind="stable"), ends[:-1])]
    from gformat._tasks.sort_kernels import place_rows

    row_bytes = math.prod(column.shape[1:]) * column.itemsize
    arrays = [np.empty_like(column[: own[-1]]) for own in cuts]
    cursors = [array.ctypes.data + row_bytes * own[:-1] for array, own in zip(arrays, cuts)]
    place_rows(column.ctypes.data, row_bytes, buckets, np.concatenate(cursors))
    return arrays
