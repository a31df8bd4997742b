"""The cached source alone: what it reads, what it keeps, and how it fails."""

import multiprocessing
import os
import pickle
import shutil
import signal
import threading
import tracemalloc

import numpy as np
import pytest

import gformat
from gformat._files.scattered import aio, local
from gformat._graph.views import store_of
from gformat._rows import rows
from gformat._runtime.limits import resident_bytes
from gformat._store import plan
from gformat.sampling import NeighborSampler
from tests.servers import serve

NODES = 20_000
X = np.random.default_rng(0).random((NODES, 128), np.float32)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "g.gf"
    gformat.write(path, [0], [1], num_nodes=NODES, node_data={"x": X}, num_partitions=2, align={"x": 4096})
    return path


def read(graph, nodes):
    """Checks the features of some nodes, and gives what reading them cost."""
    store = store_of(graph)
    before = store.parts.io.total()
    np.testing.assert_array_equal(rows.take(store.node_type(None).data["x"], np.array(nodes)), X[nodes])
    return store.parts.io.total() - before


def test_a_row_is_read_once_and_neighbouring_rows_together(file):
    graph = gformat.open(file, access="read", cache="1M")
    cost = read(graph, [9000, 12, 10, 11, 9000])
    assert (cost.bytes_read, cost.requests, cost.hits, cost.misses) == (4 * 512, 2, 0, 5)
    cost = read(graph, [12, 9000, 13])
    assert (cost.bytes_read, cost.requests, cost.hits, cost.misses) == (512, 1, 2, 1)


def test_frequent_rows_outlast_a_flood_of_rare_ones(file):
    graph = gformat.open(file, access="read", cache="1M")
    order = np.random.default_rng(1).permutation(NODES)
    frequent = order[:500]
    for _ in range(3):
        read(graph, frequent)
    read(graph, order[500:])
    assert read(graph, frequent).hit_rate > 0.99


def test_the_cache_follows_a_change_in_what_is_wanted(file):
    graph = gformat.open(file, access="read", cache="256K")
    for _ in range(300):
        read(graph, np.arange(400))
    costs = [read(graph, np.arange(5000, 5300)) for _ in range(150)]
    assert costs[1].hit_rate < 0.5
    assert costs[-1].hit_rate == 1


@pytest.mark.parametrize(("shortage", "kept"), [(0, 1), (2 << 20, 2 / 3), (1 << 30, 1 / 4)])
def test_a_cache_gives_memory_back_when_it_gets_short(file, monkeypatch, shortage, kept):
    for name in ("_ALWAYS_FITS", "_LEAST_RESERVE", "_RESERVE_SHARE", "_LEAST_CACHE", "_CODE_BYTES", "_CHECK_SECONDS"):
        monkeypatch.setattr(plan, name, 0)
    monkeypatch.setattr(plan, "_plans", type(plan._plans)())
    monkeypatch.setattr(plan, "_shared", {})
    monkeypatch.setattr(plan, "free_bytes", lambda: 6 << 20)
    graph = gformat.open(file)
    nodes = np.arange(NODES)
    read(graph, nodes)
    hits = read(graph, nodes).hits
    before = resident_bytes()

    monkeypatch.setattr(plan, "free_bytes", lambda: -shortage)
    read(graph, [0])
    if kept == 1 / 4:  # a smaller change could be lost among the process's others
        assert before - resident_bytes() > 1 << 20

    monkeypatch.setattr(plan, "free_bytes", lambda: 0)
    for _ in range(3):
        assert read(graph, nodes).hits == pytest.approx(kept * hits, rel=0.05)


