"""An epoch of either side's loader; or, as a script, its first batch: python loader_work.py MODULE FOLDER JSON."""

import importlib
import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from shared_work import FANOUTS


def check_batch(folder, batch):
    x = np.load(Path(folder, "x.npy"), mmap_mode="r")
    assert np.array_equal(batch.x[::997], x[batch.n_id[::997].numpy()]) and len(batch.e_id) == batch.num_edges


def epoch(threads, folder, side, options):
    yield from _epochs(folder, importlib.import_module(side).make_loader(folder, **options))


def _loader_of_data(folder, package):
    """Makes loaders of one `Data`, whose edges are in no order. The sides differ in the import alone."""
    import torch
    from torch_geometric.data import Data

    x, edge_index, seeds = (torch.from_numpy(np.load(Path(folder, f"{name}.npy"))) for name in ("x", "ends", "seeds"))
    kind = importlib.import_module(package).NeighborLoader
    return partial(kind, Data(x, edge_index), FANOUTS, seeds.flatten(), batch_size=1024)


def epoch_of_data(threads, folder, package):
    yield from _epochs(folder, _loader_of_data(folder, package)())


def making(threads, folder, package):
    make = _loader_of_data(folder, package)
    yield
    while True:
        loader = make()
        yield
        check_batch(folder, next(iter(loader)))
        del loader
        yield {}


def _epochs(folder, loader):
    yield
    while True:
        edges = 0
        for batch in loader:
            edges += batch.num_edges
        yield
        check_batch(folder, batch)
        yield {"edges": edges}


if __name__ == "__main__":
    import torch_geometric  # noqa: F401  (both sides need it, so its import is not timed)

    start = time.perf_counter()
    first = next(iter(importlib.import_module(sys.argv[1]).make_loader(sys.argv[2], **json.loads(sys.argv[3]))))
    print(time.perf_counter() - start)
    check_batch(sys.argv[2], first)
