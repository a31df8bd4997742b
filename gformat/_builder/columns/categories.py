"""The texts behind a column of codes. Each is ended by a zero byte, and a deleted one is empty and keeps its code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.ids.batches import IdBatch, Ids, as_batch
from gformat._builder.ids.known_ids import RepeatedIdError, extend_ids
from gformat._builder.ids.ranking import rank_ids
from gformat._runtime.arrays import Array, starts_of
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, filled
from gformat._tasks.gathering import gather
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

NO_CATEGORY = -1


def encode_categories(workspace: Workspace, batches: list[IdBatch], dtype: Any) -> tuple[Chain, Chain]:
    """The code of each text, and the categories, which ascend."""
    texts, ranks = rank_ids(workspace, batches, "text")
    codes = ranks.astype(dtype)
    categories = _terminated(workspace, texts)
    # The empty text is a null, and no category. It sorts first.
    if len(texts) and workspace.run("categories", lambda own, _: own.item(0) == 0, categories):
        return codes.apply(partial(np.add, NO_CATEGORY)), categories[1:]
    return codes, categories


def continue_categories(workspace: Workspace, old: Chain, codes: Chain, new: Chain, what: str) -> tuple[Chain, Chain]:
    """The codes and categories where the `old` categories keep their codes, and the `new` ones follow them."""
    if not len(new):
        return codes, old
    pieces, deleted = workspace.run("categories", _with_deleted_codes, old)
    batches = workspace.run("categories", _as_batches, new)
    try:
        found = extend_ids(workspace, Ids.join("text", pieces), deleted, batches, [])
    except RepeatedIdError:
        raise InputError(f"{what} has one category under two codes in the old file, so it cannot grow") from None
    new_codes = codes.like([filled(codes, 1, NO_CATEGORY), found.numbers])
    return gather(workspace, new_codes, codes.apply(partial(np.add, -NO_CATEGORY))), _terminated(workspace, found.ids)


def blank_unused(workspace: Workspace, categories: Chain, columns: Sequence[Chain]) -> Chain:
    """Takes the text from each category that none of the columns uses."""
    parts = workspace.run("categories", partial(_blank_unused, categories), columns)
    return categories if parts is None else categories.like(parts)


def _terminated(workspace: Workspace, texts: Ids) -> Chain:
    return Chain(workspace.run("categories", partial(_terminate, workspace.task_bytes // 2), texts), np.uint8)


def _terminate(window_bytes: int, texts: Ids, spill: Spill) -> list[Any]:
    return [spill(_with_zero_bytes(window)) for _, window in texts.windows(window_bytes)]


def _with_zero_bytes(texts: Any) -> Array:
    return np.insert(texts.data, texts.offsets[1:], 0)


def _texts(categories: Chain) -> Iterator[Strings]:
    """The categories, some at a time."""
    rest = np.zeros(0, np.uint8)
    for window in categories.windows():
        data = np.concatenate([rest, window])
        zeros = np.flatnonzero(data == 0)
        if not len(zeros):
            rest = data
            continue
        data, rest = np.split(data, [zeros[-1] + 1])
        yield Strings(starts_of(np.diff(zeros, prepend=-1) - 1), data[data != 0])


def _as_batches(categories: Chain, spill: Spill) -> list[IdBatch]:
    return [as_batch(texts, spill, keep_text=True) for texts in _texts(categories)]


def _with_deleted_codes(categories: Chain, spill: Spill) -> tuple[list[Strings], Array]:
    """The categories as pieces for `Ids.join`, and the codes of those that have no text."""
    pieces = []
    is_deleted = [np.zeros(0, bool)]
    for texts in _texts(categories):
        pieces.append(spill(texts))
        is_deleted.append(texts.sizes == 0)
    return pieces, np.flatnonzero(np.concatenate(is_deleted))


def _blank_unused(categories: Chain, columns: Sequence[Chain], spill: Spill) -> list[Any] | None:
    """None where all are used, so that they need not be copied."""
    used = _used(categories, columns)
    return None if used.all() else [spill(part) for part in _blanked(categories, used)]


def without_unused(categories: Chain, columns: Sequence[Chain]) -> Iterator[Array]:
    """The parts of what `blank_unused` gives."""
    return _blanked(categories, _used(categories, columns))


def _used(categories: Chain, columns: Sequence[Chain]) -> Array:
    count = sum(len(window) - np.count_nonzero(window) for window in categories.windows())
    used = np.zeros(count, bool)
    for column in columns:
        for codes in column.windows():
            used[codes[(codes >= 0) & (codes < count)]] = True
    return used


def _blanked(categories: Chain, used: Array) -> Iterator[Array]:
    start = 0
    for texts in _texts(categories):
        stays = used[start : start + len(texts)]
        sizes = texts.sizes
        kept = Strings(starts_of(np.where(stays, sizes, 0)), texts.data[np.repeat(stays, sizes)])
        yield _with_zero_bytes(kept)
        start += len(texts)
