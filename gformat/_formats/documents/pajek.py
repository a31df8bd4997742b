"""Pajek's `.net` files. Vertex i is node i - 1, and its name is the node data `label`.

NetworkX's reader is not used: it joins vertices that have one name, and loses the direction where a file has both
arcs and edges.
"""

from __future__ import annotations

import math
import re
from dataclasses import replace

from gformat._formats.documents.document import (
    ID,
    SOURCE,
    TARGET,
    Document,
    edge_sources,
    node_input,
    whole_text,
)
from gformat._formats.documents.records import Record
from gformat._formats.model import (
    BIPARTITE,
    DEFAULT_NODE_TYPE,
    MAX_DECLARED_NODES,
    EdgeSource,
    GraphInput,
    endpoint_types,
)
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head
from gformat.errors import InputError, UsageError

_WORD = re.compile(r'"[^"]*"|\[[-\d\s,*]+\]|\S+')
_COUNT = re.compile(r"[0-9]{1,11}")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_TIMES = re.compile(r"\[[-\d\s,*]+\]")
_MAX_UNLISTED = 1 << 24  # vertices without a line, in a file where others have one
_OF_VERTICES = ("partition", "vector", "permutation", "cluster")


def read_pajek(head: Head, options: ReadOptions) -> GraphInput:
    parser = _Parser(Document.of(head, "Pajek"))
    for number, line in enumerate(whole_text(head, "Pajek").split("\n"), head.first_number):
        words = _WORD.findall(line)
        if words and not words[0].startswith("%"):
            try:
                parser.read(words)
            except ValueError as error:
                raise head.file.error(number, f"{error}: {line.strip()[:60]!r}") from None
    document = parser.finished()
    if parser.first_mode and options.bipartite is not False:
        modes = dict(zip(endpoint_types(BIPARTITE), (range(parser.first_mode), range(parser.first_mode, parser.count))))
        graph = GraphInput(_between_modes(document, parser.first_mode, options))
    elif options.bipartite:
        raise UsageError(f"{document.name} has one set of nodes, so leave out --bipartite")
    else:
        modes = {DEFAULT_NODE_TYPE: range(parser.count)}
        graph = GraphInput(edge_sources(document, options))
    for name, ids in modes.items():
        nodes = [node | {ID: node[ID] - ids.start} for node in document.nodes if node[ID] in ids]
        graph.nodes[name] = replace(node_input(document, nodes, options), num_nodes=len(ids), numbered=True)
    return graph


def _between_modes(document: Document, first_mode: int, options: ReadOptions) -> list[EdgeSource]:
    """Each mode counts its nodes from 0. Arcs from the second mode to the first are a relation of their own."""
    advice = "--no-bipartite reads its vertices as one type"
    if document.directed and document.undirected:
        raise InputError(f"{document.name} has both arcs and edges between its two modes; {advice}")
    forward, backward = [], []
    for edge in document.directed or document.undirected:
        low, high = sorted((edge[SOURCE], edge[TARGET]))
        if not low < first_mode <= high:
            raise InputError(f"{document.name} has two modes, but links {low + 1} and {high + 1} of one; {advice}")
        if document.directed and edge[SOURCE] == high:
            backward.append(edge | {SOURCE: high - first_mode})
        else:
            forward.append(edge | {SOURCE: low, TARGET: high - first_mode})
    if document.undirected:
        return edge_sources(replace(document, undirected=forward), options, BIPARTITE)
    sources = edge_sources(replace(document, directed=forward), options, BIPARTITE) if forward or not backward else []
    if backward:
        sources += edge_sources(replace(document, directed=backward), options, BIPARTITE[::-1])
    return sources


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] == '"' else word


def _attributes(words: list[str]) -> Record:
    """Pairs such as `ic Red`, maybe after a shape, and the times of presence, such as `[5-10,12-*]`."""
    record: Record = {}
    for word in filter(_TIMES.fullmatch, words):
        spans = [span.split("-") for span in word[1:-1].split(",")]
        for name, side in (("start", 0), ("end", -1)):
            times = [math.inf if "*" in span[side] else int(span[side]) for span in spans]
            record[name] = times if len(times) > 1 else times[0]
    rest = [_unquoted(word) for word in words if not _TIMES.fullmatch(word)]
    if len(rest) % 2:
        record["shape"] = rest.pop(0)
    return dict(zip(rest[::2], rest[1::2])) | record


