"""Sampling by node time on the standard graph, where each node has a random second of one year."""

import shutil
import sys

import numpy as np
from measuring import race, worker
from report import COLUMNS, by_rate
from shared_work import load

import gformat

YEAR = 365 * 24 * 3600


def _write_inputs(source, folder):
    """Two files of one graph: `by_time.gf` numbers the nodes by time, and `unordered.gf` does not.

    pyg-lib gets the first numbering, with each row sorted by time and then edge id, as PyG would sort it.
    """
    ends, seeds, indptr = load(source, "ends", "seeds", "indptr")
    num_nodes = len(indptr) - 1
    random = np.random.default_rng(4)
    times = random.integers(0, YEAR, num_nodes)
    options = {"num_nodes": num_nodes, "node_data": {"time": times}, "num_partitions": 8}
    gformat.write(folder / "unordered.gf", *ends, **options)
    gformat.write(folder / "by_time.gf", *ends, reorder="time", **options)
    with gformat.open(folder / "by_time.gf") as g:
        numbers = g.ids.from_original(np.arange(num_nodes))
    src, dst = numbers[ends]
    order = np.argsort(dst << 32 | times[ends[0]], kind="stable")
    arrays = {
        "indptr": np.concatenate([[0], np.bincount(dst, minlength=num_nodes).cumsum()]),
        "indices": src[order],
        "edge_ids": order,
        "times": np.sort(times),
        "by_time_seeds": numbers[seeds[:10]],
        "unordered_seeds": seeds[:10],
        "seed_times": random.integers(0, YEAR, seeds[:10].shape),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def prepared(inputs):
    folder = inputs.data / "temporal"
    if not folder.exists():
        source = inputs.prepared("standard")
        partial = inputs.data / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        _write_inputs(source, partial)
        partial.rename(folder)
    return folder


def run(inputs):
    folder = prepared(inputs)
    yield COLUMNS
    cases = [("by_time", "Sample by node time, {}, 1 core"), ("unordered", "Nodes not in time order: {}")]
    for order, name in cases:
        for strategy in ("uniform", "last"):
            common = {"folder": folder, "strategy": strategy}
            ours, theirs = race(
                worker(sys.executable, "temporal_work.ours", 1, order=order, **common),
                worker(inputs.python_of("pyglib"), "temporal_work.pyg_lib", 1, **common),
                rounds=3,
            )
            assert abs(ours["edges"] / theirs["edges"] - 1) < 0.02, (ours, theirs)
            assert strategy == "uniform" or ours["digest"] == theirs["digest"], (ours, theirs)
            yield by_rate(name.format(strategy), ours, "pyg-lib", theirs)
