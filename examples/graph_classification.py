"""Trains GIN to predict the `y` of each graph in a collection.

    python examples/graph_classification.py [COLLECTION.gf]

The nodes need `x`, or as in TUDataset `node_labels`, and the graphs the masks that `gformat hold-out` stores.
"""

import argparse
import tempfile

import numpy as np
import torch
from torch_geometric.nn import GIN, global_add_pool

import gformat
from gformat.torch import DataLoader, GraphDataset


def stars_and_chains(count):
    """Only the edges tell the two apart."""
    random = np.random.default_rng(0)
    for size, is_star in zip(random.integers(4, 12, count), random.integers(2, size=count)):
        children = np.arange(1, size)
        bonds = np.stack([children * 0 if is_star else children - 1, children])
        yield {"x": np.ones((size, 1), np.float32), "edge_index": np.hstack([bonds, bonds[::-1]]), "y": is_star}


def train(path, epochs, seed=0):
    torch.manual_seed(seed)
    dataset = GraphDataset(path)
    data = dataset.graph.node_data
    encoder = torch.nn.Linear(dataset.num_features, 32) if "x" in data else torch.nn.Embedding(256, 32)
    gin, head = GIN(32, 32, num_layers=2), torch.nn.Linear(32, dataset.num_classes)
    optimizer = torch.optim.Adam(torch.nn.ModuleList([encoder, gin, head]).parameters(), lr=0.005)

    def predict(batch):
        x = encoder(batch.x.float() if "x" in batch else batch.node_labels.long())
        return head(global_add_pool(gin(x, batch.edge_index), batch.batch, batch.num_graphs))

    loader = DataLoader(dataset, batch_size=16, shuffle=True, graphs="train_mask")
    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(predict(batch), batch.y).backward()
            optimizer.step()
    with torch.no_grad():
        batches = DataLoader(dataset, batch_size=256, graphs="test_mask")
        return torch.cat([predict(batch).argmax(1) == batch.y for batch in batches]).float().mean().item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection", nargs="?", help="a .gf file; by default, generated graphs")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.collection or f"{folder}/trees.gf"
        if not args.collection:
            gformat.write_graphs(path, stars_and_chains(2000))
            gformat.hold_out(path, val=0, test=0.2)
        print(f"test accuracy {train(path, args.epochs, args.seed):.3f}")