def test_sampling_a_compressed_file_stays_within_the_cache(path):
    count = 1 << 21
    nodes = np.arange(count)
    gformat.write(path, (nodes + 1) % count, nodes, compress=True)  # 24 MiB of topology
    seeds = np.arange(0, count, count // 200)
    NeighborSampler(gformat.open(path, cache="1M"), [2]).sample([0], 0)  # loads the kernels
    sampler = NeighborSampler(gformat.open(path, cache="1M"), [2, 2])
    tracemalloc.start()
    batch = sampler.sample(seeds, 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sorted(batch.nodes) == sorted(np.concatenate([seeds, seeds + 1, seeds + 2]))
    assert peak < 9 << 20


def test_requests_to_a_url_are_merged_and_run_at_once(file):
    with serve(file.parent) as server:
        graph = gformat.open(server.url(file.name), cache="64M")
        read(graph, [0, NODES - 1])  # and the two tables of blocks
        both_asked = threading.Barrier(2, timeout=20)

        def wait_for_the_other(number):
            both_asked.wait()

        server.fault = wait_for_the_other
        cost = read(graph, [*range(4096, 6144), *range(14_096, 16_144)])
    assert (cost.requests, cost.bytes_read) == (2, 2 << 20)


@pytest.mark.parametrize("access", ["read", "direct"])
def test_a_file_that_is_cut_off_raises_and_leaves_no_stale_row(access, file, path):
    shutil.copyfile(file, path)
    graph = gformat.open(path, access=access, cache="1M")
    read(graph, [1, 2])
    os.truncate(path, 1 << 20)
    for _ in range(2):
        with pytest.raises(gformat.FileError, match="cut off"):
            read(graph, [3, NODES - 1])


@pytest.mark.parametrize("access", ["read", "direct"])
def test_a_file_that_is_overwritten_raises(access, file, path, tmp_path):
    shutil.copyfile(file, path)
    other = tmp_path / "other.gf"
    gformat.write(other, [0], [1], num_nodes=NODES, node_data={"x": X + 1}, num_partitions=2, align={"x": 4096})
    graph = gformat.open(path, access=access, cache="1M")
    read(graph, [1])
    shutil.copyfile(other, path)
    with pytest.raises(gformat.FileError, match="changed"):
        read(graph, [2000])


def test_a_file_that_is_replaced_is_still_the_one_read(file, path):
    shutil.copyfile(file, path)
    graph = gformat.open(path, access="direct", cache="1M")
    gformat.write(path, [0], [1], force=True)
    assert read(graph, [5, NODES - 1]).requests == 2


def test_an_error_of_the_system_raises(file):
    graph = gformat.open(file, access="direct", cache="1M")
    read(graph, [1])
    source = store_of(graph).parts.containers[0].source
    write_only = os.open(os.devnull, os.O_WRONLY)
    with source.descriptor() as plain:
        for number in (plain, source.scattered_descriptor(direct=True).number):
            os.dup2(write_only, number)
    os.close(write_only)
    with pytest.raises(gformat.FileError, match="cannot read"):
        read(graph, [9000])


def _skip_without_a_queue(graph):
    source = store_of(graph).parts.containers[0].source
    if aio.CALLS is None or not source.scattered_descriptor(direct=True).is_direct:
        pytest.skip("no direct, asynchronous reads here")


def test_the_queue_alone_serves_direct_reads(file, monkeypatch):
    graph = gformat.open(file, access="direct", cache=0, verify=False)
    _skip_without_a_queue(graph)
    monkeypatch.setattr(local, "HAS_PREAD", False)
    monkeypatch.delattr(type(store_of(graph).parts.containers[0].source), "read")
    assert read(graph, np.arange(0, NODES, 20)).requests == 1000


def test_signals_do_not_spoil_reads_in_flight(file):
    graph = gformat.open(file, access="direct", cache=0)
    _skip_without_a_queue(graph)
    read(graph, [0])
    earlier = signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    try:
        for first in range(5):
            read(graph, np.arange(first, NODES, 10))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forks_during_reads_spoil_neither_side(file):
    graph = gformat.open(file, access="direct", cache="1M")
    read(graph, np.arange(0, NODES, 7))
    stop = threading.Event()
    rounds = []

    def keep_reading():
        while not stop.is_set():
            rounds.append(read(graph, np.arange(len(rounds) % 11, NODES, 11)))
        rounds.append("ended well")

    reader = threading.Thread(target=keep_reading)
    reader.start()
    for first in range(3):
        child = multiprocessing.get_context("fork").Process(target=read, args=(graph, np.arange(first, NODES, 13)))
        child.start()
        child.join(60)
        assert child.exitcode == 0
    stop.set()
    reader.join()
    assert rounds[-1] == "ended well"


def test_a_pickle_reads_in_the_same_way(file):
    graph = pickle.loads(pickle.dumps(gformat.open(file, access="direct", cache="1M")))
    assert read(graph, [7]).misses == 1
    assert read(graph, [7]).hits == 1
