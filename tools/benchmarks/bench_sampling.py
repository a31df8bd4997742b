"""Neighbour sampling alone, and loaders with features."""

import json
import sys
from functools import partial

from measuring import HERE, in_turns, process, race, worker
from report import COLUMNS, by_rate, by_time


def agree(ours, theirs):
    """Sides that expand the same nodes, as pyg-lib and gformat do, draw about as many edges over 40 batches."""
    assert abs(ours["edges"] / theirs["edges"] - 1) < 0.02, (ours, theirs)


def samplers(inputs):
    def side(peer, name, threads=1, graph="standard", weighted=False):
        python = inputs.python_of(peer) if peer else sys.executable
        return worker(python, name, threads, folder=inputs.prepared(graph), weighted=weighted)

    ours, filters = (partial(side, None, f"our_work.{name}") for name in ("sample", "sample_with_filters"))
    pyg_lib, dgl = partial(side, "pyglib", "peer_work.sample_pyg_lib"), partial(side, "dgl", "peer_work.sample_dgl")
    yield COLUMNS
    one, two, by_pyg, by_dgl, by_dgl_2, recipe = race(ours(), ours(2), pyg_lib(), dgl(), dgl(2), filters(), rounds=15)
    agree(one, by_pyg)
    yield by_rate("Sample uniformly, 1 core", one, "pyg-lib", by_pyg)
    yield by_rate("Sample uniformly, 1 core", one, "DGL", by_dgl)
    yield by_rate("Sample uniformly, 2 cores", two, "DGL", by_dgl_2)
    yield by_rate("Sample uniformly, 2 cores", two, "gformat, 1 core", one)
    yield by_rate("GraphSAGE from filters, 1 core", recipe, "gformat's sampler", one)
    yield by_rate("GraphSAGE from filters, 1 core", recipe, "pyg-lib", by_pyg)
    one, by_pyg, by_dgl = race(ours(weighted=True), pyg_lib(weighted=True), dgl(weighted=True), rounds=3)
    agree(one, by_pyg)
    yield by_rate("Sample by weight, 1 core", one, "pyg-lib", by_pyg)
    yield by_rate("Sample by weight, 1 core", one, "DGL", by_dgl)
    for name in inputs.real_graphs():
        one, by_pyg = race(ours(graph=name), pyg_lib(graph=name))
        agree(one, by_pyg)
        yield by_rate(f"{name}: sample uniformly, 1 core", one, "pyg-lib", by_pyg)


def loaders(inputs):
    folder = inputs.prepared("standard")
    pythons = {"our_work": sys.executable, "peer_work": inputs.python_of("pyglib")}

    def epoch(side, cores, **options):
        return worker(pythons[side], "loader_work.epoch", cores, folder=folder, side=side, options=options)

    def first_batch(side, **options):
        command = pythons[side], HERE / "loader_work.py", side, folder, json.dumps(options)
        result = process(*command, cold=list(folder.iterdir()))
        return {**result, "seconds": float(result["output"])}

    yield COLUMNS
    ours, theirs = race(epoch("our_work", 1), epoch("peer_work", 1))
    agree(ours, theirs)
    yield by_time("Loader epoch, 1 core", ours, "PyG", theirs)
    workers = {"num_workers": 2, "persistent_workers": True}
    ours, *peers = race(epoch("our_work", 2), epoch("peer_work", 2), epoch("peer_work", 2, **workers))
    for name, theirs in zip(("PyG", "PyG, 2 workers"), peers):
        yield by_time("Loader epoch, 2 cores", ours, name, theirs)
    ours, *told = race(epoch("our_work", 2), *(epoch("our_work", 2, threads=count) for count in range(4)))
    yield by_time(
        "Loader epoch, 2 cores", ours, "gformat, the best `threads`", min(told, key=lambda each: each["seconds"])
    )
    sides = partial(first_batch, "our_work"), partial(first_batch, "peer_work")
    ours, *peers = in_turns([*sides, partial(first_batch, "peer_work", mmap_mode="c")], 7)
    for name, theirs in zip(("PyG", "PyG, mapped arrays"), peers):
        yield by_time("First batch, cold page cache", ours, name, theirs, memory=True)
