"""An epoch of either side's loader; or, as a script, its first batch: python loader_work.py MODULE FOLDER JSON."""

import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np


def check_batch(folder, batch):
    x = np.load(Path(folder, "x.npy"), mmap_mode="r")
    assert np.array_equal(batch.x[::997], x[batch.n_id[::997].numpy()]) and len(batch.e_id) == batch.num_edges


def epoch(threads, folder, side, options):
    loader = importlib.import_module(side).make_loader(folder, **options)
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
