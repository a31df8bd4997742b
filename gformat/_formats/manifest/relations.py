"""A manifest's `[[edges]]` sections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gformat._formats.manifest.entries import FILE_OPTIONS, Entries
from gformat._formats.manifest.parsing import section
from gformat._formats.model import (
    HOMOGENEOUS,
    EdgeSource,
    GraphInput,
    NodeInput,
    RelationKey,
    end_types,
    is_bipartite,
    reverse_key,
)
from gformat._formats.options import ReadOptions
from gformat._formats.shards import add_listed
from gformat.errors import UsageError

_EDGE_OPTIONS = (
    *FILE_OPTIONS,
    "format",
    "src",
    "dst",
    "weight",
    "time",
    "keep_columns",
    "weight_dtype",
    "edge_axis",
    "variable",
)


@dataclass(frozen=True)
class _RelationOptions(ReadOptions):
    key: RelationKey = HOMOGENEOUS

    @property
    def end_types(self) -> tuple[str, ...]:
        return end_types(self.key)


def add_relation(graph: GraphInput, value: Any, entries: Entries) -> None:
    entry = section(value, "[[edges]]", ("relation", "files", "data", *_EDGE_OPTIONS))
    relation = _relation_of(entry)
    for key in graph.foreign_keys:
        if relation in (key.relation, reverse_key(key.relation)):
            raise UsageError(f"the relation {relation} is that of the foreign key {key.column!r}; rename it")
    options = entries.options(entry, _EDGE_OPTIONS)
    is_bipartite_list = is_bipartite(relation) and options.format in ("matrix", "adjlist")
    options = replace(options, bipartite=is_bipartite_list, node_data=None, edge_data=None)
    typed_options = _RelationOptions(**vars(options), key=relation)
    part = entries.reader.files(entries.paths(entry["files"]), typed_options, manifests=False)
    for source in part.edges:
        if source.symmetric and is_bipartite(relation):
            raise UsageError(f"{source.name} is symmetric, so it cannot link two node types")
        graph.edges.append(replace(source, relation=relation))
        for own_type, node_type in zip(end_types(source.relation), end_types(relation)):
            given = part.nodes.get(own_type, NodeInput())
            if given.ids or given.tables or part.edge_tables or source.num_records is not None:
                raise UsageError(f"{source.name} holds more than a list of edges, so a manifest cannot use it")
            _take_count(graph, node_type, given, source)
    _take_listed(graph, part, relation)
    data_options = replace(options.for_tables(), id_column=None, delimiter=options.delimiter, decimal=options.decimal)
    tables = entries.reader.tables(entries.data(entry), data_options, "edge")
    graph.edge_tables.setdefault(relation, []).extend(tables)


def _relation_of(entry: Mapping[str, Any]) -> RelationKey:
    match entry:
        case {"relation": [str(src_type), str(name), str(dst_type)], "files": _}:
            return (src_type, name, dst_type)
    raise UsageError('each [[edges]] needs files, and a relation such as ["author", "writes", "paper"]')


def _take_listed(graph: GraphInput, part: GraphInput, relation: RelationKey) -> None:
    """An adjacency list or a labelled matrix has nodes without edges. KONECT's counts hold for it alone."""
    if not part.edges or part.defaults.get("ids") == "map":
        return
    for own_type, node_type in zip(end_types(part.edges[0].relation), end_types(relation)):
        given = part.nodes.pop(own_type, NodeInput())  # one type at both ends lists the sources
        add_listed(graph.nodes.setdefault(node_type, NodeInput()), given.listed)


def _take_count(graph: GraphInput, node_type: str, given: NodeInput, source: EdgeSource) -> None:
    """A matrix says how many nodes there are."""
    nodes = graph.nodes.setdefault(node_type, NodeInput())
    if not given.numbered:
        return
    if nodes.num_nodes not in (None, given.num_nodes):
        raise UsageError(f"{source.name} has {given.num_nodes} nodes of the type {node_type!r}, not {nodes.num_nodes}")
    nodes.num_nodes = given.num_nodes
    nodes.numbered = True
