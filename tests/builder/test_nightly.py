"""A job that grows one file every night: run twice, with options forgotten, beside another, and on Windows."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._cli.main import cli
from tests.graphs import graph_bytes
from tests.servers import serve


def grow(path, *new, **options):
    gformat.convert([path, *new], path, force=True, **options)
    with gformat.open(path) as graph:
        return graph.to_arrow().to_pydict()


def record(path):
    return gformat.inspect(path)["build"]


def test_a_list_that_the_file_holds_is_refused_whatever_its_name_format_or_order(save, path, tmp_path):
    gformat.convert(save("src,dst,n / ann,bo,1 / bo,7,2", "first.csv"), path, keep_columns=True)
    grow(path, save("src,dst,n / ann,cy,3 / cy,bo,4", "night.csv"))
    pq.write_table(pa.table({"n": [4, 3], "src": ["cy", "ann"], "dst": ["bo", "cy"]}), tmp_path / "export.parquet")
    before = path.read_bytes()
    for name in ("night.csv", "first.csv", "export.parquet"):
        with pytest.raises(gformat.InputError, match=f"{name} already.*--again"):
            grow(path, tmp_path / name)
    assert path.read_bytes() == before
    assert len(grow(path, tmp_path / "night.csv", again=True)["n"]) == 6
    assert len(grow(path, save("src,dst,n / ann,cy,3 / cy,bo,5"))["n"]) == 8


@pytest.mark.parametrize(
    ("first", "second"), [("a" * 300, "b" * 300), ([1, 2], [1, 3]), (["x"], ["y"]), (0.5, 0.25), (True, False)]
)
def test_the_same_pair_with_other_data_is_another_list(path, first, second):
    gformat.convert(pa.table({"src": [0], "dst": [1], "it": [first]}), path, keep_columns=True)
    assert grow(path, pa.table({"src": [0], "dst": [1], "it": [second]}))["it"] == [first, second]
    with pytest.raises(gformat.InputError, match="--again"):
        grow(path, pa.table({"src": [0], "dst": [1], "it": [second]}))


def test_empty_lists_and_node_tables_may_come_again(save, path):
    nodes = save("id,age / ann,31 / bo,45", "nodes.csv")
    gformat.convert(save("src,dst / ann,bo"), path, node_data=nodes)
    for _ in range(2):
        assert grow(path, save("src,dst"), node_data=nodes) == {"src": ["ann"], "dst": ["bo"]}


def test_a_shard_that_stays_in_its_folder_is_named(save, path, tmp_path):
    save("0 1 / 1 2", "days/1.txt")
    save("2 3", "days/2.txt")
    gformat.convert(tmp_path / "days", path)
    save("3 4", "days/3.txt")
    with pytest.raises(gformat.InputError, match=r"1\.txt already"):
        grow(path, tmp_path / "days")
    with pytest.raises(gformat.InputError, match="already"):
        grow(path, [(0, 1), (1, 2), (2, 3)])


def test_the_same_numbers_with_other_ids_are_other_edges(path):
    networkx = pytest.importorskip("networkx")
    gformat.convert(networkx.DiGraph([("a", "b")]), path)
    assert grow(path, networkx.DiGraph([("c", "d")]))["src"] == ["a", "c"]


@pytest.mark.parametrize("options", [{}, {"undirected": True, "layout": "both"}, {"merge": "sum"}], ids=str)
def test_a_list_is_still_known_after_a_deletion(path, options):
    first = [("ann", "bo"), ("cy", "ann"), ("bo", "di")]
    second = [("di", "ann"), ("cy", "bo")]
    gformat.convert(first, path, **options)
    grow(path, second, drop_nodes=["cy"])
    grow(path, [("ann", "di")], drop_edges=[("ann", "bo")])
    for edges in (first, second, [("ann", "di")]):
        with pytest.raises(gformat.InputError, match="--again"):
            grow(path, edges)
    assert "eve" in grow(path, [("eve", "ann"), ("cy", "bo")])["src"]


def test_the_record_is_the_same_for_any_batches_threads_or_engine(save, path):
    """Some batches hold only integers or only booleans, and others text or nulls beside those."""
    rows = [f"{n - 5},{n * 10**13 + 7},{n % 7},true" for n in range(1000)]
    rows += [f"user{n},{n},1,false" for n in range(500)]
    edges = save("\n".join(["src,dst,n,flag", *rows, "ann,007,0.5,"]))
    gformat.convert(edges, path, keep_columns=True)
    (digest,) = record(path)["inputs"]
    table = pa.table({"src": ["-5"], "dst": ["7"], "n": [0.0], "flag": [True]})
    rest = save("\n".join(["src,dst,n,flag", *rows[1:], "ann,007,0.5,"]), "rest.csv")
    pq.write_table(table, path.with_name("one.parquet"))
    with ThreadPoolExecutor(2) as pool:
        for inputs, options in [(edges, {"engine": pool}), ([path.with_name("one.parquet"), rest], {"threads": 1})]:
            gformat.convert(inputs, path, keep_columns=True, force=True, **options)
            assert digest in record(path)["inputs"]


def test_the_record_stays_through_every_copy_and_holds_no_path(save, path, tmp_path):
    edges = save("seller,buyer / ann,bo / bo,cy", "SECRET.csv")
    gformat.convert(edges, path, src="buyer", dst="seller", merge="sum", indptr="sparse", num_partitions=2)
    built = record(path)
    assert built["options"] == {"dst": '"seller"', "indptr": '"sparse"', "merge": '"sum"', "src": '"buyer"'}
    assert b"SECRET" not in path.read_bytes()
    gformat.update(path, node_data={"x": [1, 2, 3]})
    gformat.update(path, node_data={"x": None})
    gformat.fetch(gformat.split(path, tmp_path / "parts"), path, force=True)
    gformat.convert(gformat.split(path, tmp_path / "parts", force=True), path, force=True, num_partitions=1)
    assert record(path) == built


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("seller,buyer,rating", {"src": "buyer", "dst": "seller", "keep_columns": True}),
        ("src,dst,n", {"merge": "sum", "weight": "none", "drop_self_loops": True}),
        ("src,dst,n", {"time": "n", "row_order": "time"}),
        ("a,b,n", {"header": True, "src": 1, "dst": 0, "columns": ["n"], "ids": "map", "indptr": "sparse"}),
    ],
)
def test_forgotten_options_apply(save, path, tmp_path, header, options):
    nights = [
        save(f"{header} / {rows}", f"{n}.csv") for n, rows in enumerate(["1,2,3 / 1,2,4", "1,2,5 / 4,4,6", "5,1,7"])
    ]
    gformat.convert(nights[0], path, **options)
    for night in nights[1:]:
        grow(path, night, missing_ids="fill")
    gformat.convert(nights, tmp_path / "whole.gf", **options)
    assert gformat.open(path).to_arrow() == gformat.open(tmp_path / "whole.gf").to_arrow()
    assert record(path)["options"] == record(tmp_path / "whole.gf")["options"]
    assert graph_bytes(path) == graph_bytes(tmp_path / "whole.gf")


def test_inverse_relations_grow_unasked(save, path):
    gformat.convert(save("src,relation,dst / a,likes,b"), path, inverse=True)
    gformat.convert([path, save("src,relation,dst / b,likes,c / a,knows,c")], path, force=True)
    assert gformat.open(path).num_edges == 6
    gformat.convert(path, path, force=True, drop_edges={"likes": [("a", "b")]})
    assert gformat.open(path).num_edges == 4


def test_each_stored_option_can_be_overridden(save, path):
    gformat.convert(save("seller,buyer / a,b"), path, src="buyer", dst="seller", drop_self_loops=True, merge="first")
    other = save("src,dst / b,a / a,a")
    with pytest.raises(gformat.UsageError, match=r"src='buyer'.*--forget"):
        grow(path, other)
    with pytest.raises(gformat.UsageError, match="--forget names 'source'"):
        grow(path, other, forget=["source"])
    assert grow(path, save("x,y / c,a / c,c", "xy.csv"), src="x", dst="y", drop_self_loops=False)["src"] == [
        "b",
        "c",
        "c",
    ]
    assert set(record(path)["options"]) == {"src", "dst", "merge"}
    cli(["convert", str(path), str(other), str(path), "-f", "--forget", "src,dst,merge"], standalone_mode=False)
    assert gformat.open(path).num_edges == 5
    assert record(path)["options"] == {}


def test_lists_to_drop_and_python_pairs_under_stored_options(save, path):
    gformat.convert(save("title / seller,buyer / a,b / b,a / c,a / a,c"), path, src="buyer", dst="seller", skip_rows=1)
    built = record(path)["options"]
    assert grow(path, drop_edges=save("seller,buyer / a,b")) == {"src": ["a", "a", "c"], "dst": ["b", "c", "a"]}
    assert grow(path, drop_edges=save("a,c")) == {"src": ["a", "c"], "dst": ["b", "a"]}
    assert grow(path, [("b", "c")], drop_edges=[("c", "a")]) == {"src": ["a", "b"], "dst": ["b", "c"]}
    assert record(path)["options"] == built


@pytest.mark.parametrize(
    ("name", "options"), [("rating", {"exclude_columns": ["rating"]}), ("Rating", {"keep_columns": True})]
)
def test_fill_never_covers_a_value_that_the_input_has(save, path, name, options):
    gformat.write(path, [0], [1], edge_data={"rating": [4]})
    with pytest.raises(gformat.InputError, match="the stored 'rating' would be filled"):
        grow(path, save(f"src,dst,{name} / 1,2,5"), missing_ids="fill", **options)
    assert grow(path, save("src,dst / 1,2"), missing_ids="fill")["rating"] == [4, -1]


def test_a_word_does_not_turn_integer_ids_into_text_unasked(save, path):
    gformat.convert([(0, 1)], path)
    with pytest.raises(gformat.InputError, match="--ids text"):
        grow(path, save("src,dst / 1,ann / bo,0"))
    assert grow(path, save("src,dst / 1,ann / bo,0"), ids="text")["src"] == ["0", "1", "bo"]


def test_undated_rows_get_no_date(save, path):
    gformat.convert(
        save("src,dst,time / 0,1,2024-05-01"), path, node_data=save("id,born / 0,2001-02-03 / 1,2002-03-04", "n.csv")
    )
    assert grow(path, [(1, 2)], missing_ids="fill")["time"][1] is None
    assert gformat.open(path)["node"].to_arrow()["born"][2].as_py() is None


@pytest.mark.parametrize("named", ["graph", "glob", "ids_from", "link", "not at all"])
def test_a_second_writer_is_refused_however_it_names_the_file(path, tmp_path, named):
    gformat.convert([("a", "b")], path)
    (tmp_path / "link").symlink_to(path)
    old = {"graph": gformat.open(path), "glob": str(tmp_path / "g*.gf"), "link": tmp_path / "link"}.get(named)
    inputs = [old, [("x", "y")]] if old else [("x", "y")]
    refusals = []

    def second_job(*_):
        with pytest.raises(gformat.FileError, match="another process is changing") as refusal:
            gformat.convert(inputs, path, force=True, ids_from=path if named == "ids_from" else None)
        refusals.append(refusal)

    gformat.convert([old or path, [("b", "c")]], path, force=True, progress=second_job)
    assert refusals


@pytest.mark.parametrize(
    "change", [lambda path: grow(path, [(1, 2)]), lambda path: gformat.update(path, metadata={"a": "b"})]
)
def test_a_graph_that_was_opened_before_a_change_does_not_undo_it(path, change):
    gformat.convert([(0, 1)], path)
    outdated = gformat.open(path)
    change(path)
    with pytest.raises(gformat.FileError, match="changed after this graph was opened"):
        gformat.convert([outdated, [(5, 6)]], path, force=True)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="the stand-in reads /proc")
def test_changing_in_place_where_no_open_file_can_be_replaced(path, monkeypatch):
    """A stand-in for Windows."""
    replace = os.replace

    def unless_open(source, target):
        descriptors = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
        with open("/proc/self/maps") as maps:
            if os.fspath(target) in descriptors or f"{target}\n" in maps.read():
                raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", unless_open)
    gformat.write(path, [0], [1], original_ids=["a", "b"], node_data={"town": ["x", "y"]}, blobs={"b": b"1"})
    grow(path, [("b", "a")])
    gformat.convert(path, path, force=True, num_partitions=2)
    gformat.convert([("a", "b")], path, force=True, ids_from=path, metadata={"k": "v"})
    gformat.update(path, metadata={"k": None})
    with gformat.open(path), pytest.raises(gformat.FileError, match="close every graph that has it open"):
        grow(path, [("b", "b")])
    assert grow(path, [("a", "a")])["dst"] == ["b", "a"]


def test_no_scratch_file_or_log_holds_a_secret(save, path, tmp_path, caplog):
    caplog.set_level("DEBUG", "gformat")
    (tmp_path / "scratch").mkdir()
    gformat.convert(save("0 1", "served/first.txt"), tmp_path / "served/old.gf")
    save("1 2", "served/night.txt")
    written = []

    def look(*_):
        for file in (tmp_path / "scratch").rglob("*"):
            written.append(os.fsencode(file) + (file.read_bytes() if file.is_file() else b""))

    with serve(tmp_path / "served") as server:
        urls = [server.url(f"{name}?signature=SECRET") for name in ("old.gf", "night.txt")]
        options = {"headers": {"Authorization": "Bearer SECRET"}}
        gformat.convert(urls, path, storage_options=options, resume=True, temp_dir=tmp_path / "scratch", progress=look)
    assert any(b"fingerprint" in content for content in written)
    assert b"SECRET" not in b"".join([*written, caplog.text.encode(), path.read_bytes()])


@pytest.mark.parametrize("missing_ids", ["error", "fill"])
@pytest.mark.parametrize("value", [[1.5] * 64, "category", "text" * 100], ids=["quantized", "category", "text"])
def test_an_absurd_node_count_is_refused_before_any_pass_over_the_nodes(path, value, missing_ids):
    """No pass over that many would end."""
    gformat.write(path, [0], [1], node_data={"x": [value, value]}, feature_dtype="qint8")
    with pytest.raises(gformat.GFormatError, match=r"no row for|needs .* free"):
        grow(
            path, [(1, 2)], node_data=pa.table({"id": [2], "x": [value]}), num_nodes=6 * 10**14, missing_ids=missing_ids
        )


def test_a_later_table_is_joined_by_id_although_an_earlier_one_had_no_ids(save, path):
    first = save("rank,income / 2,100 / 0,200 / 1,300", "first.csv")
    gformat.convert(save("src,dst / 0,1 / 1,2"), path, node_data=first, id_column="none")
    grow(path, save("src,dst / 2,0", "new.csv"), node_data=save("id,age / 2,22 / 0,20 / 1,21", "ages.csv"))
    assert gformat.open(path).node_data["age"][:].tolist() == [20, 21, 22]
