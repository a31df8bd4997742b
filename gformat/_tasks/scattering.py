"""The external part of every sort: chunks of rows are scattered to buckets, which are then ordered one at a time.

Edges, ids and the lines of a shuffle all go this way. They differ only in how a row's bucket is chosen, and in how a
bucket is ordered once it is in memory. Scratch files are cut up and collected again here alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._store.ragged import Ragged, concatenate
from gformat._tasks.chain import Chain
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Spill

Columns = dict[str, Any]  # arrays or `Ragged`, of equal length

# A chunk has its own arrays for each band of buckets, so that the memory of a band is free once its buckets are done.
_BANDS = 4


@task_result
@dataclass(frozen=True)
class GroupedChunk:
    """A chunk's rows in the order of their buckets. Those of one bucket keep their order."""

    bands: list[Columns]  # each has equally many buckets, but for the last
    cuts: Array  # where each bucket starts in the bands' rows, taken in turn, and then where the last one ends


@dataclass(frozen=True)
class Bucket:
    """One bucket's share of every chunk. It is cut out only when its task runs."""

    chunks: list[Columns]  # the bucket's band, in each chunk
    band_starts: Array  # these three are among each chunk's `cuts`
    starts: Array
    stops: Array
    counts: Array  # its rows from each chunk that was scattered, even if chunks were joined since

    @property
    def first_row(self) -> int:
        """Among the rows of all buckets in turn."""
        return int(self.starts.sum())

    def parts(self, name: str) -> list[Any]:
        """A column's rows from each chunk."""
        shares = zip(self.chunks, (self.starts - self.band_starts).tolist(), (self.stops - self.starts).tolist())
        return [chunk[name][start : start + count] for chunk, start, count in shares if count]

    def read(self) -> Columns:
        """The rows in the order in which they came."""
        columns: Columns = {}
        for name, model in self.chunks[0].items():
            if isinstance(model, Ragged):
                columns[name] = concatenate(self.parts(name) or [model[:0]])
            else:
                columns[name] = Chain(self.parts(name), model.dtype, model.shape[1:]).read()
        return columns


def buckets_of(chunks: Sequence[GroupedChunk]) -> list[Bucket]:
    """All buckets, empty ones too, from the results of the tasks that grouped the chunks."""
    if not chunks:
        return []
    cuts = np.stack([chunk.cuts for chunk in chunks], axis=1)  # by bucket, and then by chunk
    counts = np.diff(cuts, axis=0)
    buckets = []
    for number, band in enumerate(_bands(len(cuts) - 1, len(chunks[0].bands))):
        columns = [chunk.bands[number] for chunk in chunks]
        buckets += [
            Bucket(columns, cuts[band.start], cuts[bucket], cuts[bucket + 1], counts[bucket]) for bucket in band
        ]
    return buckets


def _bands(num_buckets: int, most: int) -> list[range]:
    step = ceil_div(num_buckets, most)
    return [range(first, min(first + step, num_buckets)) for first in range(0, num_buckets, step)]


def group_rows(columns: Columns, buckets: Array, counts: Array, spill: Spill) -> GroupedChunk:
    """`buckets` has each row's bucket as uint32, and `counts` the rows of each bucket. It empties `columns`."""
    if len(counts) == 1:  # so a small job does not load Numba
        return GroupedChunk([{name: spill(columns.pop(name)) for name in list(columns)}], starts_of(counts))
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
            band[name] = spill(rows)
    return GroupedChunk(grouped, starts_of(counts))


def _by_band(column: Array, buckets: Array, cuts: list[Array]) -> list[Any]:
    """`cuts` has, for each band, where its buckets start and where the last one ends."""
    from gformat._tasks.sort_kernels import scatter_rows

    row_bytes = math.prod(column.shape[1:]) * column.itemsize
    arrays = [np.empty_like(column[: own[-1]]) for own in cuts]
    cursors = [array.ctypes.data + row_bytes * own[:-1] for array, own in zip(arrays, cuts)]
    scatter_rows(column.ctypes.data, row_bytes, buckets, np.concatenate(cursors))
    return arrays
