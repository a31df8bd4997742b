"""Small batches are drawn several at a time, which must change none of them. Threads draw each alone."""

import tracemalloc

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader, from_pyg

BUYS = ("user", "buys", "item")
SIZES = {"user": 90, "item": 40, "shop": 3}
RELATIONS = [BUYS, ("item", "rev_buys", "user"), ("user", "knows", "user"), ("shop", "sells", "item")]
OF_NODES = [
    {},
    {"replace": True},
    {"disjoint": True},
    {"subgraph_type": "induced"},
    {"subgraph_type": "bidirectional"},
    {"weight_attr": "edge_weight"},
    {"time_attr": "time"},
    {"time_attr": "time", "temporal_strategy": "last"},
    {"reuse_draws": 3},
]
OF_LINKS = [
    {},
    {"neg_sampling_ratio": 1.5, "exclude": True},
    {"neg_sampling": {"mode": "triplet", "amount": 2}, "check_negatives": True},
    {"neg_sampling": "binary", "disjoint": True, "exclude": True, "hard_negatives": torch.arange(154).view(77, 2) % 40},
    {"neg_sampling": "triplet", "time_attr": "time", "edge_label_time": torch.arange(77) + 20},
    {"neg_sampling_ratio": 1, "edge_label": torch.arange(77.0)},
]


def random_graph(is_typed):
    torch.manual_seed(0)

    def edges(num_src, num_dst):
        edge_index = torch.stack([torch.randint(num_src, (300,)), torch.randint(num_dst, (300,))])
        return {"edge_index": edge_index, "edge_weight": torch.rand(300) + 0.1}

    def nodes(count):
        return {"x": torch.rand(count, 2), "time": torch.arange(count).flip(0) % 50}

    if not is_typed:
        return Data(**nodes(90), **edges(90, 90))
    stores = {key: edges(SIZES[key[0]], SIZES[key[2]]) for key in RELATIONS}
    stores[RELATIONS[1]]["edge_index"] = stores[BUYS]["edge_index"].flip(0)
    return HeteroData({name: nodes(count) for name, count in SIZES.items()} | stores)


def listed(loader):
    return [[{name: np.asarray(value).tolist() for name, value in part.items()} for part in b.stores] for b in loader]


def check(kind, graph, *arguments, **options):
    options |= {"batch_size": 3, "shuffle": True, "seed": 1}
    together, alone = (listed(kind(graph, [2, 3], *arguments, threads=threads, **options)) for threads in (0, 1))
    assert len(together) > 20 and together == alone


@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize("options", OF_NODES, ids=str)
def test_nodes(given, is_typed, options):
    seeds = torch.arange(77) % 5  # so that batches have some twice, and share them with each other
    check(NeighborLoader, given(random_graph(is_typed)), ("user", seeds) if is_typed else seeds, **options)


@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize("options", OF_LINKS, ids=lambda options: ",".join(options))
def test_links(given, is_typed, options):
    data = random_graph(is_typed)
    links = (BUYS, data[BUYS].edge_index[:, :77]) if is_typed else data.edge_index[:, :77]
    check(LinkNeighborLoader, given(data), links, **options)


@pytest.mark.parametrize("disjoint", [False, True])
def test_the_links_of_all_relations_merged(tmp_path, disjoint):
    from_pyg(random_graph(True), tmp_path / "g.gf")
    check(LinkNeighborLoader, tmp_path / "g.gf", merge_relations=True, neg_sampling_ratio=1, disjoint=disjoint)


def test_an_error_comes_at_its_own_batch():
    nodes = torch.arange(12)
    data = Data(edge_index=torch.stack([nodes.roll(1), nodes]), weight=torch.ones(12), num_nodes=12)
    data.weight[6] = -1
    seen = []
    with pytest.raises(gformat.InputError, match="at node 6"):
        for batch in NeighborLoader(data, [1], weight_attr="weight"):
            seen.append(batch.n_id[0].item())
    assert seen == list(range(6))


def peak_bytes(loader):
    """The most that NumPy holds during a pass, and the edges of its batches."""
    tracemalloc.start()
    try:
        edges = [batch.num_edges for batch in loader]
        return tracemalloc.get_traced_memory()[1], edges
    finally:
        tracemalloc.stop()


@pytest.fixture
def around_a_hub(path):
    """The nodes from 100 to 199 have the hub as a neighbour, and it has 200,000. The others have none."""
    sources = np.concatenate([np.arange(200, 200_200), np.zeros(100, int)])
    gformat.write(path, sources, np.concatenate([np.zeros(200_000, int), np.arange(100, 200)]))
    list(NeighborLoader(path, [-1, -1], [1, 2, 3]))  # so that loading the kernels is not measured
    return path


@pytest.mark.parametrize("options", [{}, {"access": "read", "cache": "4M"}], ids=["mapped", "cached"])
def test_large_batches_after_small_ones_take_little_more_memory_than_alone(around_a_hub, options):
    graph = gformat.open(around_a_hub, **options)
    alone, _ = peak_bytes(NeighborLoader(graph, [-1, -1], [100, 101], threads=0))
    after_small, edges = peak_bytes(NeighborLoader(graph, [-1, -1], np.arange(91, 130), threads=0))
    assert edges == [0] * 9 + [200_001] * 30
    assert after_small < 4 * alone


def test_a_batch_shares_no_memory_with_another_or_with_the_inputs():
    data = random_graph(False)
    links, labels, indices = data.edge_index[:, :77].clone(), torch.arange(77.0), torch.arange(76).view(19, 4)
    inputs = [links, labels, indices, data.x, data.edge_index]
    before = [each.clone() for each in inputs]

    def overwritten(loader):
        for batch in loader:
            yield batch
            batch.apply_(torch.Tensor.zero_)

    for order in ({"batch_size": 3}, {"batch_sampler": list(indices)}):
        loaders = [LinkNeighborLoader(data, [2, 3], links, labels, seed=1, **order) for _ in range(2)]
        assert listed(loaders[0]) == listed(overwritten(loaders[1]))
    assert all(map(torch.equal, inputs, before))


@pytest.mark.parametrize("wrong", [-1, 90, 10**12])
@pytest.mark.parametrize("kind", [NeighborLoader, LinkNeighborLoader])
def test_an_input_that_leaves_the_range_after_the_loader_is_made(given, kind, wrong):
    links = torch.arange(24).view(2, 12)
    batches = iter(kind(given(random_graph(False)), [2], links if kind is LinkNeighborLoader else links[1]))
    links[1, 5] = wrong
    for _ in range(5):
        next(batches)
    with pytest.raises(gformat.OutOfRangeError, match=f"node {wrong} "):
        next(batches)
