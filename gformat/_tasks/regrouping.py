"""Keeps a scatter's reads few where each is a request.

Every bucket has a piece in every chunk, so the pieces grow with the square of the input. Here, each pass joins some
neighbouring chunks into one, until few are left. That costs a copy of the rows for each factor of `FAN_IN`.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, starts_of
from gformat._store.ragged import take_rows
from gformat._tasks.scattering import Bucket, Columns, GroupedChunk, buckets_of
from gformat._tasks.workspace import Spill, Workspace

FAN_IN = 32  # chunks that one task reads from, at most


def collect_buckets(workspace: Workspace, chunks: list[GroupedChunk]) -> list[Bucket]:
    """What `buckets_of` gives, with the same rows in the same order."""
    if not workspace.is_remote or len(chunks) <= FAN_IN:
        return buckets_of(chunks)
    counts = np.stack([np.diff(chunk.cuts) for chunk in chunks], axis=1)  # by bucket, and then by chunk
    while len(chunks) > FAN_IN:
        chunks = _joined_chunks(workspace, chunks, counts.sum(axis=1))
    band_starts = list(map(_band_starts, chunks))
    return [replace(_rows_of(chunks, band_starts, number, number + 1), counts=own) for number, own in enumerate(counts)]


def _joined_chunks(workspace: Workspace, chunks: list[GroupedChunk], bucket_rows: Array) -> list[GroupedChunk]:
    """A task joins about one bucket's worth of rows, however unevenly they lie. Its result is a band."""
    work = []
    joined = []
    for first in range(0, len(chunks), FAN_IN):
        group = chunks[first : first + FAN_IN]
        band_starts = list(map(_band_starts, group))
        counts = np.stack([np.diff(chunk.cuts) for chunk in group])
        shares = counts.sum(axis=0) / np.maximum(bucket_rows, 1)
        firsts = np.unique(np.append(0, shares.cumsum()[:-1]).astype(np.int64), return_index=True)[1].tolist()
        for low, high in pairwise([*firsts, len(bucket_rows)]):
            work.append((_rows_of(group, band_starts, low, high), counts[:, low:high]))
        joined.append((len(firsts), starts_of(counts.sum(axis=0))))
    bands = iter(workspace.map("regroup", _in_bucket_order, work))
    return [GroupedChunk([next(bands) for _ in range(num_bands)], cuts) for num_bands, cuts in joined]


def _band_starts(chunk: GroupedChunk) -> Array:
    return starts_of(np.array([len(next(iter(band.values()))) for band in chunk.bands], np.int64))


def _rows_of(chunks: list[GroupedChunk], band_starts: list[Array], low: int, high: int) -> Bucket:
    """The rows of a range of buckets, chunk by chunk."""
    bands: list[Columns] = []
    spans = []
    for chunk, starts in zip(chunks, band_starts):
        start, stop = chunk.cuts[[low, high]].tolist()
        first = min(int(starts.searchsorted(start, "right")), len(chunk.bands)) - 1
        for band in range(first, max(int(starts.searchsorted(stop)), first + 1)):
            bands.append(chunk.bands[band])
            spans.append((starts[band], max(start, starts[band]), min(stop, starts[band + 1])))
    own_band_starts, own_starts, stops = np.array(spans, np.int64).T
    return Bucket(bands, own_band_starts, own_starts, stops, stops - own_starts)


def _in_bucket_order(work: tuple[Bucket, Array], spill: Spill) -> dict[str, Any]:
    rows, counts = work
    buckets = np.tile(np.arange(counts.shape[1], dtype=np.uint32), len(counts))
    order = np.repeat(buckets, counts.ravel()).argsort(kind="stable")
    columns = rows.read()
    return {name: spill(take_rows(columns.pop(name), order)) for name in list(columns)}
