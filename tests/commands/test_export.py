import csv
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io

import gformat
from conformance.run import SUITE
from tests.graphs import CITES, edge_list, write_papers, write_people

NAMES = ["=1+1", "-x", "'quoted", "a,b", 'say "hi"', "tab\there", " padded ", "#hash", "NA", "007", "é\nü", "@", "src"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npz"])
@pytest.mark.parametrize("ids", [NAMES, [-5, 3, 10**15, 7], [0, 1, 2, 3]], ids=["text", "sparse", "kept"])
def test_converting_an_export_gives_the_same_graph(tmp_path, path, suffix, ids):
    rng = np.random.default_rng(0)
    src, dst = rng.choice(ids, (2, 80))
    weights = rng.random(80, np.float32)
    gformat.convert(
        pa.table({"src": src, "dst": dst, "weight": weights, "time": np.arange(80)}), path, num_partitions=3
    )
    gformat.export(path, tmp_path / f"out.{suffix}")
    gformat.convert(tmp_path / f"out.{suffix}", tmp_path / "back.gf", num_partitions=3)
    assert edge_list(tmp_path / "back.gf") == list(zip(src.tolist(), dst.tolist(), weights.tolist()))
    assert (tmp_path / "back.gf").read_bytes() == path.read_bytes()


def test_no_cell_is_a_formula_unless_asked(tmp_path, path):
    gformat.write(path, [0], [1], original_ids=["=cmd()", "@b"])
    for escape, expected in (True, ["'=cmd()", "'@b"]), (False, ["=cmd()", "@b"]):
        gformat.export(path, tmp_path / "out.csv", escape=escape, force=True)
        assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1] == expected


def test_text_is_the_same_with_and_without_numba(tmp_path, path):
    import numba  # noqa: F401 (once it is loaded, a kernel writes the lines)

    rng = np.random.default_rng(0)
    powers = [sign * (10**power + step) for power in range(19) for step in (-1, 0) for sign in (1, -1)]
    numbers = np.concatenate(
        [powers, [-(2**63), 2**63 - 1], rng.integers(-(2**63), 2**63, 3000) >> np.arange(3000) % 64]
    )
    src, dst = rng.integers(len(NAMES), size=(2, len(numbers)))
    data = {"n": numbers, "u": numbers.view(np.uint64), "small": numbers.astype(np.int8), "half": src / 2}
    gformat.write(path, src, dst, original_ids=NAMES, edge_data=data)
    gformat.export(path, tmp_path / "kernel.csv")
    program = "import gformat, sys; gformat.export(*sys.argv[1:]); assert not any('line_k' in n for n in sys.modules)"
    subprocess.run([sys.executable, "-c", program, path, tmp_path / "arrow.csv"], check=True)
    assert (tmp_path / "kernel.csv").read_bytes() == (tmp_path / "arrow.csv").read_bytes()
    with open(tmp_path / "kernel.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for name, values in data.items():
        assert [row[name] for row in rows] == list(map(str, values.tolist()))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((f"{mark}a", f'"\'{mark}a"') for mark in "=+-@\t\r"),
        ("'=a", "\"''=a\""),
        *((f"a{mark}b", f'"a{mark}b"') for mark in " \t\n\f\r,;|"),
        ('a"b', '"a""b"'),
        *((text, f'"{text}"') for text in ("#a", "%a", "/a", "\ufeffa", "1.0", "-1.0", "9.5e+10", "src")),
        *((text, text) for text in ("a=b", "-5", "1.5", "a.b", "'a", "\uff21")),
    ],
)
def test_one_odd_text_among_plain_ones(tmp_path, path, text, cell):
    gformat.write(path, [0, 1], [1, 0], original_ids=["plain", text])
    gformat.export(path, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode() == f"src,dst\nplain,{cell}\n{cell},plain\n"


@pytest.mark.parametrize("loops", [0, 500, 950], ids=["all ids", "half of them", "few"])
def test_edges_come_in_input_order_whatever_ids_are_unused(tmp_path, path, loops):
    rng = np.random.default_rng(0)
    src = rng.integers(50, size=1000)
    dst = np.where(rng.permutation(1000) < loops, src, src + rng.integers(1, 50, 1000))
    data = {"v": rng.random((1000, 2)), "note": [f"row {row}" for row in range(1000)]}
    gformat.write(path, src, dst, edge_data=data, drop_self_loops=True, num_partitions=3)
    gformat.export(path, tmp_path / "out.parquet")
    expected = {
        name: np.array(values)[src != dst].tolist() for name, values in {"src": src, "dst": dst, **data}.items()
    }
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == expected


def test_matrix_market_is_read_by_scipy(graph, path, tmp_path):
    with pytest.raises(gformat.UsageError, match=r"mtx cannot hold.*--columns"):
        gformat.export(path, tmp_path / "out.mtx")
    gformat.export(path, tmp_path / "out.mtx", columns=[])
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "out.mtx").toarray(), graph.to_scipy().toarray())
    gformat.convert(tmp_path / "out.mtx", tmp_path / "back.gf")
    assert edge_list(tmp_path / "back.gf") == edge_list(graph)


