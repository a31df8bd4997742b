import itertools
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import gformat
from gformat._builder.assembly.description import index_dtypes
from gformat._tasks import sorting
from tests.graphs import CITES, WRITES, edge_list, models, random_model, write_papers


@given(
    models(),
    st.sampled_from(["csc", "csr", "both"]),
    st.integers(1, 100),
    st.dictionaries(st.sampled_from(["a", "b"]), st.integers(1, 12)),
    st.booleans(),
)
def test_any_graph_round_trips(path, model, layout, alignment, requests, compress):
    blobs = {key: gformat.Blob(b"abc", align=value) for key, value in requests.items()}
    graph = model.open(path, layout=layout, segment_alignment=alignment, blobs=blobs, compress=compress)
    gformat.validate(path)
    model.check(graph)
    assert graph.bounds.tolist() == model.bounds
    assert {key: bytes(graph.blobs[key]) for key in graph.blobs} == dict.fromkeys(requests, b"abc")


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_partitions_equal_scipy(path, layout):
    matrix = scipy.sparse.random(50, 50, 0.2, "coo", np.float32, random_state=0)
    order = np.random.default_rng(0).permutation(matrix.nnz)
    gformat.write(
        path, matrix.row[order], matrix.col[order], weights=matrix.data[order], num_partitions=4, layout=layout
    )
    rows = (matrix.T if layout == "csc" else matrix).tocsr()
    for part in gformat.open(path).partitions:
        expected = rows[part.offset : part.offset + part.num_nodes]
        for found, wanted in (
            (part.indptr, expected.indptr),
            (part.indices, expected.indices),
            (part.weights, expected.data),
        ):
            np.testing.assert_array_equal(found, wanted)


def test_bytes_depend_on_neither_threads_nor_buckets(path, monkeypatch):
    model = random_model(5000, 60_000)
    expected = model.write(path, threads=1, layout="both").read_bytes()
    monkeypatch.setattr(sorting, "ONE_BUCKET", 100)
    assert model.write(path, threads=3, layout="both").read_bytes() == expected


def test_weights_and_ids_follow_their_edges_in_both_layouts(read):
    graph = read("2 0 10 / 0 2 20 / 1 0 30 / 0 1 40", layout="both")
    for (part,) in graph.csc, graph.csr:
        found = sorted(zip(part.edge_ids, *part.to_coo()[:2], part.weights))
        assert found == [(0, 2, 0, 10), (1, 0, 2, 20), (2, 1, 0, 30), (3, 0, 1, 40)]


def test_direction(read):
    graph = read("0 1 / 1 2", layout="both")
    assert (graph.in_neighbors(1).tolist(), graph.out_neighbors(1).tolist()) == ([0], [2])


def test_undirected_merged_by_sum(read):
    graph = read("0 1 1 / 1 0 10 / 2 2 100 / 2 2 1000", undirected=True, merge="sum")
    assert sorted(edge_list(graph)) == [(0, 1, 11), (1, 0, 11), (2, 2, 1100)]


