"""What a table gives with no options."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

import gformat
from gformat._formats.text import rows
from tests.graphs import edge_list

PATH = "src,dst / 0,1 / 1,2"
BOTH_WAYS = [(0, 1), (1, 0), (1, 2), (2, 1)]


def by_pair(graph, name):
    table = graph.to_arrow().to_pydict()
    return dict(zip(zip(table["src"], table["dst"]), table[name]))


def node_counts(graph):
    return {name: graph[name].num_nodes for name in graph.node_types}


@pytest.mark.parametrize("header", ["user_id,item_id", "userId,movieId", "user_id:token,item_id:token"])
def test_users_and_items_are_two_node_types(read, save, header):
    text = f"{header} / 1,1 / 1,2 / 2,1"
    graph = read(text, ids="map")
    assert (node_counts(graph), edge_list(graph)) == ({"src": 2, "dst": 2}, [(1, 1), (1, 2), (2, 1)])
    assert node_counts(read(text, ids="map", bipartite=False)) == {"node": 2}
    items = save(f"{header.split(',')[1].partition(':')[0]},price / 2,20 / 1,10", "items.csv")
    assert read(text, node_data=items)["dst"].node_data["price"][:].tolist() == [10, 20]


@pytest.mark.parametrize(
    "header",
    ["buyer,seller", "user_1,user_2", "id_1,id_2", "a,b", "citing,cited", "paper_id,cited_paper_id", "id,boss"],
)
def test_known_pairs_of_one_kind(read, header):
    assert node_counts(read(f"{header} / 0,1 / 1,0")) == {"node": 2}


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("key", [("src", "edge", "dst"), ("user", "buys", "item"), ('a,"b', "in (all)", "c d")])
def test_an_export_of_two_node_types_comes_back(tmp_path, path, key, suffix):
    gformat.write_hetero(path, {key: ([0, 0, 1], [0, 2, 1])})
    gformat.export(path, tmp_path / f"out.{suffix}")
    gformat.convert(tmp_path / f"out.{suffix}", tmp_path / "back.gf")
    graph = gformat.open(tmp_path / "back.gf")
    assert (list(graph.relations), node_counts(graph)) == ([key], {key[0]: 2, key[2]: 3})
    assert edge_list(graph) == [(0, 0), (0, 2), (1, 1)] and not graph.edges().edge_data


def test_the_layout_of_jodie(read):
    graph = read("user_id,item_id,timestamp,state_label,features / 0,0,0.0,0,0.5,0.25 / 1,1,36.5,1,1.5,2")
    edges = graph.edges()
    assert (node_counts(graph), edges.weights) == ({"src": 2, "dst": 2}, None)
    data = {name: values.tolist() for name, values in edges.edge_data.items()}
    assert data == {"time": [0, 36.5], "state_label": [0, 1], "features": [[0.5, 0.25], [1.5, 2]]}


def test_a_third_column_of_epoch_seconds_is_the_time(read):
    graph = read("1 2 1082040961 / 3 4 1082155839")
    assert (edge_list(graph), graph.edges().edge_data["time"].tolist()) == ([(1, 2), (3, 4)], [1082040961, 1082155839])


def test_a_header_behind_a_comment_mark(read):
    graph = read("#gene1,gene2,score / tp53,mdm2,0.5 / brca,atm,2")
    assert by_pair(graph, "score") == {("tp53", "mdm2"): 0.5, ("brca", "atm"): 2}


@pytest.mark.parametrize(
    ("pairs", "nodes"),
    [
        ([(1001, 1002), (1002, 60000)], 3),
        ([(5, 999)], 1000),
        ([(5, 1000)], 2),
        ([(n, n + 2) for n in range(1, 2000, 4)], 2000),
        ([(n, n + 2) for n in range(5, 2000, 4)] * 3, 998),
    ],
)
def test_ids_are_mapped_unless_half_are_used(read, pairs, nodes):
    graph = read(" / ".join(f"{src},{dst}" for src, dst in pairs))
    assert (graph.num_nodes, edge_list(graph)) == (nodes, pairs)


@pytest.mark.parametrize(("step", "nodes"), [(1, 5_000_000), (3, 1_666_668)])
def test_a_sample_tells_the_share_of_many_numbers(path, step, nodes):
    ids = np.resize(np.arange(0, 5_000_000, step, np.int32), 5_000_000)
    ids[-1] = 4_999_999
    gformat.convert(ids.reshape(-1, 2), path, edge_ids=False)
    assert gformat.open(path).num_nodes == nodes


def test_a_count_or_a_table_covers_unused_numbers(read):
    assert read("5 1999", num_nodes=2000).num_nodes == 2000
    assert read("5 1999", node_data={"x": np.zeros(2000)}).num_nodes == 2000
    assert read("5 1999", node_data=pd.DataFrame({"id": range(2000), "x": 1})).num_nodes == 2000


@pytest.mark.parametrize(
    "text", ["Source,Target,Type / 0,1,Undirected / 1,2,undirected", "# Undirected graph: a / 0 1 / 1 2"]
)
def test_a_file_that_calls_itself_undirected(read, text):
    assert sorted(edge_list(read(text))) == sorted(edge_list(read(text, undirected=True))) == BOTH_WAYS
    assert edge_list(read(text, directed=True)) == [(0, 1), (1, 2)]


def test_a_list_with_all_its_reverses_is_symmetric_already(read):
    assert sorted(edge_list(read("0,1 / 1,0 / 1,2 / 2,1", undirected=True))) == BOTH_WAYS
    assert sorted(edge_list(read("p edge 3 4 / e 1 2 / e 2 1 / e 2 3 / e 3 2"))) == BOTH_WAYS
    assert read("0,1,5 / 1,0,5 / 1,1,7", undirected=True).num_edges == 3
    assert read("0,1,5 / 1,0,6", undirected=True).num_edges == 4
    assert read("src,dst,time / 0,1,5 / 1,0,6", undirected=True).num_edges == 4
    assert read("0,1 / 1,2 / 2,0", undirected=True).num_edges == 6


def test_backups_are_skipped_and_twins_refused(save, path):
    for name in ("a.csv", "a.csv~", "a.csv.bak"):
        folder = save(PATH, f"in/{name}").parent
    gformat.convert(folder, path)
    assert edge_list(path) == [(0, 1), (1, 2)]
    save(gzip.compress(b"src,dst\n0,1\n1,2\n"), "in/a.csv.gz")
    with pytest.raises(gformat.InputError, match=r"a.csv and .*a.csv.gz look like copies"):
        gformat.convert(folder, path, force=True)
    for glob in ("*.csv", "*.bak"):
        gformat.convert(folder / glob, path, force=True)
        assert edge_list(path) == [(0, 1), (1, 2)]


@pytest.mark.parametrize(("content", "name"), [(b"", "e.csv"), (b"\n \n", "e.adjlist"), (b"# soon\n", "e.txt")])
def test_an_empty_file_is_only_a_shard_or_a_night(read, save, path, content, name):
    read(PATH)
    empty = save(content, name)
    with pytest.raises(gformat.InputError, match="is empty"):
        gformat.convert(empty, path, force=True)
    gformat.convert([path, empty], path, force=True)
    assert edge_list(path) == [(0, 1), (1, 2)]
    gformat.convert([save(b"", "first.csv"), save("user,item / 0,0")], path, force=True)
    assert node_counts(gformat.open(path)) == {"src": 1, "dst": 1}


@pytest.mark.parametrize("save_as", ["to_csv", "to_parquet"])
def test_all_columns_are_kept(run, save_as):
    getattr(pd.DataFrame({"src": [0], "dst": [1], "amount": [2.5], "label": ["x"]}), save_as)("edges", index=False)
    result = run("edges")
    assert (by_pair(result.graph, "amount"), by_pair(result.graph, "label")) == ({(0, 1): 2.5}, {(0, 1): "x"})
    assert not result.warnings
    assert list(run("edges --columns label").graph.edges().edge_data) == ["label"]
    assert not run("edges --no-keep-columns").graph.edges().edge_data


@pytest.mark.parametrize(
    ("cell", "dtype"), [("16777217", "f8"), ("1e-60", "f8"), ("1234567.89", "f8"), ("1e60", "f8"), ("16777216", "f4")]
)
@pytest.mark.parametrize("repeats", [1, 1000])
def test_text_is_float32_only_where_that_keeps_it(read, monkeypatch, cell, dtype, repeats):
    monkeypatch.setattr(rows, "PIECE_BYTES", 4096)
    edges = read("src,dst,weight,x0,x1 / " + "0,1,0.1,0.1,0 / " * repeats + f"1,2,{cell},{cell},0").edges()
    for values in (edges.weights, edges.edge_data["x"][:, 0]):
        assert values.dtype == dtype and values.tolist() == np.array([0.1] * repeats + [cell], dtype).tolist()


def test_shards_share_the_dtype_of_their_weights(save, path):
    gformat.convert([save("0 1 0.1", "a.txt"), save("1 2 1e-60", "b.txt")], path)
    assert edge_list(path) == [(0, 1, 0.1), (1, 2, 1e-60)]


def test_a_night_cannot_round_its_weights(read, save, path):
    read("0 1 0.5")
    night = save("1 2 16777217", "night.txt")
    with pytest.raises(gformat.InputError, match="--weight-dtype float64"):
        gformat.convert([path, night], path, force=True)
    gformat.convert([path, night], path, weight_dtype="float64", force=True)
    assert edge_list(path) == [(0, 1, 0.5), (1, 2, 16777217)]


def test_a_weight_that_is_nan_is_refused_in_any_format(path):
    with pytest.raises(gformat.InputError, match="--weight none"):
        gformat.convert(pd.DataFrame({"src": [0], "dst": [1], "weight": [np.nan]}), path)


@pytest.fixture
def nodes(run, save):
    def nodes(text, options=""):
        save(PATH)
        save(text, "nodes.csv")
        return run(f"edges.txt --node-data nodes.csv {options}")

    return nodes


@pytest.mark.parametrize("null", ["#DIV/0!", "?"])
def test_a_spreadsheets_error_is_a_null(nodes, null):
    np.testing.assert_array_equal(nodes(f"id,v / 0,1.5 / 1,{null} / 2,3").graph.node_data["v"][:], [1.5, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "cause", "advice", "values"),
    [
        ("id,v / 0,1.5 / 1,about 1.5 / 2,3", "line 3", "--column-type v=category", ["1.5", "about 1.5", "3"]),
        ("id,v / 0,1/2/2024 / 1,3/2/2024 / 2,", "several", "--time-format '%d/%m/%Y'", ["2024-02-01", "2024-02-03"]),
        ("id,v / 0,1.2.10 / 1,1.3.10 / 2,", "several", "--column-type v=category", ["1.2.10", "1.3.10"]),
        ("rank,v / 2,100 / 0,200 / 1,300", "'rank'", "--id-column none", ["100", "200", "300"]),
        ("rank,v / 2,100 / 0,200 / 1,300", "'rank'", "--id-column rank", ["200", "300", "100"]),
    ],
)
def test_a_node_table_with_two_readings(nodes, text, cause, advice, values):
    refused = nodes(text)
    assert refused.graph is None and cause in refused.messages and advice in refused.messages
    gformat.export(nodes(text, advice).graph, "out.csv", nodes=True)
    found = pd.read_csv("out.csv", dtype=str)["v"].dropna()
    assert [cell.partition("T")[0] for cell in found] == values


def test_a_node_row_may_leave_off_its_empty_last_field(nodes):
    data = nodes("id,name,age / 0,ann,31 / 1,bo / 2,cy,27").graph.node_data
    np.testing.assert_array_equal(data["age"][:], [31, np.nan, 27])


def test_strings_of_iso_dates_are_dates(read):
    column = read(PATH, node_data=pd.DataFrame({"at": ["1970-01-02", None, "1970-01-01"]})).node_data["at"]
    assert column[:].astype(f"M8[{column.time_unit}]").astype("M8[D]").astype(str).tolist() == [
        "1970-01-02",
        "NaT",
        "1970-01-01",
    ]


@pytest.mark.parametrize("header", ["src,dst", "user,item"])
def test_edge_data_is_joined_by_its_endpoints(read, save, path, header):
    edges = f"{header} / a,b / b,c / a,b / c,a"
    table = save(f"{header},amt / c,a,4 / b,c,2 / a,b,1 / a,b,3", "amounts.csv")
    found = read(edges, edge_data=table, undirected=header == "src,dst")
    assert found[next(iter(found.relations))].edge_data["amt"][:4].tolist() == [1, 2, 3, 4]
    for wrong in ("a,a", "c,c", "z,b", "b,c"):
        with pytest.raises(gformat.InputError, match=r"line [35]: there is no edge"):
            read(edges, edge_data=save(f"{header},amt / c,a,4 / b,c,2 / a,b,1 / {wrong},3", "wrong.csv"))


@pytest.mark.parametrize("undirected", [False, True])
def test_an_update_joins_by_endpoints_too(read, path, undirected):
    read("b a / a c", undirected=undirected)
    gformat.update(path, edge_data=pd.DataFrame({"src": ["a", "b"], "dst": ["c", "a"], "amt": [200, 100]}))
    assert by_pair(gformat.open(path), "amt").items() >= {("b", "a"): 100, ("a", "c"): 200}.items()


@pytest.mark.parametrize("dtype", ["qint8", "float16"])
def test_a_feature_dtype_spares_targets_and_integers(read, save, dtype):
    table = save("id,y,n,f / 0,12345.78,2049,0.1 / 1,0.5,,0.2 / 2,31000.1,1,0.3", "nodes.csv")
    data = read(PATH, node_data=table, feature_dtype=dtype).node_data
    assert data["y"][:].tolist() == [12345.78, 0.5, 31000.1]
    np.testing.assert_array_equal(data["n"][:], [2049, np.nan, 1])
    assert data["f"][:].itemsize < 8


def test_a_shuffled_table_keeps_its_header_and_its_records(save, tmp_path):
    lines = [f"{n},{n + 1}" for n in range(50)]
    output = tmp_path / "out.csv"
    for name, header in (("a.csv", "left,right"), ("a.txt", "src,dst")):
        gformat.shuffle(save(" / ".join([header, *lines]), name), output, seed=1, force=True)
        first, *rest = output.read_text().split()
        assert first == header and sorted(rest) == sorted(lines) and rest != lines
    gformat.shuffle(tmp_path / "a.csv", output, seed=1, header=False, force=True)
    assert not output.read_text().startswith("left")
    torn = save('src,dst,note / 0,1,"one / two" / 1,2,12" disc', "b.csv")
    with pytest.raises(gformat.InputError, match="--no-quoting"):
        gformat.shuffle(torn, output, seed=1, force=True)
    gformat.shuffle(torn, output, seed=1, quoting=False, force=True)
    assert len(output.read_text().splitlines()) == 4


# The options that the refusal of each file names, and its columns of edge data.
FIELD_FILES = {
    "edges-5k.sif.gz": ("", []),
    "lastfm.csv": ("", ["time", "state_label", "features"]),
    "galFiltered.sif": ("--src 0 --dst 2 --relation 1", []),
    "icews18_valid.txt": ("--src 0 --dst 2 --relation 1", ["column_3", "column_4"]),
    "routes.dat": ("--src 2 --dst 4", [f"column_{n}" for n in (0, 1, 3, 5, 6, 7, 8)]),
    "graph_edges.tsv": (
        "--relation predicate",
        ["relation", "aggregator_knowledge_source", "knowledge_level", "agent_type"],
    ),
    "ecomm_edge_train.txt": ("--src 0 --dst 1 --relation 2 --time 3 --time-format %Y%m%d --bipartite", ["time"]),
}


@pytest.mark.parametrize("name", FIELD_FILES)
def test_files_from_the_field(corpus, run, name):
    folder = corpus.parent / "field-files"
    if not folder.exists():
        pytest.skip("no folder field-files beside the corpus")
    expected = next(
        each["expected"] for each in json.loads((folder / "manifest.json").read_text()) if each["inputs"] == [name]
    )
    options, columns = FIELD_FILES[name]
    if options:
        refused = run(f"{folder / name}")
        assert refused.graph is None and options in refused.messages
        assert ("--bipartite`" in refused.messages) == ("--bipartite" in options)
    result = run(f"{folder / name} {options} --ids map")
    graph = result.graph
    found = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "relations": len(graph.relations),
        "types": len(graph.node_types),
    }
    assert found.items() >= expected.items() and not result.warnings
    assert list(graph[next(iter(graph.relations))].edges().edge_data) == columns


@pytest.mark.parametrize(("last", "num_edges"), [("[2 3]", 4), ("[2 4]", 8)])
def test_reverses_are_known_by_the_values_of_their_lists(read, last, num_edges):
    text = f"src,dst,tags / a,b,[1] / b,a,[1] / b,c,[2 3] / c,b,{last}"
    graph = read(text, "edges.csv", undirected=True, column_type={"tags": "list"})
    assert graph.num_edges == num_edges


@pytest.mark.parametrize(("first_item", "is_bipartite"), [(10**6, True), (1000, False)])
def test_the_likeliest_command_has_two_types_where_no_id_is_in_both(run, save, first_item, is_bipartite):
    save(" / ".join(f"{1000 + n // 9} {first_item + n * 7 % 500} {n % 3} 20190616" for n in range(2000)))
    assert ("--bipartite`" in run("edges.txt").messages) == is_bipartite
