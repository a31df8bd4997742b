"""Seeds' times, their units, and the order of the latest edges."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gformat
from gformat.sampling import NeighborSampler, _plan, _time_order

P, Q = ("a", "p", "u"), ("b", "q", "u")
MISSING = np.iinfo(np.int64).min  # as a file stores a missing date


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32", "M8[s]"])
def test_seeds_have_the_times_of_their_nodes(path, dtype):
    times = np.array([5, 1, 5, 9]).astype(dtype)
    gformat.write(path, [1, 2, 3], [0, 0, 0], node_data={"time": times}, num_partitions=2)
    sampler = NeighborSampler(path, [-1], time="time")
    batch = sampler.sample([0])
    assert batch.nodes.tolist() == [0, 1, 2] and batch.times == times[:1]
    twice = sampler.sample([0, 0], times=times[[1, 3]])
    assert twice.nodes.tolist() == [0, 0, 1, 1, 2, 3] and twice.subgraphs.tolist() == [0, 1, 0, 1, 1, 1]


def test_a_node_without_a_time_is_never_reached(path):
    gformat.write(path, [1, 2], [0, 0], node_data={"time": [-1.0, np.nan, -2.0]})
    sampler = NeighborSampler(path, [-1], time="time")
    assert sampler.sample([0]).nodes.tolist() == sampler.sample([0], times=np.inf).nodes.tolist() == [0, 2]
    with pytest.raises(gformat.InputError, match="node 1 has no known time"):
        sampler.sample([1])


@pytest.mark.parametrize("row_order", ["neighbor", "time"])
@pytest.mark.parametrize(("k", "expected"), [(3, [20, 30, 40]), (-1, [10, 20, 30, 40]), (9, [10, 20, 30, 40])])
def test_the_latest_edges_come_oldest_first(path, row_order, k, expected):
    gformat.write(path, [1, 2, 3, 4], [0] * 4, edge_data={"time": [30, 10, 40, 20]}, row_order=row_order)
    batch = NeighborSampler(path, [k], time="time", latest=True).sample([0], times=50)
    assert batch.edge_data["time"].tolist() == expected


@pytest.fixture
def two_units(path):
    dates = np.array(["2020-01-01", "2030-01-01"], "M8[D]")
    edges = {
        key: gformat.Edges([0, 1], [0, 0], edge_data={"time": dates.astype(dtype)})
        for key, dtype in ((P, "M8[ms]"), (Q, "M8[ns]"))
    }
    gformat.write_hetero(path, edges)
    return path


@pytest.mark.parametrize(
    ("time", "window", "expected"),
    [
        (np.datetime64("2025"), None, [0]),
        (datetime.date(2030, 1, 1), None, [0, 1]),
        (np.datetime64("9999-01-01"), None, [0, 1]),
        (np.datetime64("1000-01-01"), None, []),
        (pd.Timestamp("2029-12-31 23:59:59.999999999"), None, [0]),
        (pd.Timestamp("2030-01-01 08:00", tz="Asia/Tokyo"), None, [0]),
        (pd.Series(pd.to_datetime(["2029-12-31 20:00"]).tz_localize("America/New_York")), None, [0, 1]),
        (pa.array([datetime.datetime(2030, 1, 1)], pa.timestamp("s", "Asia/Tokyo")), None, [0, 1]),
        (datetime.datetime.fromisoformat("2030-01-01T00:30+01:00"), None, [0]),
        (np.datetime64("2030-01-02"), datetime.timedelta(days=1), [1]),
        (pd.Timestamp("2030-01-02 00:00:00.000000001"), pd.Timedelta(days=1), []),
        (pd.Timestamp("2030-01-02 00:00:00.000000001"), pd.Timedelta(days=1, nanoseconds=1), [1]),
        (np.datetime64("2031"), np.timedelta64(999_999, "D"), [0, 1]),
    ],
)
def test_dates_are_compared_across_units_and_zones(two_units, time, window, expected):
    batch = NeighborSampler(two_units, [-1], time="time", window=window).sample({"u": [0]}, times={"u": time})
    assert batch.edge_ids[P].tolist() == batch.edge_ids[Q].tolist() == expected


def test_plain_numbers_are_refused_where_units_differ(two_units):
    with pytest.raises(gformat.UsageError, match=r"'p'.* has ms.*'q'.* has ns"):
        NeighborSampler(two_units, [-1], time="time").sample({"u": [0]}, times={"u": [1735689600 * 10**9]})
    with pytest.raises(gformat.UsageError, match="window cannot be plain numbers"):
        NeighborSampler(two_units, [-1], time="time", window=5)


def test_bad_times(path):
    gformat.write(path, [1], [0], edge_data={"time": [1], "kind": ["a"]})
    sampler = NeighborSampler(path, [1], time="time")
    for times, message in [
        (np.datetime64("2020"), "plain numbers"),
        (np.datetime64("NaT"), "NaT"),
        ([pd.NaT], "NaT"),
        (np.nan, "NaN"),
        ("2020", "must be numbers"),
        ([1, 2], "each of the 1 seeds"),
    ]:
        with pytest.raises(gformat.UsageError, match=message):
            sampler.sample([0], times=times)
    for options, message in [({"time": "kind"}, "categories"), ({"time": "t"}, "no relation or node type")]:
        with pytest.raises(gformat.UsageError, match=message):
            NeighborSampler(path, [1], **options)
    for window in (-1, np.timedelta64(-1, "s"), np.timedelta64("NaT", "s"), [1, 2]):
        with pytest.raises(gformat.UsageError, match="not negative"):
            NeighborSampler(path, [1], time="time", window=window)


@pytest.mark.parametrize(
    "times",
    [
        np.array([7, 3, MISSING, 3, -1]),
        np.array([7, 3, np.nan, 3, -1], np.float32),
        np.array([7, 3, 99, 3, -1], "M8[s]"),
    ],
    ids=["integers", "floats", "dates"],
)
def test_reordering_by_time_numbers_the_oldest_nodes_first(path, times):
    gformat.write_hetero(path, {P: ([0, 1, 2, 3, 4], [1] * 5)}, node_data={"a": {"time": times}}, reorder="time")
    graph = gformat.open(path)
    assert graph["a"].ids.to_original(np.arange(5)).tolist() == [4, 1, 3, 0, 2]
    assert graph["u"].ids.to_original(np.arange(2)).tolist() == [0, 1]
    batch = NeighborSampler(graph, [2], time="time", latest=True).sample({"u": [1]}, times={"u": times[:1]})
    assert batch.edge_ids[P].tolist() == [3, 0]
    with pytest.raises(gformat.UsageError, match="no node type has it"):
        gformat.write(path, [0], [1], reorder="time", force=True)


@pytest.mark.parametrize("num_times", [1, 8, 60, 10**6])
def test_equal_times_rank_by_edge_id_where_nodes_are_numbered_by_time(path, num_times):
    """Rows have repeated neighbours, and neighbours of one time, at every distance from their ends."""
    rng = np.random.default_rng(num_times)
    times = np.sort(rng.integers(0, num_times, 40))
    src, dst = rng.integers(0, 40, (2, 1500))
    gformat.write(path, src, dst, node_data={"time": times})
    seeds = np.arange(40).repeat(5)
    limits = rng.choice(times, len(seeds))
    batch = NeighborSampler(path, [3], time="time", latest=True).sample(seeds, times=limits)
    by_time = times[src].argsort(kind="stable")
    for place, (seed, limit) in enumerate(zip(seeds, limits)):
        allowed = by_time[(dst[by_time] == seed) & (times[src[by_time]] <= limit)]
        assert batch.edge_ids[batch.dst == place].tolist() == allowed[-3:].tolist()


@pytest.mark.parametrize("row_order", ["neighbor", "time"])
@pytest.mark.parametrize("latest", [False, True])
def test_an_edge_without_a_date_is_never_drawn(path, row_order, latest):
    gformat.write(path, [1, 2], [0, 0], edge_data={"time": [5, MISSING]}, row_order=row_order)
    assert NeighborSampler(path, [2], time="time", latest=latest).sample([0], times=9).edge_ids.tolist() == [0]


@pytest.mark.parametrize(("data", "option"), [("edge_data", "row_order"), ("node_data", "reorder")])
def test_a_scan_of_a_large_relation_names_its_cure_once(path, monkeypatch, caplog, data, option):
    """It takes a file in another order, and no room for a copy in this one."""
    monkeypatch.setattr(_plan, "_SLOW_SCAN_EDGES", 2)
    for order, cache in (({}, 0), ({}, None), ({option: "time"}, 0)):
        gformat.write(path, [0, 1], [0, 0], force=True, **{data: {"time": [2, 1]}}, **order)
        sampler = NeighborSampler(gformat.open(path, cache=cache), [1], time="time", latest=True)
        for _ in range(2):
            sampler.sample([0], times=5)
    assert [message.split()[-2] for message in caplog.messages] == ["--" + option.replace("_", "-")]


@pytest.mark.parametrize("data", ["edge_data", "node_data"])
@pytest.mark.parametrize("spread", [4, 2**62, 1e300])
def test_a_copy_in_time_order_gives_what_a_scan_gives(path, monkeypatch, data, spread):
    """Small times tie, and large ones take several passes of the sort."""
    monkeypatch.setattr(_time_order, "_STEP_EDGES", 64)
    random = np.random.default_rng(0)
    src, dst = (300 * random.random((2, 300)) ** 3).astype(int)
    times = (random.uniform(-1, 1, 300) * spread).astype(type(spread))
    gformat.write(path, src, dst, num_nodes=300, weights=np.arange(300.0), num_partitions=3, **{data: {"time": times}})
    results = []
    for cache in (0, None):
        sampler = NeighborSampler(gformat.open(path, cache=cache), [3, 2], time="time", latest=True)
        batch = sampler.sample(np.arange(20), times=times[:20])
        results.append([each.tolist() for each in (batch.nodes, batch.src, batch.edge_ids, batch.weights)])
    assert results[0] == results[1] and results[0][2] == results[0][3] != []
