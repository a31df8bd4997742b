"""Files with sparse rows, against dense files of the same graph."""

import tracemalloc

import numpy as np
import pytest

import gformat
from gformat._builder.assembly import indptrs
from gformat._graph.views import store_of
from gformat._rows import rows
from gformat._store.summary import summarize
from gformat._tasks import sorting
from gformat.ops import spmm
from gformat.sampling import NeighborSampler
from tests.servers import serve

NODES = 3000


def relations():
    """One that fills its rows, one that does so in its first partition, sparse ones, a hub, and one without edges."""
    rng = np.random.default_rng(0)
    ends = {
        "full": rng.integers(0, NODES, (2, 9000)),
        "mixed": np.hstack([rng.integers(0, 700, (2, 2000)), rng.integers(0, NODES, (2, 30))]),
        "few": rng.integers(0, NODES, (2, 100)),
        "corners": np.array([[0, NODES - 1], [NODES - 1, 0]]),
        "hub": np.array([rng.integers(0, NODES, 200), [1600] * 200]),
        "none": np.zeros((2, 0), np.int64),
    }
    return {
        ("n", name, "n"): gformat.Edges(src, dst, weights=rng.random(len(src), np.float32))
        for name, (src, dst) in ends.items()
    }


def write(path, **options):
    bounds = {"n": [0, 750, 750, 1500, 2250, NODES]}
    gformat.write_hetero(path, relations(), bounds=bounds, layout="both", **options)
    gformat.validate(path)
    return path


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    return gformat.open(write(tmp_path_factory.mktemp("dense") / "g.gf", indptr="dense"))


def features(path):
    return store_of(gformat.open(path)).header.features()


def assert_same_rows(found, expected, partitions=range(5)):
    for key in expected.relations:
        for name in ("csc", "csr"):
            for number in partitions:
                ours, theirs = (getattr(graph[key], name)[number] for graph in (found, expected))
                assert np.array_equal(ours.indptr, theirs.indptr)
                assert np.array_equal(ours.to_coo(), theirs.to_coo())
                assert (ours.to_scipy() != theirs.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    ("options", "access"),
    [
        ({}, "mmap"),
        ({"indptr": "sparse", "index_dtype": "int64"}, "mmap"),
        ({"compress": "rows"}, "mmap"),
        ({"indptr": "sparse", "compress": True}, "read"),
    ],
)
def test_every_read_gives_what_a_dense_file_gives(path, dense, options, access):
    g = gformat.open(write(path, **options), access=access)
    assert features(path) == ["sparse-rows"]
    assert_same_rows(g, dense)
    nodes = np.random.default_rng(1).permutation(NODES)
    x = np.random.default_rng(2).random((NODES, 2), np.float32)
    for key, edges in relations().items():
        relation = g[key]
        assert np.array_equal(relation.in_degrees(), np.bincount(edges.dst, minlength=NODES))
        assert np.array_equal(relation.out_degrees(nodes), np.bincount(edges.src, minlength=NODES)[nodes])
        for node in (0, 1, 749, 750, 1600, NODES - 1):
            assert relation.in_neighbors(node).tolist() == sorted(edges.src[edges.dst == node])
        layout = store_of(relation).layout("csc")
        assert np.array_equal(rows.locate(layout, nodes).degrees, relation.in_degrees()[nodes])
        assert np.array_equal(rows.edges_at(layout, np.arange(relation.num_edges)), dense[key].to_coo())
        assert np.array_equal(spmm(relation, x), spmm(dense[key], x))
    ours, theirs = (NeighborSampler(graph, [3, 3]).sample({"n": nodes[:200]}, rng_seed=5) for graph in (g, dense))
    assert np.array_equal(ours.nodes["n"], theirs.nodes["n"])
    for key in theirs.edge_ids:
        assert np.array_equal(ours.edge_ids[key], theirs.edge_ids[key])


