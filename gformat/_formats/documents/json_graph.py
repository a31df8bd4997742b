"""JSON: a list of edges, a node-link document, or a map from each node to its neighbours."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from gformat._formats import notes
from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph, as_input, whole_text
from gformat._formats.documents.records import Record, as_metadata, as_table
from gformat._formats.guess.content import no_edge_list
from gformat._formats.guess.documents import endpoint_keys, graph_parts, is_neighbor_map, node_key
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.text.files import Head
from gformat.errors import InputError


def read_json(head: Head, options: ReadOptions) -> GraphInput | InputTable:
    value = _parse(head)
    if isinstance(value, dict):
        parts = graph_parts(value)
        if parts is None and is_neighbor_map(value):
            return _from_neighbors(head, value, options)
        if parts is None:
            value = _rows_of(head, value)
        elif parts.nodes is None and parts.directed is None:
            value = parts.edges
        else:
            document = _node_link(head, parts.nodes or [], parts.edges, parts.directed, options)
            if isinstance(own := value.get("graph"), dict) and graph_parts(own) is None:
                document.metadata = as_metadata(own)
            return as_graph(document, replace(options, src=None, dst=None))
    return _table(head, value, "edge", options)


def open_json_table(head: Head, options: ReadOptions) -> InputTable:
    """A list of objects, or a map from each id to its object, its value or its vector."""
    value = _parse(head)
    if isinstance(value, dict):
        stem = head.file.name.rpartition("/")[2].partition(".")[0]
        value = [{"id": key} | (item if isinstance(item, dict) else {stem: item}) for key, item in value.items()]
    return _table(head, value, "item", options)


def _parse(head: Head) -> Any:
    text = whole_text(head, "JSON")
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or not text.lstrip().startswith("["):
                raise
        return json.loads("[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]")  # an array on each line
    except json.JSONDecodeError as error:
        raise head.file.error(error.lineno, f"the JSON is cut off or not valid: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{head.file.name} nests too deeply, or has too long a number: {error}") from None


def _rows_of(head: Head, value: dict[str, Any]) -> list[Record]:
    """One edge, or a table by its columns, as pandas writes it."""
    if endpoint_keys(list(value)) is None:
        raise InputError(f"{head.file.name}: {no_edge_list(head.first_text())}; it has the keys {list(value)[:10]}")
    columns = {name: dict(enumerate(column)) if isinstance(column, list) else column for name, column in value.items()}
    if not all(isinstance(column, dict) for column in columns.values()):
        return [value]
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return [{name: column.get(row) for name, column in columns.items()} for row in rows]


def _records(head: Head, items: Any, noun: str) -> list[Record]:
    """An array's items get the names 0, 1, 2. Cytoscape wraps each object in `data`."""
    if not isinstance(items, list):
        raise InputError(f"{head.file.name} must have a list of {noun}s, but has {json.dumps(items)[:60]}")
    records = []
    for number, item in enumerate(items, 1):
        if isinstance(item, list):
            item = {str(index): value for index, value in enumerate(item)}
        if not isinstance(item, dict):
            raise InputError(
                f"{head.file.name}, {noun} {number}: expected an object or an array, but found {item!r:.60}"
            )
        is_wrapped = isinstance(item.get("data"), dict) and not item.keys() & {"id", "source", "src", "from"}
        beside = {key: value for key, value in item.items() if key != "data"}
        records.append(beside | item["data"] if is_wrapped else item)
    return records


def _table(head: Head, items: Any, noun: str, options: ReadOptions) -> InputTable:
    records = _records(head, items, noun)
    table = as_table(head.file.name, records, () if records else ("src", "dst"), options)
    return as_input(Document.of(head, "JSON", has_string_ids=True), table, noun)


def _node_link(head: Head, nodes: Any, edges: Any, directed: bool | None, options: ReadOptions) -> Document:
    name = head.file.name
    if isinstance(nodes, dict):
        nodes = [{"id": key} | (item if isinstance(item, dict) else {"value": item}) for key, item in nodes.items()]
    if isinstance(nodes, list):
        nodes = [item if isinstance(item, (dict, list)) else {"id": item} for item in nodes]
    document = Document.of(head, "node-link JSON", nodes=_records(head, nodes, "node"), has_string_ids=True)
    links = _records(head, edges, "edge")
    if links:
        keys = endpoint_keys(list(links[0]), options)
        if keys is None:
            raise InputError(f"{name}: the edges have the keys {list(links[0])[:10]}; name two with --src and --dst")
        src, dst = keys
        for link in links:
            link |= {SOURCE: link.pop(src, None), TARGET: link.pop(dst, None)}
            if src == "0" and "2" in link:
                third = link.pop("2")
                link |= third if isinstance(third, dict) else {"weight": third}
            document.add_edge(link, is_directed=directed is not False)
    key = node_key(name, document.nodes, [link[end] for link in links for end in (SOURCE, TARGET)])
    for index, node in enumerate(document.nodes):
        node[ID] = index if key is None else node.pop(key, None)
    if directed is None and not options.undirected:
        notes.note(
            name, "it does not say whether it is directed; edges are read as listed, and --undirected adds reverses"
        )
    return document


def _from_neighbors(head: Head, neighbors: dict[str, list[Any]], options: ReadOptions) -> GraphInput:
    document = Document.of(head, "JSON neighbour lists")
    document.directed = [{SOURCE: node, TARGET: other} for node, others in neighbors.items() for other in others]
    ids = dict.fromkeys([*neighbors, *(str(edge[TARGET]) for edge in document.directed)])
    document.nodes = [{ID: node} for node in ids]
    notes.note(head.file.name, "read it as a map from each node to its neighbours")
    return as_graph(document, options)
