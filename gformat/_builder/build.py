"""The one pipeline from any input to a file: read, number, prepare, sort, assemble."""

from __future__ import annotations

import dataclasses
import json
import logging
from typing import Any

import numpy as np
import xxhash

from gformat._arguments import valid_text, whole_number
from gformat._arrays import Array
from gformat._builder.assembly import assemble
from gformat._builder.bounds import balanced_bounds, check_bounds, equal_bounds
from gformat._builder.edges import EdgeList, collect_edges, prepare_edges
from gformat._builder.layouts import SortedLayout, sort_layout
from gformat._builder.numbering import Nodes, number_nodes
from gformat._builder.options import BuildOptions, check_metadata, per_type
from gformat._builder.reading import Loaded, load_sources
from gformat._builder.tables import add_table, cast_features
from gformat._container.blobs import collect_blobs
from gformat._container.header import MAX_NODES
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput, Source
from gformat._formats.streams import file_stamp
from gformat._graph.relations import RelationKey
from gformat._tasks.engines import Engine
from gformat._tasks.job import JobOptions, start_job
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")
IN_NODE_ORDER = (
    "rows without ids are taken in the file's node order, and not by original id; "
    "to match by id, give a table with an id column"
)


def build(engine: Engine, graph: GraphInput, output: Any, options: BuildOptions, job: JobOptions, reading: Any) -> None:
    """`reading` stands for the options that the input was read with, so that a resumed build notices a change."""
    options = options.with_defaults(graph.defaults)
    num_partitions, bounds = _declare_nodes(graph, options)
    options = dataclasses.replace(options, num_partitions=num_partitions)
    metadata = check_metadata(graph.metadata) | check_metadata(options.metadata)
    blobs = collect_blobs(graph.blobs) | collect_blobs(options.blobs)
    sources = sources_of(graph)
    fingerprint = _fingerprint(graph, sources, options, bounds, reading)
    if job.resume and fingerprint is None:
        raise UsageError("only a build from files can be resumed, not one from a stream or from Python objects")
    size = sum(source.size or 0 for source in sources)
    held = max((source.batch_memory for source in sources), default=0)
    with start_job(engine, output, job, input_bytes=size, batch_memory=held, fingerprint=fingerprint) as workspace:
        loaded = {id(each.source): each for each in load_sources(workspace, sources)}
        nodes = {name: build_nodes(workspace, graph, name, loaded, options, bounds.get(name)) for name in graph.nodes}
        edge_lists = _edges(workspace, graph, loaded, nodes, options)
        del loaded
        if options.reorder:
            from gformat._builder.reordering import reorder

            reorder(workspace, nodes, edge_lists, options.reorder)
            if blobs:
                _log.warning(
                    "blobs such as %r are copied as they are, so any node numbers in them are the old ones; "
                    "where those were the ids, `g.ids.from_original` gives the new ones",
                    next(iter(blobs)).removeprefix("blobs/"),
                )
        relations = [(edges, _sort_layouts(workspace, edges, options)) for edges in edge_lists]
        if workspace.skipped:
            _log.info("resumed: %d finished tasks were skipped", workspace.skipped)
        parted = [(each, _bounds(each, bounds, relations, options)) for each in nodes.values()]
        assemble(workspace, output, job.force, parted, relations, metadata, blobs, options)


def _declare_nodes(graph: GraphInput, options: BuildOptions) -> tuple[int, dict[str, Array]]:
    """Lists every node type in `graph.nodes`, with its declared count.

    Returns the partition count, and fixed bounds.
    """
    for source in graph.edges:
        src_type, _, dst_type = (valid_text("the name of a node type or relation", name) for name in source.relation)
        graph.nodes.setdefault(src_type, NodeInput())
        graph.nodes.setdefault(dst_type, NodeInput())
    if not graph.nodes:
        graph.nodes[DEFAULT_NODE_TYPE] = NodeInput()
    names = [valid_text("the name of a node type", name) for name in graph.nodes]
    for name, count in per_type(options.num_nodes, "num_nodes", names).items():
        graph.nodes[name].num_nodes = whole_number("num_nodes", count, 0, MAX_NODES)
    given = per_type(options.bounds, "bounds", names)
    for name, node_input in graph.nodes.items():
        if name in given and node_input.num_nodes is None and node_input.numbered:
            node_input.num_nodes = int(check_bounds(given[name])[-1])
    inherited = {name: nodes.bounds for name, nodes in graph.nodes.items() if nodes.bounds is not None}
    if not (
        given or options.num_partitions or options.balance or options.num_nodes is not None or options.ids == "map"
    ):
        given = inherited
    bounds = {name: check_bounds(value) for name, value in given.items()}
    counts = {len(value) - 1 for value in bounds.values()}
    if options.num_partitions:
        counts.add(options.num_partitions)
    if len(counts) > 1:
        raise UsageError(f"a file has one partition count, but bounds and num_partitions give {sorted(counts)}")
    return next(iter(counts), next((len(value) - 1 for value in inherited.values()), 1)), bounds


def sources_of(graph: GraphInput) -> list[Source]:
    sources: list[Source] = [*graph.edges, *(table for tables in graph.edge_tables.values() for table in tables)]
    for nodes in graph.nodes.values():
        sources += [*nodes.tables, *filter(None, (nodes.ids, nodes.listed))]
    return sources


