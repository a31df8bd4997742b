"""Files that break an invariant (I). `samples.small` lists the arrays that most of them start from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tools.conformance import model as m
from tools.conformance.blocks import frame
from tools.conformance.building import Edges, Values, graph, labels, node_type, part, stored_as
from tools.conformance.cases import CSC, CSR, IDS, Case, edited, invalid
from tools.conformance.samples import BOTH, BOUNDS, EDGE_IDS, PAIRS, TIMES, WEIGHTS, blobs, nodes, small


def cases() -> Iterator[Case]:
    for group in (_topology, _edge_ids, _row_orders, _layouts, _id_texts, _id_orders, _values):
        yield from group()


def _second(column: str, values: list[int], dtype: int = m.INT32) -> dict[str, m.Array]:
    """The change of a column's array in partition 1."""
    return {f"{column}.arrays.1": m.array(values, dtype)}


def _topology() -> Iterator[Case]:
    narrow = small(row_order=m.UNSPECIFIED)
    wide = small(row_order=m.UNSPECIFIED, index_dtype=m.INT64, indptr_dtype=m.INT64)
    lists = {"start": [1, 1, 1, 3], "fall": [0, 2, 1, 3], "short": [0, 1, 1, 2], "past": [0, 1, 1, 4]}
    for name, indptr in (lists | {"negative": [0, -1, 1, 3], "spike": [0, 2**31 - 1, 1, 3]}).items():
        yield invalid(f"I1-{name}", f"3 edges have the `indptr` {indptr}.", narrow, _second(f"{CSC}.indptr", indptr))
    changes = _second(f"{CSC}.indptr", [0, 1, 1, 2**32 + 3], m.INT64)
    yield invalid("I1-high-bits", "The `indptr` of 3 edges ends at 2^32 + 3.", wide, changes)
    csr = small(layouts=BOTH)
    yield invalid("I1-csr", "CSC is good, but an `indptr` of CSR falls.", csr, _second(f"{CSR}.indptr", [0, 2, 1, 3]))
    for name, node in ("negative", -1), ("count", 5):
        yield invalid(f"I2-{name}", f"Of 5 nodes, a source is {node}.", narrow, _second(f"{CSC}.indices", [2, 0, node]))
    changes = _second(f"{CSC}.indices", [2, 0, 2**32 + 1], m.INT64)
    yield invalid("I2-high-bits", "Of 5 nodes, a source is 2^32 + 1.", wide, changes)
    for side, pair, types in ("csc", (3, 0), (0, 1)), ("csr", (0, 3), (1, 0)):
        two = graph([node_type([0, 3], "few"), node_type([0, 9], "many")], Edges([pair], [side], "edge", *types))
        yield invalid(f"I2-{side}-type", f"An index of {side} fits the rows' type, but not its own.", two)
    spoilt = edited(narrow, _second(f"{CSC}.indices", [2, 0, 5]))
    yield invalid("I2-part", "A source is out of range in a file that lacks a partition.", part(spoilt, [0, 1]))
    packed = stored_as(spoilt, codec=m.DELTA, compress=frame)
    yield invalid("I2-compressed", "A source is out of range in a compressed array.", packed)
    opaque = {f"{CSC}.indices.arrays.0.codec": m.UNKNOWN, f"{CSC}.indices.arrays.0.compress": frame}
    yield invalid(
        "I2-beside-unknown-codec", "A source is out of range; another partition is unreadable.", spoilt, opaque
    )


def _edge_ids() -> Iterator[Case]:
    def last(value: int, dtype: int = m.INT32, **edges: Any) -> m.Graph:
        return small(ids=Values([*range(6), value], dtype), **edges)

    yield invalid("I3-negative", "An edge id is -1.", last(-1))
    yield invalid("I3-count", "Of 7 records, an edge id is 7.", last(7))
    yield invalid("I3-mirrored", "Of 7 mirrored records, an edge id is 14.", last(14, mirrored=True))
    yield invalid("I3-exact", "Of 2^60 records, an edge id is 2^60.", last(2**60, m.INT64, num_records=2**60))
    yield invalid("I4-one-partition", "Two rows of a partition use the edge id 3.", last(3))
    yield invalid("I4-two-partitions", "Two partitions use the edge id 0.", last(0))
    far = small(ids=Values([2**60 + i % 6 for i in range(7)], m.INT64), num_records=2**61)
    yield invalid("I4-vast", "The edge id 2^60 is used twice.", far)


