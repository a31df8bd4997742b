"""A graph reuses the memory of dropped results, and of no others."""

import mmap
import weakref

import numpy as np
import pytest

from gformat._runtime import allocation
from gformat.ops import Subgraph, _outputs, spmm

pytestmark = pytest.mark.skipif(not hasattr(mmap, "MADV_FREE"), reason="no memory is kept without MADV_FREE")


@pytest.fixture(autouse=True)
def keep_small_results(monkeypatch):
    monkeypatch.setattr(_outputs, "LEAST_RECYCLED_BYTES", 1)
    monkeypatch.setattr(allocation, "_MOST", 0)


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


def test_few_blocks_are_kept_and_closing_frees_them(model, path, monkeypatch):
    monkeypatch.setattr(allocation, "_HELD_BYTES", 0)
    graph = model.open(path)
    kept = spmm(graph, model.x)
    copy = kept.copy()
    results = [spmm(graph, model.x) for _ in range(10)]
    memories = [watch_memory(result) for result in results]
    del results
    assert len([memory for memory in memories if memory() is not None]) == 8
    graph.close()
    assert all(memory() is None for memory in memories)
    np.testing.assert_array_equal(kept, copy)


@pytest.mark.parametrize("row_shape", [(), (0,), (3,), (1 << 10, 3)])
def test_results_start_on_a_cache_line(row_shape):
    out = spmm(Subgraph.from_coo([0, 1], [2, 3]), np.ones((2, *row_shape)))
    assert out.shape == (2, *row_shape)
    assert out.size == 0 or out.ctypes.data % 64 == 0
