"""Graphs of many relations: one pass a hop, one list of edges, and a fanout over all."""

import sys
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import gformat
from gformat._store import joined
from gformat._store.layouts import LayoutStore
from gformat.sampling import NeighborSampler, _bundles
from tests.graphs import WRITES, write_papers


def write_triples(path, num_relations, num_nodes=50, **options):
    rng = np.random.default_rng(0)
    edges = {}
    for number in range(num_relations):
        src, dst = rng.integers(0, 50, (2, 1 + 100 // (number + 1)))
        edges["node", f"r{number}", "node"] = gformat.Edges(src, dst, weights=rng.random(len(src), np.float32))
    gformat.write_hetero(path, edges, num_nodes=num_nodes, force=True, **options)
    return edges


def count_calls(function):
    calls = Counter()
    sys.setprofile(lambda frame, event, _: calls.update([event]))
    try:
        function()
    finally:
        sys.setprofile(None)
    return calls["call"] + calls["c_call"]


def test_the_python_calls_of_a_batch_do_not_grow_with_the_relations(path):
    calls = []
    for num_relations in (10, 100):
        write_triples(path, num_relations)
        sampler = NeighborSampler(path, [5, 5])
        sampler.sample([1, 2, 3], 0)
        calls.append(count_calls(lambda sampler=sampler: sampler.sample([1, 2, 3], 0).merged()))
    assert calls[0] == calls[1]


@pytest.mark.parametrize(("weighted", "num_nodes"), [(False, 50), (True, 50), (False, 10**5)])
def test_bundling_some_relations_changes_no_batch(path, monkeypatch, weighted, num_nodes):
    edges = write_triples(path, 20, num_nodes, num_partitions=3)
    fanouts = {key: [number % 4 - 1, 2] for number, key in enumerate(reversed(edges))}
    results = []
    for most_edges in (0, 12, 1000):
        monkeypatch.setattr(_bundles, "_MOST_EDGES", most_edges)
        merged = NeighborSampler(path, fanouts, weighted=weighted).sample([4, 4, 9], 1).merged()
        results.append([each.tolist() for each in (merged.nodes, merged.src, merged.relations, merged.weights)])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("indptr", ["dense", "sparse"])
@pytest.mark.parametrize("compress", [False, True])
def test_a_bundle_reads_parts_without_going_relation_by_relation(path, tmp_path, monkeypatch, indptr, compress):
    edges = write_triples(path, 20, num_partitions=3, indptr=indptr, compress=compress)
    gformat.split(path, tmp_path / "parts")
    monkeypatch.setattr(joined, "_INDPTR_AT_ONCE", 40)
    monkeypatch.setattr(LayoutStore, "row_nodes", None)
    batch = NeighborSampler(tmp_path / "parts", [-1]).sample(np.arange(50), 0)
    for key, given in edges.items():
        ids = batch.edge_ids[key]
        assert sorted(ids) == list(range(len(given.src)))
        assert (batch.src[key] == given.src[ids]).all() and (batch.dst[key] == given.dst[ids]).all()


@pytest.mark.parametrize(("key", "rule"), [("indptr", "I1"), ("rows", "I12"), ("indices", "I2")])
def test_a_bundle_names_the_damage_that_it_meets(path, key, rule):
    write_triples(path, 20, indptr="sparse")
    segments = gformat.inspect(path, segments=True)["segments"]
    (offset,) = [segment["offset"] for segment in segments if f"edges/3/csc/0/{key}" in segment["names"]]
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\x7f")
    for verify, expected in ((None, "C3"), (False, rule)):
        with pytest.raises(gformat.FormatError, match=rf"\[{expected}\]"):
            NeighborSampler(gformat.open(path, verify=verify), [1]).sample([0], 0)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_merged_batch_has_the_edges_of_each_relation(path, direction):
    ends = write_papers(path, layout="both")
    graph = gformat.open(path)
    batch = NeighborSampler(graph, [2, 2], direction=direction).sample_links([1, 2], [3, 4], 0, relation=WRITES)
    merged = batch.merged()
    for number, key in enumerate(graph.relations):
        own = merged.relations == number
        assert merged.edge_ids[own].tolist() == batch.edge_ids[key].tolist()
        for places, node_type, nodes in zip((merged.src[own], merged.dst[own]), key[::2], ends[key]):
            assert set(merged.node_types[places]) == {graph.node_types.index(node_type)}
            assert merged.nodes[places].tolist() == nodes[merged.edge_ids[own]].tolist()
    assert merged.num_sampled_edges == np.sum(list(batch.num_sampled_edges.values()), axis=0).tolist()
    assert merged.nodes[merged.link_src].tolist() == [1, 2] and merged.nodes[merged.link_dst].tolist() == [3, 4]
    assert merged.weights is None and not merged.edge_data


def test_merged_data_is_that_of_each_edge(path):
    edges = {
        ("n", name, "n"): gformat.Edges([1, 0], [0, 1], edge_data={"year": years, "size": np.array(years, dtype)})
        for name, years, dtype in (("a", [1, 2], "int8"), ("b", [3, 4], "float32"))
    }
    gformat.write_hetero(path, edges)
    merged = NeighborSampler(path, [1, 1]).sample([0], 0).merged()
    assert merged.edge_data["year"].tolist() == [1, 3, 2, 4]
    with pytest.raises(gformat.UsageError, match="'size' differ"):
        merged.edge_data["size"]


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"edge_mask": "train"}, {"weighted": True}], ids=str)
def test_a_joint_fanout_draws_evenly_across_relations(path, options):
    """Each pair of the 12 edges is as likely as any other, though their relations have 1, 2 and 9 of them."""
    edges = {}
    for name, src in (("a", [0]), ("b", [1, 2]), ("c", range(3, 12))):
        ones = np.ones(len(src))
        edges["n", name, "n"] = gformat.Edges(np.array(src), [12] * len(src), None, ones, {"train": ones > 0})
    gformat.write_hetero(path, edges)
    merged = NeighborSampler(path, [2], joint_fanout=True, disjoint=True, **options).sample([12] * 20_000, 0).merged()
    pairs = np.sort(merged.nodes[merged.src[merged.dst.argsort(kind="stable")]].reshape(-1, 2))
    first, second = np.triu_indices(12, 0 if "replace" in options else 1)
    counts = np.bincount(12 * pairs[:, 0] + pairs[:, 1], minlength=144)[12 * first + second]
    chances = np.where(first == second, 1, 2)
    assert chisquare(counts, 20_000 * chances / chances.sum()).pvalue > 0.001


def test_a_joint_fanout_needs_edges_that_compare(path):
    timed = gformat.Edges([0], [1], weights=[1.0], edge_data={"time": [1]})
    gformat.write_hetero(path, {("n", "a", "n"): timed, ("n", "b", "n"): ([0, 0], [1, 1])})
    for fanouts, options, message in [
        ({"a": [1], "b": [2]}, {}, "same list"),
        ([1], {"weighted": True}, "'b'.* lacks them"),
        ([1], {"time": "time", "latest": True}, "every relation needs times"),
    ]:
        with pytest.raises(gformat.UsageError, match=message):
            NeighborSampler(path, fanouts, joint_fanout=True, **options)
