"""Batches of texts, bytes and lists: how they are kept after reading, and how one kind becomes another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.ids.batches import TextIds
from gformat._builder.ids.keys import distinct
from gformat._formats.model import LONGEST_CATEGORY, MOST_CATEGORIES, Lists
from gformat._runtime.arrays import Array
from gformat._store.ragged import Ragged
from gformat._store.strings import MAX_ID_BYTES, Strings
from gformat._tasks.chain import Chain, Lazy, counter
from gformat._tasks.journal import task_result
from gformat._tasks.runs import run_chain
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError


@task_result
@dataclass(frozen=True)
class RaggedBatch:
    """Long texts, long bytes, or lists. Short texts and bytes are kept as `TextIds`, since they may be categories."""

    kind: str
    offsets: Any
    items: Any  # an array or its stand-in, or for a list of texts a batch of those
    length: int | None = None  # of all its lists but the nulls, if they have one; 0 where there are only nulls
    num_nulls: int = 0
    time_unit: str = ""

    def __len__(self) -> int:
        return len(self.offsets) - 1


def keep_values(values: Any, spill: Spill) -> Any:
    """A batch of any column, in the form in which it waits for the others."""
    if not isinstance(values, Ragged):
        return spill(values)
    sizes = values.sizes
    if values.kind == "list":
        lists = values if isinstance(values, Lists) else Lists(values.offsets, values.data)
        longest = int(sizes.max(initial=0))
        are_equal = not longest or np.count_nonzero(sizes == longest) + lists.num_nulls == len(lists)
        items = keep_values(lists.data, spill)
        length = longest if are_equal else None
        return RaggedBatch("list", spill(lists.offsets), items, length, lists.num_nulls, lists.time_unit)
    if sizes.max(initial=0) > LONGEST_CATEGORY or _spells_a_zero_byte(values):
        return RaggedBatch(values.kind, spill(values.offsets), spill(values.data))
    texts, codes = distinct(Strings(values.offsets, values.data))
    return TextIds(values.kind, spill(texts), spill(codes))


def _spells_a_zero_byte(values: Ragged) -> bool:
    """No category has one. Bytes keep theirs only if they are UTF-8, since others are spelled in digits."""
    return not values.data.all() and not _as_texts(Strings(values.offsets, values.data), values.kind).data.all()


def _as_texts(values: Strings, kind: str) -> Strings:
    if kind != "bytes":
        return values
    from gformat._formats.types.binary import binary_as_text

    return Strings.from_arrow(binary_as_text(Ragged(values.offsets, values.data, "bytes").to_arrow()))


def kind_of(batch: Any) -> str:
    """ "text", "bytes", "list", or else "numbers"."""
    return batch.kind if isinstance(batch, (TextIds, RaggedBatch)) else "numbers"


def _texts_of(batch: TextIds | RaggedBatch) -> Strings:
    """Each value at least once."""
    if isinstance(batch, TextIds):
        return batch.texts.read()
    return Strings(batch.offsets, batch.items).read()


def _rows_of(batch: TextIds | RaggedBatch) -> Strings:
    return batch.read() if isinstance(batch, TextIds) else _texts_of(batch)


def are_categories(workspace: Workspace, batches: Sequence[Any]) -> bool:
    """Whether texts or bytes are few and short."""
    if not all(isinstance(batch, TextIds) for batch in batches):
        return False
    if sum(len(batch.texts) for batch in batches) <= MOST_CATEGORIES:
        return True
    return bool(workspace.run("categories", _are_few, batches))


def _are_few(batches: Sequence[TextIds], spill: Spill) -> bool:
    seen = Strings(np.zeros(2, np.int64), np.zeros(0, np.uint8))  # the empty text, which is no category
    for batch in batches:
        seen, _ = distinct(Strings.concatenate([seen, batch.texts[: MOST_CATEGORIES + 2].read()]))
        if len(seen) > MOST_CATEGORIES + 1:
            return False
    return True


def as_categories(workspace: Workspace, batches: list[Any], what: str) -> list[Any]:
    """Texts or bytes as the batches that `encode_categories` takes."""
    if all(isinstance(batch, TextIds) and batch.kind == "text" for batch in batches):
        return batches
    return workspace.map("categories", partial(_as_categories, what), batches)


def _as_categories(what: str, batch: TextIds | RaggedBatch, spill: Spill) -> TextIds:
    texts = _as_texts(_rows_of(batch), batch.kind)
    longest = int(texts.sizes.max(initial=0))
    if longest > MAX_ID_BYTES or not texts.data.all():
        problem = f"{longest} bytes, above the limit of {MAX_ID_BYTES}" if longest > MAX_ID_BYTES else "a zero byte"
        raise InputError(
            f"{what} is stored as categories, but one has {problem}; --column-type NAME=text holds any text"
        )
    texts, codes = distinct(texts)
    return TextIds("text", spill(texts), spill(codes))


def require_text(workspace: Workspace, batches: Sequence[Any], what: str) -> None:
    """Refuses bytes that are no UTF-8."""
    workspace.map("check text", partial(_require_text, what), [batch for batch in batches if batch.kind == "bytes"])


def _require_text(what: str, batch: TextIds | RaggedBatch, spill: Spill) -> None:
    texts = _texts_of(batch)
    row = texts.first_invalid()
    if row is not None:
        raise InputError(f"{what} is no text, since {texts.text(row)[:60]!r} is not valid UTF-8; it can be bytes")


def split_texts(workspace: Workspace, batches: list[Any], are_words: bool, what: str) -> list[Any]:
    """The lists that texts spell. With `are_words`, their items are texts even if all look like numbers."""
    from gformat._formats.types.lists import WORDS

    require_text(workspace, batches, what)
    marks = {mark for found in workspace.map("split lists", _marks, list(batches)) for mark in found}
    return workspace.map("split lists", partial(_split, marks | {WORDS} if are_words else marks, what), batches)


def _marks(batch: TextIds | RaggedBatch, spill: Spill) -> list[str]:
    from gformat._formats.types.lists import marks_in

    return marks_in(_texts_of(batch))


def _split(marks: set[str], what: str, batch: TextIds | RaggedBatch, spill: Spill) -> Any:
    from gformat._formats.types.lists import split_lists

    return keep_values(split_lists(_rows_of(batch), marks, what), spill)


def reshaped(values: Any, shape: tuple[int, ...]) -> Any:
    """For an array or its stand-in."""
    return values.reshape(shape) if isinstance(values, np.ndarray) else replace(values, shape=shape)


def as_lists(batch: Any) -> RaggedBatch:
    """Each row of an array becomes a list, and a single number a list of one."""
    if isinstance(batch, RaggedBatch):
        return batch
    count, length, *item_shape = batch.shape if len(batch.shape) > 1 else (len(batch), 1)
    offsets = counter(count + 1).astype(np.int64).apply(partial(np.multiply, length))
    return RaggedBatch("list", offsets, reshaped(batch, (count * length, *item_shape)), length)


def join_runs(batches: Sequence[TextIds | RaggedBatch]) -> tuple[Chain, list[Any]]:
    """The runs of all rows, and the parts of the values that they refer to."""
    runs = []
    values = []
    first = 0
    for batch in batches:
        if isinstance(batch, TextIds):
            rows = Chain([batch.codes], np.int64)
            offsets = batch.texts.offsets
            values.append(batch.texts.data)
        else:
            rows = counter(len(batch))
            offsets = batch.offsets
            values.append(batch.items)
        runs.append(Lazy(rows, partial(_runs_at, offsets, first)))
        first += len(values[-1])
    return run_chain(runs), values


def _runs_at(offsets: Any, first: int, rows: Array) -> Array:
    lowest = int(rows.min())
    near = np.asarray(offsets[lowest : int(rows.max()) + 2])
    starts = near[rows - lowest]
    return np.stack([starts + first, near[rows - lowest + 1] - starts], axis=1)
