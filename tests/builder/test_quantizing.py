"""Quantized features, from the writers through every way of reading them."""

import logging
import re

import numpy as np
import pyarrow as pa
import pytest

import gformat
from gformat._graph.views import store_of
from gformat._rows import rows
from gformat._tasks import chain
from gformat.ops import spmm

WIDTHS = pytest.mark.parametrize(("dtype", "steps"), [("qint8", 255), ("qint4", 15)])
COUNT = 6000  # more rows than the sample has


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def write(path, x, dtype, **options):
    options = {"num_partitions": 3, "force": True} | options
    gformat.write(path, [0], [0], num_nodes=len(x), node_data={"x": x}, feature_dtype=dtype, **options)
    gformat.validate(path)
    return gformat.open(path).node_data["x"][:]


def half_step(values, steps):
    return np.ptp(values.astype(np.float64), axis=0) / steps / 2 * 1.0001 + np.abs(values).max(axis=0) * 2.0**-23


@WIDTHS
def test_each_column_has_its_own_scale(path, dtype, steps):
    x = normal(COUNT, 7) * np.float32([1e-30, 1e-3, 1, 1e6, 1e30, 1, 5e37]) + np.float32([0, 0, 0, 0, 0, 1e4, 0])
    found = write(path, x, dtype)
    assert found.dtype == np.float32
    assert (np.abs(found.astype(np.float64) - x) <= half_step(x, steps)).all()


@WIDTHS
def test_constants_small_integers_and_frequent_values_are_exact(path, dtype, steps):
    rng = np.random.default_rng(0)
    signed_sparse = np.where(rng.random(COUNT) < 0.9, 0, rng.normal(size=COUNT))
    x = np.float32([[0.1] * COUNT, rng.integers(0, 2, COUNT), rng.integers(-7, steps - 6, COUNT), signed_sparse]).T
    found = write(path, x, dtype)
    assert np.array_equal(found[:, :3], x[:, :3])
    assert not found[x[:, 3] == 0, 3].any()


@WIDTHS
def test_missing_values_and_infinities_stay(path, dtype, steps):
    x = normal(COUNT, 4)
    x[::2, 0] = np.nan
    x[[5, 4001, 5999], 1] = np.nan, np.inf, -np.inf
    x[:, 2] = np.nan
    found = write(path, x, dtype)
    finite = np.isfinite(x)
    np.testing.assert_array_equal(found[~finite], x[~finite])
    assert np.abs(found[finite] - x[finite]).max() <= half_step(x[finite], steps - 3)


@WIDTHS
def test_outliers_leave_the_other_values_their_precision(path, dtype, steps):
    clean = normal(COUNT, 4)
    x = clean.copy()
    x[17, 0] = 1e6
    x[[1, 2, 5999], 1] = -3e38, 1e4, 3e38
    x[::3, 2] = -9999
    x[::100, 3] = np.geomspace(1e3, 1e6, COUNT // 100)
    found = write(path, x, dtype)
    outlier = x != clean
    assert (np.abs(np.where(outlier, 0, found - clean)) <= half_step(clean, steps * 3 // 4 - 1)).all()
    assert np.array_equal(found[:, :3][outlier[:, :3]], x[:, :3][outlier[:, :3]])
    errors = found[::100, 3] - x[::100, 3]
    assert np.linalg.norm(errors) < {"qint8": 0.05, "qint4": 0.4}[dtype] * np.linalg.norm(x[::100, 3])


@pytest.mark.parametrize(("dtype", "share"), [("qint8", 0.30), ("qint4", 0.17)])
def test_the_file_shrinks_and_the_error_is_told(path, caplog, dtype, share):
    x = normal(2000, 64)
    write(path, x, None)
    plain = path.stat().st_size
    with caplog.at_level(logging.WARNING, "gformat"):
        error = write(path, x, dtype).astype(np.float64) - x
    assert path.stat().st_size <= share * plain
    told = re.search(r"'x' .* square error is (\S+), .* largest error is (\S+) \(in column (\d+)", caplog.text)
    assert float(told[1]) == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.01)
    assert float(told[2]) == pytest.approx(np.abs(error).max(), rel=0.01)
    assert int(told[3]) == np.abs(error).max(axis=0).argmax()


def test_the_bytes_do_not_depend_on_the_windows(path, monkeypatch):
    x = np.exp(3 * normal(COUNT, 3))
    whole = write(path, x, "qint4", num_partitions=1)
    write(path, x, "qint4")
    first = path.read_bytes()
    monkeypatch.setattr(chain, "WINDOW_BYTES", 1000)
    assert np.array_equal(write(path, x, "qint4"), whole)
    assert path.read_bytes() == first


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (5,), (5, 2, 3), (5, 0)])
def test_any_shape_and_float_dtype(path, shape):
    x = np.arange(np.prod(shape)).reshape(shape) % 9
    for dtype in (np.float16, np.float64):
        found = write(path, x.astype(dtype), "qint4")
        assert found.dtype == np.float32
        assert np.array_equal(found, x)


def test_integers_weights_and_times_are_left_alone(path):
    values = normal(50) * 1000
    edge_data = {"time": values, "count": np.arange(50) * 1000}
    gformat.write(path, [0] * 50, range(50), weights=values, edge_data=edge_data, feature_dtype="qint4")
    partition = gformat.open(path, zero_copy=True).csc[0]
    assert np.array_equal(partition.weights, values)
    assert all(np.array_equal(partition.edge_data[name], given) for name, given in edge_data.items())


