"""Tables with a column of graph ids, and what export, show and diff make of a collection."""

import pytest
from click.testing import CliRunner

import gformat
from gformat._cli.main import cli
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
    with pytest.raises(gformat.UsageError, match="--graph prat names no column"):
        gformat.convert(save("src,dst / b,a", "e.csv"), path, graph="prat", force=True)
    with pytest.raises(gformat.InputError, match="needs the column of graph ids too"):
        edges = save("graph_id,src,dst / 0,a,b / 1,a,b", "e.csv")
        gformat.convert(edges, path, node_data=save("id,z / a,1 / b,2", "n.csv"), force=True)


def test_an_export_converts_to_the_same_collection(tmp_path, path):
    gformat.write_graphs(path, small_graphs(30), num_partitions=3)
    edges, nodes, graphs = (tmp_path / f"{name}.parquet" for name in ("edges", "nodes", "graphs"))
    gformat.export(path, edges)
    gformat.export(path, nodes, nodes=True)
    gformat.export(path, graphs, graphs=True)
    gformat.convert(edges, tmp_path / "back.gf", node_data=nodes, graph_data=graphs)
    assert graphs_of(tmp_path / "back.gf") == graphs_of(path)
    assert gformat.diff(path, tmp_path / "back.gf")["same"]
    with pytest.raises(gformat.UsageError, match="cannot tell the graphs"):
        gformat.export(path, tmp_path / "union.mtx")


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
    text = f"graph_id,src,dst / 0,0,1 / 0,1,2 / 1,0,1 / {last}"
    with pytest.raises(gformat.InputError, match=f"such as '{word}'"):
        read(text)
