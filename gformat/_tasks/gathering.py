"""Rows of a chain at arbitrary positions, for chains of any size."""

from __future__ import annotations

from functools import partial
from typing import Any

from gformat._tasks.chain import Chain, counter
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace


def gather(workspace: Workspace, values: Chain, positions: Chain) -> Chain:
    """`values[positions]`.

    Where the values outgrow a task, the positions are sorted, served in one pass, and sorted back.
    """
    step = workspace.rows_per_task(values.row_bytes + 8)
    if len(values) <= 2 * step:
        return values.like(workspace.run("gather", partial(_take, step), (values, positions)))
    wanted = sort_records(workspace, {"position": positions, "place": counter(len(positions))}, ["position"])
    wanted["values"] = values.like(
        workspace.run("gather", partial(_take_ascending, step), (values, wanted.pop("position")))
    )
    return sort_records(workspace, wanted, ["place"])["values"]


def _take(step: int, item: tuple[Chain, Chain], store: Store) -> list[Any]:
    values, positions = item[0].read(), item[1]
    return [store(values.take(positions[i : i + step].read(), axis=0)) for i in range(0, len(positions), step)]


def _take_ascending(step: int, item: tuple[Chain, Chain], store: Store) -> list[Any]:
    (values, positions), parts = item, []
    for start in range(0, len(positions), step):
        wanted = positions[start : start + step].read()
        while len(wanted):
            first = int(wanted[0])
            near = wanted[: wanted.searchsorted(min(first + step - 1, int(wanted[-1])), "right")]
            parts.append(store(values[first : int(near[-1]) + 1].read().take(near - first, axis=0)))
            wanted = wanted[len(near) :]
    return parts
