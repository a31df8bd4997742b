"""Both sides of the benchmarks of GraphSAINT, ShaDow, HGT, clusters and inference."""

import importlib
import itertools

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE

SIZES = {"small": (2708, 10_556), "large": (200_000, 2_000_000)}


def graph(size):
    """Undirected and skewed, and with a ring, so that no walk meets a dead end."""
    nodes, edges = SIZES[size]
    rng = np.random.default_rng(0)
    ring = np.stack([np.arange(nodes), np.roll(np.arange(nodes), 1)])
    pairs = np.hstack([ring, rng.permutation(nodes)[(nodes * rng.random((2, edges // 2 - nodes)) ** 2).astype(int)]])
    edge_index = torch.from_numpy(np.hstack([pairs, pairs[::-1]]))
    return Data(torch.from_numpy(rng.random((nodes, 64), np.float32)), edge_index)


def typed(data):
    """Its even nodes are papers, and its odd ones authors."""
    names = ["paper", "author"]
    result = HeteroData({name: {"x": data.x[parity::2].clone()} for parity, name in enumerate(names)})
    for src, dst in itertools.product(range(2), repeat=2):
        is_own = (data.edge_index[0] % 2 == src) & (data.edge_index[1] % 2 == dst)
        result[names[src], "to", names[dst]].edge_index = data.edge_index[:, is_own] // 2
    return result


def _loader(module, kind, data, size):
    count = {"small": 200, "large": 3000}[size]
    if kind == "GraphSAINT by nodes":
        return module.GraphSAINTNodeSampler(data, count, num_steps=20)
    if kind == "GraphSAINT by edges":  # PyG draws a number for every edge, for each one that it takes
        return module.GraphSAINTEdgeSampler(data, {"small": 200, "large": 20}[size], num_steps=20)
    if kind == "GraphSAINT by walks":
        return module.GraphSAINTRandomWalkSampler(data, count, walk_length=2, num_steps=20)
    if kind == "ShaDow":
        return module.ShaDowKHopSampler(data, depth=2, num_neighbors=5, batch_size=256)
    if kind == "HGT":
        return module.HGTLoader(typed(data), [count // 4] * 2, input_nodes="paper", batch_size=count // 4)
    return module.ClusterLoader(module.ClusterData(data, count // 10, log=False), batch_size=5)


def epochs(threads, side, cases, rounds):
    """Goes through the cases in one process, with so many rounds of each."""
    results = None
    for kind, size in cases:
        loader = _loader(importlib.import_module(side), kind, graph(size), size)
        steps = 2 if (kind, size, side) == ("GraphSAINT by edges", "large", "torch_geometric.loader") else 20
        for _ in range(rounds):
            yield results  # those of the round before, so that making the next loader is not timed
            batches = [(batch.num_nodes, batch.num_edges) for batch in itertools.islice(loader, steps)]
            yield
            nodes, edges = np.mean(batches, axis=0).tolist()
            results = {"batches": len(batches), "nodes": nodes, "edges": edges}
    yield results


def exact(threads, side):
    """The nodes and edges of batches in which nothing is left to chance, in no order."""
    module = importlib.import_module(side)
    data = graph("small")
    is_calm = torch.bincount(data.edge_index[1])[data.edge_index[1]] <= 50  # HGT draws from longer rows
    data = Data(torch.arange(data.num_nodes)[:, None], data.edge_index[:, is_calm])
    loaders = [
        module.ShaDowKHopSampler(data, depth=2, num_neighbors=50, batch_size=64),
        module.HGTLoader(typed(data), [10_000] * 2, input_nodes="paper", batch_size=64),
    ]
    yield
    while True:
        found = []
        for batch in itertools.chain(*(itertools.islice(loader, 5) for loader in loaders)):
            plain = batch.to_homogeneous() if isinstance(batch, HeteroData) else batch
            nodes = plain.x[:, 0]
            found.append([sorted(nodes.tolist()), sorted(nodes[plain.edge_index].T.tolist())])
        yield
        yield {"batches": found}


def inference(threads, side):
    data = graph("large")
    torch.manual_seed(0)
    model = GraphSAGE(64, 64, num_layers=2).eval()

    def run(data):
        if side == "gformat.torch":
            return importlib.import_module(side).infer(data, model)
        return model.inference(importlib.import_module(side).NeighborLoader(data, [-1], batch_size=4096))

    run(graph("small"))  # so that the code is loaded before the memory is measured
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # the peak starts again from what is held now
    before = _peak()
    yield
    while True:
        result = run(data)
        yield
        rows = result[::1000].tolist()
        del result
        yield {"peak": _peak() - before, "rows": rows}


def _peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
