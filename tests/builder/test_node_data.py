import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat

EDGES = "a,b / b,c"


def by_id(graph, name, ids="abc"):
    return graph.node_data[name][graph.ids.from_original(list(ids))].tolist()


def test_a_table_joins_by_id_and_labels_become_codes(read, save):
    table = save("ID;age;kind / c;3;dog / a;1;cat / b;2;dog", "nodes.csv")
    graph = read(EDGES, node_data=table, num_partitions=2)
    assert by_id(graph, "age") == [1, 2, 3]
    assert [graph.node_data["kind"].labels[code] for code in by_id(graph, "kind")] == ["cat", "dog", "dog"]


def test_a_table_without_a_header_gives_x_and_y(read, save):
    graph = read(EDGES, node_data=save("b 0 1 dog / a 1 0 cat / c 1 1 dog", "nodes.txt"))
    assert by_id(graph, "x") == [[1, 0], [0, 1], [1, 1]]
    assert by_id(graph, "y") == [0, 1, 1]


def test_parquet_list_columns(read, tmp_path):
    pq.write_table(pa.table({"id": ["c", "a", "b"], "x": [[3.0, 3.5], [1.0, 1.5], [2.0, 2.5]]}), tmp_path / "n.parquet")
    assert by_id(read(EDGES, node_data=tmp_path / "n.parquet"), "x") == [[1, 1.5], [2, 2.5], [3, 3.5]]
    pq.write_table(pa.table({"id": ["c", "a", "b"], "x": [[3.0], [1.0, 1.5], [2.0, 2.5, 0]]}), tmp_path / "n.parquet")
    assert read(EDGES, node_data=tmp_path / "n.parquet").node_data["x"][:].to_pylist() == [[1, 1.5], [2, 2.5, 0], [3]]


@pytest.mark.parametrize(
    ("rows", "message", "options", "ids", "expected"),
    [
        ("a,1 / b,2", "'c'.*--missing-ids", {"missing_ids": "fill"}, "ab", [1, 2]),
        ("a,1 / b,2 / c,3 / d,4", "'d'.*--unknown-ids", {"unknown_ids": "add"}, "abcd", [1, 2, 3, 4]),
        ("a,1 / d,4 / b,2 / c,3", "line 3", {"unknown_ids": "drop"}, "abc", [1, 2, 3]),
    ],
)
def test_ids_that_do_not_match_need_a_rule(read, save, rows, message, options, ids, expected):
    table = save("id,age / " + rows, "nodes.csv")
    with pytest.raises(gformat.InputError, match=message):
        read(EDGES, node_data=table)
    assert by_id(read(EDGES, node_data=table, **options), "age", ids) == expected


def test_a_repeated_id_is_an_error(read, save):
    with pytest.raises(gformat.InputError, match="'b'"):
        read(EDGES, node_data=save("id,age / a,1 / b,2 / c,3 / b,4", "nodes.csv"))


def test_arrays_in_files_and_feature_dtypes(read, tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(np.arange(8.0).reshape(4, 2)))
    np.save(tmp_path / "e.npy", [10, 20])
    graph = read(
        "1 2 / 0 1", node_data={"x": tmp_path / "x.npy"}, edge_data={"e": tmp_path / "e.npy"}, feature_dtype="bfloat16"
    )
    assert graph.node_data["x"].dtype == ml_dtypes.bfloat16
    assert graph.node_data["x"][3].tolist() == [6, 7]
    edges = graph.edges()
    assert dict(zip(edges.src.tolist(), edges.edge_data["e"].tolist())) == {1: 10, 0: 20}
    with pytest.raises(gformat.InputError, match="2 rows, but there are 3 edge records"):
        read("1 2 / 0 1 / 0 2", edge_data={"e": tmp_path / "e.npy"})


def test_rows_without_ids_cannot_belong_to_text_ids(read):
    with pytest.raises(gformat.InputError, match="use a table with an id column"):
        read(EDGES, node_data={"x": np.zeros((3, 2))})


def test_numbered_columns_make_a_matrix_in_their_order_or_say_why_not(read, save, caplog):
    def with_table(text):
        return read("0 1", node_data=save(text, "nodes.csv"), missing_ids="fill").node_data

    assert with_table("id,x_1,x_0 / 0,1,2 / 1,3,4")["x"][:].tolist() == [[2, 1], [4, 3]]
    assert "x" not in with_table("id,x_0,x_1 / 0,many,2 / 1,few,4") and "'x_0' is not all numbers" in caplog.text
    assert "x" not in with_table("id,x_0,x_2 / 0,1,2 / 1,3,4") and "skip" in caplog.text
    assert (with_table("id,y / 0,0")["y"] == -1).tolist() == [False, True]  # a missing class is not class 0


