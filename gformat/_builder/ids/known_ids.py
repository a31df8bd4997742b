"""Numbers ids where some, or none, have their numbers already: those keep them, and new ones follow in order.

`known` has the ids of some nodes in node order. Those of the `retired` nodes are fillers, and match nothing.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._builder.ids.batches import IdBatch, Ids, as_batch, common_kind
from gformat._builder.ids.keys import INTEGER_KINDS, as_kind
from gformat._builder.ids.ranking import rank_ids
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, counter, filled, first_repeat
from gformat._tasks.gathering import gather
from gformat._tasks.members import Members
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace

_WINDOW_BYTES = 1 << 24  # at most


class RepeatedIdError(Exception):
    def __init__(self, node: int) -> None:
        self.node = node  # one that has the id of an earlier one


class Extension(NamedTuple):
    ids: Ids  # in node order
    order: Chain | None  # the nodes that are not retired, by ascending id; None where that is all nodes in turn
    numbers: Chain  # of the ids that were given, in turn; -1 for an unknown one


def find_ids(workspace: Workspace, known: Ids, retired: Array, wanted: list[IdBatch]) -> Chain:
    """The node of each wanted id, of any kind, or -1. It empties `wanted`."""
    live = _live_batches(workspace, known, retired)
    return _number(workspace, live, retired, [], wanted, common_kind([*live, *wanted])).numbers


def extend_ids(
    workspace: Workspace, known: Ids, retired: Array, new: list[IdBatch], wanted: list[IdBatch], as_text: bool = False
) -> Extension:
    """An unknown id among `new` becomes a node, and one among `wanted` does not. It empties both lists."""
    live = _live_batches(workspace, known, retired)
    kind = "text" if as_text else common_kind([*live, *new])
    if known.kind == "text" or (known.kind == "decimal" and kind != "text"):
        kind = known.kind
    # A wanted id of a wider kind must not change how the nodes' ids are ordered, so it gets a search of its own.
    apart = []
    if kind != "text" and common_kind([*live, *new, *wanted]) not in (kind, "int64"):
        apart = wanted.copy()
        wanted.clear()
    added, order, numbers = _number(workspace, live, retired, new, wanted, kind)
    ids = Ids.join(kind, [*_pieces_of_kind(workspace, known, kind), added.as_piece()])
    if apart:
        numbers = Chain([numbers, find_ids(workspace, ids, retired, apart)], np.int64)
    return Extension(ids, order, numbers)


def _number(
    workspace: Workspace, live: list[IdBatch], retired: Array, new: list[IdBatch], wanted: list[IdBatch], kind: str
) -> Extension:
    """Ranks all ids together. Its result has only the ids that are added. It empties the three lists."""
    num_live = sum(map(len, live))
    num_defining = len(live) + len(new)
    batches = [*live, *new, *wanted]
    for each in (live, new, wanted):
        each.clear()
    ascending, ranks = rank_ids(workspace, batches, kind, num_defining)
    if not num_live and not len(retired):
        return Extension(ascending, None, ranks)
    live_ranks = ranks[:num_live]
    ranks = ranks[num_live:]
    added = Ids.join(kind, [])
    grows = len(ascending) > num_live
    if not grows and not len(retired) and workspace.run("check ids", _is_identity, live_ranks):
        return Extension(added, None, ranks)

    nodes = counter(num_live).astype(np.int64).apply(partial(_skip_retired, retired - np.arange(len(retired))))
    by_rank = sort_records(workspace, {"rank": live_ranks, "node": nodes}, ["rank"])
    repeated = workspace.run("check ids", _first_repeated_node, by_rank)
    if repeated is not None:
        raise RepeatedIdError(repeated)
    order = by_rank["node"]
    if grows:
        number_new = partial(_number_new_ids, _window_bytes(workspace), num_live + len(retired), by_rank)
        parts, pieces = workspace.run("number ids", number_new, ascending)
        order = Chain(parts, np.int64)
        added = Ids.join(kind, pieces)
        if not len(retired) and workspace.run("check ids", _is_identity, order):
            return Extension(added, None, ranks)
    unknown_first = order.like([filled(order, 1, -1), order])
    return Extension(added, order, gather(workspace, unknown_first, ranks.apply(partial(np.add, 1))))


def _window_bytes(workspace: Workspace) -> int:
    return min(workspace.task_bytes // 2, _WINDOW_BYTES)


def _live_batches(workspace: Workspace, ids: Ids, retired: Array) -> list[IdBatch]:
    return workspace.run("copy ids", partial(_without_retired, _window_bytes(workspace), retired), ids)


def _without_retired(window_bytes: int, retired: Array, ids: Ids, spill: Spill) -> list[IdBatch]:
    is_retired = Members(retired)
    batches = []
    for start, window in ids.windows(window_bytes):
        live = np.flatnonzero(~is_retired(np.arange(start, start + len(window))))
        batches.append(as_batch(window.take(live), spill, keep_text=ids.kind == "text"))
    return batches


def _pieces_of_kind(workspace: Workspace, ids: Ids, kind: str) -> list[Any]:
    if kind in INTEGER_KINDS or ids.kind not in INTEGER_KINDS:
        return [ids.as_piece()]
    chunks = ids.values.chunks(max(1, _window_bytes(workspace) // 32))
    return workspace.map("copy ids", partial(copy_as_kind, kind), chunks)


def copy_as_kind(kind: str, ids: IdBatch | Chain, spill: Spill) -> Any:
    """A task that gives a piece for `Ids.join`."""
    return spill(as_kind(ids.read(), kind))


def _skip_retired(live_before: Array, positions: Array) -> Array:
    """The nodes at some positions among the live ones. `live_before` counts those before each retired."""
    return positions + live_before.searchsorted(positions, "right")


def _is_identity(numbers: Chain, spill: Spill) -> bool:
    start = 0
    for window in numbers.windows():
        if (window != np.arange(start, start + len(window))).any():
            return False
        start += len(window)
    return True


def _first_repeated_node(by_rank: Records, spill: Spill) -> int | None:
    position = first_repeat(by_rank["rank"])
    if position is None:
        return None
    return by_rank["node"].item(position)


def _number_new_ids(
    window_bytes: int, next_node: int, by_rank: Records, ascending: Ids, spill: Spill
) -> tuple[list[Any], list[Array | Strings]]:
    """Gives each rank that no known node has the next number. Returns the node of each rank, and the new ids."""
    orders = []
    added = []
    done = 0
    for start, window in ascending.windows(window_bytes):
        taken = by_rank["rank"][done : done + len(window)].read() - start
        taken = taken[: taken.searchsorted(len(window))]
        order = np.full(len(window), -1, np.int64)
        order[taken] = by_rank["node"][done : done + len(taken)].read()
        done += len(taken)
        new = np.flatnonzero(order < 0)
        order[new] = np.arange(next_node, next_node + len(new))
        next_node += len(new)
        orders.append(spill(order))
        if len(new):
            added.append(spill(window.take(new)))
    return orders, added
