import multiprocessing
import sys
from pathlib import Path

import numpy as np
import pytest

import gformat
from gformat.torch import NeighborLoader


def worker_kilobytes(path, count, method):
    """Anonymous and shared memory: all that the worker holds apart from the file's pages."""
    nodes = np.arange(count)
    gformat.write(path, nodes[::-1], nodes, node_data={"x": np.ones((count, 32), np.float32)}, force=True)
    options = {"batch_size": 256, "shuffle": True, "num_workers": 1, "multiprocessing_context": method}
    before = set(multiprocessing.active_children())
    batches = iter(NeighborLoader(path, [2, 2], input_nodes=nodes, **options))
    for _ in range(20):
        next(batches)
    (worker,) = set(multiprocessing.active_children()) - before
    lines = Path(f"/proc/{worker.pid}/smaps_rollup").read_text().splitlines()[1:]
    sizes = {line.split(":")[0]: int(line.split()[1]) for line in lines}
    shared = int(Path(f"/proc/{worker.pid}/status").read_text().split("RssShmem:")[1].split()[0])
    if method != "fork":
        return sizes["Anonymous"] + shared
    own = int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])
    return max(sizes["Anonymous"] - own, 0) + shared  # a forked worker starts with its parent's pages


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_workers_memory_does_not_grow_with_the_graph(path, method):
    small, large = (worker_kilobytes(path, count, method) for count in (20_000, 2_000_000))
    assert large - small < 8_000  # the larger file has 280 MB, and its seeds 16 MB