@pytest.mark.parametrize(
    ("dtype", "access", "compress"), [("qint8", "mmap", False), ("qint4", "read", False), ("qint4", "mmap", True)]
)
def test_every_path_reads_the_same_values(path, dtype, access, compress):
    rng = np.random.default_rng(1)
    x = normal(700, 501)
    x[3, 7] = 1e9
    x[::2, 500] = np.nan
    src, dst = rng.integers(0, 700, (2, 3000))
    attr = normal(3000, 3)
    data = {"node_data": {"x": x}, "edge_data": {"attr": attr}, "layout": "both", "num_partitions": 3}
    gformat.write(path, src, dst, feature_dtype=dtype, compress=compress, **data)
    gformat.validate(path)
    g = gformat.open(path, access=access)
    whole = np.asarray(g.node_data["x"])
    assert (g.node_data["x"].dtype, g.node_data["x"].shape) == (np.float32, x.shape)
    np.testing.assert_allclose(whole, x, atol=0.4)
    nodes = rng.integers(0, 700, 1500)
    np.testing.assert_array_equal(g.node_data["x"][nodes], whole[nodes])
    np.testing.assert_array_equal(rows.take(store_of(g.node_data["x"]), nodes), whole[nodes])
    np.testing.assert_array_equal(np.concatenate([p.node_data["x"] for p in g.csc]), whole)
    np.testing.assert_array_equal(spmm(g, g.node_data["x"]), spmm(g, whole))
    by_id = []
    for layout in (g.csc, g.csr):
        ids = np.concatenate([p.edge_ids for p in layout])
        by_id.append(np.concatenate([p.edge_data["attr"] for p in layout])[ids.argsort()])
    assert np.array_equal(*by_id)
    np.testing.assert_allclose(by_id[0], attr, atol=0.4)


def test_update_split_and_convert_keep_the_values(path, tmp_path, caplog):
    x = np.exp(2 * normal(500, 5))
    x[::7, 1] = np.nan
    values = write(path, x, "qint4")
    gformat.update(path, node_data={"again": x}, feature_dtype="qint4")
    parts = gformat.split(path, tmp_path / "parts", tags={"side": ["x"]})
    caplog.clear()
    gformat.convert(parts, tmp_path / "copy.gf", num_partitions=5, compress=True)
    gformat.convert(path, tmp_path / "plain.gf", feature_dtype="float32")
    assert "quantized" not in caplog.text
    for source in (path, parts, tmp_path / "copy.gf", tmp_path / "plain.gf"):
        gformat.validate(source)
        for name in ("x", "again"):
            np.testing.assert_array_equal(gformat.open(source).node_data[name][:], values)
    assert store_of(gformat.open(tmp_path / "copy.gf").node_data["x"]).header.quantization.bits == 4
    gformat.open(tmp_path / "plain.gf", zero_copy=True)
    with pytest.raises(gformat.UsageError, match="quantized"):
        gformat.open(path, zero_copy=True)


def test_a_value_beyond_float32_is_refused(path):
    with pytest.raises(gformat.InputError, match="too large"):
        write(path, np.array([[0.0, 1e300]]), "qint8")
    assert not path.exists()


def add_nodes(path, values):
    """A night that adds a node for each row, and returns all rows as they are stored."""
    first = gformat.open(path).num_nodes
    table = pa.table({"id": np.arange(first, first + len(values)), "x": values.tolist()})
    gformat.convert([path, [(0, first + len(values) - 1)]], path, node_data=table, unknown_ids="add", force=True)
    return gformat.open(path).node_data["x"][:]


@pytest.mark.parametrize(("dtype", "steps"), [("qint8", 255), ("qint4", 15)])
def test_errors_do_not_add_up_over_nights(path, dtype, steps):
    """The channels widen upwards, downwards, both ways by leaps, and beside zeros that have to stay exact."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 365, (200, 4)).astype(np.float32)
    x[::2, 3] = 0
    gformat.write(path, [0], [199], node_data={"x": x}, feature_dtype=dtype)
    for night in range(1, 61):
        new = np.array([[365 + night, -night, 365 * (-1.02) ** night, -2.5 * night]], np.float32)
        x = np.concatenate([x, new])
        stored = add_nodes(path, new)
        assert (np.abs(stored - x).max(axis=0) <= 4 * np.ptp(x, axis=0) / (2 * steps)).all()
    assert not stored[:200:2, 3].any()


@pytest.mark.parametrize("first", [[0.0, 1.0], [0.5, 0.5]])
def test_an_exact_channel_gets_fine_steps_for_the_first_fractions(path, first):
    gformat.write(path, [0], [1], node_data={"x": first}, feature_dtype="qint8")
    scores = np.array([0.25, 0.4, 0.9])
    assert np.abs(add_nodes(path, scores) - [*first, *scores]).max() <= 1.001 / 510


def test_a_column_that_is_replaced_whole_gets_steps_of_its_own(path):
    gformat.write(path, [0], [2], node_data={"x": [0.5, 300.25, 1000.75]}, feature_dtype="qint8")
    new = np.array([1.1, 1.5, 2.1])
    gformat.convert([path, [(1, 2)]], path, node_data={"x": new}, force=True)
    assert np.abs(gformat.open(path).node_data["x"][:] - new).max() <= 1.001 / 510
