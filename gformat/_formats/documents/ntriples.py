"""N-Triples. A triple between two resources is an edge, and one with a literal is data of its subject.

Arrow's regular expressions split the lines, so that no triple becomes a Python object. The edges are read in batches;
the literals, and then the ids too, are held in memory to make a table of them.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._formats.documents.document import ID, Document, as_input
from gformat._formats.documents.records import MAX_CELLS, is_wanted
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import Rows, arrow_table
from gformat._formats.schema import Schema
from gformat._formats.tables import data_table, edge_graph
from gformat._formats.text.files import Block, Head, TextFile
from gformat.errors import InputError

MAX_LITERAL_BYTES = 1 << 31
_BLOCK_BYTES = 1 << 22
_RESOURCE = r'<[^<>]+>|_:[^\s<>"]*[^\s<>".]'
_LITERAL = r'"(?P<text>(?:[^"\\]|\\.)*)"(?:\^\^<(?P<type>[^<>]+)>|(?P<language>@[A-Za-z0-9-]+))?'
_TRIPLE = rf"\A\s*(?P<src>{_RESOURCE})\s*(?P<relation><[^<>]+>)\s*(?:(?P<dst>{_RESOURCE})|{_LITERAL})\s*\.\s*(?:#.*)?\z"
_ESCAPE = re.compile(r"\\(?:u(\w{4})|U(\w{8})|(.))")
_ESCAPED = dict(zip("tbnrf\"'\\", "\t\b\n\r\f\"'\\"))
_XSD = r"\Ahttp://www\.w3\.org/2001/XMLSchema#"
_INTEGERS = r"\w*(?:[iI]nteger|[lL]ong|[iI]nt|[sS]hort|[bB]yte)"
_TYPES = {_INTEGERS: pa.int64(), f"{_INTEGERS}|decimal|double|float": pa.float64(), "boolean": pa.bool_()}
_EDGES = pa.schema(dict.fromkeys(("src", "relation", "dst"), pa.large_string()))


def read_ntriples(head: Head, options: ReadOptions) -> GraphInput:
    options.refuse_columns(head.file.name, "N-Triples")
    triples = _Triples(head.file, head.start, head.end if options.dry_run else None)
    fields: dict[str, Any] = {"format": "N-Triples", "source_fields": head.file.source_fields()}
    edges = arrow_table(head.file.name, _EDGES, [Rows(0, triples.edges)], **fields)
    graph = edge_graph(edges, replace(options, src="src", dst="dst", relation="relation"), Schema())
    if (options.keep_columns or options.columns) and (nodes := _node_table(triples, options)):
        table = replace(as_input(Document.of(head, "N-Triples"), nodes, "node"), has_exact_names=True)
        data = data_table(table, replace(options, id_column=ID), Schema(), None, "node")
        graph.nodes[DEFAULT_NODE_TYPE] = NodeInput(tables=[replace(data, reading=data.reading._replace(settings=()))])
        graph.defaults["unknown_ids"] = "add"  # a subject may have literals alone
    return graph


@dataclass(frozen=True)
class _Triples:
    file: TextFile
    start: int
    stop: int | None

    def blocks(self, size: int = _BLOCK_BYTES) -> Iterator[Block]:
        return self.file.blocks(self.start, size, self.stop)

    def edges(self, names: Sequence[str], size: int) -> Iterator[Any]:
        for block in self.blocks(max(size // 8, 1 << 12)):
            yield self.parse(block).filter(pc.field("dst") != "").select(names)

    def parse(self, block: Block) -> Any:
        """A table with the groups of `_TRIPLE`, each empty where a line lacks it."""
        text = pa.array([self.file.decoded(block.data, block.offset)], pa.large_string())
        lines = pc.split_pattern(text, "\n").flatten()
        found = pc.extract_regex(lines, _TRIPLE)
        for index in np.flatnonzero(np.asarray(found.is_null())).tolist():
            line = lines[index].as_py().strip()
            if line and not line.startswith("#"):
                raise self.file.error(self.file.line_at(block.offset) + index, f"this is no triple: {line[:100]!r}")
        found = found.drop_null()
        columns = {field.name: column for field, column in zip(found.type, found.flatten())}
        for name in _EDGES.names:
            columns[name] = pc.utf8_trim(columns[name], "<>")
        if b"\\" in block.data:
            columns = {name: self._unescaped(column) for name, column in columns.items()}
        return pa.table(columns)

    def _unescaped(self, texts: Any) -> Any:
        def character(escape: re.Match[str]) -> str:
            return _ESCAPED[escape[3]] if escape[3] else chr(int(escape[1] or escape[2], 16))

        has_escapes = pc.match_substring(texts, "\\")
        plain = []
        for text in texts.filter(has_escapes).to_pylist():
            try:  # some writers escape the two halves of a character apart, as UTF-16 has them
                plain.append(_ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16"))
            except (KeyError, ValueError, OverflowError):
                raise InputError(f"{self.file.name} has an escape that is not valid, in {text[:100]!r}") from None
        return pc.replace_with_mask(texts, has_escapes, pa.array(plain, texts.type))


def _node_table(triples: _Triples, options: ReadOptions) -> Any:
    """A column for each predicate and language. None for a file without literals."""
    name = triples.file.name
    if not any(b'"' in block.data for block in triples.blocks()):
        return None
    advice = "--no-keep-columns leaves them out"
    ids, literals = [], []
    size = 0
    for table in map(triples.parse, triples.blocks()):
        ids.append(pc.unique(pa.chunked_array([*table["src"].chunks, *table["dst"].chunks], pa.large_string())))
        table = table.filter(pc.field("dst") == "")
        keys = pc.binary_join_element_wise(table["relation"], table["language"], pa.scalar("", pa.large_string()))
        literals.append(table.select(["src", "text", "type"]).append_column("key", keys))
        size += literals[-1].nbytes + ids[-1].nbytes
        if size > MAX_LITERAL_BYTES:
            raise InputError(f"{name} has more than the limit of {MAX_LITERAL_BYTES >> 30} GiB of literals; {advice}")
    nodes = pc.unique(pa.chunked_array(ids, pa.large_string()))
    nodes = nodes.filter(pc.not_equal(nodes, ""))
    table = pa.concat_tables(literals)
    table = table.set_column(0, "node", pc.index_in(table["src"], nodes))
    table = table.sort_by([("key", "ascending"), ("node", "ascending")])
    counts = pc.value_counts(table["key"]).to_pylist()
    if sum(is_wanted(each["values"], options) for each in counts) * len(nodes) > MAX_CELLS:
        raise InputError(f"{name} has literals for more than the limit of {MAX_CELLS} nodes times predicates; {advice}")
    columns = {ID: nodes}
    for each in counts:
        rows, table = table[: each["counts"]], table[each["counts"] :]
        columns[each["values"]] = (
            _column(rows, len(nodes)) if is_wanted(each["values"], options) else pa.nulls(len(nodes))
        )
    return pa.table(columns)


def _column(rows: Any, num_nodes: int) -> Any:
    """Lists, if a node has several values."""
    values = rows["text"].combine_chunks()
    for pattern, kind in _TYPES.items():
        if pc.all(pc.match_substring_regex(rows["type"], rf"{_XSD}(?:{pattern})\z")).as_py():
            with contextlib.suppress(pa.ArrowInvalid):  # a value that its type does not allow leaves them all text
                values = pc.utf8_ltrim(values, "+").cast(kind)
            break
    counts = np.bincount(np.asarray(rows["node"]), minlength=num_nodes)
    offsets = np.append(0, counts.cumsum())
    if counts.max() > 1:
        return pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(counts == 0))
    return values.take(pa.array(offsets[:-1], mask=counts == 0))
