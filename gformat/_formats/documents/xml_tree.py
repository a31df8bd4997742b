"""Parses XML safely: no entity is declared or expanded, and nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from gformat._formats.documents.document import whole_text
from gformat._formats.text.files import Head
from gformat.errors import InputError

MAX_DEPTH = 100
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_READERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda word: _BOOLEANS[word.lower()],
    **dict.fromkeys(("int", "integer", "long", "short", "byte"), int),
    **dict.fromkeys(("float", "double"), float),
}


class _Builder:
    """Builds elements without the prefixes of their namespaces, which differ between versions of a format."""

    def __init__(self, head: Head) -> None:
        self.file = head.file
        self.tree = TreeBuilder()
        self.depth = 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.tree.data
        self.parser.EntityDeclHandler = self.refuse_declarations
        self.parser.SkippedEntityHandler = self.refuse_declarations
        self.parser.AttlistDeclHandler = self.refuse_declarations  # its defaults would be copied into every element

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.file.error(self.parser.CurrentLineNumber, f"elements nest deeper than the limit of {MAX_DEPTH}")
        self.tree.start(tag.rpartition(":")[2], attributes)

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.tree.end(tag.rpartition(":")[2])

    def refuse_declarations(self, name: str, *_: Any) -> None:
        message = f"{name!r} needs a DTD, but gformat expands no entities and applies no declarations"
        raise self.file.error(self.parser.CurrentLineNumber, message)


def parse_xml(head: Head, root: str) -> Element:
    builder = _Builder(head)
    text = whole_text(head, "XML")
    blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
    try:
        builder.parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise head.file.error(blank_lines + error.lineno, f"the XML is cut off or not valid: {cause}") from None
    element = builder.tree.close()
    if element.tag != root:
        raise InputError(f"{head.file.name} must have the root element <{root}>, but has <{element.tag}>")
    return element


def only_graph(file: str, root: Element) -> Element:
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise InputError(f"{file} must hold one <graph>, but has {len(graphs)}")
    return graphs[0]


def required(file: str, element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise InputError(f"{file} has a <{element.tag}> without {attribute!r}: {str(element.attrib)[:100]}")
    return element.attrib[attribute]


def typed_value(file: str, name: str, kind: str, text: str) -> Any:
    """For the type names of GraphML and GEXF. A blank is a null, and any other type is text."""
    if kind.startswith("list") and kind[4:] in (*_READERS, "string"):  # as `[a, b]` or `a|b`
        items = re.findall(r'"([^"]*)"|([^,;|\s][^,;|]*)', text.strip().removeprefix("[").removesuffix("]"))
        return [typed_value(file, name, kind[4:], quoted or bare.strip()) for quoted, bare in items]
    if kind not in _READERS:
        return text
    try:
        return _READERS[kind](text.strip()) if text.strip() else None
    except (ValueError, KeyError):
        raise InputError(
            f"{file}: the attribute {name!r} has the type {kind}, but one value is {text[:60]!r}"
        ) from None
