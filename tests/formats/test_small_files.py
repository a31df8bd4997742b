"""Small files of integers are read without Numba, and exactly as the kernel reads them."""

import importlib
import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import csv

import gformat
from gformat._formats.text.tokenizer import by_kernel, by_numpy

NUMBERS = st.integers(1, 16).flatmap(lambda digits: st.integers(0, 10**digits - 1)).map(str)
FIELDS = st.one_of(
    *[NUMBERS] * 5, st.sampled_from(["", "007", "-1", "1.5", "2147483648", "9" * 16, "1" * 17, "3 ", "\r", "4,5", "x"])
)


@settings(max_examples=200)
@example([("1", "2"), ("0", "30")], ",", "\r\n")
@given(
    st.lists(st.tuples(FIELDS, FIELDS), min_size=1, max_size=3),
    st.sampled_from(",\t ;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_numpy_reads_what_the_kernel_reads(rows, delimiter, newline):
    text = bytearray("".join(delimiter.join(row) + newline for row in rows).encode())
    np.testing.assert_equal(by_numpy(text, 2, delimiter), by_kernel(text, 2, delimiter))


def test_the_kernel_rounds_decimals_as_python_does_or_declines_them():
    rng = random.Random(0)
    texts = [f"{rng.uniform(-1, 1) * 10 ** rng.randint(0, 7):.{rng.randint(1, 8)}f}" for _ in range(5000)]
    texts += [f"{rng.uniform(-1, 1) * 10 ** rng.randint(-8, 20):.{rng.randint(0, 8)}e}" for _ in range(5000)]
    texts += ["1E5", "-0.0", "1e22", "1e-22"]
    lines = bytearray("".join(f"{n},{text},{-n}\n" for n, text in enumerate(texts)).encode())
    ids, floats, whole = by_kernel(lines, 3, ",", {1, 2})
    assert floats.tolist() == list(map(float, texts))
    assert (whole.dtype, (whole + ids).any()) == (np.int64, False)
    for text in (
        "1.",
        ".5",
        "-",
        "1e",
        "1e+",
        "1e23",
        "1e-23",
        "01.5",
        "1.2.3",
        "--1",
        "9007199254740993",
        "0.1234567890123456",
        "1" * 40,
    ):
        assert by_kernel(bytearray(f"1,{text}\n".encode()), 2, ",", {1}) is None


def test_numpy_reads_a_long_text_whose_last_id_is_wide():
    pairs = np.random.default_rng(0).integers(10**6, size=(50_000, 2))
    pairs[-1, 0] = 2**40
    text = bytearray("".join(f"{src} {dst}\n" for src, dst in pairs.tolist()).encode())
    np.testing.assert_equal(by_numpy(text, 2, " "), list(pairs.T))


def test_decimals_keep_their_spelling_where_they_are_no_numbers(read, save):
    graph = read("1.50 1.5", node_data=save(":ID,size:string / 1.50,2.10 / 1.5,2.1", "nodes.csv"))
    assert graph.num_nodes == 2 and graph.node_data["size"].labels == ("2.1", "2.10")


def test_a_million_edges_need_no_numba(path, tmp_path):
    src, dst = np.random.default_rng(0).integers(10**5, size=(2, 1_100_000))
    csv.write_csv(pa.table({"src": src, "dst": dst}), tmp_path / "edges.csv")
    code = "import sys, gformat; gformat.convert(*sys.argv[1:]); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "edges.csv", path], text=True) == "False\n"
    order = np.lexsort([src, dst])
    np.testing.assert_equal(gformat.open(path).csc[0].edge_ids, order)
    importlib.import_module("gformat._tasks.sort_kernels")  # then kernels parse and sort
    gformat.convert(tmp_path / "edges.csv", tmp_path / "kernel.gf")
    assert path.read_bytes() == (tmp_path / "kernel.gf").read_bytes()
    gformat.convert(tmp_path / "edges.csv", path, edge_ids=False, force=True)
    np.testing.assert_equal(gformat.open(path).csc[0].indices, src[order])


def test_a_small_edge_list_needs_neither_numba_nor_pyarrow(save, path, tmp_path):
    edges = save("# a comment / src,dst,weight / 0,1,5 / 1,20,6")
    code = "import sys, gformat; gformat.convert(*sys.argv[1:]); print(sys.modules.keys() & {'numba', 'pyarrow'})"
    assert subprocess.check_output([sys.executable, "-c", code, edges, path], text=True) == "set()\n"
    gformat.convert(edges, tmp_path / "kernel.gf")
    assert path.read_bytes() == (tmp_path / "kernel.gf").read_bytes()
