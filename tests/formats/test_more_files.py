"""Public files of many kinds against the values of independent readers. Skipped where the folder is absent."""

import json
from collections import Counter

import numpy as np
import pytest

from tests.graphs import labels_of

# What the first message advises for the inputs that are ambiguous.
OPTIONS = {
    "gatne-train.txt": "--relation 0",
    "sz_adj.csv": "--format matrix",
    "texas": "--node-data texas/out1_node_feature_label.txt",
    "asoiaf": "--node-data asoiaf/asoiaf-book1-nodes.csv",
    "air-routes": "",
    "northwind": "",
}
DIRECTED_AS_LISTED = ("miserables.json",)  # nothing in it says that it is undirected
INPUTS = [
    *OPTIONS,
    *("recbole-test.kg", "karate.adjlist", "MUTAG", "air-routes-small.graphml", "jazz2_directed.gml", "karate.gml"),
    *("karate.net", "miserables.json", "miserables.gexf", "Celegans.mat"),
]
RENAMED = {"graph_indicator": "graph"}


@pytest.fixture
def entries(corpus):
    folder = corpus.parent / "more-files"
    if not (folder / "manifest.json").exists():
        pytest.skip("no folder more-files beside the corpus")
    return folder, {entry["input"]: entry["expected"] for entry in json.loads((folder / "manifest.json").read_text())}


def edge_values(graph, name):
    """Of all relations that have them."""
    edges = [graph[key].edges() for key in graph.relations]
    return np.concatenate([each.edge_data[name] for each in edges if name in each.edge_data])


def counted(values):
    return dict(Counter(map(str, values)))


def test_every_entry_is_tested(entries):
    _, expected = entries
    assert set(expected) == set(INPUTS)


@pytest.mark.parametrize("name", INPUTS)
def test_a_file_gives_its_values(entries, run, tmp_path, name):
    folder, all_expected = entries
    expected = all_expected[name]
    (tmp_path / name).symlink_to(folder / name)
    advice = OPTIONS.get(name, "")
    if advice:
        refused = run(name)
        assert refused.graph is None and advice in refused.messages
    assert run(f"{name} {advice} --dry-run").status == 0
    result = run(f"{name} {advice}")
    graph = result.graph
    assert not result.warnings
    copies = 2 if expected.get("directed") is False and name not in DIRECTED_AS_LISTED else 1

    assert graph.num_edges == copies * expected["edges"]
    relations = {key[1]: graph[key].num_edges // copies for key in graph.relations}
    nodes = {node_type: graph[node_type].num_nodes for node_type in graph.node_types}
    if name == "air-routes":
        assert relations == expected["edges_by_label"]
        assert counted(labels_of(graph.node_data["~label"])) == expected["node_types"]
        assert np.isnan(edge_values(graph, "dist")).sum() == expected["dist_missing"]
        assert {column.partition(":")[0] for column in expected["node_columns"]} < set(graph.node_data)
    else:
        assert relations == {key.split(",")[key.count(",") // 2]: n for key, n in expected["relations"].items()}
        assert nodes == expected["node_types"]
    if "weight_sum" in expected:
        assert graph.edges().weights.sum(dtype=float) == pytest.approx(copies * expected["weight_sum"])
    for column in ("dist", "value", "quantity"):
        if f"{column}_sum" in expected:
            assert np.nansum(edge_values(graph, column)) == expected[f"{column}_sum"]
    for column, shape in expected.get("edge_data", {}).items():
        assert list(edge_values(graph, column).shape) == [copies * shape[0], *shape[1:]]
    for column, shape in expected.get("node_data", {}).items():
        if graph.graphs is None or RENAMED.get(column) != "graph":  # a collection knows each node's graph anyway
            assert list(graph.node_data[RENAMED.get(column, column)][:].shape) == shape
    if "node_attributes" in expected:
        assert set(expected["node_attributes"]) - {"id"} <= set(graph.node_data)
        assert set(expected["edge_attributes"]) - {"weight"} <= set(graph.edges().edge_data)
    if name == "texas":
        assert graph.node_data["feature"][:].sum() == expected["feature_sum"]
        assert counted(graph.node_data["label"][:]) == expected["label_counts"]
    if name == "MUTAG":
        assert counted(graph.node_data["node_labels"][:]) == expected["node_label_counts"]
        assert counted(edge_values(graph, "edge_labels")) == expected["edge_label_counts"]
        assert counted(graph.graphs.data["graph_labels"][:]) == expected["graph_label_counts"]
    if name == "northwind":
        assert {column.partition(":")[0] for column in expected["product_columns"]} == set(graph["Product"].node_data)
