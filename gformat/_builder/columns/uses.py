"""The columns that hold ids of one node type: the endpoints of edges, and the id columns of tables."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from gformat._builder.ids.batches import IdBatch, IntegerIds, show_id
from gformat._builder.ids.known_ids import find_ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import DataOwner
from gformat._container.header import MAX_NODES
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.members import Members
from gformat._tasks.workspace import Spill, Workspace

_log = logging.getLogger("gformat")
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
    for loaded, own_uses in groupby(uses, key=lambda use: use.loaded):
        firsts = [_first_non_number(loaded.ids(role), limit) for _, role in own_uses]
        if any(firsts):
            record, shown = min(filter(None, firsts), key=lambda first: first[0])
            highest = "2^62 - 1" if declared is None else limit - 1
            raise loaded.error(record, f"the id {shown} is not a node number from 0 to {highest}")
    batches = [batch for batch in batches_of(uses) if isinstance(batch, IntegerIds)]  # any others are empty
    count = declared
    if count is None:
        count = max((batch.high for batch in batches), default=-1) + 1
    hand_out(uses, Chain((batch.numbers for batch in batches), index_dtype(count)))
    return count


def _first_non_number(batches: Sequence[IdBatch], limit: int) -> tuple[int, str] | None:
    """The first record whose id is no number below a limit, and that id."""
    start = 0
    for batch in batches:
        if len(batch) and not (isinstance(batch, IntegerIds) and batch.within(limit)):
            ids = batch.read()
            rows = np.flatnonzero(_as_numbers(ids, limit) < 0)
            if len(rows):
                return start + int(rows[0]), show_id(ids, int(rows[0]))
        start += len(batch)
    return None


def _as_numbers(ids: Array | Strings, limit: int) -> Array:
    """With -1 for an id that is no number below the limit."""
    if isinstance(ids, Strings):
        import pyarrow as pa
        import pyarrow.compute as pc

        plain = pa.array(ids.matching(_NODE_NUMBER))
        return _as_numbers(pc.if_else(plain, ids.to_arrow(), "-1").cast(pa.int64()).to_numpy(), limit)
    numbers = ids.astype(np.int64)
    return np.where((numbers >= 0) & (numbers < limit), numbers, -1)


def look_up(workspace: Workspace, owner: DataOwner, uses: Sequence[Use]) -> None:
    """Numbers ids of any kind among nodes or records that are numbered already. An unknown or retired id gets -1."""
    if not uses:
        return
    if owner.ids is not None:
        hand_out(uses, find_ids(workspace, owner.ids, owner.retired, batches_of(uses)))
        return
    task = partial(_known_numbers, owner.count, Members(owner.retired))
    hand_out(uses, Chain(workspace.map("number ids", task, batches_of(uses)), np.int64))


def _known_numbers(count: int, is_retired: Members, batch: IdBatch, spill: Spill) -> Any:
    numbers = _as_numbers(batch.read(), count)
    numbers[is_retired(numbers)] = -1
    return spill(numbers)


def take_numbers(workspace: Workspace, loaded: Loaded, role: str) -> Array:
    """Takes the numbers of a short list out of its source, and into memory."""
    return workspace.run("check ids", lambda numbers, _: numbers.read().astype(np.int64), loaded.numbers.pop(role))


def refuse_unmatched(workspace: Workspace, loaded: Loaded, role: str, unknown: Array, options: BuildOptions) -> None:
    """For a list of what to delete, where a misspelt id would leave its node in the graph."""
    if not unknown.any():
        return
    record = int(unknown.argmax())
    shown = shown_id(workspace, loaded, role, record)
    problem = f"the id {shown} names no node, or one that is deleted already ({unknown.sum()} such ids)"
    if options.unknown_ids != "drop":
        raise loaded.error(record, f"{problem}; correct the list, or pass --unknown-ids drop to skip them")
    _log.info("%s: %s", loaded.source.name, problem)


def shown_id(workspace: Workspace, loaded: Loaded, role: str, record: int) -> str:
    """A record's id, for a message."""
    for batch in loaded.ids(role):
        if record < len(batch):
            break
        record -= len(batch)
    return workspace.run("check ids", lambda own, _: show_id(own.read(), record), batch)
