"""Tables with a column of graph ids, and what export, show and diff make of a collection."""

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

import gformat
from gformat._cli.main import cli
from gformat._tasks.memory import Budget
from tests.graphs import as_sets, small_graphs


def graphs_of(path):
    gformat.validate(path)
    return list(map(as_sets, gformat.open(path).graphs))


def test_graphs_do_not_lie_on_one_another(save, path):
    edges = save("graph_id,src_id,dst_id / 0,0,1 / 1,0,1 / 0,1,2", "e.csv")
    gformat.convert(edges, path)
    assert graphs_of(path) == [{"edges": [(0, 1), (1, 2)]}, {"edges": [(0, 1)]}]
    gformat.convert(edges, path, graph="none", force=True)
    assert gformat.open(path).graphs is None


def test_tables_of_edges_nodes_and_graphs_are_matched_by_id_and_grow(save, path, tmp_path):
    edges = save("mol,src,dst / urea,5,1 / lime,1,2", "e.csv")
    nodes = save("mol,id,z / urea,5,7 / neon,1,10 / lime,2,8 / urea,1,6 / lime,1,20", "n.csv")
    labels = save("y,mol / 1,neon / 2,urea / 3,lime", "g.csv")
    gformat.convert(edges, path, graph="mol", node_data=nodes, graph_data=labels)
    expected = [
        {"z": [20, 8], "node_id": [1, 2], "y": 3, "edges": [(0, 1)]},
        {"z": [10], "node_id": [1], "y": 1, "edges": []},
        {"z": [6, 7], "node_id": [1, 5], "y": 2, "edges": [(1, 0)]},
    ]
    assert graphs_of(path) == expected
    with pytest.raises(gformat.InputError, match="'lime' is given for two graphs"):
        gformat.convert([path, edges], tmp_path / "twice.gf", node_data=nodes, graph_data=labels, again=True)
    renamed = {"urea": "acid", "lime": "ash", "neon": "argon"}
    for file in (edges, nodes, labels):
        text = file.read_text()
        for old, new in renamed.items():
            text = text.replace(old, new)
        file.write_text(text)
    gformat.convert([path, edges], tmp_path / "more.gf", node_data=nodes, graph_data=labels)
    assert graphs_of(tmp_path / "more.gf") == expected + expected[::-1]
    assert gformat.open(tmp_path / "more.gf").graphs.ids.from_original(["urea", "acid"]).tolist() == [2, 3]
    gformat.update(path, graph_data=save("graph_id,fold / urea,0 / lime,1 / neon,2", "folds.csv"))
    assert gformat.open(path).graphs.data["fold"][:].tolist() == [1, 2, 0]


def test_the_node_table_alone_may_have_the_graph_ids(save, path):
    nodes = save("id,part,z / a,7,1 / b,3,2 / c,7,3", "n.csv")
    gformat.convert(save("src,dst / c,a", "e.csv"), path, graph="part", node_data=nodes)
    assert graphs_of(path) == [{"z": [2], "edges": []}, {"z": [1, 3], "edges": [(1, 0)]}]
    assert gformat.show(path, "c")["graph"] == 7
    with pytest.raises(gformat.InputError, match="an edge joins the graphs 3 and 7"):
        gformat.convert(save("src,dst / b,a", "e.csv"), path, graph="part", node_data=nodes, force=True)
    with pytest.raises(gformat.InputError, match=r"line 3: .* the node 'd' is in no graph"):
        gformat.convert(save("src,dst / c,a / a,d", "e.csv"), path, graph="part", node_data=nodes, force=True)
    with pytest.raises(gformat.UsageError, match="--graph prat names no column"):
        gformat.convert(save("src,dst / b,a", "e.csv"), path, graph="prat", force=True)
    with pytest.raises(gformat.InputError, match="needs the column of graph ids too"):
        edges = save("graph_id,src,dst / 0,a,b / 1,a,b", "e.csv")
        gformat.convert(edges, path, node_data=save("id,z / a,1 / b,2", "n.csv"), force=True)


# For each way to name nodes, the id of a graph's node. Ids rise within a graph.
NAMINGS = {
    "from 0": lambda graph, node, number: node,
    "recurring numbers": lambda graph, node, number: 5 * node - 7,
    "recurring texts": lambda graph, node, number: "C" + "H" * node,
    "node numbers": lambda graph, node, number: number,
    "distinct numbers": lambda graph, node, number: 10 * (999 - graph) + node,
    "distinct texts": lambda graph, node, number: f"{graph}/{node}",
}


