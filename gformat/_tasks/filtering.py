"""Leaves out some of the rows of records of any size."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gformat._runtime.arrays import Array
from gformat._tasks.chain import Records, chunked, joined, row_bytes
from gformat._tasks.workspace import Spill, Workspace

_CHUNK = 1 << 20  # rows, at most


def keep_rows(workspace: Workspace, records: Records, wanted: Callable[[Records], Array]) -> Records:
    """`wanted` takes some of the records, and gives a mask of those that stay. It must pickle."""
    chunks = chunked(records, min(workspace.rows_per_task(row_bytes(records)), _CHUNK))
    results = workspace.map("filter", partial(_filter_chunk, wanted), list(chunks))
    return joined(records, [result or chunk for result, chunk in zip(results, chunks)])


def _filter_chunk(wanted: Callable[[Records], Array], records: Records, spill: Spill) -> dict[str, Any] | None:
    """None where all rows stay, so that they need not be copied."""
    mask = wanted(records)
    if mask.all():
        return None
    return {name: spill(chain.read()[mask]) for name, chain in records.items()}
