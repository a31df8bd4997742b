"""The columns that hold ids of one node type: the ends of edges, and the id columns of tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._builder.ids.batches import IdBatch, IntegerIds, TextIds, show_id
from gformat._builder.records.loaded import Loaded
from gformat._container.header import MAX_NODES
from gformat._runtime.arrays import Array
from gformat._store.strings import DECIMAL, Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.members import Members
from gformat._tasks.workspace import Spill, Workspace

_NODE_NUMBER = "0|[1-9][0-9]{0,17}"  # a plain decimal that is sure to fit int64


class Use(NamedTuple):
    loaded: Loaded
    role: str


def batches_of(uses: Sequence[Use]) -> list[IdBatch]:
    return [batch for loaded, role in uses for batch in loaded.ids(role)]


def release_ids(uses: Sequence[Use]) -> None:
    """Makes the sources forget these ids, so that their memory goes as soon as they are numbered."""
    for loaded, role in uses:
        loaded.id_batches.pop(role, None)


def hand_out(uses: Sequence[Use], numbers: Chain) -> None:
    """Gives each use its share of the numbers of all their ids."""
    start = 0
    for loaded, role in uses:
        loaded.numbers[role] = numbers[start : start + loaded.count]
        start += loaded.count


def numbers_of(loaded: Loaded, role: str, count: int) -> Chain:
    """Takes the numbers of some ids out of their source. There are `count` nodes."""
    return loaded.numbers.pop(role).astype(index_dtype(count))


def keep_as_numbers(uses: Sequence[Use], declared: int | None) -> int:
    """Takes the ids as node numbers, and returns the node count: the declared one, or else the least that will do."""
    limit = MAX_NODES if declared is None else declared
    highest = "2^62 - 1" if declared is None else limit - 1
    _refuse_first(
        uses,
        lambda batch: not (isinstance(batch, IntegerIds) and batch.within(limit)),
        partial(_no_node_numbers, limit),
        f"is not a node number from 0 to {highest}",
    )
    batches = [batch for batch in batches_of(uses) if isinstance(batch, IntegerIds)]  # any others are empty
    count = declared
    if count is None:
        count = max((batch.high for batch in batches), default=-1) + 1
    hand_out(uses, Chain((batch.numbers for batch in batches), index_dtype(count)))
    return count


def _no_node_numbers(limit: int, ids: Array | Strings) -> Array:
    if isinstance(ids, Strings):
        return ~ids.matching(_NODE_NUMBER)
    return (ids < 0) | (ids.astype(np.uint64) >= np.uint64(limit))


def number_table_ids(tables: Sequence[Use], count: int, workspace: Workspace, retired: Array | None = None) -> None:
    """For tables whose ids are numbers below `count` already. Any other id, or a retired one, gets -1."""
    is_retired = None
    if retired is not None and len(retired):
        is_retired = Members(retired)
    numbers = workspace.map("number ids", partial(_known_numbers, count, is_retired), batches_of(tables))
    hand_out(tables, Chain(numbers, np.int64))


def _known_numbers(count: int, is_retired: Members | None, batch: IdBatch, spill: Spill) -> Any:
    ids = batch.read()
    if isinstance(ids, Strings):
        import pyarrow as pa
        import pyarrow.compute as pc

        plain = pa.array(ids.matching(_NODE_NUMBER))
        ids = pc.if_else(plain, ids.to_arrow(), "-1").cast(pa.int64()).to_numpy()
    numbers = ids.astype(np.int64)
    known = (numbers >= 0) & (numbers < count)
    if is_retired is not None:
        known &= ~is_retired(numbers)
    return spill(np.where(known, numbers, -1))


def refuse_text(tables: Sequence[Use]) -> None:
    """Text in a table would change the order of integer ids, even if its row were dropped."""
    _refuse_first(
        tables,
        lambda batch: isinstance(batch, TextIds) and batch.kind == "text",
        lambda ids: ~ids.matching(DECIMAL),
        "is not an integer, as the ids in the edges are; to make it a node, pass --unknown-ids add",
    )


def shown_id(workspace: Workspace, loaded: Loaded, role: str, record: int) -> str:
    """A record's id, for a message."""
    for batch in loaded.ids(role):
        if record < len(batch):
            break
        record -= len(batch)
    return workspace.run("check ids", lambda own, _: show_id(own.read(), record), batch)


def _refuse_first(
    uses: Sequence[Use], suspect: Callable[[IdBatch], bool], bad: Callable[[Any], Array], why: str
) -> None:
    """Raises for the first record with a bad id, in either of its ends. Only `suspect` batches are read."""
    by_source: dict[Loaded, list[str]] = {}
    for loaded, role in uses:
        by_source.setdefault(loaded, []).append(role)
    for loaded, roles in by_source.items():
        firsts = [_first_bad(loaded.ids(role), suspect, bad) for role in roles]
        found = [first for first in firsts if first]
        if found:
            record, shown = min(found, key=lambda first: first[0])
            raise loaded.error(record, f"the id {shown} {why}")


def _first_bad(
    batches: Sequence[IdBatch], suspect: Callable[[IdBatch], bool], bad: Callable[[Any], Array]
) -> tuple[int, str] | None:
    start = 0
    for batch in batches:
        if len(batch) and suspect(batch):
            ids = batch.read()
            rows = np.flatnonzero(bad(ids))
            if len(rows):
                return start + int(rows[0]), show_id(ids, int(rows[0]))
        start += len(batch)
    return None