def shuffled_tables(graphs, first, naming):
    """The edges, nodes and labels of graphs that are numbered from `first` on, and the nodes' ids."""
    edges, nodes, labels = [], [], []
    for number, graph in enumerate(graphs, first):
        ids = [NAMINGS[naming](number, node, len(nodes) + node) for node in range(len(graph["x"]))]
        own = {"graph_id": f"g{number:03}"}
        edges += [own | {"src": ids[src], "dst": ids[dst]} for src, dst in graph["edge_index"].T]
        nodes += [own | {"id": each, "x": x} for each, x in zip(ids, graph["x"].tolist())]
        labels.append(own | {"y": graph["y"].tolist()})
    random = np.random.default_rng(0)
    tables = [pa.Table.from_pylist(rows).take(random.permutation(len(rows))) for rows in (edges, nodes, labels)]
    return tables, [row["id"] for row in nodes]


@pytest.mark.parametrize("naming", NAMINGS)
def test_shuffled_rows_find_their_graphs_in_tiny_tasks(tmp_path, monkeypatch, naming):
    monkeypatch.setattr("gformat._tasks.job.plan_memory", lambda *_: Budget(1, 1 << 12, 0))
    graphs = [each | {"edge_attr": None} for each in small_graphs(150)]
    old, ids = [], []
    for first, end in ((0, 100), (100, 150)):
        (edges, nodes, labels), new_ids = shuffled_tables(graphs[first:end], first, naming)
        if naming in ("node numbers", "distinct numbers", "distinct texts"):
            edges = edges.drop_columns("graph_id")
        path = tmp_path / f"{end}.gf"
        gformat.convert([*old, edges] if old else edges, path, graph="graph_id", node_data=nodes, graph_data=labels)
        old, ids = [path], ids + new_ids
    found = graphs_of(path)
    for graph in found:
        graph.pop("node_id", None)
    assert found == list(map(as_sets, graphs))
    stored = gformat.open(path)["node"].to_arrow().to_pydict()
    assert ("node_id" in stored) == naming.startswith("recurring")
    assert stored.get("node_id", stored["id"]) == (
        list(range(len(ids))) if naming in ("from 0", "node numbers") else ids
    )


def test_an_export_converts_to_the_same_collection(tmp_path, path):
    gformat.write_graphs(path, small_graphs(30), num_partitions=3)
    edges, nodes, graphs = (tmp_path / f"{name}.parquet" for name in ("edges", "nodes", "graphs"))
    gformat.export(path, edges)
    gformat.export(path, nodes, nodes=True)
    gformat.export(path, graphs, graphs=True)
    gformat.convert(edges, tmp_path / "back.gf", node_data=nodes, graph_data=graphs)
    assert graphs_of(tmp_path / "back.gf") == graphs_of(path)
    assert gformat.diff(path, tmp_path / "back.gf")["same"]
    for name in ("union.mtx", "union.npz"):
        with pytest.raises(gformat.UsageError, match="cannot tell the graphs"):
            gformat.export(path, tmp_path / name)
        assert not (tmp_path / name).exists()


def test_diff_and_show_know_graphs(tmp_path):
    paths = [tmp_path / f"{name}.gf" for name in "abc"]
    for path, sizes, y in zip(paths, ([2, 1], [1, 2], [2, 1]), (5, 5, 6)):
        gformat.write_graphs(path, [{"num_nodes": size, "y": y * i} for i, size in enumerate(sizes)])
    (moved,) = gformat.diff(paths[0], paths[1])["edges"]
    assert (moved["examples"]["removed"], moved["examples"]["added"]) == ([[1, 0]], [[1, 1]])
    assert CliRunner().invoke(cli, ["diff", str(paths[0]), str(paths[2])]).output.split("\n")[:3] == [
        "graphs: 1 changed",
        "  columns changed: y",
        "  ~ 1",
    ]
    assert CliRunner().invoke(cli, ["show", str(paths[1]), "1", "--graph"]).output.splitlines() == [
        "graph 1: number 1, in partition 0",
        "  y: 5",
        "node: 2 nodes from number 1",
    ]


@pytest.mark.parametrize(("last", "word"), [("Total,2,4", "Total"), ("1,NA,0", "NA")])
def test_a_word_among_integer_ids_is_refused(read, last, word):
    text = f"graph_id,src,dst / 0,0,1 / 0,1,2 / 1,0,1 / 1,1,2 / {last}"
    with pytest.raises(gformat.InputError, match=f"such as '{word}'"):
        read(text)


def test_graph_ids_that_differ_in_a_no_break_space_are_refused(read):
    with pytest.raises(gformat.InputError, match="'mol 1' is written with two encodings"):
        read("graph_id,src,dst / mol\u00a01,a,b / mol 1,b,c")
