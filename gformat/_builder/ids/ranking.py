"""Numbers distinct ids in ascending order, in bounded memory and without a Python object per id.

Each batch is cut down to its distinct ids, and those are scattered to ranges. A range is made distinct and sorted
alone, which ranks its ids. The ranks then go back to their batches.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gformat._builder.ids.batches import BYTES_PER_ID, IdBatch, Ids, IntegerIds, TextIds
from gformat._builder.ids.keys import distinct, find_ranges, from_keys, key_order, to_keys
from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.regrouping import collect_buckets
from gformat._tasks.scattering import Bucket, GroupedChunk, group_rows
from gformat._tasks.workspace import Spill, Workspace

_RANGES = 32  # where memory allows, so that a range fits the cache
_SMALL_RANGE = 1 << 22  # bytes; smaller ones gain nothing
_SAMPLES = 32  # per range
_FEWEST_SAMPLES = 8  # per range, where the ids are so long that more would not fit a task


def rank_ids(
    workspace: Workspace, batches: list[IdBatch], kind: str, num_defining: int | None = None
) -> tuple[Ids, Chain]:
    """The distinct ids in order, and the rank of every id of the batches in turn. It empties `batches`.

    An id that is in none of the first `num_defining` batches is left out, and has the rank -1.
    """
    keys, codes = _distinct_keys(workspace, batches, kind)
    size = sum(map(_cost, keys))
    num_ranges = 2 * workspace.workers if workspace.is_remote else _RANGES
    range_bytes = min(workspace.task_bytes, max(size // num_ranges, _SMALL_RANGE))
    choose = partial(_choose_splitters, ceil_div(size, range_bytes), workspace.task_bytes)
    group = partial(_group_by_range, workspace.run("plan", choose, keys))
    grouped = workspace.map("scatter ids", group, keys)
    # Where each key was in its batch is needed only on the way back.
    indices = [Chain([band.pop("index") for band in chunk.bands], np.int32) for chunk in grouped]
    ranges = collect_buckets(workspace, grouped)
    del grouped
    ranked = workspace.map("sort ids", partial(_rank_range, kind, num_defining), ranges)

    ids = Ids.join(kind, [ascending for ascending, _ in ranked])
    first_ranks = starts_of(np.array([len(ascending) for ascending, _ in ranked], np.int64))
    by_batch = list(zip(collect_buckets(workspace, [ranks for _, ranks in ranked]), indices, codes))
    del ranked, indices, codes
    ranks = workspace.map("number ids", partial(_ranks_of_batch, first_ranks), by_batch)
    return ids, Chain(ranks, index_dtype(len(ids)))


def _cost(keys: Strings) -> int:
    return len(keys.data) + BYTES_PER_ID * len(keys)


def _distinct_keys(workspace: Workspace, batches: list[IdBatch], kind: str) -> tuple[list[Strings], list[Any]]:
    """Each batch's distinct keys, and the index of each of its ids among them."""
    keyed = {}
    if kind == "text":  # texts are their own keys
        keyed = {number: batch for number, batch in enumerate(batches) if isinstance(batch, TextIds)}
    others = [number for number in range(len(batches)) if number not in keyed]
    work = [batches[number] for number in others]
    batches.clear()
    keyed.update(zip(others, workspace.map("find ids", partial(_as_keys, kind), work)))
    in_order = [keyed[number] for number in range(len(keyed))]
    return [batch.texts for batch in in_order], [batch.codes for batch in in_order]


def _as_keys(kind: str, batch: IdBatch, spill: Spill) -> TextIds:
    if isinstance(batch, IntegerIds):
        keys, codes = distinct(to_keys(batch.read(), kind))
    else:
        keys = to_keys(batch.texts.read(), kind)
        codes = np.array(batch.codes)  # a copy, since a result must not depend on the file of another task
    return TextIds(kind, spill(keys), spill(codes))


def _choose_splitters(num_ranges: int, task_bytes: int, batches: list[Strings], spill: Spill) -> Strings:
    """Samples by size, so that ranges are even in bytes."""
    if num_ranges < 2:
        return Strings.concatenate([])
    costs = np.array([_cost(keys) for keys in batches], np.float64)
    mean_cost = costs.sum() / sum(map(len, batches))
    per_range = int(np.clip(2 * task_bytes / (mean_cost * num_ranges), _FEWEST_SAMPLES, _SAMPLES))
    random = np.random.default_rng(0)
    sample = []
    for keys, draws in zip(batches, random.multinomial(num_ranges * per_range, costs / costs.sum())):
        if draws:
            sample += _draw_keys(keys.read(), draws, random)
    sample.sort()
    cuts = range(per_range, len(sample), per_range)
    chosen = sorted({_separator(sample[cut - 1], sample[cut]) for cut in cuts})
    offsets = starts_of(np.array([len(splitter) for splitter in chosen]))
    return Strings(offsets, np.frombuffer(b"".join(chosen), np.uint8))


def _draw_keys(keys: Strings, count: int, random: np.random.Generator) -> list[bytes]:
    costs = keys.offsets + BYTES_PER_ID * np.arange(len(keys) + 1)
    rows = costs.searchsorted(random.integers(0, costs[-1], count), "right") - 1
    return [keys.data[keys.offsets[row] : keys.offsets[row + 1]].tobytes() for row in rows]


def _separator(lower: bytes, upper: bytes) -> bytes:
    """The shortest start of `upper` that sorts above `lower`. A fixed length would not part ids of one long prefix."""
    size = min(len(lower), len(upper))
    differing = np.flatnonzero(np.frombuffer(lower, np.uint8, size) != np.frombuffer(upper, np.uint8, size))
    return upper[: differing.min(initial=size) + 1]


def _group_by_range(splitters: Strings, keys: Strings, spill: Spill) -> GroupedChunk:
    keys = keys.read()
    ranges = find_ranges(keys, splitters)
    columns = {"key": keys, "index": np.arange(len(keys), dtype=np.int32)}
    return group_rows(columns, ranges, np.bincount(ranges, minlength=len(splitters) + 1), spill)


def _rank_range(kind: str, num_defining: int | None, bucket: Bucket, spill: Spill) -> tuple[Any, GroupedChunk]:
    """The range's ids in order, and the rank among them of each key that came."""
    keys, codes = distinct(bucket.read().pop("key"))
    order = key_order(keys, kind)
    defining_codes = codes[: bucket.counts[:num_defining].sum()]
    if len(defining_codes) < len(codes):
        is_defined = np.zeros(len(keys), bool)
        is_defined[defining_codes] = True
        order = order[is_defined[order]]
    ranks = np.full(len(keys), -1, np.int32)
    ranks[order] = np.arange(len(order))
    # The keys came batch by batch, so they are grouped for the way back already.
    by_batch = GroupedChunk([{"rank": spill(ranks.take(codes))}], starts_of(bucket.counts))
    return spill(from_keys(keys.take(order), kind)), by_batch


def _ranks_of_batch(first_ranks: Array, work: tuple[Bucket, Chain, Any], spill: Spill) -> Any:
    bucket, indices, codes = work
    in_range = bucket.read()["rank"]
    overall = in_range + np.repeat(first_ranks[:-1], bucket.counts)
    by_key = np.empty(len(overall), index_dtype(int(first_ranks[-1])))
    by_key[indices.read()] = np.where(in_range < 0, -1, overall)
    return spill(by_key.take(np.asarray(codes)))
