"""Texts, bytes and lists, from every input and through every change, against plain Python lists."""

import datetime
import json
import random
from pathlib import Path

import fsspec
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pyarrow import feather

import gformat
from gformat import InputError, UsageError
from gformat._cli.main import cli
from gformat._graph.views import store_of
from gformat._tasks import runs

LONG = "é" * 200
KINDS = {"body": "text", "image": "bytes", "tokens": "list", "tags": "list"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def some_data(count, seed=0):
    rng = random.Random(seed)
    sizes = [300, 0, *(rng.choice([0, 1, 3, 40]) for _ in range(count - 2))]
    return {
        "body": [f'{seed}:{row} "é",\n' * size for row, size in enumerate(sizes)],
        "image": [rng.randbytes(size) for size in sizes],
        "tokens": [[rng.randrange(1 << 40) for _ in range(size)] for size in sizes],
        "tags": [[f"tag {seed}'{rng.randrange(9)}" for _ in range(size % 7)] for size in sizes],
    }


def values_of(data):
    return {name: data[name][:].to_pylist() for name in data}


def kinds_of(owner):
    store = store_of(owner)
    return {name: column.kind for name, column in getattr(store, "primary", store).data.items()}


def by_id(path):
    gformat.validate(path)
    table = gformat.open(path)["node"].to_arrow().to_pydict()
    ids = table.pop("id")
    empty = {"body": ""}
    return {
        key: {name: rows[n] or empty.get(name, rows[n]) for name, rows in table.items()} for n, key in enumerate(ids)
    }


def rows_by_id(ids, data):
    return {key: {name: rows[n] for name, rows in data.items()} for n, key in enumerate(ids)}


def ring(count):
    return list(range(count)), [(node * 7 + 1) % count for node in range(count)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_partitions": 70, "layout": "both", "indptr": "sparse"},
        {"num_partitions": 3, "reorder": "locality", "compress": True},
        {"engine": "pool"},
    ],
)
def test_what_is_written_is_read(options, pool, monkeypatch):
    if options.get("engine"):
        options = {"engine": pool}
        monkeypatch.setattr(runs, "_SMALL_BUCKET", 1 << 10)  # so that long rows are cut, and span buckets
    nodes, edges = some_data(50), some_data(50, seed=1)
    gformat.write("g.gf", *ring(50), node_data=nodes, edge_data=edges, **options)
    graph = gformat.open("g.gf")
    assert kinds_of(graph["node"]) == KINDS
    assert by_id("g.gf") == rows_by_id(range(50), nodes)
    assert values_of(graph.edge_data) == edges
    gformat.convert("g.gf", "copy.gf", num_partitions=2, **{key: options[key] for key in options.keys() & {"engine"}})
    assert gformat.diff("g.gf", "copy.gf")["same"]


def test_mirrors_and_merged_edges_have_their_records_rows():
    texts = [LONG + str(n) for n in range(4)]
    gformat.write("g.gf", [0, 1, 0, 2], [1, 0, 2, 2], edge_data={"t": texts}, undirected=True, merge="first")
    found = gformat.open("g.gf").to_arrow().to_pydict()
    assert sorted(zip(found["src"], found["dst"], found["t"])) == [
        (0, 1, texts[0]),
        (0, 2, texts[2]),
        (1, 0, texts[0]),
        (2, 0, texts[2]),
        (2, 2, texts[3]),
    ]


