"""Finds the files of an input, has each read, and joins them and the node and edge data to one graph."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gformat._files.urls import is_url
from gformat._formats import earlier, notes, readers
from gformat._formats.datasets.folders import read_dataset
from gformat._formats.declared_graph import apply_declarations
from gformat._formats.drop_lists import add_drop_lists
from gformat._formats.guess.outline import folded
from gformat._formats.guess.shards import NodeTableError, Shards
from gformat._formats.locations import as_paths, expand, folder_keys, is_paths, named_inputs
from gformat._formats.model import GraphInput, NodeInput, Table
from gformat._formats.numpy import arrays
from gformat._formats.objects.kinds import as_frame, from_object, is_table
from gformat._formats.options import ReadOptions
from gformat._formats.shards import Shard, join_graphs, join_tables, read_shards
from gformat._formats.starts import StartSpool
from gformat._formats.streams import Spool
from gformat._runtime.arguments import as_path
from gformat._store.store import open_store
from gformat.errors import InputError, UsageError


@contextlib.contextmanager
def read_input(inputs: Any, options: ReadOptions, temp_dir: str) -> Iterator[GraphInput]:
    spool = (StartSpool if options.dry_run else Spool)(temp_dir, options.storage_options)
    with contextlib.ExitStack() as stack:
        reader = InputReader(stack.enter_context(contextlib.closing(spool)))
        with notes.gathered():
            continued, inputs = earlier.split_inputs(inputs, options)
            if continued is None:
                graph = reader.edges(inputs, options)
            else:
                old = stack.enter_context(earlier.open_earlier(continued, options))
                graph = reader.edges(inputs, earlier.continued_reading(old, options))
                earlier.attach_earlier(graph, old, options)
            reader.add_data(graph, options)
            _refuse_unknown_columns(graph, options)
            add_drop_lists(graph, reader, options)
        yield graph


class InputReader:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool

    def edges(self, inputs: Any, options: ReadOptions) -> GraphInput:
        if inputs is earlier.NOTHING_NEW:
            return GraphInput()
        if is_paths(inputs):
            return self.files(as_paths(inputs), options)
        return from_object(inputs, options)

    def files(self, locations: Sequence[str], options: ReadOptions, manifests: bool = True) -> GraphInput:
        inputs, parts = self._find(locations, options)
        if parts:
            from gformat._formats.gf import open_checked, read_gf

            if inputs:
                raise UsageError(
                    "a .gf file cannot be converted together with other inputs, unless it comes first and grows"
                )
            return read_gf(open_checked(open_store(parts, storage_options=options.storage_options).parts), options)
        results = read_shards(partial(self._read, options, manifests), inputs)
        graphs = [result for result in results if isinstance(result, GraphInput)]
        suspects = [(file, result) for file, result in zip(inputs, results) if isinstance(result, NodeTableError)]
        if not graphs and not any(error.is_declared for _, error in suspects):
            # All look like tables of nodes, so none stands out from the others.
            return join_graphs([self._read_edges(options, manifests, file, Shards()) for file in inputs])
        graph = join_graphs(graphs) if graphs else GraphInput()
        tables = []
        for file, error in suspects:
            if not error.is_declared or not manifests or not isinstance(file, Shard):
                raise error
            as_table = replace(options, id_column=None)
            tables.append(readers.read_data(self.spool, as_table, None, "node", file, Shards()))
        if manifests and not options.bipartite:
            apply_declarations(graph, tables)
        elif tables:
            raise suspects[0][1]
        return graph

    def _find(self, locations: Sequence[str], options: ReadOptions) -> tuple[list[GraphInput | Shard], list[str]]:
        """The data sets and files in their order, and apart from them the `.gf` files."""
        inputs: list[GraphInput | Shard] = []
        parts = []
        found_at = {}
        data_files = _data_files(options)
        for location in locations:
            dataset = read_dataset(location, self.spool, options)
            if dataset:
                inputs.append(dataset)
                continue
            names = expand(location, options.storage_options)
            for name in names:
                is_among_others = len(names) > 1 or len(locations) > 1
                if is_among_others and _identity(name) in data_files:
                    continue
                if is_url(name) and (options.format == "gf" or name.split("?")[0].endswith(".gf")):
                    parts.append(name)
                    continue
                file = readers.recognise(self.spool, name, options.format)
                if file.kind == "gf":
                    parts.append(file.stream.path if file.stream.temporary else name)
                else:
                    found_at[len(inputs)] = (location, name, file)
                    inputs.append(file)
        if not inputs and not parts:
            raise UsageError("all the input's files are given as node or edge data, so none is left for the edges")
        all_keys = folder_keys([(location, name) for location, name, _ in found_at.values()])
        for (place, (_, _, file)), keys in zip(found_at.items(), all_keys):
            inputs[place] = file.with_keys(keys)
        return inputs, parts

    def _read(
        self, options: ReadOptions, manifests: bool, file: GraphInput | Shard, shards: Shards
    ) -> GraphInput | NodeTableError:
        """What to do about a table of nodes depends on the other files."""
        earlier_names = shards.names
        try:
            return self._read_edges(options, manifests, file, shards)
        except NodeTableError as error:
            shards.names = earlier_names
            return error

    def _read_edges(
        self, options: ReadOptions, manifests: bool, file: GraphInput | Shard, shards: Shards
    ) -> GraphInput:
        if isinstance(file, GraphInput):
            return file
        if not readers.is_text(file.kind):
            return readers.read_binary_graph(self.spool, file, options, shards)
        head = readers.head_of(file, options, shards)
        kind = readers.format_of(file, head)
        if kind != "toml":
            return readers.read_text_graph(head, kind, options)
        if not manifests:
            raise InputError(f"{file.stream.name} is a manifest, which another manifest cannot name")
        from gformat._formats.manifest.reading import read_manifest

        return read_manifest(file.stream, self, options)

    def tables(self, given: Sequence[tuple[str | None, Any]], options: ReadOptions, owner: str) -> list[Table]:
        """Node or edge data from files or objects, each maybe with a name for it."""
        with notes.gathered():
            return [replace(self._table(name, value, options, owner), added=True) for name, value in given]

    def _table(self, name: str | None, value: Any, options: ReadOptions, owner: str) -> Table:
        if owner == "node":
            value = as_frame(value, name)
        if is_table(value):
            from gformat._formats.arrow.inputs import from_table
            from gformat._formats.arrow.tables import read_table

            return read_table(from_table(value, unnamed_index=owner == "node"), options, name, owner)
        if isinstance(value, (str, os.PathLike)):
            location = as_path(value)
            names = expand(location, options.storage_options)
            all_keys = folder_keys([(location, each) for each in names])
            files = [readers.recognise(self.spool, each).with_keys(keys) for each, keys in zip(names, all_keys)]
            return join_tables(read_shards(partial(readers.read_data, self.spool, options, name, owner), files))
        if name is None:
            raise UsageError(f"an array of {owner} data needs a name, as in {owner}_data={{'x': array}}")
        return arrays.table(f"the {owner} data {name!r}", {name: arrays.as_column(value)})

    def add_data(self, graph: GraphInput, options: ReadOptions) -> None:
        """The tables of `--node-data` and `--edge-data`."""
        plain = options.for_tables()
        for given_name, value in named_inputs(options.node_data):
            types = graph.node_types()
            node_type, name = _type_and_name(given_name, types)
            (table,) = self.tables([(name, value)], plain, "node")
            if node_type is None and table.node_type in types:
                node_type = table.node_type
            if node_type is None and len(types) > 1:
                example = f"{types[0]}:x=FILE"
                raise UsageError(f"the graph has the node types {types}; say whose data this is, as in {example}")
            graph.nodes.setdefault(node_type or types[0], NodeInput()).tables.append(table)
        given = named_inputs(options.edge_data)
        if given:
            relations = {source.relation for source in graph.edges}
            if len(relations) != 1:
                raise UsageError("edge data needs a graph with one relation; for several, use a manifest")
            tables = self.tables(given, replace(plain, id_column=None), "edge")
            graph.edge_tables.setdefault(relations.pop(), []).extend(tables)


def _type_and_name(given: str | None, types: list[str]) -> tuple[str | None, str | None]:
    """For the left side of `TYPE:NAME=FILE`, where either may be absent."""
    node_type, _, name = (given or "").partition(":")
    if node_type in types and (len(types) > 1 or name):
        return node_type, name or None
    return None, given


def _data_files(options: ReadOptions) -> set[str]:
    """A folder or glob of edges may hold the node and edge data too."""
    given = [*named_inputs(options.node_data), *named_inputs(options.edge_data)]
    locations = [as_path(value) for _, value in given if isinstance(value, (str, os.PathLike))]
    return {_identity(name) for location in locations for name in expand(location, options.storage_options)}


def _identity(name: str) -> str:
    return name if is_url(name) else os.path.realpath(name)


def _refuse_unknown_columns(graph: GraphInput, options: ReadOptions) -> None:
    """Each name applies to the tables that have it, so only one that none has is a mistake."""
    if not options.columns and not options.exclude_columns:
        return
    columns = [column for source in (*graph.edges, *graph.tables()) for column in source.reading.columns]
    known = {alias for column in columns for alias in column.aliases}
    for option, names in (("columns", options.columns), ("exclude-columns", options.exclude_columns)):
        for name in names:
            if folded(name) not in known:
                listed = list(dict.fromkeys(column.name for column in columns))[:30]
                raise UsageError(f"--{option} names {name!r}, but the columns to choose from are {listed}")
