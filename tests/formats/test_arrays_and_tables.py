"""Parquet, Arrow, NumPy and OGB files, and objects in memory."""

import gzip
import pickle
import re
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import gformat
from tests.graphs import edge_list

COLUMNS = {"Target": [1, 0, 2], "source": [0, 2, 1], "weight": [0.5, 2.0, 3.0]}
EDGES = [(0, 1, 0.5), (2, 0, 2.0), (1, 2, 3.0)]
PAIRS = np.array([[0, 2, 1], [1, 0, 2]])


def stream(table, file):
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


@pytest.mark.parametrize("writer", [pq.write_table, pyarrow.feather.write_feather, stream])
@pytest.mark.parametrize("kind", [pa.int8(), pa.uint64(), pa.string(), pa.large_string(), "dictionary"])
def test_table_files_are_known_by_content(tmp_path, path, writer, kind):
    def cast(values):
        return (
            pa.array(values).cast(pa.string()).dictionary_encode()
            if kind == "dictionary"
            else pa.array(values).cast(kind)
        )

    writer(pa.table(COLUMNS | {name: cast(COLUMNS[name]) for name in ("source", "Target")}), str(tmp_path / "e.csv"))
    gformat.convert(tmp_path / "e.csv", path)
    assert [(int(src), int(dst), weight) for src, dst, weight in edge_list(path)] == EDGES


@pytest.mark.parametrize("pattern", ["out", "out/part-*.parquet"])
def test_a_spark_folder(save, tmp_path, path, pattern):
    save(b"", "out/_SUCCESS")
    save(b"crc", "out/.part-0.parquet.crc")
    for number, (start, count) in enumerate([(0, 2), (2, 0), (2, 1)]):
        pq.write_table(pa.table(COLUMNS).slice(start, count), tmp_path / f"out/part-{number}.parquet")
    gformat.convert(tmp_path / pattern, path)
    assert edge_list(path) == EDGES


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame])
def test_tables_in_memory(path, make):
    gformat.convert(make(COLUMNS), path)
    assert edge_list(path) == EDGES


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"src": [0, None], "dst": [1, 2]}, "row 1: the column 'src' has no value"),
        ({"src": [0.5, 1], "dst": [1, 2]}, "value 0.5"),
        ({"src": [0, 1], "dst": [1, 2], "weight": [1.0, None]}, "row 1: the column 'weight' has no value"),
        ({"src": [0, 1], "dst": [1, 2], "time": [1, None]}, "row 1: the column 'time' has no value"),
        ({"a": [0]}, "needs a source and a target column"),
    ],
)
def test_bad_tables(path, columns, message):
    with pytest.raises(gformat.InputError, match=message):
        gformat.convert(pa.table(columns), path)


def test_ids_above_the_signed_range_stay_distinct(path):
    gformat.convert(pa.table({"src": pa.array([2**64 - 1], pa.uint64()), "dst": pa.array([2**63], pa.uint64())}), path)
    assert [tuple(map(int, edge)) for edge in edge_list(path)] == [(2**64 - 1, 2**63)]


@pytest.mark.parametrize("array", [PAIRS, PAIRS.T.copy(), np.asfortranarray(PAIRS), PAIRS.T, PAIRS.astype(">i2")])
def test_npy_in_any_shape_and_order(tmp_path, path, array):
    np.save(tmp_path / "e.npy", array)
    gformat.convert(tmp_path / "e.npy", path)
    assert edge_list(path) == [edge[:2] for edge in EDGES]


def test_a_square_array_needs_its_axis(tmp_path, path):
    np.save(tmp_path / "e.npy", [[0, 1], [2, 3]])
    with pytest.raises(gformat.InputError, match="--edge-axis"):
        gformat.convert(tmp_path / "e.npy", path)
    gformat.convert(tmp_path / "e.npy", path, edge_axis=0)
    assert edge_list(path) == [(0, 1), (2, 3)]


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed])
def test_npz_with_node_arrays(tmp_path, path, saver):
    x = np.arange(10, dtype=np.float32).reshape(5, 2)
    saver(tmp_path / "e.npz", edge_index=PAIRS, x=x, edge_weight=[0.5, 2, 3])
    gformat.convert(tmp_path / "e.npz", path)
    assert edge_list(path) == EDGES
    np.testing.assert_array_equal(gformat.open(path).node_data["x"][:], x)


