"""Finds ids among nodes that are numbered already, for lists that may name unknown ones too."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from gformat._builder.columns.uses import Use, batches_of, hand_out, number_table_ids, shown_id
from gformat._builder.ids.known_ids import extend_ids, live_batches
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain
from gformat._tasks.workspace import Spill, Workspace

_log = logging.getLogger("gformat")


def look_up(workspace: Workspace, nodes: Nodes, uses: Sequence[Use]) -> None:
    """Numbers some more ids, of any kind, among nodes that are numbered already."""
    if nodes.ids is None:
        number_table_ids(uses, nodes.count, workspace, nodes.retired)
        return
    known = live_batches(workspace, nodes.ids, nodes.retired)
    others = batches_of(uses)
    hand_out(uses, extend_ids(workspace, known, nodes.retired, others, [False] * len(others)).numbers)


def take_numbers(workspace: Workspace, loaded: Loaded, role: str) -> Array:
    return workspace.run("check ids", _read, loaded.numbers.pop(role))


def _read(numbers: Chain, spill: Spill) -> Array:
    return numbers.read().astype(np.int64)


def warn_of_unknown(workspace: Workspace, loaded: Loaded, role: str, unknown: Array) -> None:
    if unknown.any():
        shown = shown_id(workspace, loaded, role, int(unknown.argmax()))
        _log.warning("%s: %d ids name no node or a deleted one, such as %s", loaded.source.name, unknown.sum(), shown)
