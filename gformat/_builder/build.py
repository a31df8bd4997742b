"""The pipeline from any input to a file, stage by stage."""

from __future__ import annotations

import logging
from collections.abc import Mapping

from gformat._arguments import PathLike, valid_text, whole_number
from gformat._builder.assembly import assemble
from gformat._builder.bounds import Partitioning, choose_bounds, count_partitions, plan_partitions
from gformat._builder.deleting import delete_edges, erase_labels, erase_retired
from gformat._builder.dropped import dropped_pairs, reserve_for_lists
from gformat._builder.edges import EdgeList, collect_edges, finish_edges
from gformat._builder.fingerprint import fingerprint_of
from gformat._builder.footprint import reserve_for_header
from gformat._builder.foreign_keys import key_relations, take_key_columns
from gformat._builder.grown_edges import grown_edges, renumbered_edges
from gformat._builder.layouts import SortedLayout, sort_layout
from gformat._builder.nodes import build_nodes
from gformat._builder.options import BuildOptions, check_metadata, per_type
from gformat._builder.owners import Nodes
from gformat._builder.reading import Loaded, load_sources
from gformat._builder.reordering import reorder
from gformat._builder.watching import InputWatch
from gformat._container.blobs import collect_blobs
from gformat._container.header import MAX_NODES
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput, Source
from gformat._formats.options import ReadOptions
from gformat._tasks.engines import Engine
from gformat._tasks.job import JobOptions, start_job
from gformat._tasks.workspace import Workspace
from gformat.errors import UsageError

_log = logging.getLogger("gformat")

_Sorted = tuple[EdgeList, Mapping[str, SortedLayout]]  # a relation and its layouts


def build(
    engine: Engine,
    graph: GraphInput,
    output: PathLike,
    options: BuildOptions,
    job: JobOptions,
    reading: ReadOptions | None,
) -> None:
    """`reading` has the options that the input was read with, so that a resumed build notices a change."""
    options = options.with_defaults(graph.defaults)
    if graph.earlier is not None and options.renumbers:
        raise UsageError(f"the nodes of {graph.earlier.name} keep their numbers, so reorder them in a step of its own")
    _declare_node_types(graph, options)
    partitioning = plan_partitions(graph, options)
    metadata = check_metadata(graph.metadata) | check_metadata(options.metadata)
    blobs = collect_blobs(graph.blobs) | collect_blobs(options.blobs)
    sources = sources_of(graph)
    fingerprint = fingerprint_of(graph, sources, options, partitioning.fixed, reading)
    if job.resume and fingerprint is None:
        raise UsageError("only a build from files can be resumed, not one from a stream or from Python objects")
    watch = InputWatch(sources)
    with start_job(
        engine,
        output,
        job,
        input_bytes=sum(source.size or 0 for source in sources),
        batch_memory=max((source.batch_memory for source in sources), default=0),
        fingerprint=fingerprint,
    ) as workspace:
        loaded = {id(each.source): each for each in load_sources(workspace, sources)}
        watch.check_read()
        nodes, edge_lists = _nodes_and_edges(workspace, graph, loaded, partitioning, options)
        del loaded
        _renumber_and_erase(workspace, graph, nodes, edge_lists, partitioning, options)
        reserve_for_header(workspace, nodes.values(), edge_lists, count_partitions(nodes, partitioning), options)
        relations: list[_Sorted] = [(edges, _sort_layouts(workspace, edges, options)) for edges in edge_lists]
        if workspace.skipped:
            _log.info("resumed: %d finished tasks were skipped", workspace.skipped)
        parted = [
            (each, choose_bounds(each, partitioning, _with_rows_of(name, relations), options.balance))
            for name, each in nodes.items()
        ]
        assemble(workspace, output, job.force, parted, relations, metadata, blobs, options, graph.alignments, watch)
    _warn_of_blobs(graph, list(blobs), options)


