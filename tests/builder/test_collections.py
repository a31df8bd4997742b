"""Writing collections, and what the commands do with them, against the graphs that went in."""

import numpy as np
import pytest

import gformat
from tests.graphs import as_sets, small_graphs


def stored(path):
    gformat.validate(path)
    return list(map(as_sets, gformat.open(path).graphs))


def written(path, graphs, **options):
    gformat.write_graphs(path, graphs, **options)
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"num_partitions": 4, "balance": "edges", "layout": "both"}, {"num_partitions": 70, "indptr": "sparse"}],
    ids=str,
)
def test_graphs_come_back_whole(tmp_path, options):
    graphs = small_graphs(50)
    path = written(tmp_path / "c.gf", iter(graphs), **options)
    assert stored(path) == list(map(as_sets, graphs))
    assert len(gformat.open(path).graphs.bounds) == options.get("num_partitions", 1) + 1
    assert [each.name for each in tmp_path.iterdir()] == ["c.gf"]


def test_a_long_stream_may_reuse_its_array_and_bring_edges_late(tmp_path):
    x = np.zeros((3, 500))

    def stream():
        for number in range(400):
            x[:] = number
            edges = {"edge_index": [[0], [2]], "edge_attr": [number], "name": "b"} if number == 399 else {"name": "a"}
            yield {"x": x, **edges}

    graph = gformat.open(written(tmp_path / "c.gf", stream()))
    assert graph.node_data["x"][:][::3, 0].tolist() == list(range(400))
    assert graph.graphs[399]["edge_index"].tolist() == [[0], [2]] and graph.num_edges == 1


def test_typed_graphs_and_no_graphs(tmp_path):
    key = ("gate", "drives", "wire")
    first = {"gate": {"x": [1, 2]}, "y": 3}
    second = {"gate": {"x": [4]}, "wire": {"num_nodes": 3}, key: {"edge_index": [[0], [2]]}, "y": 5}
    graphs = gformat.open(written(tmp_path / "c.gf", [first, second], num_partitions=2)).graphs
    assert [each["wire"]["num_nodes"] for each in graphs] == [0, 3]
    assert graphs[1][key]["edge_index"].tolist() == [[0], [2]] and graphs.data["y"][:].tolist() == [3, 5]
    assert stored(written(tmp_path / "none.gf", [])) == []


PAIR = {"x": [1.0, 2.0], "edge_index": [[0], [1]], "y": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [1, 2]}, "graph 2: 'x' has int64 rows"),
        ({"x": [[1.0], [2.0]]}, r"graph 2: 'x' has float64 rows of the shape \(1,\)"),
        ({"y": None}, "graph 2: 'y' has 0 rows"),
        ({"num_nodes": 3}, "graph 2: 'x' has 2 rows, but the graph has 3 nodes"),
        ({"edge_index": [[0], [2]]}, "graph 2: an edge has the node 2, but there are 2 nodes"),
        ({"edge_index": [[0], [-1]]}, "graph 2: an edge has the node -1"),
        ({"extra": 1}, "graph 2 has 'extra', which those before lack"),
        ({"y": {1}}, "graph 2: 'y' is no array"),
    ],
)
def test_a_graph_that_differs_is_refused_with_its_number(tmp_path, change, message):
    with pytest.raises(gformat.InputError, match=message):
        gformat.write_graphs(tmp_path / "c.gf", [PAIR, PAIR, PAIR | change])
    assert not list(tmp_path.iterdir())


def test_an_owner_that_the_sizes_leave_open_is_asked_for(tmp_path):
    graphs = [PAIR | {"charge": [3, 4], "junk": object()}] * 2
    with pytest.raises(gformat.UsageError, match="'charge' may belong to each node or each graph"):
        gformat.write_graphs(tmp_path / "c.gf", graphs, belongs_to={"junk": None})
    of_nodes = gformat.open(written(tmp_path / "n.gf", graphs, belongs_to={"charge": "node", "junk": None}))
    of_graphs = gformat.open(written(tmp_path / "g.gf", graphs, belongs_to={"charge": "graph", "junk": None}))
    assert of_nodes.node_data["charge"][:].tolist() == [3, 4, 3, 4]
    assert of_graphs.graphs.data["charge"][:].tolist() == [[3, 4], [3, 4]]


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("way", ["glob", "growing"])
def test_collections_concatenate(tmp_path, way, undirected):
    graphs = small_graphs(30)
    shards = [written(tmp_path / f"{i}.gf", graphs[i : i + 10], undirected=undirected) for i in (0, 10, 20)]
    if way == "glob":
        gformat.convert(tmp_path / "*0.gf", tmp_path / "all.gf")
    else:
        gformat.convert(shards, tmp_path / "all.gf")
    whole = written(tmp_path / "whole.gf", graphs, undirected=undirected)
    assert stored(tmp_path / "all.gf") == stored(whole)
    assert np.array_equal(*(gformat.open(path).edges().edge_ids for path in (tmp_path / "all.gf", whole)))


