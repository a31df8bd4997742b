"""Every table is read alike, whatever its format, its use, and the reader that a block of its text gets."""

import datetime
import json
import random
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gformat
from gformat._formats.text.arrow_csv import regular_columns
from gformat._formats.text.records import Syntax, records
from tests.graphs import edge_list, labels_of

CELLS = ["1", "20", "a", "b c", "é", '"q"', '"x,y;z"', '"l\nm"', '"i""j"', '"\'=f"', '"\'g"', '"#h"', "a/b", "it's"]
ODD_CELLS = [
    "",
    " ",
    " p",
    "p\t",
    '""',
    '"',
    '5"',
    '"k"l',
    ' "s"',
    '" t"',
    "#c",
    "%",
    "//",
    "7 # r",
    "\r",
    "\ufeff",
    "h",
]


@pytest.mark.parametrize("delimiter", [",", "\t", " ", "::"])
def test_arrow_reads_a_block_as_the_plain_reader_does_or_declines_it(delimiter):
    rng = random.Random(0)
    accepted = 0
    for _ in range(4000):
        width = rng.randint(1, 3)
        header = delimiter.join("h" * width).encode()
        syntax = Syntax(
            width, delimiter, rng.choice(["#%/", ""]), False, header, delimiter != "::" and rng.random() < 0.8
        )
        fields = width + (rng.random() < 0.2)
        rows = [[rng.choice(CELLS if rng.random() < 0.8 else ODD_CELLS) for _ in range(fields)] for _ in range(2)]
        data = "".join(delimiter.join(row) + rng.choice(["\n", "\n", "\r\n", "\n\n"]) for row in rows).encode()
        if found := regular_columns(data, syntax):
            columns, used = found
            cells = zip(*(column.cast(pa.binary()).to_pylist() for column in columns))
            expected = [[cell.encode("latin-1") for cell in record.cells] for record in records(data[:used], syntax)]
            assert list(map(list, cells)) == expected, (data, syntax)
            accepted += 1
    assert accepted > 500


def test_comments_among_many_rows_with_quoted_line_breaks(read):
    pairs = [(f"a\n{number}", f"b{number % 7}") for number in range(30_000)]
    lines = [
        f'"{src}",{dst}\n' + ("# so far\n" if number % 9000 == 0 else "") for number, (src, dst) in enumerate(pairs)
    ]
    assert edge_list(read(("src,dst\n" + "".join(lines)).encode())) == pairs


