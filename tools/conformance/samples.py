"""The small graphs that the cases start from. Each call makes a new one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type
from tools.conformance.packing import Image

BOUNDS = [0, 2, 5]
PAIRS = [(0, 1), (3, 1), (4, 0), (2, 2), (0, 4), (0, 1), (1, 4)]  # with a self-loop and two parallel edges
BOTH = ("csc", "csr")
WEIGHTS = Values([0.5, 1, 1.5, 2, 2.5, 3, 3.5], m.FLOAT32)
EDGE_IDS = Values(range(7), m.INT32)
TIMES = Values([30, 10, 20, -5, 7, 10, 7], m.INT64)
WORDS = ["pear", "apple", "fig", "date", "cherry"]


def small(**edges: Any) -> m.Graph:
    """Two partitions. CSC has the `indptr` [0, 1, 4], [0, 1, 1, 3] and `indices` [4, 0, 0, 3], [2, 0, 1]."""
    return graph(node_type(list(BOUNDS)), Edges(PAIRS, **edges))


def nodes(bounds: list[int] = BOUNDS, **options: Any) -> m.Graph:
    """A graph without relations."""
    return graph(node_type(list(bounds), **options))


def blobs(**arrays: m.Array) -> m.Graph:
    return graph(node_type([0, 1]), named={f"blobs/{key}": array for key, array in arrays.items()})


def full() -> m.Graph:
    """`small` with a column of every role."""
    data = {
        "x": Values([[i, -i / 4] for i in range(5)], m.FLOAT32),
        "y": Values([1, 0, -1, 2, 1], m.INT8, {"labels": labels("red", "green", "blue")}),
    }
    edges = Edges(PAIRS, BOTH, weights=WEIGHTS, ids=EDGE_IDS, data={"time": TIMES})
    named = {"blobs/note": m.array(b"five nodes")}
    return graph(node_type(list(BOUNDS), data=data, ids=WORDS, kind=m.TEXT), edges, named=named, metadata={"k": "v"})


def noise(size: int, seed: int = 1) -> bytes:
    """Bytes without an evident pattern, from a formula that no library can change."""
    return bytes((i * i * 167 + i * 59 + seed * 101) % 251 for i in range(size))


def updated() -> tuple[m.Graph, m.Graph, Image]:
    """A graph, the same after an update, and a file with both generations."""
    old = replace(small(), named={"blobs/model": m.array(b"old")}, metadata={"step": "1"})
    new = replace(old, named={"blobs/model": m.array(b"newer")}, metadata={"step": "2"})
    new.node_types = [node_type(old.node_types[0].bounds, data={"rank": Values(range(5), m.FLOAT32)})]
    return old, new, Image().commit(old).commit(new)
