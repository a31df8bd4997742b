"""Valid and invalid collections of small graphs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, labels, node_type, part, texts
from tools.conformance.cases import Case, edited, invalid, valid
from tools.conformance.features import RAGGED, RETIRED, requiring, sparse
from tools.conformance.samples import BOTH

BONDS = [(0, 1), (1, 0), (2, 1), (4, 5), (6, 6), (7, 6)]
_GRAPHS = "collection.graphs"
_STARTS = "collection.starts.0"


def collection(whole: m.Graph, bounds: list[int], *sizes: Sequence[int], **table: Any) -> m.Graph:
    """`bounds` are those of the graphs. `sizes` has, for each node type, the number of nodes in each graph."""
    starts = []
    for counts in sizes:
        local = [[0, *accumulate(counts[first:end])] for first, end in pairwise(bounds)]
        starts.append(m.Column(m.INT64, [m.array(each, m.INT64) if len(each) > 1 else None for each in local]))
    described = m.Collection(node_type(bounds, "graph", **table), starts)
    return replace(whole, collection=described, required_to_update=["collection"])


def molecules(bonds: Sequence[tuple[int, int]] = BONDS, **table: Any) -> m.Graph:
    """Five graphs of 3, 0, 1, 2 and 2 nodes. Three are in the first partition, and two in the third."""
    atoms = node_type([0, 4, 4, 8], data={"z": Values([6, 8, 1, 2, 7, 7, 1, 9], m.UINT8)})
    edges = Edges(bonds, BOTH, weights=Values(range(len(bonds)), m.FLOAT32), data={"z": Values(range(6), m.INT8)})
    table = table or {"data": {"y": Values([0.5, 1.5, 2.5, 3.5, 4.5], m.FLOAT32)}}
    return collection(graph(atoms, edges), [0, 3, 3, 5], [3, 0, 1, 2, 2], **table)


def valid_cases() -> Iterator[Case]:
    yield valid("collection", "Five graphs with a label each. One has no nodes, and one no edges.", molecules())
    data = {
        "smiles": texts(["COH", "", "[He]", "N#N", "F"]),
        "kind": Values([0, -1, 1, 0, 0], m.INT8, {"labels": labels("molecule", "atom")}),
    }
    named = molecules(data=data, ids=["m3", "m1", "m2", "m5", "m4"], kind=m.TEXT)
    yield valid("collection-named", "The graphs have text ids, texts and categories.", requiring(named, RAGGED))
    yield valid("collection-sparse", "A collection with sparse rows.", sparse(molecules()))
    yield valid("collection-part", "The last partition of a collection.", part(molecules(), [0, 0, 1]))
    types = [node_type([0, 3], "gate"), node_type([0, 4], "wire")]
    circuits = graph(types, Edges([(0, 0), (2, 3), (1, 1)], name="drives", dst_type=1))
    yield valid("collection-typed", "Two graphs with two node types.", collection(circuits, [0, 2], [1, 2], [1, 3]))
    yield valid("collection-empty", "A collection of no graphs.", collection(graph(node_type([0, 0])), [0, 0], []))


def invalid_cases() -> Iterator[Case]:
    good = molecules()
    for key in ("graphs", "starts"):
        yield invalid(f"H2-no-{key}", f"`Collection.{key}` is missing.", good, header={f"collection.{key}": None})
    yield invalid("H7-graph-data", "Only the graphs have ragged data.", molecules(data={"s": texts(list("abcde"))}))
    yield invalid("H8-collection", "`collection` is used, but not listed.", good, {"required_to_update": []})
    yield invalid("G3-graphs", "The graphs' bounds do not end at their number.", good, {f"{_GRAPHS}.num_nodes": 6})
    yield invalid("G9-starts", "The starts are Int32.", good, {f"{_STARTS}.dtype": m.INT32})
    short = {f"{_STARTS}.arrays.0": m.array([0, 3, 4], m.INT64)}
    yield invalid("G12-starts", "Three graphs have three starts, not four.", good, short)
    yield invalid("G13-graph-data", "The graphs' data has no name.", good, {f"{_GRAPHS}.data.0.name": ""})
    yield invalid("G24-starts", "There are no starts for the node type.", good, {"collection.starts": []})
    for name, table in {"graphs": _GRAPHS, "nodes": "node_types.0"}.items():
        changes = {f"{table}.retired": m.array([3], m.INT64)}
        yield invalid(f"G24-retired-{name}", f"One of the {name} is retired.", requiring(good, RETIRED), changes)
    stray = collection(graph(node_type([0, 2, 3])), [0, 1, 1], [2])
    yield invalid("G24-no-graph", "A partition has a node, but no graph.", stray)
    for name, starts in {"start": [1, 3, 3, 4], "fall": [0, 3, 2, 4], "end": [0, 3, 3, 3]}.items():
        changes = {f"{_STARTS}.arrays.0": m.array(starts, m.INT64)}
        yield invalid(f"I18-{name}", f"Over 4 nodes, the starts are {starts}.", good, changes)
    for name, bond in {"graph": (3, 2), "partition": (0, 4)}.items():
        yield invalid(f"I19-{name}", f"An edge comes from another {name}.", molecules([*BONDS[:-1], bond]))
    twice = edited(molecules(ids=[1, 2, 3, 4, 5]), {f"{_GRAPHS}.ids.values.arrays.2": m.array([3, 5], m.INT64)})
    yield invalid("I9-graphs", "Two graphs have the same id.", twice)
