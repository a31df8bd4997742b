"""Puts the relations of an earlier file together with the new records.

Old records keep their edge ids, and new ones follow. A mirror's id is its record's plus the number of all records, so
it moves up by the number of new ones.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.columns.grown_columns import grow_column, keep_codes
from gformat._builder.columns.tables import FILLING, fill_rows
from gformat._builder.columns.values import cast_features
from gformat._builder.edges.finishing import (
    add_relation,
    filter_and_mirror,
    finish_edges,
    merge_edges,
    reverse_of,
    without_loops,
)
from gformat._builder.edges.merging import count_unweighted
from gformat._builder.options import BuildOptions
from gformat._builder.records.relations import EdgeList
from gformat._formats.model import (
    DATA,
    EarlierGraph,
    EarlierRelation,
    Meaning,
    RelationKey,
    forward_keys,
    is_bipartite,
    reverse_key,
)
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Records, chunked, counter, index_dtype, joined, num_rows, row_bytes, without_rows
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_TOPOLOGY = ("src", "dst", "ids")
_CHUNK = 1 << 20  # records, at most


def renumbered_edges(
    workspace: Workspace, earlier: EarlierGraph, collected: Iterable[EdgeList], options: BuildOptions
) -> list[EdgeList]:
    """For full inputs. The earlier file's relations keep their places, even if they are empty now."""
    given = list(collected)
    for edges in given:
        if edges.key in earlier.relations:
            keep_codes(workspace, edges.records, edges.meanings, earlier.relations[edges.key].meanings)
    finished = {edges.key: edges for edges in finish_edges(workspace, given, options)}
    emptied = {key: _no_edges(key, old) for key, old in earlier.relations.items()}
    return list((emptied | finished).values())


def grown_edges(
    workspace: Workspace, earlier: EarlierGraph, collected: Iterable[EdgeList], options: BuildOptions
) -> list[EdgeList]:
    """The earlier file's relations with their new records, and then the new relations."""
    given: dict[RelationKey, EdgeList] = {}
    for edges in collected:
        add_relation(given, edges)
    one_way = _one_way_keys(earlier)
    all_undirected = bool(earlier.relations) and not one_way
    for key in forward_keys(earlier.relations | given):
        if key in earlier.relations:
            needs_reverse = key not in one_way
        else:
            needs_reverse = all_undirected or options.undirected
        if needs_reverse and is_bipartite(key) and key in given:
            given.setdefault(reverse_key(key), reverse_of(given[key]))

    relations: dict[RelationKey, EdgeList] = {}
    for key, old in earlier.relations.items():
        new = given.pop(key, None) or _no_edges(key, old)
        becomes_undirected = options.undirected and key in one_way
        add_relation(relations, _grow(workspace, old, new, becomes_undirected, options))
        if becomes_undirected and is_bipartite(key):
            add_relation(relations, reverse_of(relations[key]))
    for key, edges in given.items():
        _log.info("%s has no relation %s, so that is added", earlier.name, key)
        cast_features(edges.records, options.feature_dtype)
        filter_and_mirror(workspace, edges, all_undirected or options.undirected, options.drop_self_loops)
        merge_edges(workspace, edges, options.merge)
        add_relation(relations, edges)
    return list(relations.values())


def _one_way_keys(earlier: EarlierGraph) -> set[RelationKey]:
    """The relations that are neither mirrored nor have a reverse relation."""
    one_way = set()
    for key in forward_keys(earlier.relations):
        has_reverse = is_bipartite(key) and reverse_key(key) in earlier.relations
        if not (has_reverse or earlier.relations[key].mirrored):
            one_way.add(key)
    return one_way


def _no_edges(key: RelationKey, old: EarlierRelation) -> EdgeList:
    records = without_rows(next(iter(old.layouts.values()))) | {"ids": counter(0)}
    return EdgeList(key, records, 0, dict(old.meanings))


def _grow(
    workspace: Workspace, old: EarlierRelation, new: EdgeList, becomes_undirected: bool, options: BuildOptions
) -> EdgeList:
    layouts = {name: dict(records) for name, records in old.layouts.items()}
    old_count = old.num_records
    stays_sorted = not becomes_undirected and _stays_sorted(old, options)
    if stays_sorted:
        layouts = {name: layouts[name] for name in options.layouts}
    else:
        name, records = next(iter(layouts.items()))
        if "ids" not in records:
            old_count = num_rows(records)
            records["ids"] = counter(old_count)
        layouts = {name: records}
    _match_columns(workspace, list(layouts.values()), old.meanings, new, options)
    _follow_ids(list(layouts.values()), old_count, old.mirrored, new)
    filter_and_mirror(workspace, new, old.mirrored or becomes_undirected, options.drop_self_loops)
    new.mirrored |= old.mirrored
    if stays_sorted:
        new.earlier = layouts
        if options.drop_self_loops and not is_bipartite(new.key):
            new.earlier = {name: without_loops(workspace, records) for name, records in layouts.items()}
        return new

    (records,) = layouts.values()
    before = replace(new, records=_copied(workspace, records), mirrored=old.mirrored)
    filter_and_mirror(workspace, before, becomes_undirected, options.drop_self_loops)
    new.records = joined(new.records, [before.records, new.records])
    new.in_id_order = False
    merge_edges(workspace, new, options.merge)
    return new


