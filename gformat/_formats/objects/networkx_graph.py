"""NetworkX graphs. They hold a Python object per node and edge, so they are read as a document is."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph
from gformat._formats.documents.records import as_metadata
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_NAME = "the NetworkX graph"


def from_networkx(graph: Any, options: ReadOptions) -> GraphInput:
    for node in graph.nodes:
        if not isinstance(node, (str, int, np.integer)) or isinstance(node, bool):
            raise InputError(f"nodes must be integers or text, but one is {node!r}; see networkx.relabel_nodes")
    if len(set(map(str, graph.nodes))) < len(graph):
        raise InputError(f"{_NAME} has an integer and a text that are the same id, such as 1 and '1'; relabel one")
    document = Document(_NAME, "a NetworkX graph", is_object=True)
    document.metadata = as_metadata(graph.graph)
    document.nodes = [attributes | {ID: node} for node, attributes in graph.nodes(data=True)]
    names = set()
    for source, target, attributes in graph.edges(data=True):
        document.add_edge(attributes | {SOURCE: source, TARGET: target}, graph.is_directed())
        names.update(attributes)
    # Only the exact names have roles; an attribute such as `date` is plain data.
    lacking = [role for role in ("weight", "time", "relation") if role not in names and getattr(options, role) is None]
    unused: dict[str, Any] = dict.fromkeys(lacking, "none")
    return as_graph(document, replace(options, **unused))
