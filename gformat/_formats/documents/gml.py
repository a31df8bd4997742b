"""GML, through NetworkX. Edges come in the order of their first nodes, and not in that of the file."""

from __future__ import annotations

import re

from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph, whole_text
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head
from gformat._runtime.arguments import import_extra
from gformat.errors import InputError

_OPENING = re.compile(r'"[^"]*"|#.*|(?P<graph>\bgraph\s*\[)')
_MULTIGRAPH = re.compile(r"^\s*multigraph\s+[01]\s*$", re.MULTILINE)


def read_gml(head: Head, options: ReadOptions) -> GraphInput:
    networkx = import_extra("networkx", "networkx")
    text = whole_text(head, "GML")
    try:
        graph = networkx.parse_gml(_as_multigraph(text), label=None)
    except RecursionError:
        raise InputError(f"{head.file.name} has lists that are nested too deeply") from None
    except (networkx.NetworkXError, AttributeError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{head.file.name} is cut off, or is not valid GML: {str(error)[:200]}") from None
    document = Document(head.file, "GML")
    document.metadata = {key: value for key, value in graph.graph.items() if isinstance(value, str)}
    document.nodes = [attributes | {ID: node} for node, attributes in graph.nodes(data=True)]
    for source, target, attributes in graph.edges(data=True):
        document.add_edge(attributes | {SOURCE: source, TARGET: target}, graph.is_directed())
    return as_graph(document, options)


def _as_multigraph(text: str) -> str:
    """NetworkX refuses parallel edges unless a file announces them, which other writers do not."""
    text = _MULTIGRAPH.sub("", text)
    opening = next((found for found in _OPENING.finditer(text) if found["graph"]), None)
    if opening is None:
        return text
    return f"{text[: opening.end()]} multigraph 1 {text[opening.end() :]}"
