import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import gformat


def test_rows_degrees_and_data_equal_the_model(graph, model):
    for node in range(60):
        assert graph.in_neighbors(node).tolist() == sorted(model.src[model.dst == node])
        assert graph.out_neighbors(node).tolist() == sorted(model.dst[model.src == node])
    nodes = np.array([59, 0, 17, 17])
    np.testing.assert_array_equal(graph.in_degrees(nodes), np.bincount(model.dst, minlength=60)[nodes])
    np.testing.assert_array_equal(graph.out_degrees(), np.bincount(model.src, minlength=60))
    for index in (nodes, 7, slice(10, 50, 3), model.y == 1, nodes.reshape(2, 2), []):
        np.testing.assert_array_equal(graph.node_data["x"][index], model.x[index])


@pytest.mark.parametrize("node", [-1, 60, 2**40])
def test_a_node_out_of_range(graph, node):
    for action in (graph.in_neighbors, lambda n: graph.in_degrees([n]), lambda n: graph.node_data["x"][[n]]):
        with pytest.raises(gformat.OutOfRangeError, match=f"node {node} is out of range"):
            action(node)


def test_a_layout_that_is_absent_names_the_remedy(model, path):
    with pytest.raises(gformat.GFormatError, match="--layout"):
        model.open(path, layout="csc").out_neighbors(0)


def test_arrays_share_the_map_are_read_only_and_outlive_close(model, path):
    with model.open(path) as graph:
        x = graph.partitions[0].node_data["x"]
    del graph
    gc.collect()
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(model.x[0].tobytes()))
        file.write(np.float32(42).tobytes())
    assert x[0, 0] == 42
    with pytest.raises(ValueError, match="read-only"):
        x[0, 0] = 1


def test_a_graph_pickles_by_path(graph, model, path, monkeypatch):
    assert len(pickle.dumps(graph)) < 600
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(gformat.Graph.in_neighbors, (graph, 3)).tolist() == sorted(model.src[model.dst == 3])
    monkeypatch.chdir(path.parent)
    pickled = pickle.dumps(gformat.open(path.name))
    monkeypatch.chdir(os.sep)
    model.check(pickle.loads(pickled))
    gformat.write(path, [0], [1], force=True)
    with pytest.raises(gformat.GFormatError, match="was replaced"):
        pickle.loads(pickled).edges()


MEASURE = """
import sys, gformat
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
gformat.open(sys.argv[2]).in_neighbors(0)
before = resident()
graph = gformat.open(sys.argv[1])
print(*graph.in_neighbors(959_999_999), resident() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_960_million_nodes_cost_only_the_partition_that_has_edges(model, path, tmp_path):
    gformat.write(path, [5, 6, 7], [959_999_999, 959_999_999, 950_000_000], num_nodes=960_000_000, num_partitions=80)
    assert len(gformat.open(path).partitions[79].indptr) == 12_000_001
    assert path.stat().st_size < 93 << 20
    output = subprocess.check_output([sys.executable, "-c", MEASURE, path, model.write(tmp_path / "small.gf")])
    *row, added = map(int, output.split())
    assert row == [5, 6]
    assert added < 10 << 20


def test_an_offset_above_32_bits(path):
    base = 2**32 + 5
    gformat.write(path, [base + 1, 3], [base, base + 1], bounds=[0, base, base + 2])
    gformat.validate(path)
    graph = gformat.open(path)
    assert (graph.partitions[1].offset, graph.in_neighbors(base).tolist()) == (base, [base + 1])
    assert sorted(gformat.sampling.NeighborSampler(graph, [2, 2]).sample([base], 0).nodes) == [3, base, base + 1]


def test_a_compressed_file_decodes_only_what_is_read(path):
    x = np.arange(10_000_000).reshape(-1, 100)
    gformat.write(path, [0], [1], node_data={"x": x}, compress=True)
    assert path.stat().st_size < x.nbytes / 10
    graph, nodes = gformat.open(path, cache="3M"), np.arange(0, 100_000, 500)
    graph.node_data["x"][0]
    tracemalloc.start()
    found = graph.node_data["x"][nodes]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, x[nodes])
    assert peak < x.nbytes / 8
    with pytest.raises(gformat.GFormatError, match="is compressed"):
        gformat.open(path, zero_copy=True).partitions[0].node_data["x"]


def test_reading_imports_no_heavy_library(graph, path):
    code = "import sys, gformat; gformat.open(sys.argv[1]).in_neighbors(0); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"numba", "pyarrow", "torch", "scipy", "rich"}.intersection(modules)
