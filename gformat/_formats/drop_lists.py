"""The lists of nodes and edges that a build deletes. They are read like any table, with the command's options."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.find.locations import expand
from gformat._formats.guess.dialect import sniff
from gformat._formats.guess.names import is_id_header, is_named, names_nodes, plain_name, sounds_like_a_name
from gformat._formats.guess.sample import take_sample
from gformat._formats.model import EdgeSource, GraphInput, NodeInput, OtherCells, Table
from gformat._formats.numpy import arrays
from gformat._formats.options import DOUBLE_COLON, ReadOptions
from gformat._formats.read.frames import is_table
from gformat._formats.read.table import InputTable
from gformat._formats.readers import InputReader
from gformat._formats.schema import Schema
from gformat._formats.tables import data_table
from gformat._formats.text.files import Head
from gformat._runtime.arguments import as_path
from gformat.errors import InputError, UsageError

_BLANK_BYTES = 64  # a file of no more than this many blanks counts as empty
_MOST_TITLES = 5


def add_drop_lists(graph: GraphInput, reader: InputReader, options: ReadOptions) -> None:
    for name, value in _by_name(options.drop_nodes).items():
        node_type = _node_type(graph, name)
        for each in _lists(reader, value, options):
            graph.nodes.setdefault(node_type, NodeInput()).dropped += _nodes(reader, each, options, node_type)
    for key, value in _by_name(options.drop_edges).items():
        name = ":".join(key) if isinstance(key, tuple) else key
        for each in _lists(reader, value, options):
            graph.dropped_edges += [(name, source) for source in _edges(reader, each, options)]


def _by_name(given: Any) -> Mapping[Any, Any]:
    if given is None:
        return {}
    return given if isinstance(given, Mapping) else {None: given}


def _node_type(graph: GraphInput, name: str | None) -> str:
    types = graph.node_types()
    if name is None and len(types) == 1:
        return types[0]
    if name is None or name not in types:
        raise UsageError(f"the graph has the node types {types}; say whose nodes to drop, as in {types[0]}=FILE")
    return name


def _lists(reader: InputReader, value: Any, options: ReadOptions) -> list[Any]:
    """Without the empty ones, which a job that runs every night will often have."""
    if isinstance(value, (list, tuple, set, frozenset, range)):
        return [list(value)] if value else []
    if not isinstance(value, (str, os.PathLike)):
        return [value]
    names = expand(as_path(value), options.storage_options)
    starts = {name: reader.spool.stream(name).head(_BLANK_BYTES + 1) for name in names}
    return [name for name, start in starts.items() if start.strip() or len(start) > _BLANK_BYTES]


def _edges(reader: InputReader, value: Any, options: ReadOptions) -> list[EdgeSource]:
    """Only the endpoints and the relation count, so the options that choose other columns do not apply."""
    options = options.without_inherited("header", "skip_rows", "delimiter")  # a wrong one would hide a pair
    options = replace(options, has_known_ids=True)
    opened = reader.open(value, replace(options, format=None, weight=None, time=None, relation=None))
    if any(isinstance(each, InputTable) and each.lookup(options.src) is None for each in opened):
        options = options.without_inherited("src", "dst")
    has_relation = all(isinstance(each, InputTable) and each.lookup(options.relation) is not None for each in opened)
    relation = options.relation if has_relation or options.relation == "none" else None
    endpoints_only = replace(options, weight=None, time=None, relation=relation, columns=(), keep_columns=False)
    endpoints_only = replace(endpoints_only, bipartite=bool(options.bipartite), directed=True, undirected=False)
    listed = reader.edges(opened, endpoints_only)
    if any(source.graph_column is not None for source in listed.edges):
        raise UsageError("the edges to drop take no graph ids; name their nodes by the ids that `export` writes")
    if any(nodes.ids for nodes in listed.nodes.values()):
        raise UsageError("the edges to drop must be a plain list of edges, with original ids")
    return listed.edges


def _nodes(reader: InputReader, value: Any, options: ReadOptions, node_type: str) -> list[Table]:
    if not isinstance(value, str) and not is_table(value):
        return [arrays.table("the nodes to drop", {}, arrays.as_column(value))]
    comment = options.without_inherited("comment").comment or "none"  # an id may start with #
    plain = replace(options.for_tables(), comment=comment, columns=(), exclude_columns=(), id_column=None)
    above: list[str] = []
    opened = reader.open_data(value, plain, None, "node")
    if any(isinstance(table, InputTable) and table.is_text for table in opened):
        plain, above = _text_layout(*reader.head(value, plain))
        opened = reader.open_data(value, plain, None, "node")
    tables: list[Table] = []
    for table in opened:
        if not isinstance(table, InputTable):
            raise InputError(f"{table.name} holds arrays, but a list of nodes to drop is text or a table")
        named = _id_column(table, options, node_type)
        column = named or 0
        ids_only = replace(plain, id_column=column, columns=[table.data_name(column)])
        tables.append(data_table(table, ids_only, Schema(), None, "node"))
        tables += _other_cells(table, above, is_guess=named is None)
    return tables


def _text_layout(head: Head, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
    """The options that read a list, and the lines above its first id."""
    sample = take_sample(head, options)
    if sample.delimiter in (" ", DOUBLE_COLON):  # an id may hold these
        options = replace(options, delimiter="\t")
        sample = take_sample(head, options)
    if sample.rows and any(map(is_id_header, sample.rows[0].cells)):
        options = replace(options, header=True)
    rows = sniff(sample, options, 1).sample
    if all(len(row.cells) == 1 for row in sample.rows):
        titles = _count_titles([row.cells[0] for row in sample.rows])
        if titles and len(rows) > len(sample.rows) - titles:
            rows = sample.rows[titles:]
            options = replace(options, skip_rows=rows[0].line.number - 1, header=False)
    above = [row for row in sample.rows if not rows or row.line.number < rows[0].line.number]
    for line, _ in above:
        notes.note(
            head.file.name, f"took line {line.number} for a title or header: {line.text[:60]!r}", "above the ids"
        )
    return options, [row.cells[0] for row in above]


def _count_titles(lines: list[str]) -> int:
    """In one column, no width tells a title from a row. It is a phrase above ids that have no blanks."""
    count = len(list(takewhile(lambda line: " " in line, lines)))
    if count in (0, len(lines)) or count > _MOST_TITLES or any(" " in line for line in lines[count:]):
        return 0
    has_header = bool(sounds_like_a_name(lines[count]) or is_id_header(lines[count])) and count + 1 < len(lines)
    return count + has_header


def _id_column(table: InputTable, options: ReadOptions, node_type: str) -> int | None:
    """None where nothing names it."""
    if len(table.kinds) == 1:
        return 0
    is_position = str(options.id_column).isdigit()
    if not (is_position and "id_column" in options.inherited) and table.lookup(options.id_column) is not None:
        return table.lookup(options.id_column)
    of_type = [column for column, name in enumerate(table.names) if is_named(name, f"{plain_name(node_type)}(?:id)?")]
    likely = of_type or [column for column, name in enumerate(table.names) if names_nodes(name) or is_id_header(name)]
    if len(likely) > 1:
        raise InputError(f"{table.name}: which of {table.names[:20]} has the ids to drop? Name it with --id-column")
    return likely[0] if likely else None


def _other_cells(table: InputTable, above: list[str], is_guess: bool) -> Iterator[OtherCells]:
    """No guess at a list's layout may leave a node in the graph."""
    names = [cell for cell in above if sounds_like_a_name(cell) or is_id_header(cell)]
    beside = [cell for other in table.columns[1:] if is_guess for cell in table.sample(other)]
    refusals = {
        "": [cell for cell in above if cell not in names],
        "it looks like a header; rename it if it is one, and else put a header above it": names,
        "it is not in the first column; write one id a line, or add a header such as `id,reason`": beside,
    }
    for refusal, cells in refusals.items():
        if any(cells):
            ids = arrays.as_column(np.array([cell for cell in cells if cell], object))
            yield OtherCells(**vars(arrays.table(table.name, {}, ids)), refusal=refusal)
