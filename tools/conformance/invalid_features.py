"""Files that break a rule on sparse rows, quantized data or retired nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan
from typing import Any

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type, part
from tools.conformance.cases import CSC, CSR, DATA, IDS, Case, edited, invalid
from tools.conformance.features import (
    QUANTIZED,
    RETIRED,
    SPARSE,
    WIDE_PAIRS,
    requiring,
    sparse,
    three_channels,
    wide,
    with_retired,
)
from tools.conformance.samples import BOTH, nodes, small

_QUANTIZATION = f"{DATA}.quantization"
_RETIRED = "node_types.0.retired"


def cases() -> Iterator[Case]:
    for group in (_header, _listings, _sparse_columns, _sparse_arrays, _quantizations, _retired_lists, _retired_ids):
        yield from group()


def _quantized(bits: int = 8) -> m.Graph:
    return requiring(nodes(data={"x": three_channels(bits)}), QUANTIZED)


def _header() -> Iterator[Case]:
    for key in ("offsets", "scales"):
        about = f"`Quantization.{key}` is missing."
        yield invalid(f"H2-no-quantization-{key}", about, _quantized(), header={f"{_QUANTIZATION}.{key}": None})
    about = "The file needs a known feature, and then an unknown one."
    yield invalid("H5-second-feature", about, requiring(sparse(wide()), "sparse-rows-2"))
    users = {SPARSE: sparse(wide()), QUANTIZED: _quantized(), RETIRED: with_retired()}
    for feature, user in users.items():
        others = [other for other in users if other != feature]
        yield invalid(f"H7-{feature}", f"`{feature}` is used, but not listed.", replace(user, required_to_read=others))


def _listings() -> Iterator[Case]:
    yield invalid("G17-no-rows", "A layout without `rows` has `listed`.", small(), {f"{CSC}.listed": [0, 1]})
    good = sparse(wide())
    for name, listed in {"fall": [3, 0], "repeat": [0, 0], "count": [0, 4], "vast": [0, 2**32 - 1]}.items():
        yield invalid(f"G17-{name}", f"Of 4 partitions, {listed} are listed.", good, {f"{CSC}.listed": listed})
    for name, listed in {"more": [0, 2, 3], "none": [], "other": [0, 2]}.items():
        about = f"The entries of partitions 0 and 3 are listed as {listed}."
        yield invalid(f"G6-listed-{name}", about, good, {f"{CSC}.listed": listed})
    yield invalid("G7-listed", "The listed partitions lack an edge.", good, {"relations.0.num_edges": 8})


def _sparse_columns() -> Iterator[Case]:
    good = sparse(wide())
    rows = f"{CSC}.rows"
    other = sparse(wide(indptr_dtype=m.INT64)).layouts()[0].rows
    yield invalid("G9-rows-dtype", "Int64 `rows` go with an Int32 `indptr`.", good, {rows: other})
    yield invalid("G9-rows-shape", "`rows` has a row shape.", good, {f"{rows}.row_shape": [1]})
    every = wide().layouts()[0].indices
    yield invalid(
        "G10-listed", "`indices` has an entry for each partition, listed or not.", good, {f"{CSC}.indices": every}
    )
    yield invalid("G10-rows", "`rows` refers to no name.", good, header={f"{rows}.arrays.1": 99})
    stored = {f"{rows}.arrays.1": m.array([1, 4], m.INT32)}
    yield invalid("G11-rows-absent", "An absent partition stores `rows`.", part(good, [1, 1, 1, 0]), stored)
    empty = sparse(wide(), also_listed=[2])
    yield invalid("G11-rows-no-edges", "A partition without edges stores `rows`.", empty, stored)
    yield invalid("G11-sparse-indptr", "A sparse partition lacks its `indptr`.", good, {f"{CSC}.indptr.arrays.1": None})
    full = {f"{CSC}.indptr.arrays.1": m.array([0, 0, 2, 2, 2, 4], m.INT32)}
    yield invalid("G12-sparse-indptr", "A partition with 2 `rows` has a dense `indptr`.", good, full)
    yield invalid(
        "G12-dense-indptr", "A partition without `rows` has a short `indptr`.", good, {f"{rows}.arrays.1": None}
    )
    none = {f"{rows}.arrays.1": m.array([], m.INT32), f"{CSC}.indptr.arrays.1": m.array([0], m.INT32)}
    yield invalid("G12-rows-empty", "A `rows` array has no items.", good, none)


def _sparse_arrays() -> Iterator[Case]:
    def last(name: str, about: str, source: m.Graph | None = None, **arrays: list[int]) -> Case:
        source = source or sparse(wide(row_order=m.UNSPECIFIED))
        dtype = source.layouts()[0].indptr.dtype
        changes = {f"{CSC}.{column}.arrays.1": m.array(values, dtype) for column, values in arrays.items()}
        return invalid(name, about, source, changes)

    yield last("I1-sparse", "The sparse `indptr` of 4 edges ends at 5.", indptr=[0, 2, 5])
    for name, rows in {
        "fall": [4, 1],
        "repeat": [1, 1],
        "negative": [-1, 4],
        "count": [1, 5],
        "global": [8, 11],
    }.items():
        yield last(f"I12-{name}", f"5 nodes have the `rows` {rows}.", rows=rows)
    yield last("I12-high-bits", "Of 5 rows, one is 2^32 + 4.", sparse(wide(indptr_dtype=m.INT64)), rows=[1, 2**32 + 4])
    yield last("I12-empty-row", "A stored row has no edges.", rows=[1, 2, 4], indptr=[0, 2, 2, 4])
    yield last("I5-sparse", "The sources of a sparse row fall.", sparse(wide()), indices=[2, 6, 9, 2])
    both = sparse(wide(layouts=BOTH))
    yield last("I6-sparse", "The layouts differ only in a row's number.", both, rows=[1, 3])
    moved = graph(both.node_types, Edges([*WIDE_PAIRS[:-1], (6, 9)], ["csr"])).relations[0].csr
    yield invalid("I6-sparse-and-dense", "A sparse and a dense layout differ in one edge.", both, {CSR: moved})


def _quantizations() -> Iterator[Case]:
    faults: dict[str, tuple[str, dict[str, Any]]] = {
        "bits-0": ("Codes have 0 bits.", {"bits": 0}),
        "bits-7": ("Codes have 7 bits.", {"bits": 7}),
        "dimensions": ("Rows have 16 dimensions.", {"row_shape": [3] + [1] * 15}),
        "channels": ("Rows have 4 channels, with 3 scales.", {"row_shape": [2, 2]}),
        "channels-wrap": ("The channels are 3, if they wrap at 64 bits.", {"row_shape": [2**64 - 1, 2**64 - 3]}),
        "offsets": ("3 channels have 2 offsets.", {"offsets": [0, 0]}),
        "scales": ("3 channels have 4 scales.", {"scales": [1] * 4}),
        "offset-nan": ("An offset is NaN.", {"offsets": [0, nan, 0]}),
        "scale-infinite": ("A scale is infinite.", {"scales": [1, 1, -inf]}),
        "counts": ("3 channels have 2 counts of literals.", {"num_literals": [0, 2]}),
        "literals-short": ("2 literals are counted, and 1 is there.", {"literals": [1]}),
        "literals-uncounted": ("There are literals, but no counts.", {"num_literals": None}),
        "counts-wrap": ("The counts add up to 2, if they wrap at 8 bits.", {"num_literals": [255, 2, 1]}),
        "row-bytes": ("3 codes of 4 bits lie in rows of 3 bytes.", {"bits": 4}),
    }
    for name, (about, fields) in faults.items():
        changes = {f"{_QUANTIZATION}.{key}": value for key, value in fields.items()}
        yield invalid(f"G18-{name}", about, _quantized(), changes)
    changes = {f"{_QUANTIZATION}.num_literals": [0, 16, 0], f"{_QUANTIZATION}.literals": [1] * 16}
    yield invalid("G18-all-literals", "A channel of 4 bits has 16 literals.", _quantized(4), changes)
    nothing = Values([[]] * 5, m.UINT8, {"quantization": m.Quantization(8, [0], [], [])})
    yield invalid("G18-no-channels", "Rows have no channels.", requiring(nodes(data={"x": nothing}), QUANTIZED))
    signed = replace(three_channels(), rows=[[0] * 3] * 5, dtype=m.INT8)
    yield invalid("G18-dtype", "The codes are Int8.", requiring(nodes(data={"x": signed}), QUANTIZED))

    edges = requiring(small(layouts=BOTH, data={"x": three_channels(8, 7)}), QUANTIZED)
    path = f"{CSR}.data.0.quantization"
    yield invalid("G19-one-layout", "Only CSC quantizes a column.", edges, {path: None})
    shared = three_channels().fields["quantization"]
    for name, fields in {"zero": {"offsets": [-0.0, -1.5, 10]}, "literal": {"literals": [2e9, nan]}}.items():
        about = f"The layouts' quantizations differ in {fields}."
        yield invalid(f"G19-{name}", about, edges, {path: replace(shared, **fields)})


def _retired_lists() -> Iterator[Case]:
    good = with_retired()
    yield invalid("G20-no-name", "`retired` refers to no name.", good, header={_RETIRED: 99})
    arrays = {
        "dtype": ("is Int32", m.array([1, 4, 5], m.INT32)),
        "dimensions": ("has two dimensions", m.array([[1, 4, 5]], m.INT64)),
        "empty": ("is empty", m.array([], m.INT64)),
        "long": ("has 8 items for 7 nodes", m.array(range(8), m.INT64)),
        "labels": ("is text", labels("1")),
    }
    for name, (about, array) in arrays.items():
        yield invalid(f"G20-{name}", f"`retired` {about}.", good, {_RETIRED: array})
    yield invalid("G20-no-order", "The id map has no `order`.", with_retired([1, 2, 3, 4]), {f"{IDS}.order": None})
    for name, numbers in {"fall": [1, 5, 4], "repeat": [1, 4, 4], "negative": [-1, 4, 5], "count": [1, 4, 7]}.items():
        yield invalid(f"I13-{name}", f"Of 7 nodes, {numbers} are retired.", good, {_RETIRED: m.array(numbers, m.INT64)})
    for side in BOTH:
        for end, pair in {"source": (4, 0), "destination": (0, 1)}.items():
            touching = with_retired(pairs=[(0, 2), pair], layouts=[side])
            yield invalid(f"I14-{side}-{end}", f"The {end} of an edge in {side} is retired.", touching)
    yield invalid(
        "I14-sparse", "A sparse row belongs to a retired node.", sparse(with_retired(pairs=[(0, 5)], layouts=["csc"]))
    )
    types = [node_type([0, 2, 2, 2], "tag"), good.node_types[0]]
    crossing = requiring(graph(types, Edges([(1, 0)], src_type=1)), RETIRED)
    yield invalid("I14-other-type", "A source is retired in its own type, not in that of the rows.", crossing)


def _retired_ids() -> Iterator[Case]:
    def ordered(source: m.Graph, order: list[int]) -> m.Graph:
        return edited(source, {f"{IDS}.order": Values(order, m.INT64).column([range(4), range(4, 6), [6]])})

    good = with_retired([10, 20, 30, 40])
    yield invalid("I9-retired-fall", "The ids of the live nodes fall.", ordered(good, [0, 3, 2, 6, 1, 4, 5]))
    yield invalid(
        "I9-retired-first", "`order` lists a retired node by its filler.", ordered(good, [1, 0, 2, 3, 1, 4, 5])
    )
    yield invalid(
        "I15-order", "`order` ends with the retired nodes out of order.", ordered(good, [0, 2, 3, 6, 1, 5, 4])
    )
    yield invalid(
        "I15-order-no-node", "`order` ends with a number that is no node.", ordered(good, [0, 2, 3, 6, 1, 4, 9])
    )
    kept = {f"{IDS}.values.arrays.1": m.array([0, 35], m.INT64)}
    yield invalid("I15-integer", "A retired node has the id 35.", good, kept)
    text = with_retired(list("abcd"), m.TEXT)
    yield invalid("I15-text", "A retired node has the id `x`.", text, {f"{IDS}.values.arrays.1": m.array(b"0x")})
    longer = {f"{IDS}.values.arrays.1": m.array(b"001"), f"{IDS}.offsets.arrays.1": m.array([0, 1, 3], m.INT64)}
    yield invalid("I15-text-longer", "A retired node has the id `01`.", text, longer)
