"""Gives a model one of the format's features: sparse rows, quantized data, retired nodes and the others."""

from __future__ import annotations

import copy
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type, texts
from tools.conformance.samples import BOTH, EDGE_IDS, PAIRS, TIMES, nodes, small

SPARSE = "sparse-rows"
QUANTIZED = "quantized-data"
RAGGED = "ragged-data"
RETIRED = "retired-nodes"
WIDE_BOUNDS = [0, 4, 4, 7, 12]
WIDE_PAIRS = [(5, 1), (0, 1), (11, 3), (2, 8), (9, 11), (2, 11), (6, 8)]


def requiring(whole: m.Graph, *features: str) -> m.Graph:
    return replace(whole, required_to_read=[*whole.required_to_read, *features])


def sparse(whole: m.Graph, dense: Container[int] = (), also_listed: Container[int] = ()) -> m.Graph:
    """A copy whose layouts list the partitions that have edges, with sparse rows in all but those of `dense`."""
    changed = copy.deepcopy(whole)
    for layout in changed.layouts():
        layout.rows = m.Column(layout.indptr.dtype, [None] * len(layout.partitions))
        for p, stored in enumerate(layout.indptr.arrays):
            if stored and p not in dense:
                indptr = np.frombuffer(stored.data, m.DTYPES[stored.dtype]).tolist()
                rows = [row for row, (start, end) in enumerate(pairwise(indptr)) if start < end]
                layout.rows.arrays[p] = m.array(rows, stored.dtype)
                layout.indptr.arrays[p] = m.array([0, *(indptr[row + 1] for row in rows)], stored.dtype)
        listed = [p for p, partition in enumerate(layout.partitions) if partition.num_edges or p in also_listed]
        layout.listed = listed or None
        layout.partitions = [layout.partitions[p] for p in listed]
        for column in layout.columns().values():
            column.keep([*listed])
    return requiring(changed, SPARSE)


def wide(**edges: Any) -> m.Graph:
    """Four partitions, of which CSC has edges in the first and last. Made sparse, the last has the `rows` [1, 4], the
    `indptr` [0, 2, 4] and the `indices` [2, 6, 2, 9].
    """
    return graph(node_type(list(WIDE_BOUNDS)), Edges(WIDE_PAIRS, **edges))


def quantized(rows: Sequence[Sequence[int]], quantization: m.Quantization, **fields: Any) -> Values:
    """`rows` has the codes. With 4 bits, one code more than there are channels fills the half that is left over."""
    if quantization.bits == 4:
        rows = [[low + 16 * high for low, high in zip(row[::2], [*row[1::2], 0])] for row in rows]
    return Values(rows, m.UINT8, {"quantization": quantization, **fields})


def three_channels(bits: int = 8, count: int = 5) -> Values:
    """The second channel has two literals."""
    top = 2**bits - 1
    rows = [[(i * 77) % top, top - i, top - 3 * i % top] for i in range(count)]
    return quantized(rows, m.Quantization(bits, [3], [0, -1.5, 10], [0.1, 0.25, 3], [0, 2, 0], [1e9, float("nan")]))


def with_retired(
    ids: Sequence[Any] | None = None, kind: int = m.INTEGER, retired: Sequence[int] = (1, 4, 5), **edges: Any
) -> m.Graph:
    """Seven nodes in three partitions; the middle one has only retired nodes. `ids` are those of the other nodes."""
    bounds = [0, 4, 6, 7]
    live = [node for node in range(7) if node not in retired]
    codes = Values([node % 2 if node in live else -1 for node in range(7)], m.INT8, {"labels": labels("even", "odd")})
    nodes = node_type(bounds, data={"parity": codes})
    if ids is not None:
        by_node = dict(zip(live, ids))
        nodes.ids = node_type(bounds, ids=[by_node.get(node, 0) for node in range(7)], kind=kind).ids
        order = [*sorted(live, key=by_node.__getitem__), *retired]
        assert nodes.ids
        nodes.ids.order = Values(order, m.INT64).column([range(*span) for span in pairwise(bounds)])
    nodes.retired = m.array(retired, m.INT64)
    edges = {"pairs": [(0, 2), (6, 0), (3, 6), (2, 2)], "layouts": BOTH} | edges
    return requiring(graph(nodes, Edges(**edges)), RETIRED)


SENTENCES = ["Grüße", "", "a\0b", "日本語", "end"]
NOTES = ["one", "", "three", "fünf", "", "six", "seven"]


def with_ragged(**data: Values) -> m.Graph:
    """Five nodes in two partitions, by default with a text each: the first has the offsets 0, 7, 7."""
    return requiring(nodes(data=data or {"text": texts(SENTENCES)}), RAGGED)


def with_notes() -> m.Graph:
    """`small` in both layouts, with a text on each edge."""
    return requiring(small(layouts=BOTH, ids=EDGE_IDS, data={"note": texts(NOTES)}), RAGGED)


def declared() -> m.Graph:
    """A relation, its reverse and a symmetric one. The nodes and the first relation have a declared time."""
    joined = Values([5, 6, 7, 8, 9], m.INT64, {"is_time": True, "time_unit": "s"})
    types = [node_type([0, 2, 5], "user", {"joined": joined}), node_type([0, 3, 5], "item")]
    when = replace(TIMES, fields={"is_time": True})
    whole = graph(
        types,
        Edges(PAIRS, BOTH, "buys", 0, 1, data={"when": when, "other": TIMES}),
        Edges([(0, 1), (1, 0)], name="knows"),
        Edges([(dst, src) for src, dst in PAIRS], name="bought_by", src_type=1),
        required_to_update=["declarations"],
    )
    for relation, reverse in zip(whole.relations, [2, 1, 0]):
        relation.reverse = reverse
    return whole


def with_build_record() -> m.Graph:
    record = {"options": {"src": '"buyer"', "undirected": "true"}, "inputs": {"0" * 32: "edges", "f" * 32: "edges"}}
    return replace(small(), build=record, required_to_update=["build-record"])