def csr_arrays(prefix, matrix):
    return {f"{prefix}{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}


@pytest.mark.parametrize("prefix", ["adj_", "adj_matrix.", ""])
def test_csr_arrays_in_npz(tmp_path, path, prefix, caplog):
    adjacency = scipy.sparse.csr_array(np.float32([[0, 2, 3], [0, 0, 0], [4, 5, 0]]))
    features = scipy.sparse.csr_array(np.float32([[0, 1], [0, 0], [7, 0]]))
    arrays = csr_arrays(prefix, adjacency) | csr_arrays("attr_", features)
    arrays |= {"labels": [1, 0, 1], "node_names": ["a", "b", "c"], "class_names": ["x", "y"], "km": [9, 8, 7, 6]}
    np.savez(tmp_path / "g.npz", **arrays)
    gformat.convert(tmp_path / "g.npz", path)
    graph = gformat.open(path)
    assert edge_list(graph) == [(0, 1, 2), (0, 2, 3), (2, 0, 4), (2, 1, 5)] and not caplog.text
    np.testing.assert_array_equal(graph.node_data["attr"][:], features.toarray(), strict=True)
    assert graph.node_data["labels"][:].tolist() == [1, 0, 1] and graph.node_data["node_names"].labels == (
        "a",
        "b",
        "c",
    )
    assert graph.to_arrow()["km"].to_pylist() == [9, 8, 7, 6] and graph.metadata["class_names"] == '["x", "y"]'
    np.savez(tmp_path / "g.npz", **arrays | {"attr_indices": [1, 2]})
    with pytest.raises(gformat.InputError, match=r"'attr' in .* not a valid matrix"):
        gformat.convert(tmp_path / "g.npz", path, force=True)


def test_a_pickle_in_npz_can_be_left_out(run):
    np.savez("g.npz", edge_index=PAIRS, idx_to_node=np.array({0: "a"}))
    assert "--exclude-columns idx_to_node" in run("g.npz").messages
    assert run("g.npz --exclude-columns idx_to_node").graph.num_edges == 3


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_pickles_are_refused_with_the_way_in(run, save, protocol):
    save(pickle.dumps(np.eye(2), protocol), "cora/ind.cora.allx")
    save(pickle.dumps({0: [1]}, protocol), "cora/ind.cora.graph")
    save("1 / 0", "cora/ind.cora.test.index")
    with zipfile.ZipFile("data.pt", "w") as archive:
        archive.writestr("data/data.pkl", pickle.dumps({}))
        archive.writestr("data/version", "3")
    for name in ("cora", "cora/ind.cora.graph", "data.pt"):
        assert re.search(r"is a pickle.*from_pyg.*Planetoid", run(name).messages, re.DOTALL)


def test_objects_are_never_unpickled(tmp_path, path, monkeypatch):
    np.save(tmp_path / "e.npy", np.array([[0, "a", 1], [1, 2, None]], object))
    (tmp_path / "e.pkl").write_bytes(pickle.dumps(PAIRS))
    monkeypatch.delattr(pickle, "load")
    for name, message in ("e.npy", "holds pickled"), ("e.pkl", "is a pickle"):
        with pytest.raises(gformat.InputError, match=message):
            gformat.convert(tmp_path / name, path)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("shape", [(9, 9), (5, 9)])
def test_scipy_matrices(tmp_path, path, form, shape):
    matrix = scipy.sparse.random(*shape, 0.3, form, random_state=0)
    scipy.sparse.save_npz(tmp_path / "m.npz", matrix)
    for source in (matrix, tmp_path / "m.npz"):
        gformat.convert(source, path, force=True, num_partitions=2)
        np.testing.assert_array_equal(gformat.open(path).to_scipy().toarray(), matrix.toarray())


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_networkx_both_ways(path, kind):
    source = kind()
    source.add_weighted_edges_from([("a", "b", 2.0), ("b", "c", 3.0), ("a", "b", 5.0), ("c", "c", 1.0)])
    source.add_node("alone")
    gformat.convert(source, path)
    back = gformat.open(path).to_networkx()
    assert set(back) == set(source)
    assert sorted(back.edges(data="weight")) == sorted(source.to_directed().edges(data="weight"))


def test_an_ogb_folder_of_two_graphs(save, tmp_path, path):
    files = {
        "edge": "0,1\n1,2\n0,1\n",
        "num-node-list": "3\n2\n",
        "num-edge-list": "2\n1\n",
        "node-feat": "1,2\n3,4\n5,6\n7,8\n9,10\n",
        "edge-feat": "0.5\n1.5\n2.5\n",
    }
    for name, text in files.items():
        save(gzip.compress(text.encode()), f"set/raw/{name}.csv.gz")
    gformat.convert(tmp_path / "set", path, directed=True)
    graph = gformat.open(path)
    assert edge_list(graph) == [(0, 1), (1, 2), (3, 4)]
    assert graph.graphs.locate(range(5)).tolist() == [0, 0, 0, 1, 1]
    assert graph.node_data["x"][4].tolist() == [9, 10]
    assert graph.edges().edge_data["edge_attr"].ravel().tolist() == [0.5, 1.5, 2.5]


def test_a_manifest(save, path):
    save("author,paper / ann,p1 / bo,p1 / bo,p2", "set/writes.csv")
    save("src,dst / p2,p1", "set/cites.csv")
    save("id,year / p2,2020 / p1,2019 / p3,2021", "set/papers.csv")
    manifest = """
        [nodes.paper]
        data = "papers.csv"
        [[edges]]
        relation = ["author", "writes", "paper"]
        files = "writes.csv"
        src = "author"
        dst = "paper"
        [[edges]]
        relation = ["paper", "cites", "paper"]
        files = "cites.csv"
        [metadata]
        name = "papers"
    """
    gformat.convert(save(manifest, "set/graph.toml"), path, num_partitions=2, unknown_ids="add")
    graph = gformat.open(path)
    papers = graph["paper"]
    assert papers.node_data["year"][papers.ids.from_original(["p1", "p2", "p3"])].tolist() == [2019, 2020, 2021]
    writers = graph["author", "writes", "paper"].in_neighbors(papers.ids.from_original(["p1"])[0])
    assert sorted(graph["author"].ids.to_original(writers)) == ["ann", "bo"]
    assert graph.metadata["name"] == "papers"
    with pytest.raises(gformat.InputError, match="filez"):
        gformat.convert(save(manifest.replace("files", "filez"), "set/graph.toml"), path, force=True)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "?"])
