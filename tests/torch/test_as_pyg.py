"""What a script written for PyG relies on. tools/compare_with_pyg.py compares whole batches with PyG's own."""

import copy
import gc
import os
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch_geometric.loader
from torch.utils.data import DataLoader
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero
from torch_geometric.sampler import HeteroSamplerOutput, NumNeighbors
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader, from_pyg, to_pyg
from tests.torch.batches import check_batch, exactly
from tests.torch.small_graphs import RATED_BY, RATES, first, links_of, ring, seeds_of, shop


def test_they_are_data_loaders(given):
    loader = NeighborLoader(given(ring()), [2])
    assert isinstance(loader, DataLoader) and isinstance(loader, torch_geometric.loader.NeighborLoader)
    assert list(loader.dataset) == list(range(8)) and repr(loader) == "NeighborLoader()"
    assert loader([3, 1]).n_id.tolist() == loader.collate_fn(torch.tensor([3, 1])).n_id.tolist() == [3, 1, 2, 0]
    links = LinkNeighborLoader(given(ring()), [2])
    assert isinstance(links, torch_geometric.loader.LinkNeighborLoader) and repr(links) == "LinkNeighborLoader()"
    with pytest.raises(IndexError, match="input 8"):
        loader([8])


@pytest.mark.parametrize(
    ("options", "seeds"),
    [
        ({"sampler": [3, 1]}, [[3], [1]]),
        ({"sampler": [3, 1, 2], "batch_size": 2, "drop_last": True, "threads": 1}, [[3, 1]]),
        ({"batch_sampler": [[3, 1], [0]]}, [[3, 1], [0]]),
        ({"sampler": [[3, 1], [0]], "batch_size": None}, [[3, 1], [0]]),
        ({"sampler": iter([5])}, [[5]]),
    ],
)
def test_samplers_choose_the_seeds(options, seeds):
    assert seeds_of(NeighborLoader(ring(), [1], **options)) == seeds


def test_pygs_wrappers_take_them(given):
    loaders = [NeighborLoader(given(ring()), [1], nodes) for nodes in ([0, 1], [4, 5])]
    zipped = torch_geometric.loader.ZipLoader(loaders, filter_per_worker=False, batch_size=2)
    assert [batch.n_id.tolist() for batch in first(zipped)] == [[0, 1, 7], [4, 5, 3]]
    assert seeds_of(torch_geometric.loader.CachedLoader(loaders[1])) == [[4], [5]]


def test_a_samplers_epoch_resumes():
    loader, again = (NeighborLoader(ring(), [1], sampler=[3, 1, 4]) for _ in range(2))
    first(loader)
    again.load_state_dict(loader.state_dict())
    assert seeds_of(again) == [[1], [4]] and len(again) == 3


def test_torchs_generators_set_each_pass(given):
    generator = torch.Generator()
    for source, options in ((torch, {}), (generator, {"generator": generator})):
        loader = NeighborLoader(given(ring()), [1], batch_size=8, shuffle=True, **options)
        orders = []
        for seed in (1, 1, 2):
            source.manual_seed(seed)
            orders.append(seeds_of(loader))
        assert orders[0] == orders[1] != orders[2] != seeds_of(loader)


def test_a_drawn_epoch_resumes(graph):
    loader, again = (NeighborLoader(graph, [2], batch_size=8, shuffle=True) for _ in range(2))
    batches = iter(loader)
    next(batches)
    again.load_state_dict(loader.state_dict())
    assert [batch.e_id.tolist() for batch in exactly(7, again)] == [batch.e_id.tolist() for batch in batches]


def test_relations_under_pygs_names(given):
    graph, links = given(shop()), torch.tensor([[0], [1]])
    for name in (("user", "item"), (("user", "item"), None), (("user", "item"), links), (list(RATES), links)):
        assert first(LinkNeighborLoader(graph, [1], name))[RATES].edge_label_index.shape == (2, 1)
    batch = first(NeighborLoader(graph, {"user__rates__item": [0], "item__rated_by__user": [1]}, "user"))
    assert batch[RATED_BY].e_id.tolist() == [0]
    batch = first(LinkNeighborLoader(graph, [1], (("user", "likes", "item"), links)))
    assert batch["item"].n_id[batch["likes"].edge_label_index[1]].tolist() == [1]