def _nodes_and_edges(
    workspace: Workspace,
    graph: GraphInput,
    loaded: Mapping[int, Loaded],
    partitioning: Partitioning,
    options: BuildOptions,
) -> tuple[dict[str, Nodes], list[EdgeList]]:
    reserve_for_lists(workspace, [loaded[id(source)] for source in _drop_lists(graph)])
    keys = take_key_columns(graph, loaded, options)
    nodes = {}
    for name in graph.nodes:
        nodes[name] = build_nodes(workspace, graph, name, loaded, options, partitioning.fixed.get(name))
    listed = _listed_edges(workspace, graph, loaded, nodes, options)
    # The relation of a foreign key takes the place of the empty one that an earlier file leaves.
    by_key = {edges.key: edges for edges in (*listed, *key_relations(workspace, keys, nodes, options))}
    relations = list(by_key.values())
    if _drop_lists(graph):
        lists = [(name, loaded[id(source)]) for name, source in graph.dropped_edges]
        delete_edges(workspace, relations, nodes, dropped_pairs(workspace, lists, relations, nodes))
    return nodes, relations


def _renumber_and_erase(
    workspace: Workspace,
    graph: GraphInput,
    nodes: Mapping[str, Nodes],
    edge_lists: list[EdgeList],
    partitioning: Partitioning,
    options: BuildOptions,
) -> None:
    if options.renumbers:
        reorder(workspace, nodes, edge_lists, options, partitioning.count)
    for each in nodes.values():
        erase_retired(workspace, each)
    if _drop_lists(graph):
        erase_labels(workspace, nodes, edge_lists)


def sources_of(graph: GraphInput) -> list[Source]:
    """All that has to be read."""
    sources: list[Source] = list(graph.edges)
    for tables in graph.edge_tables.values():
        sources += tables
    for nodes in graph.nodes.values():
        sources += nodes.tables
        sources += [table for table in (nodes.ids, nodes.listed) if table]
        if nodes.earlier and nodes.earlier.ids:
            sources.append(nodes.earlier.ids)
    return sources + _drop_lists(graph)


def _drop_lists(graph: GraphInput) -> list[Source]:
    of_nodes = [table for nodes in graph.nodes.values() for table in nodes.dropped]
    return [*of_nodes, *(source for _, source in graph.dropped_edges)]


def _listed_edges(
    workspace: Workspace,
    graph: GraphInput,
    loaded: Mapping[int, Loaded],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> list[EdgeList]:
    collected = collect_edges(workspace, graph, loaded, nodes, options)
    if graph.earlier is None:
        return finish_edges(workspace, collected, options)
    if graph.earlier.grows:
        return grown_edges(workspace, graph.earlier, collected, options)
    return renumbered_edges(workspace, graph.earlier, collected, options)


def _declare_node_types(graph: GraphInput, options: BuildOptions) -> None:
    """Lists every node type in `graph.nodes`, with its declared count."""
    for source in graph.edges:
        src_type, _, dst_type = (valid_text("the name of a node type or relation", name) for name in source.relation)
        graph.nodes.setdefault(src_type, NodeInput())
        graph.nodes.setdefault(dst_type, NodeInput())
    if not graph.nodes:
        graph.nodes[DEFAULT_NODE_TYPE] = NodeInput()
    names = [valid_text("the name of a node type", name) for name in graph.nodes]
    for name, count in per_type(options.num_nodes, "num_nodes", names).items():
        graph.nodes[name].num_nodes = whole_number("num_nodes", count, 0, MAX_NODES)


def _warn_of_blobs(graph: GraphInput, keys: list[str], options: BuildOptions) -> None:
    if not keys:
        return
    copied = f"blobs such as {keys[0].removeprefix('blobs/')!r} are copied as they are"
    if options.renumbers:
        _log.warning(
            "%s, so any node numbers in them are the old ones; "
            "where those were the ids, `g.ids.from_original` gives the new ones",
            copied,
        )
    if _drop_lists(graph):
        _log.warning("%s, so they may still hold something of what was deleted", copied)


def _sort_layouts(workspace: Workspace, edges: EdgeList, options: BuildOptions) -> dict[str, SortedLayout]:
    last = options.layouts[-1]
    return {name: sort_layout(workspace, edges, name, options, name == last) for name in options.layouts}


def _with_rows_of(node_type: str, relations: list[_Sorted]) -> list[SortedLayout]:
    found = []
    for edges, layouts in relations:
        src_type, _, dst_type = edges.key
        row_types = {"csc": dst_type, "csr": src_type}
        found += [layout for name, layout in layouts.items() if row_types[name] == node_type]
    return found
