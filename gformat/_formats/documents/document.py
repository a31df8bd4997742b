"""Turns the nodes and edges of a parsed document into Arrow tables, which are then read like any others."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa

from gformat._formats import notes
from gformat._formats.model import DEFAULT_NODE_TYPE, EdgeSource, GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import arrow_table, table_rows
from gformat._formats.read.table import InputTable
from gformat._formats.schema import Schema
from gformat._formats.tables import data_table, edge_graph
from gformat._formats.text.files import Head, TextFile
from gformat.errors import InputError, UsageError

MAX_BYTES = 1 << 28  # of text, after unpacking
MAX_DEPTH = 32  # of attributes within attributes
MAX_CELLS = 1 << 28  # rows times attributes, which sparse attributes can make far more than the text has
# The keys of a record that are no attributes.
ID, SOURCE, TARGET = "(id)", "(source)", "(target)"

Record = dict[str, Any]


@dataclass
class Document:
    file: TextFile
    format: str
    nodes: list[Record] = field(default_factory=list)  # each with ID
    directed: list[Record] = field(default_factory=list)  # each with SOURCE and TARGET
    undirected: list[Record] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    has_string_ids: bool = False  # the format could have had integers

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
    """An undirected edge is stored in both directions. Where there are both kinds, the directed ones come first."""
    name = document.file.name
    if options.bipartite or options.src is not None or options.dst is not None:
        raise UsageError(f"{name} says what its endpoints and its nodes are, so leave out --src, --dst and --bipartite")
    edges = as_table(name, [*document.directed, *document.undirected], (SOURCE, TARGET))
    cut = len(document.directed)
    graph = GraphInput(metadata=document.metadata)
    if cut or not document.undirected:
        graph.edges.append(_edge_source(document, edges[:cut], options))
    if document.undirected:
        graph.edges.append(replace(_edge_source(document, edges[cut:], options), symmetric=True))
        notes.note(name, "each of its undirected edges is stored in both directions")
    if document.nodes:
        nodes = as_table(name, document.nodes, (ID,))
        by_id = replace(options, id_column=ID)
        listed = data_table(_input(document, nodes.select([ID]), "node"), by_id, Schema(), None, "node")
        table = data_table(_input(document, nodes, "node"), by_id, Schema(), None, "node")
        table = replace(table, reading=table.reading._replace(settings=()))
        graph.nodes[DEFAULT_NODE_TYPE] = NodeInput(listed=listed, tables=[table])
    return graph


def _edge_source(document: Document, table: Any, options: ReadOptions) -> EdgeSource:
    endpoints = replace(options, src=SOURCE, dst=TARGET, keep_columns=True)
    (source,) = edge_graph(_input(document, table, "edge"), endpoints, Schema()).edges
    return replace(source, reading=source.reading._replace(settings=()))


def _input(document: Document, table: Any, noun: str) -> InputTable:
    return replace(as_input(document.file, document.format, table, noun), has_string_ids=document.has_string_ids)


def as_input(file: TextFile, kind: str, table: Any, noun: str) -> InputTable:
    fields = {"files": file.stream.files, "local_only": True}
    locate = partial(_position, noun)
    return arrow_table(
        file.name, table.schema, table_rows(table), locate, format=kind, source_fields=fields, has_dates=False
    )


def _position(noun: str, row: int) -> str:
    return f"{noun} {row + 1}"


def as_table(file: str, records: Sequence[Record], ids: Sequence[str] = ()) -> Any:
    """A column for each key, starting with `ids`. A record that lacks a key has a null."""
    flat = [_flattened(file, record) for record in records]
    names = dict.fromkeys([*ids, *(name for record in flat for name in record)])
    if len(names) * len(flat) > MAX_CELLS:
        raise InputError(
            f"{file} has {len(names)} attributes on {len(flat)} items, above the limit of {MAX_CELLS} cells"
        )
    columns = {}
    for name in names:
        column = _column(file, [record.get(name) for record in flat])
        if column is not None:
            columns[name] = column
        elif name in ids:
            raise InputError(f"{file}: an id must be an integer or text, but one is a list")
        else:
            notes.warn(file, f"left out {name!r}, since it holds lists, and they are not all of equally many numbers")
    return pa.table(columns)


def _flattened(file: str, record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> Record:
    if depth > MAX_DEPTH:
        raise InputError(f"{file} has attributes that are nested deeper than the limit of {MAX_DEPTH}")
    flat: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(file, value, f"{prefix}{name}.", depth + 1)
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _column(file: str, values: list[Any]) -> Any:
    """Single values of several types, or integers beyond 64 bits, become text. None stands for any other mixture."""
    types = set(map(type, values)) - {type(None)}
    try:
        if types == {list}:
            return _lists(values)
        if list in types:
            return None
        if len(types) < 2 or types == {int, float}:
            with contextlib.suppress(pa.ArrowInvalid, OverflowError):
                return pa.array(values, None if values else pa.int64())
        return pa.array([value if isinstance(value, (str, type(None))) else json.dumps(value) for value in values])
    except UnicodeError as error:
        raise InputError(f"{file} has text that is not valid Unicode: {error}") from None


def _lists(values: list[Any]) -> Any:
    """Only lists of numbers, of one length."""
    lists = [value for value in values if value is not None]
    types = {type(item) for items in lists for item in items}
    if len(set(map(len, lists))) > 1 or not types or not types <= {int, float, type(None)}:
        return None
    try:
        return pa.array(values)
    except (pa.ArrowInvalid, OverflowError):
        return None
