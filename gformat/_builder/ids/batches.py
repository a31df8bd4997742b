"""Ids and categories as tasks store them: a batch as it was read, or a whole column of one kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from gformat._builder.ids.keys import INTEGER_KINDS, as_integers, distinct
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Spill

BYTES_PER_ID = 32  # what ranking an id takes, beside its text


@task_result
@dataclass(frozen=True)
class IntegerIds:
    numbers: Any  # an array, or its stand-in on disk
    low: int
    high: int  # -1 where there are none

    def __len__(self) -> int:
        return len(self.numbers)

    def read(self) -> Array:
        return np.asarray(self.numbers)

    def within(self, count: int) -> bool:
        return self.low >= 0 and self.high < count


@task_result
@dataclass(frozen=True)
class TextIds:
    kind: str  # "decimal" for integers beyond 64 bits, or else "text"; data may be "bytes"
    texts: Strings  # the distinct ones
    codes: Any  # each id's index among `texts`

    def __len__(self) -> int:
        return len(self.codes)

    def read(self) -> Strings:
        return self.texts.read().take(np.asarray(self.codes))


IdBatch = IntegerIds | TextIds


def as_batch(ids: Array | Strings, spill: Spill, keep_text: bool = False) -> IdBatch:
    """Texts that are all plain decimals become integers, unless `keep_text` is set."""
    if isinstance(ids, Strings):
        texts, codes = distinct(ids)
        integers = "text" if keep_text else as_integers(texts)
        if isinstance(integers, str):
            return TextIds(integers, spill(texts), spill(codes))
        ids = integers.take(codes)
    if not len(ids):
        return IntegerIds(np.zeros(0, np.int32), 0, -1)
    low = int(ids.min())
    high = int(ids.max())
    dtype = np.uint64 if high >= 2**63 else index_dtype(max(high, -low))
    return IntegerIds(spill(np.ascontiguousarray(ids, dtype)), low, high)


def common_kind(batches: Sequence[IdBatch]) -> str:
    """The narrowest kind that holds all the ids."""
    text_kinds = {batch.kind for batch in batches if isinstance(batch, TextIds)}
    if "text" in text_kinds:
        return "text"
    integers = [batch for batch in batches if isinstance(batch, IntegerIds)]
    negative = any(batch.low < 0 for batch in integers)
    above_int64 = any(batch.high >= 2**63 for batch in integers)
    if "decimal" in text_kinds or (negative and above_int64):
        return "decimal"
    if above_int64:
        return "uint64"
    return "int64"


def show_id(ids: Array | Strings, row: int) -> str:
    """One id, for a message."""
    if isinstance(ids, Strings):
        return repr(ids.text(row))
    return str(ids[row])


@dataclass
class Ids:
    """A column of ids: integers, or the bytes of texts with their offsets."""

    kind: str  # int64, uint64, decimal or text
    values: Chain
    offsets: Chain | None = None

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    @staticmethod
    def join(kind: str, pieces: Sequence[Any]) -> Ids:
        """From arrays or `Strings`, which may lie on disk."""
        if kind in INTEGER_KINDS:
            return Ids(kind, Chain(pieces, kind))
        offsets: list[Any] = [np.zeros(1, np.int64)]
        for piece, start in zip(pieces, accumulate((len(piece.data) for piece in pieces), initial=0)):
            offsets.append(Chain([piece.offsets[1:]], np.int64).apply(partial(np.add, start)))
        return Ids(kind, Chain((piece.data for piece in pieces), np.uint8), Chain(offsets, np.int64))

    def as_piece(self) -> Any:
        """All ids, unread, as `join` takes them."""
        if self.offsets is None:
            return self.values
        return Strings(self.offsets, self.values)  # type: ignore[arg-type]

    def read(self, start: int, stop: int) -> Array | Strings:
        return self.as_piece()[start:stop].read()

    def windows(self, size: int) -> Iterator[tuple[int, Array | Strings]]:
        """All ids, about `size` bytes at a time however their lengths vary, each window with its first row."""
        most = max(1, size // BYTES_PER_ID)
        start = 0
        while start < len(self):
            stop = min(start + most, len(self))
            if self.offsets is not None:
                offsets = self.offsets[start : stop + 1].read()
                stop = min(stop, start + int(offsets.searchsorted(offsets[0] + size, "right")))
            yield start, self.read(start, stop)
            start = stop
