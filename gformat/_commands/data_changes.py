"""What an update does to the data of one node type or relation: columns leave the header, and new ones are planned."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np

from gformat._builder.assembly.columns import ColumnPlanner, Cuts
from gformat._builder.assembly.plan import FilePlan, edge_prefix, node_prefix
from gformat._builder.base import read_ids, stored_nodes
from gformat._builder.columns.endpoints import match_endpoints
from gformat._builder.columns.node_order import check_updated_order
from gformat._builder.columns.tables import add_table
from gformat._builder.columns.uses import Use, look_up
from gformat._builder.columns.values import cast_features
from gformat._builder.edges.merging import record_of
from gformat._builder.erasing import erase_categories, erase_retired
from gformat._builder.options import BuildOptions
from gformat._builder.reading import load_sources
from gformat._builder.records.history import History
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import DataOwner, Nodes
from gformat._container import header as model
from gformat._container.header import NONE, ROW_ORDERS, Column, Header
from gformat._formats.model import DATA, GRAPHS, Meaning, Table, is_bipartite, multihot_key, reverse_key
from gformat._formats.options import ReadOptions
from gformat._formats.stored import stored_edges
from gformat._runtime.arrays import Array, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import declared_time
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store
from gformat._tasks.chain import Chain, Records, on_demand
from gformat._tasks.filtering import copy_rows, keep_rows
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
    """Edits a file's header, and plans the arrays of its new columns."""

    def __init__(self, workspace: Workspace, store: Store, header: Header, options: BuildOptions) -> None:
        self.planner = ColumnPlanner(workspace, FilePlan(header), options.feature_dtype)
        self.added: list[DataOwner] = []  # the new columns of each node type or relation
        self._workspace = workspace
        self._store = store
        self._header = header
        self._options = options

    def change_nodes(self, node_type: NodeTypeStore, change: DataChange, keep_unlisted: bool) -> None:
        require_names(change.removed, node_type.data, "data")
        columns = []
        if change.tables:
            new = self._node_data(node_type, change.tables, keep_unlisted)
            cuts = Cuts(node_prefix(node_type.number), node_type.bounds)
            _keep_time(node_type.data, new)
            self.added.append(new)
            columns = self.planner.data(cuts, cuts.prefix, new.data, new.meanings, new.retired)
        for name in change.removed:
            self._header.metadata.pop(multihot_key(node_prefix(node_type.number), name), None)
        _swap(self._header.tables[node_type.number], change.removed, columns)

    def change_edges(self, relation: RelationStore, change: DataChange) -> None:
        """The reverse of an undirected relation changes with it."""
        require_names(change.removed, relation.primary.data, "data")
        new = self._edge_data(relation, change.tables)
        _keep_time(relation.primary.data, new)
        self.added.append(new)
        names = [*change.removed, *(key.removeprefix(DATA) for key in new.data)]
        self._change_layouts(relation, new, names)
        if self._header.build and not relation.primary.data.keys().isdisjoint(names):
            history = History.of(self._header)
            history.forget_digests()  # they were taken of the old values too
            self._header.build = history.record(self._header.build.options)
        reverse = self._store.declared_reverse(relation)
        if reverse is None:
            if is_bipartite(relation.key) and (reverse := self._store.relations.get(reverse_key(relation.key))):
                self._change_layouts(reverse, new, _shared_names(relation, reverse, names))
        elif relation.key == reverse_key(reverse.key):  # `rev_NAME` changes alone, so the two may differ from now on
            for each in (relation, reverse):
                self._header.relations[each.number].reverse = NONE
        elif reverse is not relation:
            self._change_layouts(reverse, new, names)

    def put_columns(self, owner: NodeTypeStore | LayoutStore, data: Mapping[str, Chain]) -> None:
        """Adds or replaces plain columns, whose rows are in the order in which they are stored."""
        records = {DATA + name: chain for name, chain in data.items()}
        described: model.NodeType | model.Layout
        if isinstance(owner, NodeTypeStore):
            described = self._header.tables[owner.number]
            cuts = Cuts(node_prefix(owner.number), owner.bounds)
        else:
            described = self._header.relations[owner.key.number].layouts[owner.name]
            cuts = _edge_cuts(edge_prefix(owner.key.number), owner.name, described)
        _swap(described, [], self.planner.data(cuts, cuts.prefix, records, dict.fromkeys(records, Meaning())))

    def _node_data(self, node_type: NodeTypeStore, tables: list[Table], keep_unlisted: bool) -> Nodes:
        loaded = load_sources(self._workspace, tables)
        name = GRAPHS if node_type is self._store.graphs else node_type.name
        nodes = Nodes(name, count=node_type.num_nodes, retired=node_type.retired)
        uses = [Use(table, "ids") for table in loaded if table.ids("ids")]
        in_order = [table for table in loaded if not table.ids("ids")]
        if uses:
            nodes.ids = read_ids(self._workspace, node_type.ids)
            look_up(self._workspace, nodes, uses)
        if node_type.ids.kind != "kept":
            check_updated_order(in_order)
        base = stored_nodes(node_type, with_data=True) if keep_unlisted else DataOwner(count=0)
        for table in loaded:
            add_table(self._workspace, nodes, table, self._options, base)
        cast_features(self._workspace, [nodes.data], self._options.feature_dtype)
        nodes.ids = None  # they stay as they are
        erase_retired(self._workspace, nodes)
        erase_categories(self._workspace, [(nodes.meanings, [nodes.data])])
        return nodes

    def _edge_data(self, relation: RelationStore, tables: list[Table]) -> DataOwner:
        """The columns, each with a row for each record, or for each record and each mirror."""
        layout = relation.primary
        if tables and layout.edge_ids is None:
            raise UsageError("edge data is given in edge-id order, but the file has no edge ids; convert with the data")
        result = DataOwner(count=layout.num_records)
        for table in load_sources(self._workspace, tables):
            if table.ids("src"):
                result.count = self._match_endpoints(relation, table)
            elif table.ids("ids"):
                result.count = layout.num_records
                look_up(self._workspace, result, [Use(table, "ids")])
            elif table.count in (layout.num_records, layout.num_edge_ids):
                result.count = table.count
            else:
                message = f"{table.source.name} has {table.count} rows, but there are {layout.num_records} edge records"
                if layout.mirrored:
                    message += f", or {layout.num_edge_ids} with their reverses"
                raise InputError(message)
            add_table(self._workspace, result, table, self._options, DataOwner(count=0))
        cast_features(self._workspace, [result.data], self._options.feature_dtype)
        return result

    def _match_endpoints(self, relation: RelationStore, table: Loaded) -> int:
        """Returns the number of edge ids that the table is for: those of the records, or of their mirrors too."""
        layout = relation.primary
        stored = stored_edges(relation, layout.name, ReadOptions())
        count = layout.num_edge_ids if table.count == relation.num_edges else layout.num_records
        edges = {name: stored[name] for name in ("src", "dst", "ids")}
        edges = copy_rows(self._workspace, keep_rows(self._workspace, edges, partial(_has_id_below, count)))
        nodes = [
            Nodes(each.name, count=each.num_nodes, retired=each.retired, ids=read_ids(self._workspace, each.ids))
            for each in (relation.src, relation.dst)
        ]
        match_endpoints(self._workspace, edges, table, nodes)
        return count

    def _change_layouts(self, relation: RelationStore, new: DataOwner, names: Sequence[str]) -> None:
        """Those of `names` that `new` lacks are removed."""
        prefix = edge_prefix(relation.number)
        for name in names:
            self._header.metadata.pop(multihot_key(prefix, name), None)
        by_record = {key: values for key, values in new.data.items() if key.removeprefix(DATA) in names}
        for layout_name, described in self._header.relations[relation.number].layouts.items():
            edge_ids = relation.layout(layout_name).edge_ids
            in_edge_order = {}
            for key, values in by_record.items():
                assert edge_ids is not None
                ids = on_demand(edge_ids.read, len(edge_ids), np.int64)
                in_edge_order[key] = gather(self._workspace, values, ids.apply(partial(record_of, len(values))))
            meanings = {key: new.meanings[key] for key in by_record}
            erase_categories(self._workspace, [(meanings, [in_edge_order])])  # the rows of deleted edges are gone
            columns = self.planner.data(_edge_cuts(prefix, layout_name, described), prefix, in_edge_order, meanings)
            if "time" in names and described.row_order == ROW_ORDERS.index("time"):
                described.row_order = ROW_ORDERS.index("unspecified")
            _swap(described, names, columns)


