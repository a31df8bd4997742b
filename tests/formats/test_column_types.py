"""Tables as warehouses write them: vectors, nulls, structs, binary ids, spellings of dates, and wide tables."""

import datetime
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._formats import tables
from tests.graphs import edge_list, labels_of

VECTORS = np.float32([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])
NO_DATE = np.iinfo(np.int64).min


@pytest.fixture
def nodes(run, save):
    """Converts a path of three nodes with a table: text, or the columns of a Parquet file."""
    save("src,dst / 0,1 / 1,2")

    def nodes(table, options=""):
        if isinstance(table, str):
            save(table, "nodes")
        else:
            pq.write_table(pa.table({"id": [0, 1, 2], **table}), "nodes")
        return run(f"edges.txt --node-data nodes {options}")

    return nodes


def edge_times(graph):
    return np.datetime_as_string(graph.to_arrow()["time"].to_numpy(), "auto").tolist()


def as_dates(column):
    return np.datetime_as_string(column[:].astype(f"M8[{column.time_unit}]"), "auto").tolist()


@pytest.mark.parametrize("spelling", ["{},{}", "[{} {}]", "[{}, {}]", "{} {}", "({}; {})", "{{{},{}}}"])
def test_vectors_in_a_cell(nodes, spelling):
    cells = [spelling.format(*map(str, row)) for row in VECTORS]
    text = "id,x / " + " / ".join(f'{node},"{cell}"' for node, cell in enumerate(cells))
    for table in (text, {"x": cells}):
        np.testing.assert_array_equal(nodes(table).graph.node_data["x"][:], VECTORS, strict=True)


def test_a_missing_vector_is_a_row_of_nan(nodes):
    expected = [[1, 2.5], [np.nan, np.nan], [3, 4]]
    for table in ('id,x / 0,"[1, 2.5]" / 1, / 2,"[3, 4]"', {"x": [[1, 2.5], None, [3, 4]]}):
        np.testing.assert_array_equal(nodes(table).graph.node_data["x"][:], expected)


def test_a_shard_whose_first_batches_hold_only_null_lists(path):
    column = pa.chunked_array([pa.nulls(1 << 21, pa.list_(pa.float32())), pa.array([[1, 2]], pa.list_(pa.float32()))])
    gformat.convert([(0, 1)], path, node_data=pa.table({"x": column}), id_column="none")
    np.testing.assert_array_equal(gformat.open(path).node_data["x"][-2:], [[np.nan, np.nan], [1, 2]])


def test_a_late_vector_of_another_length_is_refused(run, save):
    save("src,dst,v / " + "0,1,[1 2] / " * 300 + "0,1,[1 2 3]")
    assert "line 302" in run("edges.txt --keep-columns").messages
    assert run("edges.txt --keep-columns --exclude-columns v").graph.num_edges == 301


def test_a_decimal_comma_is_no_vector(nodes):
    assert nodes("id;x / 0;0,5 / 1;1,25 / 2;3").graph.node_data["x"][:].tolist() == [0.5, 1.25, 3]


@pytest.mark.parametrize("table", ["id,ok / 0,true / 1, / 2,false", "id,ok / 0,true / 1,NA / 2,false", None])
def test_a_null_among_booleans(nodes, table):
    result = nodes(table or {"ok": [True, None, False]})
    assert result.graph.node_data["ok"][:].tolist() == [1, -1, 0]
    assert labels_of(result.graph.node_data["ok"]) == ["true", None, "false"]
    assert "'ok' has nulls" in result.messages


def test_a_null_among_booleans_in_one_shard_only(run, save):
    save("0 1 / 1 2")
    save("id,ok / 0,true / 1,false", "nodes/0.csv")
    pq.write_table(pa.table({"id": [2], "ok": pa.nulls(1, pa.bool_())}), "nodes/1.parquet")
    assert labels_of(run("edges.txt --node-data nodes").graph.node_data["ok"]) == ["true", "false", None]


@pytest.mark.parametrize(
    "table",
    [
        "id,day / 0,2024-01-05 / 1, / 2,2024-01-07",
        {"day": [datetime.date(2024, 1, 5), None, datetime.date(2024, 1, 7)]},
    ],
)
def test_a_null_among_dates(nodes, table):
    result = nodes(table)
    assert as_dates(result.graph.node_data["day"]) == ["2024-01-05", "NaT", "2024-01-07"]
    assert "'day' has nulls" in result.messages


@pytest.mark.parametrize("table", ["id,label / 0,1 / 1, / 2,0", {"label": [1, None, 0]}])
def test_a_null_among_integers(nodes, table):
    result = nodes(table)
    np.testing.assert_array_equal(result.graph.node_data["label"][:], [1, np.nan, 0])
    assert "made its integers floats" in result.messages


