import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import NegativeSampling

import gformat
from gformat.sampling import NeighborSampler
from gformat.torch import FeatureStore, GraphStore, PygSampler, from_pyg, to_pyg
from tests.graphs import CITES, WRITES, write_papers
from tests.torch.batches import check_batch, exactly


def loader(kind, graph, **options):
    sampler = PygSampler(NeighborSampler(graph, [3, 2]))
    stores = (FeatureStore(graph), GraphStore(graph))
    return kind(stores, sampler, batch_size=8, transform=sampler.attach_edge_data, **options)


@pytest.mark.parametrize("workers", [0, 2])
def test_node_loader(graph, model, workers):
    batches = list(loader(NodeLoader, graph, input_nodes=torch.arange(20), num_workers=workers))
    assert [node for batch in batches for node in batch.n_id[: batch.batch_size].tolist()] == list(range(20))
    for batch in batches:
        check_batch(batch, model)


@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_link_loader(graph, model, mode):
    links = torch.from_numpy(np.stack([model.src[:16], model.dst[:16]]))
    batches = loader(LinkLoader, graph, edge_label_index=(None, links), neg_sampling=NegativeSampling(mode, 2))
    for batch in exactly(2, batches):
        check_batch(batch, model)
        if mode == "binary":
            pairs = batch.edge_label_index[:, :8]
            assert batch.edge_label.tolist() == [1] * 8 + [0] * 16
        else:
            pairs = torch.stack([batch.src_index, batch.dst_pos_index])
            assert batch.dst_neg_index.shape == (8, 2)
        assert torch.equal(batch.n_id[pairs], links[:, batch.input_id])


def test_heterogeneous_loaders(path):
    src, dst = write_papers(path)[WRITES]
    graph = gformat.open(path)
    for batch in exactly(2, loader(NodeLoader, graph, input_nodes=("paper", torch.arange(16)))):
        assert torch.equal(batch["paper"].x[:, 0], batch["paper"].n_id * 2.0)
        assert torch.equal(batch[CITES].year, batch[CITES].e_id)
        assert batch["author"].num_nodes == len(batch["author"].n_id)
    batches = loader(LinkLoader, graph, edge_label_index=WRITES)
    pairs = [
        zip(*(b[name].n_id[row].tolist() for name, row in zip(WRITES[::2], b[WRITES].edge_label_index)))
        for b in batches
    ]
    assert sorted(pair for each in pairs for pair in each) == sorted(zip(src.tolist(), dst.tolist()))


def test_stores_are_read_only(graph, model):
    store = FeatureStore(graph)
    assert store.get_tensor(None, "y", torch.tensor([3, 1])).tolist() == model.y[[3, 1]].tolist()
    assert store.get_tensor_size(None, "x") == (60, 3)
    with pytest.raises(gformat.UsageError, match="read-only"):
        store.put_tensor(torch.ones(60), None, "z", None)


def test_data_round_trip(path):
    edges = torch.tensor([[2, 0, 1], [0, 1, 0]])
    data = Data(torch.randn(4, 2), edges, torch.randn(3, 5), torch.arange(4), edge_weight=torch.rand(3), note="text")
    from_pyg(data, path, num_partitions=2)
    back = to_pyg(path)
    assert all(torch.equal(back[name], data[name]) for name in ("x", "y", "edge_index", "edge_attr", "edge_weight"))
    assert gformat.open(path).edges().weights is not None and back.note == "text"


def test_hetero_data_round_trip(path, tmp_path):
    ends = write_papers(path)
    from_pyg(to_pyg(path), tmp_path / "again.gf")
    back = to_pyg(tmp_path / "again.gf")
    assert all(np.array_equal(back[key].edge_index, pair) for key, pair in ends.items())
    assert back["author"].num_nodes == 30 and back[CITES].year.tolist() == list(range(200))
    assert back["paper"].x.flatten().tolist() == list(range(80))


def test_the_labels_of_a_link_split_are_not_edge_data(path):
    edges = torch.tensor([[2, 0, 1], [0, 1, 0]])
    data = Data(torch.ones(3, 2), edges, edge_label=torch.arange(3), edge_label_index=edges.flip(1))
    with pytest.raises(gformat.UsageError, match=r"'edge_label', 'edge_label_index'\] cannot be stored"):
        from_pyg(data, path)
    del data.edge_label, data.edge_label_index
    from_pyg(data, path, node_data={"y": [1, 2, 3]})
    assert set(to_pyg(path).keys()) == {"x", "y", "edge_index", "num_nodes"}


def test_an_attribute_that_only_one_type_can_store_is_refused(path):
    data = HeteroData({"a": {"x": torch.ones(2, 1)}, "b": {"x": [{}, {}], "num_nodes": 2}})
    with pytest.raises(gformat.UsageError, match=r"'x'\] cannot be stored"):
        from_pyg(data, path)
    assert not path.exists()


def test_the_stores_agree_with_the_whole_graph(graph):
    data = to_pyg(graph)
    assert torch.equal(torch.stack(GraphStore(graph).get_edge_index(None, "coo")), data.edge_index)
    assert torch.equal(FeatureStore(graph).get_tensor(None, "x", np.int64(1)), data.x[1])


def test_a_whole_graph_may_have_names_that_batches_use(path):
    from_pyg(Data(torch.ones(2, 1), torch.tensor([[0], [1]]), batch=torch.tensor([0, 1])), path)
    assert to_pyg(path).batch.tolist() == [0, 1]
