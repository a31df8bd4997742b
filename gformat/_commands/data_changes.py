"""What an update does to the data of one node type or relation: columns leave the header, and new ones are planned."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gformat._builder.assembly.array_plan import ArrayPlan
from gformat._builder.columns.tables import add_table
from gformat._builder.columns.uses import Use, number_table_ids
from gformat._builder.columns.values import cast_features
from gformat._builder.edges.merging import record_of
from gformat._builder.erasing import erase_retired
from gformat._builder.nodes.stage import IN_NODE_ORDER, build_nodes
from gformat._builder.options import BuildOptions
from gformat._builder.reading import load_sources
from gformat._builder.records.owners import DataOwner, Nodes
from gformat._container import header as model
from gformat._container.header import ROW_ORDERS, Column, Header
from gformat._formats.earlier import earlier_nodes
from gformat._formats.gf import node_input
from gformat._formats.model import DATA, GraphInput, Table, is_bipartite, reverse_key
from gformat._graph.nodes import NodeType
from gformat._runtime.arrays import starts_of
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._tasks.chain import on_demand
from gformat._tasks.gathering import gather
from gformat._tasks.workspace import Workspace
from gformat._validation.digests import edge_digest
from gformat.errors import InputError, NotFoundError, UsageError

_log = logging.getLogger("gformat")


@dataclass(frozen=True)
class DataChange:
    """What a caller gave for one node type or relation."""

    tables: list[Table]
    removed: list[str]


def require_names(names: Collection[str], present: Collection[str], what: str) -> None:
    """Checks the names of what is to be removed."""
    for name in names:
        if name not in present:
            raise NotFoundError(f"there is no {what} named {name!r} to remove; there are: {list(present)[:50]}")


class DataEditor:
    """Edits a file's header. New columns join it only in `add_columns`, once the old names have been carried over."""

    def __init__(self, workspace: Workspace, store: Store, header: Header, options: BuildOptions) -> None:
        self.plan = ArrayPlan(header.present, options.feature_dtype)
        self._workspace = workspace
        self._store = store
        self._header = header
        self._options = options
        self._added: list[tuple[model.NodeType | model.Layout, list[Column]]] = []

    def change_nodes(self, node_type: NodeTypeStore, change: DataChange, keep_unlisted: bool) -> None:
        require_names(change.removed, node_type.data, "data")
        columns = []
        if change.tables:
            new = self._node_data(node_type, change.tables, keep_unlisted)
            prefix = f"nodes/{node_type.number}"
            columns = self.plan.data(prefix, prefix, new.data, new.meanings, node_type.bounds, retired=new.retired)
        self._swap(self._header.node_types[node_type.number], change.removed, columns)

    def change_edges(self, relation: RelationStore, change: DataChange) -> None:
        """The reverse of an undirected relation changes with it."""
        require_names(change.removed, relation.primary.data, "data")
        new = self._edge_data(relation, change.tables)
        names = [*change.removed, *(key.removeprefix(DATA) for key in new.data)]
        self._change_layouts(relation, new, names)
        if is_bipartite(relation.key) and (reverse := self._store.relations.get(reverse_key(relation.key))):
            self._change_layouts(reverse, new, _shared_names(relation, reverse, names))

    def add_columns(self) -> None:
        for owner, columns in self._added:
            owner.data += columns

    def _swap(self, owner: model.NodeType | model.Layout, removed: Sequence[str], columns: list[Column]) -> None:
        leaving = {*removed, *(column.name for column in columns)}
        owner.data = [column for column in owner.data if column.name not in leaving]
        self._added.append((owner, columns))

    def _node_data(self, node_type: NodeTypeStore, tables: list[Table], keep_unlisted: bool) -> Nodes:
        view = NodeType(node_type)
        loaded = {id(each.source): each for each in load_sources(self._workspace, tables)}
        given = replace(node_input(view), tables=list(tables))
        if not any(table.ids("ids") for table in loaded.values()):
            given.ids = None  # nothing is looked up, so the file's ids need not be read
            if node_type.ids.kind != "kept":
                _log.warning(IN_NODE_ORDER)
        graph = GraphInput(nodes={node_type.name: given})
        unread = [source for source in graph.sources() if id(source) not in loaded]
        loaded |= {id(each.source): each for each in load_sources(self._workspace, unread)}
        unlisted = earlier_nodes(view, with_data=True) if keep_unlisted else None
        nodes = build_nodes(self._workspace, graph, node_type.name, loaded, self._options, unlisted=unlisted)
        nodes.ids = None  # they stay as they are
        erase_retired(self._workspace, nodes)
        return nodes

    def _edge_data(self, relation: RelationStore, tables: list[Table]) -> DataOwner:
        """The columns, each with a row for each record, or for each record and each mirror."""
        layout = relation.primary
        if tables and layout.edge_ids is None:
            raise UsageError("edge data is given in edge-id order, but the file has no edge ids; convert with the data")
        result = DataOwner(count=layout.num_records)
        for table in load_sources(self._workspace, tables):
            if table.ids("ids"):
                result.count = layout.num_records
                number_table_ids([Use(table, "ids")], result.count, self._workspace)
            elif table.count in (layout.num_records, layout.num_edge_ids):
                result.count = table.count
            else:
                message = f"{table.source.name} has {table.count} rows, but there are {layout.num_records} edge records"
                if layout.mirrored:
                    message += f", or {layout.num_edge_ids} with their reverses"
                raise InputError(message)
            add_table(self._workspace, result, table, self._options)
        cast_features(result.data, self._options.feature_dtype)
        return result

    def _change_layouts(self, relation: RelationStore, new: DataOwner, names: Sequence[str]) -> None:
        """Those of `names` that `new` lacks are removed."""
        prefix = f"edges/{relation.number}"
        by_record = {key: values for key, values in new.data.items() if key.removeprefix(DATA) in names}
        for layout_name, described in self._header.relations[relation.number].layouts.items():
            edge_ids = relation.layout(layout_name).edge_ids
            in_edge_order = {}
            for key, values in by_record.items():
                assert edge_ids is not None
                ids = on_demand(edge_ids.read, len(edge_ids), np.int64)
                in_edge_order[key] = gather(self._workspace, values, ids.apply(partial(record_of, len(values))))
            starts = starts_of(described.entries["num_edges"].astype(np.int64))
            own_prefix = f"{prefix}/{layout_name}"
            columns = self.plan.data(own_prefix, prefix, in_edge_order, new.meanings, starts, described.listing)
            if "time" in names and described.row_order == ROW_ORDERS.index("time"):
                described.row_order = ROW_ORDERS.index("unspecified")
            self._swap(described, names, columns)


def _shared_names(relation: RelationStore, reverse: RelationStore, names: Sequence[str]) -> list[str]:
    """The names under which both relations hold the same so far, or both hold nothing.

    A file does not say whether `undirected` made the reverse, or a caller who gave it edges or data of its own.
    """
    forward = relation.primary
    backward = reverse.primary
    same_edges = forward.num_records == backward.num_records
    same_edges = same_edges and edge_digest(forward, []) == edge_digest(backward, [], reverse=True)
    shared = []
    for name in names:
        if same_edges and _hold_the_same(relation, reverse, name):
            shared.append(name)
        elif name in backward.data:
            _log.warning("%r keeps its %r, since it differed from %r", reverse.header.name, name, relation.header.name)
    return shared


def _hold_the_same(relation: RelationStore, reverse: RelationStore, name: str) -> bool:
    column = relation.primary.data.get(name)
    twin = reverse.primary.data.get(name)
    if column is None or twin is None:
        return column is twin
    if (column.labels, column.time_unit) != (twin.labels, twin.time_unit):
        return False
    return edge_digest(relation.primary, [column]) == edge_digest(reverse.primary, [twin], reverse=True)