def test_hetero_data_of_one_type_stays_so(given):
    data = HeteroData({"v": {"x": ring().x}, ("v", "to", "v"): {"edge_index": ring().edge_index}})
    graph = given(data)
    assert first(NeighborLoader(graph, [2], "v")).x_dict["v"].tolist() == [[0], [7]]
    assert graph is data or isinstance(to_pyg(graph), HeteroData)


def test_bidirectional_finds_the_only_opposite_relation(given):
    batch = first(NeighborLoader(given(shop()), [1], ("user", [0]), subgraph_type="bidirectional"))
    assert batch[RATES].edge_index.tolist() == batch[RATED_BY].edge_index.tolist() == [[0], [0]]
    assert "e_id" not in batch[RATES]
    data = shop()
    del data[RATED_BY]
    with pytest.warns(match="Cannot convert to bidirectional"):
        assert first(NeighborLoader(given(data), [1], "item", subgraph_type="bidirectional")).num_edges == 1


def test_a_bidirectional_reverse_has_the_order_of_its_relation(given):
    data = shop()
    del data[RATED_BY]
    data[RATES].edge_index = torch.tensor([[0, 1], [1, 0]])
    graph = given(ToUndirected()(data))
    batch = first(NeighborLoader(graph, [1, 1], "user", batch_size=2, subgraph_type="bidirectional"))
    assert batch["rev_rates"].edge_index.flip(0).tolist() == batch[RATES].edge_index.tolist() == [[0, 1], [0, 1]]


def test_graphs_without_edges(given):
    links = torch.tensor([[0, 4], [4, 2]])
    assert links_of(first(LinkNeighborLoader(given(Data(num_nodes=5)), [], links, batch_size=2))) == [(0, 4), (4, 2)]
    batch = first(LinkNeighborLoader(given(HeteroData(v={"num_nodes": 5})), [], (("v", "v"), links), batch_size=2))
    assert batch["v"].n_id[batch["v", "v"].edge_label_index].tolist() == links.tolist()


def test_later_changes_to_the_data_are_seen():
    data = ring()
    loader = NeighborLoader(data, [1], [3])
    assert loader.data is data
    loader.data.x = torch.zeros(8, 1)
    assert first(loader).x.tolist() == [[0], [0]]
    data.x[3] = 5
    assert first(loader).x.tolist() == [[5], [0]]
    loader.data = ring(y=torch.arange(8))
    assert first(loader).y.tolist() == [3, 2]


def test_node_data_can_be_set_and_deleted_through_the_loader(given):
    loader = NeighborLoader(given(ring(y=torch.arange(8))), [1], [3])
    loader.data.x = -loader.data.x
    loader.data.n_id = torch.arange(8) + 100
    loader.data.num_nodes = 8
    del loader.data.y
    for each in (loader, pickle.loads(pickle.dumps(loader))):
        batch = first(each)
        assert batch.x.tolist() == [[-3], [-2]] and batch.n_id.tolist() == [103, 102] and "y" not in batch
    typed = NeighborLoader(given(shop()), [1], ("user", [1]))
    typed.data["item"].x = torch.tensor([[7], [8]])
    assert first(typed)["item"].x.tolist() == [[8]]


def test_a_loader_keeps_its_file_and_leaves_it_as_it_is(graph, model):
    loader = NeighborLoader(graph, [1])
    assert loader.data == graph and isinstance(loader.data, gformat.Graph)
    loader.data.x = torch.zeros(60, 1)
    check_batch(first(NeighborLoader(graph, [1])), model)
    with pytest.raises(AttributeError, match="a row for each of the 60 nodes"):
        loader.data.x = torch.zeros(59, 1)
    with pytest.raises(AttributeError, match="cannot be set on a file"):
        loader.data[graph.relations[0]].attr = torch.zeros(graph.num_edges)
    loader.data = ring()
    with pytest.raises(gformat.UsageError, match="make a new one"):
        iter(loader)