@pytest.mark.parametrize("table", ["id,k / 0,9007199254740993 / 1, / 2,7", {"k": [2**53 + 1, None, 7]}])
def test_a_null_among_large_integers_is_refused(nodes, table):
    result = nodes(table)
    assert result.graph is None
    assert "--exclude-columns k" in result.messages
    assert list(nodes(table, "--exclude-columns k").graph.node_data) == []


def test_structs_are_flattened(nodes):
    column = [{"x": 1.5, "at": {"town": "Ely"}}, None, {"x": 3.0, "at": None}]
    data = nodes({"pos": column}).graph.node_data
    np.testing.assert_array_equal(data["pos.x"][:], [1.5, np.nan, 3])
    assert labels_of(data["pos.at.town"]) == ["Ely", None, None]
    assert list(nodes({"pos": column, "n": [1, 2, 3]}, "--exclude-columns pos").graph.node_data) == ["n"]


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()], ids=str)
def test_uuids_join_a_text_table(run, save, kind):
    one, other = (uuid.UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128) for number in (1, 3))
    pq.write_table(pa.table({"src": pa.array([one.bytes], kind), "dst": pa.array([other.bytes], kind)}), "edges")
    save(f"id,age / {other},45 / {one},31", "nodes.csv")
    graph = run("edges --node-data nodes.csv").graph
    assert edge_list(graph) == [(str(one), str(other))]
    assert graph.node_data["age"][graph.ids.from_original([str(one)])].tolist() == [31]


def test_bytes_that_are_no_text_are_spelled_out(path):
    table = pa.table({"src": [b"\xff", "é".encode()], "dst": [b"a", b"\xed\xa0\x80"], "tag": [b"\xfe\x01", None]})
    gformat.convert(table, path, keep_columns=True)
    assert edge_list(path) == [("0xff", "a"), ("é", "0xeda080")]
    assert list(gformat.open(path).edge_labels["tag"]) == ["0xfe01"]


def test_strings_of_digits(run):
    pq.write_table(pa.table({"src": ["10001"], "dst": ["94110"]}), "sparse")
    assert edge_list(run("sparse").graph) == [("10001", "94110")]
    assert edge_list(run("sparse --ids keep").graph) == [(10001, 94110)]
    pq.write_table(pa.table({"src": ["10", "9"], "dst": ["9", "2"]}), "dense")
    assert run("dense").graph.num_nodes == 11
    assert run("dense --ids text").graph.ids.to_original([0, 1, 2]).tolist() == ["10", "2", "9"]


def test_exported_texts_that_look_like_one_number_stay_two(tmp_path, path):
    gformat.write(tmp_path / "old.gf", [0], [1], original_ids=["1.0", "1"])
    gformat.export(tmp_path / "old.gf", tmp_path / "edges.csv")
    gformat.convert(tmp_path / "edges.csv", path)
    assert edge_list(path) == [("1.0", "1")]


@pytest.mark.parametrize("option", ["--columns age", "--exclude-columns bio", "--columns AGE --exclude-columns bio"])
def test_columns_choose_the_data(run, save, option):
    save("src,dst / 0,1 / 1,2")
    save(b"id,age,bio\n0,31,likes tea\n1,45,caf\xc3\xa9 \xff\n2,27,reads\n", "nodes.csv")
    assert list(run(f"edges.txt --node-data nodes.csv {option}").graph.node_data) == ["age"]


def test_columns_choose_edge_data(run):
    pq.write_table(pa.table({"src": [0], "dst": [1], "km": [2.5], "meta": [{"tags": [{"a": 1}]}]}), "edges")
    assert "--exclude-columns meta.tags" in run("edges --keep-columns").messages
    for options in ("--columns km", "--keep-columns --exclude-columns meta.tags"):
        assert {name: data.tolist() for name, data in run(f"edges {options}").graph.edges().edge_data.items()} == {
            "km": [2.5]
        }
    mistaken = run("edges --columns miles")
    assert mistaken.status == 2
    assert "'miles'" in mistaken.messages


def test_columns_choose_arrays(run):
    np.savez("edges.npz", src=[0, 1], dst=[1, 2], x=np.zeros(3), y=np.zeros(3))
    assert list(run("edges.npz --exclude-columns y").graph.node_data) == ["x"]


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f", "'"])
def test_weights_with_spaces_for_thousands(read, space):
    text = f"src;dst;weight / 0;1;1{space}234,5 / 1;2;12{space}000{space}000 / 2;0;7"
    assert edge_list(read(text)) == [(0, 1, 1234.5), (1, 2, 12_000_000), (2, 0, 7)]


