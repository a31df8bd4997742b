"""The graph that a build starts from: a file that grows, one that lends its numbers, or nothing.

It is put in the same records as the graph that is being built, so later stages never ask which of these it is. Only its
ids are read here. Its columns are chains that read the file when their turn comes, so that what does not change goes
straight from the old file to the new one.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.ids.batches import Ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import Base, EdgeList
from gformat._formats.gf import tables_by_name
from gformat._formats.model import RelationKey, is_bipartite, reverse_key
from gformat._formats.options import ReadOptions
from gformat._formats.stored import (
    id_reading_bytes,
    stored_edges,
    stored_ids,
    stored_meanings,
    stored_node_data,
)
from gformat._store.ids import IdStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._tasks.chain import counter, without_rows
from gformat._tasks.filtering import copy_rows
from gformat._tasks.workspace import Spill, Workspace

_ID_WINDOW_BYTES = 1 << 24  # at most


def read_base(workspace: Workspace, plan: BuildPlan, reading: ReadOptions) -> Base:
    store = plan.graph.base
    base = Base(grows=plan.graph.grows)
    if store is None:
        return base
    if "weight" in reading.inherited or plan.options.merge == "sum":  # any weights are not from a column
        reading = replace(reading, weight=None)
    for name, node_type in tables_by_name(store).items():
        base.nodes[name] = stored_nodes(node_type, with_data=base.grows)
        if not plan.graph.starts:  # a collection's input lists the old ids with the new
            base.nodes[name].ids = read_ids(workspace, node_type.ids)
    if base.grows:
        base.two_way = _two_way_keys(store)
    for key, relation in store.relations.items():
        layouts = {name: stored_edges(relation, name, reading) for name in relation.layouts}
        primary = layouts[relation.primary.name]
        edges = EdgeList(key, without_rows(primary) | {"ids": counter(0)}, 0, stored_meanings(relation))
        base.relations[key] = edges
        if not base.grows:
            continue
        edges.num_records = relation.header.num_records
        edges.mirrored = relation.header.mirrored
        if not plan.options.again and relation.primary.edge_ids is not None:
            edges.undigested = plan.history.runs[key].without_digest()
        edges.reverse = relation.reverse
        gains_reverses = plan.options.undirected and key not in base.two_way
        gains_reverses |= plan.options.inverse and relation.reverse is None
        if not gains_reverses and _stays_sorted(relation, plan.options):
            edges.presorted = {name: layouts[name] for name in plan.options.layouts}
            continue
        if "ids" not in primary:
            edges.num_records = relation.num_edges
            primary["ids"] = counter(relation.num_edges)
        edges.records = copy_rows(workspace, primary)  # a sort reads keys at random, which a file is too slow for
    return base


def _two_way_keys(store: Store) -> set[RelationKey]:
    keys = {key for key, relation in store.relations.items() if relation.header.mirrored}
    for key in store.relations:
        if is_bipartite(key) and reverse_key(key) in store.relations:
            keys |= {key, reverse_key(key)}
    return keys


def _stays_sorted(relation: RelationStore, options: BuildOptions) -> bool:
    """Whether the stored layouts are just what the new ones need, so that only the new records have to be sorted."""
    if options.merge:
        return False
    for name in options.layouts:
        if name not in relation.layouts or relation.layout(name).row_order != (options.row_order or "neighbor"):
            return False
        if options.edge_ids is not False and relation.layout(name).edge_ids is None:
            return False
    return True


def stored_nodes(node_type: NodeTypeStore, with_data: bool) -> Nodes:
    """Without the ids, which `read_ids` gives."""
    nodes = Nodes(node_type.name, count=node_type.num_nodes, retired=node_type.retired)
    nodes.meanings = stored_meanings(node_type)
    if with_data:
        nodes.data = stored_node_data(node_type)
    return nodes


def read_ids(workspace: Workspace, ids: IdStore) -> Ids | None:
    """The original ids in node order. None where they are the numbers."""
    if ids.kind == "kept":
        return None
    step = max(1, min(workspace.task_bytes, _ID_WINDOW_BYTES) // id_reading_bytes(ids))
    windows = [(start, min(start + step, ids.num_nodes)) for start in range(0, ids.num_nodes, step)]
    pieces = workspace.map("read", partial(_read_ids, ids), windows)
    if ids.kind == "integer":
        return Ids.join("uint64" if ids.values.dtype == np.uint64 else "int64", pieces)
    return Ids.join(ids.kind, pieces)


def _read_ids(ids: IdStore, rows: tuple[int, int], spill: Spill) -> Any:
    return spill(stored_ids(ids, *rows))