def test_an_attribute_that_is_added_during_a_pass_is_sampled_too():
    loader = NeighborLoader(ring(), [1])
    batches = iter(loader)
    next(batches)
    loader.data.y = torch.arange(8)
    assert next(batches).y.tolist() == [1, 0]


def test_stored_ids_and_labels(given):
    batch = first(NeighborLoader(given(ring(n_id=torch.arange(8) + 100)), [1], [3]))
    assert batch.n_id.tolist() == [103, 102] and batch.x.tolist() == [[3], [2]]
    data = ring(num_nodes=9, x=None, e_id=torch.arange(8) + 100, edge_label=torch.arange(8) + 10)
    batch = first(LinkNeighborLoader(given(data), [1], edge_label=torch.arange(8), batch_size=2, exclude=False))
    assert batch.edge_label.tolist() == [0, 1] and sorted(batch.e_id.tolist()) == [100, 101, 107]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_sparse_features_and_values_of_the_whole_graph(given, layout):
    x = torch.arange(24.0).reshape(8, 3) % 2
    batch = first(NeighborLoader(given(ring(x=x.to_sparse(layout=layout), u=torch.ones(1, 3), classes=7)), [1], [3]))
    assert batch.x.layout == layout and torch.equal(batch.x.to_dense(), x[[3, 2]])
    assert batch.u.tolist() == [[1, 1, 1]] and batch.classes == 7


def test_tensor_frames(given):
    frames = pytest.importorskip("torch_frame")
    nested = frames.data.MultiNestedTensor.from_tensor_mat([[torch.arange(node)] for node in range(8)])
    features = {frames.numerical: ring().x, frames.multicategorical: nested}
    frame = frames.TensorFrame(features, {frames.numerical: ["a"], frames.multicategorical: ["b"]})
    batch = first(NeighborLoader(given(ring(tf=frame)), [1], [3]))
    assert batch.tf == frame[batch.n_id]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_new_node_numbers_are_pointed_out_and_followed(path, caplog):
    x = torch.arange(1.0, 5)[:, None]
    from_pyg(Data(x, torch.tensor([[0, 1, 2, 2], [3, 3, 3, 1]]), z=x.to_sparse()), path, reorder="degree")
    assert "the nodes have new numbers" in caplog.text
    batch = first(NeighborLoader(path, [], gformat.open(path).ids.from_original([0])))
    assert batch.x.tolist() == batch.z.to_dense().tolist() == [[1]]


def test_damaged_attachments_are_refused(path):
    for text in ("[{}]", '[{"owner": null, "name": "u", "per_row": false, "value": {"kind": "sparse"}}]'):
        gformat.write(path, [0], [1], metadata={"pyg.attachments": text}, force=True)
        with pytest.raises(gformat.FormatError, match="damaged"):
            to_pyg(path)


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"num_workers": 1}], ids=str)
def test_every_kind_of_attribute_of_a_data(model, options):
    wide = torch.randn(60, 1000)
    per_node = {
        "wide": wide,
        "halves": wide.bfloat16(),
        "complex": wide.cfloat().conj(),
        "strided": wide[:, ::2],
        "flags": wide > 0,
        "array": wide.numpy(),
        "names": [f"node {node}" for node in range(60)],
    }
    per_edge = {"edge_weight": torch.from_numpy(model.weights), "attr": torch.from_numpy(model.attr)}
    edges = torch.from_numpy(np.stack([model.src, model.dst]))
    data = Data(torch.from_numpy(model.x), edges, title="text", other_index=edges.flip(0), **per_node, **per_edge)
    loader = NeighborLoader(data, [3, 2], batch_size=32, transform=lambda batch: (batch, 1), **options)
    for batch, _ in exactly(2, loader):
        check_batch(batch, model)
        assert batch.title == "text" and batch.names == [f"node {node}" for node in batch.n_id.tolist()]
        assert torch.equal(batch.other_index, data.other_index[:, batch.e_id])
        for name in per_node.keys() - {"names"}:
            assert torch.equal(batch[name], torch.as_tensor(data[name])[batch.n_id]), name