def _row_orders() -> Iterator[Case]:
    def row(name: str, about: str, order: int, sources: list[int], **edges: Any) -> Case:
        as_given = graph(node_type(BOUNDS), Edges([(src, 4) for src in sources], row_order=m.UNSPECIFIED, **edges))
        return invalid(f"I5-{name}", about, as_given, {f"{CSC}.row_order": order})

    falling = Values([1, 0], m.INT32)
    yield row("neighbor", "A row's sources are 0, 2, 1.", m.NEIGHBOR, [0, 2, 1])
    yield row("neighbor-tie", "The edge ids of two parallel edges fall.", m.NEIGHBOR, [3, 3], ids=falling)
    times = {
        "int64": ([2**53 + 1, 2**53], m.INT64),
        "uint64": ([2**63, 1], m.UINT64),
        "int8": ([1, -1], m.INT8),
        "float16": ([-1.0, -2.0], m.FLOAT16),
        "bfloat16": ([-1.0, -2.0], m.BFLOAT16),
        "float64": ([1.5, 1.25], m.FLOAT64),
        "nan": ([float("nan")], m.FLOAT32),
        "nan-float16": ([1.0, float("nan")], m.FLOAT16),
    }
    for name, (values, dtype) in times.items():
        data = {"time": Values(values, dtype)}
        yield row(f"time-{name}", f"A row's times are {values}.", m.TIME, [0] * len(values), data=data)
    zeros = {"time": Values([-0.0, 0.0], m.FLOAT32)}
    yield row("time-tie", "The edge ids fall between the times -0.0 and 0.0.", m.TIME, [0, 1], data=zeros, ids=falling)


def _layouts() -> Iterator[Case]:
    def differing(name: str, about: str, csc: Edges, **changes: Any) -> Case:
        types = [node_type(BOUNDS)]
        csr = replace(csc, layouts=["csr"], **changes).relation(types).csr
        return invalid(f"I6-{name}", f"The layouts differ in {about}.", graph(types, csc), {CSR: csr})

    def swapped(values: Values) -> Values:
        return replace(values, rows=[values.rows[i] for i in (0, 2, 1, 3, 4, 5, 6)])

    yield differing("edge", "one destination", Edges(PAIRS), pairs=[*PAIRS[:-1], (1, 3)])
    yield differing("same-degrees", "their edges, but in no degree", Edges([(0, 2), (1, 3)]), pairs=[(0, 3), (1, 2)])
    yield differing(
        "multiset", "which edge is there thrice", Edges([(0, 1)] * 3 + [(2, 3)]), pairs=[(0, 1)] + [(2, 3)] * 3
    )
    yield differing("edge-ids", "which edge has which id", Edges(PAIRS, ids=EDGE_IDS), ids=swapped(EDGE_IDS))
    yield differing("weights", "which edge has which weight", Edges(PAIRS, weights=WEIGHTS), weights=swapped(WEIGHTS))
    zero = Edges([(0, 1)], weights=Values([0.0], m.FLOAT64))
    yield differing("zero", "the sign of a weight of zero", zero, weights=Values([-0.0], m.FLOAT64))
    yield differing("data", "which edge has which time", Edges(PAIRS, data={"t": TIMES}), data={"t": swapped(TIMES)})
    wide = Edges([(0, 1)], data={"x": Values([[1, 2, 3]], m.UINT8)})
    yield differing("data-row", "the order within a row of data", wide, data={"x": Values([[1, 3, 2]], m.UINT8)})


def _id_texts() -> Iterator[Case]:
    letters = nodes(ids=["a", "b", "cc", "d", "ee"], kind=m.TEXT)
    lists = {"start": [1, 2, 3, 5], "level": [0, 0, 3, 5], "fall": [0, 3, 2, 5], "short": [0, 2, 3, 4]}
    for name, offsets in (lists | {"past": [0, 2, 3, 6], "vast": [0, 2, 2**62, 5]}).items():
        changes = _second(f"{IDS}.offsets", offsets, m.INT64)
        yield invalid(f"I7-{name}", f"5 bytes of ids have the offsets {offsets}.", letters, changes)
    for name, ids in {"byte": [b"\xff"], "surrogate": [b"\xed\xa0\x80"], "split": [b"a\xc3", b"\xa9"]}.items():
        yield invalid(f"I8-text-{name}", f"The text ids are {ids}.", nodes([0, len(ids)], ids=ids, kind=m.TEXT))
    texts = {
        "zero-first": "01",
        "minus-zero": "-0",
        "plus": "+1",
        "minus": "-",
        "point": "1.0",
        "line": "1\n",
        "arabic": "١",
    }
    for name, text in texts.items():
        yield invalid(f"I8-decimal-{name}", f"A decimal id is {text!a}.", nodes([0, 1], ids=[text], kind=m.DECIMAL))
    for name, kind in ("text", m.TEXT), ("decimal", m.DECIMAL):
        long = nodes([0, 1], ids=["1" * 16385], kind=kind)
        yield invalid(f"I8-{name}-long", f"A {name} id has 16,385 bytes.", long)


