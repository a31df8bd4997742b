"""A graph reuses the memory of dropped results, and of no others."""

import mmap
import weakref

import numpy as np
import pytest

from gformat.ops import _outputs, spmm

pytestmark = pytest.mark.skipif(not hasattr(mmap, "MADV_FREE"), reason="no memory is kept without MADV_FREE")


@pytest.fixture(autouse=True)
def keep_small_results(monkeypatch):
    monkeypatch.setattr(_outputs, "LEAST_SPARE_BYTES", 1)


def watch_memory(result):
    """A weak reference to the array that owns a result's memory."""
    return weakref.ref(result.base.base.obj.base)


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_a_result_is_reused_only_when_its_last_view_is_gone(model, path, layout):
    graph = model.open(path, layout=layout)
    expected = np.zeros(model.x.shape)
    np.add.at(expected, model.dst, model.x[model.src])
    view = spmm(graph, model.x)[:, 1:]
    memory = watch_memory(view)
    other = spmm(graph, -model.x)
    assert not np.shares_memory(view, other)
    np.testing.assert_allclose(view, expected[:, 1:], atol=1e-4)

    view[...] = np.nan
    del view
    again = spmm(graph, model.x)
    assert np.shares_memory(again, memory())
    np.testing.assert_allclose(again, expected, atol=1e-4)


def test_few_blocks_are_kept_and_closing_frees_them(model, path):
    graph = model.open(path)
    kept = spmm(graph, model.x)
    copy = kept.copy()
    results = [spmm(graph, model.x) for _ in range(_outputs.MOST_SPARES + 2)]
    memories = [watch_memory(result) for result in results]
    del results
    assert len([memory for memory in memories if memory() is not None]) == _outputs.MOST_SPARES
    graph.close()
    assert all(memory() is None for memory in memories)
    np.testing.assert_array_equal(kept, copy)


def test_a_block_of_another_size_is_passed_over():
    spares = _outputs.SpareOutputs()
    small = watch_memory(spares.empty((10,), np.dtype(np.float32)))
    large = spares.empty((1 << 20,), np.dtype(np.float32))
    assert not np.shares_memory(large, small())
    assert np.shares_memory(spares.empty((10,), np.dtype(np.float32)), small())


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (5,), (1 << 15, 3)])
def test_results_start_on_a_cache_line(shape):
    out = _outputs.aligned_empty(shape, np.dtype(np.float64))
    assert out.shape == shape
    assert out.size == 0 or out.ctypes.data % 64 == 0