def save_table(kind, columns, path):
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
    if kind == "parquet":
        pq.write_table(pa.table(columns), path)
    elif kind == "csv":
        lines = [columns, *(["" if value is None else str(value) for value in row.values()] for row in rows)]
        path.write_text("".join(",".join(line) + "\n" for line in lines))
    else:
        path.write_text(json.dumps(rows) if kind == "json" else "".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl", "json"])
@pytest.mark.parametrize("sign", [1, -1])
def test_every_format_has_the_same_limit_for_integers_beside_a_null(read, tmp_path, kind, sign):
    exact = save_table(kind, {"id": [0, 1], "k": [sign * 2**53, None]}, tmp_path / "exact")
    np.testing.assert_array_equal(read("0 1", node_data=exact).node_data["k"][:], [sign * 2.0**53, np.nan])
    beyond = save_table(kind, {"id": [0, 1], "k": [sign * (2**53 + 1), None]}, tmp_path / "beyond")
    with pytest.raises(gformat.InputError, match=r"above 2\^53.*--exclude-columns k"):
        read("0 1", node_data=beyond)


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl", "json"])
def test_every_format_spells_booleans_beside_a_null_alike(read, tmp_path, kind):
    table = save_table(kind, {"id": [0, 1, 2], "ok": [True, None, False]}, tmp_path / "nodes")
    assert labels_of(read("0 2", node_data=table).node_data["ok"]) == ["true", None, "false"]


def test_whole_decimals_are_exact(path):
    times = pa.array([Decimal(2**53 + 1)], pa.decimal128(38, 0))
    gformat.convert(pa.table({"src": [0], "dst": [1], "time": times}), path)
    assert gformat.open(path).edges().edge_data["time"].tolist() == [2**53 + 1]


@pytest.mark.parametrize("cell", ["0x10", "1_000", "1e999", "1.2.3", "--1", "1 2"])
def test_what_only_resembles_a_number_is_refused(read, cell):
    with pytest.raises(gformat.InputError, match="line 302: the weight must be"):
        read("src,dst,weight / " + "0,1,2 / " * 300 + f"0,1,{cell}")


@pytest.mark.parametrize(
    ("time_format", "cell"),
    [("%d.%m.%Y", "29.02.2023"), ("%d.%m.%Y", "01.02.24"), ("%d.%m.%Y %H:%M%z", "31.04.2024 23:00-05:00")],
)
def test_a_day_that_does_not_exist_is_refused(read, time_format, cell):
    with pytest.raises(gformat.InputError, match="line 2: the time must be a date like"):
        read(f"src,dst,time / 0,1,{cell}", time_format=time_format)


@pytest.mark.parametrize(
    ("time_format", "cell"),
    [
        ("%d.%m.%Y", "29.02.2024 23:00:01,25 -05:00"),
        ("%b %d, %Y", "Mar. 1, 2024, 4:00:01.25 AM"),
        ("%Y%m%d%H%M%S.%f", "20240301040001.25"),
        ("%Y%m%d%H%M%S%f", "20240301040001250"),
        ("%Y-%m-%d %H:%M:%S:%f", "2024-03-01 04:00:01:250"),
    ],
)
def test_fractions_of_seconds(read, time_format, cell):
    times = read(f"src;dst;time / 0;1;{cell}", time_format=time_format).to_arrow()["time"]
    assert times.cast(pa.timestamp("us")).to_pylist() == [datetime.datetime(2024, 3, 1, 4, 0, 1, 250_000)]


def test_a_small_table_of_a_night_is_read_as_the_stored_types(save, path):
    old = save("id,zip,age,ok,day / 0,02134,1.5,True,2024-01-05 / 1,94110,2.5,,2024-01-06", "old.csv")
    gformat.convert([(0, 1)], path, node_data=old)
    new = save("id,zip,age,ok,day / 2,10001,,TRUE,", "new.csv")
    gformat.convert([path, save("1 2")], path, node_data=new, force=True)
    data = gformat.open(path).node_data
    assert labels_of(data["zip"]) == ["02134", "94110", "10001"]
    assert labels_of(data["ok"]) == ["true", None, "true"]
    np.testing.assert_array_equal(data["age"][:], [1.5, 2.5, np.nan])
    assert np.isnat(data["day"][:].astype("M8[us]")).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("ids", "listed", "gone"),
    [
        (["ann", "cy", "z"], b"cy \n", "cy"),
        (["ann", "cy", "z"], "cy\n".encode("utf-16"), "cy"),
        (["#a", "New York", "z"], b"#a\n", "#a"),
        (["#a", "New York", "z"], b"New York\n", "New York"),
        ([1, 2, 3], b"2.0\n", 2),
        (["1", "1.0", "z"], b"1.0\n", "1.0"),
    ],
)
def test_a_list_of_nodes_to_drop_is_read_like_any_table(save, path, ids, listed, gone):
    gformat.write(path, [0, 1], [2, 2], original_ids=ids)
    gformat.convert(path, path, drop_nodes=save(listed), force=True)
    assert gformat.open(path).retired.tolist() == [ids.index(gone)]


def test_an_update_is_read_as_the_kind_of_id_that_the_file_has(save, path):
    gformat.write(path, [0], [1], original_ids=["1", "1.0"])
    gformat.update(path, node_data=save("id,x / 1.0,5"), missing_ids="fill")
    assert gformat.open(path).node_data["x"][:].tolist() == [-1, 5]


@pytest.mark.parametrize(
    ("listed", "options"),
    [
        ("seller,buyer / b,#a", {"src": "buyer", "dst": "seller", "comment": "none"}),
        ("#a,b", {"comment": "none"}),
        ("b,#a", {"src": 1, "dst": 0, "header": False, "comment": "none"}),
    ],
)
def test_a_list_of_edges_to_drop_is_read_with_the_options(save, path, listed, options):
    gformat.convert([("#a", "b"), ("b", "#a")], path)
    gformat.convert(path, path, drop_edges=save(listed), force=True, **options)
    assert edge_list(path) == [("b", "#a")]


def test_small_inputs_are_read_without_numba(save, tmp_path):
    texts = [
        'src,dst,weight,time,note / a,"b c",0.5,2024-01-05,x / # a comment / b c,a,1,2024-01-06,',
        "%%MatrixMarket matrix coordinate real general / 2 2 1 / 1  2 -0.5",
        "p sp 2 1 / a 1 2 7",
        "% sym / 1 2",
        '{"src": "a", "dst": "b"} / {"src": "b", "dst": "a"}',
    ]
    files = [save(text, f"{number}.txt") for number, text in enumerate(texts)]
    files += [save("3 2 / 2 / 1 3 / 2", "path.metis"), save("a b c / b c", "lists.adjlist")]
    nodes = save("id,x_0,x_1,ok / 0,0.5,1,true / 1,,2,", "nodes.csv")
    code = f"""
import sys, gformat
for file in sys.argv[1:]:
    gformat.convert(file, None, dry_run=True, keep_columns=True, node_data={str(nodes)!r})
print("numba" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, *files], text=True)
    assert printed.count("edges of the relation") == len(files) and printed.endswith("False\n")
