"""Rows without ids, for nodes that have ids. They are taken in node order only where no other order is as likely."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_WAYS_IN = "give a table with an id column, or pass --id-column none if the rows are in the file's node order"


def check_updated_order(tables: Sequence[Loaded]) -> None:
    """An update takes an array in node order, as a model's output is. A table may have ids that were not found."""
    for table in _unexplained(tables):
        if table.source.without_ids == "table":
            raise InputError(
                f"{table.source.name} has no id column, but the nodes have ids; name it with --id-column, "
                "or pass --id-column none if the rows are in the file's node order"
            )
        _log.warning(
            "%s has no ids, so its rows go by the file's own numbers; to match by id, give a table with an id column",
            table.source.name,
        )


def check_converted_order(workspace: Workspace, nodes: Nodes, tables: Sequence[Loaded], lent_numbers: bool) -> None:
    """In a fresh conversion row i belongs to the id i, so the same array must not go to other nodes in a later one.

    `lent_numbers` says that the order is that of `--ids-from`, which the inputs know nothing of.
    """
    tables = _unexplained(tables)
    if not tables or nodes.ids is None:
        return
    ids_are_rows, ids_are_numbers = workspace.run("check ids", _compare_with_rows, nodes)
    if ids_are_numbers:
        return
    name = tables[0].source.name
    if ids_are_rows:
        raise InputError(f"{name} has no ids, and row i may belong to the id i or to node i, which differ; {_WAYS_IN}")
    if lent_numbers:
        raise InputError(f"{name} has no ids, and --ids-from numbers the nodes as the old file does; {_WAYS_IN}")
    check_updated_order(tables)


def _unexplained(tables: Sequence[Loaded]) -> list[Loaded]:
    return [table for table in tables if table.source.added and table.source.without_ids != "asked"]


def _compare_with_rows(nodes: Nodes, spill: Spill) -> tuple[bool, bool]:
    """Whether each id could be the number of a row, and whether each is its own node's number."""
    assert nodes.ids is not None
    if nodes.ids.offsets is not None:
        return False, False
    are_numbers = True
    start = 0
    for ids in nodes.ids.values.windows():
        numbers = np.arange(start, start + len(ids))
        start += len(ids)
        is_live = ~np.isin(numbers, nodes.retired)
        if (is_live & ((ids < 0) | (ids >= nodes.count))).any():
            return False, False
        are_numbers &= bool((ids == numbers)[is_live].all())
    return True, are_numbers
