"""A stable sort of records of any size: plan splitters, scatter to buckets, and sort each bucket alone.

A splitter is a whole key and a position, so buckets are even whatever the keys, and a hub's row can span many. The
result depends on the records alone, never on how they were cut up.
"""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._tasks.chain import Chain, Records, joined, num_rows, read_all, row_bytes, sliced, without_rows
from gformat._tasks.journal import task_result
from gformat._tasks.ordering import runs_of, sort_columns
from gformat._tasks.workspace import Spill, Workspace

ONE_BUCKET = 1 << 20  # rows that are sorted at once, which spares small jobs the loading of Numba
_LIKELY_SCATTERED = 32 * ONE_BUCKET  # bytes of input: more than one bucket, unless a record takes over 32
_BUCKETS = 256  # where memory allows, so that a bucket fits the cache
_CHUNKS = 32  # per worker, where memory allows, so that a bucket is collected from few pieces
_SAMPLES = 48  # per bucket
_SCATTER_ROOM = 3  # scattering makes few copies, so a chunk may hold this many buckets' worth of rows
# A scattered chunk is an array per band of buckets, so that later bands are sorted into the memory of earlier ones.
_BANDS = 4
_TABLE_BITS = 14
_SORT_BYTES = 8  # per row, beside the row itself, for its packed keys


@task_result
@dataclass(frozen=True)
class ScatteredChunk:
    cuts: Array  # where each bucket's rows start, and then where the last one's end
    bands: list[dict[str, Any]]  # the columns of each band's rows


@dataclass(frozen=True)
class _Bucket:
    """One bucket's share of every scattered chunk. It is cut out only when its task runs."""

    first_row: int  # in the sorted whole
    model: Records
    chunks: list[dict[str, Any]]  # the columns of the bucket's band, in each chunk
    starts: Array
    stops: Array

    def records(self) -> Records:
        shares = list(zip(self.chunks, self.starts.tolist(), self.stops.tolist()))
        return {
            name: column.like(chunk[name][start:stop] for chunk, start, stop in shares)
            for name, column in self.model.items()
        }


def sort_records(workspace: Workspace, records: Records, keys: Sequence[str], runs: bool = False) -> Records:
    """Sorts by key columns of non-negative 32- or 64-bit integers. It empties `records`, to free them as it goes.

    With `runs`, the first key comes back as its distinct values, and a column "ends" says where each one's rows end. A
    value that spans buckets is listed once for each.
    """
    count = num_rows(records)
    size = row_bytes(records)
    model = without_rows(records)
    limit = workspace.rows_per_task(size + _SORT_BYTES)
    workspace.expect(count * size)
    if runs:
        model["ends"] = Chain([], np.int64)
        size -= model[keys[0]].row_bytes
    if count > min(ONE_BUCKET, limit):
        buckets = list(_scatter(workspace, records, keys, limit))
        workspace.expect(count * size)
    else:
        buckets = _as_one_bucket(records)
    return joined(model, workspace.map("sort", partial(_sort_bucket, keys, runs), buckets))


@contextlib.contextmanager
def preparing_to_sort(workspace: Workspace, size: int) -> Iterator[None]:
    """Loads Numba meanwhile, if that many bytes of records will need it. Later, all threads would wait for that."""
    if size <= _LIKELY_SCATTERED or not workspace.runs_on_threads:
        yield
        return
    with ThreadPoolExecutor(1) as helper:
        helper.submit(importlib.import_module, "gformat._tasks.sort_kernels")  # the sort reports it if this fails
        yield


def _as_one_bucket(records: Records) -> list[_Bucket]:
    count = num_rows(records)
    bucket = _Bucket(0, without_rows(records), [dict(records)], np.array([0]), np.array([count]))
    records.clear()
    return [bucket] if count else []