def test_a_shorter_tensor_is_never_read_past_its_end():
    loader = NeighborLoader(ring(x=torch.ones(8, 20_000)), [1], [7])
    first(loader)
    loader.data.x = torch.ones(2, 20_000)
    with pytest.raises(IndexError):
        first(loader)


def test_gradients_reach_learned_features():
    x = torch.nn.Parameter(torch.ones(8, 20_000))
    first(NeighborLoader(ring(x=x), [1], [3])).x.sum().backward()
    assert x.grad[:, 0].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_edges_as_a_sparse_matrix():
    matrix = torch.sparse_coo_tensor(ring().edge_index.flip(0), torch.arange(1.0, 9), (8, 8)).to_sparse_csr()
    batch = first(NeighborLoader(Data(ring().x, adj_t=matrix), [1], [3]))
    assert batch.n_id.tolist() == [3, 2] and batch.adj_t.to_dense().tolist() == [[0, 3], [0, 0]]


@pytest.mark.parametrize("data", [{}, {"edge_attr": torch.arange(8)[:, None] + 10}], ids=len)
def test_the_samplers_output_can_be_transformed(given, data):
    loader = NeighborLoader(given(ring(**data)), [1], [3], transform_sampler_output=lambda out: out.to_bidirectional())
    batch = first(loader)
    assert batch.edge_index.tolist() == [[1, 0], [0, 1]] and batch.e_id.tolist() == [2, 2] and batch.batch_size == 1
    assert not data or batch.edge_attr.tolist() == [[12], [12]]


def test_a_transformed_output_cannot_name_rows_that_do_not_exist(given):
    loader = NeighborLoader(given(ring()), [1], transform_sampler_output=lambda out: replace(out, node=out.node + 8))
    with pytest.raises(gformat.OutOfRangeError):
        first(loader)


class Hooked(LinkNeighborLoader):
    def collate_fn(self, index):
        assert isinstance(index, list)
        return super().collate_fn(index)

    def filter_fn(self, out):
        assert isinstance(out, HeteroSamplerOutput)
        batch = super().filter_fn(replace(out))
        batch.made_by = os.getpid()
        return batch


@pytest.mark.parametrize(
    "options", [{}, {"threads": 2}, {"num_workers": 1}, {"num_workers": 1, "filter_per_worker": False}], ids=str
)
def test_the_hooks_of_a_subclass_are_called_and_change_no_draw(given, options):
    data = shop()
    data[RATES].stars = torch.tensor([4, 5])
    graph = given(data)
    same = {"neg_sampling_ratio": 3, "seed": 0, "transform": ToUndirected(merge=False)}
    expected = LinkNeighborLoader(graph, [1], RATES, **same)
    for batch, twin in zip(exactly(2, Hooked(graph, [1], RATES, **same, **options)), expected):
        assert (batch.made_by != os.getpid()) == (options == {"num_workers": 1})
        del batch.made_by
        torch.testing.assert_close(batch.to_dict(), twin.to_dict(), rtol=0, atol=0)


def test_the_seeds_of_links_are_sorted(given):
    assert first(LinkNeighborLoader(given(ring()), [], [[5], [2]])).n_id.tolist() == [2, 5]


def test_each_endpoint_of_disjoint_pairs_has_a_tree(given):
    negatives = {"mode": "binary", "src_weight": torch.eye(8)[4], "dst_weight": torch.eye(8)[6]}
    batch = first(LinkNeighborLoader(given(ring()), [1], [[0], [1]], disjoint=True, neg_sampling=negatives))
    assert batch.batch.tolist() == [0] * 8 and batch.n_id.tolist() == [0, 4, 1, 6, 7, 3, 0, 5]


