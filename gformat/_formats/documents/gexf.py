"""GEXF, Gephi's format. Where a node, an edge or a value has several times, they are a list.

NetworkX's reader is not used: it refuses a file with both directed and undirected edges, and one with values whose
attribute is not declared.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, as_graph
from gformat._formats.documents.records import Record
from gformat._formats.documents.xml_tree import only_graph, parse_xml, required, typed_value
from gformat._formats.guess.cells import is_number
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head

_OWN_ATTRIBUTES = ("label", "kind", "pid")
_TIMES = ("start", "end", "startopen", "endopen", "timestamp")
_DRAWING = ("position", "color", "size", "thickness", "shape")


def read_gexf(head: Head, options: ReadOptions) -> GraphInput:
    file = head.file.name
    graph = only_graph(file, parse_xml(head, "gexf"))
    document = Document.of(head, "GEXF")
    node_attributes = _Attributes(file, graph, "node")
    for node in graph.iter("node"):
        document.nodes.append(node_attributes.of(node) | {ID: required(file, node, "id")})
    edge_attributes = _Attributes(file, graph, "edge")
    for edge in graph.iter("edge"):
        record = ({"id": edge.attrib["id"]} if "id" in edge.attrib else {}) | edge_attributes.of(edge)
        if edge.get("weight", "").strip():
            record["weight"] = typed_value(file, "weight", "double", edge.attrib["weight"])
        record |= {SOURCE: required(file, edge, "source"), TARGET: required(file, edge, "target")}
        direction = edge.get("type", graph.get("defaultedgetype", "undirected"))
        document.add_edge(record, is_directed=direction.lower() == "directed")
    return as_graph(document, options)


class _Attributes:
    def __init__(self, file: str, graph: Element, owner: str) -> None:
        self.file = file
        self.declared: dict[str, tuple[str, str]] = {}  # the name and the type of each
        self.defaults: Record = {}
        for element in graph.iterfind(f"attributes[@class='{owner}']/attribute"):
            key = required(file, element, "id")
            name, kind = self.declared[key] = (element.get("title", key), element.get("type", "string"))
            if (default := element.findtext("default")) is not None:
                self.defaults[name] = typed_value(file, name, kind, default)

    def of(self, element: Element) -> Record:
        record: Record = {name: element.attrib[name] for name in _OWN_ATTRIBUTES if name in element.attrib}
        record |= _times(_spells(element))
        for child in element:
            if child.tag in _DRAWING:
                drawn = {name: _untyped(text) for name, text in child.attrib.items()}
                record[f"viz.{child.tag}"] = drawn.get("value", drawn)
        return record | self.defaults | self._values(element)

    def _values(self, element: Element) -> Record:
        """One that changes has its last value under its name, and all of them with their times beside that."""
        by_key = defaultdict(list)
        for given in element.iterfind("attvalues/attvalue"):
            by_key[given.get("for") or required(self.file, given, "id")].append(given.attrib)
        record: Record = {}
        for key, versions in by_key.items():
            texts = [version.get("value", "") for version in versions]
            name, kind = self.declared.get(key) or (key, "double" if all(map(is_number, texts)) else "string")
            values = [typed_value(self.file, name, kind, text) for text in texts]
            times = _times(versions)
            record[name] = values[-1]
            if times or len(values) > 1:
                record |= {f"{name}.{part}": each for part, each in {"values": values, **times}.items()}
        return record


def _spells(element: Element) -> list[Mapping[str, str]]:
    """The times at which a node or an edge exists, in any of the ways that versions 1.1 to 1.3 write them."""
    spells: list[Mapping[str, str]] = [element.attrib] if element.attrib.keys() & _TIMES else []
    spells += [child.attrib for path in ("spells/spell", "slices/slice") for child in element.iterfind(path)]
    spells += [{"timestamp": time} for time in _listed(element.get("timestamps", ""))]
    bounds = _listed(element.get("intervals", ""))
    return spells + [{"start": start, "end": end} for start, end in zip(bounds[::2], bounds[1::2])]


def _listed(text: str) -> list[str]:
    """For `<[1.0, 2.5]>` or `<[1, 2]; [4, 6]>`."""
    return [word.strip() for word in re.findall(r"[^][<>(),;]+", text) if word.strip() not in ("", "empty")]


def _times(spells: Sequence[Mapping[str, str]]) -> Record:
    times: Record = {}
    for name in _TIMES:
        if any(name in spell for spell in spells):
            values = [_untyped(spell[name]) if name in spell else None for spell in spells]
            times[name] = values if len(values) > 1 else values[0]
    return times


def _untyped(text: str) -> str | float:
    """A number, or else such as a date. An integer stays one, since a float would round a count of nanoseconds."""
    if re.fullmatch(r"-?[0-9]{1,19}", text):
        return int(text)
    return float(text) if is_number(text) and "," not in text and text.count(".") < 2 else text
