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
    def side(peer, name, threads=1, graph="standard"):
        python = inputs.python_of(peer) if peer else sys.executable
        return worker(python, name, threads, folder=inputs.prepared(graph))

    ours, filters = (partial(side, None, f"our_work.{name}") for name in ("sample", "sample_with_filters"))
    pyg_lib, dgl = partial(side, "pyglib", "peer_work.sample_pyg_lib"), partial(side, "dgl", "peer_work.sample_dgl")
    yield COLUMNS
    one, two, by_pyg, by_dgl, by_dgl_2, recipe = race(ours(), ours(2), pyg_lib(), dgl(), dgl(2), filters())
    agree(one, by_pyg)
    yield by_rate("Sample uniformly, 1 core", one, "pyg-lib", by_pyg)
    yield by_rate("Sample uniformly, 1 core", one, "DGL", by_dgl)
    yield by_rate("Sample uniformly, 2 cores", two, "DGL", by_dgl_2)
    yield by_rate("GraphSAGE from filters, 1 core", recipe, "pyg-lib", by_pyg)
    for name in inputs.real_graphs():
        one, by_pyg = race(ours(graph=name), pyg_lib(graph=name), rounds=3)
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
    ours, theirs = race(epoch("our_work", 1), epoch("peer_work", 1), rounds=3)
    agree(ours, theirs)
    yield by_time("Loader epoch, 1 core", ours, "PyG", theirs)
    with_workers = epoch("peer_work", 2, num_workers=2, persistent_workers=True)
    with_threads = [epoch("our_work", 2, threads=count) for count in (0, 2, 3)]
    ours, theirs, *told = race(epoch("our_work", 2), with_workers, *with_threads, rounds=3)
    best = min(told, key=lambda each: each["seconds"])
    yield by_time("Loader epoch, 2 cores", ours, "PyG, 2 workers", theirs)
    yield by_time("Loader epoch, 2 cores", ours, "gformat, the best `threads`", best)
    sides = partial(first_batch, "our_work"), partial(first_batch, "peer_work", mmap_mode="c")
    ours, theirs = in_turns(sides, rounds=3, warm_up=0)
    yield by_time("First batch, cold page cache", ours, "PyG, mapped arrays", theirs, memory=True)
