"""Makes a source of a table that was read, from its columns' roles and types. Every table takes this way."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gformat._formats.batches import Batch, Part
from gformat._formats.model import (
    BIPARTITE,
    DATA,
    DEFAULT_RELATION,
    GRAPH_IDS,
    KEY,
    MAX_DECLARED_NODES,
    ColumnUse,
    EdgeSource,
    GraphInput,
    Meaning,
    NodeInput,
    Reading,
    Table,
    edge_batch,
    endpoint_types,
    is_bipartite,
    row_batch,
    under,
)
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.data import data_roles
from gformat._formats.roles.edges import Roles
from gformat._formats.roles.graphs import graph_column, without_column
from gformat._formats.roles.shards import EdgeShards
from gformat._formats.schema import Schema
from gformat._formats.types import choice
from gformat._formats.types.column import Column, wanted
from gformat._formats.types.values import values_of
from gformat.errors import InputError

_SLAB_MEMORY = 24 << 20
_WIDEST_SLAB = 128  # each column costs a call in each batch, so wide batches would be short and slow


def edge_graph(table: InputTable, options: ReadOptions, schema: Schema, shards: EdgeShards | None = None) -> GraphInput:
    """The graph of an edge list. `shards` has what the input's other files showed."""
    exported = _export_note(table)
    follows_note = exported is not None and options.src is None and options.dst is None
    if follows_note:
        # Only the exact names have roles; a column such as `date` was plain data.
        lacking = [role for role in ("weight", "time", "relation") if role not in table.names]
        unused: dict[str, Any] = {role: "none" for role in lacking if getattr(options, role) is None}
        options = replace(options, **unused)
    shards = shards or EdgeShards()
    graph = graph_column(table, options, by_name=options.graph is None)
    roles = shards.roles(table, without_column(table, options, graph), schema.endpoint_types)
    source = edge_source(table, roles, options, schema, graph)
    if table.declared.exported_types and options.bipartite is None and (roles.src, roles.dst) == (0, 1):
        src_type, dst_type = table.declared.exported_types
        source = replace(source, relation=(src_type, DEFAULT_RELATION, dst_type))
    elif not follows_note and shards.are_bipartite(table, roles, options):
        source = replace(source, relation=BIPARTITE)
    if source.symmetric and is_bipartite(source.relation):
        advice = "pass --directed for one relation, or --undirected for its reverse too"
        if not options.undirected and not options.directed:
            raise InputError(f"{table.name} calls itself undirected, but links two node types; {advice}")
        source = replace(source, symmetric=False)
    if exported is None or not follows_note:
        return GraphInput([source])
    nodes = {name: NodeInput(count, numbered=count is not None) for name, count in exported["num_nodes"].items()}
    defaults = {} if any(each.numbered for each in nodes.values()) else {"ids": "map"}
    return GraphInput([replace(source, relation=tuple(exported["relation"]))], nodes, defaults=defaults)


def edge_source(
    table: InputTable, roles: Roles, options: ReadOptions, schema: Schema, graph: int | None = None
) -> EdgeSource:
    endpoints = (roles.src, roles.dst)
    columns = {}
    if roles.weight is not None:
        columns["weights"] = choice.weight_column(table, roles.weight, options)
    for name, index in roles.data.items():
        columns[DATA + name] = choice.data_column(table, index, name, options, schema)
    for name, indexes in roles.matrices.items():
        columns[DATA + name] = choice.matrix_column(table, indexes, name, schema)
    columns = choice.with_number_marks(table, columns, options)
    columns |= _graph_ids(table, graph, options)
    direction = choice.direction_column(table, options)
    if direction:
        columns["direction"] = direction
    if roles.relation is not None:
        columns["relation"] = choice.relation_column(table, roles.relation)
    if schema.node_numbers:
        src, dst = map(partial(choice.node_number_column, table), endpoints, schema.node_numbers)
    else:
        src, dst = choice.id_columns(table, endpoints, options)
    reading = Reading(table.format)
    if not schema.node_numbers:
        reading = Reading(
            table.format, _uses(table, roles.by_column(), graph), [*table.settings, *roles.settings(table)]
        )
    fields = _source_fields(table, {"src": src, "dst": dst, **columns}, edge_batch, schema)
    if direction:
        fields["symmetric"] = direction.only == choice.UNDIRECTED
    return EdgeSource(
        **fields,
        relation=options.relation_key,
        string_ids=table.has_string_ids and all(index in table.strings for index in endpoints),
        reading=reading,
        graph_column=None if graph is None else table.option_value(graph),
    )


