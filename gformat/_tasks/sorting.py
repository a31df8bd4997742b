"""A stable sort of records of any size: plan splitters, scatter to buckets, and sort each bucket alone.

A splitter is a whole key and a position, so buckets are even whatever the keys, and a hub's row can span many. The
result depends on the records alone, never on how they were cut up.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._tasks.chain import Chain, Records, joined, num_rows, row_bytes, sliced
from gformat._tasks.ordering import sort_columns
from gformat._tasks.workspace import Store, Workspace

ONE_BUCKET = 1 << 20  # rows that are sorted at once, which spares small jobs the loading of Numba
_BUCKETS, _CHUNKS = 256, 32  # where memory allows: buckets that fit the cache, and few pieces to collect them from
_SAMPLES = 48  # per bucket
_SCATTER_ROOM = 3  # scattering makes few copies, so a chunk may hold this many buckets' worth of rows
# A scattered chunk is an array per band of buckets, so that later bands are sorted into the memory of earlier ones.
_BANDS = 4
_TABLE_BITS = 14
_SORT_BYTES = 16  # per row, for packed keys and the order


def sort_records(workspace: Workspace, records: Records, keys: Sequence[str], runs: bool = False) -> Records:
    """Sorts by key columns of non-negative 32- or 64-bit integers. It empties `records`, to free them as it goes.

    With `runs`, the first key comes back as its distinct values, and a column "ends" says where each one's rows end. A
    value that spans buckets is listed once for each.
    """
    count, size = num_rows(records), row_bytes(records)
    model = {name: chain.like([]) for name, chain in records.items()} | ({"ends": Chain([], np.int64)} if runs else {})
    limit = workspace.rows_per_task(size + _SORT_BYTES // 2)
    workspace.expect(count * size)
    if count <= min(ONE_BUCKET, limit):
        buckets = [(0, dict(records))] if count else []
        records.clear()
    else:
        buckets = list(_scatter(workspace, records, keys, limit))
        workspace.expect(count * (size - runs * model[keys[0]].row_bytes))
    return joined(model, workspace.map("sort", partial(_sort_bucket, keys, runs), buckets))


def _scatter(workspace: Workspace, records: Records, keys: Sequence[str], limit: int) -> Iterator[tuple[int, Any]]:
    count = num_rows(records)
    num_buckets = -(-count // min(limit, max(count // _BUCKETS, ONE_BUCKET // 16)))
    splitters = workspace.run("plan", partial(_choose_splitters, num_buckets), [records[key] for key in keys])
    step = min(_SCATTER_ROOM * limit, max(count // (_CHUNKS * workspace.workers), ONE_BUCKET))
    chunks = [(start, sliced(records, start, start + step)) for start in range(0, count, step)]
    model = {name: chain.like([]) for name, chain in records.items()}
    records.clear()
    pieces = workspace.map("scatter", partial(_scatter_chunk, keys, splitters), chunks)
    cuts = np.stack([piece["cuts"] for piece in pieces], axis=1)
    starts = cuts.sum(axis=1).tolist()
    for number, band in enumerate(_bands(num_buckets)):
        columns = {name: (chain, [piece["bands"][number][name] for piece in pieces]) for name, chain in model.items()}
        for bucket in band:
            if starts[bucket + 1] > starts[bucket]:
                yield starts[bucket], _Bucket(columns, cuts[bucket : bucket + 2] - cuts[band.start])


def _bands(num_buckets: int) -> list[range]:
    step = -(-num_buckets // _BANDS)
    return [range(first, min(first + step, num_buckets)) for first in range(0, num_buckets, step)]


class _Bucket:
    """One bucket's share of every scattered chunk. It is cut out only when its task runs."""

    def __init__(self, columns: dict[str, tuple[Chain, list[Any]]], cuts: Array) -> None:
        self._columns, self._cuts = columns, cuts

    def items(self) -> Iterator[tuple[str, Chain]]:
        ranges = list(map(slice, *self._cuts.tolist()))
        for name, (model, parts) in self._columns.items():
            yield name, model.like(part[rows] for part, rows in zip(parts, ranges))


def _choose_splitters(num_buckets: int, keys: list[Chain], store: Store) -> Array:
    count = len(keys[0])
    positions = np.sort(np.random.default_rng(0).integers(0, count, min(count, num_buckets * _SAMPLES)))
    sample = np.stack([column.astype(np.uint64) for column in (*(key.take(positions) for key in keys), positions)], 1)
    ranks = np.arange(1, num_buckets) * len(sample) // num_buckets
    return sample[np.lexsort(sample.T[::-1])[ranks]]


def _scatter_chunk(keys: Sequence[str], splitters: Array, chunk: tuple[int, Records], store: Store) -> dict[str, Any]:
    from gformat._tasks.sort_kernels import assign_buckets, place_rows

    start, records = chunk
    columns = {name: chain.read() for name, chain in records.items()}
    firsts = splitters[:, 0] - splitters[0, 0]
    shift = max(int(firsts[-1]).bit_length() - _TABLE_BITS, 0)
    cells = firsts >> np.uint64(shift)
    table = cells.searchsorted(np.arange(int(cells[-1]) + 3, dtype=np.uint64)).astype(np.uint32)
    buckets, counts = np.empty(num_rows(records), np.uint32), np.zeros(len(splitters) + 1, np.int64)
    places = np.array([(columns[key].ctypes.data, columns[key].itemsize) for key in keys])
    assign_buckets(places, start, splitters, table, shift, buckets, counts)
    cuts, bands = np.concatenate([[0], counts.cumsum()]), _bands(len(counts))
    placed = [
        {name: np.empty_like(column[cuts[band.start] : cuts[band.stop]]) for name, column in columns.items()}
        for band in bands
    ]
    for name, chain in records.items():
        column, width = columns.pop(name), chain.row_bytes
        cursors = [own[name].ctypes.data + width * (cuts[band] - cuts[band.start]) for band, own in zip(bands, placed)]
        place_rows(column.ctypes.data, width, buckets, np.concatenate(cursors))
    return {"cuts": cuts, "bands": [{name: store(array) for name, array in own.items()} for own in placed]}


def _sort_bucket(keys: Sequence[str], runs: bool, bucket: tuple[int, Any], store: Store) -> dict[str, Any]:
    start, records = bucket
    columns = {name: chain.read() for name, chain in records.items()}
    sort_columns(columns, keys)
    if runs:
        first = columns[keys[0]]
        lasts = np.append(np.flatnonzero(first[1:] != first[:-1]), len(first) - 1)
        columns[keys[0]], columns["ends"] = first[lasts], lasts + (start + 1)
    return {name: store(column) for name, column in columns.items()}
