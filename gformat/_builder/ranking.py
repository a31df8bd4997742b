"""Numbers distinct ids in ascending order, in bounded memory and without a Python object per id.

Each batch is cut down to its distinct ids, and those are scattered to ranges. A range is made distinct and sorted
alone, which ranks its ids; each batch then collects the ranks of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._builder.keys import distinct, from_keys, key_order, to_keys
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.workspace import Store, Workspace

# A batch of ids, as a task stores it. Integers: "count", "numbers", "low", "high". Others: "count", "kind", and the
# distinct "texts" with a "codes" entry per id.
IdBatch = dict[str, Any]

_BYTES_PER_ID = 32  # beside its text
_SAMPLES = 32  # per range


@dataclass
class Ids:
    """Ids in a row: integers, or the bytes of texts with the place where each one ends."""

    kind: str  # int64, uint64, decimal or text
    values: Chain
    ends: Chain | None = None

    def __len__(self) -> int:
        return len(self.values if self.ends is None else self.ends)

    @staticmethod
    def join(kind: str, pieces: Sequence[Any]) -> Ids:
        if kind in ("int64", "uint64"):
            return Ids(kind, Chain(pieces, kind))
        starts = accumulate((len(piece.data) for piece in pieces), initial=0)
        ends = [Chain([p.offsets[1:]], np.int64).apply(partial(np.add, start)) for p, start in zip(pieces, starts)]
        return Ids(kind, Chain((piece.data for piece in pieces), np.uint8), Chain(ends, np.int64))

    def read(self, start: int, stop: int) -> Array | Strings:
        if self.ends is None:
            return self.values[start:stop].read()
        offsets = self.ends[start - 1 : stop].read() if start else np.append(0, self.ends[:stop].read())
        return Strings(offsets - offsets[0], self.values[int(offsets[0]) : int(offsets[-1])].read())


def batch_ids(batch: IdBatch) -> Array | Strings:
    return (
        np.asarray(batch["numbers"]) if "numbers" in batch else batch["texts"].read().take(np.asarray(batch["codes"]))
    )


def common_kind(batches: Sequence[IdBatch]) -> str:
    kinds = {batch.get("kind") for batch in batches}
    numbers = [batch for batch in batches if "numbers" in batch and batch["count"]]
    signed, large = any(batch["low"] < 0 for batch in numbers), any(batch["high"] >= 2**63 for batch in numbers)
    if "text" in kinds:
        return "text"
    return "decimal" if "decimal" in kinds or (signed and large) else "uint64" if large else "int64"


def rank_ids(
    workspace: Workspace, batches: list[IdBatch], kind: str, defining: Sequence[bool] | None = None
) -> tuple[Ids, list[Any]]:
    """The distinct ids in order, and the ranks of each batch's ids. It empties `batches`.

    An id that occurs only in batches that are not `defining` is left out, and has the rank -1.
    """
    flags = [True] * len(batches) if defining is None else list(defining)
    tables = workspace.map(
        "find ids", partial(_distinct_keys, kind), [b if _changes(b, kind) else None for b in batches]
    )
    tables = [table or {"texts": batch["texts"], "codes": batch["codes"]} for table, batch in zip(tables, batches)]
    batches.clear()
    keys = [table.pop("texts") for table in tables]
    size = sum(len(texts.data) + _BYTES_PER_ID * len(texts) for texts in keys)
    count = -(-size // min(workspace.task_bytes, max(size // 32, 1 << 22))) or 1
    splitters = workspace.run("plan", partial(_choose_splitters, count), keys)
    pieces = workspace.map("scatter ids", partial(_scatter, splitters), keys)
    ranges = [
        [(_Share(piece, number), flag) for piece, flag in zip(pieces, flags)] for number in range(len(splitters) + 1)
    ]
    ranked = workspace.map("sort ids", partial(_rank_range, kind), ranges)
    ids = Ids.join(kind, [result["ids"] for result in ranked])
    bases = list(accumulate((len(result["ids"]) for result in ranked), initial=0))
    sizes = np.array([np.diff(piece["cuts"]) for piece in pieces]).reshape(len(pieces), len(ranked))
    ranks = [result["ranks"] for result in ranked]
    items = [
        (table["codes"], piece["order"], stops - counts, stops)
        for table, piece, counts, stops in zip(tables, pieces, sizes, sizes.cumsum(axis=0))
    ]
    del tables, pieces
    return ids, workspace.map("number ids", partial(_collect, ranks, bases), items)


def _changes(batch: IdBatch, kind: str) -> bool:
    return kind != "text" or "numbers" in batch


def _distinct_keys(kind: str, batch: IdBatch | None, store: Store) -> dict[str, Any]:
    if batch is None:
        return {}
    if "numbers" in batch:
        texts, codes = distinct(to_keys(np.asarray(batch["numbers"]), kind))
    else:
        texts, codes = to_keys(batch["texts"].read(), kind), np.asarray(batch["codes"]).copy()
    return {"texts": store(texts), "codes": store(codes)}


def _choose_splitters(count: int, keys: list[Strings], store: Store) -> Strings:
    """Samples by size, so that ranges are even in bytes."""
    weights = np.array([len(texts.data) + _BYTES_PER_ID * len(texts) for texts in keys], np.float64)
    random, sample = np.random.default_rng(0), []
    for texts, draws in zip(keys, random.multinomial(count * _SAMPLES, weights / weights.sum()) if count > 1 else ()):
        if draws:
            texts = texts.read()
            costs = texts.offsets + _BYTES_PER_ID * np.arange(len(texts) + 1)
            rows = costs.searchsorted(random.integers(0, costs[-1], draws), "right") - 1
            sample += [texts.data[texts.offsets[row] : texts.offsets[row + 1]][:256].tobytes() for row in rows]
    chosen = sorted(set(sorted(sample)[_SAMPLES::_SAMPLES]))
    return Strings(np.cumsum([0, *map(len, chosen)]), np.frombuffer(b"".join(chosen), np.uint8))


def _scatter(splitters: Strings, keys: Strings, store: Store) -> dict[str, Any]:
    from gformat._builder.key_kernels import assign_ranges

    keys = keys.read()
    buckets = np.empty(len(keys), np.uint32)
    assign_ranges(keys.offsets, keys.data.ctypes.data, splitters.offsets, splitters.data.ctypes.data, buckets)
    order = (buckets.astype(np.uint16) if len(splitters) < 1 << 16 else buckets).argsort(kind="stable")
    cuts = np.append(0, np.bincount(buckets, minlength=len(splitters) + 1).cumsum())
    return {"texts": store(keys.take(order)), "order": store(order.astype(np.int32)), "cuts": cuts}


class _Share:
    """One range's share of a scattered batch."""

    __slots__ = ("_number", "_piece")

    def __init__(self, piece: dict[str, Any], number: int) -> None:
        self._piece, self._number = piece, number

    def __getstate__(self) -> tuple[Any, ...]:
        return self._piece["texts"], self._piece["cuts"][self._number : self._number + 2].tolist()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._piece, self._number = {"texts": state[0], "cuts": np.array(state[1])}, 0

    def read(self) -> Strings:
        texts, (start, stop) = self.__getstate__()
        return texts[start:stop]


def _rank_range(kind: str, shares: list[tuple[_Share, bool]], store: Store) -> dict[str, Any]:
    parts = [share.read() for share, _ in shares]
    keys, codes = distinct(Strings.concatenate(parts))
    order = key_order(keys, kind)
    if not all(flag for _, flag in shares):
        defined = np.zeros(len(keys), bool)
        defined[codes[np.repeat([flag for _, flag in shares], list(map(len, parts)))]] = True
        order = order[defined[order]]
    ranks = np.full(len(keys), -1, np.int32)
    ranks[order] = np.arange(len(order))
    return {"ids": store(from_keys(keys.take(order), kind)), "ranks": store(ranks.take(codes))}


def _collect(ranks: list[Any], bases: list[int], item: tuple[Any, Any, Array, Array], store: Store) -> Any:
    codes, order, starts, stops = item
    local = Chain(
        (part[start:stop] for part, start, stop in zip(ranks, starts.tolist(), stops.tolist())), np.int32
    ).read()
    numbers = np.empty(len(local), index_dtype(bases[-1]))
    numbers[np.asarray(order)] = np.where(local < 0, -1, local + np.repeat(bases[:-1], stops - starts))
    return store(numbers.take(np.asarray(codes)))
