"""Compares the loaders' batches of a `Data`, and of its file, with PyG's own, attribute by attribute.

    python tools/compare_with_pyg.py [relbench]

It needs pyg-lib and torch-sparse, so it runs outside CI. Fanouts are -1 or take the last edges, and negatives have
weight on one node, so nothing is left to chance. `relbench` instead runs RelBench's graph builder and model on a
generated database, through both loaders.
"""

import copy
import itertools
import logging
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import torch
import torch_geometric.loader as pyg
import torch_geometric.sampler.utils as sampler_utils
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NegativeSampling
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import index_sort

import gformat
import gformat.torch as ours

WRITES, CITES = ("author", "writes", "paper"), ("paper", "cites", "paper")
COUNTS = {"author": 12, "paper": 20}


def edges(num_src, num_dst, count):
    return {
        "edge_index": torch.stack([torch.randint(num_src, (count,)), torch.randint(num_dst, (count,))]),
        "edge_attr": torch.randn(count, 2),
        "edge_time": torch.randint(30, (count,)),
    }


def nodes(count):
    return {"x": torch.randn(count, 3), "y": np.arange(count), "time": torch.randint(30, (count,))}


def graphs():
    yield Data(**nodes(20), **edges(20, 20, 70), u=torch.ones(1, 3), title="text", tags=["a", "b"])
    for reverse in ("rev_writes", "written_by"):
        stores = {name: nodes(count) for name, count in COUNTS.items()}
        stores |= {WRITES: edges(12, 20, 40), CITES: edges(20, 20, 50), ("paper", reverse, "author"): edges(20, 12, 40)}
        data = HeteroData(stores)
        data.u = torch.ones(1, 3)
        yield data


def samplings():
    for kind, disjoint in itertools.product(("directional", "bidirectional", "induced"), (False, True)):
        if kind != "induced" or not disjoint:  # PyG has no such batches
            yield {"num_neighbors": [-1, -1], "subgraph_type": kind, "disjoint": disjoint}
    for name in ("time", "edge_time"):
        yield {"num_neighbors": [-1, -1], "time_attr": name}
        yield {"num_neighbors": [2, 2], "time_attr": name, "temporal_strategy": "last"}


def node_cases(data, sampling):
    for chosen in (None, torch.tensor([7, 3, 11, 0, 19]), torch.arange(20) % 3 == 0):
        count = 20 if chosen is None else len(torch.arange(20)[chosen])
        case = {"input_nodes": ("paper", chosen) if isinstance(data, HeteroData) else chosen}
        if "time_attr" in sampling:
            yield {**case, "input_time": torch.randint(30, (count,))}
        if sampling.get("time_attr") != "edge_time":
            yield case


def link_cases(data, sampling):
    relations = [WRITES, CITES, ("author", "likes", "paper")] if isinstance(data, HeteroData) else [None]
    for key, mode, listed in itertools.product(relations, (None, "binary", "triplet"), (True, False)):
        if not listed and key is not None and key not in data.edge_types:
            continue
        store = data if key is None else data[key] if not listed else None
        num_src = COUNTS[key[0]] if key else 20
        links = edges(num_src, 20, 9)["edge_index"] if listed else None
        count = 9 if listed else store.num_edges
        case = {"edge_label_index": links if key is None else (key, links)}
        if "time_attr" in sampling:  # with negatives, all nodes must exist by then
            case["edge_label_time"] = torch.randint(30, (count,)) + (0 if mode is None else 30)
        if mode is not None:
            is_disjoint = sampling.get("disjoint") or "time_attr" in sampling
            amount = 1.5 if mode == "binary" and not is_disjoint else 2  # with 1.5, PyG's `batch` names wrong links
            case["neg_sampling"] = NegativeSampling(mode, amount, torch.eye(num_src)[4], torch.eye(20)[6])
        yield case
        if mode != "triplet":
            yield {**case, "edge_label": torch.arange(count) % 3}


