"""Valid files that need sparse rows, quantized data or retired nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan

from tools.conformance import model as m
from tools.conformance.blocks import frame
from tools.conformance.building import Edges, Values, graph, node_type, part, stored_as
from tools.conformance.cases import CSC, CSR, DATA, Case, edited, valid
from tools.conformance.features import (
    QUANTIZED,
    RETIRED,
    SPARSE,
    quantized,
    requiring,
    sparse,
    three_channels,
    wide,
    with_retired,
)
from tools.conformance.flatbuffer import Style
from tools.conformance.packing import Image
from tools.conformance.samples import BOTH, EDGE_IDS, TIMES, WEIGHTS, nodes, small


def cases() -> Iterator[Case]:
    for group in (_sparse_rows, _quantized_data, _retired_nodes, _together):
        yield from group()


def _sparse_rows() -> Iterator[Case]:
    yield valid("sparse-csc", "Sparse rows; two of four partitions are listed.", sparse(wide()))
    dense = wide(layouts=BOTH, weights=WEIGHTS, ids=EDGE_IDS, data={"time": TIMES}, row_order=m.TIME)
    yield valid("sparse-both-layouts", "Sparse rows ordered by time, with every column.", sparse(dense))
    yield valid("sparse-mixed", "The first partition is dense, and the others are sparse.", sparse(dense, dense=[0]))
    one = edited(sparse(dense), {CSC: dense.relations[0].csc})
    yield valid("sparse-one-layout", "CSR has `rows`, and CSC does not.", one)
    about = "Partitions without edges, or even nodes, are listed too."
    yield valid("sparse-listed-empty", about, sparse(dense, also_listed=range(4)))
    yield valid(
        "sparse-part", "A part with one listed partition and one that is not.", part(sparse(dense), [0, 0, 1, 1])
    )
    packed = stored_as(sparse(wide(indptr_dtype=m.INT64)), codec=m.DELTA, compress=frame)
    yield valid("sparse-compressed", "Compressed Int64 `rows` and `indptr`, over Int32 indices.", packed)
    types = [node_type([0, 2, 5, 9], "entity"), node_type([0, 1, 1, 2], "class")]
    relations = [
        Edges([(8, 1), (0, 1), (3, 0)], BOTH, "is", 0, 1),
        Edges([], BOTH, "unused"),
        Edges([(4, 4)], ["csr"], "loop"),
        Edges([(0, 5), (0, 6), (0, 7), (0, 8)], ["csc"], "all-rows"),
    ]
    about = "Four relations; one lists no partition, and one stores every row of its partition."
    yield valid("sparse-relations", about, sparse(graph(types, *relations)))
    yield valid("sparse-vast", "One edge, in the last row of a partition of 2^62 nodes.", _vast())


def _vast() -> m.Graph:
    last = 2**62 - 1
    layout = m.Layout(
        m.NEIGHBOR,
        [m.Partition(0, last + 1, 1)],
        indptr=m.Column(m.INT64, [m.array([0, 1], m.INT64)]),
        indices=m.Column(m.INT64, [m.array([last - 1], m.INT64)]),
        rows=m.Column(m.INT64, [m.array([last], m.INT64)]),
        listed=[0],
        input_edges=[[(last - 1, last)]],
    )
    relation = m.Relation(0, "edge", 0, 1, 1, csc=layout)
    return requiring(m.Graph([m.NodeType("node", last + 1, [0, last + 1])], [relation], [1]), SPARSE)


def _quantized_data() -> Iterator[Case]:
    def with_data(values: Values) -> m.Graph:
        bounds = [0, 2, len(values.rows)]
        return requiring(nodes(bounds, data={"x": values}), QUANTIZED)

    for bits in (8, 4):
        yield valid(
            f"quantized-{bits}", f"Three channels of {bits} bits, with literals.", with_data(three_channels(bits))
        )
    every_code = quantized([[code, code] for code in range(256)], m.Quantization(8, [2], [-0.3, 1e-3], [0.0123, -0.7]))
    about = "Every code, without literals. Arithmetic in Float32 gives other values."
    yield valid("quantized-rounding", about, with_data(every_code))
    extremes = m.Quantization(4, [4], [-3e38, 0, 7, 3e38], [4e37, 1e-45, 0, 1e37])
    about = "A range wider than the largest Float32, subnormal values, a constant, and values that round to infinity."
    yield valid("quantized-extremes", about, with_data(quantized([[code] * 4 for code in range(16)], extremes)))
    literals = [nan, inf, -inf, -0.0, *range(11), 5.5]
    table = m.Quantization(4, [2], [100, 200], [1, 1], [15, 1], literals)
    about = "A channel has the most literals that it can, with NaN, infinities and -0."
    yield valid("quantized-literals", about, with_data(quantized([[code, code] for code in range(16)], table)))
    single = quantized([[code, 9] for code in (0, 7, 15)], m.Quantization(4, [], [1], [0.5]))
    yield valid(
        "quantized-single", "Single values of 4 bits; the half that is left over is not zero.", with_data(single)
    )
    matrix = quantized([range(i, i + 6) for i in range(4)], m.Quantization(4, [2, 3], [0, 1, 2, 3, 4, 5], [2] * 6))
    yield valid("quantized-matrix", "Rows of the shape [2, 3].", with_data(matrix))
    packed = stored_as(with_data(three_channels()), codec=m.ZSTD, compress=frame)
    yield valid("quantized-compressed", "The codes are compressed.", packed)
    tagged = edited(with_data(three_channels()), {f"{DATA}.tag": "side"})
    yield valid("quantized-part", "A part whose tagged codes lie in the other partition.", part(tagged, [1, 0], [0, 1]))
    edges = requiring(small(layouts=BOTH, data={"x": three_channels(4, 7)}), QUANTIZED)
    yield valid("quantized-edges", "Quantized edge data in both layouts.", edges)
    ignored = edited(small(), {f"{CSC}.indices.quantization": m.Quantization(3, [], [], [nan])})
    yield valid("quantized-ignored", "`indices` has a `quantization`, which only data columns use.", ignored)


def _retired_nodes() -> Iterator[Case]:
    yield valid("retired-numbers", "Retired nodes without an id map.", with_retired())
    yield valid("retired-integer", "A live node has the id 0, which is also the filler.", with_retired([7, 0, -3, 9]))
    text = with_retired(["pear", "0", "fig", "!"], m.TEXT)
    yield valid("retired-text", "Text ids; one partition has only fillers.", text)
    yield valid("retired-decimal", "Decimal ids.", with_retired([10**30, -(10**30), 5, 6], m.DECIMAL))
    yield valid("retired-part", "A part has the retired nodes of all partitions.", part(text, [1, 0, 0]))
    yield valid("retired-all", "Every node is retired.", with_retired([], retired=range(7), pairs=[]))


def _together() -> Iterator[Case]:
    everything = requiring(sparse(with_retired([7, 0, -3, 9], data={"x": three_channels(4, 4)})), QUANTIZED)
    file = Image().commit(everything, Style(later_fields=True))
    about = "All three features, and in every table three fields that the schema lacks or skips."
    yield valid("features-all", about, everything, file)
    to_cut = replace(everything, graph_id="fedcba9876543210fedcba9876543210")
    yield valid("features-part-first", "The first partition of features-all.", part(to_cut, [1, 0, 0]))
    yield valid("features-part-rest", "The other two partitions of features-all.", part(to_cut, [0, 1, 1]))
    unused = requiring(small(layouts=BOTH), SPARSE, RETIRED, QUANTIZED, SPARSE)
    about = "Every feature is listed, one twice, and none is used; `listed` is there but empty."
    yield valid("features-unused", about, edited(unused, {f"{CSR}.listed": []}))
