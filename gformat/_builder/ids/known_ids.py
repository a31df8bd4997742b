"""Numbers ids where some have their numbers already: those keep them, and new ones follow in ascending order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.ids.batches import IdBatch, Ids, as_batch, common_kind
from gformat._builder.ids.keys import as_kind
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


@dataclass
class Extension:
    kind: str  # in which the ids were compared
    added: list[Any]  # the new ids, in stored pieces
    order: Chain | None  # the nodes that are not retired, by ascending id; None where that is all nodes in turn
    numbers: Chain  # of the ids that were looked up, in turn; -1 for an unknown one


def extend_ids(
    workspace: Workspace,
    known: Sequence[IdBatch],
    retired: Array,
    others: list[IdBatch],
    defining: Sequence[bool],
    kind: str | None = None,
) -> Extension:
    """`known` has the ids of all nodes that are not `retired`, in node order.

    An unknown id among `others` becomes a node if its batch is `defining`. It empties `others`.
    """
    num_known = sum(map(len, known))
    batches = [*known, *others]
    others.clear()
    kind = kind or common_kind(batches)
    ascending, ranks = rank_ids(workspace, batches, kind, [*[True] * len(known), *defining])
    known_ranks = ranks[:num_known]
    other_ranks = ranks[num_known:]
    del ranks
    grows = len(ascending) > num_known
    if not grows and not len(retired) and workspace.run("check ids", _is_identity, known_ranks):
        return Extension(kind, [], None, other_ranks)

    nodes = counter(num_known).astype(np.int64).apply(partial(_skip_retired, retired - np.arange(len(retired))))
    by_rank = sort_records(workspace, {"rank": known_ranks, "node": nodes}, ["rank"])
    repeated = workspace.run("check ids", _first_repeated_node, by_rank)
    if repeated is not None:
        raise RepeatedIdError(repeated)
    order = by_rank["node"]
    added = []
    if grows:
        number_new = partial(_number_new_ids, _window_bytes(workspace), num_known + len(retired), by_rank)
        parts, added = workspace.run("number ids", number_new, ascending)
        order = Chain(parts, np.int64)
        if not len(retired) and workspace.run("check ids", _is_identity, order):
            return Extension(kind, added, None, other_ranks)
    unknown_first = order.like([filled(order, 1, -1), order])
    return Extension(kind, added, order, gather(workspace, unknown_first, other_ranks.apply(partial(np.add, 1))))


def live_batches(workspace: Workspace, ids: Ids, retired: Array) -> list[IdBatch]:
    """The ids of the nodes that are not retired, as `extend_ids` takes them."""
    return workspace.run("copy ids", partial(_live_batches, _window_bytes(workspace), retired), ids)


def copy_ids(workspace: Workspace, batches: Sequence[IdBatch], kind: str) -> list[Any]:
    """The batches as pieces for `Ids.join`."""
    return workspace.map("copy ids", partial(_copy_batch, kind), list(batches))


def _window_bytes(workspace: Workspace) -> int:
    return min(workspace.task_bytes // 2, _WINDOW_BYTES)


def _copy_batch(kind: str, batch: IdBatch, spill: Spill) -> Any:
    return spill(as_kind(batch.read(), kind))


def _live_batches(window_bytes: int, retired: Array, ids: Ids, spill: Spill) -> list[IdBatch]:
    is_retired = Members(retired)
    batches = []
    for start, window in ids.windows(window_bytes):
        live = np.flatnonzero(~is_retired(np.arange(start, start + len(window))))
        batches.append(as_batch(window.take(live), spill, keep_text=ids.kind == "text"))
    return batches


def _skip_retired(live_before: Array, places: Array) -> Array:
    """The numbers of the nodes at some places among the live ones. `live_before` counts those before each retired."""
    return places + live_before.searchsorted(places, "right")


def _is_identity(numbers: Chain, spill: Spill) -> bool:
    start = 0
    for window in numbers.windows():
        if (window != np.arange(start, start + len(window))).any():
            return False
        start += len(window)
    return True


def _first_repeated_node(by_rank: Records, spill: Spill) -> int | None:
    place = first_repeat(by_rank["rank"])
    if place is None:
        return None
    return by_rank["node"].item(place)


def _number_new_ids(
    window_bytes: int, next_node: int, by_rank: Records, ascending: Ids, spill: Spill
) -> tuple[list[Any], list[Array | Strings]]:
    """Gives each rank that no known node has the next number. Returns the node of each rank, and the new ids."""
    orders = []
    added = []
    done = 0
    for start, window in ascending.windows(window_bytes):
        places = by_rank["rank"][done : done + len(window)].read() - start
        places = places[: places.searchsorted(len(window))]
        order = np.full(len(window), -1, np.int64)
        order[places] = by_rank["node"][done : done + len(places)].read()
        done += len(places)
        new = np.flatnonzero(order < 0)
        order[new] = np.arange(next_node, next_node + len(new))
        next_node += len(new)
        orders.append(spill(order))
        if len(new):
            added.append(spill(window.take(new)))
    return orders, added