def test_npz_keeps_data_and_isolated_nodes(graph, model, path, tmp_path):
    gformat.export(path, tmp_path / "out.npz")
    gformat.convert(tmp_path / "out.npz", tmp_path / "back.gf")
    model.check(gformat.open(tmp_path / "back.gf"))


def test_one_relation_of_several(path, tmp_path):
    ends = write_papers(path)
    gformat.export(path, tmp_path / "out.parquet", relation=CITES)
    table = pq.read_table(tmp_path / "out.parquet")
    np.testing.assert_array_equal([table[0], table[1], table["year"]], [*ends[CITES], np.arange(200)])


def test_triples_come_back(read, path, tmp_path):
    before = read("ann\tlikes\tbo / bo\tknows\tcy / cy\tlikes\tann", relation=1)
    gformat.export(path, tmp_path / "out.tsv")
    gformat.convert(tmp_path / "out.tsv", tmp_path / "back.gf")
    after = gformat.open(tmp_path / "back.gf")
    assert set(after.relations) == set(before.relations)
    for key in before.relations:
        np.testing.assert_array_equal(after[key].to_coo()[:2], before[key].to_coo()[:2])


def test_a_file_is_an_input_and_loses_nothing(model, path, tmp_path):
    options = {"original_ids": [f"n{n}" for n in range(60)][::-1], "blobs": {"b": b"12"}, "metadata": {"k": "v"}}
    model.write(path, **options)
    gformat.convert(path, tmp_path / "other.gf", num_partitions=7, layout="csr", compress=True)
    other = gformat.open(tmp_path / "other.gf")
    model.check(other)
    assert (other.num_partitions, other.layouts) == (7, ("csr",))
    gformat.convert(tmp_path / "other.gf", tmp_path / "back.gf", bounds=model.bounds, layout="csc")
    assert (tmp_path / "back.gf").read_bytes() == path.read_bytes()


def test_the_options_for_weights_apply_to_a_file(path, tmp_path):
    gformat.write(path, [0], [1], weights=[2.0])
    for options, expected in ({"weight": "none"}, None), ({"weight_dtype": "int8"}, np.int8):
        gformat.convert(path, tmp_path / "copy.gf", force=True, **options)
        assert getattr(gformat.open(tmp_path / "copy.gf").edges().weights, "dtype", None) == expected
    with pytest.raises(gformat.UsageError, match="bipartite"):
        gformat.convert(path, tmp_path / "other.gf", bipartite=True)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_bool_weights_and_data_named_like_an_end_come_back(path, tmp_path, name):
    gformat.write(path, [0], [1], weights=[True], edge_data={"source": [7]})
    gformat.export(path, tmp_path / name)
    gformat.convert(tmp_path / name, path, force=True)
    assert edge_list(path) == [(0, 1, 1)]


def test_a_square_matrix_of_two_node_types_comes_back_so(path, tmp_path, caplog):
    gformat.write_hetero(path, {("a", "r", "b"): ([0], [0])}, node_data={"a": {"age": [1]}})
    gformat.export(path, tmp_path / "out.mtx")
    assert "left out the node data ['age']" in caplog.text
    gformat.convert(tmp_path / "out.mtx", path, force=True)
    assert len(gformat.open(path).node_types) == 2


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_nodes_and_edges_convert_back_to_the_same_graph(path, tmp_path, suffix):
    write_people(path, num_partitions=3)
    edges = tmp_path / f"edges.{suffix}"
    nodes = tmp_path / f"nodes.{suffix}"
    gformat.export(path, edges)
    gformat.export(path, nodes, nodes=True)
    gformat.convert(edges, tmp_path / "back.gf", node_data=nodes, unknown_ids="add", keep_columns=True)
    back = gformat.open(tmp_path / "back.gf")
    assert back["node"].to_arrow().to_pylist() == gformat.open(path)["node"].to_arrow().to_pylist()
    assert back.to_arrow().to_pylist() == gformat.open(path).to_arrow().to_pylist()


