"""Inference block by block against the same model on the whole graph."""

import numpy as np
import pytest
import torch
from torch_geometric import nn
from torch_geometric.data import Data, HeteroData

import gformat
from gformat.torch import from_pyg, infer
from gformat.torch._inference import infer as inference

COUNT = 120


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(inference, "_BLOCK_BYTES", 60 * 128)


@pytest.fixture
def data():
    """With a hub, isolated nodes, parallel edges and self-loops."""
    torch.manual_seed(0)
    edge_index = ((COUNT - 10) * torch.rand(2, 500) ** 3).long()
    edge_index = edge_index[:, (edge_index[0] != edge_index[1]) | (torch.arange(500) < 40)]
    loops = torch.tensor([[50, 51], [50, 51]])
    edge_index = torch.cat([edge_index[:, edge_index[0] != edge_index[1]], loops], dim=1)
    count = edge_index.size(1)
    values = {"edge_weight": torch.rand(count), "edge_attr": torch.rand(count, 2), "edge_on": torch.rand(count) < 0.7}
    return Data(torch.randn(COUNT, 4), edge_index, **values)


@pytest.fixture(params=["data", "file"])
def run(request, path):
    def run(data, *arguments, **options):
        if request.param == "data":
            return infer(data, *arguments, **options)
        from_pyg(data, path, num_partitions=3, force=True)
        infer(path, *arguments, **options)
        assert list(path.parent.iterdir()) == [path]
        graph = gformat.open(path)
        assert gformat.inspect(path)["generation"] == 2
        stored = {name: graph[name].node_data for name in graph.node_types}
        rows = {name: torch.from_numpy(each["embedding"][:]) for name, each in stored.items() if "embedding" in each}
        return rows if isinstance(data, HeteroData) else rows["node"]

    return run


MODELS = {
    "sage": (lambda: nn.GraphSAGE(4, 8, 2, 3, dropout=0.5, norm="batch"), {}),
    "gcn": (lambda: nn.GCN(4, 8, 3), {}),
    "weighted gcn": (lambda: nn.GCN(4, 8, 2, cached=True), {"edge_weight": "edge_weight"}),
    "gcn without loops": (lambda: nn.GCN(4, 8, 2, add_self_loops=False), {}),
    "gat": (lambda: nn.GAT(4, 8, 2, heads=2, edge_dim=2), {"edge_attr": "edge_attr"}),
    "jumping gin": (lambda: nn.GIN(4, 8, 3, 2, jk="cat", act_first=True), {}),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_basic_model_gives_what_it_does_on_the_whole_graph(data, run, name):
    make, names = MODELS[name]
    model = make().eval()
    expected = model(data.x, data.edge_index, **{keyword: data[each] for keyword, each in names.items()})
    torch.testing.assert_close(run(data, model.train(), **names), expected, atol=1e-4, rtol=1e-4)
    assert all(module.training for module in model.modules())


def test_functions_may_hide_their_modules_and_a_mask_hides_edges(data, run):
    first, second = nn.GCNConv(4, 5), nn.SGConv(5, 2)
    layers = [lambda x, edge_index: first(x, edge_index).relu(), second]
    kept = data.edge_index[:, data.edge_on]
    steps = []
    found = run(data, layers, edge_mask="edge_on", device="cpu", progress=lambda *step: steps.append(step))
    torch.testing.assert_close(found, second(first(data.x, kept).relu(), kept), atol=1e-5, rtol=1e-4)
    assert ("layer 2 of 2, node", COUNT, COUNT) in steps


@pytest.mark.parametrize("make", [lambda: nn.SGConv(4, 2, K=2), lambda: lambda x, edge_index: x - x.mean(0)])
def test_a_layer_that_reads_further_is_refused(data, path, make):
    from_pyg(data, path)
    before = path.read_bytes()
    with pytest.raises(gformat.UsageError, match="more than its in-edges"):
        infer(path, [make()])
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_several_node_types(run):
    torch.manual_seed(0)
    data = HeteroData()
    data["user"].x, data["item"].x, data["tag"].x = torch.randn(50, 3), torch.randn(70, 5), torch.randn(4, 2)
    pairs = {"buys": ("user", "item"), "sold_to": ("item", "user"), "knows": ("user", "user"), "on": ("tag", "item")}
    convs = [{}, {}]
    for name, (src, dst) in pairs.items():
        ends = [torch.randint(data[each].num_nodes, (200,)) for each in (src, dst)]
        data[src, name, dst].edge_index = torch.stack(ends)
        for layer in convs[: 1 if src == "tag" else 2]:
            layer[src, name, dst] = nn.GCNConv(-1, 6) if src == dst else nn.SAGEConv((-1, -1), 6)
    first, second = map(nn.HeteroConv, convs)
    expected = second(first(data.x_dict, data.edge_index_dict), data.edge_index_dict)
    torch.testing.assert_close(run(data, [first, second]), expected, atol=1e-4, rtol=1e-4)


def test_wrong_names_are_refused(data, run):
    for wrong in ({"x": "z"}, {"edge_mask": "z"}, {"edge_weight": "z"}):
        with pytest.raises(gformat.NotFoundError, match="'z'"):
            run(data, nn.GCN(4, 8, 1), **wrong)


def test_update_takes_blocks_of_rows(path):
    gformat.write(path, [0], [6])
    rows = np.arange(14.0).reshape(7, 2)
    gformat.update(path, node_data={"x": iter([rows[:3], rows[:0], torch.from_numpy(rows[3:])])})
    assert gformat.open(path).node_data["x"][:].tolist() == rows.tolist()
    for blocks, message in (([rows[:3], rows[3:, :1]], "block 1"), ([rows[:3]], "3 rows")):
        with pytest.raises(gformat.InputError, match=message):
            gformat.update(path, node_data={"x": iter(blocks)})
    assert list(path.parent.iterdir()) == [path]
