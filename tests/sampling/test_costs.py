"""A sample costs what it returns, and a sampler holds nothing that it should not."""

import os
import pickle
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import gformat
from gformat._draws import edges
from gformat._files import maps, sources
from gformat._rows import huge_pages
from gformat._runtime import allocation
from gformat.sampling import NeighborSampler, _stored_rows

HUB = 100_000


def write_star(path, **options):
    """Edge i goes from node i + 1 to node 0, at the time i."""
    gformat.write(path, np.arange(1, HUB + 1), np.zeros(HUB, int), edge_data={"time": np.arange(HUB)}, **options)


@pytest.mark.parametrize("row_order", ["neighbor", "time"])
def test_disjoint_induced_subgraphs_do_not_copy_a_hub_for_each_seed(path, row_order):
    write_star(path, row_order=row_order)
    sampler = NeighborSampler(path, [2], induced=True, disjoint=True)
    sampler.sample([0], 0)
    tracemalloc.start()
    batch = sampler.sample([0] * 100, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(batch.src) == 200 and peak < 4 << 20


@pytest.mark.parametrize("latest", [False, True])
def test_excluding_links_does_not_scan_a_hub(path, monkeypatch, latest):
    """The kernels' scratch space shows how many edges they listed."""
    listed = []

    def scratch(longest, make=edges._listed_edges):
        listed.append(np.full_like(make(longest), -1))
        return listed[-1]

    write_star(path, row_order="time")
    monkeypatch.setattr(edges, "_listed_edges", scratch)
    linked = range(HUB - 99, HUB + 1)
    batch = NeighborSampler(path, [5], time="time", latest=latest).sample_links(
        linked, [0] * 100, 0, times=HUB, exclude=True
    )
    assert len(batch.src) == 500 and batch.edge_ids.max() < HUB - 100
    assert 0 < np.count_nonzero(listed[0] >= 0) < 300


def test_large_batches_reuse_the_memory_of_dropped_ones_alone(path, monkeypatch):
    monkeypatch.setattr(allocation, "_MOST", HUB)
    write_star(path)
    sampler = NeighborSampler(path, [HUB // 2])
    held = sampler.sample([0], 0)
    arrays = [held.nodes, held.src, held.edge_ids]
    copies = [array.copy() for array in arrays]
    del held
    tracemalloc.start()
    for seed in range(1, 4):
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        assert len(sampler.sample([0], seed).src) == HUB // 2
    added = tracemalloc.get_traced_memory()[1] - before
    tracemalloc.stop()
    assert added < HUB and all(map(np.array_equal, arrays, copies))


def test_a_map_that_is_read_much_is_offered_for_huge_pages_once(path, monkeypatch):
    offered = []
    monkeypatch.setattr(huge_pages, "_LEAST_BYTES", 0)
    monkeypatch.setattr(sources, "collapse_pages", lambda page: offered.append(maps.collapse_pages(page)))
    write_star(path)
    sampler = NeighborSampler(path, [5000])
    counts = []
    for _ in range(8):
        batch = sampler.sample([0], 0)
        assert (batch.nodes[batch.src] == batch.edge_ids + 1).all()
        for thread in threading.enumerate():
            if thread.name == "gformat-huge-pages":
                thread.join()
        counts.append(len(offered))
    assert counts[0] == 0 < counts[4] == counts[7]


@pytest.mark.parametrize("options", [{"weighted": True}, {"edge_mask": "train"}, {}], ids=str)
def test_rows_that_are_not_mapped_are_copied_a_few_at_a_time(path, monkeypatch, options):
    """The rows of the batch have 400,000 edges. Even without options, they are searched for the links."""
    dst = np.arange(400).repeat(1000)
    src = np.arange(len(dst)) % 1000
    gformat.write(path, src, dst, weights=np.ones(len(dst), "f4"), edge_data={"train": src % 2 == 0})
    monkeypatch.setattr(_stored_rows, "_CHUNK_EDGES", 5000)
    sampler = NeighborSampler(gformat.open(path, access="read", cache="1M"), [2], **options)
    links = {"src": np.arange(200), "dst": np.arange(200, 400), "rng_seed": 0, "exclude": True}
    sampler.sample_links(**links)
    tracemalloc.start()
    batch = sampler.sample_links(**links)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
    assert batch.edge_ids.tolist() == NeighborSampler(path, [2], **options).sample_links(**links).edge_ids.tolist()


class Custom(NeighborSampler):
    def __init__(self, graph, note):
        super().__init__(graph, [2], weighted=True)
        self.note = note


def test_a_subclass_and_its_batch_pickle(graph):
    sampler = Custom(graph, "mine")
    again = pickle.loads(pickle.dumps(sampler))
    assert type(again) is Custom and again.note == "mine"
    batch = pickle.loads(pickle.dumps(again.sample([1], 7)))
    assert batch.weights.tolist() == sampler.sample([1], 7).weights.tolist()


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="it reads Linux's list of maps")
def test_closing_a_graph_frees_its_map_while_a_sampler_and_batch_live(path):
    gformat.write(path, [1, 2], [0, 0], node_data={"time": [5, 1, 9]})
    graph = gformat.open(path)
    sampler = NeighborSampler(graph, [2], time="time")
    batch = sampler.sample_links([0], [1], 0, negatives=1, times=5)
    assert str(path) in Path("/proc/self/maps").read_text()
    graph.close()
    assert str(path) not in Path("/proc/self/maps").read_text()
    assert batch.nodes[[batch.link_src[0], batch.link_dst[0]]].tolist() == [0, 1]
