import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import gformat
from gformat.ops import Subgraph, _jobs, _pieces, _sddmm, _spmm, edge_softmax, sddmm, spmm
from tests.graphs import WRITES, models, random_model, write_papers

REDUCE = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max}
LAYOUTS = st.sampled_from(["csc", "csr"])


def naive(messages, dst, count, reduce):
    rows = [messages[dst == node] for node in range(count)]
    zero = np.zeros(messages.shape[1:])
    return np.array([REDUCE[reduce](row, axis=0) if len(row) else zero for row in rows]).reshape(count, *zero.shape)


def features(count, shape, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).normal(size=(count, *shape)).astype(dtype)


@pytest.mark.parametrize("reduce", REDUCE)
@given(
    model=models(),
    layout=LAYOUTS,
    shape=st.sampled_from([(), (3,), (2, 3)]),
    norm=st.sampled_from([None, "src", "dst", "both"]),
)
def test_spmm_equals_a_naive_model(model, layout, shape, norm, reduce, path):
    graph, x = model.open(path, layout=layout), features(model.num_nodes, shape)
    out, into = (np.bincount(end)[end] for end in (model.src, model.dst))
    factors = model.weights / {None: 1, "src": out, "dst": into, "both": np.sqrt(out * into)}[norm]
    expected = naive((x[model.src].T * factors).T, model.dst, model.num_nodes, reduce)
    for weights in (True, graph.edges().weights):
        np.testing.assert_allclose(spmm(graph, x, reduce, weights=weights, norm=norm), expected, atol=1e-6)


