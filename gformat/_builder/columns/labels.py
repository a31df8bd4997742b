"""The texts of a column of codes. A file ends each with a zero byte, and an empty one is a deleted label's place."""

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

NO_LABEL = -1


def encode_labels(workspace: Workspace, batches: list[IdBatch], dtype: Any) -> tuple[Chain, Chain]:
    """The code of each text, and the labels, which ascend."""
    texts, ranks = rank_ids(workspace, batches, "text")
    has_empty, labels = workspace.run("labels", partial(_terminate, workspace.task_bytes // 2), texts)
    codes = ranks.astype(dtype)
    if has_empty:  # the empty text sorts first, and is no label
        codes = codes.apply(partial(np.add, NO_LABEL))
    return codes, Chain(labels, np.uint8)


def _terminate(window_bytes: int, texts: Ids, spill: Spill) -> tuple[bool, list[Any]]:
    """Whether one text is empty, and the others, each ended by a zero byte."""
    has_empty = False
    parts = []
    for _, window in texts.windows(window_bytes):
        assert isinstance(window, Strings)
        if window.offsets[1] == 0:
            has_empty = True
            window = window[1:]
        parts.append(spill(_with_zero_bytes(window)))
    return has_empty, parts


def _with_zero_bytes(labels: Strings) -> Array:
    return np.insert(labels.data, labels.offsets[1:], 0)


def _texts(labels: Chain) -> Iterator[Strings]:
    """The labels, some at a time."""
    rest = np.zeros(0, np.uint8)
    for window in labels.windows():
        data = np.concatenate([rest, window])
        zeros = np.flatnonzero(data == 0)
        if not len(zeros):
            rest = data
            continue
        data, rest = np.split(data, [zeros[-1] + 1])
        yield Strings(starts_of(np.diff(zeros, prepend=-1) - 1), data[data != 0])


def continue_labels(
    workspace: Workspace, earlier: Chain, codes: Chain, labels: Chain, what: str
) -> tuple[Chain, Chain]:
    """The codes and labels where the `earlier` labels keep their codes, and new ones follow them."""
    known, blanks = workspace.run("labels", _without_blanks, earlier)
    given = workspace.run("labels", _as_batches, labels)
    if not given:
        return codes, earlier
    try:
        found = extend_ids(workspace, known, blanks, given, [True] * len(given))
    except RepeatedIdError:
        raise InputError(f"{what} has one label under two codes in the old file, so it cannot grow") from None
    added = workspace.map("labels", lambda texts, spill: spill(_with_zero_bytes(texts.read())), found.added, local=True)
    new_codes = codes.like([filled(codes, 1, NO_LABEL), found.numbers])
    codes = gather(workspace, new_codes, codes.apply(partial(np.add, -NO_LABEL)))
    return codes, earlier.like([earlier, *added])


def _as_batches(labels: Chain, spill: Spill) -> list[IdBatch]:
    return [as_batch(texts, spill, keep_text=True) for texts in _texts(labels)]


def _without_blanks(labels: Chain, spill: Spill) -> tuple[list[IdBatch], Array]:
    """The labels that have a text, and the codes of the others."""
    batches = []
    blanks = [np.zeros(0, np.int64)]
    start = 0
    for texts in _texts(labels):
        sizes = np.diff(texts.offsets)
        blanks.append(start + np.flatnonzero(sizes == 0))
        batches.append(as_batch(Strings(starts_of(sizes[sizes > 0]), texts.data), spill, keep_text=True))
        start += len(texts)
    return batches, np.concatenate(blanks)


def blank_unused(workspace: Workspace, labels: Chain, columns: Sequence[Chain]) -> Chain:
    """Takes the text from each label that none of the columns uses. Its code stays, so that the others keep theirs."""
    return labels.like(workspace.run("labels", partial(_blank_unused, labels), columns))


def _blank_unused(labels: Chain, columns: Sequence[Chain], spill: Spill) -> list[Any]:
    count = sum(map(len, _texts(labels)))
    used = np.zeros(count, bool)
    for column in columns:
        for codes in column.windows():
            used[codes[(codes >= 0) & (codes < count)]] = True
    parts = []
    start = 0
    for texts in _texts(labels):
        stays = used[start : start + len(texts)]
        sizes = np.diff(texts.offsets)
        kept = Strings(starts_of(np.where(stays, sizes, 0)), texts.data[np.repeat(stays, sizes)])
        parts.append(spill(_with_zero_bytes(kept)))
        start += len(texts)
    return parts
