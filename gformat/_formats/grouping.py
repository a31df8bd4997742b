"""Describes tables that have a column of graph ids as a collection. The builder finds their graphs as it reads them."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np

from gformat._formats.model import GraphInput, NodeInput, Source

_Source = TypeVar("_Source", bound=Source)


def group_by_graph(graph: GraphInput) -> None:
    """Makes it a collection that has no graphs yet."""
    graph.edges = list(map(_with_plain_ids, graph.edges))
    graph.nodes = {name: NodeInput(tables=list(map(_with_plain_ids, own.tables))) for name, own in graph.nodes.items()}
    graph.make_collection({name: np.zeros(1, np.int64) for name in graph.node_types()})
    graph.defaults = {name: value for name, value in graph.defaults.items() if name not in ("ids", "unknown_ids")}


def _with_plain_ids(source: _Source) -> _Source:
    """Digits count as integers whatever their type, so that node 10 follows node 9 in its graph."""
    return replace(source, string_ids=False, text_ids=False)
