"""Renumbers the nodes so that those used together lie together. It holds a few numbers per node, and streams the edges.

`degree` puts the nodes with most edges first. `locality` finds communities within communities, by Louvain's method, and
lays them out one after another, each with its hubs first.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._builder.edges import EdgeList
from gformat._builder.numbering import Nodes
from gformat._builder.ranking import Ids
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, index_dtype, joined, num_rows, sliced
from gformat._tasks.gathering import gather
from gformat._tasks.ordering import stable_order
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace

_BYTES_PER_NODE = {"degree": 48, "locality": 112}
_WINDOW = 1 << 18  # edges; it is fixed, since a row cut by a window's end is weighed in two parts
_PASSES, _LEVELS = 4, 8


def reorder(workspace: Workspace, nodes: Mapping[str, Nodes], relations: Sequence[EdgeList], method: str) -> None:
    starts = dict(zip(nodes, accumulate((each.count for each in nodes.values()), initial=0)))  # one space for all types
    count = sum(each.count for each in nodes.values())
    texts = sum(
        2 * len(each.ids.values) for each in nodes.values() if each.ids is not None and each.ids.ends is not None
    )
    workspace.reserve(count * _BYTES_PER_NODE[method] + texts, f"reordering {count} nodes")
    ends = [
        Chain(
            (edges.records[role].astype(np.int64).apply(partial(np.add, starts[edges.key[at]])) for edges in relations),
            index_dtype(count),
        )
        for role, at in (("src", 0), ("dst", 2))
    ]
    workspace.retain()  # the order is worked out here, outside any task, so a resumed build reads these files again
    degrees = np.asarray(workspace.run("count degrees", partial(_count, count), ends[0].like(ends)))
    keys = [degrees.max(initial=0) - degrees]
    if method == "locality" and len(ends[0]):
        keys = [*_communities(workspace, ends, degrees), *keys]
    for name, each in nodes.items():
        old = stable_order(*(key[starts[name] :][: each.count] for key in keys)).astype(index_dtype(each.count))
        new = np.empty_like(old)
        new[old] = np.arange(each.count, dtype=old.dtype)
        for edges in relations:
            for role in (role for role, at in (("src", 0), ("dst", 2)) if edges.key[at] == name):
                edges.records = edges.records | {role: _looked_up(workspace, new, edges.records[role])}
        each.data = {key: gather(workspace, values, Chain([old], old.dtype)) for key, values in each.data.items()}
        each.order = (Chain([new], new.dtype) if each.order is None else _looked_up(workspace, new, each.order)).astype(
            np.int64
        )
        moved = workspace.run("move ids", partial(_move_ids, old), each.ids)
        each.ids = Ids.join("int64" if each.ids is None else each.ids.kind, [moved])


def _count(count: int, ends: Chain, store: Store) -> Array:
    degrees = np.zeros(count, np.int64)
    for window in ends.windows():
        np.add.at(degrees, window, 1)
    return store(degrees)


def _looked_up(workspace: Workspace, table: Array, numbers: Chain) -> Chain:
    step = min(workspace.rows_per_task(16), 1 << 21)
    chunks = [numbers[start : start + step] for start in range(0, len(numbers), step)]
    return Chain(
        workspace.map("renumber", lambda chunk, store: store(table.take(chunk.read())), chunks, local=True), table.dtype
    )


def _move_ids(old: Array, ids: Ids | None, store: Store) -> Any:
    if ids is None:
        return store(old.astype(np.int64))
    values: Array | Strings = ids.read(0, len(ids))
    return store(values.take(old))


def _communities(workspace: Workspace, ends: list[Chain], degrees: Array) -> list[Array]:
    """Each node's community at each level, the coarsest first. Nodes without edges come last."""
    records: Records = {"row": ends[0].like(ends), "neighbor": ends[0].like(ends[::-1])}
    volumes, total = degrees, int(degrees.sum())
    levels: list[Any] = []
    current = np.arange(len(degrees), dtype=ends[0].dtype)
    labels = current
    for _ in range(_LEVELS):
        step = min(workspace.rows_per_task(16), 1 << 21)
        chunks = [sliced(records, start, start + step) for start in range(0, num_rows(records), step)]
        records = joined(records, workspace.map("contract", partial(_contract, labels), chunks, local=True))
        records = sort_records(workspace, records, ["row", "neighbor"])
        labels = np.asarray(workspace.run("find communities", partial(_louvain, volumes, total), records))
        if labels.max() + 1 > 0.98 * len(labels) and levels:
            break
        volumes = np.bincount(labels, volumes).astype(np.int64)
        current = labels[current]
        levels.append(current)
    return [(degrees == 0).astype(np.int32), *levels[::-1]]


def _contract(labels: Array, records: Records, store: Store) -> dict[str, Any]:
    """The edges between communities."""
    rows, neighbors = (labels.take(records[name].read()) for name in ("row", "neighbor"))
    between = rows != neighbors
    return {"row": store(rows[between]), "neighbor": store(neighbors[between])}


def _louvain(volumes: Array, total: int, records: Records, store: Store) -> Array:
    """Communities numbered from 0."""
    from gformat._builder.order_kernels import move_nodes

    state = np.stack([np.arange(len(volumes)), volumes, np.zeros_like(volumes)], axis=1)
    touched = np.empty(_WINDOW + 1, np.int64)
    for _ in range(_PASSES):
        moved = 0
        for start in range(0, num_rows(records), _WINDOW):
            rows, neighbors = (
                records[name][start : start + _WINDOW].read().astype(np.int64) for name in ("row", "neighbor")
            )
            moved += move_nodes(rows, neighbors, volumes, total, state, touched)
        if moved <= len(volumes) // 100:
            break
    used = np.zeros(len(volumes), bool)
    used[state[:, 0]] = True
    return store((used.cumsum() - 1).astype(records["row"].dtype)[state[:, 0]])
