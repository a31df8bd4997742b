"""Brings the rows of an open graph into a job, for commands that sort them but build no graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gformat._graph.tables.values import ranges
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records, joined
from gformat._tasks.workspace import Spill, Workspace

ReadRows = Callable[[int, int], dict[str, Array]]  # gives the rows from a start up to a stop, by column

_MAX_WINDOW_BYTES = 1 << 24


def read_records(workspace: Workspace, read: ReadRows, count: int, row_bytes: int) -> Records:
    """`row_bytes` is the memory that `read` takes for a row."""
    step = max(1, min(workspace.task_bytes, _MAX_WINDOW_BYTES) // row_bytes)
    model = {name: Chain([], array.dtype, array.shape[1:]) for name, array in read(0, 0).items()}
    return joined(model, workspace.map("read", partial(_read_window, read), list(ranges(count, step))))


def _read_window(read: ReadRows, rows: tuple[int, int], spill: Spill) -> dict[str, Any]:
    return {name: spill(array) for name, array in read(*rows).items()}
