"""The work of the group "verifying", each with checksums or without."""

from itertools import cycle, islice
from pathlib import Path

from loader_work import check_batch
from measuring import evict
from shared_work import FANOUTS, load

import gformat


def _loader(folder, graph):
    from gformat.torch import NeighborLoader

    return NeighborLoader(graph, FANOUTS, load(folder, "seeds")[0].ravel(), batch_size=1024, edge_data=[], seed=0)


def later_epoch(threads, folder, verify):
    loader = _loader(folder, gformat.open(Path(folder, "graph.gf"), verify=verify))
    yield
    while True:
        for batch in loader:  # noqa: B007 (the last is checked)
            pass
        yield
        check_batch(folder, batch)
        yield {}


def first_batches(threads, folder, verify_in_turn, count, cold=False, **opening):
    path = Path(folder, "graph.gf")
    yield
    for verify in cycle(verify_in_turn):
        with gformat.open(path, verify=verify, **opening) as graph:
            for batch in islice(_loader(folder, graph), count):  # noqa: B007
                pass
            yield
        check_batch(folder, batch)
        del graph, batch
        if cold:
            evict(path)
        yield {}


def plain_read(threads, folder, cold):
    path = Path(folder, "graph.gf")
    buffer = bytearray(1 << 20)
    yield
    while True:
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
        yield
        if cold:
            evict(path)
        yield {}


def one_row(threads, folder, verify, count):
    yield
    while True:
        for _ in range(count):
            with gformat.open(Path(folder, "graph.gf"), verify=verify) as graph:
                degree = len(graph.in_neighbors(graph.num_nodes // 2))
        yield
        yield {"degree": degree}