class _Parser:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.count = -1
        self.first_mode = 0  # its number of vertices, where there are two modes
        self.columns: dict[str, list[float]] = {}  # of the partitions and vectors
        self.values: list[float] = []  # of the last of those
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
            first, second, *rest = words
            weighted = {"weight": float(rest.pop(0))} if rest and _NUMBER.fullmatch(rest[0]) else {}
            if rest and not weighted and re.match(r"[+-]?\d", rest[0]):
                raise ValueError("the weight is no number")
            self._add_edge(self._node(first), self._node(second), _attributes(rest) | weighted)
        elif self.section in ("arcslist", "edgeslist"):
            source, *targets = map(self._node, words)
            for target in targets:
                self._add_edge(source, target, {})
        elif self.section == "matrix":
            self._add_matrix_row(words)
        elif self.section == "cluster":
            for word in words:
                self.values[self._node(word)] = True
        elif self.section in _OF_VERTICES:
            self.values += map(float if self.section == "vector" else int, words)
        else:
            raise ValueError("expected *Vertices")

    def _start_section(self, words: list[str]) -> None:
        name, *rest = map(_unquoted, words)
        name = name[1:].lower()
        if name == "vertices" and self.section in _OF_VERTICES:  # they repeat the count
            return
        self._end_section()
        self.section = name
        if name == "vertices":
            self._set_counts(rest)
        elif name in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
            self.matrix_row = 0
            self.relation = {"relation": rest[-1].lstrip(":")} if rest and rest[0].startswith(":") else {}
        elif name in _OF_VERTICES:
            title = re.sub(r"\.(?:clu|vec|per|cls)$", "", " ".join(rest)) or name
            if title in self.columns:
                title += f" ({len(self.columns) + 1})"
            if name == "cluster" and self.count > _MAX_UNLISTED:
                raise ValueError(f"a cluster is read for up to {_MAX_UNLISTED} vertices")
            self.values = self.columns[title] = [False] * self.count if name == "cluster" else []
        elif name != "network":
            raise ValueError("this section is not read; take it out of a copy of the file")
        elif self.count >= 0:
            raise ValueError("the file has more than one network; save each in a file of its own")

    def _end_section(self) -> None:
        rows, _ = self._matrix_ids()
        if self.section == "matrix" and self.matrix_row < len(rows):
            raise ValueError(f"a matrix has {self.matrix_row} of its {len(rows)} rows; is it cut off?")
        if self.section in _OF_VERTICES and len(self.values) != self.count:
            raise ValueError(f"a {self.section} has {len(self.values)} values for {self.count} vertices")

    def _set_counts(self, words: list[str]) -> None:
        if self.count >= 0 or not words or not _COUNT.fullmatch(words[0]):
            raise ValueError("expected one *Vertices line, with their count")
        self.count = int(words[0])
        if self.count > MAX_DECLARED_NODES:
            raise ValueError(f"the count is above the limit of {MAX_DECLARED_NODES}")
        if len(words) > 1 and _COUNT.fullmatch(words[1]):
            self.first_mode = int(words[1])
            if self.first_mode > self.count:
                raise ValueError("the first mode has more vertices than there are")

    def _node(self, word: str) -> int:
        if not _COUNT.fullmatch(word) or not 1 <= int(word) <= self.count:
            raise ValueError(f"a vertex must be a number from 1 to {max(self.count, 0)}")
        return int(word) - 1

    def _add_vertex(self, words: list[str]) -> None:
        number, *rest = words
        record: Record = {ID: self._node(number)}
        if rest and not _TIMES.fullmatch(rest[0]):
            record["label"] = _unquoted(rest.pop(0))
        for axis in "xyz":
            if rest and _NUMBER.fullmatch(rest[0]):
                record[axis] = float(rest.pop(0))
        self.document.nodes.append(_attributes(rest) | record)

    def _add_edge(self, source: int, target: int, attributes: Record) -> None:
        record = {SOURCE: source, TARGET: target} | attributes | self.relation
        self.document.add_edge(record, is_directed=not self.section.startswith("edges"))

    def _matrix_ids(self) -> tuple[range, range]:
        """The vertices of its rows, and of its columns."""
        return range(self.first_mode or self.count), range(self.first_mode, self.count)

    def _add_matrix_row(self, words: list[str]) -> None:
        rows, columns = self._matrix_ids()
        if len(words) != len(columns) or self.matrix_row == len(rows) or not all(map(_NUMBER.fullmatch, words)):
            raise ValueError(f"the matrix must have {len(rows)} rows of {len(columns)} numbers")
        for column, weight in zip(columns, map(float, words)):
            if weight:
                self._add_edge(self.matrix_row, column, {"weight": weight})
        self.matrix_row += 1

    def finished(self) -> Document:
        """Lists every vertex, if any has data."""
        document = self.document
        name = document.name
        if self.count < 0:
            raise InputError(f"{name} lacks the *Vertices line of a Pajek file")
        try:
            self._end_section()
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
        if document.nodes or self.columns:
            listed = {node[ID] for node in document.nodes}
            if self.count - len(listed) > _MAX_UNLISTED:
                raise InputError(f"{name} declares {self.count} vertices, but lists {len(listed)}; is it cut off?")
            document.nodes += [{ID: node} for node in range(self.count) if node not in listed]
        taken = {key for node in document.nodes for key in node}
        for title, values in self.columns.items():
            for node in document.nodes:
                node[f"{title} (2)" if title in taken else title] = values[node[ID]]
        return document