def odd_cases():
    """Unusual graphs, and the arguments that do not combine with the others."""
    plain, typed, _ = graphs()
    every = {"num_neighbors": [-1, -1]}
    chosen = torch.tensor([7, 3, 11, 0, 19])
    links = edges(12, 12, 9)["edge_index"]
    ends = edges(20, 20, 70)["edge_index"]
    one_type = HeteroData({"v": nodes(20), ("v", "to", "v"): edges(20, 20, 70)})
    fanouts = {key: [-1, -(number % 2)] for number, key in enumerate(typed.edge_types)}
    one_in_edge = Data(**nodes(20), edge_index=torch.stack([torch.randperm(20), torch.arange(20)]))
    weighted = Data(**nodes(20), edge_index=torch.stack([ends[0, :40], torch.arange(40) % 20]))
    weighted.edge_weight = (torch.arange(40) < 20).float()
    for data, options in (
        (ToSparseTensor()(Data(**nodes(20), **edges(20, 20, 70))), every),
        (Data(**nodes(20), edge_index=EdgeIndex(ends)), every),
        (Data(**nodes(20), edge_index=ends, n_id=torch.arange(20) + 100, e_id=torch.arange(70) + 100), every),
        (Data(edge_index=ends, num_nodes=30), every),
        (Data(**nodes(20), edge_index=ends[:, :0]), every),
        (one_type, {**every, "input_nodes": "v"}),
        (typed, {"num_neighbors": fanouts, "input_nodes": "author"}),
        (typed, {"num_neighbors": [], "input_nodes": ("paper", [3, 1])}),
        (plain, {"num_neighbors": [0, -1]}),
        (plain, {**every, "directed": False}),
        (plain, {**every, "input_nodes": chosen, "input_id": chosen + 100}),
        (plain, {**every, "input_nodes": chosen[:0]}),
        (plain, {**every, "sampler": [5, 4, 9, 1, 2], "drop_last": True}),
        (plain, {**every, "num_workers": 1}),
        (plain, {**every, "num_workers": 1, "filter_per_worker": False}),
        (plain, {**every, "transform_sampler_output": lambda output: output.to_bidirectional()}),
        (one_in_edge, {"num_neighbors": [3, 2], "replace": True}),
        (weighted, {"num_neighbors": [1, 1], "weight_attr": "edge_weight"}),
    ):
        yield "NeighborLoader", data, options
    for data, options in (
        (Data(num_nodes=12), {"num_neighbors": [], "edge_label_index": links}),
        (HeteroData(v={"num_nodes": 12}), {"num_neighbors": [], "edge_label_index": (("v", "v"), links)}),
        (typed, {**every, "edge_label_index": ("author", "paper")}),
        (plain, {**every, "edge_label_index": links, "edge_label": torch.rand(9, 2), "input_id": torch.arange(9) * 2}),
    ):
        yield "LinkNeighborLoader", data, options


def assert_equal(found, expected, ignored, in_order):
    """A file does not keep the order of a `Data`'s attributes."""
    assert type(found) is type(expected) and len(found.stores) == len(expected.stores)
    for mine, theirs in zip(found.stores, expected.stores):
        assert list(mine) == list(theirs) if in_order else set(mine) == set(theirs), (list(mine), list(theirs))
        for name in theirs.keys():  # noqa: SIM118
            if name in ignored:
                continue
            if isinstance(theirs[name], torch.Tensor):
                torch.testing.assert_close(mine[name], theirs[name], rtol=0, atol=0, msg=f"{name}: {{}}".format)
            else:
                assert mine[name] == theirs[name], (name, mine[name], theirs[name])


def unsafe(name, options, source):
    """What lets a file's own links see themselves, as they do in PyG."""
    links = options.get("edge_label_index")
    is_listed = torch.is_tensor(links) or (links is not None and torch.is_tensor(links[-1]))
    if name == "LinkNeighborLoader" and isinstance(source, gformat.Graph) and not is_listed:
        return {"exclude": False, "strict_time": False}
    return {}


def agree(name, data, options, source):
    """`source` is what our loader is given for the data."""
    # Of parallel edges, PyG's bidirectional batches keep any one.
    ignored = ()
    if options.get("subgraph_type") == "bidirectional":
        ignored = ("e_id", "edge_attr", "edge_time")
    loaders = [getattr(ours, name)(source, batch_size=4, **options, **unsafe(name, options, source))]
    loaders.append(getattr(pyg, name)(data, batch_size=4, **options))
    try:
        for found, expected in zip(*loaders, strict=True):
            assert_equal(found, expected, ignored, in_order=source is data)
    except AssertionError as error:
        print(name, type(source).__name__, options, error, sep="\n", end="\n\n")
        return False
    return True


def as_a_file_holds(data, time_attr):
    """Without texts, with counts of nodes and an `edge_index`, and with a node's edges in one order.

    That is the file's, by the neighbours' numbers. PyG sorts by time where it has one, so those times ascend too.
    """
    data = copy.copy(data)
    del data.title, data.tags
    for store in data.node_stores:
        store.num_nodes = store.num_nodes
        if time_attr == "time":
            store.time = store.time.sort().values
    for store in data.edge_stores:
        if "edge_index" not in store:
            store.edge_index = torch.zeros(2, 0, dtype=torch.int64)
        src, dst = store.edge_index
        order = (dst * 100 + src).argsort(stable=True)
        for name in store.edge_attrs():
            store[name] = store[name][:, order] if name == "edge_index" else store[name][order]
        if time_attr == "edge_time":
            store.edge_time = store.edge_time[(dst[order] * 100 + store.edge_time).argsort()]
    return data


