"""Rows of a chain at arbitrary positions, for chains of any size."""

from __future__ import annotations

from functools import partial
from typing import Any

from gformat._tasks.chain import Chain, counter
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace


def gather(workspace: Workspace, values: Chain, positions: Chain) -> Chain:
    """`values[positions]`.

    Where the values outgrow a task, the positions are sorted, served in one pass, and sorted back.
    """
    step = workspace.rows_per_task(values.row_bytes + 8)
    if len(values) <= 2 * step:
        return values.like(workspace.run("gather", partial(_take, step, values), positions))
    wanted = sort_records(workspace, {"position": positions, "turn": counter(len(positions))}, ["position"])
    take = partial(_take_ascending, step, values)
    wanted["values"] = values.like(workspace.run("gather", take, wanted.pop("position")))
    return sort_records(workspace, wanted, ["turn"])["values"]


def _take(step: int, values: Chain, positions: Chain, spill: Spill) -> list[Any]:
    all_values = values.read()
    return [spill(all_values.take(chunk.read(), axis=0)) for chunk in positions.chunks(step)]


def _take_ascending(step: int, values: Chain, positions: Chain, spill: Spill) -> list[Any]:
    """Reads at most `step` values at a time: those from the next wanted position on."""
    parts = []
    for chunk in positions.chunks(step):
        wanted = chunk.read()
        while len(wanted):
            first = int(wanted[0])
            furthest = min(first + step - 1, int(wanted[-1]))
            near = wanted[: wanted.searchsorted(furthest, "right")]
            window = values[first : int(near[-1]) + 1].read()
            parts.append(spill(window.take(near - first, axis=0)))
            wanted = wanted[len(near) :]
    return parts
