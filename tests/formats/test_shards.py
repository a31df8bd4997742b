"""Inputs in several files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gformat
from tests.graphs import edge_list, edges_by_relation


@pytest.mark.parametrize("pattern", ["x", "x/x_*.npy"])
def test_shard_2_comes_before_shard_10(read, tmp_path, pattern):
    (tmp_path / "x").mkdir()
    for number in range(12):
        np.save(tmp_path / f"x/x_{number}.npy", [number])
    assert read("0 11", node_data={"x": tmp_path / pattern}).node_data["x"][:].tolist() == list(range(12))


@pytest.mark.parametrize("short", ["buyer,shop", "buyer,shop / u50,s50"])
@pytest.mark.parametrize("name", ["a.csv", "c.csv"])
def test_a_short_shard_has_the_header_of_the_others(save, tmp_path, path, short, name):
    save(" / ".join(["buyer,shop", *(f"u{n},s{n}" for n in range(20))]), "in/b.csv")
    save(short, f"in/{name}")
    gformat.convert(tmp_path / "in", path)
    assert len(edge_list(path)) == 20 + short.count("/")


def test_only_the_first_shard_has_the_header(save, path):
    shards = [save("dst,src / 1,0", "xaa"), save("2,1 / 3,2", "xab")]
    gformat.convert(shards, path)
    assert edge_list(path) == [(0, 1), (1, 2), (2, 3)]
    with pytest.raises(gformat.InputError, match="leave out --header"):
        gformat.convert(shards, path, header=True, force=True)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": [1], "at": [1]}, "no dates"),
        ({"id": [1]}, "only some have the column 'at'"),
        ({"id": [1], "at": np.array([1], "M8[ms]"), "b": [1]}, "only some have the column 'b'"),
        ({"at": np.array([1], "M8[ms]")}, "only some have ids"),
    ],
)
def test_the_shards_of_a_table_must_agree(read, tmp_path, second, message):
    (tmp_path / "nodes").mkdir()
    for number, columns in enumerate([{"id": [0], "at": np.array([1], "M8[ms]")}, second]):
        pd.DataFrame(columns).to_parquet(tmp_path / f"nodes/{number}.parquet")
    with pytest.raises(gformat.InputError, match=message):
        read("0 1", node_data=tmp_path / "nodes")


def test_a_shard_of_a_table_without_rows(read, save, tmp_path):
    save("id,x_0,x_1,at", "nodes/0.csv")
    save("id,x_0,x_1,at / 1,2,3,1970-01-01 / 0,0,1,1970-01-01", "nodes/1.csv")
    data = read("0 1", node_data=tmp_path / "nodes").node_data
    assert data["x"][:].tolist() == [[0, 1], [2, 3]] and data["at"].time_unit == "us"


@pytest.mark.parametrize("pattern", ["hive", "hive/*/*.parquet"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("buyers", [[1, 1, 20], ["a/b c", "a/b c", "z"]])
def test_columns_in_the_names_of_folders(tmp_path, path, library, pattern, buyers):
    columns = {"buyer": buyers, "shop": buyers[::-1], "year": [2020, 2021, 2022]}
    if library == "pandas":
        pd.DataFrame(columns).to_parquet(tmp_path / "hive", partition_cols=["buyer"])
    else:
        pl.DataFrame(columns).write_parquet(tmp_path / "hive", partition_by="buyer")
    gformat.convert(tmp_path / pattern, path, src="buyer", dst="shop", bipartite=False)
    assert edge_list(path) == list(zip(buyers, buyers[::-1]))


@pytest.mark.parametrize("header", ["", "src,dst / "])
def test_text_shards_get_columns_from_their_folders_too(save, tmp_path, path, header):
    save(header + "0,1", "hive/relation=likes/day=09/part-0.csv")
    save(header + "1,2", "hive/relation=knows/day=10/part-0.csv")
    gformat.convert(tmp_path / "hive", path, keep_columns=True)
    graph = gformat.open(path)
    assert edges_by_relation(graph) == {"likes": [(0, 1)], "knows": [(1, 2)]}
    assert {key[1]: graph[key].to_arrow()["day"].to_pylist() for key in graph.relations} == {
        "likes": ["09"],
        "knows": ["10"],
    }


def test_an_integer_key_of_text_shards_is_a_number_as_in_parquet(save, tmp_path, path):
    save("src,dst / 0,1", "hive/year=2023/part-0.csv")
    save("src,dst / 1,2", "hive/year=2024/part-0.csv")
    gformat.convert(tmp_path / "hive", path)
    assert gformat.open(path).to_arrow()["year"].to_pylist() == [2023, 2024]


def test_a_file_that_is_no_table_cannot_leave_its_relation_to_the_folders(save, tmp_path, path):
    save("0 1 2", "hive/relation=likes/part-0.adjlist")
    with pytest.raises(gformat.InputError, match=r"would lack.*relation"):
        gformat.convert(tmp_path / "hive", path)


@pytest.mark.parametrize("key", ["year", "source", "date"])
def test_a_key_takes_no_role_from_the_columns(tmp_path, path, key):
    frame = pd.DataFrame({key: ["09", "10"], "user": [1, 2], "item": [3, 4]})
    frame.to_parquet(tmp_path / "hive", partition_cols=[key])
    gformat.convert(tmp_path / "hive", path, keep_columns=True)
    assert edge_list(path) == [(1, 3), (2, 4)] and list(gformat.open(path).edge_labels[key]) == ["09", "10"]


def test_a_key_that_may_be_an_end_is_not_passed_over(tmp_path, path):
    pd.DataFrame({"buyer": [1], "shop": [2], "year": [3]}).to_parquet(tmp_path / "hive", partition_cols=["buyer"])
    with pytest.raises(gformat.InputError, match="--src and --dst"):
        gformat.convert(tmp_path / "hive", path)


def test_keys_of_files_that_a_shell_listed(tmp_path, path):
    frame = pd.DataFrame({"src": [0, 1], "dst": [1, 0], "relation": ["a", "b"]})
    frame.to_parquet(tmp_path / "hive", partition_cols=["src", "relation"])
    gformat.convert(sorted(tmp_path.glob("hive/*/*/*.parquet")), path)
    graph = gformat.open(path)
    assert {key[1]: list(zip(*graph[key].to_coo())) for key in graph.relations} == {"a": [(0, 1)], "b": [(1, 0)]}


@pytest.mark.parametrize("index", [None, True])
def test_slices_of_a_frame_are_in_node_order(read, tmp_path, index):
    (tmp_path / "nodes").mkdir()
    for start in (0, 2):
        pd.DataFrame({"age": [5, 6, 7, 8]})[start : start + 2].to_parquet(tmp_path / f"nodes/{start}", index=index)
    data = read("0 3", node_data=tmp_path / "nodes").node_data
    assert {name: values[:].tolist() for name, values in data.items()} == {"age": [5, 6, 7, 8]}
