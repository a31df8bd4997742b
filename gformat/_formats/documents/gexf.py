"""GEXF, Gephi's format. Positions, colours and sizes are for drawing, and are left out.

NetworkX's reader is not used: it refuses a file with both directed and undirected edges, and one with values whose
attribute is not declared.
"""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element

from gformat._formats import notes
from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, Record, as_graph
from gformat._formats.documents.xml_tree import only_graph, parse_xml, required, typed_value
from gformat._formats.guess.cells import is_number
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head

_OWN_ATTRIBUTES = ("label", "kind", "start", "end", "timestamp")


class _Attribute(NamedTuple):
    name: str
    type: str


def read_gexf(head: Head, options: ReadOptions) -> GraphInput:
    file = head.file.name
    graph = only_graph(file, parse_xml(head, "gexf"))
    document = Document(head.file, "GEXF")
    node_attributes = _Attributes(file, graph, "node")
    for node in graph.iter("node"):
        document.nodes.append(node_attributes.of(node) | {ID: required(file, node, "id")})
    edge_attributes = _Attributes(file, graph, "edge")
    is_weighted = graph.find(".//edge[@weight]") is not None
    for edge in graph.iter("edge"):
        record = edge_attributes.of(edge)
        if is_weighted:
            weight = typed_value(file, "weight", "double", edge.get("weight", ""))
            record["weight"] = record.get("weight", 1.0) if weight is None else weight
        record |= {SOURCE: required(file, edge, "source"), TARGET: required(file, edge, "target")}
        direction = edge.get("type", graph.get("defaultedgetype", "undirected"))
        document.add_edge(record, is_directed=direction.lower() == "directed")
    if graph.find(".//spell") is not None:
        notes.warn(file, "left out the spells, in which its nodes and edges come and go")
    return as_graph(document, options)


class _Attributes:
    def __init__(self, file: str, graph: Element, owner: str) -> None:
        self.file = file
        self.declared: dict[str, _Attribute] = {}
        self.defaults: Record = {}
        for element in graph.iterfind(f"attributes[@class='{owner}']/attribute"):
            key = required(file, element, "id")
            name, kind = self.declared[key] = _Attribute(element.get("title", key), element.get("type", "string"))
            if (default := element.findtext("default")) is not None:
                self.defaults[name] = typed_value(file, name, kind, default)

    def of(self, element: Element) -> Record:
        record = {name: _untyped(name, element.attrib[name]) for name in _OWN_ATTRIBUTES if name in element.attrib}
        values: Record = {}
        for given in element.iterfind("attvalues/attvalue"):
            key = given.get("for") or required(self.file, given, "id")
            text = given.get("value", "")
            name, kind = self.declared.get(key) or _Attribute(key, "double" if is_number(text) else "string")
            if name in values:
                notes.warn(self.file, f"the attribute {name!r} changes over time; its last value is kept")
            values[name] = typed_value(self.file, name, kind, text)
        return record | self.defaults | values


def _untyped(name: str, text: str) -> str | float:
    """A time is a number or a date."""
    is_time = name not in ("label", "kind")
    return float(text) if is_time and is_number(text) and "," not in text and text.count(".") < 2 else text
