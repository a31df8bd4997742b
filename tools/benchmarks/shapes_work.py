"""The shapes of work that loaders meet, and one side's way through them. All sides get the same arguments."""

import importlib
import itertools
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROUNDS = 6  # of each case; the first is a warm-up
YEAR = 365 * 24 * 3600
TYPES = {"paper": 300_000, "author": 400_000, "field": 20_000, "place": 4_000}
RELATIONS = {
    ("paper", "cites", "paper"): 2_500_000,
    ("author", "writes", "paper"): 2_500_000,
    ("paper", "covers", "field"): 2_000_000,
    ("author", "works_at", "place"): 400_000,
}
WRITES = ("author", "writes", "paper")


class Case(NamedTuple):
    graph: str
    seeds: int  # nodes or links, in a batch
    fanouts: list
    batches: int  # in a round
    options: Mapping = {}
    links: bool = False
    ours: Mapping = {}  # options that PyG lacks. For the same work, it gets the graph that `theirs` names.
    theirs: str = ""


BY_TIME = {"time_attr": "time"}
LATEST = {"time_attr": "time", "temporal_strategy": "last"}
NEGATIVES = {"neg_sampling_ratio": 1.0}
SEEN = {"exclude": False}  # as in PyG, a batch may have its own links among its edges
CASES = {
    "Small; 32 seeds; 10, 10": Case("small", 32, [10, 10], 400),
    "Large; 1 seed; 10, 10": Case("large", 1, [10, 10], 400),
    "Typed; 16 seeds; 5, 5": Case("typed", 16, [5, 5], 150),
    "Typed; 512 seeds; 10, 10": Case("typed", 512, [10, 10], 10),
    "Large; 512 links and negatives; 10, 5": Case("large", 512, [10, 5], 10, NEGATIVES, True, SEEN),
    "Typed; 256 links and negatives; 10, 5": Case("typed", 256, [10, 5], 10, NEGATIVES, True, SEEN),
    "Large; 4,096 seeds; all neighbours": Case("large", 4096, [-1], 15),
    "Large; 256 seeds; 10, 10; disjoint": Case("large", 256, [10, 10], 30, {"disjoint": True}),
    "Large; 256 seeds; 10, 10; latest by node time": Case("large", 256, [10, 10], 30, LATEST),
    "Large; 256 seeds; 10, 10; bidirectional": Case("large", 256, [10, 10], 20, {"subgraph_type": "bidirectional"}),
    "Large; 512 links and negatives; 10, 5; excluded": Case(
        "large", 512, [10, 5], 10, NEGATIVES, True, {"exclude": True}
    ),
    "Small; 16 links and negatives; 5, 5": Case("small", 16, [5, 5], 300, NEGATIVES, True, SEEN),
    "Small; 128 seeds; 5, 5, 5, 5": Case("small", 128, [5, 5, 5, 5], 200),
    "Large; 16 seeds; 10, 10; uniform by node time": Case("large", 16, [10, 10], 200, BY_TIME),
    "Large; 128 seeds; 25, 10; with replacement": Case("large", 128, [25, 10], 25, {"replace": True}),
    "Attributed; 256 seeds; 10, 10; by weight": Case("attributed", 256, [10, 10], 10, {"weight_attr": "edge_weight"}),
    "Attributed; 256 seeds; 10, 10; masked": Case(
        "attributed", 256, [10, 10], 20, ours={"edge_mask": "known"}, theirs="attributed, known"
    ),
    "Attributed; 64 seeds; 15; latest by edge time": Case("attributed", 64, [15], 200, LATEST),
}


def _endpoints(random, num_nodes, count):
    return random.permutation(num_nodes)[(num_nodes * random.random(count) ** 2).astype(np.int64)]


def _edges(random, num_src, num_dst, count):
    return np.stack([_endpoints(random, num_src, count), _endpoints(random, num_dst, count)])


