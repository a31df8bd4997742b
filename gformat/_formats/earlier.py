"""Finds the `.gf` file that a build continues: it grows by the other inputs, or only lends its numbers and codes."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._container import codecs
from gformat._container.header import NONE, Build
from gformat._container.preamble import MAGIC
from gformat._files.urls import is_url
from gformat._formats.concatenation import grown
from gformat._formats.find.locations import expand, is_paths
from gformat._formats.gf import carry_over, is_whole_collection, open_checked, read_gf, tables_by_name
from gformat._formats.model import (
    BIPARTITE,
    DEFAULT_RELATION,
    HOMOGENEOUS,
    GraphInput,
    NodeInput,
    RelationKey,
    forward_keys,
)
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._runtime.arguments import as_path
from gformat._runtime.messages import file_errors
from gformat._store.store import Store, open_store
from gformat.errors import UsageError

NOTHING_NEW = object()  # in place of the new inputs of a file that only shrinks
_PARTITION_PREFIX = re.compile(r"^(?:edges/\d+/cs[cr]|nodes/\d+)/\d+/")


def split_inputs(inputs: Any, options: ReadOptions) -> tuple[Any, Any]:
    """The graph that is continued, or None, and the new inputs."""
    items = [inputs]
    if isinstance(inputs, (list, tuple)):
        items = list(inputs)
    changes = options.drop_nodes is not None or options.drop_edges is not None or bool(options.split)
    count = 0
    if len(items) > 1 or changes:
        while count < len(items) and _is_graph(items[count], options):
            count += 1
    if count > 1 and not glob.has_magic(str(items[0])) and is_whole_collection(items[0], options):
        count = 1  # the others are no parts of it
    old = items[:count]
    new = items[count:]
    if not old or not (new or changes):
        return options.ids_from, inputs
    if options.ids_from is not None:
        raise UsageError("a .gf file that grows or shrinks keeps its own numbers, so leave out --ids-from")
    if is_paths(old):
        old = [name for item in old for name in expand(as_path(item), options.storage_options)]
    return _as_input(old), _as_input(new)


def growing_record(inputs: Any, options: ReadOptions) -> tuple[Build | None, bool]:
    """The build record of the file that grows or shrinks, and whether there are new inputs."""
    old, new = split_inputs(inputs, options)
    if old is None or options.ids_from is not None:
        return None, True
    is_new = new is not NOTHING_NEW or bool(options.split)
    if isinstance(old, Graph):
        return store_of(old).header.build, is_new
    with open_store(old, storage_options=options.storage_options) as store:
        return store.header.build, is_new


def _as_input(items: list[Any]) -> Any:
    if not items:
        return NOTHING_NEW
    if is_paths(items):
        return items
    if len(items) > 1:
        raise UsageError("to grow a graph, give a list of that graph and then either paths or one Python object")
    return items[0]


def _is_graph(item: Any, options: ReadOptions) -> bool:
    if not isinstance(item, (str, bytes, os.PathLike)):
        return isinstance(item, Graph)
    return all(map(_is_gf_file, expand(as_path(item), options.storage_options)))


def _is_gf_file(name: str) -> bool:
    if is_url(name):
        return name.split("?")[0].endswith(".gf")
    if not os.path.isfile(name):  # a pipe can be read only once
        return False
    with file_errors("read", name), open(name, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def open_earlier(given: Any, options: ReadOptions) -> Graph:
    if isinstance(given, Graph):
        return open_checked(store_of(given).parts.reopen("read"))
    return open_checked(open_store(given, storage_options=options.storage_options).parts)


def continued_reading(old: Graph, options: ReadOptions) -> ReadOptions:
    """New ids and weights are read as the old ones were, which matters for text, since that has no types."""
    options = replace(options, bipartite=bool(options.bipartite))  # the old file has the node types
    if options.ids is None and all(nodes.ids.kind == "text" for nodes in store_of(old).node_types.values()):
        options = replace(options, ids="text")
    if options.weight_dtype is not None or options.ids_from is not None:
        return options
    columns = [relation.primary.weights for relation in store_of(old).relations.values()]
    dtypes = {column.dtype for column in columns if column is not None}
    if len(dtypes) != 1 or dtypes == {np.dtype(np.float32)}:  # the builder checks that float32 keeps the new ones
        return options
    return replace(options, weight_dtype=dtypes.pop())


def after_collection(graph: GraphInput, old: Graph, options: ReadOptions) -> GraphInput:
    """The new graphs of a collection follow the old ones, whose edges and data come with the base."""
    if options.ids_from is not None:
        if graph.starts:
            raise UsageError("the nodes of a collection are numbered graph by graph, so leave out --ids-from")
        return graph
    if store_of(old).graphs is None:
        if graph.starts:
            raise UsageError(f"{store_of(old).name} is one graph, so a collection cannot be added; see --graph none")
        return graph
    whole = read_gf(old, ReadOptions())
    outline = GraphInput(nodes={name: replace(nodes, tables=[]) for name, nodes in whole.nodes.items()})
    outline.starts = whole.starts
    return grown(outline, graph) if graph.edges or graph.nodes else outline


def attach_earlier(graph: GraphInput, old: Graph, options: ReadOptions) -> None:
    """Makes an input continue a file, whose node types come first."""
    store = store_of(old)
    grows = options.ids_from is None
    if grows and any(nodes.rows for nodes in graph.nodes.values()):
        raise UsageError(
            f"a database's tables cannot be added to {store.name}; "
            "convert the whole database, with --ids-from to keep the node numbers"
        )
    _take_old_names(graph, store)
    graph.base = store
    graph.grows = grows
    graph.nodes = {name: graph.nodes.get(name, NodeInput()) for name in store.node_types} | graph.nodes
    for name, nodes in graph.nodes.items():
        nodes.bounds = None
        if grows and name in (tables := tables_by_name(store)):
            nodes.bounds = tables[name].bounds.tolist()
    if grows:
        carry_over(store, graph)
        graph.defaults["compress"] = _compression(store)


def _take_old_names(graph: GraphInput, store: Store) -> None:
    """An edge list does not name its node types or its relation. It gets those of the old file, if they are clear."""
    keys = {source.relation for source in graph.edges}
    old_keys = forward_keys(store.relations)
    if keys not in ({HOMOGENEOUS}, {BIPARTITE}) or keys <= store.relations.keys() or not old_keys:
        return
    pairs = {(src_type, dst_type) for src_type, _, dst_type in old_keys}
    if len(pairs) > 1:
        raise UsageError(
            f"{store.name} has relations between several node types; a manifest says which the new edges belong to"
        )
    src_type, name, dst_type = old_keys[0]
    if len(old_keys) > 1:
        name = DEFAULT_RELATION  # unless a column names each edge's relation
    key: RelationKey = (src_type, name, dst_type)
    given_src, _, given_dst = given_key = keys.pop()
    if given_key == HOMOGENEOUS and src_type != dst_type and graph.nodes:
        raise UsageError(f"{store.name} has the node types {src_type!r} and {dst_type!r}; pass --bipartite")
    if given_key == BIPARTITE and src_type == dst_type:
        raise UsageError(f"the edges of {store.name} are within one node type, but the new ones are bipartite")
    renamed = {given_src: src_type, given_dst: dst_type}
    graph.edges = [replace(source, relation=key) for source in graph.edges]
    graph.edge_tables = {key: graph.edge_tables.get(given_key, [])}
    graph.nodes = {renamed.get(name, name): nodes for name, nodes in graph.nodes.items()}


def _compression(store: Store) -> list[str] | bool:
    """The `compress` option that compresses what a file has compressed. A file does not say at which level."""
    patterns = set()
    some_raw = False
    for container in store.parts.containers:
        header = container.header
        stored = np.flatnonzero(header.names["segment"] != NONE)
        is_raw = header.segments["codec"][header.names["segment"][stored]] == codecs.RAW.code
        some_raw |= bool(is_raw.any())
        for name in stored[~is_raw].tolist():
            patterns.add(glob.escape(_PARTITION_PREFIX.sub("", header.key(name))))
    if some_raw:
        return sorted(patterns)
    return bool(patterns)
