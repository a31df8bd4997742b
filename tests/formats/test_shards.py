"""Inputs in several files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gformat
from tests.graphs import edge_list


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


def test_only_the_first_shard_has_the_header(save, path, caplog):
    shards = [save("dst,src / 1,0", "xaa"), save("2,1 / 3,2", "xab")]
    gformat.convert(shards, path)
    assert edge_list(path) == [(0, 1), (1, 2), (2, 3)]
    gformat.convert(shards, path, header=True, force=True)
    assert "leave out --header" in caplog.text


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": [1], "at": np.array([1], "M8[ns]")}, "dates in ms and dates in ns"),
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
    gformat.convert(tmp_path / pattern, path)
    assert edge_list(path) == list(zip(buyers, buyers[::-1]))


def test_text_shards_cannot_leave_their_relation_to_the_folders(save, tmp_path, path):
    save("0,1", "hive/relation=likes/part-0.csv")
    with pytest.raises(gformat.InputError, match=r"would lack.*relation"):
        gformat.convert(tmp_path / "hive/*/*.csv", path)