@pytest.mark.parametrize("inputs", ["?.gf", ["0.gf", "1.gf", "2.gf"]], ids=str)
def test_the_first_collection_keeps_its_codes(tmp_path, monkeypatch, inputs):
    monkeypatch.chdir(tmp_path)
    for number, kinds in enumerate(["xy", "zx", "ab"]):
        written(f"{number}.gf", [{"kind": kind} for kind in kinds], column_type={"kind": "category"})
    gformat.convert(inputs, "all.gf")
    graphs = gformat.open("all.gf").graphs
    assert graphs.to_arrow()["kind"].to_pylist() == list("xyzxab") and graphs.data["kind"][:2].tolist() == [0, 1]


def test_commands_keep_a_collection_whole(tmp_path):
    graphs = small_graphs(20)
    path = written(tmp_path / "c.gf", graphs)
    gformat.convert(path, tmp_path / "cut.gf", num_partitions=3, compress=True)
    gformat.split(tmp_path / "cut.gf", tmp_path / "parts", tags={"labels": ["y"]})
    gformat.fetch(tmp_path / "parts", path, force=True)
    assert stored(path) == list(map(as_sets, graphs))
    gformat.update(path, graph_data={"fold": np.arange(20) % 3, "y": None})
    assert stored(path) == [as_sets(each | {"fold": i % 3, "y": None}) for i, each in enumerate(graphs)]
    with pytest.raises(gformat.InputError, match=r"19 rows, but there are 20 graphs$"):
        gformat.update(path, graph_data={"fold": np.arange(19)})
    edges = gformat.open(path).edges()
    gformat.convert(path, tmp_path / "less.gf", drop_edges=list(zip(edges.src.tolist(), edges.dst.tolist())))
    assert [each["x"] for each in stored(tmp_path / "less.gf")] == [as_sets(each)["x"] for each in graphs]


@pytest.mark.parametrize(
    "options",
    [
        {"reorder": "degree"},
        {"partition_by": "x"},
        {"bounds": [0, 1, 4]},
        {"ids": "map"},
        {"num_nodes": 9},
        {"drop_nodes": [0]},
        {"unknown_ids": "add"},
    ],
    ids=str,
)
def test_what_would_break_graphs_is_refused_by_name(tmp_path, options):
    path = written(tmp_path / "c.gf", [PAIR, PAIR])
    flag = next(iter(options)).replace("_", "-")
    with pytest.raises(gformat.UsageError, match=f"--{flag}.* collection"):
        gformat.convert(path, tmp_path / "out.gf", **options)


def test_a_collection_takes_no_numbers_from_another_file(save, tmp_path):
    path = written(tmp_path / "c.gf", [PAIR, PAIR])
    for given in (path, save("graph_id,src,dst / 0,0,1 / 1,0,1", "e.csv")):
        with pytest.raises(gformat.UsageError, match="numbered graph by graph, so leave out --ids-from"):
            gformat.convert(given, tmp_path / "out.gf", ids_from=path)
    assert not (tmp_path / "out.gf").exists()


def test_a_collection_and_one_graph_do_not_mix(tmp_path):
    path = written(tmp_path / "c.gf", [PAIR, PAIR])
    gformat.write(tmp_path / "one.gf", [0], [1])
    for inputs in ([path, [(0, 3)]], [path, tmp_path / "one.gf"]):
        with pytest.raises(gformat.GFormatError, match="collection"):
            gformat.convert(inputs, tmp_path / "out.gf")
    with pytest.raises(gformat.UsageError, match="collection"):
        gformat.extract(path, tmp_path / "out.gf", around=0)
    with pytest.raises(gformat.UsageError, match="no collection"):
        gformat.update(tmp_path / "one.gf", graph_data={"y": [1]})
