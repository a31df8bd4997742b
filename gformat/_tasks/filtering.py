"""Copies the rows of records of any size, or some of them."""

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


def copy_rows(workspace: Workspace, records: Records) -> Records:
    """The same rows, in parts that are quick to read at random."""
    chunks = chunked(records, min(workspace.rows_per_task(row_bytes(records)), _CHUNK))
    return joined(records, workspace.map("read", _copy_chunk, chunks))


def _copy_chunk(records: Records, spill: Spill) -> dict[str, Any]:
    return {name: spill(chain.read()) for name, chain in records.items()}


def _filter_chunk(wanted: Callable[[Records], Array], records: Records, spill: Spill) -> dict[str, Any] | None:
    """None where all rows stay, so that they need not be copied."""
    mask = wanted(records)
    if mask.all():
        return None
    return {name: spill(chain.read()[mask]) for name, chain in records.items()}
