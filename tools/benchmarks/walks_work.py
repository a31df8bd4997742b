"""Both sides of the benchmark of random walks."""

from pathlib import Path

import numpy as np
from shared_work import load

LENGTH = 40


def _rounds(folder, count, walk):
    """Each round reports how often a walk went straight back, which both sides must agree on."""
    (indptr,) = load(folder, "walks_indptr")
    starts = np.random.default_rng(0).choice(np.flatnonzero(np.diff(indptr)), count)
    yield
    while True:
        walks = walk(starts)
        yield
        yield {"steps": count * LENGTH, "returns": float((walks[:, 2:] == walks[:, :-2]).mean())}


def ours(threads, folder, p, q, count):
    import gformat
    from gformat.sampling import random_walks

    graph = gformat.open(Path(folder, "walks.gf"))
    return _rounds(folder, count, lambda starts: random_walks(graph, starts, LENGTH, p, q, threads=threads))


def torch_cluster(threads, folder, p, q, count):
    import torch
    import torch_cluster  # noqa: F401 (it registers the operator, which is called with a CSR that is ready)

    indptr, indices = map(torch.from_numpy, load(folder, "walks_indptr", "walks_indices"))

    def walk(starts):
        return torch.ops.torch_cluster.random_walk(indptr, indices, torch.from_numpy(starts), LENGTH, p, q)[0].numpy()

    return _rounds(folder, count, walk)
