"""Trains GraphSAGE to tell links from random pairs, with the node data `x` or else with learned embeddings.

    python examples/link_prediction.py [GRAPH.gf]

A tenth of the linked pairs is held out, in both directions, from the graph that the model sees.
"""

import argparse
import tempfile

import numpy as np
import torch
from communities import write_communities
from torch_geometric.nn import GraphSAGE

import gformat
from gformat.torch import LinkNeighborLoader


def hold_out(g, path):
    """Writes the training graph, and gives the other links."""
    pairs = np.unique(np.sort(g.to_coo(), axis=0), axis=1)
    held = np.random.default_rng(0).random(pairs.shape[1]) < 0.1
    features = {"x": g.node_data["x"]} if "x" in g.node_data else {}
    gformat.write(path, *pairs[:, ~held], num_nodes=g.num_nodes, node_data=features, undirected=True)
    return pairs[:, held]


def train(g, test_links, epochs):
    torch.manual_seed(0)
    data, options = g.node_data, {"batch_size": 1024, "neg_sampling_ratio": 1, "exclude": True}
    embedding = torch.nn.Embedding(0 if "x" in data else g.num_nodes, 32)
    model = GraphSAGE(data["x"].shape[1] if "x" in data else 32, 64, 2, 32)
    optimizer = torch.optim.Adam([*model.parameters(), *embedding.parameters()], lr=0.01)

    def predict(batch):
        h = model(batch.x.float() if "x" in batch else embedding(batch.n_id), batch.edge_index)
        return (h[batch.edge_label_index[0]] * h[batch.edge_label_index[1]]).sum(1), batch.edge_label

    loader = LinkNeighborLoader(g, [10, 5], shuffle=True, **options)
    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(*predict(batch)).backward()
            optimizer.step()
    with torch.no_grad():
        results = map(predict, LinkNeighborLoader(g, [10, 5], test_links, **options))
        scores, labels = map(torch.cat, zip(*results))
    negatives = scores[labels == 0].sort().values
    return torch.searchsorted(negatives, scores[labels == 1]).float().mean().item() / len(negatives)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", nargs="?", help="a .gf file; by default, a generated graph")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        g = gformat.open(args.graph or write_communities(f"{folder}/g.gf"))
        if len(g.relations) != 1 or len(g.node_types) != 1:
            parser.error("this example takes a graph of one node type and one relation")
        links = hold_out(g, f"{folder}/train.gf")
        print(f"test AUC {train(gformat.open(f'{folder}/train.gf'), links, args.epochs):.3f}")
