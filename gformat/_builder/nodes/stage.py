"""Numbers the nodes of each type, retires those that are to be deleted, and joins their data."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._builder.columns.node_order import check_converted_order
from gformat._builder.columns.tables import add_table, carry_base_data, rows_by_number
from gformat._builder.columns.uses import (
    Use,
    batches_of,
    keep_as_numbers,
    look_up,
    refuse_unmatched,
    release_ids,
    shown_id,
    take_numbers,
)
from gformat._builder.columns.values import cast_features
from gformat._builder.ids.batches import BYTES_PER_ID, IdBatch, Ids, IntegerIds, common_kind
from gformat._builder.ids.known_ids import RepeatedIdError, copy_as_kind
from gformat._builder.nodes.numbering import TypeUses, map_ids, number_nodes
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded, LoadedInput
from gformat._builder.records.owners import Nodes, of_type, roles_of
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import Base
from gformat._formats.model import NodeInput, OtherCells, Table
from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted
from gformat._tasks.chain import counter, index_dtype
from gformat._tasks.gathering import gather
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")


def build_node_types(workspace: Workspace, plan: BuildPlan, base: Base, loaded: LoadedInput) -> dict[str, Nodes]:
    options = plan.options
    result = {}
    for name, given in plan.graph.nodes.items():
        old = replace(base.nodes.pop(name, Nodes(name, count=0)), name=name)
        tables = [loaded.of(table) for table in given.tables]
        in_order = [table for table in tables if not table.ids("ids")]
        has_ids = old.ids is not None or given.ids is not None
        uses = _uses_of(plan, base, name, loaded)
        own = None if given.ids is None else loaded.of(given.ids)
        if given.rows is not None:
            nodes = _number_rows(workspace, old, given, loaded.of(given.rows), uses, options)
        elif old.count and not plan.graph.starts:
            nodes = _number_after(workspace, old, given, own, in_order, uses, options)
        elif own is not None:
            nodes = _number_as_listed(workspace, name, given, own, uses, options)
        else:
            declared = _declared_count(given, uses, in_order, plan.partitioning.fixed.get(name), options)
            nodes = number_nodes(workspace, old, replace(given, num_nodes=declared), uses, options)
        if has_ids and not plan.graph.starts:
            check_converted_order(workspace, nodes, in_order, lent_numbers=bool(old.count) and not base.grows)
        _retire(workspace, nodes, [loaded.of(table) for table in given.dropped], options)
        for table in tables:
            if plan.graph.starts and old.count and table in in_order and table.count == nodes.count - old.count:
                table.numbers["ids"] = counter(nodes.count)[old.count :]  # the rows of a collection's new graphs
            add_table(workspace, nodes, table, options, old)
        carry_base_data(workspace, nodes, old, options)
        cast_features(workspace, [nodes.data], options.feature_dtype)
        result[name] = nodes
    return result


def _uses_of(plan: BuildPlan, base: Base, name: str, loaded: LoadedInput) -> TypeUses:
    given = plan.graph.nodes[name]
    endpoints = [Use(loaded.of(edges), role) for edges in plan.graph.edges for role in roles_of(edges.relation, name)]
    listed = [Use(loaded.of(given.listed), "ids")] if given.listed else []
    tables = [Use(table, "ids") for table in map(loaded.of, given.tables) if table.ids("ids")]
    has_edges = bool(endpoints or listed) or (base.grows and any(roles_of(key, name) for key in base.relations))
    tables_define = plan.options.unknown_ids == "add" or not (has_edges or plan.graph.starts)
    return TypeUses(endpoints, listed, tables, tables_define)


def _number_rows(
    workspace: Workspace, base: Nodes, given: NodeInput, table: Loaded, uses: TypeUses, options: BuildOptions
) -> Nodes:
    """For a database's table: its rows are numbered by their primary key, or without one in their order."""
    if table.ids("ids"):
        options = replace(options, missing_ids=None)  # or else a number that no key has would become a node
        nodes = number_nodes(workspace, base, given, replace(uses, tables_define=True), options)
        nodes.of_rows = table.numbers["ids"].astype(index_dtype(nodes.count))
        return nodes
    if given.num_nodes not in (None, table.count):
        raise InputError(f"{table.source.name} has {table.count} rows, but {given.num_nodes} nodes are declared")
    nodes = Nodes(base.name, count=table.count, of_rows=counter(table.count))
    keep_as_numbers(uses.edges, table.count)
    look_up(workspace, nodes, uses.tables)
    return nodes


