"""A stable sort of records of any size: plan splitters, scatter to buckets, and sort each bucket alone.

A splitter is a whole key and a position, so buckets are even whatever the keys, and a hub's row can span many. The
result depends on the records alone, never on how they were cut up.
"""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, ceil_div
from gformat._tasks.chain import Chain, Records, joined, num_rows, read_all, row_bytes, sliced, without_rows
from gformat._tasks.ordering import runs_of, sort_columns
from gformat._tasks.regrouping import collect_buckets
from gformat._tasks.scattering import Bucket, Columns, GroupedChunk, group_rows
from gformat._tasks.workspace import Spill, Workspace

ONE_BUCKET = 1 << 21  # rows that are sorted at once, which spares small jobs the loading of Numba
_LIKELY_SCATTERED = 16 * ONE_BUCKET  # bytes of input: more than one bucket, unless a record takes over 16
_BUCKETS = 256  # where memory allows, so that a bucket fits the cache
_CHUNKS = 32  # per worker, where memory allows, so that a bucket is collected from few pieces
_REMOTE_TASKS = 2  # per worker
_SAMPLES = 48  # per bucket
_SCATTER_ROOM = 3  # scattering makes few copies, so a chunk may hold this many buckets' worth of rows
_TABLE_BITS = 14
_SORT_BYTES = 8  # per row, beside the row itself, for its packed keys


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
        buckets = [(bucket.first_row, bucket.read) for bucket in _scatter(workspace, records, keys, limit)]
        workspace.expect(count * size)
    else:
        buckets = [(0, partial(read_all, dict(records)))] if count else []
        records.clear()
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


def _scatter(workspace: Workspace, records: Records, keys: Sequence[str], limit: int) -> list[Bucket]:
    count = num_rows(records)
    # Where each piece costs a request, there are only enough chunks and buckets to keep the workers busy.
    few = _REMOTE_TASKS * workspace.workers
    buckets_wanted, chunks_wanted = (few, few) if workspace.is_remote else (_BUCKETS, _CHUNKS * workspace.workers)
    num_buckets = ceil_div(count, min(limit, max(count // buckets_wanted, ceil_div(ONE_BUCKET, 32))))
    splitters = workspace.run("plan", partial(_choose_splitters, num_buckets), [records[key] for key in keys])
    step = min(_SCATTER_ROOM * limit, max(count // chunks_wanted, ONE_BUCKET // 2))
    chunks = [(start, sliced(records, start, start + step)) for start in range(0, count, step)]
    records.clear()
    buckets = collect_buckets(workspace, workspace.map("scatter", partial(_group_chunk, keys, splitters), chunks))
    return [bucket for bucket in buckets if bucket.counts.any()]


def _choose_splitters(num_buckets: int, keys: list[Chain], spill: Spill) -> Array:
    """A row for each splitter: its keys, and then its position."""
    count = len(keys[0])
    positions = np.sort(np.random.default_rng(0).integers(0, count, min(count, num_buckets * _SAMPLES)))
    columns = [key.take(positions).astype(np.uint64) for key in keys]
    columns.append(positions.astype(np.uint64))
    order = np.lexsort(columns[::-1])  # it takes the foremost key last
    ranks = np.arange(1, num_buckets) * len(positions) // num_buckets
    return np.stack(columns, axis=1)[order[ranks]]


def _group_chunk(keys: Sequence[str], splitters: Array, chunk: tuple[int, Records], spill: Spill) -> GroupedChunk:
    first_row, records = chunk
    columns = read_all(records)
    buckets, counts = _assign_buckets([columns[key] for key in keys], first_row, splitters)
    return group_rows(columns, buckets, counts, spill)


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


def _sort_bucket(
    keys: Sequence[str], runs: bool, bucket: tuple[int, Callable[[], Columns]], spill: Spill
) -> dict[str, Any]:
    first_row, read = bucket
    columns = read()
    sort_columns(columns, keys)
    if runs:
        columns[keys[0]], ends = runs_of(columns[keys[0]])
        columns["ends"] = ends + first_row
    return {name: spill(column) for name, column in columns.items()}
