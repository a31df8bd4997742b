"""The way in: an input, its node and edge data and its drop lists as one `GraphInput`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gformat._files.listing import identity
from gformat._formats import earlier, notes
from gformat._formats.drop_lists import add_drop_lists
from gformat._formats.find.locations import expand, named_inputs
from gformat._formats.find.streams import Spool
from gformat._formats.grouping import group_by_graph
from gformat._formats.joining import read_manifest
from gformat._formats.layouts.headers import declared_manifest
from gformat._formats.manifest.sections import Manifest
from gformat._formats.model import GRAPHS, GraphInput, NodeInput, endpoint_names, endpoint_types
from gformat._formats.options import ReadOptions
from gformat._formats.read.starts import StartSpool
from gformat._formats.read.table import InputTable, require_columns
from gformat._formats.readers import InputReader
from gformat._formats.schema import Schema, stored_kinds
from gformat._formats.split_files import node_masks, read_splits
from gformat._graph.views import store_of
from gformat._runtime.arguments import as_path
from gformat._tasks.engines import Engine
from gformat.errors import InputError, UsageError


@contextlib.contextmanager
def read_input(inputs: Any, options: ReadOptions, temp_dir: str, engine: Engine | None = None) -> Iterator[GraphInput]:
    with contextlib.ExitStack() as stack:
        spool = (StartSpool if options.dry_run else Spool)(temp_dir, options.storage_options, engine)
        stack.callback(spool.close)
        with notes.gathered():
            continued, inputs = earlier.split_inputs(inputs, options)
            if continued is None:
                reader = InputReader(spool)
                graph = _read_edges(reader, inputs, options, grows=False)
                options = _group(graph, reader, options)
            else:
                old = stack.enter_context(earlier.open_earlier(continued, options))
                reader = InputReader(spool, stored_kinds(store_of(old)))
                as_before = earlier.continued_reading(old, options)
                is_new = inputs is not earlier.NOTHING_NEW or options.split
                graph = _read_edges(reader, inputs, as_before, options.ids_from is None) if is_new else GraphInput()
                options = _group(graph, reader, options)
                graph = earlier.after_collection(graph, old, options)
                earlier.attach_earlier(graph, old, options)
                options = replace(options, ids=as_before.ids)
            if options.directed:
                graph.edges = [replace(source, symmetric=False) for source in graph.edges]
            _add_data(graph, reader, options)
            _add_node_splits(graph, reader, options)
            sources = [*graph.edges, *graph.tables()]
            if "columns" not in options.inherited:
                require_columns(sources, options.columns, "--columns")
            if "exclude_columns" not in options.inherited:
                require_columns(sources, options.exclude_columns, "--exclude-columns")
            add_drop_lists(graph, reader, options)
        yield graph


def _read_edges(reader: InputReader, inputs: Any, options: ReadOptions, grows: bool) -> GraphInput:
    if options.split:
        others = None if inputs is earlier.NOTHING_NEW else inputs
        return read_splits(reader, others, options, _data_files(options), read_manifest)
    opened = reader.open(inputs, options, skipped=_data_files(options))
    tables = [each for each in opened if isinstance(each, InputTable)]
    if not grows and len(tables) == len(opened) and not any(table.kinds for table in tables):
        raise InputError(f"{tables[0].name} is empty; for a graph without edges, give it the header `src,dst`")
    if len(tables) == len(opened) and (manifest := declared_manifest(tables, options)):
        return read_manifest(manifest, reader)
    return reader.edges(
        [read_manifest(each, reader) if isinstance(each, Manifest) else each for each in opened], options
    )


def _group(graph: GraphInput, reader: InputReader, options: ReadOptions) -> ReadOptions:
    """Makes a collection of tables with graph ids, which takes all their data. It returns the options that are left."""
    column = next((source.graph_column for source in graph.edges if source.graph_column is not None), None)
    is_asked = options.graph not in (None, "none") and "graph" not in options.inherited
    if column is None and not is_asked and not graph.has_graph_ids():
        return replace(options, graph=None)
    if options.drop_edges is not None or options.node_split:
        raise UsageError("--drop-edges and --node-split have no graph ids; convert first, and then name node numbers")
    graph.nodes.setdefault(GRAPHS, NodeInput())
    _add_data(graph, reader, replace(options, graph=options.graph or column))
    if not graph.has_graph_ids():
        raise UsageError(f"--graph {options.graph} names no column of the edges or the node data")
    if not options.dry_run:
        group_by_graph(graph)
        notes.note(graph.sources()[0].name, "its graph ids make a collection; --graph none reads it as one graph")
    return replace(options, node_data=None, edge_data=None, graph_data=None)


def _data_files(options: ReadOptions) -> set[str]:
    """A folder or glob of edges may hold the node and edge data too."""
    given = [*named_inputs(options.node_data), *named_inputs(options.edge_data), *named_inputs(options.graph_data)]
    given += named_inputs(options.node_split)
    locations = [as_path(value) for _, value in given if isinstance(value, (str, os.PathLike))]
    return {identity(name) for location in locations for name in expand(location, options.storage_options)}


def _add_data(graph: GraphInput, reader: InputReader, options: ReadOptions) -> None:
    """The tables of `--node-data` and `--edge-data`."""
    plain = options.for_tables()
    schema = Schema(endpoint_names=endpoint_names(graph.edges))
    for given_name, value in named_inputs(options.node_data):
        types = graph.node_types()
        node_type, name = _type_and_name(given_name, types)
        (table,) = reader.tables([(name, value)], plain, "node", schema)
        if node_type is None and table.node_type in types:
            node_type = table.node_type
        id_names = [column.name for column in table.reading.columns if column.role == "id"]
        if node_type is None and len(types) == 2 and id_names and schema.endpoint_names.count(id_names[0]) == 1:
            node_type = endpoint_types(graph.edges[0].relation)[schema.endpoint_names.index(id_names[0])]
        if node_type is None and len(types) > 1:
            example = f"{types[0]}:x=FILE"
            raise UsageError(f"the graph has the node types {types}; say whose data this is, as in {example}")
        graph.nodes.setdefault(node_type or types[0], NodeInput()).tables.append(table)
    if given := named_inputs(options.graph_data):
        if GRAPHS not in graph.nodes:
            raise UsageError("--graph-data is for a collection, but the input is one graph; see --graph")
        graph.nodes[GRAPHS].tables += reader.tables(given, plain, "node", Schema(of_graphs=True))
    given = named_inputs(options.edge_data)
    if given:
        relations = {source.relation for source in graph.edges}
        if len(relations) != 1:
            raise UsageError("edge data needs a graph with one relation; for several, use a manifest")
        tables = reader.tables(given, replace(plain, id_column=None, graph=None), "edge", schema)
        graph.edge_tables.setdefault(relations.pop(), []).extend(tables)


def _add_node_splits(graph: GraphInput, reader: InputReader, options: ReadOptions) -> None:
    graph.stamp += "".join(map(str, [*(options.split or ()), *(options.node_split or ())]))  # no source tells these
    types = graph.node_types()
    by_type: dict[str, list[tuple[str | None, Any]]] = {}
    for given_name, value in named_inputs(options.node_split):
        node_type, name = _type_and_name(given_name, types)
        if node_type is None and len(types) > 1:
            raise UsageError(f"the graph has the node types {types}; name one, as in {types[0]}:train=FILE")
        by_type.setdefault(node_type or types[0], []).append((name, value))
    for node_type, lists in by_type.items():
        graph.nodes.setdefault(node_type, NodeInput()).tables.append(node_masks(reader, lists, options))


def _type_and_name(given: str | None, types: list[str]) -> tuple[str | None, str | None]:
    """For the left side of `TYPE:NAME=FILE`, where either may be absent."""
    node_type, _, name = (given or "").partition(":")
    if node_type in types and (len(types) > 1 or name):
        return node_type, name or None
    return None, given
