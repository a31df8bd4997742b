"""Turns the nodes and edges of a parsed document into Arrow tables, which are then read like any others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa

from gformat._formats import notes
from gformat._formats.documents.records import Record, as_table
from gformat._formats.guess.names import columns_named
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS, EdgeSource, GraphInput, NodeInput, RelationKey
from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import arrow_table, column_kind, table_rows
from gformat._formats.read.table import InputTable
from gformat._formats.schema import Schema
from gformat._formats.tables import data_table, edge_graph
from gformat._formats.text.files import Head
from gformat.errors import InputError, UsageError

MAX_BYTES = 1 << 28  # of text, after unpacking
# The keys of a record that are no attributes.
ID, SOURCE, TARGET = "(id)", "(source)", "(target)"


@dataclass
class Document:
    name: str
    format: str
    files: Sequence[str] = ()
    nodes: list[Record] = field(default_factory=list)  # each with ID
    directed: list[Record] = field(default_factory=list)  # each with SOURCE and TARGET
    undirected: list[Record] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    has_string_ids: bool = False  # the format could have had integers
    is_object: bool = False  # of Python, so its values have their own types

    @staticmethod
    def of(head: Head, kind: str, **fields: Any) -> Document:
        return Document(head.file.name, kind, head.file.stream.files, **fields)

    def add_edge(self, record: Record, is_directed: bool) -> None:
        (self.directed if is_directed else self.undirected).append(record)


def whole_text(head: Head, kind: str) -> str:
    chunks = []
    size = 0
    for chunk in head.file.chunks(head.start):
        size += len(chunk)
        if size > MAX_BYTES:
            advice = "save its nodes and edges as CSV, Parquet or JSON Lines, which have no limit"
            raise InputError(f"{head.file.name} is above the limit of {MAX_BYTES >> 20} MiB for {kind}; {advice}")
        chunks.append(chunk)
    return head.file.decoded(b"".join(chunks), head.start)


def as_graph(document: Document, options: ReadOptions) -> GraphInput:
    if options.bipartite:
        raise UsageError(f"{document.name} has one set of nodes, so leave out --bipartite")
    nodes = {DEFAULT_NODE_TYPE: node_input(document, document.nodes, options)}
    return GraphInput(edge_sources(document, options), nodes, metadata=document.metadata)


def node_input(document: Document, records: Sequence[Record], options: ReadOptions) -> NodeInput:
    if not records:
        return NodeInput()
    nodes = as_table(document.name, records, (ID,), options)
    by_id = replace(options, id_column=ID)
    listed = data_table(as_input(document, nodes.select([ID]), "node"), by_id, Schema(), None, "node")
    if not (options.keep_columns or options.columns):
        return NodeInput(listed=listed)
    table = data_table(as_input(document, nodes, "node"), by_id, Schema(), None, "node")
    return NodeInput(listed=listed, tables=[replace(table, reading=table.reading._replace(settings=()))])


def edge_sources(document: Document, options: ReadOptions, relation: RelationKey = HOMOGENEOUS) -> list[EdgeSource]:
    """An undirected edge is stored in both directions. Where there are both kinds, the directed ones come first."""
    if options.src is not None or options.dst is not None:
        raise UsageError(f"{document.name} says what its endpoints are, so leave out --src and --dst")
    edges = as_table(document.name, [*document.directed, *document.undirected], (SOURCE, TARGET), options)
    edges, options = _with_whole_roles(document.name, edges, options)
    options = replace(options, src=SOURCE, dst=TARGET)

    def source(rows: Any, symmetric: bool) -> EdgeSource:
        (found,) = edge_graph(as_input(document, rows, "edge"), options, Schema()).edges
        return replace(found, relation=relation, symmetric=symmetric, reading=found.reading._replace(settings=()))

    cut = len(document.directed)
    sources = [source(edges[:cut], False)] if cut or not document.undirected else []
    if document.undirected:
        sources.append(source(edges[cut:], True))
        notes.note(document.name, "each of its undirected edges is stored in both directions")
    return sources


def _with_whole_roles(file: str, edges: Any, options: ReadOptions) -> tuple[Any, ReadOptions]:
    """An edge without a weight has 1, as in NetworkX and Gephi. Any other attribute that some lack is plain data."""
    names = edges.column_names
    for role in ("weight", "time", "relation"):
        asked = getattr(options, role)
        found = [names.index(asked)] if asked in names else []
        for index in columns_named(role, names, range(len(names))) if asked is None else found:
            column = edges[index]
            is_single = column_kind(column.type) not in ("list", "empty")
            if role == "weight" and is_single and column.null_count:
                notes.note(file, f"the {column.null_count:,} edges without {names[index]!r} have the weight 1")
                edges = edges.set_column(index, names[index], column.fill_null(pa.scalar(1).cast(column.type)))
            elif asked is None and (column.null_count or not is_single):
                unused: dict[str, Any] = {role: "none"}
                options = replace(options, **unused)
    return edges, options


def as_input(document: Document, table: Any, noun: str) -> InputTable:
    return arrow_table(
        document.name,
        table.schema,
        table_rows(table),
        partial(_position, noun),
        format=document.format,
        source_fields={"files": document.files, "local_only": True},
        has_dates=document.is_object,
        has_string_ids=document.has_string_ids,
        has_exact_names=document.is_object,
    )


def _position(noun: str, row: int) -> str:
    return f"{noun} {row + 1}"
