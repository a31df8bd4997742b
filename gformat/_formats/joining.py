"""Reads the files that a manifest names, and joins them to one graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import xxhash

from gformat._formats import notes
from gformat._formats.find.locations import is_paths
from gformat._formats.manifest.sections import EdgeSection, Entry, GraphSizes, Manifest, NodeSection
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    EdgeBatch,
    EdgeSource,
    ForeignKey,
    GraphInput,
    NodeInput,
    Table,
    endpoint_names,
    endpoint_types,
    expect_count,
    is_bipartite,
    with_batches,
)
from gformat._formats.read.table import require_columns
from gformat._formats.readers import InputReader
from gformat._formats.shards import add_listed, join_tables, stack_tables
from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat.errors import InputError, UsageError


def read_manifest(manifest: Manifest, reader: InputReader) -> GraphInput:
    graph = GraphInput(
        metadata=manifest.metadata, blobs=manifest.blobs, defaults=manifest.defaults, stamp=manifest.stamp
    )
    try:
        for name, nodes in manifest.nodes.items():
            _add_nodes(graph, name, nodes, reader)
        for edges in manifest.edges:
            _add_edges(graph, edges, reader)
    except UsageError as error:
        if not manifest.stamp:
            raise
        raise InputError(f"{manifest.name}: {error}") from None  # the mistake is in the manifest, not in the call
    if manifest.graph_sizes:
        _make_collection(graph, manifest.graph_sizes)
    _warn_of_time_units(manifest.name, graph)
    return graph


def _table(entry: Entry, reader: InputReader, owner: str) -> Table:
    return join_tables(reader.tables([(entry.name, file) for file in entry.files], entry.options, owner, entry.schema))


def _add_nodes(graph: GraphInput, name: str, section: NodeSection, reader: InputReader) -> None:
    tables = [_table(entry, reader, "node") for entry in section.data]
    nodes = graph.nodes[name] = NodeInput(section.num_nodes, section.numbered, tables=tables)
    if section.has_ids:
        entry = section.data[0]
        only_ids = replace(entry.options, columns=[str(entry.options.id_column)])
        nodes.ids = _table(replace(entry, options=only_ids), reader, "node")
    if section.stacked:
        nodes.tables.append(stack_tables([_table(entry, reader, "node") for entry in section.stacked]))
    if section.rows and (database := section.rows.schema.database):
        nodes.rows = _table(section.rows, reader, "node")
        nodes.tables.append(nodes.rows)
        graph.foreign_keys += [ForeignKey(name, column, target) for column, target in database.foreign_keys.items()]
        for key in database.own_lists:  # a mistyped name would leave in a column that was meant to stay out
            require_columns([nodes.rows], getattr(section.rows.options, key), f"the {key} of [tables.{name}]")


def _add_edges(graph: GraphInput, section: EdgeSection, reader: InputReader) -> None:
    relation, entry = section.relation, section.edges
    inputs = [entry.files] if is_paths(entry.files) else entry.files  # files are opened together, to compare headers
    options = replace(entry.options, bipartite=bool(entry.options.bipartite))  # the relation has the node types
    part = reader.edges([each for one in inputs for each in reader.open(one, options)], options, entry.schema)
    for source in part.edges:
        if source.symmetric and is_bipartite(relation) and not options.directed:
            raise UsageError(f"{source.name} is symmetric, so it cannot link two node types; see --directed")
        if section.num_edges is not None:
            source = replace(source, check_count=expect_count(source.name, section.num_edges, "edges"))
        graph.edges.append(replace(source, relation=relation, symmetric=source.symmetric or section.symmetric))
        for own_type, node_type in zip(endpoint_types(source.relation), endpoint_types(relation)):
            given = part.nodes.get(own_type, NodeInput())
            if given.ids or given.tables or part.edge_tables or source.num_records is not None:
                raise UsageError(f"{source.name} holds more than a list of edges, so a manifest cannot use it")
            _take_count(graph.nodes.setdefault(node_type, NodeInput()), node_type, given, source)
    # An adjacency list or a matrix with names has nodes without edges. KONECT's counts hold for it alone.
    if part.edges and part.defaults.get("ids") != "map":
        for own_type, node_type in zip(endpoint_types(part.edges[0].relation), endpoint_types(relation)):
            add_listed(graph.nodes[node_type], part.nodes.pop(own_type, NodeInput()).listed)
    if section.data:
        names = endpoint_names(part.edges)
        entries = [replace(data, schema=replace(data.schema, endpoint_names=names)) for data in section.data]
        graph.edge_tables.setdefault(relation, []).extend(_table(data, reader, "edge") for data in entries)


def _take_count(nodes: NodeInput, node_type: str, given: NodeInput, source: EdgeSource) -> None:
    """A matrix says how many nodes there are."""
    if not given.numbered:
        return
    if nodes.num_nodes not in (None, given.num_nodes):
        raise UsageError(f"{source.name} has {given.num_nodes} nodes of the type {node_type!r}, not {nodes.num_nodes}")
    nodes.num_nodes = given.num_nodes
    nodes.numbered = True


def _make_collection(graph: GraphInput, sizes: GraphSizes) -> None:
    (source,) = graph.edges
    starts = starts_of(sizes.nodes)
    graph.make_collection({DEFAULT_NODE_TYPE: starts})
    if sizes.edges is None:
        graph.edges = [with_batches(source, partial(_within_graphs, source.name, starts))]
    else:
        graph.edges = [replace(source, pieces=[partial(_shifted, source, sizes.nodes, sizes.edges)], unsplit=None)]
        graph.stamp += xxhash.xxh3_128_hexdigest(sizes.edges.data)


def _within_graphs(name: str, starts: Array, batch: EdgeBatch) -> EdgeBatch:
    src_graphs, dst_graphs = (partition_of(starts, np.asarray(endpoints)) for endpoints in (batch.src, batch.dst))
    if (crossing := src_graphs != dst_graphs).any():
        raise InputError(
            f"{name}: an edge joins the graphs {src_graphs[crossing][0] + 1} and {dst_graphs[crossing][0] + 1}"
        )
    return batch


def _shifted(source: EdgeSource, num_nodes: Array, num_edges: Array, size: int) -> Iterator[EdgeBatch]:
    first_nodes = starts_of(num_nodes)
    edge_stops = num_edges.cumsum()
    done = 0
    for batch in source.batches(size // 4):
        records = np.arange(done, done + len(batch.src))
        graphs = np.minimum(edge_stops.searchsorted(records, "right"), len(edge_stops) - 1)
        endpoints = np.stack([batch.src, batch.dst]).astype(np.int64)
        bad = ((endpoints < 0) | (endpoints >= num_nodes[graphs])).any(axis=0)
        if bad.any():
            graph = graphs[bad][0]
            where = f"{source.name}, {source.locate(int(records[bad][0]))}"
            raise InputError(f"{where}: an id is not below the {num_nodes[graph]} nodes of graph {graph}")
        src, dst = endpoints + first_nodes[graphs]
        yield EdgeBatch(src, dst)
        done += len(records)


def _warn_of_time_units(name: str, graph: GraphInput) -> None:
    """Each relation keeps its own unit, so one instant may be stored as two numbers."""
    by_unit: dict[str, str] = {}
    for source in graph.edges:
        if "time" in source.time_units:
            _, relation, _ = source.relation
            by_unit.setdefault(source.time_units["time"], relation)
    if len(set(by_unit.values())) < 2:
        return
    held = []
    for unit, relation in by_unit.items():
        kind = f"dates in {unit}" if unit else "plain numbers"
        held.append(f"those of {relation!r} are {kind}")
    notes.warn(name, f"the stored times cannot be compared across relations: {', and '.join(held)}")