def _edge_cuts(prefix: str, name: str, layout: model.Layout) -> Cuts:
    return Cuts(f"{prefix}/{name}", starts_of(layout.entries["num_edges"].astype(np.int64)), layout.listing)


def _keep_time(old: dict[str, StoredColumn], new: DataOwner) -> None:
    """New values of the declared time are still that."""
    name = declared_time(old)
    if name is not None and DATA + name in new.meanings:
        new.meanings[DATA + name].is_time = True


def _swap(owner: model.NodeType | model.Layout, removed: Sequence[str], columns: list[Column]) -> None:
    leaving = {*removed, *(column.name for column in columns)}
    owner.data = [column for column in owner.data if column.name not in leaving] + columns


def _shared_names(relation: RelationStore, reverse: RelationStore, names: Sequence[str]) -> list[str]:
    """The names under which both relations hold the same so far, or both hold nothing.

    This is for a file that declares no reverse, so `undirected` may have made it, or a caller who gave it edges or
    data of its own.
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
    same_categories = all(
        first == second for first, second in zip_longest(column.category_windows(), twin.category_windows())
    )
    if not same_categories or column.time_unit != twin.time_unit:
        return False
    return edge_digest(relation.primary, [column]) == edge_digest(reverse.primary, [twin], reverse=True)


def _has_id_below(count: int, edges: Records) -> Array:
    return edges["ids"].read() < count
