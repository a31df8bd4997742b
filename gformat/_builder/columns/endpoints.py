"""Joins a table of edge data to its edges by their endpoints."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from gformat._builder.columns.uses import Use, look_up
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes
from gformat._tasks.chain import Records, chunked, counter, num_rows, read_all
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_COMPARED_ROWS = 1 << 16


def match_endpoints(workspace: Workspace, edges: Records, table: Loaded, nodes: Sequence[Nodes]) -> None:
    """Gives each row the id of the edge with its endpoints. Parallel edges take their rows in turn."""
    if table.count != num_rows(edges):
        raise InputError(f"{table.source.name} has {table.count} rows, but there are {num_rows(edges)} edge records")
    rows = {"row": counter(table.count)}
    by_pair = {"ids": edges["ids"]}
    for role, own in zip(("src", "dst"), nodes):
        look_up(workspace, own, [Use(table, role)])
        for side, numbers in ((rows, table.numbers.pop(role)), (by_pair, edges[role])):
            side[role] = numbers.astype(np.int64).apply(partial(np.add, 1))  # an unknown id is -1
    rows = sort_records(workspace, rows, ["src", "dst"])
    by_pair = sort_records(workspace, by_pair, ["src", "dst", "ids"])
    row = workspace.run("check ids", _unmatched_row, [rows, by_pair])
    if row is not None:
        raise table.error(row, "there is no edge with these endpoints, or there are fewer such edges than rows")
    table.numbers["ids"] = sort_records(workspace, {"row": rows["row"], "ids": by_pair["ids"]}, ["row"])["ids"]


def _unmatched_row(sides: list[Records], spill: Spill) -> int | None:
    """The first row that differs has no edge if it sorts before the edge beside it. Else the last that sorts after."""
    unmatched = None
    for chunks in zip(*(chunked(side, _COMPARED_ROWS) for side in sides)):
        rows, edges = map(read_all, chunks)
        order = np.where(rows["src"] == edges["src"], rows["dst"] - edges["dst"], rows["src"] - edges["src"])
        if unmatched is None and order.any() and order[order != 0][0] < 0:
            return int(rows["row"][order != 0][0])
        if (order > 0).any():
            unmatched = int(rows["row"][order > 0][-1])
    return unmatched
