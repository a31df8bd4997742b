"""Random walks on the standard graph, made undirected and simple."""

import sys

import numpy as np
from measuring import race, worker
from report import COLUMNS, figure
from shared_work import load

import gformat


def prepare(inputs):
    folder = inputs.prepared("standard")
    if not (folder / "walks.gf").exists():
        (ends,) = load(folder, "ends")
        gformat.write(folder / "walks.gf", *ends, undirected=True, merge="first", drop_self_loops=True, edge_ids=False)
        part = gformat.open(folder / "walks.gf").partitions[0]
        np.save(folder / "walks_indptr.npy", part.indptr.astype(np.int64))
        np.save(folder / "walks_indices.npy", part.indices.astype(np.int64))
    return folder


def run(inputs):
    folder = prepare(inputs)
    yield COLUMNS
    for work, p, q, count in (("Uniform walks, 1 core", 1, 1, 100_000), ("p = 0.5, q = 2, 1 core", 0.5, 2, 10_000)):
        case = {"folder": folder, "p": p, "q": q, "count": count}
        ours = worker(sys.executable, "walks_work.ours", 1, **case)
        results = race(ours, worker(inputs.python_of("cluster"), "walks_work.torch_cluster", 1, **case))
        assert abs(results[0]["returns"] - results[1]["returns"]) < 0.01, results
        mine, other = (result["steps"] / result["seconds"] / 1e6 for result in results)
        yield work, f"{figure(mine)} M steps/s", "torch-cluster", f"{figure(other)} M steps/s", f"{mine / other:.2f}x"
