"""KONECT: an edge list whose first comment says `sym`, `asym` or `bip`.

Its ids count from 1, and stay the original ids.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from gformat._formats.graph_texts.declarations import sizes
from gformat._formats.guess.content import KONECT_BANNER
from gformat._formats.model import (
    EdgeBatch,
    GraphInput,
    NodeInput,
    counting_table,
    expect_count,
    with_batches,
)
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import open_edge_list
from gformat._formats.schema import Schema
from gformat._formats.tables import edge_graph
from gformat._formats.text.files import Head, Line
from gformat.errors import InputError, UsageError

_TIME_COLUMN = 3


def read_konect(head: Head, options: ReadOptions) -> GraphInput:
    banner = KONECT_BANNER.fullmatch(head.first_text())
    if not banner:
        raise InputError(f"{head.file.name} does not start with `% sym`, `% asym` or `% bip`, as a KONECT file does")
    kind = banner["kind"].lower()
    options = replace(options, format="konect", header=False, bipartite=bool(options.bipartite) or kind == "bip")
    is_dynamic = (banner["weights"] or "").lower() == "dynamic"
    if is_dynamic and options.weight == "none":
        raise UsageError(f"the weights of {head.file.name} say which edges are removed, so they cannot be left out")
    table = open_edge_list(head, options)
    if (
        options.time is None
        and len(table.kinds) > _TIME_COLUMN
        and _TIME_COLUMN not in map(table.lookup, (options.src, options.dst, options.weight))
    ):
        options = replace(options, time=_TIME_COLUMN)
    if options.src is None and options.dst is None and table.kinds:
        options = replace(options, src=0, dst=1)
    (source,) = edge_graph(table, options, Schema()).edges
    source = replace(source, symmetric=kind == "sym")
    if is_dynamic:
        source = with_batches(source, partial(_refuse_removals, source.name))
    graph = GraphInput([source], defaults={"ids": "map"})
    lines = head.filled()
    next(lines)
    second = next(lines, None)
    if second and re.fullmatch(r"\s*%\s*\d+\s+\d+\s+\d+\s*", second.text):
        _add_counts(graph, head, second, kind)
    return graph


def _refuse_removals(name: str, batch: EdgeBatch) -> EdgeBatch:
    if batch.weights is not None and (batch.weights < 0).any():
        raise InputError(
            f"{name} is a log in which -1 removes an edge, and removals are not applied; "
            "--format text --weight 2 --time 3 stores each event as an edge with the weight 1 or -1"
        )
    return batch


def _add_counts(graph: GraphInput, head: Head, line: Line, kind: str) -> None:
    (source,) = graph.edges
    edges, *counts = sizes(head, line, line.text.replace("%", "").split(), ["edges", "nodes", "nodes"])
    graph.edges = [replace(source, check_count=expect_count(source.name, edges, "edges"))]
    if kind != "bip":
        counts = [max(counts), max(counts)]
    most = max(16 * head.file.stream.size, 1 << 20)  # far more nodes than the file could name are no real count
    src_type, _, dst_type = source.relation
    for name, count in zip((src_type, dst_type), counts):
        if count <= most:
            listing = replace(counting_table(source.name, range(1, count + 1)), files=source.files)
            graph.nodes[name] = NodeInput(listed=listing)