@pytest.mark.parametrize(
    "cells",
    [
        ("12/31/2023", "01/15/2024"),
        ("31/12/2023", "15/1/2024"),
        ("31.12.2023", "15.01.2024"),
        ("31 Dec 2023", "15 JAN 2024"),
        ("December 31, 2023", "January 15, 2024"),
        ("31-Dec-2023 12:00 AM", "15-Jan-2024 00:00"),
    ],
)
def test_times_in_the_only_spelling_that_fits(run, save, cells):
    save(f'src,dst,date / 0,1,"{cells[0]}" / 1,2,"{cells[1]}"')
    pq.write_table(pa.table({"src": [0, 1], "dst": [1, 2], "date": cells}), "edges.parquet")
    for name in ("edges.txt", "edges.parquet"):
        assert edge_times(run(name).graph) == ["2023-12-31", "2024-01-15"]


@pytest.mark.parametrize(
    ("time_format", "cell", "expected"),
    [
        ("%d/%m/%Y", "01/02/2024", "2024-02-01"),
        ("%m/%d/%Y", "01/02/2024 1:30 pm", "2024-01-02T13:30"),
        ("%Y%m%d", "20240102", "2024-01-02"),
        ("%d.%m.%y %H:%M:%S.%f%z", "02.01.69 10:00:01.5+01:00", "1969-01-02T09:00:01.500"),
    ],
)
def test_a_time_format(read, time_format, cell, expected):
    assert edge_times(read(f"src,dst,time / 0,1,{cell}", time_format=time_format)) == [expected]


def test_dates_that_do_not_exist_and_formats_that_make_no_sense(read):
    with pytest.raises(gformat.InputError, match=r"line 3.*30/02/2024"):
        read("src,dst,time / 0,1,13/02/2024 / 0,1,30/02/2024")
    with pytest.raises(gformat.UsageError, match="with a year"):
        read("0 1", time_format="%d/%Q")


@pytest.mark.parametrize("is_text", [True, False])
@pytest.mark.parametrize(("mark", "time_format"), [("/", "%m/%d/%Y"), (".", "%m.%d.%Y")])
def test_dates_with_one_reading_need_no_option(nodes, is_text, mark, time_format):
    cells = [cell.replace("/", mark) for cell in ("12/31/2023", "01/15/2024", "02/01/2022")]
    table = "id,joined / 0,{} / 1,{} / 2,{}".format(*cells) if is_text else {"joined": cells}
    for option in ("", f"--time-format '{time_format}'"):
        assert as_dates(nodes(table, option).graph.node_data["joined"]) == ["2023-12-31", "2024-01-15", "2022-02-01"]


def test_shards_in_different_units_give_equal_instants(run, tmp_path):
    for folder in ("edges", "nodes"):
        (tmp_path / folder).mkdir()
    for number, unit in enumerate(["ms", "us"]):
        at = pa.array([datetime.datetime(2024, 1, 5), None], pa.timestamp(unit))
        pq.write_table(pa.table({"src": [number], "dst": [3], "time": at[:1]}), f"edges/{number}.parquet")
        pq.write_table(pa.table({"id": [number, number + 2], "at": at}), f"nodes/{number}.parquet")
    graph = run("edges --node-data nodes").graph
    assert edge_times(graph) == ["2024-01-05"] * 2
    assert as_dates(graph.node_data["at"]) == ["2024-01-05", "2024-01-05", "NaT", "NaT"]


def test_old_timestamps_do_not_overflow(run):
    for year in (2024, 9999):
        table = pa.table({"src": [0], "dst": [1], "time": [datetime.datetime(year, 12, 31)]})
        pq.write_table(table, str(year), use_deprecated_int96_timestamps=True, store_schema=False)
    assert edge_times(run("2024").graph) == ["2024-12-31"]
    refused = run("9999")
    assert refused.graph is None
    assert "9999-12-31" in refused.messages
    assert run("9999 --exclude-columns time").graph.num_edges == 1


@pytest.mark.parametrize("shards", [1, 2])
def test_a_wide_table_is_read_in_slabs_with_the_same_result(tmp_path, monkeypatch, shards):
    matrix = np.random.default_rng(0).random((6, 9), np.float32)
    table = pa.table({"a": list("uvwxyz"), **{f"x_{i}": matrix[:, i] for i in range(9)}, "id": [5, 4, 3, 2, 1, 0]})
    (tmp_path / "nodes").mkdir()
    for number in range(shards):
        pq.write_table(table.slice(number * 6 // shards, 6 // shards), tmp_path / f"nodes/{number}.parquet")
    for width in (100, 3):
        monkeypatch.setattr(tables, "_WIDEST_SLAB", width)
        gformat.convert([(0, 5)], tmp_path / f"{width}.gf", node_data=tmp_path / "nodes", unknown_ids="add")
    np.testing.assert_array_equal(gformat.open(tmp_path / "3.gf").node_data["x"][:], matrix[::-1], strict=True)
    assert (tmp_path / "3.gf").read_bytes() == (tmp_path / "100.gf").read_bytes()
