"""Lists, sparse features and `TensorFrame`s are columns, and come back as PyG had them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import gformat
from gformat.torch import NeighborLoader, from_pyg, to_pyg

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

# What release 0.2.0 made of `with_frame()`.
OF_RELEASE = Path(__file__).parents[1] / "releases/0.2.0/pyg-blobs.gf"
X = torch.tensor([[1.0, 0], [1234.567, 7654.321], [0, 3]])
EDGES = torch.tensor([[0, 1, 2, 0], [2, 2, 0, 1]])
OF_NODES = {
    "title": ["a", "", "é"],
    "image": [b"\xff", b"b", b""],
    "tokens": [[1, 2], [3, 4], [5, 6]],
    "tags": [["x", "y"], [], ["y"]],
    "year": [1999, 2000, 2001],
}


def with_frame():
    frames = pytest.importorskip("torch_frame")
    lists = [[torch.tensor([1, 2])], [torch.tensor([987654321])], [torch.tensor([3])]]
    features = {
        frames.numerical: X,
        frames.multicategorical: frames.data.MultiNestedTensor.from_tensor_mat(lists),
        frames.embedding: frames.data.MultiEmbeddingTensor.from_tensor_list([X]),
    }
    frame = frames.TensorFrame(features, dict(zip(features, (["a", "b"], ["c"], ["d"]))), X[:, 0].clone())
    return Data(edge_index=torch.tensor([[0, 1], [2, 2]]), z=X.to_sparse(), tf=frame, num_nodes=3)


@pytest.mark.parametrize("options", [{}, {"num_workers": 1}], ids=str)
def test_a_batch_has_the_lists_that_a_data_would_give(path, options):
    points = [torch.ones(2, 3), torch.zeros(0, 3), torch.rand(1, 3)]
    data = Data(edge_index=EDGES, num_nodes=3, review=list("pqrs"), points=points, **OF_NODES)
    from_pyg(data, path, num_partitions=2, compress=True)
    batch = next(iter(NeighborLoader(path, [-1], [2], **options)))
    copy = to_pyg(path)
    for name, values in OF_NODES.items():
        assert batch[name] == [values[node] for node in batch.n_id]
        assert copy[name] == values
    assert all(torch.equal(own, points[node]) for own, node in zip(batch.points, batch.n_id, strict=True))
    assert batch.review == ["pqrs"[edge] for edge in batch.e_id]
    assert copy.review == data.review
    assert "title" not in next(iter(NeighborLoader(path, [-1], [2], node_data=["tags"])))


def test_texts_of_merged_types_and_sparse_edge_features(path):
    data = HeteroData()
    data["user"].update({"num_nodes": 3, "name": list("abc")})
    data["item"].update({"num_nodes": 3, "name": list("xyz")})
    data["user", "buys", "item"].update({"edge_index": EDGES, "edge_attr": torch.eye(4).to_sparse_csr()})
    from_pyg(data, path)
    batch = next(iter(NeighborLoader(path, [-1], ("item", [2, 0]), batch_size=2, merge_relations=True)))
    assert batch.name == [("abc", "xyz")[kind][node] for kind, node in zip(batch.node_type, batch.n_id)]
    assert torch.equal(batch.edge_attr.to_dense(), torch.eye(4)[batch.e_id])


def test_sparse_features_grow_and_are_chosen_by_their_name(path, tmp_path):
    from_pyg(Data(edge_index=EDGES, x=X.to_sparse(), y=torch.arange(3)), path)
    assert not gformat.open(path).blobs
    gformat.convert([path, [(3, 0)]], tmp_path / "grown.gf", missing_ids="fill")
    gformat.extract(tmp_path / "grown.gf", tmp_path / "near.gf", around=3)
    copy = to_pyg(tmp_path / "near.gf", node_data=["x"])
    assert "y" not in copy
    assert copy.x.to_dense().tolist() == [[1, 0], [0, 0]]
    gformat.update(path, node_data={"x.indices": [np.array([7]), np.array([0, 1]), np.array([1])]})
    with pytest.raises(gformat.FormatError, match="do not make 'x'"):
        to_pyg(path)


@pytest.mark.parametrize("is_of_release", [False, True])
def test_sparse_features_and_frames_come_back_and_are_erased(path, is_of_release):
    data = with_frame()
    if is_of_release:
        shutil.copy(OF_RELEASE, path)
    else:
        from_pyg(data, path)
    assert bool(gformat.open(path).blobs) == is_of_release
    copy = to_pyg(path)
    assert copy.tf == data.tf
    assert torch.equal(copy.z.to_dense(), X)
    assert set(copy.keys()) == set(data.keys())

    secrets = [X[1, 0].numpy().tobytes(), X[1, 1].numpy().tobytes(), np.int64(987654321).tobytes()]
    assert all(secret in path.read_bytes() for secret in secrets)
    gformat.convert(path, path, force=True, drop_nodes=[1])
    assert not any(secret in path.read_bytes() for secret in secrets)
    batch = next(iter(NeighborLoader(path, [-1], [2])))
    assert batch.z.to_dense().tolist() == X[[2, 0]].tolist()
    assert batch.tf == data.tf[batch.n_id]

    gformat.update(path, node_data={name: None for name in gformat.open(path).node_data if name.startswith("tf.")})
    assert "tf" not in to_pyg(path)
    assert len(gformat.open(path).blobs) <= 3