def _json_lines(table):
    Path("n.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    return "n.jsonl"


def _csv(table):
    pd.DataFrame(table.to_pydict()).to_csv("n.csv", index=False)
    return "n.csv"


INPUTS = {
    "parquet": lambda table: pq.write_table(table, "n.parquet", row_group_size=7) or "n.parquet",
    "arrow": lambda table: feather.write_feather(table, "n.arrow", "uncompressed") or "n.arrow",
    "table": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
    "jsonl": _json_lines,
    "csv": _csv,
}


@pytest.mark.parametrize("form", INPUTS)
def test_tables_in_any_order(form):
    data = some_data(30)
    if form in ("jsonl", "csv"):
        del data["image"]
    ids = random.Random(0).sample(range(30), 30)
    gformat.convert(np.array(ring(30)), "g.gf", node_data=INPUTS[form](pa.table({"id": ids, **data})))
    assert by_id("g.gf") == rows_by_id(ids, data)


@pytest.mark.parametrize("form", ["networkx", "json"])
def test_graphs_of_attributes(form):
    data = some_data(5)
    del data["image"]
    graph = nx.DiGraph(zip(*ring(5)))
    nx.set_node_attributes(graph, rows_by_id(range(5), data))
    Path("g.json").write_text(json.dumps(nx.node_link_data(graph, edges="links")))
    gformat.convert(graph if form == "networkx" else "g.json", "g.gf")
    assert by_id("g.gf") == rows_by_id(range(5), data)


def test_what_a_file_gives_can_be_written():
    data = some_data(9)
    gformat.write("g.gf", *ring(9), node_data=data)
    rows = gformat.open("g.gf").node_data
    gformat.write("copy.gf", *ring(9), node_data={name: rows[name][:] for name in rows})
    assert Path("copy.gf").read_bytes() == Path("g.gf").read_bytes()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["a" * 256, "b"], "category"),
        (["a" * 257, "b"], "text"),
        (["a\0", "b"], "text"),
        ([b"a", b"\xff"], "category"),
        ([*map(str, range(65536)), ""], "category"),
        (list(map(str, range(65537))), "text"),
        (pa.array([[1, 2], [3, 4]]), "matrix"),
        (pa.array([[1, 2], None]), "matrix"),
        (pa.array([[1, 2], []]), "list"),
        ([["a"], ["b"]], "list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_kind_follows_from_the_values(values, kind):
    gformat.write("g.gf", [0], [1], node_data={"v": values})
    column = store_of(gformat.open("g.gf")["node"]).data["v"]
    assert {"fixed": "category" if column.labels else "matrix"}.get(column.kind, column.kind) == kind


def test_lists_keep_their_dtypes_shapes_and_dates():
    day = datetime.datetime(2024, 1, 31)
    points = [np.ones((2, 3), np.float16), None, np.zeros((1, 3), np.float16)]
    gformat.write("g.gf", [0], [2], node_data={"points": points, "visits": [[day, day], None, [day]]})
    gformat.export("g.gf", "n.parquet", nodes=True)
    gformat.convert([(0, 2)], "back.gf", node_data="n.parquet")
    assert store_of(gformat.open("g.gf")["node"]).data["points"].dtype == np.float16
    assert values_of(gformat.open("back.gf").node_data) == {
        "points": [[[1] * 3] * 2, [], [[0] * 3]],
        "visits": [[day, day], [], [day]],
    }


@pytest.mark.parametrize(
    ("cells", "column_type", "expected"),
    [
        (["007", "1.50", ""], "text", ["007", "1.50", ""]),
        (["é", "b", ""], "bytes", ["é".encode(), b"b", b""]),
        (["Action|Film Noir", "A, B", ""], "list", [["Action", "Film Noir"], ["A, B"], []]),
        (["a; b", "c", "c;"], "list", [["a", "b"], ["c"], ["c"]]),
        (["1 2", "3 4", "NA"], "list", [[1, 2], [3, 4], []]),
        (["1|2.5", "3", "-1e3"], "list", [[1, 2.5], [3], [-1000]]),
        (["01|02", "3", ""], "list", [["01", "02"], ["3"], []]),
        (["['a' 'b']", '["1"]', "[]"], None, [["a", "b"], ["1"], []]),
        (["[1 2]", "[3]", ""], None, [[1, 2], [3], []]),
    ],
)
def test_cells_of_text_become_any_type(cells, column_type, expected):
    pd.DataFrame({"id": [0, 1, 2], "v": cells}).to_csv("n.csv", index=False)
    gformat.convert([(0, 1), (1, 2)], "g.gf", node_data="n.csv", column_type=column_type and {"v": column_type})
    assert gformat.open("g.gf").node_data["v"][:].to_pylist() == expected


@pytest.mark.parametrize("genres", [["Comedy|Action", "", "Drama"], [["Comedy", "Action"], [], ["Drama"]]])
def test_multihot_keeps_its_columns_when_it_grows(genres):
    gformat.write("g.gf", [0, 1], [1, 2], node_data={"genres": genres}, column_type={"genres": "multihot"})
    Path("new.csv").write_text("id,genres\n3,Bio|Drama\n")
    gformat.convert(["g.gf", [(2, 3)]], "grown.gf", node_data="new.csv")
    graph = gformat.open("grown.gf")
    assert json.loads(graph.metadata["nodes/0/multihot/genres"]) == ["Action", "Comedy", "Drama", "Bio"]
    assert graph.node_data["genres"][:].tolist() == [[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]]
    gformat.update("grown.gf", node_data={"genres": [[0, 2], [], [1], [1]]}, column_type={"genres": "multihot"})
    assert gformat.open("grown.gf").node_data["genres"][:2].tolist() == [[1, 0, 1], [0, 0, 0]]
    gformat.update("grown.gf", node_data={"genres": None})
    assert not gformat.open("grown.gf").metadata


def test_a_file_changes_a_columns_kind_when_it_is_converted():
    gformat.write("g.gf", [0, 1], [1, 2], node_data={"v": ["b|a", "", "a"]})
    result = CliRunner().invoke(cli, ["convert", "g.gf", "text.gf", "--column-type", "v=text"])
    assert result.exit_code == 0, result.output
    gformat.convert("text.gf", "back.gf", column_type={"v": "category"})
    gformat.convert("g.gf", "list.gf", column_type={"v": "list"})
    assert gformat.open("text.gf").node_data["v"][:].to_pylist() == ["b|a", "", "a"]
    assert gformat.open("list.gf").node_data["v"][:].to_pylist() == [["b", "a"], [], ["a"]]
    assert gformat.open("back.gf").node_data["v"].labels == ("a", "b|a")
    assert gformat.diff("g.gf", "text.gf")["same"]


@pytest.mark.parametrize(
    ("values", "column_type", "error", "message"),
    [
        (["a", "b"], {"w": "text"}, UsageError, r"names 'w', but the data is \['v'\]"),
        (["a", "b"], {"v": "words"}, UsageError, "column type of 'v'"),
        ([1, 2], {"v": "text"}, UsageError, "stored as numbers, and cannot become text"),
        (["a" * 20000, "b"], {"v": "category"}, InputError, "20000 bytes"),
        ([b"\xff", b"b"], {"v": "text"}, InputError, "not valid UTF-8"),
        (["[1, 2]", "3"], {"v": "list"}, InputError, "'3' is none"),
        ([[1, -2], []], {"v": "multihot"}, InputError, "whole numbers from 0"),
        ([[1 << 30], []], {"v": "multihot"}, InputError, "above the limit"),
        ([[1], ["a", "b"]], None, InputError, "do not make one column"),
    ],
    ids=range(9),
)
def test_what_cannot_be_stored_is_refused(values, column_type, error, message):
    with pytest.raises(error, match=message):
        gformat.write("g.gf", [0], [1], node_data={"v": values}, column_type=column_type)
    assert not list(Path().iterdir())


def test_a_value_may_have_64_mib_and_no_more():
    gformat.write("g.gf", [0], [1], node_data={"v": [b"", bytes(64 << 20)]})
    assert len(gformat.open("g.gf").node_data["v"][1]) == 64 << 20
    for values in ([b"", bytes((64 << 20) + 1)], [np.zeros(0), np.zeros((8 << 20) + 1)]):
        with pytest.raises(InputError, match="above the limit of 64 MiB"):
            gformat.write("more.gf", [0], [1], node_data={"v": values})


@pytest.mark.parametrize(
    "text", ["word, more " * 500 + '\n# "q"\n\nend', ("a line; here " * 20 + "\n") * 1500], ids=["wide", "tall"]
)
def test_the_first_rows_of_a_csv_may_have_long_texts(text):
    texts = [f"{row}{text}" for row in range(3)]
    pd.DataFrame({"id": range(3), "v": texts, "y": range(3)}).to_csv("n.csv", index=False)
    gformat.convert([(0, 2)], "g.gf", node_data="n.csv")
    assert gformat.open("g.gf").node_data["v"][:].to_pylist() == texts


def test_a_long_text_is_checked_for_utf8_to_its_end():
    valid = b"a" + "é".encode() * (1 << 20)  # so that a character spans each megabyte's end
    for bad in (b"\xff", b"\xc3"):
        texts = pa.array([valid, b"ok", b"x" + bad]).view(pa.string())
        with pytest.raises(InputError, match=r"row 2.*not valid UTF-8"):
            gformat.convert([(0, 2)], "g.gf", node_data=pa.table({"id": [0, 1, 2], "v": texts}))


def test_json_lines_may_have_long_texts_with_many_brackets():
    text = '[{"' * (1 << 10) + "a" * (9 << 20)
    Path("n.jsonl").write_text(json.dumps({"id": 0, "v": text}) + "\n" + json.dumps({"id": 1, "v": "a"}) + "\n")
    gformat.convert([(0, 1)], "g.gf", node_data="n.jsonl")
    assert gformat.open("g.gf").node_data["v"][0] == text


@pytest.mark.parametrize("options", [{}, {"layout": "both", "num_partitions": 3}, {"merge": "first"}])
def test_columns_keep_their_kinds_when_a_file_grows(options):
    nodes, edges = some_data(20), some_data(20, seed=1)
    gformat.write("g.gf", *ring(20), node_data=nodes, edge_data=edges, **options)
    short = {"body": ["1", "2"], "image": [b"a", b"b"], "tokens": [[1], [2]], "tags": [["7"], ["tag 0'1"]]}
    new_edges = pa.table({"src": [20, 3], "dst": [0, 20], **short})
    gformat.convert(
        ["g.gf", new_edges], "grown.gf", node_data=pa.table({"id": [20, 5], **short}), keep_columns=True, **options
    )
    graph = gformat.open("grown.gf")
    assert kinds_of(graph["node"]) == KINDS
    assert by_id("grown.gf") == rows_by_id(range(20), nodes) | rows_by_id([20, 5], short)
    assert values_of(graph.edge_data) == {name: edges[name] + short[name] for name in KINDS}
    gformat.convert(["grown.gf", [(21, 0)]], "filled.gf", missing_ids="fill")
    assert by_id("filled.gf")[21] == {"body": "", "image": b"", "tokens": [], "tags": []}


def test_categories_stay_categories_when_a_file_grows():
    gformat.write("g.gf", [0], [1], node_data={"v": ["a", "b"]})
    gformat.convert(["g.gf", [(1, 2)]], "grown.gf", node_data=pa.table({"id": [2], "v": [LONG]}))
    assert gformat.open("grown.gf").node_data["v"].labels == ("a", "b", LONG)


def test_no_byte_of_a_deleted_row_remains():
    def rows(*words):
        return {"body": [word * 99 for word in words], "tags": [[word, "all"] for word in words]}

    nodes, edges = rows("first", "SECRET", "third"), rows("SECRET", "SECRET!", "kept")
    gformat.write("g.gf", [0, 1, 2], [1, 2, 0], node_data=nodes, edge_data=edges, layout="both")
    gformat.convert("g.gf", "fewer.gf", drop_nodes=[1])
    gformat.extract("g.gf", "near.gf", around=[0, 2], hops=0)
    for path in ("fewer.gf", "near.gf"):
        assert b"SECRET" not in Path(path).read_bytes()
        assert by_id(path) == rows_by_id([0, 2], rows("first", "third"))
        assert gformat.open(path).to_arrow()["body"].to_pylist() == ["kept" * 99]


def test_a_flipped_bit_in_a_text_is_an_error_and_spares_other_rows():
    texts = [f"<{row}>" * 3000 for row in range(10)]
    gformat.write("g.gf", [0], [1], node_data={"body": texts})
    Path("g.gf").write_bytes(Path("g.gf").read_bytes().replace(b"<7><7>", b"<7><6>", 1))
    body = gformat.open("g.gf").node_data["body"]
    for _ in range(2):
        assert body[[9, 0, 0]].to_pylist() == [texts[9], texts[0], texts[0]]
        with pytest.raises(gformat.FormatError, match="damaged"):
            body[[0, 7]]


def test_updates():
    nodes, edges = some_data(20), some_data(20, seed=1)
    gformat.write("g.gf", *ring(20), undirected=True, layout="both", num_partitions=2)
    gformat.update("g.gf", node_data=nodes, edge_data=edges)
    Path("some.csv").write_text("id,body,tokens,tags\n7,12,5 6,8\n")
    gformat.update("g.gf", node_data="some.csv", missing_ids="keep")
    expected = rows_by_id(range(20), nodes)
    expected[7] |= {"body": "12", "tokens": [5, 6], "tags": ["8"]}
    assert by_id("g.gf") == expected
    assert {name: rows[:20] for name, rows in values_of(gformat.open("g.gf").edge_data).items()} == edges


def test_a_url_is_converted_shown_and_read():
    data = some_data(20)
    gformat.write("g.gf", *ring(20), node_data=data, num_partitions=2)
    fsspec.filesystem("memory").put_file("g.gf", "/ragged.gf")
    gformat.convert("memory://ragged.gf", "copy.gf", reorder="degree")
    assert by_id("copy.gf") == by_id("memory://ragged.gf") == rows_by_id(range(20), data)
    assert gformat.show("memory://ragged.gf", 0)["data"] == rows_by_id([0], data)[0]


def test_parts_and_side_files():
    nodes, edges = some_data(20), some_data(20, seed=1)
    gformat.write("g.gf", *ring(20), node_data=nodes, edge_data=edges, num_partitions=4)
    *parts, side = gformat.split("g.gf", "parts", groups=2, tags={"heavy": ["body", "tags"]})
    for path in (*parts, side):
        gformat.validate(path)
    assert nodes["body"][0].encode() not in parts[0].read_bytes()
    gformat.fetch("parts", "joined.gf")
    gformat.convert("parts", "converted.gf")
    for path in ("joined.gf", "converted.gf"):
        assert by_id(path) == rows_by_id(range(20), nodes)
        assert values_of(gformat.open(path).edge_data) == edges


@pytest.mark.parametrize(
    ("suffix", "names"), [("parquet", KINDS), ("csv", ["body", "tokens", "tags"]), ("npz", ["body"])]
)
def test_an_export_reads_back(suffix, names):
    nodes, edges = ({name: some_data(20, seed)[name] for name in names} for seed in (0, 1))
    gformat.write("g.gf", *ring(20), node_data=nodes, edge_data=edges, num_partitions=2)
    gformat.export("g.gf", f"e.{suffix}")
    given = {}
    if suffix != "npz":
        gformat.export("g.gf", f"n.{suffix}", nodes=True)
        given = {"node_data": f"n.{suffix}", "keep_columns": True}
    gformat.convert(f"e.{suffix}", "back.gf", **given)
    assert by_id("back.gf") == rows_by_id(range(20), nodes)
    assert values_of(gformat.open("back.gf").edge_data) == edges


def test_parquet_keeps_kinds_that_the_values_do_not_show():
    data = {"body": ["1", "2"], "image": [b"a", b"b"], "tokens": [[1], [2]], "tags": [["a"], ["b"]]}
    gformat.write("g.gf", [0], [1], node_data=data, column_type=KINDS)
    gformat.export("g.gf", "n.parquet", nodes=True)
    gformat.convert([(0, 1)], "back.gf", node_data="n.parquet")
    assert kinds_of(gformat.open("back.gf")["node"]) == KINDS
    with pytest.raises(UsageError, match="csv cannot hold the bytes column 'image'"):
        gformat.export("g.gf", "n.csv", nodes=True)


@pytest.mark.parametrize("name", KINDS)
def test_diff_finds_a_changed_row(name):
    data = some_data(9)
    gformat.write("a.gf", *ring(9), node_data=data, edge_data=data)
    data[name][0] = data[name][0][::-1]
    gformat.write("b.gf", *ring(9), node_data=data, edge_data=data)
    found = gformat.diff("a.gf", "b.gf")
    for (entry,) in (found["nodes"], found["edges"]):
        assert (entry["changed"], entry["columns"]["changed"]) == (1, [name])


def test_show_and_a_dry_run():
    data = some_data(4)
    pq.write_table(pa.table({"id": range(4), **data}), "n.parquet")
    Path("e.csv").write_text("src,dst\n0,1\n2,3\n")
    arguments = ["convert", "e.csv", "g.gf", "--node-data", "n.parquet"]
    lines = [line.split() for line in CliRunner().invoke(cli, [*arguments, "--dry-run"]).output.splitlines()]
    assert [line[3] for line in lines if line[:1] == ["data"] and line[1] in KINDS] == [
        "text",
        "bytes",
        "lists",
        "lists",
    ]
    CliRunner().invoke(cli, arguments)
    assert gformat.show("g.gf", 0)["data"] == rows_by_id([0], data)[0]
    assert "2,700 characters in all" in CliRunner().invoke(cli, ["show", "g.gf", "0"]).output
    assert "image: 300 bytes" in CliRunner().invoke(cli, ["show", "g.gf", "0"]).output
    assert (
        json.loads(CliRunner().invoke(cli, ["show", "g.gf", "0", "--json"]).output)["data"]["body"] == data["body"][0]
    )


def test_a_partition_writer():
    with gformat.PartitionWriter("g.gf", [0, 2, 3]) as writer:
        lists = pa.array([[1, 2], [3, 4], []])
        writer.add([0, 0, 1], [0], node_data={"t": ["a", "é"], "l": lists[:2]}, edge_data={"b": [b"\xff"]})
        writer.add([0, 1], [1], node_data={"t": [""], "l": lists[2:]}, edge_data={"b": [b""]})
    gformat.validate("g.gf")
    graph = gformat.open("g.gf")
    assert values_of(graph.node_data) == {"t": ["a", "é", ""], "l": [[1, 2], [3, 4], []]}
    assert graph.to_arrow()["b"].to_pylist() == [b"\xff", b""]


def test_short_bytes_with_a_zero_byte_keep_their_values(path):
    packed = [b"\1\0\0\0", b"ab"]
    gformat.convert(pa.table({"src": [0, 1], "dst": [1, 0], "packed": packed}), path)
    assert gformat.open(path).edge_data["packed"][:].to_pylist() == packed
