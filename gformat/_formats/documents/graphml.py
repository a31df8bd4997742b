"""GraphML. The nodes and edges of nested graphs belong to the one graph.

NetworkX's reader is not used: it refuses a file with both directed and undirected edges, and drops nested nodes and the
defaults of attributes. `test_graphml_defaults_types_and_mixed_directions` has all three.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element

from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph
from gformat._formats.documents.records import Record
from gformat._formats.documents.xml_tree import only_graph, parse_xml, required, typed_value
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head
from gformat.errors import InputError


def read_graphml(head: Head, options: ReadOptions) -> GraphInput:
    file = head.file.name
    root = parse_xml(head, "graphml")
    outer = only_graph(file, root)
    if outer.find(".//hyperedge") is not None:
        raise InputError(f"{file} has hyperedges, but an edge can have only two endpoints")
    attributes = _Attributes(file, root)
    document = Document.of(head, "GraphML")
    document.metadata = {name: str(value) for name, value in attributes.of(outer).items()}
    for graph in outer.iter("graph"):
        by_default = "false" if graph.get("edgedefault") == "undirected" else "true"
        for node in graph.iterfind("node"):
            document.nodes.append(attributes.of(node) | {ID: required(file, node, "id")})
        for edge in graph.iterfind("edge"):
            record = {"id": edge.attrib["id"]} if "id" in edge.attrib else {}
            record |= attributes.of(edge)
            record |= {SOURCE: required(file, edge, "source"), TARGET: required(file, edge, "target")}
            document.add_edge(record, is_directed=edge.get("directed", by_default) in ("true", "1"))
    return as_graph(document, options)


class _Attributes:
    def __init__(self, file: str, root: Element) -> None:
        self.file = file
        self.keys: dict[str, tuple[str, str]] = {}  # the name and the type of each
        self.defaults: dict[str, Record] = {"graph": {}, "node": {}, "edge": {}}
        for element in root.iterfind("key"):
            key_id = required(file, element, "id")
            name, kind = self.keys[key_id] = element.get("attr.name", key_id), element.get("attr.type", "string")
            default = element.findtext("default")
            for owner, defaults in self.defaults.items():
                if default is not None and element.get("for", "all") in (owner, "all"):
                    defaults[name] = typed_value(file, name, kind, default)

    def of(self, element: Element) -> Record:
        record = dict(self.defaults[element.tag])
        for data in element.iterfind("data"):
            key_id = required(self.file, data, "key")
            name, kind = self.keys.get(key_id) or (key_id, "string")
            if not len(data):
                record[name] = typed_value(self.file, name, kind, data.text or "")
            elif label := data.findtext(f".//{element.tag.title()}Label"):  # yEd keeps it among the drawing's styles
                record["label"] = label
        return record
