"""What is mapped and what is cached, for some amounts of free memory."""

import logging
import pickle

import numpy as np
import pytest

import gformat
from gformat._graph.views import store_of
from gformat._store import plan
from gformat._store.plan import Plan, Use

MIB = 1 << 20
USES = {
    "indptr": Use("indptr", 32 * MIB, is_topology=True, mappable=True),
    "indices": Use("indices", 1024 * MIB, is_topology=True, mappable=True),
    "y": Use("'y'", 64 * MIB, is_topology=False, mappable=True, is_node_data=True),
    "x": Use("'x'", 4096 * MIB, is_topology=False, mappable=True, is_node_data=True),
}


@pytest.fixture
def planned(monkeypatch):
    def make(free, access="auto", budget=None, **processes):
        monkeypatch.setattr(plan, "free_bytes", lambda: free * MIB)
        monkeypatch.setattr(plan, "_plans", type(plan._plans)())
        made = Plan("g.gf", access, budget)
        made.add(USES, **processes)
        return made

    return make


def mapped(made):
    return {key for key in USES if made.choice(key).mapped}


def cache_bytes(made):
    """Of one rank. Each of its workers caches the topology."""
    of_topology = sum(made.choice(key).cache_bytes for key in ("indptr", "indices"))
    return of_topology * max(made.workers, 1) + sum(made.choice(key).cache_bytes for key in ("x", "y"))


@pytest.mark.parametrize(
    ("free", "expected"),
    [(8000, set(USES)), (2560, {"indptr", "indices", "y"}), (1024, {"indptr"}), (100, set())],
)
def test_the_topology_has_first_claim(planned, free, expected):
    assert mapped(planned(free)) == expected


@pytest.mark.parametrize("free", [1024, 1740, 2560, 5000])
@pytest.mark.parametrize(("workers", "ranks"), [(0, 1), (2, 1), (1, 2)])
def test_all_processes_together_stay_within_what_is_free(planned, free, workers, ranks):
    made = planned(free, workers=workers, ranks=ranks)
    taken = sum(USES[key].size for key in mapped(made)) + cache_bytes(made) * ranks
    assert 0.15 * free * MIB < taken <= (free - 256) * MIB


def test_the_caller_overrides_it(planned):
    assert mapped(planned(100, access="mmap")) == set(USES)
    assert 200 * MIB < cache_bytes(planned(2560, budget=256 * MIB)) <= 256 * MIB
    assert 200 * MIB < cache_bytes(planned(1024, budget=256 * MIB, workers=2)) <= 256 * MIB


def test_a_second_graph_gets_what_the_first_has_left(planned):
    first = planned(2560)
    second = Plan("h.gf", "auto", None)
    second.add(USES)
    assert cache_bytes(first) + cache_bytes(second) < 2560 * MIB


def test_it_is_said_once_and_not_by_workers(planned, caplog):
    made = planned(2560)
    pickle.loads(pickle.dumps(made)).announce("")
    assert not caplog.records
    made.announce("")
    made.announce("")
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert "does not fit the 2.5 GiB that is free: reading 'x' (4.0 GiB) through a cache of" in record.message


def test_indexing_node_data_follows_the_plan(model, path, monkeypatch):
    monkeypatch.setattr(plan, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(plan, "free_bytes", lambda: 0)
    graph = model.open(path)
    np.testing.assert_array_equal(graph.node_data["x"][[5, 50]], model.x[[5, 50]])
    assert store_of(graph).parts.io.total().misses == 2
    assert store_of(gformat.open(path)).parts.plan is store_of(graph).parts.plan
