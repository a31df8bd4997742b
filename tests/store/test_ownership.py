"""The store frees what it owns, and takes no more of the process than it needs."""

import gc
import platform
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gformat
from gformat.sampling import NeighborSampler

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")


def holds(path):
    """The process's maps and descriptors of a file."""
    maps = Path("/proc/self/maps").read_text().count(str(path))
    links = [link.resolve() for link in Path("/proc/self/fd").iterdir()]
    return maps + links.count(path)


@pytest.fixture
def without_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("access", ["auto", "read", "direct"])
def test_close_frees_all_while_a_sampler_and_a_partition_live(access, model, path, without_collector):
    graph = gformat.open(model.write(path), access=access)
    sampler = NeighborSampler(graph, [2])
    sampler.sample([0], 0)
    partition = graph.partitions[0]
    assert len(partition.indices) == partition.num_edges
    assert holds(path)
    graph.close()
    assert not holds(path)
    with pytest.raises(gformat.UsageError, match="closed"):
        sampler.sample([0], 0)


def test_an_array_outlives_its_graph(model, path, without_collector):
    with model.open(path) as graph:
        indices = graph.partitions[0].indices
    assert sorted(indices) == sorted(model.src[model.dst < model.bounds[1]])
    del indices
    assert not holds(path)


@pytest.mark.parametrize("access", ["auto", "direct"])
def test_more_parts_open_than_a_process_has_descriptors(access, path, tmp_path):
    nodes = np.arange(250)
    gformat.write(path, nodes, (nodes + 1) % 250, num_partitions=250)
    gformat.split(path, tmp_path / "parts")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = max(int(link.name) for link in Path("/proc/self/fd").iterdir())
    resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + 140, limits[1]))
    try:
        with gformat.open(tmp_path / "parts", access=access) as graph:
            batch = NeighborSampler(graph, [1]).sample(nodes, 0)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert (batch.nodes[batch.src] == (nodes - 1) % 250).all()


_ALLOCATING = """
import sys
from pathlib import Path

import numpy as np

import gformat
from gformat.sampling import NeighborSampler

NeighborSampler(gformat.open(sys.argv[1]), [2]).sample([0], 0)
address = np.empty(20 << 20, np.uint8).ctypes.data
heap = [line for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith("[heap]")][0]
start = int(heap.partition("-")[0], 16)
print(abs(address - start) < 1 << 32)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's threshold for maps")
def test_sampling_leaves_the_allocator_alone(model, path):
    NeighborSampler(model.open(path), [2]).sample([0], 0)  # compiling could free a large block too
    comes_from_heap = subprocess.check_output([sys.executable, "-c", _ALLOCATING, path], text=True)
    assert comes_from_heap.strip() == "False"


def test_an_open_graph_answers_from_what_it_opened_after_the_file_grew(path, tmp_path, save):
    gformat.convert(save("ann bo"), path)
    before = gformat.open(path)
    gformat.convert([path, save("bo cy", "more.txt")], path, force=True)
    gformat.export(before, tmp_path / "before.csv")
    assert (tmp_path / "before.csv").read_text().split() == ["src,dst", "ann,bo"]
    assert gformat.show(before, "bo") != gformat.show(path, "bo")
    assert gformat.diff(before, path) != gformat.diff(before, before)


def test_a_spawned_worker_of_a_replaced_file_is_refused_with_the_cause(path):
    from gformat.torch import NeighborLoader

    gformat.write(path, [0], [1])
    loader = NeighborLoader(path, [1], num_workers=1, multiprocessing_context="spawn")
    gformat.write(path, [0, 1], [1, 2], force=True)
    with pytest.raises(gformat.FileError, match="was replaced"):
        next(iter(loader))
