import pytest
import torch
from torch.autograd import gradcheck

import gformat
from gformat.ops import Subgraph
from gformat.torch import edge_softmax, sddmm, spmm
from tests.graphs import random_model


@pytest.fixture(params=["csc", "csr", "partition", "subgraph", "block"])
def case(request, path):
    """Something to aggregate on, with its numbers of sources, destinations and edges."""
    graph = random_model(7, 16, 2).open(path, layout="csr" if request.param == "csr" else "csc")
    if request.param == "partition":
        return graph.partitions[1], 7, 4, graph.partitions[1].num_edges
    if request.param in ("csc", "csr"):
        return graph, 7, 7, 16
    subgraph = Subgraph(graph).select_nodes(dst=[2, 0, 1])
    block = subgraph.to_block()
    if request.param == "block":
        return block, *block.size, subgraph.num_edges
    return subgraph, 7, subgraph.num_dst_nodes, subgraph.num_edges


def leaf(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.manual_seed(sum(shape))).requires_grad_()


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_spmm(case, reduce):
    graph, sources, _, edges = case
    assert gradcheck(lambda x: spmm(graph, x, reduce, weights=True), leaf(sources))
    assert gradcheck(lambda x, w: spmm(graph, x, reduce, weights=w, norm="both"), (leaf(sources, 3), leaf(edges)))
    assert gradcheck(lambda x, w: spmm(graph, x, reduce, weights=w), (leaf(sources, 2, 3), leaf(edges, 2)))


@pytest.mark.parametrize("op", ["dot", "add", "sub", "mul"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_sddmm(case, op, shape):
    graph, sources, destinations, _ = case
    assert gradcheck(lambda x, y: sddmm(graph, x, y, op), (leaf(sources, *shape), leaf(destinations, *shape)))


def test_edge_softmax(case):
    assert gradcheck(lambda scores: edge_softmax(case[0], scores), leaf(case[3], 2))


def test_weights_get_gradients_when_x_is_node_data(graph, model):
    weights = torch.ones(graph.num_edges, requires_grad=True)
    spmm(graph, graph.node_data["x"], weights=weights).sum().backward()
    torch.testing.assert_close(weights.grad, torch.from_numpy(model.x[graph.to_coo()[0]].sum(1)))


def test_other_devices_are_refused(graph):
    with pytest.raises(gformat.UsageError, match="runs on the CPU"):
        spmm(graph, torch.empty(60, device="meta"))


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_function_may_aggregate(graph):
    def layer(x):
        attention = gformat.torch.edge_softmax(graph, gformat.torch.sddmm(graph, x, x.cos()))
        return gformat.torch.spmm(graph, x.sin(), weights=attention).relu().sum()

    x = torch.randn(graph.num_nodes, 3, requires_grad=True)
    found, expected = torch.compile(layer, backend="aot_eager")(x), layer(x)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, x), torch.autograd.grad(expected, x))
