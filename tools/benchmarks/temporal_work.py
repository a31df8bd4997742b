"""Both sides of the temporal benchmark. Each gives a digest of one batch's edge ids, in their order."""

import hashlib
from pathlib import Path

import numpy as np
from shared_work import FANOUTS, load


def _rounds(sample, seeds, times):
    yield
    while True:
        edges = sum(len(sample(*batch)[0]) for batch in zip(range(len(seeds)), seeds, times))
        yield
        edge_ids = np.asarray(sample(0, seeds[0], times[0])[1], np.int64)
        yield {"edges": edges, "digest": hashlib.sha256(edge_ids.tobytes()).hexdigest()}


def ours(threads, folder, strategy, order):
    from gformat.sampling import NeighborSampler

    sampler = NeighborSampler(Path(folder, f"{order}.gf"), FANOUTS, time="time", latest=strategy == "last")

    def sample(number, seeds, times):
        batch = sampler.sample(seeds, number, times=times)
        return batch.src, batch.edge_ids

    return _rounds(sample, *load(folder, f"{order}_seeds", "seed_times"))


def pyg_lib(threads, folder, strategy):
    import torch
    from pyg_lib.sampler import neighbor_sample

    names = ("indptr", "indices", "edge_ids", "times", "by_time_seeds", "seed_times")
    indptr, indices, ids, node_times, all_seeds, all_times = map(torch.from_numpy, load(folder, *names))
    options = {"node_time": node_times, "csc": True, "disjoint": True, "temporal_strategy": strategy}

    def sample(number, seeds, times):
        src, _, _, places, _, _ = neighbor_sample(indptr, indices, seeds, FANOUTS, seed_time=times, **options)
        return src, ids[places]

    return _rounds(sample, all_seeds, all_times)
