"""GraphSAINT, ShaDow, HGT, clusters and inference, against PyG on torch-sparse."""

import itertools
import sys

import numpy as np
from measuring import in_turns, race, worker
from report import COLUMNS, by_time, figure

import gformat

KINDS = ("GraphSAINT by nodes", "GraphSAINT by edges", "GraphSAINT by walks", "ShaDow", "HGT", "Clusters")
ROUNDS = 3


def _workers(inputs, name, **case):
    pythons = {"gformat.torch": sys.executable, "torch_geometric.loader": inputs.python_of("pyglib")}
    return [worker(python, f"other_loaders_work.{name}", 1, side=side, **case) for side, python in pythons.items()]


def _batches(inputs):
    cases = list(itertools.product(KINDS, ("small", "large")))
    our_worker, their_worker = _workers(inputs, "epochs", pause=0, cases=cases, rounds=1 + ROUNDS)
    with our_worker as our_round, their_worker as their_round:
        for kind, size in cases:
            ours, theirs = in_turns([our_round, their_round], ROUNDS)
            assert abs(ours["nodes"] / theirs["nodes"] - 1) < 0.1, (kind, ours, theirs)
            ours, theirs = ({"seconds": each["seconds"] / each["batches"]} for each in (ours, theirs))
            yield by_time(f"{kind}, {size}: a batch", ours, "PyG", theirs)


def _bytes_read():
    with open("/proc/self/io") as counts:
        return next(int(line.split()[1]) for line in counts if line.startswith("read_bytes"))


def _layer_from_disk(inputs):
    from torch_geometric.nn import GraphSAGE

    rng = np.random.default_rng(0)
    path = inputs.data / "inference.gf"
    x = rng.random((1_000_000, 64), np.float32)
    gformat.write(path, *rng.integers(0, len(x), (2, 10_000_000)), node_data={"x": x}, force=True)
    before = _bytes_read()
    gformat.torch.infer(gformat.open(path, access="direct", cache="64M"), GraphSAGE(64, 64, num_layers=1))
    read = _bytes_read() - before
    path.unlink()
    return "One layer from disk: bytes read", f"{figure(read / 1e9)} GB", "limit: the features", "0.256 GB", ""


def run(inputs):
    ours, theirs = race(*_workers(inputs, "exact"), rounds=1, warm_up=0)
    assert ours["batches"] == theirs["batches"]
    yield COLUMNS
    yield from _batches(inputs)
    ours, theirs = race(*_workers(inputs, "inference"), rounds=ROUNDS)
    np.testing.assert_allclose(ours["rows"], theirs["rows"], atol=1e-4)
    yield by_time("Inference in memory", ours, "PyG", theirs, memory=True)
    yield _layer_from_disk(inputs)
