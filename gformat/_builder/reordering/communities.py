"""Communities within communities, by Louvain's method. It holds a few numbers per node, and streams the edges."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records, chunked, joined, without_rows
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace

_WINDOW = 1 << 18  # edges; it is fixed, since a row cut by a window's end is weighed in two parts
_PASSES = 4
_LEVELS = 8
_SETTLED = 0.98  # a level that keeps this share of its communities apart is not worth having


def find_communities(workspace: Workspace, src: Chain, dst: Chain, degrees: Array) -> list[Array]:
    """Each node's community at each level, the coarsest first."""
    records = {"row": src.like([src, dst]), "neighbor": src.like([dst, src])}
    total = int(degrees.sum())
    volumes = degrees
    communities = np.arange(len(degrees), dtype=src.dtype)  # of the nodes, at the latest level
    merged = communities  # the next level's community for each of the latest
    levels: list[Array] = []
    for _ in range(_LEVELS):
        chunks = chunked(records, min(workspace.rows_per_task(16), 1 << 21))
        records = without_rows(records)
        records = joined(records, workspace.map("contract", partial(_contract, merged), chunks, local=True))
        records = sort_records(workspace, records, ["row", "neighbor"])
        merged = np.asarray(workspace.run("find communities", partial(_louvain, volumes, total), records))
        if levels and merged.max() + 1 > _SETTLED * len(merged):
            break
        volumes = np.bincount(merged, volumes).astype(np.int64)
        communities = merged[communities]
        levels.append(communities)
    return levels[::-1]


def _contract(communities: Array, records: Records, spill: Spill) -> dict[str, Any]:
    """The edges between communities."""
    rows = communities.take(records["row"].read())
    neighbors = communities.take(records["neighbor"].read())
    between = rows != neighbors
    return {"row": spill(rows[between]), "neighbor": spill(neighbors[between])}


def _louvain(volumes: Array, total: int, records: Records, spill: Spill) -> Any:
    """Communities numbered from 0."""
    from gformat._builder.reordering.order_kernels import COMMUNITY, VOLUME, move_nodes

    state = np.zeros((len(volumes), 3), np.int64)
    state[:, COMMUNITY] = np.arange(len(volumes))
    state[:, VOLUME] = volumes
    touched = np.empty(_WINDOW + 1, np.int64)
    for _ in range(_PASSES):
        moved = 0
        for window in chunked(records, _WINDOW):
            rows = window["row"].read().astype(np.int64)
            neighbors = window["neighbor"].read().astype(np.int64)
            moved += move_nodes(rows, neighbors, volumes, total, state, touched)
        if moved <= len(volumes) // 100:
            break
    used = np.zeros(len(volumes), bool)
    used[state[:, COMMUNITY]] = True
    numbers = (used.cumsum() - 1).astype(records["row"].dtype)
    return spill(numbers[state[:, COMMUNITY]])