def _stays_sorted(old: EarlierRelation, options: BuildOptions) -> bool:
    """Whether the old layouts are just what the new ones need, so that only the new records have to be sorted."""
    if options.merge:
        return False
    for name in options.layouts:
        if old.row_orders.get(name) != (options.row_order or "neighbor"):
            return False
        if options.edge_ids is not False and "ids" not in old.layouts[name]:
            return False
    return True


def _match_columns(
    workspace: Workspace, layouts: list[Records], old_meanings: dict[str, Meaning], new: EdgeList, options: BuildOptions
) -> None:
    """Gives the old layouts and the new records the same columns, in the old order."""
    old, *_ = layouts
    if num_rows(new.records):
        keep_codes(workspace, new.records, new.meanings, old_meanings)
    else:
        new.records = without_rows(old) | {"ids": counter(0)}
        new.meanings = dict(old_meanings)
    if options.merge == "sum":
        for records in (*layouts, new.records):
            count_unweighted(records)
    meanings = _fill_lacking_columns(layouts, old_meanings, new, options)

    columns = {name: new.records[name] for name in _TOPOLOGY}
    for end in ("src", "dst"):  # there may be too many nodes for the old dtype now
        dtype = np.result_type(columns[end].dtype, old[end].dtype)
        for records in (*layouts, columns):
            records[end] = records[end].astype(dtype)
    for name, old_meaning in meanings.items():
        chains = [records[name] for records in layouts]
        grown = grow_column(name, chains, old_meaning, new.records[name], new.meanings[name], options.feature_dtype)
        for records, chain in zip(layouts, grown.old):
            records[name] = chain
        columns[name] = grown.new
        new.meanings[name] = grown.meaning
    new.records = columns
    for records in (*layouts, columns):
        cast_features(records, options.feature_dtype)


def _fill_lacking_columns(
    layouts: list[Records], old_meanings: dict[str, Meaning], new: EdgeList, options: BuildOptions
) -> dict[str, Meaning]:
    """Adds to each side what only the other has. Returns the old side's meaning of the weights and of all data."""
    old, *_ = layouts
    names = [name for name in old | new.records if name not in _TOPOLOGY]
    meanings = {}
    for name in names:
        meanings[name] = old_meanings.get(name, Meaning())
        new.meanings.setdefault(name, meanings[name])
        if name not in new.records:
            _require_filling(new.key, name, "new", options)
            new.records[name] = fill_rows(old[name], num_rows(new.records))
        if name not in old:
            if num_rows(old):
                _require_filling(new.key, name, "old", options)
            for records in layouts:
                records[name] = fill_rows(new.records[name], num_rows(records))
            meanings[name] = new.meanings[name]
    return meanings


def _require_filling(key: RelationKey, name: str, side: str, options: BuildOptions) -> None:
    problem = f"the {side} edges of {key} have no {name.removeprefix(DATA)!r}, but the others do"
    if not name.startswith(DATA):
        raise InputError(f"{problem}; --weight names the column of weights, and `--weight none` leaves them all out")
    if options.missing_ids != "fill":
        raise InputError(
            f"{problem}; read both with the same --time, --keep-columns and --edge-data, "
            f"or pass --missing-ids fill to give them {FILLING}"
        )
    _log.warning("%s; they get %s", problem, FILLING)


def _follow_ids(layouts: list[Records], old_count: int, old_mirrored: bool, new: EdgeList) -> None:
    """Numbers the new records after the old, and moves the ids of all mirrors up to follow both."""
    added = new.num_records
    new.num_records += old_count
    dtype = index_dtype(2 * new.num_records)
    new_ids = new.records["ids"].astype(dtype).apply(partial(_moved_up, added, old_count))
    new.records["ids"] = new_ids.apply(partial(np.add, old_count))
    for records in layouts:
        if "ids" in records:
            records["ids"] = records["ids"].astype(dtype)
            if old_mirrored and added:
                records["ids"] = records["ids"].apply(partial(_moved_up, old_count, added))


def _moved_up(first_mirror: int, distance: int, ids: Array) -> Array:
    return np.where(ids < first_mirror, ids, ids + distance)


def _copied(workspace: Workspace, records: Records) -> Records:
    """A sort reads its keys twice, and some at random, which a file's rows are too slow for."""
    chunks = chunked(records, min(workspace.rows_per_task(row_bytes(records)), _CHUNK))
    return joined(records, workspace.map("read", _copy_chunk, chunks))


def _copy_chunk(records: Records, spill: Spill) -> dict[str, Any]:
    return {name: spill(chain.read()) for name, chain in records.items()}
