"""Puts the records of the base's relation, which may have none, together with the new ones.

Old records keep their edge ids, and new ones follow. A mirror's id is its record's plus the number of all records, so
it moves up by the number of new ones.
"""

from __future__ import annotations

import logging
from functools import partial

import numpy as np

from gformat._builder.columns.matching import FILLING, fill_rows, match_column
from gformat._builder.columns.values import cast_features
from gformat._builder.edges.merging import count_unweighted, merge_parallel
from gformat._builder.edges.mirroring import filter_and_mirror
from gformat._builder.edges.repeats import refuse_earlier_run
from gformat._builder.options import BuildOptions
from gformat._builder.records.relations import EdgeList
from gformat._formats.model import DATA, Meaning, RelationKey
from gformat._runtime.arrays import Array
from gformat._tasks.chain import index_dtype, joined, num_rows
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_TOPOLOGY = ("src", "dst", "ids")


def grow_relation(workspace: Workspace, old: EdgeList, new: EdgeList, undirected: bool, options: BuildOptions) -> None:
    """Makes `new` the whole relation, ready to be sorted. Its codes must have passed `keep_codes`."""
    _match_columns(old, new, options)
    refuse_earlier_run(workspace, old, new, bool(options.merge))
    cast_features(workspace, [new.records, old.records, *old.presorted.values()], options.feature_dtype)
    _follow_ids(old, new)
    for edges in (new, old):
        filter_and_mirror(workspace, edges, undirected, options.drop_self_loops)
    if old.num_edges and old.reverse != new.reverse:
        new.reverse = None
    new.presorted = old.presorted
    if num_rows(old.records):
        new.records = joined(new.records, [old.records, new.records])
        new.in_id_order = False
    if options.merge:
        merge_parallel(workspace, new, options.merge)


def _match_columns(old: EdgeList, new: EdgeList, options: BuildOptions) -> None:
    """Gives both sides the same columns, in the old order."""
    old_copies = [old.records, *old.presorted.values()]
    both_sides = [*old_copies, new.records]
    if options.merge == "sum":
        for records in both_sides:
            count_unweighted(records)
    for name in ("src", "dst"):  # there may be too many nodes for the old dtype now
        dtype = np.result_type(old.records[name].dtype, new.records[name].dtype)
        for records in both_sides:
            records[name] = records[name].astype(dtype)
    names = list(old.records | new.records)
    for name in names:
        if name in _TOPOLOGY:
            continue
        old_meaning = old.meanings.get(name) or new.meanings.get(name) or Meaning()
        meaning = new.meanings.get(name, old_meaning)
        if name not in new.records:
            _require_filling(new.key, name, "new", options)
            new.records[name] = fill_rows(old.records[name], meaning, num_rows(new.records))
        if name not in old.records:
            if old.num_edges:
                _require_filling(new.key, name, "old", options)
            for records in old_copies:
                records[name] = fill_rows(new.records[name], meaning, num_rows(records))
        new.meanings[name] = match_column(name, old_copies, old_meaning, new.records, meaning, options.feature_dtype)
    new.records = {name: new.records[name] for name in names}


def _require_filling(key: RelationKey, name: str, side: str, options: BuildOptions) -> None:
    problem = f"the {side} edges of {key} have no {name.removeprefix(DATA)!r}, but the others do"
    if not name.startswith(DATA):
        raise InputError(f"{problem}; --weight names the column of weights, and `--weight none` leaves them all out")
    if options.missing_ids != "fill":
        raise InputError(
            f"{problem}; see --time, --columns and --edge-data, or pass --missing-ids fill to give them {FILLING}"
        )
    _log.warning("%s; they get %s", problem, FILLING)


def _follow_ids(old: EdgeList, new: EdgeList) -> None:
    """Numbers the new records after the old, and moves the ids of all mirrors up to follow both."""
    old_count = old.num_records
    added = new.num_records
    old.num_records = new.num_records = old_count + added
    if not old_count:
        return
    dtype = index_dtype(2 * new.num_records)
    new_ids = new.records["ids"].astype(dtype).apply(partial(_moved_up, added, old_count))
    new.records["ids"] = new_ids.apply(partial(np.add, old_count))
    for records in (old.records, *old.presorted.values()):
        if "ids" in records:
            records["ids"] = records["ids"].astype(dtype)
            if old.mirrored and added:
                records["ids"] = records["ids"].apply(partial(_moved_up, old_count, added))


def _moved_up(first_mirror: int, distance: int, ids: Array) -> Array:
    return np.where(ids < first_mirror, ids, ids + distance)
