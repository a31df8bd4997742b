"""Reading the graphs of a collection, from the conformance suite's files."""

import pickle

import numpy as np
import pytest

import gformat
from conformance.run import SUITE


def valid(name):
    return gformat.open(SUITE / "valid" / f"{name}.gf")


def plain(arrays):
    return {key: plain(each) if isinstance(each, dict) else np.asarray(each).tolist() for key, each in arrays.items()}


@pytest.mark.parametrize("name", ["collection", "collection-sparse"])
def test_each_graph_has_its_own_arrays(name):
    graphs = valid(name).graphs
    first = {"edge_index": [[1, 0, 2], [0, 1, 1]], "edge_weight": [1, 0, 2], "edge_z": [1, 0, 2]}
    no_edges = {"edge_index": [[], []], "edge_weight": [], "edge_z": []}
    assert list(map(plain, graphs)) == [
        {"num_nodes": 3, "z": [6, 8, 1], **first, "y": 0.5},
        {"num_nodes": 0, "z": [], **no_edges, "y": 1.5},
        {"num_nodes": 1, "z": [2], **no_edges, "y": 2.5},
        {"num_nodes": 2, "z": [7, 7], "edge_index": [[0], [1]], "edge_weight": [3], "edge_z": [3], "y": 3.5},
        {
            "num_nodes": 2,
            "z": [1, 9],
            "edge_index": [[0, 1], [0, 0]],
            "edge_weight": [4, 5],
            "edge_z": [4, 5],
            "y": 4.5,
        },
    ]
    assert plain(pickle.loads(pickle.dumps(graphs))[-2]) == plain(graphs[3])
    assert graphs.locate(range(8)).tolist() == [0, 0, 0, 2, 3, 3, 4, 4]
    assert [each.tolist() for each in graphs.node_ranges()] == [[0, 3, 3, 4, 6], [3, 3, 4, 6, 8]]
    with pytest.raises(gformat.OutOfRangeError, match="no graph 5"):
        graphs[5]


def test_graphs_have_ids_and_data_as_nodes_do():
    graph = valid("collection-named")
    assert graph.node_types == ("node",)
    assert graph.graphs[graph.graphs.ids.from_original("m5")]["smiles"] == "N#N"
    assert graph.graphs.data["kind"].labels == ("molecule", "atom")
    assert graph.graphs.to_arrow().to_pylist()[2] == {"id": "m2", "smiles": "[He]", "kind": "atom"}
    assert "5 graphs; smiles text, kind category" in repr(graph)
    assert valid("example").graphs is None


def test_a_typed_graph_has_a_dictionary_for_each_type():
    assert plain(valid("collection-typed").graphs[1]) == {
        "gate": {"num_nodes": 2},
        "wire": {"num_nodes": 3},
        ("gate", "drives", "wire"): {"edge_index": [[0, 1], [0, 2]]},
    }


def test_a_part_has_only_its_graphs():
    graphs = valid("collection-part").graphs
    assert graphs[3]["y"] == 3.5
    with pytest.raises(gformat.MissingPartitionError):
        graphs[0]


@pytest.mark.parametrize(("name", "number"), [("I18-fall", 1), ("I19-graph", 0), ("I19-partition", 3)])
def test_damage_is_an_error(name, number):
    with pytest.raises(gformat.FormatError, match=name[:3]):
        gformat.open(SUITE / "invalid" / f"{name}.gf").graphs[number]