def arrays_of(graph):
    """By node type or relation. With one of each, both are under None."""
    random = np.random.default_rng(7)
    if graph == "typed":
        arrays = {name: {"x": random.random((count, 32), np.float32)} for name, count in TYPES.items()}
        for (src, name, dst), count in RELATIONS.items():
            edge_index = _edges(random, TYPES[src], TYPES[dst], count)
            arrays[src, name, dst] = {"edge_index": edge_index}
            arrays[dst, f"rev_{name}", src] = {"edge_index": edge_index[::-1].copy()}
        return arrays
    sizes = {"small": (2_708, 10_556), "large": (500_000, 8_000_000), "attributed": (100_000, 3_000_000)}
    num_nodes, num_edges = sizes[graph.partition(",")[0]]
    arrays = {
        "x": random.random((num_nodes, 64), np.float32),
        "edge_index": _edges(random, *[num_nodes] * 2, num_edges),
    }
    if graph == "large":
        arrays["time"] = random.integers(0, YEAR, num_nodes)
    if graph.startswith("attributed"):
        arrays["y"] = random.integers(0, 10, num_nodes)
        arrays["edge_attr"] = random.random((num_edges, 8), np.float32)
        arrays["edge_weight"] = 1 - random.random(num_edges, np.float32)
        arrays["time"] = random.integers(0, YEAR, num_edges)
        arrays["known"] = random.random(num_edges) < 0.8
    if graph.endswith("known"):
        known = arrays["known"]
        arrays["edge_index"] = arrays["edge_index"].compress(known, axis=1)
        arrays |= {name: arrays[name][known] for name in ("edge_attr", "edge_weight", "time", "known")}
    return {None: arrays}


def data_of(graph):
    import torch
    from torch_geometric.data import Data, HeteroData

    # The clones lie in torch's own memory, as a data set's tensors do.
    tensors = {
        key: {name: torch.from_numpy(array).clone() for name, array in arrays.items()}
        for key, arrays in arrays_of(graph).items()
    }
    return Data(**tensors[None]) if None in tensors else HeteroData(tensors)


def loader_of(case, package, data, source):
    """`source` is what the loader reads: the data, or its file."""
    import torch

    random = np.random.default_rng(8)
    count = case.seeds * case.batches
    options = {"batch_size": case.seeds, "shuffle": True, **case.options}
    if package == "gformat.torch":
        options |= case.ours
    loaders = importlib.import_module(package)
    is_typed = case.graph == "typed"
    if case.links:
        edge_index = data[WRITES].edge_index if is_typed else data.edge_index
        links = edge_index[:, random.integers(0, edge_index.shape[1], count)]
        return loaders.LinkNeighborLoader(source, case.fanouts, (WRITES, links) if is_typed else links, **options)
    num_nodes = TYPES["paper"] if is_typed else data.num_nodes
    nodes = torch.from_numpy(np.resize(random.permutation(num_nodes), min(count, num_nodes - num_nodes % case.seeds)))
    if "time_attr" in options:
        options["input_time"] = torch.from_numpy(random.integers(YEAR // 2, YEAR, len(nodes)))
    return loaders.NeighborLoader(source, case.fanouts, ("paper", nodes) if is_typed else nodes, **options)


def _batches(loader, count):
    """So many batches, over as many epochs as that takes."""
    return itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count)


def _check(batch, data):
    """The features are those of the nodes, and each edge that has an id is the input's edge of that id."""
    for store, whole in zip(batch.node_stores, data.node_stores):
        whole = data[store._key] if store._key else whole
        assert (store.x == whole.x[store.n_id]).all()
    if "e_id" in batch.stores[0] and "num_sampled_edges" in batch:
        assert (batch.n_id[batch.edge_index] == data.edge_index[:, batch.e_id]).all()


def all_cases(threads, package, names, folder=None):
    """ROUNDS rounds of each case in turn. With a folder, the loaders read its files."""
    graphs = {}
    results = None
    for name in names:
        case = CASES[name]
        graph = case.graph if package == "gformat.torch" else case.theirs or case.graph
        if graph not in graphs:
            graphs[graph] = data_of(graph)
        data = graphs[graph]
        loader = loader_of(case, package, data, Path(folder, f"{graph}.gf") if folder else data)
        for _ in range(ROUNDS):
            yield results
            start = time.process_time()
            for batch in _batches(loader, case.batches):  # noqa: B007
                pass
            seconds = (time.process_time() - start) / case.batches
            yield
            _check(batch, data)
            sizes = [each.num_edges for each in _batches(loader, max(case.batches // 4, 4))]
            results = {"seconds": seconds, "edges": sum(sizes) / len(sizes)}
    yield results
