"""GML: keys with numbers, texts or lists of more keys. A key that is repeated has a list of values.

NetworkX's reader is not used: it takes `1e-05`, as igraph writes it, for 1 and a key `e`, and it gives the edges in
another order than the file's. `test_gml_as_igraph_writes_it` has both.
"""

from __future__ import annotations

import contextlib
import html
import re
from typing import Any

from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph, whole_text
from gformat._formats.documents.records import MAX_DEPTH, Record, as_metadata
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head
from gformat.errors import InputError

_ITEM = re.compile(r'#.*|\]|(?P<key>[^\W\d][^\s"\[\]]*)\s*(?P<value>"[^"]*"|\[|(?<=\s)[^\s"\[\]]+)|(?P<other>\S)')
_ENTITY = re.compile(r"&#?\w+;")
_LIST_START = "_networkx_list_start"  # which NetworkX writes before the only item of a list


def read_gml(head: Head, options: ReadOptions) -> GraphInput:
    name = head.file.name
    graph = _parse(head).get("graph")
    if not isinstance(graph, dict):
        raise InputError(f"{name} must hold one `graph [ ... ]`")
    document = Document.of(head, "GML")
    is_directed = bool(graph.pop("directed", 0))
    graph.pop("multigraph", None)
    try:
        document.nodes = [{ID: node.pop("id")} | node for node in _as_list(graph.pop("node", []))]
        for edge in _as_list(graph.pop("edge", [])):
            document.add_edge({SOURCE: edge.pop("source"), TARGET: edge.pop("target")} | edge, is_directed)
    except (KeyError, AttributeError, TypeError):
        raise InputError(f"{name} has a node without an id, or an edge without a source and a target") from None
    document.metadata = as_metadata(graph)
    return as_graph(document, options)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse(head: Head) -> Record:
    text = whole_text(head, "GML")
    open_lists: list[Record] = [{}]
    for found in _ITEM.finditer(text):
        key, word = found["key"], found["value"]
        if found["other"] or (found[0] == "]" and len(open_lists) == 1):
            line = head.first_number + text.count("\n", 0, found.start())
            raise head.file.error(line, f"the GML is cut off or not valid at {text[found.start() :][:30]!r}")
        if found[0] == "]":
            open_lists.pop()
        elif key:
            record, value = open_lists[-1], _value(word)
            if key in record:
                record[key] = _as_list(record[key])
                record[key].append(value)
            else:
                record[key] = [] if value in (_LIST_START, "[]") else value
            if word == "[":
                open_lists.append(value)
            if len(open_lists) > MAX_DEPTH:
                raise InputError(f"{head.file.name} has lists that are nested too deeply, beyond {MAX_DEPTH}")
    if len(open_lists) > 1:
        raise InputError(f"{head.file.name} is cut off: a list is not closed")
    return open_lists[0]


def _value(word: str) -> Any:
    if word == "[":
        return {}
    if word.startswith('"'):
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), word[1:-1])
    for number in (int, float) if "_" not in word else ():
        with contextlib.suppress(ValueError):
            return number(word)
    return word
