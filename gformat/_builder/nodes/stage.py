"""Numbers the nodes of each type in the way that fits its input, and joins their data."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace

from gformat._builder.columns.tables import add_earlier_data, add_table
from gformat._builder.columns.uses import Use, keep_as_numbers, number_table_ids
from gformat._builder.columns.values import cast_features
from gformat._builder.nodes.grown_nodes import number_after
from gformat._builder.nodes.numbering import TypeUses, all_within, number_by_own_ids, number_nodes
from gformat._builder.nodes.retiring import retire_nodes
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded, LoadedInput
from gformat._builder.records.owners import Nodes, roles_of
from gformat._builder.records.plan import BuildPlan
from gformat._formats.model import EarlierNodes, GraphInput, NodeInput
from gformat._runtime.arrays import Array
from gformat._tasks.chain import counter, index_dtype
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")
IN_NODE_ORDER = (
    "rows without ids are taken in the file's node order, and not by original id; "
    "to match by id, give a table with an id column"
)


def build_node_types(workspace: Workspace, plan: BuildPlan, loaded: LoadedInput) -> dict[str, Nodes]:
    nodes = {}
    for name in plan.graph.nodes:
        bounds = plan.partitioning.fixed.get(name)
        nodes[name] = build_nodes(workspace, plan.graph, name, loaded.sources, plan.options, bounds)
    return nodes


def build_nodes(
    workspace: Workspace,
    graph: GraphInput,
    name: str,
    loaded: Mapping[int, Loaded],
    options: BuildOptions,
    bounds: Array | None = None,
    unlisted: EarlierNodes | None = None,
) -> Nodes:
    """`loaded` has each source's records, by the source's `id`. `unlisted` has the rows that tables may lack."""
    given = graph.nodes[name]
    tables = [loaded[id(table)] for table in given.tables]
    in_order = [table for table in tables if not table.ids("ids")]
    uses = _uses_of(graph, name, loaded, options)
    if given.rows is not None:
        nodes = _number_rows(workspace, name, given, loaded, uses, options)
    elif given.earlier is not None:
        if given.earlier.ids is not None and any(table.source.added for table in in_order):
            _log.warning(IN_NODE_ORDER)
        nodes = number_after(workspace, name, given, loaded, uses, options)
    elif given.ids is not None:
        if any(table.source.added for table in in_order):
            _log.warning(IN_NODE_ORDER)
        if uses.tables and options.unknown_ids == "add":
            raise UsageError("nodes cannot be added to an input that has its own ids; export it, and convert that")
        nodes = number_by_own_ids(workspace, name, given, loaded[id(given.ids)], uses)
    else:
        given.num_nodes = _declared_count(given, uses, in_order, bounds, options)
        nodes = number_nodes(workspace, name, given, uses, options)
    retire_nodes(workspace, nodes, [loaded[id(table)] for table in given.dropped])
    for table in tables:
        add_table(workspace, nodes, table, options, given.earlier or unlisted)
    if given.earlier is not None:
        add_earlier_data(workspace, nodes, given.earlier, options)
    cast_features(nodes.data, options.feature_dtype)
    return nodes


def _number_rows(
    workspace: Workspace,
    name: str,
    given: NodeInput,
    loaded: Mapping[int, Loaded],
    uses: TypeUses,
    options: BuildOptions,
) -> Nodes:
    """For a database's table: its rows are numbered by their primary key, or without one in their order."""
    table = loaded[id(given.rows)]
    if not table.ids("ids"):
        if given.num_nodes not in (None, table.count):
            raise InputError(f"{table.source.name} has {table.count} rows, but {given.num_nodes} nodes are declared")
        keep_as_numbers(uses.edges, table.count)
        number_table_ids(uses.tables, table.count, workspace)
        return Nodes(name, count=table.count, of_rows=counter(table.count))
    uses = replace(uses, tables_define=True)
    options = replace(options, missing_ids=None)  # or else a gap among the keys would become a node
    if given.earlier is None:
        nodes = number_nodes(workspace, name, given, uses, options)
    else:
        nodes = number_after(workspace, name, given, loaded, uses, options)
    nodes.of_rows = table.numbers["ids"].astype(index_dtype(nodes.count))
    return nodes


def _uses_of(graph: GraphInput, name: str, loaded: Mapping[int, Loaded], options: BuildOptions) -> TypeUses:
    given = graph.nodes[name]
    ends = [Use(loaded[id(source)], role) for source in graph.edges for role in roles_of(source.relation, name)]
    listed = [Use(loaded[id(given.listed)], "ids")] if given.listed else []
    tables = [Use(loaded[id(table)], "ids") for table in given.tables if loaded[id(table)].ids("ids")]
    has_edges = bool(ends or listed)
    if graph.earlier is not None and graph.earlier.grows:
        has_edges |= any(roles_of(key, name) for key in graph.earlier.relations)
    return TypeUses(ends, listed, tables, tables_define=options.unknown_ids == "add" or not has_edges)


def _declared_count(
    given: NodeInput, uses: TypeUses, in_order: list[Loaded], bounds: Array | None, options: BuildOptions
) -> int | None:
    """Bounds, or rows in node order, declare the count where the ids fit it."""
    if options.ids in ("map", "text"):
        if given.numbered and not in_order:
            return None  # mapping leaves out the nodes without edges
        return given.num_nodes
    if bounds is not None:
        rows = int(bounds[-1])
    elif in_order:
        rows = in_order[0].count
    else:
        return given.num_nodes
    if given.numbered or all_within(uses.ends, rows):
        return rows if given.num_nodes is None else given.num_nodes
    if in_order and options.ids != "keep":
        raise InputError(
            f"{in_order[0].source.name} has {rows} rows in node order, but the edges' ids are not all from 0 to "
            f"{rows - 1}; use a table with an id column, or pass --ids map if its rows are in ascending order of id"
        )
    return given.num_nodes