@pytest.mark.parametrize(
    "name", ["I3-count", "I3-exact", "I3-mirrored", "I3-negative", "I4-one-partition", "I4-two-partitions", "I4-vast"]
)
def test_edge_ids_that_repeat_or_are_out_of_range_are_damage(tmp_path, name):
    with pytest.raises(gformat.FormatError, match=name[:2]):
        gformat.export(SUITE / f"invalid/{name}.gf", tmp_path / "edges.parquet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["numbers", "text"])
@pytest.mark.parametrize("suffix", ["parquet", "npz"])
def test_retired_nodes_do_not_come_back(path, tmp_path, kind, suffix):
    source = SUITE / f"valid/retired-{kind}.gf"
    gformat.export(source, tmp_path / f"edges.{suffix}")
    options = {}
    if suffix == "parquet":
        gformat.export(source, tmp_path / "nodes.parquet", nodes=True)
        options = {"node_data": tmp_path / "nodes.parquet", "unknown_ids": "add"}
    gformat.convert(tmp_path / f"edges.{suffix}", path, **options)
    assert gformat.open(path).num_nodes == 4
    assert gformat.diff(source, path)["same"]


def test_numbered_columns_come_back_from_parquet_as_they_were(path, tmp_path):
    gformat.write(path, [0], [1], node_data={"f0": [1, 2], "f1": [0.5, 3]})
    gformat.export(path, tmp_path / "nodes.parquet", nodes=True)
    gformat.convert([(0, 1)], tmp_path / "back.gf", node_data=tmp_path / "nodes.parquet")
    assert gformat.diff(path, tmp_path / "back.gf")["same"]


def test_the_nodes_of_one_type_with_some_columns(path, tmp_path):
    write_papers(path)
    output = tmp_path / "out.parquet"
    with pytest.raises(gformat.UsageError, match="--node-type"):
        gformat.export(path, output, nodes=True)
    with pytest.raises(gformat.UsageError, match="not as npz"):
        gformat.export(path, tmp_path / "out.npz", nodes=True, node_type="paper")
    gformat.export(path, output, nodes=True, node_type="paper", columns=["x"])
    assert pq.read_table(output).to_pydict() == {"id": list(range(40)), "x": np.arange(80).reshape(40, 2).tolist()}
    gformat.export(path, output, relation=CITES, columns=[], force=True)
    assert pq.read_schema(output).names == ["src", "dst"]


def test_no_value_is_lost_to_a_name_that_is_taken(path, tmp_path, caplog):
    gformat.write(path, [0], [1], edge_data={"v": [[1, 2]], "v_1": [9], "src": [5], "data_src": [6]})
    gformat.export(path, tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    expected = {"src": 0, "dst": 1, "v_0": 1, "v_1": 2, "data_v_1": 9, "data_data_src": 5, "data_src": 6}
    assert {name: int(cell) for name, cell in row.items()} == expected
    assert "'v_1' is written as 'data_v_1'" in caplog.text
    gformat.export(path, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").select(["data_data_src", "data_src"]).to_pydict() == {
        "data_data_src": [5],
        "data_src": [6],
    }


@pytest.mark.parametrize("ids", [["1.0", "1"], ["1.0", "2.00"]])
def test_ids_that_look_like_floats_stay_texts(path, tmp_path, ids):
    gformat.write(path, [0], [1], original_ids=ids)
    gformat.export(path, tmp_path / "out.csv")
    gformat.convert(tmp_path / "out.csv", tmp_path / "back.gf")
    assert edge_list(tmp_path / "back.gf") == [tuple(ids)]


def test_one_long_id_does_not_blow_up_an_npz(path, tmp_path, caplog):
    ids = [*(f"n{number}" for number in range(99)), "x" * 10_000]
    gformat.write(path, range(100), range(100), original_ids=ids)
    gformat.export(path, tmp_path / "out.npz")
    assert (tmp_path / "out.npz").stat().st_size < 3 * path.stat().st_size
    assert "Parquet" in caplog.text
    assert np.load(tmp_path / "out.npz")["src"].tolist() == ids
