"""Finds the nodes that `--drop-nodes` names. Each is *retired*: its number stays taken."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from gformat._builder.columns.lookup import look_up, take_numbers, warn_of_unknown
from gformat._builder.columns.uses import Use
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes, of_type
from gformat._tasks.workspace import Workspace

_log = logging.getLogger("gformat")


def retire_nodes(workspace: Workspace, nodes: Nodes, lists: Sequence[Loaded]) -> None:
    """An unknown id is no error, since a list may name again what an earlier run deleted."""
    lists = [loaded for loaded in lists if loaded.count]
    if not lists:
        return
    look_up(workspace, nodes, [Use(loaded, "ids") for loaded in lists])
    before = len(nodes.retired)
    for loaded in lists:
        numbers = take_numbers(workspace, loaded, "ids")
        warn_of_unknown(workspace, loaded, "ids", numbers < 0)
        nodes.retired = np.union1d(nodes.retired, numbers[numbers >= 0])
    _log.info("deleted %s nodes%s; their numbers stay taken", f"{len(nodes.retired) - before:,}", of_type(nodes.name))
