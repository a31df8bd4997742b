"""Rows of unequal length, for jobs of any size.

Such a column is kept as *runs*: for each row, where it starts in a long chain of values, and how many it has. Runs are
pairs of integers, so they are sorted, filtered and spliced like any other column, and a row of zeros is an empty run.
The values stay where they were read, and move once, when `gather_runs` puts them in the final order of the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._container.header import MAX_VALUE_BYTES
from gformat._runtime.arrays import Array, ceil_div, expand_ranges, starts_of
from gformat._store.data_columns import runs_within
from gformat._store.ragged import Ragged, take_runs
from gformat._tasks.chain import Chain, Records, chunked, joined, read_all
from gformat._tasks.regrouping import collect_buckets
from gformat._tasks.scattering import Bucket, GroupedChunk, group_rows
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

RUN_SHAPE = (2,)

_RUN_BYTES = 48  # that moving a run takes, beside its values
_ROWS_AT_ONCE = 1 << 15
_WINDOW_BYTES = 1 << 19  # of values that are read together
_SKIPPED_BYTES = 1 << 15  # between two runs; reading that many is quicker than another call
_BUCKETS = 256  # where memory allows
_SMALL_BUCKET = 1 << 24


def run_chain(parts: list[Any]) -> Chain:
    return Chain(parts, np.int64, RUN_SHAPE)


def moved_runs(runs: Chain, distance: int) -> Chain:
    """The same rows, after that many values were put before theirs."""
    return runs.apply(partial(np.add, np.array([distance, 0])))


def read_runs(values: Chain, runs: Array) -> Ragged:
    """Some rows, in memory. It reads only the values that lie near them."""
    starts, sizes = runs.T
    filled = np.flatnonzero(sizes)
    order = filled[starts[filled].argsort(kind="stable")]
    offsets = starts_of(sizes[order])
    data = _read_ascending(values, starts[order], offsets)
    if np.array_equal(order, filled):
        return Ragged(starts_of(sizes), data)
    positions = np.zeros(len(runs), np.int64)
    positions[order] = offsets[:-1]
    return Ragged(starts_of(sizes), take_runs(data, positions, starts_of(sizes)))


def _read_ascending(values: Chain, starts: Array, offsets: Array) -> Array:
    if not len(starts):
        return values[:0].read()
    stops = starts + np.diff(offsets)
    if np.array_equal(starts[1:], stops[:-1]):
        return values[int(starts[0]) : int(stops[-1])].read()
    is_far = (starts[1:] - stops[:-1]) * values.row_bytes > _SKIPPED_BYTES
    is_in_next_window = np.diff(starts * values.row_bytes // _WINDOW_BYTES) > 0
    cuts = [0, *(np.flatnonzero(is_far | is_in_next_window) + 1).tolist(), len(starts)]
    data = np.empty((offsets[-1], *values.row_shape), values.dtype)
    for first, end in pairwise(cuts):
        window = values[int(starts[first]) : int(stops[first:end].max())].read()
        own = offsets[first : end + 1]
        data[own[0] : own[-1]] = take_runs(window, starts[first:end] - starts[first], own - own[0])
    return data


def gather_runs(workspace: Workspace, values: Chain, runs: Chain, name: str) -> tuple[Chain, Chain]:
    """The offsets of the rows, and their values in turn.

    Unless the rows are in order already, they are cut into short pieces, so that a long row is no harder to move than
    many short ones. The pieces are sorted by where they lie, read in one pass, and scattered to where they belong.
    """
    parts, total, first = workspace.run("gather", partial(_offsets, name, values.row_bytes), runs)
    offsets = Chain(parts, np.int64)
    if first is not None:
        return offsets, values[first : first + total]
    size = total * values.row_bytes + len(runs) * _RUN_BYTES
    bucket_bytes = min(workspace.task_bytes, max(size // _BUCKETS, _SMALL_BUCKET))
    longest = max(bucket_bytes // 4 // values.row_bytes, 1)
    parts, size = workspace.run("gather", partial(_pieces, longest, values.row_bytes), runs)
    model = dict.fromkeys(("start", "size", "target"), Chain([], np.int64))
    pieces = sort_records(workspace, joined(model, parts), ["start"])
    del parts
    chunks = []
    for start, stop, low, high in workspace.run("plan", partial(_cuts, bucket_bytes, values.row_bytes), pieces):
        chunks.append((values[low:high], low, {name: chain[start:stop] for name, chain in pieces.items()}))
    workspace.expect(size)
    group = partial(_group_pieces, bucket_bytes, ceil_div(size, bucket_bytes))
    buckets = [
        bucket for bucket in collect_buckets(workspace, workspace.map("scatter", group, chunks)) if bucket.counts.any()
    ]
    return offsets, values.like(workspace.map("gather", _ordered_values, buckets))


def too_long(name: str, size: int) -> str:
    return f"a value of {name!r} has {size} bytes, above the limit of {MAX_VALUE_BYTES >> 20} MiB"


def _windows(runs: Chain) -> Iterator[tuple[Array, Array]]:
    for chunk in runs.chunks(_ROWS_AT_ONCE):
        starts, sizes = chunk.read().T
        yield starts, sizes


def _offsets(name: str, value_bytes: int, runs: Chain, spill: Spill) -> tuple[list[Any], int, int | None]:
    """The parts of the offsets, the last of them, and where the rows start if each follows the one before."""
    parts = [np.zeros(1, np.int64)]
    total = 0
    distances: set[int] = set()  # from where a row belongs to where it lies
    for starts, sizes in _windows(runs):
        if (size := int(sizes.max()) * value_bytes) > MAX_VALUE_BYTES:
            raise InputError(too_long(name, size))
        offsets = starts_of(sizes) + total
        own = (starts - offsets[:-1])[sizes > 0]
        if len(own):
            distances |= {int(own.min()), int(own.max())}
        parts.append(spill(offsets[1:]))
        total = int(offsets[-1])
    return parts, total, None if len(distances) > 1 else max(distances, default=0)


def _pieces(longest: int, value_bytes: int, runs: Chain, spill: Spill) -> tuple[list[dict[str, Any]], int]:
    """A piece's "target" is the memory that all pieces before it take. The total of that comes second."""
    parts = []
    total = 0
    for starts, sizes in _windows(runs):
        counts = -(-sizes // longest)
        skipped = expand_ranges(np.zeros_like(counts), counts) * longest
        own_sizes = np.minimum(np.repeat(sizes, counts) - skipped, longest)
        targets = starts_of(own_sizes * value_bytes + _RUN_BYTES) + total
        piece = {"start": np.repeat(starts, counts) + skipped, "size": own_sizes, "target": targets[:-1]}
        parts.append({name: spill(column) for name, column in piece.items()})
        total = int(targets[-1])
    return parts, total


def _cuts(size: int, value_bytes: int, pieces: Records, spill: Spill) -> list[tuple[int, int, int, int]]:
    """Ranges of the sorted pieces that take at most `size`, each with the range of the values that it needs."""
    cuts = []
    done = 0
    for chunk in chunked(pieces, max(size // _RUN_BYTES, 1)):
        starts = chunk["start"].read()
        sizes = chunk["size"].read()
        for first, end in runs_within(starts_of(sizes * value_bytes + _RUN_BYTES), size):
            cuts.append(
                (done + first, done + end, int(starts[first]), int((starts[first:end] + sizes[first:end]).max()))
            )
        done += len(starts)
    return cuts


def _group_pieces(bucket_bytes: int, count: int, chunk: tuple[Chain, int, Records], spill: Spill) -> GroupedChunk:
    values, first, records = chunk
    pieces = read_all(records)
    rows = read_runs(values, np.stack([pieces["start"] - first, pieces["size"]], axis=1))
    buckets = (pieces["target"] // bucket_bytes).astype(np.uint32)
    return group_rows({"target": pieces["target"], "rows": rows}, buckets, np.bincount(buckets, minlength=count), spill)


def _ordered_values(bucket: Bucket, spill: Spill) -> Any:
    pieces = bucket.read()
    return spill(pieces["rows"].take(pieces["target"].argsort()).data)