@pytest.mark.parametrize("width", [0, 1, 7, 16, 100, 300])
def test_widths_of_float32(graph, model, width):
    x = features(60, (width,), np.float32)
    np.testing.assert_allclose(spmm(graph, x), naive(x[model.src], model.dst, 60, "sum"), atol=1e-4)
    src, dst = graph.to_coo()
    np.testing.assert_allclose(sddmm(graph, x, x), (x[src] * x[dst]).sum(1), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
@pytest.mark.parametrize("skew", [0, 4])
def test_features_too_large_for_the_cache(path, index_dtype, skew):
    count, random = 40_000, np.random.default_rng(0)
    src, dst = random.integers(0, count, (2, 3 * count))
    gformat.write(path, src, dst, num_nodes=count, num_partitions=3, index_dtype=index_dtype)
    raw = random.random(16 * count + 32, np.float32)
    x = raw[-raw.ctypes.data % 64 // 4 + skew :][: 16 * count].reshape(count, 16)
    expected = scipy.sparse.coo_array((np.ones(len(src)), (dst, src)), (count, count)) @ x
    np.testing.assert_allclose(spmm(gformat.open(path), x), expected, rtol=1e-5)


@pytest.mark.parametrize("is_sorted", [True, False])
def test_a_dense_graph_is_summed_in_the_order_of_its_edges(path, is_sorted):
    count, random = 1500, np.random.default_rng(0)
    degrees = random.integers(0, 300, count) * (random.random(count) < 0.9)
    rows = [random.integers(0, count, degree) for degree in degrees]
    rows = [np.sort(row) for row in rows] if is_sorted else rows
    with gformat.PartitionWriter(path, [0, 700, count]) as writer:
        for own in (slice(0, 700), slice(700, count)):
            writer.add(np.append(0, degrees[own].cumsum()), np.concatenate(rows[own]))
    x = features(count, (100,), np.float32)
    expected = np.array([x[row].cumsum(axis=0)[-1] if len(row) else np.zeros(100) for row in rows], np.float32)
    np.testing.assert_array_equal(spmm(gformat.open(path), x), expected)
    means = expected / np.maximum(degrees, 1)[:, None]
    np.testing.assert_allclose(spmm(gformat.open(path), x, "mean"), means, rtol=1e-6)

    sound = path.read_bytes()
    indices = np.array(gformat.open(path).csc[1].indices)
    for damage in (-1, count):
        path.write_bytes(sound.replace(indices.tobytes(), np.append(indices[:-1], np.int32(damage)).tobytes()))
        with pytest.raises(gformat.FormatError, match="does not exist"):
            spmm(gformat.open(path, verify=False), x)


@pytest.fixture
def small_tasks(monkeypatch):
    users = {"HUB_EDGES": (_spmm,), "TASK_EDGES": (_spmm, _sddmm), "LEAST_EDGES": (_jobs,)}
    for name, modules in users.items():
        for module in (_pieces, *modules):
            monkeypatch.setattr(module, name, 8 if name == "HUB_EDGES" else 16)


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_threads_change_no_bit_of_values_per_edge(model, path, small_tasks, layout):
    graph = model.open(path, layout=layout)
    x, (src, dst) = graph.node_data["x"][:], graph.to_coo()
    scores = sddmm(graph, x, x, threads=3)
    np.testing.assert_allclose(scores, (x[src] * x[dst]).sum(-1), rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(scores, sddmm(graph, x, x, threads=1))
    shares = edge_softmax(graph, scores, threads=3)
    np.testing.assert_allclose(shares, np.exp(scores) / np.bincount(dst, np.exp(scores))[dst], rtol=1e-4, atol=1e-7)
    np.testing.assert_array_equal(shares, edge_softmax(graph, scores, threads=1))


def test_a_closed_graph_is_refused_after_use_too(graph):
    x = np.ones((graph.num_nodes, 2), np.float32)
    spmm(graph, x)
    graph.close()
    with pytest.raises(gformat.UsageError, match="is closed"):
        spmm(graph, x)


@pytest.mark.parametrize("layout", ["csc", "csr"])
@pytest.mark.parametrize("reduce", REDUCE)
def test_hubs_are_shared_and_threads_change_no_bit(model, path, small_tasks, reduce, layout):
    graph = model.open(path, layout=layout)
    one, three = (spmm(graph, graph.node_data["x"], reduce, weights=True, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(
        one, naive(model.x[model.src] * model.weights[:, None], model.dst, 60, reduce), atol=1e-4
    )
    src, dst = graph.to_coo()
    np.testing.assert_array_equal(sddmm(graph, model.x, model.x, "sub", threads=3), model.x[src] - model.x[dst])


@given(model=models(), layout=LAYOUTS, shape=st.sampled_from([(3,), (2, 3)]))
def test_sddmm_and_softmax_equal_a_naive_model(model, layout, shape, path):
    graph, x, y = (
        model.open(path, layout=layout),
        features(model.num_nodes, shape),
        features(model.num_nodes, shape, seed=1),
    )
    src, dst = graph.to_coo()
    a, b = x[src], y[dst]
    for op, expected in {"dot": (a * b).sum(-1), "add": a + b, "sub": a - b, "mul": a * b}.items():
        np.testing.assert_allclose(sddmm(graph, x, y, op), expected, atol=1e-12)
    totals = naive(np.exp(a), dst, model.num_nodes, "sum")
    np.testing.assert_allclose(edge_softmax(graph, a + 1000), np.exp(a) / totals[dst])


def test_partitions_subgraphs_and_blocks(graph, model):
    expected = spmm(graph, model.x, norm="both")
    np.testing.assert_array_equal(np.concatenate([spmm(p, model.x, norm="both") for p in graph.csc]), expected)
    np.testing.assert_allclose(sum(spmm(p, model.x, norm="both") for p in graph.csr), expected, atol=1e-5)
    subgraph, whole = Subgraph(graph).select_nodes(dst=[9, 2, 30]), spmm(graph, model.x, "max", weights=True)
    block = subgraph.to_block()
    np.testing.assert_array_equal(spmm(subgraph, model.x, "max", weights=True), whole[subgraph.dst_nodes])
    np.testing.assert_array_equal(spmm(block, model.x[block.src_nodes], "max", weights=True), whole[block.dst_nodes])


def test_a_relation_between_two_types(path):
    src, dst = write_papers(path)[WRITES]
    x = features(30, (3,))
    np.testing.assert_allclose(spmm(gformat.open(path)[WRITES], x), naive(x[src], dst, 40, "sum"))


def test_spmm_allocates_only_its_output(path):
    graph, x = random_model(50_000, 1_000_000).open(path, edge_data={}), features(50_000, (16,), np.float32)
    out = spmm(graph, x, weights=True)
    tracemalloc.start()
    spmm(graph, x, weights=True, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def test_bad_arguments(graph, model):
    for arguments, message in [
        ({"x": model.x[:59]}, "needs 60 rows"),
        ({"x": model.y}, "float32 or float64"),
        ({"x": model.x, "out": model.x}, "overlap"),
        ({"x": model.x, "weights": [1.0]}, "each of the 400 edges"),
        ({"x": model.x, "reduce": "prod"}, "one of sum"),
    ]:
        with pytest.raises(gformat.UsageError, match=message):
            spmm(graph, **arguments)
