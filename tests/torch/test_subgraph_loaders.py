"""The loaders beside the two of neighbours, on a file and a `Data`, against naive models of PyG's."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from torch_geometric import loader as pyg
from torch_geometric.data import Batch, Data, HeteroData, TemporalData

import gformat
from gformat import torch as ours
from gformat.ops import Subgraph

COUNT = 40


@pytest.fixture
def data():
    torch.manual_seed(0)
    edge_index = (COUNT * torch.rand(2, 130) ** 2).long()
    nodes = torch.arange(COUNT)
    return Data(nodes[:, None].float(), edge_index, edge_attr=torch.arange(130)[:, None], y=nodes * 10)


def edges_of(batch, data):
    """The input's number of each edge, once its endpoints and the nodes' data are found right."""
    ids = batch.edge_attr[:, 0]
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, ids])
    assert torch.equal(batch.x, data.x[batch.n_id])
    return ids.tolist()


def among(nodes, data):
    return torch.isin(data.edge_index, torch.as_tensor(nodes)).all(0).nonzero()[:, 0].tolist()


def fits(counts, weights):
    weights = Counter({key: weight for key, weight in weights.items() if weight})
    expected = np.array(list(weights.values())) / weights.total() * counts.total()
    return set(counts) <= set(weights) and chisquare([counts[key] for key in weights], expected).pvalue > 1e-3


SAINTS = {
    "nodes": lambda graph, **options: ours.GraphSAINTNodeSampler(graph, 8, **options),
    "edges": lambda graph, **options: ours.GraphSAINTEdgeSampler(graph, 8, **options),
    "walks": lambda graph, **options: ours.GraphSAINTRandomWalkSampler(graph, 4, 2, **options),
}


@pytest.mark.parametrize("name", SAINTS)
def test_graphsaint_induces_subgraphs_and_its_norms_undo_their_bias(given, data, name, tmp_path):
    options = {"num_steps": 300, "sample_coverage": 60, "seed": 0, "save_dir": tmp_path / "norms"}
    loader = SAINTS[name](given(data), **options)
    batches = list(loader)
    assert len(loader) == len(batches) == 300
    for batch in batches[:20]:
        assert batch.n_id.tolist() == sorted(set(batch.n_id.tolist()))
        assert sorted(edges_of(batch, data)) == among(batch.n_id, data)
    # A node adds 1 / COUNT to a weighted loss, and an edge 1 to the weighted messages of its source.
    assert sum(batch.node_norm[batch.n_id < 5].sum() for batch in batches) / 300 == pytest.approx(5 / COUNT, rel=0.15)
    with_hub = [batch for batch in batches if batch.n_id[0] == 0]
    weighted = sum(batch.edge_norm[batch.edge_index[0] == 0].sum() for batch in with_hub) / len(with_hub)
    assert weighted == pytest.approx((data.edge_index[0] == 0).sum(), rel=0.25)
    again = next(iter(SAINTS[name](given(data), **{**options, "threads": 2})))
    assert torch.equal(again.edge_norm, batches[0].edge_norm)
    assert len(list(options["save_dir"].iterdir())) == 1


def test_graphsaint_draws_as_pyg_does(given):
    edges = [(0, 1), (0, 2), (1, 2), (2, 0), (3, 0), (2, 4)]
    data = Data(edge_index=torch.tensor(edges).T, num_nodes=5)
    into, out_of = Counter(dst for _, dst in edges), Counter(src for src, _ in edges)
    by_edge, by_walk = Counter(), Counter({(4,): 1})
    for src, dst in edges:
        by_edge[tuple(sorted((src, dst)))] += into[src] + out_of[dst]
        by_walk[tuple(sorted((src, dst)))] += 1 / out_of[src]
    cases = [
        (ours.GraphSAINTNodeSampler, (), {(node,): count for node, count in out_of.items()}),
        (ours.GraphSAINTEdgeSampler, (), by_edge),
        (ours.GraphSAINTRandomWalkSampler, (1,), by_walk),
    ]
    for kind, length, weights in cases:
        loader = kind(given(data), 1, *length, num_steps=400, seed=0)
        assert fits(Counter(tuple(batch.n_id.tolist()) for batch in loader), weights), kind


def test_shadow_gives_each_seed_its_own_subgraph(given, data):
    whole = nx.MultiDiGraph(data.edge_index.flip(0).T.tolist())
    whole.add_nodes_from(range(COUNT))
    seeds = torch.tensor([30, 2, 30, 39])
    (batch,) = ours.ShaDowKHopSampler(given(data), depth=2, num_neighbors=1000, node_idx=seeds, batch_size=4)
    assert isinstance(batch, Batch) and batch.num_graphs == 4
    assert torch.equal(batch.n_id[batch.root_n_id], seeds) and torch.equal(batch.y, seeds * 10)
    ids = torch.tensor(edges_of(batch, data))
    assert torch.equal(*batch.batch[batch.edge_index])
    for number, seed in enumerate(seeds.tolist()):
        nodes = sorted(nx.ego_graph(whole, seed, 2))
        assert batch.n_id[batch.ptr[number] : batch.ptr[number + 1]].tolist() == nodes
        assert sorted(ids[batch.batch[batch.edge_index[0]] == number].tolist()) == among(nodes, data)
    few = next(iter(ours.ShaDowKHopSampler(given(data), depth=2, num_neighbors=2, batch_size=COUNT)))
    assert 3 < few.ptr.diff().max() <= 7


def test_a_shadow_of_a_dense_graph_has_all_edges():
    edge_index = torch.cartesian_prod(torch.arange(20), torch.arange(20)).T
    batch = next(iter(ours.ShaDowKHopSampler(Data(edge_index=edge_index, num_nodes=20), 1, -1, batch_size=2)))
    assert batch.num_edges == 800


def test_clusters_cover_the_graph_and_keep_the_edges_between_them(given, data, tmp_path):
    clusters = ours.ClusterData(given(data), num_parts=4, save_dir=tmp_path / "saved")
    parts = [each.n_id.tolist() for each in clusters]
    assert len(clusters) == 4 and sorted(sum(parts, [])) == list(range(COUNT))  # noqa: RUF017
    assert all(8 <= len(part) <= 12 for part in parts)
    assert sum(len(edges_of(each, data)) for each in clusters) > 130 / 4 * 1.5
    for batch in ours.ClusterLoader(clusters, batch_size=2, shuffle=True):
        assert sum(set(part) <= set(batch.n_id.tolist()) for part in parts) == 2
        assert sorted(edges_of(batch, data)) == among(batch.n_id, data)
    assert ours.ClusterData(given(data), num_parts=4, save_dir=tmp_path / "saved")[-1].n_id.tolist() == parts[3]


def test_a_mask_is_refused_and_never_ignored(given, data):
    data.edge_on = torch.arange(130) % 3 == 0
    with pytest.raises(gformat.UsageError, match="no option 'edge_mask'"):
        ours.ClusterLoader(ours.ClusterData(given(data), 1), edge_mask="edge_on")


def test_a_files_partitions_can_be_the_clusters(data, path):
    ours.from_pyg(data, path, bounds=[0, 5, 5, COUNT])
    loader = ours.ClusterLoader(ours.ClusterData(path), num_workers=1)
    assert [batch.n_id.tolist() for batch in loader] == [list(range(5)), [], list(range(5, COUNT))]


def test_hgt_draws_by_squared_budgets(given):
    data = HeteroData()
    data["paper"].x, data["author"].x = torch.arange(3.0)[:, None], torch.arange(4.0)[:, None]
    data["author", "writes", "paper"].edge_index = edge_index = torch.tensor([[0, 1, 0, 1, 2, 3], [0, 0, 1, 1, 1, 2]])
    data["paper", "cites", "paper"].edge_index = torch.tensor([[2, 1], [1, 0]])
    seeds = ("paper", torch.tensor([0, 1]))
    loader = ours.HGTLoader(given(data), {"author": [1], "paper": [0]}, seeds, batch_size=2, seed=0)
    drawn = Counter()
    for _ in range(400):
        (batch,) = loader
        (author,) = batch["author"].n_id.tolist()
        drawn[author] += 1
        assert batch["paper"].n_id.tolist() == [0, 1] and batch["paper"].batch_size == 2
        assert batch["writes"].e_id.tolist() == [i for i in range(5) if edge_index[0, i] == author]
        assert batch["cites"].edge_index.tolist() == [[1], [0]]
    assert fits(drawn, {0: (1 / 2 + 1 / 3) ** 2, 1: (1 / 2 + 1 / 3) ** 2, 2: (1 / 3) ** 2})
    (deep,) = ours.HGTLoader(given(data), [9, 9], seeds, batch_size=2)
    assert sorted(deep["author"].x[:, 0].tolist()) == [0, 1, 2, 3] and deep["writes"].num_edges == 6


@pytest.fixture
def events():
    torch.manual_seed(0)
    src, dst = torch.randint(5, (23,)), torch.randint(18, 23, (23,))
    return TemporalData(src=src, dst=dst, t=torch.randint(9, (23,)), msg=torch.rand(23, 2))


@pytest.mark.parametrize("drop_last", [False, True])
def test_events_come_as_pyg_gives_them(events, path, drop_last):
    ours.from_pyg(events, path)
    in_time = events[events.t.argsort(stable=True)]
    for source, expected in ((events, events), (path, in_time)):
        found = list(ours.TemporalDataLoader(source, batch_size=5, drop_last=drop_last))
        wanted = list(pyg.TemporalDataLoader(expected, batch_size=5, drop_last=drop_last))
        assert all(isinstance(batch, TemporalData) for batch in found)
        torch.testing.assert_close([batch.to_dict() for batch in found], [batch.to_dict() for batch in wanted])


def test_negative_events_lie_among_the_destinations(events):
    batches = list(ours.TemporalDataLoader(events, batch_size=10, neg_sampling_ratio=5))
    assert [len(batch.neg_dst) for batch in batches] == [50, 50, 15]
    assert set(torch.cat([batch.neg_dst for batch in batches]).tolist()) == set(range(18, 23))
    assert all(torch.equal(each.n_id, torch.cat([each.src, each.dst, each.neg_dst]).unique()) for each in batches)


def two_in_edges(graph, seeds, rng):
    return Subgraph(graph).select_nodes(dst=seeds).sample_neighbors(2, rng_seed=int(rng.integers(2**63)))


def test_a_recipe_gets_data_threads_and_seeds_first(given, data):
    seeds = torch.tensor([3, 0, 3, 39])
    alone, on_threads = (
        next(iter(ours.SubgraphLoader(given(data), two_in_edges, seeds, batch_size=4, seed=0, threads=threads)))
        for threads in (0, 2)
    )
    assert torch.equal(alone.n_id[:4], seeds) and alone.batch_size == 4
    assert edges_of(alone, data) == edges_of(on_threads, data)
    assert (alone.edge_index[1] == 1).sum() == 2


def test_a_recipe_may_read_out_edges(data, path):
    ours.from_pyg(data, path, layout="both")
    (batch,) = ours.SubgraphLoader(path, lambda graph, seeds, rng: Subgraph(graph).expand(src=seeds), [1])
    assert sorted(edges_of(batch, data)) == (data.edge_index[0] == 1).nonzero()[:, 0].tolist()


def test_an_option_that_would_be_ignored_is_refused(data):
    for make in (SAINTS["nodes"], lambda graph, **options: ours.ShaDowKHopSampler(graph, 1, 1, **options)):
        with pytest.raises(gformat.UsageError, match="no option 'disjoint'"):
            make(data, disjoint=True)
