"""The folders of TUDataset, and OGB's binary ones."""

import gzip
import shutil

import numpy as np
import pytest

import gformat
from tests.graphs import as_sets, edge_list, edges_by_relation


def test_tudataset(save, tmp_path, path):
    files = {
        "A": "1, 2 / 2, 1 / 3, 4",
        "graph_indicator": "1 / 1 / 2 / 2 / 2",
        "graph_labels": "-1 / 1",
        "node_labels": "0 / 1 / 0 / 2 / 2",
        "node_attributes": "0.5, 1 / 1.5, 1 / 2.5, 1 / 3.5, 1 / 4.5, 1",
        "edge_labels": "7 / 7 / 8",
    }
    for part, text in files.items():
        save(text, f"TOY/TOY_{part}.txt")
    save("What the labels mean", "TOY/README.txt")
    gformat.convert(tmp_path / "TOY", path)
    graph = gformat.open(path)
    assert edge_list(graph) == [(0, 1), (1, 0), (2, 3)]
    assert graph.graphs.locate(range(5)).tolist() == [0, 0, 1, 1, 1]
    assert graph.node_data["node_labels"][:].tolist() == [0, 1, 0, 2, 2]
    assert graph.node_data["node_attributes"][:, 0].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert graph.to_arrow()["edge_labels"].to_pylist() == [7, 7, 8]
    assert graph.graphs.to_arrow().to_pydict() == {"id": [0, 1], "graph_labels": [-1, 1], "y": [0, 1]}
    gformat.convert(
        [path, tmp_path / "TOY", shutil.copytree(tmp_path / "TOY", tmp_path / "MORE")], tmp_path / "thrice.gf"
    )
    assert list(map(as_sets, gformat.open(tmp_path / "thrice.gf").graphs)) == list(map(as_sets, graph.graphs)) * 3
    save("1, 2 / 2, 3 / 3, 4", "TOY/TOY_A.txt")
    with pytest.raises(gformat.InputError, match="an edge joins the graphs 1 and 2"):
        gformat.convert(tmp_path / "TOY", path, force=True)
    save("1, 6", "TOY/TOY_A.txt")
    with pytest.raises(gformat.InputError, match="line 1: the id 6 is not"):
        gformat.convert(tmp_path / "TOY", path, force=True)


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "raw").mkdir()
    return tmp_path / "raw"


def test_ogb_binary(raw, path):
    x = np.arange(10, dtype=np.float32).reshape(5, 2)
    counts = {"num_nodes_list": [2, 3], "num_edges_list": [1, 2]}
    np.savez(raw / "data.npz", edge_index=[[0, 0, 2], [1, 1, 0]], node_feat=x, edge_feat=[[4], [5], [6]], **counts)
    np.savez(raw / "node-label.npz", node_label=[[1], [np.nan], [0], [1], [0]])
    np.savez(raw / "graph-label.npz", graph_label=[[3], [4]])
    (raw.parent / "split/scaffold").mkdir(parents=True)
    (raw.parent / "split/scaffold/valid.csv").write_text("1\n")
    gformat.convert(raw.parent, path, directed=True)
    graph = gformat.open(path)
    assert edge_list(graph) == [(0, 1), (2, 3), (4, 2)]
    np.testing.assert_array_equal(graph.node_data["x"][:], x, strict=True)
    np.testing.assert_array_equal(graph.node_data["y"][:], [1, np.nan, 0, 1, 0])
    assert graph.graphs.locate(range(5)).tolist() == [0, 0, 1, 1, 1]
    assert graph.to_arrow()["edge_attr"].to_pylist() == [4, 5, 6]
    assert graph.graphs.to_arrow().to_pydict() == {"id": [0, 1], "y": [[3], [4]], "val_mask": [False, True]}


def test_ogb_binary_with_node_types(raw, path):
    np.savez(raw / "num_nodes_dict.npz", author=[2], paper=[3])
    np.savez(raw / "num_edges_dict.npz", author___writes___paper=[2])
    np.savez(raw / "edge_index_dict.npz", author___writes___paper=[[0, 1], [2, 0]])
    np.savez(raw / "node_year.npz", paper=[[2001], [2002], [2003]])
    gformat.convert(raw.parent, path, directed=True)
    graph = gformat.open(path)
    assert edges_by_relation(graph) == {"writes": [(0, 2), (1, 0)]}
    assert graph["paper"].node_data["node_year"][:].tolist() == [2001, 2002, 2003]


def test_ogb_labels_that_are_text(raw, path):
    files = {
        "edge": "0,1\n0,1\n",
        "num-node-list": "2\n2\n",
        "num-edge-list": "1\n1\n",
        "graph-label": "get name\nrun\n",
    }
    files["node-label"] = "b\na\nb\nc\n"
    for name, text in files.items():
        (raw / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    gformat.convert(raw.parent, path, directed=True)
    graph = gformat.open(path)
    assert graph.graphs.to_arrow()["y"].to_pylist() == ["get name", "run"]
    assert graph.node_data["y"].labels == ("a", "b", "c")


def save_ogb(save, name, **more):
    for table, text in {"edge": "0,1 / 1,2", "num-node-list": "3", "num-edge-list": "2", **more}.items():
        folder = save(text, f"{name}/raw/{table}.csv").parents[1]
    return folder


def test_a_table_that_ogb_does_not_have_is_a_blob(save, path, caplog):
    gformat.convert(save_ogb(save, "ogbn_arxiv", extra="a,b"), path)
    assert gformat.open(path).blobs["extra"].tobytes() == b"a,b\n" and not caplog.text


@pytest.mark.parametrize(
    ("name", "count"), [("ogbl_ddi", 4), ("ogbn-products", 4), ("collab", 4), ("ogbn_arxiv", 2), ("citation-v2", 2)]
)
def test_ogbs_undirected_sets_have_both_directions(run, save, name, count):
    save_ogb(save, name)
    assert run(name).graph.num_edges == run(f"{name}/raw").graph.num_edges == count
    assert [run(f"{name} {option}").graph.num_edges for option in ("--directed", "--undirected")] == [2, 4]


def test_ogbs_molecules_have_both_directions(run, save):
    save_ogb(save, "ogbg_molhiv", **{"edge": "0,1 / 1,0", "num-node-list": "2 / 2", "num-edge-list": "1 / 1"})
    assert sorted(edge_list(run("ogbg_molhiv").graph)) == [(0, 1), (1, 0), (2, 3), (3, 2)]


def test_an_unknown_set_of_ogb_needs_its_direction(run, save):
    save_ogb(save, "mine")
    result = run("mine")
    assert result.graph is None and "--undirected" in result.messages and "--directed" in result.messages
    assert [run(f"mine {option}").graph.num_edges for option in ("--directed", "--undirected")] == [2, 4]
