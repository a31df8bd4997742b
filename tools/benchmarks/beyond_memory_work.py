"""One run of either side's loader on the large graph: python beyond_memory_work.py JSON. It prints its figures."""

import json
import mmap
import re
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from shared_work import FANOUTS

LEAST_BATCHES = 4


class Mark(NamedTuple):
    time: float
    bytes_read: int  # by the whole machine, so that workers and page faults count
    io_stats: object


def gformat_loader(folder, seeds, file="graph.gf", access=None, **options):
    import gformat
    from gformat.torch import NeighborLoader

    graph = folder / file
    if access:
        graph = gformat.open(graph, access=access)
    return NeighborLoader(graph, FANOUTS, seeds, batch_size=1024, **options)


def pyg_loader(folder, seeds):
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    warnings.simplefilter("ignore")  # of tensors that cannot be written to
    x = np.load(folder / "x.npy", "r")
    ends = np.load(folder / "sorted_ends.npy", "r")
    data = Data(torch.from_numpy(x), torch.from_numpy(ends))
    loader = NeighborLoader(data, FANOUTS, seeds, batch_size=1024, is_sorted=True)
    for array in (x, ends):  # not sooner, since making the loader reads the edges in order
        array.base.madvise(mmap.MADV_RANDOM)
    return loader


def mark(loader):
    kibibytes = re.search(r"pgpgin (\d+)", Path("/proc/vmstat").read_text())[1]
    return Mark(time.perf_counter(), 1024 * int(kibibytes), getattr(loader, "io_stats", None))


def check(folder, kept, tolerance):
    x = np.load(folder / "x.npy", "r")
    x.base.madvise(mmap.MADV_RANDOM)
    for nodes, rows in kept:
        assert np.abs(x[nodes] - rows).max() <= tolerance


def main(folder, side, seconds, **options):
    folder = Path(folder)
    seeds = torch.from_numpy(np.load(folder / "seeds.npy").ravel())
    loader = {"gformat": gformat_loader, "pyg": pyg_loader}[side](folder, seeds, **options)
    marks = [mark(loader)]
    kept = []
    for batch in loader:
        kept.append((batch.n_id[::4999].numpy().copy(), batch.x[::4999].numpy().copy()))
        del batch
        marks.append(mark(loader))
        if marks[-1].time - marks[0].time > seconds and len(kept) >= LEAST_BATCHES:
            break
    tolerance = 0
    if options.get("file") == "qint8.gf":
        tolerance = 1 / 250
    check(folder, kept, tolerance)

    middle = marks[len(marks) // 2]
    last = marks[-1]
    count = len(marks) - 1 - len(marks) // 2
    result = {
        "batches": len(kept),
        "seconds": (last.time - middle.time) / count,
        "bytes": (last.bytes_read - middle.bytes_read) / count,
    }
    if last.io_stats is not None:
        stats = last.io_stats - middle.io_stats
        result |= {"requests": stats.requests / count, "hit_rate": stats.hit_rate}
    print(json.dumps(result))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