def test_numbers_of_a_sliced_arrow_table(path, dtype):
    values = np.arange(-10, 10).astype(dtype)
    table = pa.table({"src": np.arange(20), "dst": np.arange(20), "value": values}).slice(3, 11)
    gformat.convert(table, path, ids="keep", weight="none", keep_columns=True)
    edges = gformat.open(path).edges()
    assert edges.src.tolist() == list(range(3, 14))
    np.testing.assert_array_equal(edges.edge_data["value"], values[3:14], strict=True)


class Metres(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.float32(), "tests.metres")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


def stored_column(path, column):
    table = pa.table({"src": range(len(column)), "dst": range(len(column)), "f": column})
    gformat.convert(table, path, keep_columns=True, weight="none")
    return gformat.open(path).edges().edge_data["f"].tolist()


WRAPPERS = {
    "dictionary": lambda array: pa.DictionaryArray.from_arrays(np.arange(len(array))[::-1].copy(), array[::-1]),
    "extension": lambda array: pa.ExtensionArray.from_storage(Metres(), array),
    "pairs": lambda array: pa.FixedSizeListArray.from_arrays(array, 2),
}


@pytest.mark.parametrize("nesting", ["dictionary pairs", "extension pairs", "extension dictionary", "pairs dictionary"])
def test_wrapped_arrow_values_are_stored_as_values(path, nesting):
    values = np.array([1.5, -2, 7, 7, 1.5, 9], np.float32)
    column = pa.array(values)
    for name in nesting.split():
        column = WRAPPERS[name](column)
    assert stored_column(path, column) == (values.reshape(3, 2) if "pairs" in nesting else values).tolist()


@pytest.mark.parametrize(("permutation", "axes"), [(None, "nabc"), ([2, 0, 1], "ncab")])
def test_a_tensor_column_keeps_its_shape(path, permutation, axes):
    values, kind = np.arange(72.0), pa.fixed_shape_tensor(pa.float64(), [2, 3, 4], permutation=permutation)
    column = pa.ExtensionArray.from_storage(kind, pa.FixedSizeListArray.from_arrays(values, 24))
    assert stored_column(path, column) == np.einsum(f"nabc->{axes}", values.reshape(3, 2, 3, 4)).tolist()


def test_a_column_of_slices_with_an_empty_one(path):
    whole = pa.array(range(20))
    assert stored_column(path, pa.chunked_array([whole[3:4], whole[9:9], whole[11:13]])) == [3, 11, 12]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(["c", "b", "a"])], ids=str)
@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_text_as_polars_saves_it(tmp_path, path, writer, kind):
    getattr(pl.DataFrame({"src": ["c", "a"], "dst": ["b", "c"]}).cast(kind), writer)(tmp_path / "edges")
    gformat.convert(tmp_path / "edges", path)
    graph = gformat.open(path)
    assert [graph.ids.to_original(ends).tolist() for ends in graph.to_coo()] == [["c", "a"], ["b", "c"]]


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_a_missing_number_is_nan_in_any_format(tmp_path, path, writer):
    table = pd.DataFrame({"id": [0, 1, 2], "age": pd.array([30, None, 4], "Int8"), "x_0": [0.5, 1, np.nan], "x_1": 2.5})
    getattr(table, writer)(tmp_path / "nodes", index=False)
    gformat.convert(pa.table(COLUMNS), path, node_data=tmp_path / "nodes")
    data = gformat.open(path).node_data
    np.testing.assert_array_equal(data["age"][:], [30, np.nan, 4])
    np.testing.assert_array_equal(data["x"][:], table[["x_0", "x_1"]])