def _scatter(workspace: Workspace, records: Records, keys: Sequence[str], limit: int) -> Iterator[_Bucket]:
    count = num_rows(records)
    model = without_rows(records)
    bucket_rows = min(limit, max(count // _BUCKETS, ONE_BUCKET // 16))
    num_buckets = ceil_div(count, bucket_rows)
    splitters = workspace.run("plan", partial(_choose_splitters, num_buckets), [records[key] for key in keys])

    step = min(_SCATTER_ROOM * limit, max(count // (_CHUNKS * workspace.workers), ONE_BUCKET))
    chunks = [(start, sliced(records, start, start + step)) for start in range(0, count, step)]
    records.clear()
    scattered = workspace.map("scatter", partial(_scatter_chunk, keys, splitters), chunks)

    cuts = np.stack([chunk.cuts for chunk in scattered], axis=1)  # by bucket, and then by chunk
    first_rows = cuts.sum(axis=1).tolist()
    for number, band in enumerate(_bands(num_buckets)):
        columns = [chunk.bands[number] for chunk in scattered]
        within_band = cuts[band.start : band.stop + 1] - cuts[band.start]
        for bucket, starts, stops in zip(band, within_band, within_band[1:]):
            if first_rows[bucket + 1] > first_rows[bucket]:
                yield _Bucket(first_rows[bucket], model, columns, starts, stops)


def _bands(num_buckets: int) -> list[range]:
    step = ceil_div(num_buckets, _BANDS)
    return [range(first, min(first + step, num_buckets)) for first in range(0, num_buckets, step)]


def _choose_splitters(num_buckets: int, keys: list[Chain], spill: Spill) -> Array:
    """A row for each splitter: its keys, and then its position."""
    count = len(keys[0])
    positions = np.sort(np.random.default_rng(0).integers(0, count, min(count, num_buckets * _SAMPLES)))
    columns = [key.take(positions).astype(np.uint64) for key in keys]
    columns.append(positions.astype(np.uint64))
    order = np.lexsort(columns[::-1])  # it takes the foremost key last
    ranks = np.arange(1, num_buckets) * len(positions) // num_buckets
    return np.stack(columns, axis=1)[order[ranks]]


def _scatter_chunk(keys: Sequence[str], splitters: Array, chunk: tuple[int, Records], spill: Spill) -> ScatteredChunk:
    from gformat._tasks.sort_kernels import place_rows

    first_row, records = chunk
    columns = read_all(records)
    buckets, counts = _assign_buckets([columns[key] for key in keys], first_row, splitters)
    cuts = starts_of(counts)
    bands = _bands(len(counts))
    placed: list[dict[str, Array]] = [{} for _ in bands]
    for name, chain in records.items():
        column = columns.pop(name)
        cursors = []
        for band, arrays in zip(bands, placed):
            arrays[name] = np.empty_like(column[cuts[band.start] : cuts[band.stop]])
            cursors.append(arrays[name].ctypes.data + chain.row_bytes * (cuts[band] - cuts[band.start]))
        place_rows(column.ctypes.data, chain.row_bytes, buckets, np.concatenate(cursors))
    return ScatteredChunk(cuts, [{name: spill(array) for name, array in arrays.items()} for arrays in placed])


def _assign_buckets(keys: list[Array], first_row: int, splitters: Array) -> tuple[Array, Array]:
    """Each row's bucket, and the number of rows in each bucket."""
    from gformat._tasks.sort_kernels import KeyColumns, Splitters, assign_buckets

    above_lowest = splitters[:, 0] - splitters[0, 0]
    shift = max(int(above_lowest[-1]).bit_length() - _TABLE_BITS, 0)
    cells = above_lowest >> np.uint64(shift)
    table = cells.searchsorted(np.arange(int(cells[-1]) + 3, dtype=np.uint64)).astype(np.uint32)
    columns = KeyColumns(np.array([key.ctypes.data for key in keys]), np.array([key.itemsize for key in keys]))
    buckets = np.empty(len(keys[0]), np.uint32)
    counts = np.zeros(len(splitters) + 1, np.int64)
    assign_buckets(columns, first_row, Splitters(splitters, table, shift), buckets, counts)
    return buckets, counts


def _sort_bucket(keys: Sequence[str], runs: bool, bucket: _Bucket, spill: Spill) -> dict[str, Any]:
    columns = read_all(bucket.records())
    sort_columns(columns, keys)
    if runs:
        columns[keys[0]], ends = runs_of(columns[keys[0]])
        columns["ends"] = ends + bucket.first_row
    return {name: spill(column) for name, column in columns.items()}
