"""Valid files that differ in the graph that they hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type, part
from tools.conformance.cases import Case, edited, valid
from tools.conformance.samples import BOTH, BOUNDS, EDGE_IDS, PAIRS, TIMES, WEIGHTS, WORDS, full, nodes, noise, small


def cases() -> Iterator[Case]:
    for group in (_topology, _orders, _large_numbers, _columns, _id_maps, _parts):
        yield from group()


def _topology() -> Iterator[Case]:
    yield valid("csc", "Only CSC, with a self-loop and parallel edges.", small())
    yield valid("csr", "Only CSR.", small(layouts=["csr"]))
    yield valid("both-layouts", "Both layouts, with weights, edge ids, data, text ids, a blob and metadata.", full())
    wide = small(layouts=BOTH, index_dtype=m.INT64, indptr_dtype=m.INT64, ids=Values(range(7), m.INT64))
    yield valid("indices-int64", "Int64 for indptr, indices and edge ids.", wide)
    mixed = small(layouts=BOTH, indptr_dtype=m.INT64, ids=EDGE_IDS)
    mixed.relations[0].csr = wide.relations[0].csr
    yield valid("indices-mixed", "CSC has Int32 indices under an Int64 indptr; CSR is Int64 throughout.", mixed)
    yield valid("no-nodes", "One partition, no nodes and no segments.", graph(node_type([0, 0]), Edges([], BOTH)))
    none = Edges([], BOTH, weights=Values([], m.FLOAT32), ids=Values([], m.INT32))
    yield valid("no-edges", "Nodes, and a relation whose columns store nothing.", graph(node_type(BOUNDS), none))
    yield valid("no-relations", "Nodes alone.", nodes())
    spread = node_type([0, 0, 2, 2, 3, 4, 5, 5], data={"x": Values(range(5), m.INT16)}, ids=WORDS, kind=m.TEXT)
    about = "Partitions without nodes come first, in the middle and last; one has a node but no in-edges."
    yield valid("empty-partitions", about, graph(spread, Edges(PAIRS, BOTH, ids=EDGE_IDS)))
    pairs = [(0, 1), (2, 2), (4, 3), (1, 0), (3, 4)]
    ids = Values([0, 1, 3, 4, 7], m.INT32)
    mirrored = graph(node_type(BOUNDS), Edges(pairs, BOTH, ids=ids, num_records=4, mirrored=True))
    yield valid("mirrored", "Four records, one dropped and one a self-loop; the highest id is 2M - 1.", mirrored)
    types = [
        node_type([0, 1, 3], "author", ids=["Ng", "Åberg", "Li"], kind=m.TEXT),
        node_type([0, 4, 6], "paper", {"year": Values(range(2001, 2007), m.UINT16)}),
        node_type([0, 0, 0], "venue"),
    ]
    relations = [
        Edges([(0, 5), (2, 0), (1, 5), (2, 3)], BOTH, "writes", 0, 1, ids=Values(range(4), m.INT32)),
        Edges([(5, 0), (0, 2), (4, 1)], ["csr"], "writes", 1, 0),
        Edges([], ["csc"], "in", 1, 2),
        Edges([(5, 1), (1, 4)], ["csc"], "cites", 1, 1, Values([3, -4], m.INT8)),
    ]
    about = "Three node types, one of them empty, and four relations, two of one name."
    yield valid("heterogeneous", about, graph(types, *relations))


def _orders() -> Iterator[Case]:
    pairs = [(4, 1), (0, 1), (3, 1), (0, 1)]
    ids = Values([0, 3, 2, 1], m.INT32)
    for name, order in ("unspecified", m.UNSPECIFIED), ("unknown", m.UNKNOWN):
        unsorted = graph(node_type(BOUNDS), Edges(pairs, BOTH, ids=ids, row_order=order))
        yield valid(f"order-{name}", f"Rows in no order, under the row order {order}.", unsorted)
    timed = small(layouts=BOTH, row_order=m.TIME, ids=EDGE_IDS, data={"time": TIMES})
    yield valid("order-time", "Rows by an Int64 time, with ties in the order of the edge ids.", timed)
    timed.relations[0].csr = small(layouts=BOTH, ids=EDGE_IDS, data={"time": TIMES}).relations[0].csr
    yield valid("order-mixed", "CSC is ordered by time, and CSR by neighbor.", timed)
    floats = [0.0, -0.0, 0.0, float("inf"), -2.0, float("-inf"), -1.0]
    times = {"float16": m.FLOAT16, "bfloat16": m.BFLOAT16, "float32": m.FLOAT32, "float64": m.FLOAT64}
    values = {name: Values(floats, dtype) for name, dtype in times.items()}
    values["uint64"] = Values([2**64 - 1, 2**63, 2**63 - 1, 2**53 + 1, 2**53, 0, 1], m.UINT64)
    values["int8"] = Values([127, -128, -1, 0, 1, -1, 5], m.INT8)
    values["bool"] = Values([1, 0, 1, 0, 0, 1, 1], m.BOOL)
    pairs = [(i % 5, 1) for i in range(7)]
    edges = [Edges(pairs, name=n, row_order=m.TIME, ids=EDGE_IDS, data={"time": t}) for n, t in values.items()]
    about = "A row by time in each of seven dtypes, with infinities, tied zeros of both signs, and integers past 2^53."
    yield valid("order-time-dtypes", about, graph(node_type(BOUNDS), *edges))


def _large_numbers() -> Iterator[Case]:
    for power, base in (32, 2**32), (53, 2**53), (62, 2**62 - 4):
        pairs = [(base + 1, 0), (1, base + 3), (base + 3, base + 1), (base + 1, base + 3), (base + 2, base + 3)]
        ids = Values([min(base, 2**61 - 8) + i for i in (1, 0, 3, 7, 5)], m.INT64)
        edges = Edges(pairs, BOTH, ids=ids, index_dtype=m.INT64, indptr_dtype=m.INT64, num_records=max(ids.rows) + 1)
        about = f"Offsets, node numbers and edge ids around 2^{power}, behind a vast partition without edges."
        yield valid(f"numbers-2e{power}", about, graph(node_type([0, 2, base + 1, base + 4]), edges))
    whole = graph(node_type([0, 2**40, 2**40 + 2]), Edges([(7, 2**40 + 1), (2**31 - 1, 2**40)], num_records=2**60))
    relation = whole.relations[0]
    assert relation.csc
    relation.csc.partitions[0].num_edges = 2**61 - 2
    relation.num_edges = 2**61
    about = "A part of a graph with 2^61 edges, whose Int32 indices lie in rows past 2^40."
    yield valid("numbers-absent", about, part(whole, [0, 1]))


def _extremes(dtype: int) -> Values:
    """Seven values at the ends of a dtype's range. Floats get -0.0, a subnormal and a NaN with a payload."""
    kind = m.DTYPES[dtype]
    top = 1 << 8 * kind.itemsize - 1
    bits = [0, 1, 1, 0, 1, 0, 0] if dtype == m.BOOL else [0, 1, top - 1, top, top + 1, 2 * top - 1, top // 2]
    return Values(np.array(bits, f"<u{kind.itemsize}").view(kind), dtype)


def _columns() -> Iterator[Case]:
    data = {kind.name: _extremes(dtype) for dtype, kind in enumerate(m.DTYPES)}
    about = "Node and edge data of each dtype, at the ends of its range, with NaNs that have payloads."
    yield valid("dtypes", about, graph(node_type([0, 7], data=data), Edges(PAIRS, BOTH, data=data)))
    edges = [Edges(PAIRS, name=name, weights=values) for name, values in data.items()]
    yield valid("weights", "Weights of each dtype.", graph(node_type([0, 5]), *edges))
    shapes = {"matrix": (2, 3), "one": (1,), "no items": (3, 0), "15 dimensions": (1,) * 14 + (2,)}
    data = {n: Values(np.arange(7 * np.prod(s)).reshape(7, *s), m.INT16) for n, s in shapes.items()}
    shaped = graph(node_type([0, 3, 7], data=data), Edges(PAIRS, BOTH, data=data))
    yield valid("row-shapes", "Row shapes of up to 15 dimensions, and one without items.", shaped)
    data = {
        "kind": Values([0, 1, 2, 3, -1, 0, 3], m.INT16, {"labels": labels("a", "", "größe 🌳", "a")}),
        "pair": Values([[i % 2, -1] for i in range(7)], m.INT64, {"labels": labels("\ufeffno", "yes")}),
        "none": Values([-1] * 7, m.INT32, {"labels": labels()}),
    }
    about = "Labels that are empty, repeated and not ASCII, and a column with no labels at all."
    yield valid("labels", about, graph(node_type([0, 3, 7], data=data), Edges(PAIRS, BOTH, data=data)))
    data = {unit: replace(TIMES, fields={"time_unit": unit}) for unit in ("s", "ms", "us", "ns", "fortnight")}
    yield valid("time-units", "Each time unit, and an unknown one.", graph(node_type([0, 7], data=data)))
    ignored = {"name": "w", "tag": "side", "time_unit": "s", "labels": m.array(b"no end")}
    odd = edited(small(weights=WEIGHTS), {f"relations.0.csc.weights.{key}": value for key, value in ignored.items()})
    yield valid("ignored-column-fields", "The weights have a name, a tag, a time unit and bad labels.", odd)
    unknown = small(layouts=BOTH, weights=WEIGHTS, row_order=m.TIME, data={"time": TIMES})
    for key, column in unknown.columns():
        if key.endswith(("weights", "data/0")):
            column.dtype = m.UNKNOWN
            column.arrays = [old and m.Array(m.UNKNOWN, old.shape, noise(11, len(key))) for old in column.arrays]
    unknown.named["blobs/b"] = m.Array(13, (2, 2), noise(5))
    yield valid("unknown-dtype", "The weights, the times and a blob have dtypes that version 1 lacks.", unknown)


def _id_maps() -> Iterator[Case]:
    maps = {
        "int64": ([-(2**63), -1, 2**53, 2**53 + 1, 2**63 - 1], m.INTEGER, m.INT64),
        "uint64": ([0, 2**32, 2**63 - 1, 2**63, 2**64 - 1], m.INTEGER, m.UINT64),
        "text": (["\0", "a", "a\0b", "\ufeff", "🌳"], m.TEXT, m.UINT8),  # UTF-16 would put the tree before U+FEFF
        "decimal": ([-(10**30), -9, 0, 99, 2**64], m.DECIMAL, m.UINT8),
    }
    for name, (ids, kind, dtype) in maps.items():
        rising = node_type(BOUNDS, "rising", ids=ids, kind=kind, id_dtype=dtype)
        mixed = node_type(BOUNDS, "mixed", ids=[ids[i] for i in (3, 0, 4, 2, 1)], kind=kind, id_dtype=dtype)
        about = f"Ids of the kind {name}: one node type in id order, and one with `order`."
        yield valid(f"ids-{name}", about, graph([rising, mixed], Edges(PAIRS, dst_type=1)))
    longest = nodes([0, 2], ids=["a" * 16383, "a" * 16384], kind=m.TEXT)
    changes = {"node_types.0.ids.values.arrays.0.codec": m.ZSTD}
    yield valid("ids-longest", "A text id of 16,384 bytes, behind its prefix.", edited(longest, changes))
    unknown = nodes()
    unknown.node_types[0].ids = m.IdMap(m.UNKNOWN, m.Column(m.FLOAT32, [m.array([1.5], m.FLOAT32)], (4,)))
    yield valid("ids-unknown-kind", "An id map of an unknown kind, whose column keeps no rule of known kinds.", unknown)


def _parts() -> Iterator[Case]:
    whole = replace(full(), graph_id="0123456789abcdef0123456789abcdef")
    yield valid("part-first", "Only the first of two partitions is present.", part(whole, [1, 0]))
    second = part(whole, [0, 1])
    second.named = {"absent-blobs/note": m.array(b"")}
    yield valid("part-second", "Only the second partition is present, and a blob lies in another part.", second)
    both = part(whole, [0, 1])
    both.named = {"absent-blobs/note": m.array(b""), "blobs/note": m.array(b"here")}
    yield valid("part-blob-not-absent", "A blob is named as absent, and stored too.", both)
    tags = ["node_types.0.data.0.tag", "relations.0.csc.data.0.tag", "relations.0.csr.data.0.tag"]
    tagged = edited(whole, dict.fromkeys(tags, "features"))
    yield valid("part-without-side", "All partitions, without the tagged columns.", part(tagged, [1, 1], [0, 0]))
    yield valid("part-side", "A side file: no partition is present, but tagged data is.", part(tagged, [0, 0], [1, 1]))
    yield valid("part-crossed", "Tagged data is stored for the absent partition only.", part(tagged, [1, 0], [0, 1]))
    differing = edited(tagged, {"relations.0.csr.data.0.arrays.0": m.array([1, 2, 3, 4], m.INT64)})
    yield valid("tagged-data-differs", "The layouts disagree in a tagged column, which I6 leaves out.", differing)
    gap = part(graph(node_type([0, 2, 3, 5], ids=[1, 4, 9, 16, 25]), Edges(PAIRS, ["csr"])), [1, 0, 1])
    yield valid("part-gap", "The middle partition is absent, and the ids rise across it.", gap)
