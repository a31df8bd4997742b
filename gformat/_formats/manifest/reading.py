"""A whole manifest as one graph (docs/converting.md)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gformat._container.header import MAX_NODES
from gformat._formats import notes
from gformat._formats.manifest.database import add_tables
from gformat._formats.manifest.entries import FILE_OPTIONS, Entries
from gformat._formats.manifest.parsing import MAX_BYTES, parse, section
from gformat._formats.manifest.relations import add_relation
from gformat._formats.model import GraphInput, NodeInput, end_types
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat._runtime.arguments import whole_number
from gformat.errors import InputError, UsageError

if TYPE_CHECKING:
    from gformat._formats.detect import InputReader

_NODE_OPTIONS = ("id_column", *FILE_OPTIONS)


def read_manifest(stream: Stream, reader: InputReader, options: ReadOptions) -> GraphInput:
    content = stream.head(MAX_BYTES + 1)
    manifest = parse(stream.name, content)
    entries = Entries(stream, reader, replace(options, format=None))
    try:
        graph = _graph(manifest, entries)
    except UsageError as error:
        raise InputError(f"{stream.name}: {error}") from None
    graph.stamp = content.hex()
    _warn_of_lone_types(stream.name, graph)
    _warn_of_time_units(stream.name, graph)
    return graph


def _graph(manifest: Mapping[str, Any], entries: Entries) -> GraphInput:
    section(manifest, "the manifest", ("nodes", "edges", "tables", "metadata"))
    graph = GraphInput(metadata=dict(section(manifest.get("metadata", {}), "[metadata]")))
    for name, entry in section(manifest.get("nodes", {}), "[nodes]").items():
        graph.nodes[name] = _nodes(name, entry, entries)
    add_tables(graph, section(manifest.get("tables", {}), "[tables]"), entries)
    relations = manifest.get("edges", [])
    if not isinstance(relations, list) or not (relations or graph.nodes):
        raise UsageError("the manifest needs an [[edges]] section for each relation, or [tables.NAME] for each table")
    for entry in relations:
        add_relation(graph, entry, entries)
    return graph


def _nodes(name: str, value: Any, entries: Entries) -> NodeInput:
    entry = section(value, f"[nodes.{name}]", ("num_nodes", "data", *_NODE_OPTIONS))
    nodes = NodeInput()
    if "num_nodes" in entry:
        nodes.num_nodes = whole_number("num_nodes", entry["num_nodes"], 0, MAX_NODES)
    nodes.tables = entries.reader.tables(entries.data(entry), entries.options(entry, _NODE_OPTIONS), "node")
    return nodes


def _warn_of_lone_types(file: str, graph: GraphInput) -> None:
    relations = [source.relation for source in graph.edges] + [key.relation for key in graph.foreign_keys]
    linked = {name for relation in relations for name in end_types(relation)}
    alone = graph.nodes.keys() - linked
    if linked and alone:
        notes.warn(file, f"no relation has the node type {min(alone)!r}")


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