def _id_orders() -> Iterator[Case]:
    lists: dict[str, tuple[list[Any], dict[str, int]]] = {
        "fall": ([1, 2, 3, 5, 4], {}),
        "repeat": ([1, 2, 2, 3, 4], {}),
        "signed": ([0, 1, 2, 3, -1], {}),
        "unsigned": ([2**63, 0, 1, 2, 3], {"id_dtype": m.UINT64}),
        "text-prefix": (["a", "b", "c", "de", "d"], {"kind": m.TEXT}),
        "text-utf-16": (["a", "b", "c", "🌳", "\ufeff"], {"kind": m.TEXT}),
        "decimal-as-text": ([1, 10, 2, 3, 4], {"kind": m.DECIMAL}),
        "decimal-negative": ([-1, -2, 0, 1, 2], {"kind": m.DECIMAL}),
    }
    unordered = {f"{IDS}.order": None}
    for name, (ids, options) in lists.items():
        yield invalid(f"I9-{name}", f"Without `order`, the ids are {ids!a}.", nodes(ids=ids, **options), unordered)
    gap = part(nodes([0, 2, 3, 5], ids=[1, 7, 8, 5, 9]), [1, 0, 1])
    yield invalid("I9-across-gap", "The ids fall across an absent partition.", gap, unordered)
    mixed = nodes(ids=[50, 40, 30, 20, 10])
    for name, order in {"fall": [2, 0, 1], "repeat": [2, 1, 1], "count": [2, 1, 5], "negative": [2, 1, -5]}.items():
        about = f"`order` is {[4, 3, *order]}, not [4, 3, 2, 1, 0]."
        yield invalid(f"I9-order-{name}", about, mixed, _second(f"{IDS}.order", order, m.INT64))
    yield invalid("I9-order-equal-ids", "`order` sorts the ids, but two are equal.", nodes(ids=[9, 4, 3, 4, 1]))


def _values() -> Iterator[Case]:
    def coded(code: int, texts: m.Array) -> m.Graph:
        return nodes(data={"y": Values([0, -1, 0, 0, code], m.INT16, {"labels": texts})})

    yield invalid("I10-unended", "The last label has no zero byte.", coded(0, m.array(b"a\0b")))
    yield invalid("I10-not-utf-8", "A label has the byte ff.", coded(0, m.array(b"a\0\xff\0")))
    yield invalid("I10-nothing-stored", "Bad labels belong to absent data.", part(coded(0, m.array(b"a")), [0, 0]))
    yield invalid("I10-count", "With 2 labels, a code is 2.", coded(2, labels("a", "b")))
    yield invalid("I10-negative", "A code is -2.", coded(-2, labels("a", "b")))
    yield invalid("I10-no-labels", "With no labels, a code is 0.", coded(0, labels()))
    rows = Values([[0, 0]] * 6 + [[0, 1]], m.INT8, {"labels": labels("a")})
    yield invalid("I10-edge-row", "With 1 label, the second code in an edge's row is 1.", small(data={"kind": rows}))
    flags = {"node_types.0.data.0.arrays.1": m.array(b"\0\1\2", m.BOOL)}
    yield invalid("I11-data", "A Bool of node data is the byte 2.", nodes(data={"ok": Values([1] * 5, m.BOOL)}), flags)
    yield invalid("I11-blob", "A Bool blob without dimensions is the byte ff.", blobs(a=m.Array(m.BOOL, (), b"\xff")))
    other = replace(blobs(), named={"other": m.array(b"\1\x80", m.BOOL)})
    yield invalid("I11-other-name", "A Bool array that is neither a blob nor in a column has the byte 80.", other)