def _number_as_listed(
    workspace: Workspace, name: str, given: NodeInput, own: Loaded, uses: TypeUses, options: BuildOptions
) -> Nodes:
    """For an input whose edges hold node numbers, and which lists each node's id in `own`. It keeps its order."""
    if uses.tables and options.unknown_ids == "add":
        raise UsageError("nodes cannot be added to an input that has its own ids; export it, and convert that")
    if given.num_nodes not in (None, own.count):
        raise UsageError(f"there are {own.count} original ids{of_type(name)}, but {given.num_nodes} nodes")
    batches = own.id_batches.pop("ids", [])
    kind = common_kind(batches)
    ids = Ids.join(kind, workspace.map("copy ids", partial(copy_as_kind, kind), batches))
    listed = Nodes(name, count=own.count, ids=ids, retired=given.retired)
    try:
        nodes = map_ids(workspace, listed, TypeUses([], [], uses.tables, tables_define=False))
    except RepeatedIdError as error:
        raise own.error(error.node, f"the id {listed.describe(error.node)} is given for two {listed.noun}s") from None
    keep_as_numbers(uses.edges, own.count)
    release_ids(uses.edges)
    return nodes


def _number_after(
    workspace: Workspace,
    base: Nodes,
    given: NodeInput,
    own: Loaded | None,
    in_order: list[Loaded],
    uses: TypeUses,
    options: BuildOptions,
) -> Nodes:
    """Where nodes have their numbers, an input's own numbering gives way: its edges and tables follow its ids."""
    if len(given.retired):
        raise UsageError("a file with deleted nodes cannot take the numbers of another; export it, and convert that")
    own_tables = [table for table in in_order if not table.source.added]
    count = given.num_nodes
    if count is None and own_tables:
        count = own_tables[0].count
    if own is None and given.numbered and count is not None:  # such as a matrix, whose numbers are its ids
        own = Loaded(Table(name="the input's nodes", pieces=[]), count, {"ids": _numbers_as_ids(workspace, count)})
    if own is None:
        return number_nodes(workspace, base, NodeInput(given.num_nodes), uses, options)

    keep_as_numbers(uses.endpoints, own.count)
    by_id = replace(uses, endpoints=[], listed=[*uses.listed, Use(own, "ids")])
    nodes = number_nodes(workspace, base, NodeInput(), by_id, options)
    numbers = own.numbers["ids"]
    rows_by_number(workspace, nodes, own, {}, options)  # refuses an id that two nodes have
    for source, role in uses.endpoints:
        source.numbers[role] = gather(workspace, numbers, source.numbers[role])
    release_ids(uses.endpoints)
    for table in own_tables:
        if table.count != own.count:
            raise InputError(f"{table.source.name} has {table.count} rows, but its input has {own.count} nodes")
        table.numbers["ids"] = numbers
    return nodes


def _numbers_as_ids(workspace: Workspace, count: int) -> list[IdBatch]:
    step = workspace.rows_per_task(BYTES_PER_ID)
    numbers = counter(count)
    return [IntegerIds(numbers[low : low + step], low, min(low + step, count) - 1) for low in range(0, count, step)]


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
    batches = batches_of(uses.endpoints)
    if given.numbered or all(isinstance(batch, IntegerIds) and batch.within(rows) for batch in batches):
        return rows if given.num_nodes is None else given.num_nodes
    if in_order and options.ids != "keep":
        raise InputError(
            f"{in_order[0].source.name} has {rows} rows in node order, but the edges' ids are not all from 0 to "
            f"{rows - 1}; use a table with an id column, or pass --ids map if its rows are in ascending order of id"
        )
    return given.num_nodes


def _retire(workspace: Workspace, nodes: Nodes, lists: list[Loaded], options: BuildOptions) -> None:
    """For `--drop-nodes`."""
    lists = [loaded for loaded in lists if loaded.count]
    if not lists:
        return
    look_up(workspace, nodes, [Use(loaded, "ids") for loaded in lists])
    before = nodes.retired
    for loaded in lists:
        numbers = take_numbers(workspace, loaded, "ids")
        if not isinstance(loaded.source, OtherCells):
            refuse_unmatched(workspace, loaded, "ids", numbers < 0, options)
        elif loaded.source.refusal and (numbers >= 0).any():
            shown = shown_id(workspace, loaded, "ids", int(numbers.argmax()))
            raise InputError(f"{loaded.source.name}: {shown} is the id of a node, but {loaded.source.refusal}")
        nodes.retired = np.union1d(nodes.retired, numbers[numbers >= 0])
    nodes.just_retired = np.setdiff1d(nodes.retired, before, assume_unique=True)
    _log.info("deleted %s%s; no number is used again", counted(len(nodes.just_retired), "node"), of_type(nodes.name))
