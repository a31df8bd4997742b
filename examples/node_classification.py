"""Trains GraphSAGE to predict the node data `y`, from `x` or else from learned embeddings.

    python examples/node_classification.py [GRAPH.gf]

It uses `train_mask` and `test_mask` where the file has them, and otherwise holds out a fifth of the labelled nodes.
"""

import argparse
import tempfile

import torch
from communities import write_communities
from torch_geometric.nn import GraphSAGE

import gformat
from gformat.torch import NeighborLoader


def train(g, epochs, seed):
    torch.manual_seed(seed)
    data, y = g.node_data, torch.from_numpy(g.node_data["y"][:]).flatten().long()
    held_out = torch.rand(g.num_nodes) < 0.2
    train_nodes = data.get("train_mask", ~held_out & (y >= 0))
    test_nodes = data.get("test_mask", held_out & (y >= 0))
    options = {"batch_size": 256, "node_data": ["x"] if "x" in data else [], "edge_data": []}
    loader = NeighborLoader(g, [15, 10], input_nodes=train_nodes, shuffle=True, seed=seed, **options)
    embedding = torch.nn.Embedding(0 if "x" in data else g.num_nodes, 64)
    model = GraphSAGE(data["x"].shape[1] if "x" in data else 64, 64, 2, int(y.max()) + 1, dropout=0.5)
    optimizer = torch.optim.Adam([*model.parameters(), *embedding.parameters()], lr=0.01, weight_decay=5e-4)

    def predict(batch):
        x = batch.x.float() if "x" in batch else embedding(batch.n_id)
        return model(x, batch.edge_index)[: batch.batch_size], y[batch.n_id[: batch.batch_size]]

    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(*predict(batch)).backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        results = map(predict, NeighborLoader(g, [-1, -1], input_nodes=test_nodes, **options))
        return torch.cat([scores.argmax(1) == labels for scores, labels in results]).float().mean().item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", nargs="?", help="a .gf file; by default, a generated graph")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, gformat.open(args.graph or write_communities(f"{folder}/g.gf")) as g:
        if "y" not in g.node_data:
            parser.error(f"the graph has no labels; add them with: gformat update {args.graph} --node-data y=FILE")
        print(f"test accuracy {train(g, args.epochs, args.seed):.3f}")
