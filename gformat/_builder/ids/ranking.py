"""Numbers distinct ids in ascending order, in bounded memory and without a Python object per id.

Each batch is cut down to its distinct ids, and those are scattered to ranges. A range is made distinct and sorted
alone, which ranks its ids; each batch then collects the ranks of its own.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._builder.ids.batches import BYTES_PER_ID, IdBatch, Ids, IntegerIds, TextIds
from gformat._builder.ids.keys import distinct, from_keys, key_order, to_keys
from gformat._runtime.arrays import Array, as_int64, ceil_div, starts_of
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Spill, Workspace

_RANGES = 32  # where memory allows, so that a range fits the cache
_SMALL_RANGE = 1 << 22  # bytes; smaller ones gain nothing
_SAMPLES = 32  # per range
_FEWEST_SAMPLES = 8  # per range, where the ids are so long that more would not fit a task


@task_result
@dataclass(frozen=True)
class ScatteredKeys:
    """The distinct keys of one batch, by range."""

    keys: Strings
    order: Any  # where each key was before
    cuts: Array  # where each range's keys start, and then where the last one's end


@task_result
@dataclass(frozen=True)
class RankedRange:
    ids: Any  # the distinct ids, in order
    ranks: Any  # within the range, of every batch's keys in turn


class _Range(NamedTuple):
    """Where one range's keys lie in each scattered batch."""

    starts: Array
    stops: Array


class _Shares(NamedTuple):
    """Where the ranks of one batch's keys lie in each ranked range."""

    codes: Any
    order: Any
    starts: Array
    stops: Array


def rank_ids(
    workspace: Workspace, batches: list[IdBatch], kind: str, num_defining: int | None = None
) -> tuple[Ids, Chain]:
    """The distinct ids in order, and the rank of every id of the batches in turn. It empties `batches`.

    An id that is in none of the first `num_defining` batches is left out, and has the rank -1.
    """
    flags = np.arange(len(batches)) < (len(batches) if num_defining is None else num_defining)
    keys, codes = _distinct_keys(workspace, batches, kind)
    size = sum(map(_cost, keys))
    range_bytes = min(workspace.task_bytes, max(size // _RANGES, _SMALL_RANGE))
    choose = partial(_choose_splitters, ceil_div(size, range_bytes), workspace.task_bytes)
    splitters = workspace.run("plan", choose, keys)
    scattered = workspace.map("scatter ids", partial(_scatter, splitters), keys)

    cuts = np.array([batch.cuts for batch in scattered], np.int64).reshape(len(scattered), len(splitters) + 2)
    orders = [batch.order for batch in scattered]
    ranges = [_Range(starts, stops) for starts, stops in zip(cuts.T, cuts.T[1:])]
    ranked = workspace.map("sort ids", partial(_rank_range, kind, [batch.keys for batch in scattered], flags), ranges)
    del scattered

    sizes = np.diff(cuts, axis=1)  # by batch, and then by range
    stops = sizes.cumsum(axis=0)
    shares = [_Shares(*fields) for fields in zip(codes, orders, stops - sizes, stops)]
    del codes, orders
    first_ranks = starts_of(np.array([len(each.ids) for each in ranked]))
    ranks = workspace.map("number ids", partial(_collect, [each.ranks for each in ranked], first_ranks), shares)
    ids = Ids.join(kind, [each.ids for each in ranked])
    return ids, Chain(ranks, index_dtype(len(ids)))


def _cost(keys: Strings) -> int:
    return len(keys.data) + BYTES_PER_ID * len(keys)


def _distinct_keys(workspace: Workspace, batches: list[IdBatch], kind: str) -> tuple[list[Strings], list[Any]]:
    """Each batch's distinct keys, and the place of each of its ids among them."""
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
    places = range(per_range, len(sample), per_range)
    chosen = sorted({_separator(sample[place - 1], sample[place]) for place in places})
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


def _scatter(splitters: Strings, keys: Strings, spill: Spill) -> ScatteredKeys:
    from gformat._builder.ids.key_kernels import Texts, assign_ranges

    keys = keys.read()
    ranges = np.empty(len(keys), np.uint32)
    assign_ranges(
        Texts(as_int64(keys.offsets), keys.data.ctypes.data),
        Texts(as_int64(splitters.offsets), splitters.data.ctypes.data),
        ranges,
    )
    cuts = starts_of(np.bincount(ranges, minlength=len(splitters) + 1))
    if len(splitters) < 1 << 16:
        ranges = ranges.astype(np.uint16)  # NumPy sorts these by radix, in linear time
    order = ranges.argsort(kind="stable")
    return ScatteredKeys(spill(keys.take(order)), spill(order.astype(np.int32)), cuts)


def _rank_range(kind: str, batches: list[Strings], defining: Array, own: _Range, spill: Spill) -> RankedRange:
    sizes = own.stops - own.starts
    shares = [batches[number][int(own.starts[number]) : int(own.stops[number])] for number in np.flatnonzero(sizes)]
    keys, codes = distinct(Strings.concatenate(shares))
    order = key_order(keys, kind)
    if not defining.all():
        defined = np.zeros(len(keys), bool)
        defined[codes[np.repeat(defining, sizes)]] = True
        order = order[defined[order]]
    ranks = np.full(len(keys), -1, np.int32)
    ranks[order] = np.arange(len(order))
    return RankedRange(spill(from_keys(keys.take(order), kind)), spill(ranks.take(codes)))


def _collect(ranges: list[Any], first_ranks: Array, shares: _Shares, spill: Spill) -> Any:
    parts = zip(ranges, shares.starts.tolist(), shares.stops.tolist())
    within_range = Chain((ranks[start:stop] for ranks, start, stop in parts), np.int32).read()
    overall = within_range + np.repeat(first_ranks[:-1], shares.stops - shares.starts)
    by_key = np.empty(len(overall), index_dtype(int(first_ranks[-1])))
    by_key[np.asarray(shares.order)] = np.where(within_range < 0, -1, overall)
    return spill(by_key.take(np.asarray(shares.codes)))
