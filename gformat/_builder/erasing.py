"""The stage that erases what deleted nodes and edges leave behind: data, ids and categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.columns.categories import NO_CATEGORY, blank_unused
from gformat._builder.ids.batches import Ids
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import EdgeList
from gformat._formats.model import Meaning
from gformat._runtime.arrays import Array, starts_of
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, counter, filled
from gformat._tasks.filtering import keep_rows
from gformat._tasks.members import Members
from gformat._tasks.splicing import replace_rows
from gformat._tasks.workspace import Spill, Workspace

_FILLER = ord("0")  # the text that stands in an id map for a retired node


def erase_deleted(
    workspace: Workspace, plan: BuildPlan, nodes: Mapping[str, Nodes], relations: Sequence[EdgeList]
) -> None:
    for each in nodes.values():
        erase_retired(workspace, each)
    if plan.graph.drop_lists():
        _erase_categories(workspace, nodes, relations)


def _erase_categories(workspace: Workspace, nodes: Mapping[str, Nodes], relations: Sequence[EdgeList]) -> None:
    """Takes the text from every category that nothing has any more."""
    for each in nodes.values():
        each.meanings = _used_categories(workspace, each.meanings, [each.data])
    for edges in relations:
        edges.meanings = _used_categories(workspace, edges.meanings, edges.all_records)


def _used_categories(workspace: Workspace, meanings: dict[str, Meaning], holders: list[Records]) -> dict[str, Meaning]:
    result = dict(meanings)
    for name, meaning in meanings.items():
        if meaning.categories is not None:
            categories = blank_unused(workspace, meaning.categories, [records[name] for records in holders])
            result[name] = replace(meaning, categories=categories)
    return result


def erase_retired(workspace: Workspace, nodes: Nodes) -> None:
    """Overwrites the data and ids of the retired nodes, as spec.md says."""
    if not len(nodes.retired):
        return
    positions = Chain([nodes.retired], np.int64)
    blanks = {}
    for name, column in nodes.data.items():
        value = 0 if nodes.meanings[name].categories is None else NO_CATEGORY
        blanks[name] = filled(column, len(positions), value)
    nodes.data = replace_rows(workspace, nodes.data, positions, blanks)
    if nodes.ids is None:
        return
    is_retired = Members(nodes.retired)
    pieces = workspace.run("erase ids", partial(_erase_ids, workspace.task_bytes // 4, is_retired), nodes.ids)
    nodes.ids = Ids.join(nodes.ids.kind, pieces)
    order = counter(nodes.count) if nodes.order is None else nodes.order
    live = keep_rows(workspace, {"node": order}, partial(_is_live, is_retired))
    nodes.order = positions.like([live["node"], positions])


def _is_live(is_retired: Members, records: Records) -> Array:
    return ~is_retired(records["node"].read())


def _erase_ids(window_bytes: int, is_retired: Members, ids: Ids, spill: Spill) -> list[Any]:
    pieces = []
    for start, window in ids.windows(window_bytes):
        erased = is_retired(np.arange(start, start + len(window)))
        if isinstance(window, Strings):
            pieces.append(spill(_with_fillers(window, erased)))
        else:
            pieces.append(spill(np.where(erased, window.dtype.type(0), window)))
    return pieces


def _with_fillers(texts: Strings, erased: Array) -> Strings:
    sizes = np.diff(texts.offsets)
    new_sizes = np.where(erased, 1, sizes)
    data = np.full(new_sizes.sum(), _FILLER, np.uint8)
    data[np.repeat(~erased, new_sizes)] = texts.data[np.repeat(~erased, sizes)]
    return Strings(starts_of(new_sizes), data)
