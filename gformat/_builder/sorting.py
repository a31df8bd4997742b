"""Sorts each relation's records into its layouts. The partitions have no say: they only cut the result up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from gformat._builder.columns.values import TIME
from gformat._builder.footprint import reserve_for_header
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan, Partitioning
from gformat._builder.records.relations import EdgeList, SortedLayout, SortedRelation
from gformat._formats.model import ENDPOINTS
from gformat._runtime.arrays import Array, is_float
from gformat._tasks.chain import Chain, Records
from gformat._tasks.sorted_runs import merge_sorted
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, UsageError

_SIGN = np.uint64(1 << 63)


def sort_relations(
    workspace: Workspace, plan: BuildPlan, nodes: Mapping[str, Nodes], relations: Sequence[EdgeList]
) -> list[SortedRelation]:
    options = plan.options
    reserve_for_header(workspace, nodes.values(), relations, _count_partitions(nodes, plan.partitioning), options)
    last = options.layouts[-1]
    result = []
    for edges in relations:
        layouts = {name: _sort_layout(workspace, edges, name, options, name == last) for name in options.layouts}
        result.append(SortedRelation(edges, layouts))
    return result


def _count_partitions(nodes: Mapping[str, Nodes], partitioning: Partitioning) -> int:
    first = next(iter(nodes.values()))
    if first.bounds is not None:
        return len(first.bounds) - 1
    return partitioning.count or 1


def _sort_layout(workspace: Workspace, edges: EdgeList, layout: str, options: BuildOptions, last: bool) -> SortedLayout:
    """With `last`, the records are not needed again, and are freed on the way."""
    row, neighbor = ENDPOINTS[layout]
    records = dict(edges.records)
    if last:
        edges.records.clear()
    keys = [row, neighbor]
    if options.row_order == "time":
        records["time"] = _time_keys_of(edges, records)
        keys = [row, "time"]
    ties_matter = options.edge_ids is not False or bool(records.keys() - {"src", "dst", "ids"})
    if ties_matter and not edges.in_id_order:
        keys.append("ids")
    elif options.edge_ids is False:
        del records["ids"]
    if layout in edges.presorted:
        columns = _merge_into_presorted(workspace, edges, edges.presorted.pop(layout), records, keys, options)
    else:
        columns = sort_records(workspace, records, keys, runs=True)
    columns.pop("time", None)
    if options.edge_ids is False:
        columns.pop("ids", None)
    rows, ends = _each_row_once(columns.pop(row), columns.pop("ends"))
    indices = columns.pop(neighbor)
    return SortedLayout(rows, ends, {"indices": indices, **columns})


def _each_row_once(rows: Chain, ends: Chain) -> tuple[Chain, Chain]:
    """A hub whose edges span buckets is listed at the end of one part and at the start of the next. The last stays."""
    if len(rows.parts) < 2:
        return rows, ends
    cuts = np.array(rows.starts[1:-1])
    stops = [-1 if repeats else None for repeats in rows.take(cuts - 1) == rows.take(cuts)] + [None]
    rows = rows.like(part[:stop] for part, stop in zip(rows.parts, stops))
    return rows, ends.like(part[:stop] for part, stop in zip(ends.parts, stops))


def _merge_into_presorted(
    workspace: Workspace, edges: EdgeList, old: Records, new: Records, keys: list[str], options: BuildOptions
) -> Records:
    new = sort_records(workspace, new, keys)
    keys = keys[:2]
    if options.edge_ids is False:
        new.pop("ids", None)
    elif edges.mirrored:  # only then can a new edge have a lower id than an old one
        keys.append("ids")
    if "time" in keys:
        old["time"] = _time_keys_of(edges, old)
    return merge_sorted(workspace, {name: old[name].astype(chain.dtype) for name, chain in new.items()}, new, keys)


def _time_keys_of(edges: EdgeList, records: Records) -> Chain:
    if TIME not in records or records[TIME].row_shape:
        _, name, _ = edges.key
        raise UsageError(f"ordering rows by time needs one time per edge, which {name!r} lacks; see --time")
    return records[TIME].apply(time_keys, np.uint64)


def time_keys(times: Array) -> Array:
    """uint64 in the order of the times."""
    if times.dtype.kind == "i":
        return times.astype(np.uint64) ^ _SIGN
    if not is_float(times.dtype):
        return times.astype(np.uint64)
    values = times.astype(np.float64) + 0.0  # turns -0.0 into 0.0
    if np.isnan(values).any():
        raise InputError("rows cannot be ordered by time, since a time is NaN")
    bits = values.view(np.uint64)
    return np.where(values < 0, ~bits, bits | _SIGN)