@given(
    models(),
    st.sampled_from(["first", "sum", "min", "max"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["csr", "both"]),
)
def test_merging_equals_a_dictionary(path, model, rule, undirected, no_loops, layout):
    groups = {}
    for src, dst, weight in zip(model.src.tolist(), model.dst.tolist(), model.weights.tolist()):
        for pair in {(src, dst), (dst, src) if undirected else (src, dst)} if src != dst or not no_loops else ():
            groups.setdefault(pair, []).append(weight)
    combine = {"first": lambda values: values[0], "sum": sum, "min": min, "max": max}[rule]
    graph = model.open(path, merge=rule, undirected=undirected, drop_self_loops=no_loops, layout=layout)
    gformat.validate(path)
    assert sorted(edge_list(graph)) == sorted((*pair, combine(values)) for pair, values in groups.items())


@given(models())
def test_rows_ordered_by_time(path, model):
    graph = model.open(path, row_order="time")
    gformat.validate(path)
    model.check(graph)
    for part in graph.partitions:
        for start, end in itertools.pairwise(part.indptr):
            assert (np.diff(part.edge_data["time"][start:end]) >= 0).all()


def test_balancing_by_edges(path):
    model = random_model(2000, 20_000)
    counts = [part.num_edges for part in model.open(path, bounds=None, num_partitions=8, balance="edges").partitions]
    assert len(counts) == 8
    assert max(counts) <= 2500 + np.bincount(model.dst).max()


@pytest.mark.parametrize("order", ["degree", "locality"])
@given(models())
def test_reordering_moves_everything_along(path, order, model):
    graph = model.open(path, reorder=order)
    gformat.validate(path)
    assert edge_list(graph) == list(zip(model.src.tolist(), model.dst.tolist(), model.weights.tolist()))
    np.testing.assert_array_equal(graph.node_data["x"][:], model.x[graph.ids.to_original(np.arange(model.num_nodes))])


def test_reordering_does_what_its_name_says(path):
    rng = np.random.default_rng(0)
    group, hidden = rng.integers(0, 8, 8000), rng.permutation(800)
    src, dst = hidden[group * 100 + rng.integers(0, 100, (2, 8000))]

    def crossing(**options):
        gformat.write(path, src, dst, num_partitions=8, force=True, **options)
        ends = gformat.open(path).to_coo()
        return (ends[0] // 100 != ends[1] // 100).mean()

    assert crossing(reorder="locality") < 0.2 < 0.8 < crossing()
    crossing(reorder="degree")
    assert (np.diff(np.bincount(np.concatenate(gformat.open(path).to_coo()[:2]))) <= 0).all()


def test_a_heterogeneous_graph(path):
    ends = write_papers(path, layout="both")
    graph = gformat.open(path)
    gformat.validate(path)
    for key in (WRITES, CITES):
        edges = graph[key].edges()
        assert sorted(edges.edge_ids) == list(range(len(ends[key][0])))
        np.testing.assert_array_equal([edges.src, edges.dst], np.array(ends[key])[:, edges.edge_ids])


@pytest.mark.parametrize(("nodes", "partitions"), [(0, 1), (0, 3), (2, 5)])
def test_graphs_without_edges_and_more_partitions_than_nodes(path, nodes, partitions):
    gformat.write(path, [], [], num_nodes=nodes, num_partitions=partitions)
    gformat.validate(path)
    graph = gformat.open(path)
    assert (graph.num_nodes, graph.num_edges, graph.num_partitions) == (nodes, 0, partitions)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [1]), {}, r"one length.*src \(2,\), dst \(1,\)"),
        (([0, 5], [1, 1]), {"num_nodes": 3}, "the id 5 is not a node"),
        (([0, -1], [1, 1]), {"ids": "keep"}, "the id -1 is not a node"),
        (([0.5], [1]), {}, "src must be integer"),
        (([0], [1]), {"weights": [1, 2]}, r"weights \(2,\)"),
        (([0], [1]), {"bounds": [0, 2, 1, 2]}, "bounds must"),
        (([0], [1]), {"num_partitions": 0}, "num_partitions must"),
        (([0], [1]), {"layout": "coo"}, "layout must"),
        (([0], [1]), {"num_partition": 2}, "no option named 'num_partition'"),
        (([0], [1]), {"row_order": "time"}, "one time per edge"),
        (([0], [1]), {"segment_alignment": 0}, "segment_alignment must"),
        (([0], [1]), {"num_nodes": 2, "node_data": {"x": np.zeros(3)}}, "3 rows, but there are 2 nodes"),
        (([0], [2**31]), {"index_dtype": "int32", "ids": "keep"}, "int32 cannot index"),
    ],
)
def test_bad_arguments_are_named_and_leave_nothing(tmp_path, path, arguments, options, message):
    with pytest.raises(gformat.GFormatError, match=message):
        gformat.write(path, *arguments, **options)
    assert not list(tmp_path.iterdir())


def test_an_output_is_replaced_only_by_force_and_its_readers_go_on(model, path):
    reader = model.open(path)
    with pytest.raises(gformat.OutputExistsError, match="force"):
        gformat.write(path, [0], [1])
    gformat.convert(path, path, num_partitions=2, force=True)
    model.check(gformat.open(path))
    gformat.write(path, [0], [1], force=True)
    model.check(reader)


@pytest.mark.parametrize(
    ("nodes", "edges", "wanted"),
    [
        (3, 2**30 + 2**30 + 5, ["int64", "int32", "int64"]),
        (3, 2**31 - 1, ["int32", "int32", "int32"]),
        (2**31 + 1, 5, ["int64", "int64", "int32"]),  # the format has indptr at least as wide as indices
    ],
)
def test_each_index_is_no_wider_than_it_must_be(nodes, edges, wanted):
    assert [dtype.name for dtype in index_dtypes([nodes], edges, edges, None)] == wanted


def test_reordering_asks_about_blobs_that_may_hold_node_numbers(path, tmp_path):
    gformat.write(path, [0, 1], [2, 2], blobs={"train": np.array([0, 1])})
    with pytest.raises(gformat.UsageError, match=r"'train'.*from_original.*--keep-blobs"):
        gformat.convert(path, tmp_path / "new.gf", reorder="degree")
    gformat.convert(path, tmp_path / "new.gf", reorder="degree", keep_blobs=True)
    assert gformat.open(tmp_path / "new.gf").blobs["train"].tolist() == [0, 1]


def test_a_small_build_does_not_load_numba(tmp_path):
    script = """
import sys, gformat
edges, nodes, path = sys.argv[1:]
gformat.write(path, [0, 1], [1, 2], layout="both")
assert "pyarrow" not in sys.modules
gformat.convert(edges, path, node_data=nodes, undirected=True, merge="sum", force=True)
gformat.convert([path, [("bo", "di")]], path, missing_ids="fill", weight="none", drop_nodes=["ann"], force=True)
assert gformat.open(path).num_edges == 4
assert "numba" not in sys.modules
"""
    edges = tmp_path / "edges.parquet"
    pq.write_table(pa.table({"src": ["ann", "bo"], "dst": ["bo", "cy"]}), edges)
    pq.write_table(pa.table({"id": ["cy", "ann", "bo"], "town": ["Oslo", "Bern", "Oslo"]}), tmp_path / "nodes.parquet")
    subprocess.run([sys.executable, "-c", script, edges, tmp_path / "nodes.parquet", tmp_path / "g.gf"], check=True)
