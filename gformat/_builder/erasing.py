"""The stage that erases what deleted nodes and edges leave behind, and every category that nothing has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xxhash

from gformat._builder.blob_erasing import erase_attached_rows
from gformat._builder.columns.categories import NO_CATEGORY, blank_unused
from gformat._builder.columns.multihot import used_names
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
    erase_categories(workspace, [(each.meanings, [each.data]) for each in nodes.values()])
    erase_categories(workspace, [(edges.meanings, edges.all_records) for edges in relations])
    if plan.graph.drop_lists():
        erase_attached_rows(workspace, plan.blobs, plan.metadata, nodes)
        for meanings in [*(each.meanings for each in nodes.values()), *(edges.meanings for edges in relations)]:
            meanings |= {name: replace(meaning, lost_rows=True) for name, meaning in meanings.items()}


def erase_categories(workspace: Workspace, owners: Sequence[tuple[dict[str, Meaning], Sequence[Records]]]) -> None:
    """Takes the text from every category that nothing has. Columns that have the same categories go on sharing them."""
    digests: dict[Chain, str] = {}
    sharing: dict[tuple[str, str], list[tuple[dict[str, Meaning], Sequence[Records]]]] = {}
    for meanings, holders in owners:
        for name, meaning in meanings.items():
            if meaning.multihot is not None:
                names = workspace.run(
                    "categories", partial(used_names, meaning.multihot), [each[name] for each in holders]
                )
                meanings[name] = replace(meaning, multihot=tuple(names))
            if meaning.categories is not None:
                if meaning.categories not in digests:
                    digests[meaning.categories] = workspace.run("categories", _digest, meaning.categories)
                sharing.setdefault((name, digests[meaning.categories]), []).append((meanings, holders))
    for (name, _), group in sharing.items():
        columns = [records[name] for _, holders in group for records in holders]
        old = group[0][0][name].categories
        assert old is not None
        categories = blank_unused(workspace, old, columns)
        for meanings, _ in group:
            meanings[name] = replace(meanings[name], categories=categories)


def _digest(categories: Chain, spill: Spill) -> str:
    hasher = xxhash.xxh3_128()
    for window in categories.windows():
        hasher.update(window.data)
    return hasher.hexdigest()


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
    sizes = texts.sizes
    new_sizes = np.where(erased, 1, sizes)
    data = np.full(new_sizes.sum(), _FILLER, np.uint8)
    data[np.repeat(~erased, new_sizes)] = texts.data[np.repeat(~erased, sizes)]
    return Strings(starts_of(new_sizes), data)
