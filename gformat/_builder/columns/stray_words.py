"""A few words among integer ids are nulls, totals or a second header, and would become hubs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gformat._builder.columns.uses import Use, batches_of, shown_id
from gformat._builder.ids.batches import IdBatch, TextIds, common_kind
from gformat._formats.guess.cells import NULL_WORDS
from gformat._tasks.workspace import Spill, Workspace

_MAX_WORDS = 5
_DIGITS = "[-+]?[0-9]+"


def refuse_stray_words(workspace: Workspace, uses: Sequence[Use], advice: str) -> None:
    """Only text has no types to go by. `advice` says what to do if the words are meant."""
    uses = [use for use in uses if use.loaded.source.untyped_ids]
    batches = batches_of(uses)
    if common_kind(batches) != "text":
        return
    position = workspace.run("check ids", _first_stray_word, batches)
    if position is None:
        return
    for loaded, role in uses:
        if position < loaded.count:
            problem = f"the ids are integers, but for a few such as {shown_id(workspace, loaded, role, position)}"
            raise loaded.error(position, f"{problem}; take such lines out, or {advice}")
        position -= loaded.count


def _first_stray_word(batches: list[IdBatch], spill: Spill) -> int | None:
    """Among all the ids in turn. None where words are too many to be mistakes."""
    words: set[str] = set()
    firsts = []
    start = num_words = 0
    for batch in batches:
        if isinstance(batch, TextIds):
            texts = batch.texts.read()
            is_word = ~texts[: 4 * _MAX_WORDS].matching(_DIGITS)
            if is_word.sum() <= _MAX_WORDS:  # most batches of texts show at their start that they are no integers
                is_word = ~texts.matching(_DIGITS)
            words.update(map(texts.text, np.flatnonzero(is_word)[: _MAX_WORDS + 1]))
            if len(words) > _MAX_WORDS:
                return None
            rows = np.flatnonzero(is_word[np.asarray(batch.codes)])
            firsts += (start + rows[:1]).tolist()
            num_words += len(rows)
        start += len(batch)
    are_nulls = all(word.lower() in (*NULL_WORDS, "nan") for word in words)
    return firsts[0] if firsts and num_words * (2 if are_nulls else 5) <= start else None
