"""Partitions that follow METIS, or a column."""

import numpy as np
import pyarrow as pa
import pytest

import gformat
from tests.builder.contents import edges_of, ids_of, nodes_of


def communities(count=400, parts=4):
    """Edges of which 95% lie within communities of equal size, whose nodes are scattered."""
    rng = np.random.default_rng(0)
    src = np.arange(count).repeat(8)
    dst = rng.integers(count, size=len(src))
    within = rng.random(len(src)) < 0.95
    return src, np.where(within, dst - dst % parts + src % parts, dst)


def crossing(graph):
    src, dst = graph.to_coo()
    return np.mean(graph.bounds.searchsorted(src, "right") != graph.bounds.searchsorted(dst, "right"))


@pytest.mark.parametrize("balance", [None, "edges"])
def test_metis_finds_the_communities(path, tmp_path, balance):
    pytest.importorskip("pymetis")
    src, dst = communities()
    data = {"x": np.arange(400) * 2}
    gformat.write(tmp_path / "plain.gf", src, dst, node_data=data, num_partitions=4)
    gformat.convert(tmp_path / "plain.gf", path, reorder="metis", balance=balance)
    gformat.validate(path)
    plain, graph = gformat.open(tmp_path / "plain.gf"), gformat.open(path)
    assert crossing(graph) <= np.mean(src % 4 != dst % 4) * 1.5 < 0.1 < crossing(plain)
    assert np.diff(graph.bounds).max() <= 108
    assert (edges_of(graph), nodes_of(graph)) == (edges_of(plain), nodes_of(plain))
    gformat.write(tmp_path / "again.gf", src, dst, node_data=data, num_partitions=4, reorder="metis", balance=balance)
    assert (tmp_path / "again.gf").read_bytes() == path.read_bytes()


def test_metis_keeps_the_types_of_a_community_together(path):
    pytest.importorskip("pymetis")
    src, dst = communities()
    gformat.write_hetero(path, {("user", "buys", "item"): (src, dst)}, num_partitions=4, reorder="metis")
    graph = gformat.open(path)
    users, items = graph.to_coo()
    same = graph["user"].bounds.searchsorted(users, "right") == graph["item"].bounds.searchsorted(items, "right")
    assert same.mean() > 0.9


@pytest.mark.parametrize(("edges", "count"), [(([], []), 0), (([0], [1]), 2), (([], []), 9), (([3, 3], [3, 3]), 9)])
def test_metis_on_graphs_with_nothing_to_cut(path, capfd, edges, count):
    pytest.importorskip("pymetis")
    gformat.write(path, *edges, num_nodes=count, num_partitions=4, reorder="metis")
    gformat.validate(path)
    assert (gformat.open(path).num_nodes, gformat.open(path).num_partitions) == (count, 4)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("column", "options", "bounds", "ids"),
    [
        ([2, 0, 2, 0], {}, [0, 2, 2, 4], "bdac"),
        ([1, 0, 1, 0], {"num_partitions": 3}, [0, 2, 4, 4], "bdac"),
        (["us", "eu", "us", "us"], {}, [0, 1, 4], "bacd"),
        ([1, 0, 1, 0], {"reorder": "degree"}, [0, 2, 4], "dbca"),
    ],
)
def test_a_column_says_the_partitions(path, column, options, bounds, ids):
    table = pa.table({"id": list("abcd"), "part": column})
    pairs = [("a", "d"), ("b", "c"), ("c", "d")]
    gformat.convert(pairs, path, node_data=table, partition_by="part", **options)
    gformat.validate(path)
    graph = gformat.open(path)
    assert (graph.bounds.tolist(), "".join(ids_of(graph["node"]))) == (bounds, ids)
    assert [(row["src"], row["dst"]) for row in edges_of(graph)["node", "edge", "node"]] == pairs


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"partition_by": "nothing"}, "no node data 'nothing'"),
        ({"partition_by": "x"}, "one whole number or category"),
        ({"partition_by": "part", "num_partitions": 2}, "the node 1 has 5"),
        ({"partition_by": "part", "balance": "edges"}, "decides the partitions"),
    ],
)
def test_bad_assignments(path, options, problem):
    with pytest.raises(gformat.GFormatError, match=problem):
        gformat.write(path, [0], [1], node_data={"x": [0.5, 1], "part": [0, 5]}, **options)
    assert not path.exists()
