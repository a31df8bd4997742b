"""Renumbers the nodes so that those used together lie together. The old numbers, or ids, go into the id map.

`degree` puts the nodes with most edges first. `locality` lays out communities one after another, each with its hubs
first. `time` puts the oldest nodes first. `metis` and `partition_by` put each node in a partition, and make the bounds
follow. All node types are ordered in one space of numbers, in which each type follows the one before.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from gformat._builder.ids.batches import Ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes, roles_of
from gformat._builder.records.relations import EdgeList
from gformat._builder.reordering.assignments import METIS_BYTES_PER_EDGE, metis_parts, parts_from_column
from gformat._builder.reordering.communities import find_communities
from gformat._formats.model import DATA
from gformat._runtime.arrays import Array, is_float, starts_of
from gformat._tasks.chain import Chain, index_dtype, num_rows
from gformat._tasks.gathering import gather
from gformat._tasks.ordering import stable_order
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import UsageError

_BYTES_PER_NODE = {None: 56, "degree": 48, "locality": 112, "metis": 160, "time": 72}


def reorder(
    workspace: Workspace,
    nodes: Mapping[str, Nodes],
    relations: Sequence[EdgeList],
    options: BuildOptions,
    num_partitions: int | None,
) -> None:
    counts = [each.count for each in nodes.values()]
    starts = dict(zip(nodes, accumulate(counts, initial=0)))
    total = sum(counts)
    workspace.reserve(_memory_needed(nodes, relations, options.reorder), f"reordering {total} nodes")
    workspace.retain()  # the order is worked out here, outside any task, so a resumed build reads these files again
    src, dst = _endpoints_in_one_space(relations, starts, total)

    keys = []  # the foremost first
    if options.reorder == "time":
        keys = [_time_ranks(nodes)]
    elif options.reorder:
        degrees = np.asarray(workspace.run("count degrees", partial(_count, total), src.like([src, dst])))
        keys = [degrees.max(initial=0) - degrees]
    if options.reorder == "locality" and len(src):
        without_edges = (degrees == 0).astype(np.int32)
        keys = [without_edges, *find_communities(workspace, src, dst, degrees), *keys]

    parts = None
    if options.reorder == "metis":
        assert num_partitions is not None
        weights = degrees + 1 if options.balance == "edges" else np.ones(total, np.int64)
        parts = metis_parts(workspace, src, dst, weights, num_partitions)
    elif options.partition_by is not None:
        parts = parts_from_column(nodes, options.partition_by, num_partitions)
        num_partitions = num_partitions or int(parts.max(initial=0)) + 1
    del src, dst

    for name, each in nodes.items():
        own = slice(starts[name], starts[name] + each.count)
        own_keys = [key[own] for key in keys]
        if parts is not None:
            own_keys.insert(0, parts[own])
            each.bounds = starts_of(np.bincount(parts[own], minlength=num_partitions or 1))
        _renumber(workspace, each, relations, stable_order(*own_keys).astype(index_dtype(each.count)))


def _time_ranks(nodes: Mapping[str, Nodes]) -> Array:
    """Each node's rank by time within its type. Unknown times come last, and a type without times keeps its order."""
    if not any(DATA + "time" in each.data for each in nodes.values()):
        raise UsageError("--reorder time goes by the node data named 'time', but no node type has it")
    ranks = []
    for each in nodes.values():
        column = each.data.get(DATA + "time")
        if column is None:
            ranks.append(np.zeros(each.count, np.int64))
            continue
        if column.row_shape:
            raise UsageError("--reorder time needs one number or date per node, but the node data 'time' has rows")
        times = column.read()
        if times.dtype == np.int64:
            times = times.view("M8[ns]")  # a missing date is the lowest int64, which NumPy then sorts last as NaT
        elif is_float(times.dtype):
            times = times.astype(np.float64)  # NumPy does not sort the NaN of bfloat16
        ranks.append(np.unique(times, return_inverse=True)[1])
    return np.concatenate(ranks)


def _memory_needed(nodes: Mapping[str, Nodes], relations: Sequence[EdgeList], method: str | None) -> int:
    size = 0
    for each in nodes.values():
        size += each.count * _BYTES_PER_NODE[method]
        if each.ids is not None and each.ids.offsets is not None:
            size += 2 * len(each.ids.values)  # the texts, before and after
    if method == "metis":
        size += METIS_BYTES_PER_EDGE * sum(num_rows(edges.records) for edges in relations)
    return size


def _endpoints_in_one_space(
    relations: Sequence[EdgeList], starts: Mapping[str, int], total: int
) -> tuple[Chain, Chain]:
    sources = []
    destinations = []
    for edges in relations:
        src_type, _, dst_type = edges.key
        sources.append(edges.records["src"].astype(np.int64).apply(partial(np.add, starts[src_type])))
        destinations.append(edges.records["dst"].astype(np.int64).apply(partial(np.add, starts[dst_type])))
    return Chain(sources, index_dtype(total)), Chain(destinations, index_dtype(total))


def _count(count: int, endpoints: Chain, spill: Spill) -> Any:
    degrees = np.zeros(count, np.int64)
    for window in endpoints.windows():
        np.add.at(degrees, window, 1)
    return spill(degrees)


def _renumber(workspace: Workspace, nodes: Nodes, relations: Sequence[EdgeList], old: Array) -> None:
    """The node that had the number `old[i]` gets the number i."""
    new = np.empty_like(old)
    new[old] = np.arange(nodes.count, dtype=old.dtype)
    for edges in relations:
        for role in roles_of(edges.key, nodes.name):
            edges.records = edges.records | {role: _looked_up(workspace, new, edges.records[role])}
    nodes.data = {key: gather(workspace, values, Chain([old], old.dtype)) for key, values in nodes.data.items()}
    nodes.retired = np.sort(new[nodes.retired]).astype(np.int64)
    if nodes.order is None:
        nodes.order = Chain([new], np.int64)
    else:
        nodes.order = _looked_up(workspace, new, nodes.order).astype(np.int64)
    if nodes.ids is None:
        nodes.ids = Ids("int64", Chain([old], np.int64))
    else:
        nodes.ids = Ids.join(nodes.ids.kind, [workspace.run("move ids", partial(_move_ids, old), nodes.ids)])


def _looked_up(workspace: Workspace, table: Array, numbers: Chain) -> Chain:
    chunks = numbers.chunks(min(workspace.rows_per_task(16), 1 << 21))
    parts = workspace.map("renumber", lambda chunk, spill: spill(table.take(chunk.read())), chunks, local=True)
    return Chain(parts, table.dtype)


def _move_ids(old: Array, ids: Ids, spill: Spill) -> Any:
    return spill(ids.read(0, len(ids)).take(old))