def test_large_integers_in_text_stay_exact(read, save):
    table = save(f"id,parent_1,parent_2,hash / 0,123456789,123456790,{2**64 - 1} / 1,1,2,7", "nodes.csv")
    data = read("0 1", node_data=table).node_data
    assert data["parent"][0].tolist() == [123456789, 123456790]
    assert data["hash"].labels[data["hash"][0]] == str(2**64 - 1)


@pytest.mark.parametrize("way", ["copy", "grow", "ids_from"])
def test_an_array_is_refused_where_ids_and_node_numbers_are_two_orders(save, path, tmp_path, way):
    edges = save("src,dst / 0,2 / 1,2 / 2,3 / 3,2")
    gformat.convert(edges, path, reorder="degree")
    ids = gformat.open(path).ids.to_original(range(4))
    assert ids.tolist() != [0, 1, 2, 3]
    inputs = {"copy": path, "grow": [path, save("src,dst / 0,1", "new.csv")], "ids_from": edges}[way]
    options = {"ids_from": path} if way == "ids_from" else {}
    out = tmp_path / "out.gf"
    with pytest.raises(gformat.InputError, match=r"the id i or to node i.*id column.*--id-column none"):
        gformat.convert(inputs, out, node_data={"x": [0, 10, 20, 30]}, **options)
    for way_in in (
        {"node_data": pa.table({"id": [0, 1, 2, 3], "x": [0, 10, 20, 30]})},
        {"node_data": {"x": 10 * ids}, "id_column": "none"},
    ):
        gformat.convert(inputs, out, force=True, **way_in, **options)
        assert by_id(gformat.open(out), "x", range(4)) == [0, 10, 20, 30]


def test_an_array_fits_mapped_ids_that_are_their_numbers(save, path, tmp_path):
    edges = save("src,dst / 0,1 / 1,2")
    gformat.convert(edges, path, ids="map")
    gformat.convert(edges, tmp_path / "out.gf", ids_from=path, node_data={"x": [0, 10, 20]})
    assert by_id(gformat.open(tmp_path / "out.gf"), "x", range(3)) == [0, 10, 20]


def test_rows_without_ids_beside_text_ids(save, path, tmp_path):
    gformat.convert(save("src,dst / b,c"), path)
    new = save("src,dst / a,b / b,c", "new.csv")
    with pytest.raises(gformat.InputError, match=r"--ids-from.*--id-column none"):
        gformat.convert(new, tmp_path / "out.gf", ids_from=path, ids="map", node_data={"x": [1, 2, 3]})
    gformat.convert([path, new], path, force=True, node_data={"x": [2, 3, 1]})  # the old nodes, and then the new
    gformat.update(path, node_data={"y": [2, 3, 1]})
    table = pa.table({"who": ["a", "b", "c"], "z": [1, 2, 3]})
    with pytest.raises(gformat.InputError, match=r"no id column.*--id-column"):
        gformat.convert(path, tmp_path / "out.gf", node_data=table)
    with pytest.raises(gformat.InputError, match=r"no id column.*--id-column"):
        gformat.update(path, node_data=table)
    gformat.update(path, node_data=table, id_column="who")
    gformat.update(path, node_data=pa.table({"w": [2.0, 3.0, 1.0]}), id_column="none")
    assert [by_id(gformat.open(path), name) for name in "xyzw"] == [[1, 2, 3]] * 4


def test_a_text_that_only_a_table_has_leaves_integer_ids_in_numeric_order(read, save):
    table = save("id,age / 10,1 / total,6 / -1,3 / 9,2", "nodes.csv")
    with pytest.raises(gformat.InputError, match=r"line 3.*'total' is unknown"):
        read("10 9 / 9 -1", node_data=table, id_column="id")
    graph = read("10 9 / 9 -1", node_data=table, id_column="id", unknown_ids="drop")
    assert graph.ids.to_original([0, 1, 2]).tolist() == [-1, 9, 10]
    assert graph.node_data["age"][:].tolist() == [3, 2, 1]
