"""`spmm` on node data that cannot be mapped, and is larger than the cache."""

import tracemalloc

import numpy as np
import pytest

import gformat
from gformat.ops import spmm

NODES, WIDTH = 40_000, 256


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.random((NODES, WIDTH), np.float32) - 0.5
    src, dst = rng.integers(NODES, size=20_000), (300 * rng.random(20_000) ** 4).astype(np.int64) * 2
    edges = {("a", "to", "b"): gformat.Edges(src, dst, weights=rng.random(len(src), np.float32))}
    paths = {layout: tmp_path_factory.mktemp("spmm") / "g.gf" for layout in ("csc", "csr")}
    for layout, path in paths.items():
        gformat.write_hetero(
            path, edges, node_data={"a": {"x": x}}, num_nodes={"a": NODES, "b": 600}, layout=layout, num_partitions=2
        )
    return paths, x


@pytest.mark.parametrize("layout", ["csc", "csr"])
@pytest.mark.parametrize(
    "options",
    [{"norm": "both", "weights": True}, {"reduce": "mean"}, {"reduce": "max", "weights": np.arange(20_000.0)}],
)
def test_it_gives_the_result_of_an_array_without_a_copy_of_all(written, layout, options):
    paths, x = written
    graph = gformat.open(paths[layout], access="read", cache="2M")
    expected = spmm(graph, x, **options)
    spmm(graph, graph["a"].node_data["x"])  # loads the kernels
    tracemalloc.start()
    found = spmm(graph, graph["a"].node_data["x"], **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    assert peak < x.nbytes / 2