def test_auto_chooses_by_partition_and_inspect_tells_the_saving(path, dense):
    g = gformat.open(write(path), zero_copy=True)
    chosen = {key[1]: [store_of(g[key]).primary.is_sparse(p) for p in (0, 2, 3, 4)] for key in g.relations}
    assert chosen["full"] == chosen["none"] == [False] * 4
    assert chosen["mixed"] == [False, True, True, True]
    assert chosen["hub"] == [False, False, True, False]
    assert len(store_of(g["n", "hub", "n"]).primary.header.entries) == 1
    sizes = [store_of(graph).header.segments["size"].sum() for graph in (dense, g)]
    assert summarize(store_of(g), False)["sparse_rows_bytes_saved"] == sizes[0] - sizes[1] > 0


def test_auto_leaves_one_relation_and_small_savings_dense(path):
    gformat.write(path, [0], [1], num_nodes=100_000)
    assert features(path) == []
    edges = {("n", name, "n"): ([0], [1]) for name in "ab"}
    gformat.write_hetero(path, edges, num_nodes={"n": 200}, force=True)
    assert features(path) == []


def test_the_file_does_not_grow_with_empty_partitions(path):
    edges = {("n", f"r{i}", "n"): ([i], [7 * i]) for i in range(50)}
    sizes = []
    for count in (10, 2000):
        gformat.write_hetero(path, edges, num_nodes={"n": 10**6}, num_partitions=count, force=True)
        sizes.append(path.stat().st_size)
    assert sizes[1] - sizes[0] < 12 * 2000  # the bounds, and the marks of the partitions that are present


def test_opening_does_not_grow_with_empty_partitions(path):
    edges = {("n", f"r{i}", "n"): ([i], [7 * i]) for i in range(50)}
    peaks = []
    for count in (10, 2000):
        gformat.write_hetero(path, edges, num_nodes={"n": 10**6}, num_partitions=count, force=True)
        tracemalloc.start()
        gformat.open(path).close()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 50 * 2000  # less than a byte for each relation and partition


def test_small_arrays_share_the_padding_of_their_block_tables(path, tmp_path):
    edges = {("n", f"r{i}", "n"): ([i], [7 * i]) for i in range(100)}
    gformat.write_hetero(path, edges, num_nodes={"n": 10**5})
    with serve(path.parent) as server:
        gformat.fetch(server.url(path.name), tmp_path / "copy.gf")
        assert len(server.requests) < 10
    for file in (path, tmp_path / "copy.gf"):
        gformat.validate(file)
        offsets = store_of(gformat.open(file)).header.segments["offset"]
        assert np.ptp(offsets) / len(offsets) < 128 + 20


def test_update_split_and_fetch(path, tmp_path, dense):
    write(path)
    gformat.update(path, relation="few", edge_data={"rank": np.arange(100)})
    parts = gformat.split(path, tmp_path / "parts", groups=[[0, 3], [1, 2, 4]])
    gformat.fetch(path, tmp_path / "one.gf", partitions=[3])
    gformat.convert(parts, tmp_path / "dense.gf", indptr="dense")
    assert features(tmp_path / "dense.gf") == []
    for source in (path, parts, tmp_path / "dense.gf"):
        gformat.validate(source)
        g = gformat.open(source)
        assert_same_rows(g, dense)
        assert all(np.array_equal(p.edge_data["rank"], p.edge_ids) for p in g["n", "few", "n"].csr)
    one = gformat.open(tmp_path / "one.gf")
    assert_same_rows(one, dense, [3])
    with pytest.raises(gformat.MissingPartitionError):
        one["n", "few", "n"].in_degrees([0])


@pytest.mark.parametrize("window", [1, 2, 3, 100])
def test_a_hub_that_spans_buckets_of_the_sort_is_one_row(path, monkeypatch, window):
    monkeypatch.setattr(indptrs, "_WINDOW", window)
    monkeypatch.setattr(sorting, "ONE_BUCKET", 16)  # a bucket then has one edge
    dst = np.repeat([1, 3, 4, 8], [2, 18, 1, 3])
    for form in ("dense", "sparse"):
        gformat.write(path, np.zeros_like(dst), dst, bounds=[0, 5, 7, 10], indptr=form, force=True)
        gformat.validate(path)
        found = [part.indptr.tolist() for part in gformat.open(path).partitions]
        assert found == [[0, 0, 2, 2, 20, 21], [0, 0, 0], [0, 0, 3, 3]]