def data_table(
    table: InputTable, options: ReadOptions, schema: Schema, name: str | None, owner: str, slab_width: int = 0
) -> Table:
    """Node or edge data, as `owner` says, maybe under a name that the user gave it.

    With `slab_width`, it is read that many columns at a time.
    """
    if not table.kinds:
        raise InputError(f"{table.name} has no columns")
    graph = graph_column(table, options, by_name=schema.of_graphs)
    if graph is not None and schema.of_graphs:
        options, graph = replace(options, id_column=graph), None
    roles = data_roles(table, without_column(table, options, graph), schema, name, owner)
    first = {KEY + key: choice.key_column(table, index) for key, index in roles.keys.items()}
    if roles.ids is not None:
        (first["ids"],) = choice.id_columns(table, [roles.ids], options)
    first |= zip(roles.endpoints, choice.id_columns(table, list(roles.endpoints.values()), options))
    first |= _graph_ids(table, graph, options)
    slabs: list[Table] = []
    for groups in _slabs(roles.groups, slab_width or len(table.kinds)):
        columns = {}
        for key, indexes in groups.items():
            if len(roles.groups[key]) > 1:
                columns[DATA + key] = choice.matrix_column(table, indexes, key, schema)
            else:
                columns[DATA + key] = choice.data_column(table, indexes[0], key, options, schema)
        columns = choice.with_number_marks(table, columns, options)
        slabs.append(Table(**_source_fields(table, columns if slabs else first | columns, row_batch, schema)))
    main, *beside = slabs
    if table.is_text and not table.sample(0):  # without rows, it cannot say which columns are dates
        main = replace(main, time_units={})
    if graph is not None:
        main = replace(main, graph_column=table.option_value(graph))
    reading = Reading(table.format, _uses(table, roles.by_column(), graph), roles.settings(table))
    return replace(main, beside=beside, reading=reading, node_type=table.declared.node_types.get("id", ""))


def _graph_ids(table: InputTable, graph: int | None, options: ReadOptions) -> dict[str, Column]:
    return {} if graph is None else {DATA + GRAPH_IDS: choice.id_columns(table, [graph], options)[0]}


def _uses(table: InputTable, roles: dict[int, str], graph: int | None) -> list[ColumnUse]:
    return table.uses(roles if graph is None else roles | {graph: "graph"})


def slab_width(table: InputTable) -> int:
    """Parquet's reader holds a page of each column, so a wide table is read in slabs. Text would be parsed again."""
    return 0 if table.is_text else min(_SLAB_MEMORY // max(table.column_memory, 1), _WIDEST_SLAB)


def _slabs(groups: Mapping[str, list[int]], width: int) -> Iterator[dict[str, list[int]]]:
    """At least one. A matrix may span several."""
    pairs = [(key, index) for key, indexes in groups.items() for index in indexes]
    for start in range(0, max(len(pairs), 1), width):
        slab: dict[str, list[int]] = {}
        for key, index in pairs[start : start + width]:
            slab.setdefault(key, []).append(index)
        yield slab


def _source_fields(
    table: InputTable, columns: Mapping[str, Column], make: Callable[..., Any], schema: Schema
) -> dict[str, Any]:
    return {
        "name": table.name,
        "pieces": [partial(_piece, part, columns, make) for part in table.parts],
        "unsplit": table.unsplit and partial(_piece, table.unsplit, columns, make),
        "locate": table.locate,
        "time_units": {name: column.time_unit for name, column in under(DATA, columns).items()},
        "narrow": [key for key, column in columns.items() if column.narrows],
        "untyped_ids": table.is_text,
        "meanings": {DATA + "time": Meaning(is_time=schema.declares_time)},
        "column_types": {name: each.shown_type for name, each in under(DATA, columns).items() if each.shown_type},
        **table.source_fields,
    }


def _piece(part: Part, columns: Mapping[str, Column], make: Callable[..., Any], size: int) -> Iterator[Any]:
    def converted(batch: Batch) -> Any:
        return make({key: values_of(column, batch) for key, column in columns.items()})

    return map(converted, part(wanted(list(columns.values())), size))


def _export_note(table: InputTable) -> dict[str, Any] | None:
    try:
        note = json.loads(table.export_note or b"")
        node_types = set(endpoint_types(note["relation"]))
        counts = [note["num_nodes"][name] or 0 for name in node_types]
        is_valid = len(note["num_nodes"]) == len(node_types) and all(0 <= n <= MAX_DECLARED_NODES for n in counts)
    except (KeyError, ValueError, TypeError, RecursionError):
        return None
    return note if is_valid else None