def test_nulls_in_lists_and_beside_large_integers(path):
    with pytest.raises(gformat.InputError, match=r"row 0: .* above 2\^53"):
        stored_column(path, [2**53 + 1, None])
    np.testing.assert_array_equal(stored_column(path, [[1.5, None], [2, 3]]), [[1.5, np.nan], [2, 3]])


def test_a_stream_of_nulls_is_no_empty_graph(tmp_path, path):
    stream(pa.table({"src": [None], "dst": [None]}), tmp_path / "edges")
    with pytest.raises(gformat.InputError, match="has no value"):
        gformat.convert(tmp_path / "edges", path)


def test_each_relation_of_an_undirected_networkx_graph_has_both_directions(path):
    gformat.convert(nx.Graph([(0, 1, {"relation": "a"}), (1, 2, {"relation": "b"})]), path)
    graph = gformat.open(path)
    assert [sorted(zip(*graph[key].to_coo())) for key in graph.relations] == [[(0, 1), (1, 0)], [(1, 2), (2, 1)]]


def test_the_padding_of_blocks_is_no_edge(path):
    gformat.convert(scipy.sparse.bsr_array(np.eye(4), blocksize=(2, 2)), path)
    assert edge_list(path) == [(node, node, 1) for node in range(4)]


WRITES = '[[edges]] / relation = ["author", "writes", "paper"] / files = "writes.csv" / '


def test_a_manifests_types_and_options_reach_its_files(save, path, caplog):
    save("paper;author;year / p1;ann;2020 / p2;ann;2021", "writes.csv")
    save("share / 0,5 / 0,25", "shares.csv")
    gformat.convert(
        save(WRITES + 'delimiter = ";" / decimal = "," / data = "shares.csv" / [nodes.papers]', "g.toml"), path
    )
    graph = gformat.open(path)
    assert (graph["author"].num_nodes, graph["paper"].num_nodes) == (1, 2)
    assert graph["author", "writes", "paper"].edges().edge_data["share"].tolist() == [0.5, 0.25]
    assert "no relation has the node type 'papers'" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"), [('header = "false"', "without quotes"), ('data = {x = ["a.npy", "b.npy"]}', "several files")]
)
def test_what_a_manifest_cannot_say(save, path, line, message):
    save("0,1", "writes.csv")
    with pytest.raises(gformat.GFormatError, match=message):
        gformat.convert(save(WRITES + line, "g.toml"), path)


def test_an_array_has_the_usual_shapes_of_a_text_without_a_header(path):
    triples = np.array([[10, 0, 11], [11, 1, 12], [12, 0, 10], [13, 1, 14]])
    with pytest.raises(gformat.InputError, match="--src 0 --dst 2 --relation 1"):
        gformat.convert(triples, path)
    gformat.convert(np.array([[1, 2, 1082040961], [3, 4, 1082155839], [4, 1, 1082155840], [1, 3, 1082155841]]), path)
    graph = gformat.open(path)
    assert graph.edges().weights is None and graph.edge_data["time"][:2].tolist() == [1082040961, 1082155839]


def test_named_arrays_get_their_roles_as_a_table_does(tmp_path, path):
    np.savez(tmp_path / "rated.npz", user_id=[0, 0, 1], item_id=[0, 1, 0], rating=[5, 4, 3])
    for options in ({}, {"src": "user_id", "dst": "item_id"}):
        gformat.convert(tmp_path / "rated.npz", path, force=True, **options)
        graph = gformat.open(path)
        assert (len(graph.node_types), graph.num_nodes, graph.edge_data["rating"].tolist()) == (2, 4, [5, 4, 3])
    np.savez(tmp_path / "many.npz", graph_id=[0, 0, 1], src=[0, 1, 0], dst=[1, 2, 1])
    gformat.convert(tmp_path / "many.npz", path, force=True)
    assert len(gformat.open(path).graphs) == 2 and edge_list(path) == [(0, 1), (1, 2), (3, 4)]
    np.savez(tmp_path / "short.npz", src=[0, 1, 0], dst=[1, 2, 1], weight=[1, 2])
    with pytest.raises(gformat.InputError, match="one length"):
        gformat.convert(tmp_path / "short.npz", path, force=True)


@pytest.mark.parametrize("name", ["id", "node_id", "node_ids"])
def test_named_arrays_of_node_data_are_joined_by_their_ids(tmp_path, path, name):
    np.savez(tmp_path / "nodes.npz", x=[20, 0, 10], **{name: [2, 0, 1]})
    gformat.convert([(0, 1), (1, 2)], path, node_data=tmp_path / "nodes.npz")
    assert {key: column[:].tolist() for key, column in gformat.open(path).node_data.items()} == {"x": [0, 10, 20]}