def cases_of(data, sampling):
    yield from (("NeighborLoader", data, sampling | case) for case in node_cases(data, sampling))
    yield from (("LinkNeighborLoader", data, sampling | case) for case in link_cases(data, sampling))


def compare_all(folder):
    paths = (f"{folder}/{number}.gf" for number in itertools.count())

    def file_of(data):
        ours.from_pyg(data, path := next(paths))
        return gformat.open(path)

    results = {"a Data": [], "a file": []}
    for name, data, options in odd_cases():
        results["a Data"].append(agree(name, data, options, data))
        if "adj_t" not in data:  # `from_pyg` takes no sparse matrix
            held = as_a_file_holds(data, None)
            results["a file"].append(agree(name, held, options, file_of(held)))
    for data, sampling in itertools.product(graphs(), list(samplings())):
        results["a Data"] += [agree(*case, data) for case in cases_of(data, sampling)]
        held = as_a_file_holds(data, sampling.get("time_attr"))
        graph = file_of(held)
        results["a file"] += [agree(*case, graph) for case in cases_of(held, sampling)]
    for source, agreed in results.items():
        print(f"From {source}, {sum(agreed)} of {len(agreed)} combinations give PyG's batches")
    if not all(map(all, results.values())):
        sys.exit(1)


def database():
    import pandas as pd
    from relbench.base import Database, Table
    from torch_frame import stype

    rng = np.random.default_rng(0)

    def days(count):
        return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, count), "D")

    users = pd.DataFrame({"id": range(50), "age": rng.normal(40, 9, 50), "joined": days(50)})
    products = pd.DataFrame({"id": range(30), "kind": rng.choice(list("abc"), 30)})
    keys = {"user": rng.integers(0, 50, 900), "item": rng.integers(0, 30, 900)}
    orders = pd.DataFrame({"id": range(900), **keys, "price": rng.random(900), "at": days(900)})
    tables = {
        "users": Table(users, {}, "id", "joined"),
        "products": Table(products, {}, "id"),
        "orders": Table(orders, {"user": "users", "item": "products"}, "id", "at"),
    }
    kinds = {
        "users": {"age": stype.numerical, "joined": stype.timestamp},
        "products": {"kind": stype.categorical},
        "orders": {"price": stype.numerical},
    }
    return Database(tables), kinds


def compare_relbench():
    from relbench.modeling.graph import AttachTargetTransform, make_pkey_fkey_graph
    from relbench.modeling.nn import HeteroEncoder, HeteroGraphSAGE, HeteroTemporalEncoder

    data, stats = make_pkey_fkey_graph(*database())
    encoder = HeteroEncoder(16, {name: data[name].tf.col_names_dict for name in data.node_types}, stats).eval()
    ages = HeteroTemporalEncoder(list(data.time_dict), 16)
    network = HeteroGraphSAGE(data.node_types, data.edge_types, 16)

    def predict(batch):
        x = encoder(batch.tf_dict)
        for name, age in ages(batch["users"].seed_time, batch.time_dict, batch.batch_dict).items():
            x[name] = x[name] + age
        return network(x, batch.edge_index_dict)["users"][: batch["users"].batch_size], batch["users"].y

    times = data["orders"].time[:200]
    options = {"time_attr": "time", "input_nodes": ("users", torch.randint(50, (200,))), "input_time": times}
    options |= {"transform": AttachTargetTransform("users", torch.randn(200)), "batch_size": 32}
    for kind in ("directional", "bidirectional"):
        loaders = [module.NeighborLoader(data, [-1, -1], subgraph_type=kind, **options) for module in (ours, pyg)]
        for found, expected in zip(*loaders, strict=True):
            torch.testing.assert_close(predict(found), predict(expected), rtol=0, atol=0)
    print("RelBench's model gives the same outputs, bit for bit")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    torch.manual_seed(0)
    # PyG sorts edges into rows with an unstable sort. A stable one fixes the order of a node's edges, as ours does.
    sampler_utils.index_sort = partial(index_sort, stable=True)
    if sys.argv[1:] == ["relbench"]:
        compare_relbench()
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare_all(folder)
