"""Both sides of the benchmark of many relations. A round is 10 batches of 256 seeds, at fanouts 5, 5."""

import time
from pathlib import Path

import numpy as np

FANOUTS = [5, 5]


def _rounds(count_edges, num_nodes, **results):
    random = np.random.default_rng(6)
    batches = [random.choice(num_nodes, 256, replace=False) for _ in range(10)]
    yield
    while True:
        edges = sum(count_edges(number, seeds) for number, seeds in enumerate(batches))
        yield
        yield {"edges": edges, **results}


def ours(threads, path, num_nodes, merged=True):
    from gformat.sampling import NeighborSampler

    start = time.perf_counter()
    sampler = NeighborSampler(path, FANOUTS)
    sampler.sample([0], 0)
    first = time.perf_counter() - start

    def count_edges(number, seeds):
        batch = sampler.sample(seeds, number)
        if merged:
            return len(batch.merged().edge_ids)
        return sum(len(src) for src, _ in zip(batch.src.values(), batch.edge_ids.values()))

    return _rounds(count_edges, num_nodes, first=first)


def pyg_lib(threads, path, num_nodes):
    import torch
    from pyg_lib.sampler import hetero_neighbor_sample

    src, relations, dst = np.load(Path(path).with_suffix(".npy"))
    order = np.lexsort((dst, relations))
    indptrs = {}
    indices = {}
    for number, edges in enumerate(np.split(order, np.bincount(relations).cumsum()[:-1])):
        key = ("node", f"r{number}", "node")
        indptrs[key] = torch.from_numpy(np.append(0, np.bincount(dst[edges], minlength=num_nodes).cumsum()))
        indices[key] = torch.from_numpy(src[edges])
    fanouts = dict.fromkeys(indptrs, FANOUTS)

    def count_edges(number, seeds):
        sources, *_ = hetero_neighbor_sample(indptrs, indices, {"node": torch.from_numpy(seeds)}, fanouts, csc=True)
        return sum(map(len, sources.values()))

    return _rounds(count_edges, num_nodes)
