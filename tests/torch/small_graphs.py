"""Tiny graphs and lists of them as PyG's objects, for tests that those and files must pass alike."""

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData, InMemoryDataset

from tests.graphs import small_graphs

RATES, RATED_BY = ("user", "rates", "item"), ("item", "rated_by", "user")
DRIVES = ("gate", "drives", "wire")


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


def in_stored_order(graph):
    order = np.lexsort(graph["edge_index"])
    tensors = {name: torch.from_numpy(values) for name, values in graph.items()}
    return tensors | {"edge_index": tensors["edge_index"][:, order], "edge_attr": tensors["edge_attr"][order]}


def plain(count=23):
    graphs = map(in_stored_order, small_graphs(count))
    return [Data(**each, number=torch.tensor([i]), target=each["y"][None]) for i, each in enumerate(graphs)]


def typed():
    graphs = []
    for number, each in enumerate(plain()):
        graph = HeteroData(y=each.y, number=each.number)
        graph["gate"].x = each.x
        graph["wire"].num_nodes = each.num_nodes + number % 3
        graph[DRIVES].edge_index = each.edge_index
        graph[DRIVES].edge_weight = each.edge_attr[:, 0]
        graphs.append(graph)
    return graphs


def in_memory(graphs):
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(graphs)
    return dataset


def contents(value):
    if isinstance(value, (Data, HeteroData)):
        return type(value).__name__, contents(value.to_dict())
    if isinstance(value, dict):
        return {key: contents(each) for key, each in value.items()}
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.tolist()
    return value


def first(loader):
    return next(iter(loader))


def seeds_of(loader):
    return [batch.n_id[: batch.batch_size].tolist() for batch in loader]


def links_of(batch):
    return sorted(map(tuple, batch.n_id[batch.edge_label_index].T.tolist()))