def _fingerprint(
    graph: GraphInput, sources: list[Source], options: BuildOptions, bounds: dict[str, Array], reading: Any
) -> str | None:
    from gformat import __version__

    if reading is None or not all(source.files for source in sources):
        return None
    late = ("metadata", "blobs", "align", "compress", "segment_alignment", "balance", "num_partitions", "bounds")
    early = {
        field.name: getattr(options, field.name) for field in dataclasses.fields(options) if field.name not in late
    }
    stamps = [file_stamp(name, reading.storage_options) for source in sources for name in source.files]
    counts = [(name, nodes.num_nodes) for name, nodes in graph.nodes.items()]
    counts += [(name, int(each[-1])) for name, each in bounds.items()]  # which can decide how ids are numbered
    pieces = [(source.name, len(source.pieces)) for source in sources]
    text = json.dumps([__version__, early, repr(reading), stamps, counts, pieces, graph.stamp], default=repr)
    return xxhash.xxh3_128_hexdigest(text.encode())


def build_nodes(
    workspace: Workspace,
    graph: GraphInput,
    name: str,
    loaded: dict[int, Loaded],
    options: BuildOptions,
    bounds: Array | None = None,
) -> Nodes:
    given = graph.nodes[name]
    ends = [
        (source, role) for source in graph.edges for role, at in (("src", 0), ("dst", 2)) if source.relation[at] == name
    ]
    tables = [loaded[id(table)] for table in given.tables]
    by_id = [(table, "ids") for table in tables if table.ids("ids")]
    in_order = [table for table in tables if not table.ids("ids")]
    if given.ids is not None and any(table.source.added for table in in_order):
        _log.warning(IN_NODE_ORDER)
    if given.ids is not None and by_id and options.unknown_ids == "add":
        raise UsageError("nodes cannot be added to an input that has its own ids; export it, and convert that")
    # Bounds, or rows in node order, declare the count where the ids fit it.
    if (in_order or bounds is not None) and options.ids != "map" and given.ids is None:
        uses = [batch for source, role in ends for batch in loaded[id(source)].ids(role)]
        rows = in_order[0].count if bounds is None else int(bounds[-1])
        if given.numbered or all("numbers" in batch and batch["low"] >= 0 and batch["high"] < rows for batch in uses):
            given.num_nodes = rows if given.num_nodes is None else given.num_nodes
        elif in_order and options.ids != "keep":
            raise InputError(
                f"{in_order[0].source.name} has {rows} rows in node order, but the edges' ids are not all from 0 to "
                f"{rows - 1}; use a table with an id column, or pass --ids map if its rows are in ascending order of id"
            )
    if options.ids == "map" and given.numbered and given.ids is None and not in_order:
        given.num_nodes = None
    own_ids = loaded[id(given.ids)] if given.ids else None
    edges = [(loaded[id(source)], role) for source, role in ends]
    listed = [(loaded[id(given.listed)], "ids")] if given.listed else []
    nodes = number_nodes(workspace, name, given, own_ids, edges + listed, by_id, options)
    for table in tables:
        add_table(workspace, nodes, table, options)
    cast_features(nodes.data, options.feature_dtype)
    return nodes


def _edges(
    workspace: Workspace, graph: GraphInput, loaded: dict[int, Loaded], nodes: dict[str, Nodes], options: BuildOptions
) -> list[EdgeList]:
    grouped: dict[RelationKey, list[Loaded]] = {}
    for source in graph.edges:
        grouped.setdefault(source.relation, []).append(loaded[id(source)])
    results: dict[RelationKey, EdgeList] = {}
    for key, sources in grouped.items():
        tables = [loaded[id(table)] for table in graph.edge_tables.get(key, ())]
        for collected in collect_edges(workspace, sources, tables, nodes, options):
            for edges in prepare_edges(workspace, collected, options):
                if results.setdefault(edges.key, edges) is not edges:
                    raise InputError(f"the relation {edges.key} arises twice; is the graph undirected already?")
    return list(results.values())


def _sort_layouts(workspace: Workspace, edges: EdgeList, options: BuildOptions) -> dict[str, SortedLayout]:
    return {name: sort_layout(workspace, edges, name, options, name == options.layouts[-1]) for name in options.layouts}


def _bounds(
    nodes: Nodes,
    given: dict[str, Array],
    relations: list[tuple[EdgeList, dict[str, SortedLayout]]],
    options: BuildOptions,
) -> Array:
    if nodes.name in given:
        if given[nodes.name][-1] != nodes.count:
            raise UsageError(
                f"the bounds end at {given[nodes.name][-1]}, but there are {nodes.count} nodes of the type "
                f"{nodes.name!r}"
            )
        return given[nodes.name]
    count = options.num_partitions or 1
    if options.balance != "edges":
        return equal_bounds(nodes.count, count)
    following = [
        layout
        for edges, layouts in relations
        for name, layout in layouts.items()
        if edges.key[2 if name == "csc" else 0] == nodes.name
    ]
    return balanced_bounds(nodes.count, count, following).astype(np.int64)
