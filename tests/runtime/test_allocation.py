import gc
import os
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from gformat._runtime import allocation

FLOAT = np.dtype(np.float32)


@pytest.fixture
def recycler(monkeypatch):
    monkeypatch.setattr(allocation, "_MOST", 0)
    return allocation.Recycler()


@pytest.mark.parametrize("keep", [lambda a: a[5:, 1], lambda a: a.view(np.uint8).T, memoryview, torch.from_numpy])
def test_memory_is_used_again_only_when_nothing_refers_to_it(recycler, keep):
    first = recycler.empty((1000, 8), FLOAT)
    address, kept = first.ctypes.data, keep(first)
    del first
    second = recycler.empty((1000, 8), FLOAT)
    assert second.ctypes.data != address
    del kept
    third = recycler.empty((1010, 8), FLOAT)
    assert (third.ctypes.data, third.shape, third.dtype) == (address, (1010, 8), FLOAT)


@pytest.mark.parametrize("rows", [500, 2000])
def test_a_block_of_another_size_is_passed_over(recycler, rows):
    address = recycler.empty((1000, 8), FLOAT).ctypes.data
    assert recycler.empty((rows, 8), FLOAT).ctypes.data != address


def test_an_array_does_not_keep_its_recycler_alive():
    recycler = allocation.Recycler()
    array, reference = recycler.empty((1 << 24,), FLOAT), weakref.ref(recycler)
    del recycler
    array[-1] = 1
    assert reference() is None


def test_a_recycler_lets_go_of_all_but_its_latest_blocks(recycler, monkeypatch):
    monkeypatch.setattr(allocation, "_HELD_BYTES", 0)
    tracemalloc.start()
    arrays = [recycler.empty((1 << 18,), FLOAT) for _ in range(50)]
    del arrays
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 8 << 20 < held < 11 << 20


def test_threads_never_get_one_block_at_once(recycler):
    def fill_and_check(value):
        array = recycler.empty((20_000,), FLOAT)
        array.fill(value)
        return all((array == value).all() for _ in range(5))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(fill_and_check, range(2000)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_lets_go_of_its_parents_blocks(recycler):
    block = weakref.ref(recycler.empty((1000,), FLOAT).base.base.obj.base)
    assert block() is not None
    child = os.fork()
    if not child:
        os._exit(block() is not None)
    assert os.waitpid(child, 0)[1] == 0


def test_pausing_the_collector_leaves_it_as_it_was():
    with pytest.raises(KeyError), allocation.without_collecting():
        cycles = [[] for _ in range(100_000)]
        cycles.append(cycles)
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
    del cycles
    assert gc.collect() > 100_000
