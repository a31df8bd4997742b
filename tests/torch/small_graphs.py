"""Three tiny graphs, as PyG's objects and as files, for tests that both must pass alike."""

import torch
from torch_geometric.data import Data, HeteroData

RATES, RATED_BY = ("user", "rates", "item"), ("item", "rated_by", "user")


def ring(**more):
    """Node i has the feature i, and an edge to the next."""
    nodes = torch.arange(8)
    return Data(**{"x": nodes[:, None].float(), "edge_index": torch.stack([nodes, (nodes + 1) % 8]), **more})


def shop():
    data = HeteroData({"user": {"x": torch.zeros(2, 1)}, "item": {"x": torch.ones(2, 1)}})
    for key in (RATES, RATED_BY):
        data[key].edge_index = torch.tensor([[0, 1], [0, 1]])
    return data


def star():
    values = {"time": [30, 10, 40, 20], "rating": [1, 2, 3, 4], "train_mask": [True, True, False, False]}
    edges = torch.tensor([[1, 2, 3, 4], [0, 0, 0, 0]])
    return Data(edge_index=edges, num_nodes=5, **{name: torch.tensor(each) for name, each in values.items()})


def first(loader):
    return next(iter(loader))


def seeds_of(loader):
    return [batch.n_id[: batch.batch_size].tolist() for batch in loader]


def links_of(batch):
    return sorted(map(tuple, batch.n_id[batch.edge_label_index].T.tolist()))
