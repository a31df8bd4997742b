"""KONECT: an edge list whose first comment says `sym`, `asym` or `bip`.

Its ids count from 1, and stay the original ids.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._formats.model import GraphInput, NodeInput, RowBatch, Table
from gformat._formats.options import ReadOptions
from gformat._formats.text.declarations import expect_count, sizes
from gformat._formats.text.edge_list import edge_source
from gformat._formats.text.files import Head
from gformat.errors import InputError, UsageError

_FIRST_LINE = re.compile(r"\s*%\s*(sym|asym|bip)(?:\s+[\w-]+)?\s*", re.I)


def is_konect(head: Head) -> bool:
    return _FIRST_LINE.fullmatch(next((line.text for line in head.lines if line.text.strip()), "")) is not None


def read_konect(head: Head, options: ReadOptions) -> GraphInput:
    lines = [line for line in head.lines[:64] if line.text.strip()]
    if not is_konect(head):
        raise InputError(f"{head.file.name} does not start with `% sym`, `% asym` or `% bip`, as a KONECT file does")
    kind = _FIRST_LINE.fullmatch(lines[0].text)[1].lower()  # type: ignore[index]
    width = next((len(line.text.split()) for line in lines if not line.text.lstrip().startswith("%")), 2)
    time = 3 if options.time is None and width > 3 else options.time
    options = replace(options, header=False, bipartite=options.bipartite or kind == "bip")
    try:
        source = edge_source(head, replace(options, time=time))
    except UsageError:  # the first row has more fields than the others
        source = edge_source(head, options)
    graph = GraphInput([replace(source, symmetric=kind == "sym")], defaults={"ids": "map"})
    if len(lines) > 1 and re.fullmatch(r"\s*%\s*\d+\s+\d+\s+\d+\s*", lines[1].text):
        edges, *counts = sizes(head, lines[1], lines[1].text.replace("%", "").split(), ["edges", "nodes", "nodes"])
        graph.edges[0] = replace(graph.edges[0], check_count=expect_count(source.name, edges, "edges"))
        for name, count in zip(source.relation[::2], counts if kind == "bip" else [max(counts)] * 2):
            # Far more nodes than the file could name are no real count.
            if count <= max(16 * head.file.stream.size, 1 << 20):
                listing = Table(name=source.name, pieces=[partial(_listed_ids, count)], files=source.files)
                graph.nodes[name] = NodeInput(listed=listing)
    return graph


def _listed_ids(count: int, size: int) -> Iterator[Any]:
    for start in range(1, count + 1, step := max(size // 32, 1)):
        yield RowBatch({}, np.arange(start, min(start + step, count + 1)))
