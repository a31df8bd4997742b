import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import SAGEConv

from examples import recipes

SEEDS = np.array([3, 59, 20, 0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check_block(block, model):
    src, dst = block.edge_index
    model.check_edges(block.edge_ids, src=block.src_nodes[src], dst=block.dst_nodes[dst])


def test_graphsage(graph, model, rng):
    first, last = recipes.graphsage(graph, SEEDS, [3, 2], rng)
    assert last.dst_nodes.tolist() == SEEDS.tolist() and first.dst_nodes.tolist() == last.src_nodes.tolist()
    for block, fanout in ((last, 3), (first, 2)):
        check_block(block, model)
        degrees = np.bincount(block.edge_index[1], minlength=block.size[1])
        assert degrees.tolist() == np.minimum(graph.in_degrees(block.dst_nodes), fanout).tolist()


def test_a_block_feeds_a_pyg_layer(graph, model, rng):
    (block,), conv, x = recipes.graphsage(graph, SEEDS, [-1], rng), SAGEConv(3, 4), torch.from_numpy(model.x)
    out = conv((x[block.src_nodes], x[block.dst_nodes]), torch.from_numpy(block.edge_index), size=block.size)
    torch.testing.assert_close(out, conv(x, torch.from_numpy(np.stack([model.src, model.dst])))[SEEDS])


def test_fastgcn(graph, model, rng):
    first, last = recipes.fastgcn(graph, SEEDS, [5, 5], np.arange(60) % 2, rng)
    assert last.dst_nodes.tolist() == SEEDS.tolist() and first.dst_nodes.tolist() == last.src_nodes.tolist()
    for block in (first, last):
        sources = np.unique(model.src[block.edge_ids])
        assert len(sources) == 5 and (sources % 2).all()
        assert sorted(block.edge_ids) == model.edges_between(sources, block.dst_nodes)


def test_ladies_reweights_as_its_matrix_form_does(graph, model, rng):
    ((block, weights),) = recipes.ladies(graph, SEEDS, [6], rng)
    chance = np.bincount(model.src, model.weights**2 * np.isin(model.dst, SEEDS))
    expected = model.weights[block.edge_ids] / chance[model.src[block.edge_ids]]
    rows = model.dst[block.edge_ids]
    np.testing.assert_allclose(weights, expected / [expected[rows == row].sum() for row in rows], rtol=1e-6)
    assert len(set(model.src[block.edge_ids])) == 6


def subgraph_of(group, groups, nodes, edge_index):
    edges = nodes[edge_index[:, groups[edge_index[1]] == group]]
    return set(nodes[groups == group].tolist()), sorted(map(tuple, edges.T.tolist()))


def test_seal_equals_networkx(graph, model, rng):
    whole = nx.MultiDiGraph(zip(model.src.tolist(), model.dst.tolist()))
    enclosing = recipes.seal(graph, SEEDS, SEEDS // 2 + 1, 1, rng)
    for i, seed in enumerate(SEEDS.tolist()):
        ends = {seed, seed // 2 + 1}
        nodes = ends.union(*map(whole.predecessors, ends))
        assert subgraph_of(i, *enclosing) == (nodes, sorted(e for e in whole.subgraph(nodes).edges() if set(e) != ends))
