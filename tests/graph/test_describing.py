"""What an open graph says of itself, and edge data in the order of the edge ids."""

import numpy as np
import pytest

import gformat
from conformance.run import SUITE


def test_repr_lists_types_relations_and_columns():
    lines = repr(gformat.open(SUITE / "valid/declared.gf")).splitlines()
    assert lines[1:4] == [
        "  'user': 5 nodes; joined int64 (s since 1970)",
        "  'item': 5 nodes",
        "  ('user', 'buys', 'item'): 7 edges in csc and csr; when int64, other int64",
    ]
    lists = gformat.open(SUITE / "valid/ragged-lists.gf")
    assert "points list of float32[2]" in repr(lists)
    assert repr(lists.node_data["genres"]) == "<NodeData 'genres': list of category, 5 nodes>"


def test_ipython_is_offered_the_keys():
    graph = gformat.open(SUITE / "valid/declared.gf")
    assert graph._ipython_key_completions_() == [*graph.node_types, *graph.relations]
    assert graph["user"].node_data._ipython_key_completions_() == ["joined"]


def test_a_typed_graph_lacks_the_attributes_of_one_type():
    graph = gformat.open(SUITE / "valid/declared.gf")
    assert not hasattr(graph, "node_data")
    assert not hasattr(graph, "csc")
    with pytest.raises(gformat.UsageError, match="pick one"):
        graph.node_data["joined"]


def test_many_relations_make_short_texts(path):
    gformat.write_hetero(path, {("n", f"/film/relation_{i}", "n"): ([0], [1]) for i in range(237)})
    graph = gformat.open(path)
    assert repr(graph).endswith("and 217 more relations>")
    with pytest.raises(
        gformat.NotFoundError, match=r"237, of which the nearest are \['n:/film/relation_150:n'"
    ) as info:
        graph["n", "film/relation_150", "n"]
    assert len(str(info.value)) < 400


@pytest.mark.parametrize("options", [{}, {"undirected": True}, {"layout": "csr", "num_partitions": 3}])
def test_edge_data_comes_in_the_order_that_update_takes(path, options):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(0, 9, (2, 60))
    time = rng.permutation(60)
    gformat.write(path, src, dst, edge_data={"time": time}, **options)
    stored = gformat.open(path).edge_data["time"]
    assert stored.tolist() == time.tolist() * (2 if options.get("undirected") else 1)
    gformat.update(path, edge_data={"train": stored < 30})
    edges = gformat.open(path).edges()
    assert (edges.edge_data["train"] == (edges.edge_data["time"] < 30)).all()


def test_a_record_without_an_edge_has_missing_values(path):
    data = {"n": [1, 2, 3], "kind": np.array(["a", "b", "c"]), "day": np.array([1, 2, 3], "datetime64[s]")}
    gformat.write(path, [0, 1, 2], [1, 1, 0], edge_data=data, drop_self_loops=True)
    graph = gformat.open(path)
    assert graph.edge_data["n"].tolist() == [1, 0, 3]
    assert graph.edge_data["kind"][1] == -1
    assert np.isnat(graph.edge_data["day"].view("datetime64[s]")).tolist() == [False, True, False]


def test_edge_data_needs_edge_ids(path):
    gformat.write(path, [0], [1], edge_data={"n": [1]}, edge_ids=False)
    with pytest.raises(gformat.UsageError, match="without edge ids"):
        gformat.open(path).edge_data["n"]
