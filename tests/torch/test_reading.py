"""Loaders on files that are read by request: their plan, their counts, and how their threads end."""

import _thread
import gc
import logging
import os
import threading
import time

import numpy as np
import pytest
import torch

import gformat
from conformance.run import SUITE
from gformat._files.maps import is_resident, map_file
from gformat._store import plan
from gformat.torch import LinkNeighborLoader, NeighborLoader
from gformat.torch._loaders.prefetch import THREAD_PREFIX, on_threads
from tests.torch.small_graphs import first, seeds_of

NODES = 4096
OPTIONS = {"batch_size": 512, "shuffle": True, "seed": 0}


@pytest.fixture
def wide(path):
    """It has 2 MiB of features, in rows of one sector."""
    rng = np.random.default_rng(0)
    features = {"x": rng.random((NODES, 128), np.float32)}
    edge_data = {"val": rng.random(20_000) < 0.05, "rating": rng.integers(1, 6, 20_000)}
    ends = rng.integers(0, NODES, (2, 20_000))
    gformat.write(path, *ends, num_nodes=NODES, node_data=features, edge_data=edge_data, num_partitions=2)
    return path


def loader_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith(THREAD_PREFIX)]


def assert_same(found, expected):
    found, expected = list(found), list(expected)
    assert len(found) == len(expected) > 1
    for ours, theirs in zip(found, expected):
        torch.testing.assert_close(ours.to_dict(), theirs.to_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("options", [{}, {"threads": 0}, {"num_workers": 2}], ids=str)
@pytest.mark.parametrize("access", ["read", "direct"])
def test_batches_do_not_depend_on_how_the_file_is_read(wide, access, options):
    graph = gformat.open(wide, access=access, cache="256K")
    assert_same(NeighborLoader(graph, [3], **OPTIONS, **options), NeighborLoader(wide, [3], **OPTIONS))
    links = [2], "val", "rating"
    assert_same(LinkNeighborLoader(graph, *links, **OPTIONS, **options), LinkNeighborLoader(wide, *links, **OPTIONS))


@pytest.mark.parametrize("options", [{}, {"threads": 0}, {"num_workers": 2}], ids=str)
def test_each_loader_counts_its_own_reads(wide, options):
    graph = gformat.open(wide, access="direct", cache="256K")
    loader, idle = (NeighborLoader(graph, [], batch_size=512, **options) for _ in range(2))
    list(loader)
    stats = loader.io_stats
    assert stats.hits + stats.misses == NODES and stats.requests > 0
    assert stats.misses * 512 <= stats.bytes_read <= 2 * NODES * 512
    assert idle.io_stats.bytes_read == 0


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 2, "merge_relations": True}], ids=str)
def test_a_second_epoch_comes_from_a_cache_that_holds_all(wide, options):
    loader = NeighborLoader(gformat.open(wide, access="read", cache="16M"), [], **OPTIONS, **options)
    list(loader)
    before = loader.io_stats
    list(loader)
    second = loader.io_stats - before
    assert (second.hits, second.misses, second.bytes_read) == (NODES, 0, 0)


def test_a_file_that_fits_is_mapped_in_silence_and_without_threads(wide, caplog):
    loader = NeighborLoader(wide, [2], **OPTIONS)
    for _ in loader:
        assert not loader_threads()
    assert loader.io_stats.requests == 0 and not caplog.records


def test_a_file_that_does_not_fit_is_read_ahead_and_says_so_once(wide, caplog, monkeypatch):
    expected = list(NeighborLoader(gformat.open(wide, access="mmap"), [2], **OPTIONS))
    for name, value in {"_ALWAYS_FITS": 0, "_LEAST_RESERVE": 0, "_LEAST_CACHE": 1 << 16}.items():
        monkeypatch.setattr(plan, name, value)
    monkeypatch.setattr(plan, "free_bytes", lambda: 1 << 20)
    monkeypatch.setattr(plan, "_plans", type(plan._plans)())  # those of other tests would claim some of that memory
    training, validation = (NeighborLoader(wide, [2], **OPTIONS) for _ in range(2))
    batches = iter(training)
    found = [next(batches)]
    assert loader_threads()
    assert_same([*found, *batches], expected)
    list(validation)
    (record,) = caplog.records
    assert record.levelno == logging.WARNING and "reading 'x'" in record.message and "mapping indptr" in record.message


def test_an_early_exit_leaves_no_thread(wide):
    first(NeighborLoader(gformat.open(wide, access="direct"), [2], **OPTIONS))
    assert not loader_threads()


def test_ctrl_c_leaves_no_thread_and_a_sound_cache(wide):
    loader = NeighborLoader(gformat.open(wide, access="direct", cache="256K"), [3], **OPTIONS)
    first(loader)
    with pytest.raises(KeyboardInterrupt):
        for _ in range(20):  # Python drops an interrupt that arrives during a finalizer
            timer = threading.Timer(0.02, _thread.interrupt_main)
            timer.start()
            while timer.is_alive():
                list(loader)
    for thread in loader_threads():  # the interrupt may have cut the wait for them short
        thread.join(30)
    assert not loader_threads()
    loader.set_epoch(0)
    assert_same(loader, NeighborLoader(wide, [3], **OPTIONS))


def test_a_pass_that_is_collected_on_its_own_thread_does_not_wait_for_itself():
    dropped, collected = threading.Event(), threading.Event()

    def task(number):
        if number == 1:
            dropped.wait(30)
            gc.collect()
            collected.set()

    cycle = [on_threads(task, range(3), threads=1, ahead=1)]
    cycle.append(cycle)
    next(cycle[0])
    (thread,) = loader_threads()
    del cycle
    dropped.set()
    thread.join(30)
    assert collected.is_set() and not thread.is_alive()


def test_a_short_read_reaches_the_training_loop(wide):
    loader = NeighborLoader(gformat.open(wide, access="direct", cache="256K"), [], batch_size=512)
    os.truncate(wide, os.path.getsize(wide) // 2)
    with pytest.raises(gformat.GFormatError, match=wide.name):
        list(loader)
    assert not loader_threads()


def test_retired_nodes_are_neither_default_seeds_nor_negatives():
    graph = gformat.open(SUITE / "valid/retired-integer.gf")
    assert graph.retired.tolist() == [1, 4, 5]
    loader = NeighborLoader(graph, [1], batch_size=3)
    assert seeds_of(loader) == [[0, 2, 3], [6]] and first(loader).input_id.tolist() == [0, 2, 3]
    batch = first(LinkNeighborLoader(graph, [], neg_sampling_ratio=50))
    assert set(batch.n_id.tolist()) == {0, 2, 3, 6}


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="needs a way to empty the page cache")
def test_a_first_pass_brings_all_mapped_features_into_the_page_cache(path):
    gformat.write(path, [0], [1], num_nodes=NODES, node_data={"x": np.ones((NODES, 2048), np.float32)})
    loader = NeighborLoader(path, [1])
    with open(path, "rb") as file:
        middle = map_file(file.fileno(), 8 << 20, 16 << 20)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if is_resident(middle):
        pytest.skip("this file system keeps its files in memory")
    iter(loader)  # no batch is made, so nothing else reads the features
    deadline = time.monotonic() + 60
    while not is_resident(middle) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert is_resident(middle)
