"""Files that break a rule of the graph's structure (G)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type, part
from tools.conformance.cases import CSC, CSR, DATA, IDS, Case, invalid
from tools.conformance.samples import BOTH, BOUNDS, EDGE_IDS, PAIRS, TIMES, WEIGHTS, WORDS, nodes, small


def cases() -> Iterator[Case]:
    for group in (_node_types, _relations, _column_types, _arrays, _data):
        yield from group()


def _with_data(dtype: int = m.INT32, shape: tuple[int, ...] = (), **fields: Any) -> m.Graph:
    return nodes(data={"x": Values(np.zeros((5, *shape)), dtype, fields)})


def _edgeless(**edges: Any) -> m.Graph:
    return graph(node_type(list(BOUNDS)), Edges([], **edges))


def _node_types() -> Iterator[Case]:
    yield invalid("G1-no-partitions", "There are 0 partitions.", nodes([0]))
    yield invalid("G1-count-wraps", "There are 2^32 + 2 partitions.", nodes(), header={"num_partitions": 2**32 + 2})
    for name, present in {"short": [1], "long": [1, 1, 1], "2": [1, 2]}.items():
        yield invalid(f"G1-present-{name}", f"`present` is {present} for 2.", nodes(), header={"present": present})
    yield invalid("G2-none", "There is no node type.", m.Graph([], [], [1]))
    yield invalid("G2-empty-name", "A node type's name is empty.", nodes(name=""))
    yield invalid(
        "G2-repeated", "The first and third node types have one name.", graph([node_type(BOUNDS, n) for n in "aba"])
    )
    lists = {
        "empty": [],
        "short": [0, 5],
        "long": [0, 2, 5, 5],
        "start": [1, 2, 5],
        "fall": [0, 6, 5],
        "end": [0, 2, 4],
    }
    for name, bounds in (lists | {"negative": [0, 2**64 - 1, 5]}).items():
        about = f"5 nodes in 2 partitions have the bounds {bounds}."
        yield invalid(f"G3-{name}", about, nodes(), {"node_types.0.bounds": bounds})
    yield invalid("G3-too-many", "There are 2^62 + 1 nodes.", nodes([0, 2**62 + 1]))


def _relations() -> Iterator[Case]:
    for end in ("src", "dst"):
        yield invalid(
            f"G4-{end}-type", f"`{end}_type` is 1, with one node type.", small(), {f"relations.0.{end}_type": 1}
        )
    yield invalid("G4-empty-name", "A relation's name is empty.", small(name=""))
    thrice = graph(node_type(BOUNDS), *(Edges([], name=name) for name in "aba"))
    yield invalid("G4-repeated", "The first and third relations agree in name and types.", thrice)
    yield invalid("G5-no-layout", "A relation has neither layout.", _edgeless(layouts=()))
    spans = [m.Partition(0, 2, 0), m.Partition(2, 3, 0), m.Partition(5, 0, 0)]
    for count in (1, 3):
        about = f"A layout lists {count} partitions for 2."
        yield invalid(f"G6-count-{count}", about, _edgeless(), {f"{CSC}.partitions": spans[:count]})
    yield invalid("G6-offset", "A partition starts at 1, not 2.", small(), {f"{CSC}.partitions.1.offset": 1})
    yield invalid("G6-nodes", "A partition has 2 nodes, not 3.", _edgeless(), {f"{CSC}.partitions.1.num_nodes": 2})
    two = graph([node_type([0, 1, 5], "a"), node_type(BOUNDS, "b")], Edges([], BOTH, dst_type=1))
    yield invalid("G6-other-type", "CSR follows the destination type's bounds.", two, {f"{CSR}.partitions": spans[:2]})
    yield invalid("G7-sum", "The partitions have 7 edges, and the relation 8.", small(), {"relations.0.num_edges": 8})
    absent = part(_edgeless(), [0, 0])
    counts = [f"{CSC}.partitions.{p}.num_edges" for p in (0, 1)]
    yield invalid(
        "G7-sum-wraps", "Two partitions have 2^63 edges each, and the relation 0.", absent, dict.fromkeys(counts, 2**63)
    )
    about = "An absent partition without nodes has an edge."
    rowless = part(graph(node_type([0, 0, 5]), Edges([])), [0, 1])
    yield invalid("G7-no-nodes", about, rowless, {counts[0]: 1, "relations.0.num_edges": 1})
    changes = dict.fromkeys([counts[0], "relations.0.num_edges"], 2**61 + 1)
    yield invalid("G7-too-many-edges", "There are 2^61 + 1 edges.", absent, changes)
    yield invalid("G7-too-many-records", "There were 2^61 + 1 records.", small(num_records=2**61 + 1))


def _column_types() -> Iterator[Case]:
    texts = nodes(ids=WORDS, kind=m.TEXT)
    numbers = nodes(ids=[5, 4, 3, 2, 1])
    offsets = m.Column(m.INT64, [m.array([0, 1, 2], m.INT64), m.array([0, 1, 2, 3], m.INT64)])
    yield invalid("G8-integer", "Integer ids have offsets.", numbers, {f"{IDS}.offsets": offsets})
    for name, kind in ("text", m.TEXT), ("decimal", m.DECIMAL):
        about = f"Ids of the kind {name} have no offsets."
        yield invalid(f"G8-{name}", about, nodes(ids=range(5), kind=kind), {f"{IDS}.offsets": None})
    yield invalid("G9-indptr", "`indptr` is UInt32.", small(indptr_dtype=m.UINT32))
    yield invalid("G9-indptr-narrow", "`indptr` is Int32 over Int64 indices.", small(index_dtype=m.INT64))
    yield invalid("G9-indices", "`indices` is Int16.", small(index_dtype=m.INT16))
    yield invalid(
        "G9-indices-unknown", "`indices` has an unknown dtype.", _edgeless(), {f"{CSC}.indices.dtype": m.UNKNOWN}
    )
    yield invalid("G9-edge-ids", "The edge ids are UInt64.", small(ids=Values(range(7), m.UINT64)))
    yield invalid("G9-integer-ids", "Integer ids are Int32.", nodes(ids=range(5), id_dtype=m.INT32))

    def retyped(path: str, dtype: int) -> dict[str, int]:
        return dict.fromkeys([f"{path}.dtype", f"{path}.arrays.0.dtype", f"{path}.arrays.1.dtype"], dtype)

    yield invalid("G9-text-values", "The bytes of text ids are Int8.", texts, retyped(f"{IDS}.values", m.INT8))
    yield invalid("G9-offsets", "The offsets of text ids are UInt64.", texts, retyped(f"{IDS}.offsets", m.UINT64))
    yield invalid("G9-order", "The order of ids is UInt64.", numbers, retyped(f"{IDS}.order", m.UINT64))
    yield invalid(
        "G9-weights-shape", "The weights have the row shape [1].", small(weights=Values([[1]] * 7, m.FLOAT32))
    )
    yield invalid(
        "G9-indices-shape", "`indices` has the row shape [1].", _edgeless(), {f"{CSC}.indices.row_shape": [1]}
    )
    absent = part(_with_data(), [0, 0])
    for name, shape in {"dimensions": [1] * 16, "items": [0, 2**59], "items-wrap": [2**32, 2**32]}.items():
        yield invalid(f"G9-{name}", f"A data column has the row shape {shape}.", absent, {f"{DATA}.row_shape": shape})


def _arrays() -> Iterator[Case]:
    lists = {"short": [0], "long": [0, 1, m.NONE], "index": [0, 2]}
    for name, arrays in lists.items():
        about = f"With 2 partitions and 2 names, a column's `arrays` is {arrays}."
        yield invalid(f"G10-{name}", about, _with_data(), header={f"{DATA}.arrays": arrays})
    yield invalid("G11-missing", "A present partition lacks its `indices`.", small(), {f"{CSC}.indices.arrays.1": None})
    yield invalid("G11-absent", "An absent partition has its node data.", _with_data(), {"present": [1, 0]})
    zeros = {f"{CSC}.indptr.arrays.0": m.array([0, 0, 0], m.INT32)}
    yield invalid("G11-indptr", "A partition without edges stores an `indptr`.", _edgeless(), zeros)
    tagged = nodes([0, 0, 5], data={"x": Values(range(5), m.INT32, {"tag": "side"})})
    about = "A tagged column has an empty array for a partition without nodes."
    yield invalid("G11-tagged-no-rows", about, tagged, {f"{DATA}.arrays.0": m.array([], m.INT32)})
    changes = {f"{CSC}.weights.tag": "side", f"{CSC}.weights.arrays.0": None}
    yield invalid(
        "G11-tagged-weights", "Weights are missing, under a tag that does not count.", small(weights=WEIGHTS), changes
    )
    arrays = {
        "dtype": m.array(np.zeros((2, 2, 3)), m.UINT32),
        "rows": m.array(np.zeros((3, 2, 3)), m.INT32),
        "row-shape": m.array(np.zeros((2, 3, 2)), m.INT32),
        "flat": m.array(np.zeros((2, 6)), m.INT32),
        "scalar": m.array(0, m.INT32),
    }
    for name, array in arrays.items():
        about = f"Where Int32 (2, 2, 3) belongs, the array is {m.DTYPES[array.dtype]} {array.shape}."
        yield invalid(f"G12-{name}", about, _with_data(shape=(2, 3)), {f"{DATA}.arrays.0": array})
    short = {f"{CSC}.indptr.arrays.0": m.array([0, 4], m.INT32)}
    yield invalid("G12-indptr", "An `indptr` has n entries.", small(), short)
    empty = {f"{IDS}.values.arrays.0": m.array(b"")}
    yield invalid("G12-no-text", "Two text ids have an empty array of values.", nodes(ids=WORDS, kind=m.TEXT), empty)


def _data() -> Iterator[Case]:
    yield invalid("G13-empty", "A column of node data has no name.", _with_data(), {f"{DATA}.name": ""})
    three = nodes(data={name: Values(range(5), m.UINT8) for name in "abc"})
    yield invalid("G13-nodes", "Two columns of node data have one name.", three, {f"{DATA}.name": "c"})
    two = small(data={"a": TIMES, "b": TIMES})
    yield invalid("G13-edges", "Two columns of edge data have one name.", two, {f"{CSC}.data.1.name": "a"})
    yield invalid("G14-index", "`labels` is 2, with 2 names.", _with_data(), header={f"{DATA}.labels": 2})
    yield invalid("G14-int8", "The labels are Int8.", _with_data(labels=m.array(b"a\0", m.INT8)))
    yield invalid("G14-matrix", "The labels have two dimensions.", _with_data(labels=m.array([[97, 0]])))
    for dtype in (m.UINT8, m.FLOAT32):
        kind = m.DTYPES[dtype].name
        yield invalid(f"G14-{kind}-codes", f"A column of {kind} has labels.", _with_data(dtype, labels=labels("a")))

    def layouts(name: str, about: str, csc: dict[str, Any], csr: dict[str, Any]) -> Case:
        other = small(layouts=["csr"], **csr).relations[0].csr
        return invalid(f"G15-{name}", f"The layouts differ in {about}.", small(**csc), {CSR: other})

    narrow = replace(TIMES, dtype=m.INT32)
    wide = replace(TIMES, rows=[[time] for time in TIMES.rows])
    yield layouts("weights", "having weights", {"weights": Values([1] * 7, m.BOOL)}, {})
    yield layouts("weights-dtype", "the weights' dtype", {"weights": TIMES}, {"weights": narrow})
    yield layouts("edge-ids", "having edge ids", {}, {"ids": EDGE_IDS})
    yield layouts("data", "having a data column", {}, {"data": {"a": TIMES}})
    yield layouts("data-name", "a column's name", {"data": {"a": TIMES}}, {"data": {"b": TIMES}})
    yield layouts("data-dtype", "a column's dtype", {"data": {"a": TIMES}}, {"data": {"a": narrow}})
    yield layouts("data-shape", "a column's row shape", {"data": {"a": TIMES}}, {"data": {"a": wide}})
    yield layouts(
        "data-order", "the columns' order", {"data": dict.fromkeys("ab", TIMES)}, {"data": dict.fromkeys("ba", TIMES)}
    )
    timed = graph(node_type(BOUNDS), Edges(PAIRS, row_order=m.TIME, data={"time": TIMES}))
    yield invalid(
        "G16-no-time", "The order is by time, but the column is `Time`.", timed, {f"{CSC}.data.0.name": "Time"}
    )
    yield invalid("G16-row-shape", "`time` has the row shape [1].", small(row_order=m.TIME, data={"time": wide}))