def test_every_relation_needs_fanouts(given):
    graph = given(shop())
    with pytest.raises(gformat.UsageError, match=r"Missing number of neighbors.*rated_by"):
        NeighborLoader(graph, {RATES: [1]}, "item")
    for fanouts in ({RATES: [1], RATED_BY: [0]}, NumNeighbors({RATES: [1]}, default=[0])):
        batch = first(NeighborLoader(graph, fanouts, "item"))
        assert batch[RATES].num_edges == 1 and batch[RATED_BY].num_edges == 0


@pytest.mark.parametrize("kind", ["induced", "bidirectional"])
def test_only_edges_that_come_hop_by_hop_are_counted(given, kind):
    batch = first(NeighborLoader(given(ring()), [1], subgraph_type=kind))
    assert "num_sampled_nodes" not in batch and "num_sampled_edges" not in batch


def test_the_reverses_that_are_added_between_types_have_no_ids(given):
    data = shop()
    del data[RATED_BY]
    data["item", "rev_rates", "user"].edge_index = data[RATES].edge_index
    batch = first(NeighborLoader(given(data), [1], ("user", [1]), subgraph_type="bidirectional"))
    assert batch[RATES].num_edges == 1 and "e_id" not in batch[RATES]


@pytest.mark.parametrize("filter_per_worker", [None, False])
def test_the_transform_runs_where_the_batch_is_made(given, filter_per_worker):
    options = {"num_workers": 1, "filter_per_worker": filter_per_worker}
    process = first(NeighborLoader(given(ring()), [1], transform=lambda _: os.getpid(), **options))
    assert (process == os.getpid()) == (filter_per_worker is False)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: NeighborLoader(ring(), [1], [0], [1]), "conflicting 'input_time'"),
        (
            lambda: LinkNeighborLoader(ring(num_nodes=9, x=torch.arange(9)), [1], time_attr="x"),
            "conflicting 'edge_label_time'",
        ),
        (lambda: NeighborLoader(ring(), [1], time_attr="time"), "neither a node-level or edge-level"),
        (lambda: NeighborLoader(ring(), [1], time_attr="x"), "one number for each"),
        (lambda: NeighborLoader(ring(), [1], weight_attr="w"), "named 'w'"),
        (lambda: NeighborLoader(shop(), {RATES: [1]}, "user"), "Missing number of neighbors"),
        (lambda: NeighborLoader(shop(), {RATES: [1], RATED_BY: [1, 1]}, "user"), "hops must be the same"),
        (lambda: NeighborLoader(ring(), [1], sampler=[0], shuffle=True), "mutually exclusive"),
        (lambda: NeighborLoader(ring(), [1], node_data=["x"]), "for a graph in a file"),
        (lambda: NeighborLoader(ring(), [1], neighbor_sampler=object()), "use its loaders"),
        (lambda: NeighborLoader(ring(), [1], device="abacus"), "device must be"),
        (lambda: NeighborLoader(ring(), [1], generator=5), "see seed"),
        (lambda: NeighborLoader(ring(edge_index=ring().edge_index.T), [1]), "two rows"),
        (lambda: from_pyg(ring(edge_index=ring().edge_index.T), "never.gf"), "two rows"),
        (lambda: LinkNeighborLoader(ring(), [1], 3), "two rows"),
        (lambda: LinkNeighborLoader(ring(), [1], neg_sampling=3), "must be a mode"),
        (lambda: LinkNeighborLoader(ring(), [1], neg_sampling_ratio="all"), "must be a number"),
        (lambda: list(LinkNeighborLoader(ring(), [1], None, np.uint8([0, 255] * 4), neg_sampling="binary")), "widen"),
    ],
)
def test_errors_have_pygs_type_and_words(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_an_edge_to_a_node_that_does_not_exist_is_refused():
    with pytest.raises(gformat.OutOfRangeError, match="node 9"):
        NeighborLoader(ring(edge_index=torch.tensor([[0], [9]])), [1])


@pytest.mark.parametrize("options", [{}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_a_loader_pickles_after_an_epoch(given, options):
    loader = NeighborLoader(given(ring()), [1], batch_size=4, shuffle=True, seed=1, **options)
    list(loader)
    copies = pickle.loads(pickle.dumps(loader)), copy.deepcopy(loader)
    assert seeds_of(copies[0]) == seeds_of(copies[1]) == seeds_of(loader) != []


def test_a_loader_is_freed_without_a_collection(graph):
    loader = NeighborLoader(graph, [1], rank=0, world_size=2, batch_size=30)
    list(loader)
    reference = weakref.ref(loader)
    gc.disable()
    try:
        del loader
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("cache", [False, True])
def test_layer_wise_inference(given, cache):
    data, net = ring(), GraphSAGE(1, 4, 2).eval()
    found = net.inference(NeighborLoader(given(data), [-1], batch_size=4), cache=cache)
    torch.testing.assert_close(found, net(data.x, data.edge_index))


def communities():
    y = torch.arange(200) % 2
    src = torch.arange(200).repeat(4)
    return Data(torch.randn(200, 4) + y[:, None], torch.stack([src, torch.randint(100, (800,)) * 2 + y[src]]), y=y)


def fit(net, loader, loss_of, epochs=4):
    """The mean loss of the first and of the last epoch."""
    optimizer, means = torch.optim.Adam(net.parameters(), 0.02), []
    for _ in range(epochs):
        losses = []
        for batch in loader:
            optimizer.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        means.append(np.mean(losses))
    return means[0], means[-1]


def test_the_recipe_for_node_classification():
    data, net = communities(), GraphSAGE(4, 8, 2, 2)
    loader = NeighborLoader(data, [5, 5], input_nodes=torch.arange(200) < 100, batch_size=32, shuffle=True)

    def loss_of(batch):
        size = batch.batch_size
        return torch.nn.functional.cross_entropy(net(batch.x, batch.edge_index)[:size], batch.y[:size])

    fit(net, loader, loss_of)
    assert (net(data.x, data.edge_index).argmax(1) == data.y)[100:].float().mean() > 0.9


def test_the_recipe_for_heterogeneous_graphs():
    plain = communities()
    nodes = {"paper": {"x": torch.ones(200, 4), "y": plain.y}, "author": {"x": plain.x}}
    data = ToUndirected()(HeteroData({**nodes, ("author", "writes", "paper"): {"edge_index": plain.edge_index}}))
    net = to_hetero(GraphSAGE(4, 8, 2, 2), data.metadata())
    loader = NeighborLoader(data, {key: [5, 5] for key in data.edge_types}, "paper", batch_size=64, shuffle=True)

    def loss_of(batch):
        size = batch["paper"].batch_size
        scores = net(batch.x_dict, batch.edge_index_dict)["paper"]
        return torch.nn.functional.cross_entropy(scores[:size], batch["paper"].y[:size])

    before, after = fit(net, loader, loss_of)
    assert after < before / 2


def test_the_recipe_for_link_prediction():
    split = RandomLinkSplit(add_negative_train_samples=False, disjoint_train_ratio=0.3)
    train, validation, _ = split(communities())
    net = GraphSAGE(4, 8, 2)
    options = {"neg_sampling_ratio": 1.0, "batch_size": 32, "shuffle": True}
    loader = LinkNeighborLoader(train, [5, 5], train.edge_label_index, train.edge_label, **options)

    def loss_of(batch):
        src, dst = net(batch.x, batch.edge_index)[batch.edge_label_index]
        return torch.nn.functional.binary_cross_entropy_with_logits((src * dst).sum(1), batch.edge_label)

    before, after = fit(net, loader, loss_of)
    assert after < before
    (batch,) = LinkNeighborLoader(validation, [5], validation.edge_label_index, validation.edge_label, batch_size=999)
    assert links_of(batch) == sorted(map(tuple, validation.edge_label_index.T.tolist()))
    assert torch.equal(batch.edge_label, validation.edge_label)
