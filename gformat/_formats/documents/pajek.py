"""Pajek's `.net` files. Vertex i is node i - 1, and its name is the node data `label`.

NetworkX's reader is not used: it joins vertices that have one name, and loses the direction where a file has both
arcs and edges.
"""

from __future__ import annotations

import re

from gformat._formats import notes
from gformat._formats.documents.document import ID, SOURCE, TARGET, Document, Record, as_graph, whole_text
from gformat._formats.model import DEFAULT_NODE_TYPE, MAX_DECLARED_NODES, GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head
from gformat.errors import InputError

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_MAX_UNLISTED = 1 << 24  # vertices without a line, in a file where others have one


def read_pajek(head: Head, options: ReadOptions) -> GraphInput:
    parser = _Parser(Document(head.file, "Pajek"))
    for number, line in enumerate(whole_text(head, "Pajek").split("\n"), head.first_number):
        words = [quoted or plain for quoted, plain in _WORD.findall(line)]
        if words and not words[0].startswith("%"):
            try:
                parser.read(words)
            except ValueError as error:
                raise head.file.error(number, f"{error}: {line.strip()[:60]!r}") from None
    graph = as_graph(parser.finished(), options)
    nodes = graph.nodes.setdefault(DEFAULT_NODE_TYPE, NodeInput())
    nodes.num_nodes = parser.count
    nodes.numbered = True
    return graph


class _Parser:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.count: int | None = None
        self.section = ""
        self.relation: Record = {}
        self.matrix_row = 0

    def read(self, words: list[str]) -> None:
        if words[0].startswith("*"):
            self._start_section(words)
        elif self.section == "vertices":
            self._add_vertex(words)
        elif self.section in ("arcs", "edges"):
            if len(words) < 2:
                raise ValueError("an edge needs two vertices")
            weighted = {"weight": float(words[2])} if len(words) > 2 and _NUMBER.fullmatch(words[2]) else {}
            if len(words) > 2 and not weighted and re.match(r"[+-]?\d", words[2]):
                raise ValueError("the weight is no number")
            self._add_edge(self._node(words[0]), self._node(words[1]), weighted)
        elif self.section in ("arcslist", "edgeslist"):
            source, *targets = map(self._node, words)
            for target in targets:
                self._add_edge(source, target, {})
        elif self.section == "matrix":
            self._add_matrix_row(words)
        elif self.section != "skipped":
            raise ValueError("expected *Vertices")

    def _start_section(self, words: list[str]) -> None:
        name, *rest = words
        if self.section == "skipped":
            if name.lower() == "*network":
                raise ValueError("the file has more than one network")
            return
        self.section = name[1:].lower()
        if self.section == "vertices":
            if self.count is not None or not rest or not re.fullmatch(r"[0-9]{1,11}", rest[0]):
                raise ValueError("expected one *Vertices line, with their count")
            self.count = int(rest[0])
            if self.count > MAX_DECLARED_NODES:
                raise ValueError(f"the count is above the limit of {MAX_DECLARED_NODES}")
        elif self.section in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
            self.matrix_row = 0
            self.relation = {"relation": rest[-1].lstrip(":")} if rest and rest[0].startswith(":") else {}
        elif self.section in ("partition", "vector", "permutation", "cluster", "hierarchy"):
            notes.warn(self.document.file.name, f"left out all from {name} on, which is no part of the network")
            self.section = "skipped"
        elif self.section != "network":
            raise ValueError("this is no section of a network")

    def _node(self, word: str) -> int:
        if not re.fullmatch(r"[0-9]{1,11}", word) or not 1 <= int(word) <= (self.count or 0):
            raise ValueError(f"a vertex must be a number from 1 to {self.count or 0}")
        return int(word) - 1

    def _add_vertex(self, words: list[str]) -> None:
        number, *rest = words
        record: Record = {ID: self._node(number)}
        if rest:
            record["label"] = rest.pop(0)
        for axis in "xyz":
            if rest and _NUMBER.fullmatch(rest[0]):
                record[axis] = float(rest.pop(0))
        if len(rest) % 2:  # the other words are pairs, such as `ic Red`
            record["shape"] = rest.pop(0)
        self.document.nodes.append(dict(zip(rest[::2], rest[1::2])) | record)

    def _add_edge(self, source: int, target: int, attributes: Record) -> None:
        record = {SOURCE: source, TARGET: target} | attributes | self.relation
        self.document.add_edge(record, is_directed=not self.section.startswith("edges"))

    def _add_matrix_row(self, words: list[str]) -> None:
        if len(words) != self.count or self.matrix_row == self.count or not all(map(_NUMBER.fullmatch, words)):
            raise ValueError(f"the matrix must have {self.count} rows of {self.count} numbers")
        for column, weight in enumerate(map(float, words)):
            if weight:
                self._add_edge(self.matrix_row, column, {"weight": weight})
        self.matrix_row += 1

    def finished(self) -> Document:
        """Gives the defaults to what the file does not list."""
        document = self.document
        name = document.file.name
        if self.count is None:
            raise InputError(f"{name} lacks the *Vertices line of a Pajek file")
        if self.section == "matrix" and self.matrix_row < self.count:
            raise InputError(f"{name} has {self.matrix_row} of the {self.count} rows of its matrix; is it cut off?")
        edges = [*document.directed, *document.undirected]
        if any("weight" in edge for edge in edges):
            for edge in edges:
                edge.setdefault("weight", 1.0)
        if document.nodes:
            listed = {node[ID] for node in document.nodes}
            if self.count - len(listed) > _MAX_UNLISTED:
                raise InputError(f"{name} declares {self.count} vertices, but lists {len(listed)}; is it cut off?")
            document.nodes += [{ID: node} for node in range(self.count) if node not in listed]
        return document
