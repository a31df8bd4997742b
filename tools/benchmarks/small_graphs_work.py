"""Both sides of the benchmark of many small graphs. As a script, it writes a collection within a bound on memory."""

import itertools
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

_DISTINCT = 20_000  # more graphs repeat these, in memory or on disk of their own
ATOMS = 64


def molecules(count, dtype=np.int64):
    """Of 8 to 30 nodes and 2(n + 1) edges, with 9 features a node, 3 an edge, and a label."""
    random = np.random.default_rng(0)
    distinct = []
    for size in random.integers(8, 31, _DISTINCT)[:count].tolist():
        bonds = random.integers(size, size=(2, size + 1))
        x, edge_attr = (random.integers(9, size=shape, dtype=dtype) for shape in ((size, 9), (2 * size + 2, 3)))
        distinct.append({"x": x, "edge_index": np.hstack([bonds, bonds[::-1]]), "edge_attr": edge_attr})
    for number, graph in zip(range(count), itertools.cycle(distinct)):
        yield graph | {"y": number % _DISTINCT}


def atoms(count):
    """atompack's kind of data, which has no edges."""
    random = np.random.default_rng(0)
    pos, forces = random.random((2, count, ATOMS, 3), np.float32)
    return {"pos": pos, "z": random.integers(1, 9, (count, ATOMS), np.uint8), "forces": forces}, random.random(count)


def as_data(graphs):
    import torch
    from torch_geometric.data import Data

    return [Data(**{name: torch.tensor(np.atleast_1d(value)) for name, value in each.items()}) for each in graphs]


def _rounds(loader, batch_size, graphs):
    """Each round goes on where the last one stopped. All batches are full, since PyG is slow to count one's graphs."""
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    next(batches)
    yield
    while True:
        for _ in range(graphs // batch_size):
            next(batches)
        yield
        yield {"graphs": graphs // batch_size * batch_size}


def ours(threads, path, batch_size, graphs):
    """Each round also tells what it read through the cache, and how long the processor worked."""
    from gformat.torch import DataLoader

    loader = DataLoader(path, batch_size, shuffle=True, drop_last=True)
    rounds = _rounds(loader, batch_size, graphs)
    yield next(rounds)
    while True:
        before, start = loader.io_stats, time.process_time()
        yield next(rounds)
        yield next(rounds) | asdict(loader.io_stats - before) | {"busy": time.process_time() - start}


def on_a_list(threads, side, count, batch_size, graphs):
    import torch_geometric.loader

    import gformat.torch

    loader = {"pyg": torch_geometric.loader, "gformat": gformat.torch}[side].DataLoader
    return _rounds(loader(as_data(molecules(count)), batch_size, shuffle=True, drop_last=True), batch_size, graphs)


class _FlatBatches:
    def __init__(self, path, batch_size):
        import atompack

        self._database = atompack.Database.open(path)
        order = np.random.default_rng(0).permutation(len(self._database)).tolist()
        self._batches = [
            order[start : start + batch_size] for start in range(0, len(order) - batch_size + 1, batch_size)
        ]

    def __iter__(self):
        return (self._database.get_molecules_flat(batch)["energy"] for batch in self._batches)


def atompack_flat(threads, path, batch_size, graphs):
    return _rounds(_FlatBatches(path, batch_size), batch_size, graphs)


if __name__ == "__main__":
    import gformat

    path, count, dtype = sys.argv[1:]
    gformat.write_graphs(Path(path), molecules(int(count), dtype), memory="1G", force=True)
