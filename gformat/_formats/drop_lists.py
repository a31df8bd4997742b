"""The lists of nodes and edges that a build deletes. They are read like any table, with the command's options."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gformat._formats.find.locations import expand
from gformat._formats.model import EdgeSource, GraphInput, NodeInput, Table
from gformat._formats.numpy import arrays
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.readers import InputReader
from gformat._formats.schema import Schema
from gformat._formats.tables import data_table
from gformat._runtime.arguments import as_path
from gformat.errors import InputError, UsageError

_BLANK_BYTES = 64  # a file of no more than this many blanks counts as empty
_ONE_COLUMN = "a list of nodes to drop has one column: an id a line, in double quotes if it holds a tab or one of ,;|"


def add_drop_lists(graph: GraphInput, reader: InputReader, options: ReadOptions) -> None:
    for name, value in _by_name(options.drop_nodes).items():
        nodes = graph.nodes.setdefault(_node_type(graph, name), NodeInput())
        nodes.dropped += [table for each in _lists(reader, value, options) for table in _nodes(reader, each, options)]
    for name, value in _by_name(options.drop_edges).items():
        for each in _lists(reader, value, options):
            graph.dropped_edges += [(name, source) for source in _edges(reader, each, options)]


def _by_name(given: Any) -> Mapping[str | None, Any]:
    if given is None:
        return {}
    return given if isinstance(given, Mapping) else {None: given}


def _node_type(graph: GraphInput, name: str | None) -> str:
    types = graph.node_types()
    if name is None and len(types) == 1:
        return types[0]
    if name is None or name not in types:
        raise UsageError(f"the graph has the node types {types}; say whose nodes to drop, as in {types[0]}=FILE")
    return name


def _lists(reader: InputReader, value: Any, options: ReadOptions) -> list[Any]:
    """Without the empty ones, which a job that runs every night will often have."""
    if isinstance(value, (list, tuple, set, frozenset, range)):
        return [list(value)] if value else []
    if not isinstance(value, (str, os.PathLike)):
        return [value]
    names = expand(as_path(value), options.storage_options)
    starts = {name: reader.spool.stream(name).head(_BLANK_BYTES + 1) for name in names}
    return [name for name, start in starts.items() if start.strip() or len(start) > _BLANK_BYTES]


def _edges(reader: InputReader, value: Any, options: ReadOptions) -> list[EdgeSource]:
    """Only the endpoints and the relation count, so the options that choose other columns do not apply."""
    opened = reader.open(value, replace(options, format=None, weight=None, time=None, relation=None))
    has_relation = all(isinstance(each, InputTable) and each.lookup(options.relation) is not None for each in opened)
    relation = options.relation if has_relation or options.relation == "none" else None
    endpoints_only = replace(options, weight=None, time=None, relation=relation, columns=(), keep_columns=False)
    listed = reader.edges(opened, endpoints_only)
    if any(nodes.ids for nodes in listed.nodes.values()):
        raise UsageError("the edges to drop must be a plain list of edges, with original ids")
    return listed.edges


def _nodes(reader: InputReader, value: Any, options: ReadOptions) -> list[Table]:
    """No line is taken for a header or a comment, since that would leave a node in the graph."""
    if not isinstance(value, str):
        return [arrays.table("the nodes to drop", {}, arrays.as_column(value))]
    plain = replace(options.for_tables(), header=False, comment="none", id_column=0)
    opened = reader.open_data(value, plain, None, "node")
    if any(isinstance(each, InputTable) and each.delimiter in (" ", "::") for each in opened):  # an id may hold these
        opened = reader.open_data(value, replace(plain, delimiter="\t"), None, "node")
    tables = []
    for table in opened:
        if not isinstance(table, InputTable) or len(table.kinds) != 1:
            raise InputError(f"{table.name} has several columns or arrays, but {_ONE_COLUMN}")
        tables.append(data_table(table, plain, Schema(), None, "node"))
    return tables
