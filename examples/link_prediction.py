"""Trains GraphSAGE to tell links from random pairs, with the node data `x` or else with learned embeddings.

    python examples/link_prediction.py [GRAPH.gf]

It holds out edges in an undirected copy of the file. The loaders then keep those, and each batch's own links, from the
model without being told.
"""

import argparse
import tempfile

import torch
from communities import write_communities
from torch_geometric.nn import GraphSAGE

import gformat
from gformat.torch import LinkNeighborLoader


def train(g, epochs):
    torch.manual_seed(0)
    data, options = g.node_data, {"batch_size": 1024, "neg_sampling_ratio": 1, "shuffle": True}
    embedding = torch.nn.Embedding(0 if "x" in data else g.num_nodes, 32)
    model = GraphSAGE(data["x"].shape[1] if "x" in data else 32, 64, 2, 32)
    optimizer = torch.optim.Adam([*model.parameters(), *embedding.parameters()], lr=0.01)

    def predict(batch):
        h = model(batch.x.float() if "x" in batch else embedding(batch.n_id), batch.edge_index)
        return (h[batch.edge_label_index[0]] * h[batch.edge_label_index[1]]).sum(1), batch.edge_label

    @torch.no_grad()
    def auc(mask):
        scores, labels = map(torch.cat, zip(*map(predict, LinkNeighborLoader(g, [10, 5], mask, **options))))
        negatives = scores[labels == 0].sort().values
        return torch.searchsorted(negatives, scores[labels == 1]).float().mean().item() / len(negatives)

    loader = LinkNeighborLoader(g, [10, 5], "train_mask", **options)
    for epoch in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(*predict(batch)).backward()
            optimizer.step()
        print(f"epoch {epoch}: validation AUC {auc('val_mask'):.3f}")
    return auc("test_mask")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", nargs="?", help="a .gf file; by default, a generated graph")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/split.gf"
        gformat.convert(args.graph or write_communities(f"{folder}/g.gf"), path, undirected=True)
        gformat.hold_out(path, val=0.05, test=0.1)
        with gformat.open(path) as g:
            if len(g.relations) != 1 or len(g.node_types) != 1:
                parser.error("this example takes a graph of one node type and one relation")
            print(f"test AUC {train(g, args.epochs):.3f}")
